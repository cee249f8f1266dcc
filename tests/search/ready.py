"""Trees whose numbers are written by hand, for tests that are not about measuring."""

import json

from pytest_arbor.result import THROUGHPUT


def with_numbers(repo, best=None, metric=THROUGHPUT, **speeds):
    """Mark the root, and each node named, as evaluated at that value of the metric."""
    tree = repo.tree
    for node_id, speed in {"root": 100, **speeds}.items():
        tree["nodes"][node_id].update(status="evaluated", metrics={metric: speed})
    tree["nodes"]["root"]["candidate_tree"] = repo.git("rev-parse", "HEAD^{tree}").strip()
    tree.update(baseline={metric: 100}, best_candidate=best)
    return repo.write({"arbor_tree.json": json.dumps(tree)})
