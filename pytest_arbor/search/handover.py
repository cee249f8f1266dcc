"""`checkout` and `submit`: handing a node's workspace out, and taking its edits back as the patch."""

import contextlib
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..errors import UsageError
from ..files import write_atomically
from ..tree.insights import shorten
from ..tree.model import ROOT, Node, Tree
from ..tree.recording import adopt_listed
from ..tree.selection import fitting_kind
from ..workspace.ignored import copy_file
from ..workspace.patches import node_version
from ..workspace.project import Project
from ..workspace.protected import foresee_offence
from ..workspace.scratch import scratch_space
from ..workspace.versions import differences
from .brief import Assignment, write_brief
from .executor_workspace import Workspace, edited_version, make_workspace
from .proposals import store_patch
from .replies import Reply, read_reply, take_reply
from .texts import UNDECIDED


def brief_for(project: Project, tree: Tree, node: Node, *, for_proposer: bool = False) -> str:
    parent = tree.nodes[str(node.parent)]
    kind = node.kind or fitting_kind(tree, parent, project.settings)
    return write_brief(project, tree, Assignment(parent, kind, node, for_proposer))


def checked_out(project: Project, tree: Tree, node: Node) -> Workspace | None:
    """The node's workspace. One that was made from other code is not it."""
    with contextlib.suppress(OSError, msgspec.DecodeError):
        workspace = msgspec.json.decode(_ticket(project, tree, node.id).read_bytes(), type=Workspace)
        parent_version = node_version(project, tree, tree.nodes[str(node.parent)])
        return workspace if workspace.top.exists() and workspace.parent_version == parent_version else None
    return None


def checkout(project: Project, node_id: str, folder: Path | None = None) -> tuple[Node, Workspace]:
    """A second checkout returns the first one's workspace, with its edits."""
    with project.store.claim(node_id):
        tree = project.store.load()
        node = _unjudged(tree, node_id)
        workspace = checked_out(project, tree, node) or _new_workspace(project, tree, node, folder)
        workspace.hand_over(brief_for(project, tree, node))
    return node, workspace


class Submission(NamedTuple):
    node: Node
    # Why the verdict will be `invalid`, if that is plain already.
    warning: str


def submit(project: Project, node_id: str) -> Submission:
    """A patch that will be `invalid` keeps its workspace, so that it can be mended and submitted again."""
    with project.store.claim(node_id):
        tree = project.store.load()
        workspace = checked_out(project, tree, _unjudged(tree, node_id))
        if workspace is None:
            raise UsageError(
                f"{node_id} has no workspace with its parent's code. Run `pytest-arbor checkout {node_id}`."
            )
        version = edited_version(project, workspace)
        if version == workspace.parent_version:
            raise UsageError(f"Nothing was changed in {workspace.top}. The workspace is still there.")
        node = accept_work(project, node_id, workspace, version, read_reply(workspace.reply_file))
        if offence := foresee_offence(project, node_version(project, tree, tree.nodes[ROOT]), version):
            advice = f"Undo that in {workspace.root}, and submit it again."
            return Submission(node, f"The verdict on this patch will be `invalid`: it {offence}. {advice}")
        for path in workspace.new_ignored_files():
            copy_file(workspace.top / path, left_out_folder(project, node_id) / path)
        shutil.rmtree(workspace.top, ignore_errors=True)
        _ticket(project, tree, node_id).unlink()
    return Submission(node, "")


def accept_work(project: Project, node_id: str, workspace: Workspace, version: str, reply: Reply) -> Node:
    """Store the patch and the reply, and leave the node pending."""
    with project.store.edit() as tree:
        node = _unjudged(tree, node_id)
        if (earlier := project.store.patch_path(node)).exists():
            write_atomically(project.state_dir / "replaced" / f"{node_id}.patch", earlier.read_bytes())
        store_patch(project, tree, node, version)
        take_reply(tree, node, reply)
        if node.hypothesis == UNDECIDED:
            paths = ", ".join(each.path for each in differences(project.top, workspace.parent_version, version))
            node.hypothesis = f"Edits to {shorten(paths, 200)}; the executor named no hypothesis."
        node.status = "pending"
    return node


def _unjudged(tree: Tree, node_id: str) -> Node:
    node = adopt_listed(tree, node_id)
    if node.parent is None or not node.is_open:
        raise UsageError(
            f"{node_id} is not a pending hypothesis. To build on it, run "
            f"`pytest-arbor propose TEXT --parent {node_id}` and check out the new node."
        )
    return node


def _new_workspace(project: Project, tree: Tree, node: Node, folder: Path | None) -> Workspace:
    top = (folder or Path(tempfile.mkdtemp(prefix=f"pytest-arbor-{node.id}-"))).resolve()
    if folder and top.is_relative_to(project.top):
        raise UsageError(f"{top} lies inside the repository, next to the hold-out. Choose a folder outside it.")
    if top.exists() and any(top.iterdir()):
        raise UsageError(f"{top} is not empty, and `submit` would remove it. Choose a new folder.")
    try:
        with scratch_space() as scratch:
            workspace = make_workspace(project, tree, tree.nodes[str(node.parent)], top, scratch.environment())
        write_atomically(_ticket(project, tree, node.id), msgspec.json.encode(workspace))
    except BaseException:
        shutil.rmtree(top, ignore_errors=True)
        raise
    return workspace


def left_out_folder(project: Project, node_id: str) -> Path:
    """Where `submit` keeps the new files that git ignores, which are no part of the patch."""
    return project.state_dir / "left-out" / node_id


def _ticket(project: Project, tree: Tree, node_id: str) -> Path:
    return project.state_dir / "workspaces" / f"{tree.round}-{node_id}.json"
