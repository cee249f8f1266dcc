"""Starting a search, and starting its next round."""

import tomli_w

from ..errors import UsageError
from ..files import write_atomically
from ..settings import TABLE, parse_toml
from ..tree.codec import check_metric_name
from ..tree.insights import is_failure, lesson, shorten
from ..tree.model import ROOT, MetricsDefinition, Node, Tree
from ..tree.recording import SUITE_PASSED
from ..tree.selection import waiting
from ..workspace.git import git_records
from ..workspace.patches import node_version
from ..workspace.project import Project
from ..workspace.versions import differences, version_of
from .handover import checked_out
from .texts import UNDECIDED, checked_text

MAX_LESSONS = 60


def init(project: Project, objective: str, primary: str, secondary: str | None) -> Tree:
    if project.tree_path.exists():
        raise UsageError(
            f"{project.tree_path} exists already. `pytest-arbor init --new-round` starts again from HEAD "
            "and keeps its lessons."
        )
    tree = Tree(
        objective=checked_text(objective, "The objective"),
        metrics_definition=_definition(primary, secondary),
        base_commit=project.commit_of("HEAD"),
        nodes=_only_root(),
    )
    _append_settings(project)
    project.store.create(tree)
    return tree


def new_round(project: Project, objective: str | None, primary: str | None, secondary: str | None) -> Tree:
    """Start again from HEAD. The old patches stay where they are, and the old tree is archived."""
    store = project.store
    with store.lock("judge"), store.edit() as tree:
        require_no_work_under_way(project, tree)
        head = project.commit_of("HEAD")
        _require_committed_harvest(project, tree, head)
        old = tree.metrics_definition
        if primary or secondary:
            tree.metrics_definition = _definition(primary or old.primary, secondary)
        if objective is not None:
            tree.objective = checked_text(objective, "The objective")
        write_atomically(project.state_dir / "rounds" / f"{tree.round}.json", store.path.read_bytes())
        tree.lessons = (tree.lessons + _lessons(tree) + _untried(project, tree))[-MAX_LESSONS:]
        tree.round += 1
        tree.base_commit, tree.baseline, tree.best_candidate, tree.nodes = head, None, None, _only_root()
    return tree


def require_no_work_under_way(project: Project, tree: Tree) -> None:
    """It stands on the base commit, and would be lost if that moved."""
    for node in tree.nodes.values():
        if node.status == "running":
            raise UsageError(f"Another process is working on {node.id}. Let it end first.")
        if node.parent and node.is_open and (workspace := checked_out(project, tree, node)):
            raise UsageError(f"{node.id} is checked out in {workspace.top}. Submit it or prune it first.")


def _require_committed_harvest(project: Project, tree: Tree, head: str) -> None:
    staged = set(git_records(project.top, "diff", "--cached", "--name-only", "-z", "--no-renames"))
    for node in tree.nodes.values():
        if node.status == "harvested" and tree.base_commit and project.store.patch_path(node).exists():
            base = version_of(project.top, project.commit_of(tree.base_commit))
            own, committed = (
                {each.path for each in differences(project.top, base, version)}
                for version in (node_version(project, tree, node), version_of(project.top, head))
            )
            if own & staged or (own and not own & committed):
                raise UsageError("A new round starts at HEAD, which lacks the harvested patch. Commit it first.")


def _lessons(tree: Tree) -> list[str]:
    """The most telling ones last, where they are kept longest."""
    taken = [node for node in tree.nodes.values() if node.status == "harvested"]
    in_the_code = tree.lineage(taken)
    tried = [node for node, depth in tree.walk() if depth and not (node.is_open or node.abandoned or node.sources)]
    notes = [line for line in tree.nodes[ROOT].insights.split("\n") if line and not line.startswith("[from ")]
    lessons = []
    for node in sorted(tried, key=lambda node: (node.id in in_the_code, node.judged_order)):
        outcome = "now in the code" if node.id in in_the_code else "failed" if is_failure(node) else "not taken"
        lessons.append(f"Round {tree.round}, {outcome}: {lesson(node, 420)}")
    return lessons + [f"Round {tree.round}, noted: {line}" for line in notes]


def _untried(project: Project, tree: Tree) -> list[str]:
    lessons = []
    for node in waiting(tree):
        if node.hypothesis != UNDECIDED:
            patch = f" ({node.code_patch})" if project.store.patch_path(node).exists() else ""
            lessons.append(f"Round {tree.round}, not judged{patch}: {shorten(node.hypothesis, 420)}")
    return lessons


def _only_root() -> dict[str, Node]:
    return {ROOT: Node(id=ROOT, hypothesis="The code as it stands.", parent=None, status="pending")}


def _definition(primary: str, secondary: str | None) -> MetricsDefinition:
    for metric in (primary, *([] if secondary is None else [secondary])):
        check_metric_name(checked_text(metric, "A metric's name"))
    if primary == secondary:
        raise UsageError(f"The secondary metric must differ from the primary one, {primary}.")
    return MetricsDefinition(primary=primary, secondary=secondary, validation=SUITE_PASSED)


def _append_settings(project: Project) -> None:
    table = tomli_w.dumps({"tool": {TABLE: {"threshold": project.settings.threshold}}}).encode()
    path = project.root / "pyproject.toml"
    with project.store.lock("tree"):
        content = path.read_bytes() if path.exists() else b""
        if TABLE in parse_toml(content, str(path)).get("tool", {}):
            return
        gap = b"" if not content else b"\n" if content.endswith(b"\n") else b"\n\n"
        content += (gap + table).replace(b"\n", b"\r\n" if b"\r\n" in content else b"\n")
        parse_toml(content, f"{path}, with [tool.{TABLE}] appended,")
        write_atomically(path, content)
