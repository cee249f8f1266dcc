"""`combine`: nodes that merge the work of others."""

from collections.abc import Sequence

from ..errors import UsageError
from ..tree.combining import Merge, next_merge
from ..tree.model import Node, Tree
from ..tree.pruning import cut_off
from ..tree.recording import adopt_listed
from ..workspace.patches import NodeVersions
from ..workspace.project import Project
from .proposals import Proposal, add_child, store_patch


def combine(project: Project, ids: Sequence[str]) -> Proposal:
    """The first node becomes the parent."""
    with project.store.edit() as tree:
        sources = [adopt_listed(tree, each) for each in ids]
        _require_own_work(tree, sources)
        versions = NodeVersions(project, tree)
        version, conflicts = versions.merged(sources)
        if not conflicts and version == versions.of(sources[0]):
            raise UsageError(f"The code of {ids[0]} already holds the changes of {', '.join(ids[1:])}.")
        node = _add_merge(project, tree, Merge(sources, conflicts), version)
    advice = f"They conflict in {', '.join(conflicts)}. The brief of {node.id} asks for the merge."
    return Proposal(node, [advice] if conflicts else [])


def suggested_merge(project: Project, tree: Tree) -> Merge | None:
    return _next_merge(project, tree, NodeVersions(project, tree))


def add_next_merge(project: Project) -> Node | None:
    tree = project.store.load()
    versions = NodeVersions(project, tree)
    if not (merge := _next_merge(project, tree, versions)):
        return None
    version = versions.merged(merge.sources).version
    with project.store.edit() as tree:
        return _add_merge(
            project, tree, merge._replace(sources=[tree.node(each.id) for each in merge.sources]), version
        )


def _next_merge(project: Project, tree: Tree, versions: NodeVersions) -> Merge | None:
    def conflicts_of(nodes: list[Node]) -> list[str] | None:
        if any(each.parent and not project.store.has_patch(each) for each in nodes):
            return None
        try:
            return versions.merged(nodes).conflicts
        except UsageError:  # A patch that is broken must not end the search.
            return None

    return next_merge(tree, project.settings, conflicts_of)


def _require_own_work(tree: Tree, sources: list[Node]) -> None:
    closed = cut_off(tree, by_hand_only=True)
    if len(sources) < 2:
        raise UsageError("Name at least two nodes to combine.")
    for place, node in enumerate(sources):
        if node.id in closed:
            raise UsageError(f"{node.id} lies in a branch that was pruned by hand. Revive that first.")
        for other in sources[:place] + sources[place + 1 :]:
            if node.id in tree.lineage([other]):
                raise UsageError(f"{other.id} already holds the work of {node.id}: there is nothing to combine.")


def _add_merge(project: Project, tree: Tree, merge: Merge, version: str) -> Node:
    node = add_child(project, tree, merge.sources[0], merge.hypothesis(tree), "refinement")
    node.sources, node.conflicts = [each.id for each in merge.sources], list(merge.conflicts)
    if not merge.conflicts:
        store_patch(project, tree, node, version)
    return node
