"""`harvest`: bringing a node's patch onto the current branch."""

import os
import textwrap
from typing import NamedTuple

from .. import units
from ..errors import ArborError, MachineFault, UsageError
from ..judge.node import check_version
from ..judge.request import Options
from ..result import Gates
from ..tree.insights import shorten
from ..tree.model import WINNING, Node, Tree
from ..tree.selection import waiting
from ..workspace.git import git, git_records
from ..workspace.patches import base_commit, node_version
from ..workspace.project import Project
from ..workspace.three_way import merge_versions
from ..workspace.versions import Difference, differences, version_of
from .texts import describe_gain


class Refused(ArborError):
    """The branch is in the way. Nothing was changed."""

    exit_code = 1

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Nothing was changed.")


class Harvest(NamedTuple):
    node: Node
    files: list[str]
    gates: Gates
    commit: str | None
    gain: str


def harvest(project: Project, node_id: str | None, options: Options, *, commit: bool) -> Harvest:
    store, top = project.store, project.top
    if not os.access(project.git_dir, os.W_OK):
        raise UsageError(f"{project.git_dir} is read-only, so nothing can be harvested into it.")
    with store.lock("harvest"):
        tree = store.load()
        node = _harvestable(tree, node_id)
        head = project.commit_of("HEAD")
        merged = _merged(project, tree, node, head)
        changes = differences(top, version_of(top, head), merged)
        _is_applied(project, head, merged, changes)
        # Made before the gates run, so that a missing identity or signing key costs no time.
        new_commit = _make_commit(project, tree, node, head, merged) if commit and changes else None
        result = check_version(project, head, merged, options)
        if result.verdict == "inconclusive":
            raise MachineFault(f"{result.reason} Nothing was changed.")
        if result.verdict != "unchanged":
            raise Refused(f"{node.id} does not pass the gates on this branch. {result.reason}")
        if project.commit_of("HEAD") != head:
            raise Refused("HEAD moved while the gates ran. Run the command again.")
        if not _is_applied(project, head, merged, changes):
            git(top, "update-index", "-q", "--refresh")
            git(top, "read-tree", "-m", "-u", head, merged)
        if new_commit:
            git(top, "update-ref", "-m", f"pytest-arbor: harvest {node.id}", "HEAD", new_commit, head)
        with store.edit() as tree:
            node = tree.nodes[node.id]
            node.status = "harvested"
            tree.base_commit = tree.base_commit or head
            tree.holdout_consultations += result.gates.holdout == "passed"
    return Harvest(node, [each.path for each in changes], result.gates, new_commit, describe_gain(tree, node))


def _harvestable(tree: Tree, node_id: str | None) -> Node:
    node = tree.node(node_id) if node_id else tree.best
    for contender in () if node_id else waiting(tree):
        if contender.verdict in WINNING:
            raise UsageError(
                f"{contender.id} may be the best node. Run `pytest --arbor-evaluate {contender.id}` to settle that, "
                "or name the node to harvest."
            )
    if node.parent is None:
        raise UsageError(
            "There is nothing to harvest: no node has beaten the baseline."
            if not node_id
            else "The root has no patch to harvest."
        )
    if node.is_open or node.status == "pruned":
        raise UsageError(f"{node.id} is {node.status}. Only a node that passed its gates can be harvested.")
    return node


def _merged(project: Project, tree: Tree, node: Node, head: str) -> str:
    top, version = project.top, node_version(project, tree, node)
    if node.candidate_tree not in (None, version):
        raise UsageError(f"The patch of {node.id} changed after its verdict. Run `pytest --arbor-evaluate {node.id}`.")
    base = version_of(top, base_commit(project, tree))
    merged, conflicts = merge_versions(top, base, version_of(top, head), version)
    if conflicts:
        raise Refused(f"The patch of {node.id} conflicts with this branch: {', '.join(conflicts)}.")
    return merged


def _is_applied(project: Project, head: str, merged: str, changes: list[Difference]) -> bool:
    """True if an earlier harvest left the files as they should be. Any other edit to them is refused."""

    def edited(version: str) -> set[str]:
        listing = ("diff", "--name-only", "-z", "--no-renames", "--no-ext-diff")
        found = {
            path
            for staged in ((), ("--cached",))
            for path in git_records(project.top, *listing, *staged, version, "--")
        }
        return found & {each.path for each in changes}

    if (
        git(project.top, "ls-files", "--unmerged")
        or (project.top / git(project.top, "rev-parse", "--git-path", "MERGE_HEAD")).exists()
    ):
        raise Refused("A merge is under way. Finish it first.")
    if not edited(merged):
        return True
    in_the_way = (each.path for each in changes if not each.old and os.path.lexists(project.top / each.path))
    untracked = {path for path in in_the_way if not (project.top / path).is_dir()}
    if dirty := edited(head) | untracked:
        raise Refused(f"There are uncommitted edits in {', '.join(sorted(dirty))}. Commit or stash them.")
    return False


def _make_commit(project: Project, tree: Tree, node: Node, head: str, merged: str) -> str:
    """A commit of exactly what the gates saw, whatever else is staged."""
    steps, gain, definition = tree.steps([node]) or [node], tree.gain_text(node), tree.metrics_definition
    summary = f"{shorten(tree.objective, 50).rstrip('.')}: {len(steps)} changes"
    paragraphs = [shorten(steps[0].hypothesis if len(steps) == 1 else summary, 72)]
    if paragraphs[0] != steps[0].hypothesis:
        paragraphs.append("\n".join(_wrapped(f"- {each.hypothesis}", "  ") for each in steps))
    measured = [
        f"{units.gain(ratio, metric)} ({units.gain_interval(low, high, metric)})"
        for metric, (ratio, low, high) in node.ratios.items()
        if metric in (definition.primary, definition.secondary)
    ]
    against = f"against {base_commit(project, tree)[:12]}"
    figures = "; ".join(measured) or gain or "no figures"
    paragraphs.append(_wrapped(f"Measured by pytest-arbor as {node.id}, {against}: {figures}.", ""))
    signs = git(project.top, "config", "--type=bool", "--default=false", "commit.gpgSign") == "true"
    message = ("\n\n".join(paragraphs) + "\n").replace("\0", " ").encode(errors="backslashreplace")
    return git(project.top, "commit-tree", *["--gpg-sign"] * signs, "-p", head, merged, stdin=message)


def _wrapped(text: str, indent: str) -> str:
    return textwrap.fill(shorten(text, 2000), 72, subsequent_indent=indent, break_on_hyphens=False)
