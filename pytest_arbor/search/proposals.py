"""Adding hypotheses to the tree."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..errors import UsageError
from ..files import write_atomically
from ..tree.codec import MAX_NODES
from ..tree.insights import shorten
from ..tree.model import ROOT, Kind, Node, Tree, default_patch_path
from ..tree.recording import adopt_listed
from ..tree.selection import fitting_kind
from ..workspace.later_holdout import later_holdout_files
from ..workspace.patches import DoesNotApply, NodeVersions, apply_patch, base_commit, make_patch, node_version
from ..workspace.project import Project
from ..workspace.three_way import merge_versions
from ..workspace.versions import differences, snapshot, version_of, with_entries, without_bookkeeping
from .choice import choose
from .texts import checked_text

if TYPE_CHECKING:
    from pluggy import HookRelay

_NUMBERED = re.compile(r"node_([0-9]{1,9})")


class Change(NamedTuple):
    """A patch as someone handed it in."""

    patch: bytes
    name: str
    source: Path | None = None


class Proposal(NamedTuple):
    node: Node
    notes: list[str]


def worktree_change(project: Project) -> Change:
    base = version_of(project.top, base_commit(project, project.store.load()))
    version = without_bookkeeping(project, snapshot(project.top), base)
    # A hold-out that is newer than the base commit judges the patch, and is no part of it.
    version = with_entries(project.top, version, dict.fromkeys(later_holdout_files(project, base)))
    if version == base:
        raise UsageError("The working tree does not differ from the base commit: there is nothing to propose.")
    return Change(make_patch(project.top, base, version), "The working tree's change")


def propose(
    project: Project,
    hypothesis: str,
    parent_id: str | None = None,
    kind: Kind | None = None,
    change: Change | None = None,
    hooks: HookRelay | None = None,
) -> Proposal:
    checked_text(hypothesis, "The hypothesis")
    notes = []
    with project.store.edit() as tree:
        if parent_id is None:
            parent, fitting, _, _ = choose(tree, project.settings, hooks)
            notes.append(f"The parent is {parent.id}.")
        else:
            parent = adopt_listed(tree, parent_id)
            fitting = fitting_kind(tree, parent, project.settings)
        node = add_child(project, tree, parent, hypothesis, kind or fitting, change.source if change else None)
        if change:
            version, remark = _version_with(project, tree, node, change)
            store_patch(project, tree, node, version)
            base = version_of(project.top, str(tree.base_commit))
            added = [each.path for each in differences(project.top, base, version) if each.old is None]
            if added and change.source is None:
                notes.append(f"The patch adds {shorten(', '.join(added), 300)}.")
            notes += filter(None, [remark])
    return Proposal(node, notes)


def add_child(
    project: Project, tree: Tree, parent: Node, hypothesis: str, kind: Kind, source: Path | None = None
) -> Node:
    if parent.dead_end and kind == "corrective":
        raise UsageError(
            f"{parent.id} does not build or is far worse than the baseline, so it takes no corrective child. "
            f"Start from {parent.parent}, or run `pytest-arbor revive {parent.id}`."
        )
    if len(tree.nodes) >= MAX_NODES:
        raise UsageError(f"The tree is at its limit of {MAX_NODES:,} nodes. Start a new round.")
    node_id = _free_id(project, tree, source)
    node = Node(
        id=node_id,
        hypothesis=hypothesis,
        parent=parent.id,
        status="pending",
        kind=kind,
        code_patch=default_patch_path(node_id),
    )
    tree.nodes[node_id] = node
    parent.children.append(node_id)
    return node


def store_patch(project: Project, tree: Tree, node: Node, version: str) -> None:
    """Call it while editing the tree, so that the patch is on disk before the tree names it."""
    tree.base_commit = base_commit(project, tree)  # A tree written by hand must not drift with HEAD.
    base = version_of(project.top, tree.base_commit)
    node.code_patch = node.code_patch or default_patch_path(node.id)
    write_atomically(project.store.patch_path(node), make_patch(project.top, base, version))


def _free_id(project: Project, tree: Tree, source: Path | None) -> str:
    listed = (child for node in tree.nodes.values() for child in node.children)
    number = max((int(match[1]) for match in map(_NUMBERED.fullmatch, listed) if match), default=0)
    named = {node.code_patch for node in tree.nodes.values()} | _patches_of_other_trees(project)
    while True:
        number += 1
        node_id = f"node_{number:02}"
        path = project.tree_path.parent / default_patch_path(node_id)
        # A patch that lies there is an earlier round's or the user's, unless it is the one being proposed.
        free = not path.exists() or (source is not None and path.samefile(source))
        if free and default_patch_path(node_id) not in named:
            return node_id


def _patches_of_other_trees(project: Project) -> set[str]:
    """Trees in one folder share `patches/`."""
    found: set[bytes] = set()
    for path in project.tree_path.parent.glob("*.json"):
        if path != project.tree_path and path.is_file():
            with path.open("rb") as file:
                if b'"objective"' in file.read(4096):
                    file.seek(0)
                    found.update(re.findall(rb"patches/node_[0-9]+\.patch", file.read()))
    return {each.decode() for each in found}


def _version_with(project: Project, tree: Tree, node: Node, change: Change) -> tuple[str, str]:
    """The node's code, and how the change was read if that is not plain."""
    parent = tree.nodes[str(node.parent)]
    if parent.parent and (other := _owner(project, tree, change, but=node)):
        return _merged_with(project, tree, node, other), f"{change.name} is the patch of {other.id}: merged the two."
    own = node_version(project, tree, parent)
    try:
        return apply_patch(project, own, change.patch, change.name), ""
    except DoesNotApply as error:
        base = version_of(project.top, base_commit(project, tree))
        try:
            version = apply_patch(project, base, change.patch, change.name)
        except DoesNotApply:
            tried = "the base commit" if parent.parent is None else f"{parent.id} and on the base commit"
            raise DoesNotApply(f"{error} (tried on {tried}).") from None
    against_base = f"{change.name} applies to the base commit and not on top of {parent.id}"
    if merge_versions(project.top, base, own, version, theirs_wins=True).version == version:
        return (
            version,
            f"{against_base}. It repeats or replaces each edit of {parent.id}, so it is taken as cumulative.",
        )
    merged, conflicts = merge_versions(project.top, base, own, version)
    if conflicts:
        raise UsageError(
            f"{against_base}. It lacks some of the edits of {parent.id}, and conflicts with others in "
            f"{', '.join(conflicts)}. Write it on top of {parent.id}, or propose it with `--parent {ROOT}`."
        )
    return merged, f"{against_base}, so the two were merged."


def _owner(project: Project, tree: Tree, change: Change, *, but: Node) -> Node | None:
    """The node whose patch file was handed in."""
    if not (source := change.source):
        return None
    namesakes = (each for each in tree.nodes.values() if (each.code_patch or "").endswith(source.name))
    owners = (each for each in namesakes if project.store.patch_path(each).resolve() == source.resolve())
    return next((each for each in owners if each is not but), None)


def _merged_with(project: Project, tree: Tree, node: Node, other: Node) -> str:
    parent = tree.nodes[str(node.parent)]
    if other.id in tree.lineage([parent]):
        raise UsageError(f"That is the patch of {other.id}, whose work {parent.id} already holds.")
    version, conflicts = NodeVersions(project, tree).merged([parent, other])
    if conflicts:
        raise UsageError(
            f"That is the patch of {other.id}, which conflicts with {parent.id} in {', '.join(conflicts)}. "
            f"`pytest-arbor combine {parent.id} {other.id}` adds a node whose brief asks for the merge."
        )
    node.sources = [parent.id, other.id]
    return version
