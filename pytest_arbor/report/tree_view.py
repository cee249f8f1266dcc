"""What every picture of the tree says about it and about its nodes."""

from pathlib import Path
from typing import Any, NamedTuple

from .. import units
from ..tree.model import ROOT, STATUS_OF_VERDICT, WINNING, Node, Tree
from ..tree.pruning import cut_off
from ..tree.recording import SUITE_PASSED
from .text import counted
from .view import VERDICT_TONES, Tone, tally

# Their numbers were won by breaking something.
_UNSOUND = ("failed", "invalid", "overfit")
SCALED = (
    "The metrics above are the baseline's, scaled by this node's ratios, so that nodes can be compared. "
    "The table below has the values read during its verdict, which vary with the machine's speed."
)


class Standing(NamedTuple):
    """How a node stands now, which pruning may have changed since its verdict."""

    # Its verdict, or else its status.
    word: str
    status: str
    tone: Tone
    # Its gain does not count.
    is_void: bool


def standings(tree: Tree) -> dict[str, Standing]:
    closed = cut_off(tree, by_hand_only=True)
    return {node.id: _standing(node, node.id in closed) for node in tree.nodes.values()}


def _standing(node: Node, is_closed: bool) -> Standing:
    was_rejected = node.verdict and STATUS_OF_VERDICT[node.verdict] == "pruned"
    # The file may have been edited, which leaves no cut.
    if (is_closed and not was_rejected) or (node.status == "pruned" and node.verdict in WINNING):
        return Standing("pruned", "pruned", "bad", is_void=True)
    return Standing(verdict_of(node) or node.status, node.status, _tone(node), node.verdict in _UNSOUND)


def holdout_pointer(node: Node, log: Path) -> str:
    """The reason itself must not lead an executor there."""
    if node.verdict != "overfit":
        return ""
    return f"For a person's eyes, what failed is in {log if log.exists() else f'{log.name}, where it was judged'}."


def _tone(node: Node) -> Tone:
    if node.verdict and node.parent is not None:
        return VERDICT_TONES[node.verdict]
    return "bad" if node.status == "pruned" else "quiet" if node.status == "pending" else "plain"


def verdict_of(node: Node) -> str:
    """The root is what the others are judged against, whatever its own run was called."""
    return "baseline" if node.parent is None else node.verdict or ""


def merged_in(node: Node) -> list[str]:
    """The sources of a merge beside its parent."""
    return [each for each in node.sources if each != node.parent]


def best_path(tree: Tree) -> list[Node]:
    """From the root to the best node."""
    return [tree.best, *tree.ancestors(tree.best)][::-1]


def goal(tree: Tree) -> str:
    definition = tree.metrics_definition
    direction = "higher" if definition.rises_when_better(definition.primary) else "lower"
    guard = f", with {definition.secondary} no worse" if definition.secondary else ""
    return f"{direction} {definition.primary}{guard}"


def census(tree: Tree) -> str:
    statuses = tally(each.status for each in standings(tree).values())
    return f"{counted(len(tree.nodes), 'node')}: {statuses}"


def is_number(value: Any) -> bool:
    """A tree written by hand may hold anything under a metric's name."""
    return type(value) in (int, float) and abs(value) < 1e300


def own_metrics(node: Node) -> dict[str, Any]:
    """Without what its gates say anyway."""
    return {key: value for key, value in (node.metrics or {}).items() if not (node.gates and key == SUITE_PASSED)}


def metric_text(value: Any, metric: str) -> str:
    return units.amount(value, metric) if is_number(value) else str(value)


def primary_values(tree: Tree) -> str:
    """The primary metric on the baseline and on the best node, where the tree holds both."""
    if not tree.gain_text(tree.best):
        return ""
    metric = tree.metrics_definition.primary
    before, after = (metric_text((side or {})[metric], metric) for side in (tree.baseline, tree.best.metrics))
    return f"{units.metric_label(metric)} {before} -> {after}"


def best_summary(tree: Tree) -> str:
    best = tree.best
    if best.id == ROOT:
        return "No node beats the baseline yet."
    gain = tree.gain_text(best)
    return f"{best.id}, {gain} ({primary_values(tree)})" if gain else best.id
