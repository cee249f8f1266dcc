"""`recheck`: moving the tree onto HEAD, and judging its nodes by the tests that are there."""

from collections.abc import Iterator
from typing import NamedTuple

from ..errors import UsageError
from ..files import write_atomically
from ..judge.cases import turn_to_judge
from ..judge.node import evaluate_node, measure_baseline
from ..judge.request import Options
from ..tree.model import WINNING, Tree
from ..tree.recording import record_result, start_over
from ..tree.selection import waiting
from ..workspace.patches import base_commit, make_patch, merge_code, node_version
from ..workspace.project import Project
from ..workspace.versions import version_of
from .baseline import require_passed
from .start import require_no_work_under_way


class Recheck(NamedTuple):
    tree: Tree
    # Each node that was judged again, and the verdict that it had before.
    before: dict[str, str | None]


def recheck(project: Project, options: Options) -> Recheck:
    """If it is interrupted, the nodes that it has not reached are pending."""
    store = project.store
    require_no_work_under_way(project, store.load())
    with turn_to_judge(project, "the recheck", options) as cores:
        head = project.commit_of("HEAD")
        baseline = require_passed(measure_baseline(project, store.load(), head, options, cores))
        with store.edit() as tree:
            require_no_work_under_way(project, tree)
            archive = project.state_dir / "rounds" / f"{tree.round}-{base_commit(project, tree)[:12]}.json"
            write_atomically(archive, store.path.read_bytes())
            versions, conflicts = _move_patches(project, tree, head)
            before: dict[str, str | None] = {node.id: node.verdict for node in start_over(tree, versions)}
            record_result(tree, baseline, project.settings)
            store.save_evidence(baseline)
            for node_id, reason in conflicts.items():
                node = tree.nodes[node_id]
                if node.status != "pruned":
                    before[node_id], node.reason = node.verdict, reason
                node.status, node.verdict = "pruned", "failed"
    for node_id in _to_judge(project, [each for each in before if each not in conflicts]):
        evaluate_node(project, node_id, options)
    return Recheck(store.load(), before)


def _to_judge(project: Project, ids: list[str]) -> Iterator[str]:
    """Those, and then each former winner that has to meet a new best node."""
    yield from ids
    while contenders := [each.id for each in waiting(project.store.load()) if each.verdict in WINNING]:
        yield contenders[0]


def _move_patches(project: Project, tree: Tree, head: str) -> tuple[dict[str, str], dict[str, str]]:
    """The code of each node on HEAD, and why each of the others has none."""
    old, new = (version_of(project.top, commit) for commit in (base_commit(project, tree), head))
    versions, failures = {}, {}
    for node in (each for each in tree.nodes.values() if each.parent):
        if not project.store.has_patch(node):
            if node.is_standing:
                raise UsageError(f"The patch of {node.id} is missing. Put it back, or prune that node.")
            continue
        try:
            version, conflicts = merge_code(project, old, new, node_version(project, tree, node))
        except UsageError as error:
            failures[node.id] = str(error)
            continue
        if conflicts:
            failures[node.id] = f"Its patch conflicts with commit {head[:12]} in {', '.join(conflicts)}."
            continue
        versions[node.id], patch = version, make_patch(project.top, new, version)
        if old != new and patch != project.store.read_patch(node):
            # Under a new name, so that the old tree keeps its patches until the new one is written.
            node.code_patch = f"patches/{node.id}.{head[:12]}.patch"
            write_atomically(project.store.patch_path(node), patch)
    return versions, failures
