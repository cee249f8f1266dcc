"""Picking the parent to extend."""

from typing import TYPE_CHECKING, NamedTuple

from ..errors import UsageError
from ..settings import Settings
from ..tree.model import ROOT, Kind, Node, Tree
from ..tree.selection import fitting_kind, scores

if TYPE_CHECKING:
    from pluggy import HookRelay


class Choice(NamedTuple):
    parent: Node
    kind: Kind
    scores: dict[str, float]
    # Why this parent, when it was not for its score.
    note: str = ""


def choose(tree: Tree, settings: Settings, hooks: HookRelay | None) -> Choice:
    scored = scores(tree, settings)
    picked = hooks.pytest_arbor_select(tree=tree, scores=dict(scored)) if hooks else None
    if picked is not None and not (isinstance(picked, str) and picked in tree.nodes):
        raise UsageError(f"The hook pytest_arbor_select returned {picked!r}, which is no node's id.")
    if picked or scored:
        parent = tree.nodes[picked or max(scored, key=scored.__getitem__)]
        note = "The hook pytest_arbor_select picked this parent." if picked else ""
        return Choice(parent, fitting_kind(tree, parent, settings), scored, note)
    if tree.nodes[ROOT].is_open:
        note = "Nothing is measured yet. `pytest --arbor-baseline` shows where time and memory go."
    else:
        note = f"No node is left to compete, so this is the best node, {tree.best.id}, for a new approach."
    return Choice(tree.best, "exploratory", scored, note)
