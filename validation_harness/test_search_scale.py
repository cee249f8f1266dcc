"""The tree's commands on 10,000 nodes with a chain 2,000 deep. validation_harness/figures times them."""

import json

from validation_harness.large_trees import COMMANDS, large_tree


def test_commands_cope_with_a_large_deep_tree(repo):
    repo.commit({"arbor_tree.json": large_tree(10_000)})
    for command in COMMANDS:
        run = repo.cli(*command)
        assert run.code == 0, run.stderr
    assert len(repo.tree["nodes"]) == 10_001
    assert len(json.loads(repo.cli("next", "--json").stdout)["brief"].split()) <= 8000
