"""What every picture of the tree says about it and about its nodes."""

from typing import Any

from .. import units
from ..tree.model import ROOT, Node, Tree
from .text import counted
from .view import VERDICT_TONES, Tone, tally


def tone_of(node: Node) -> Tone:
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
    statuses = tally(node.status for node in tree.nodes.values())
    return f"{counted(len(tree.nodes), 'node')}: {statuses}"


def is_number(value: Any) -> bool:
    """A tree written by hand may hold anything under a metric's name."""
    return type(value) in (int, float) and abs(value) < 1e300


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
