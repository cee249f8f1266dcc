"""Which node to extend next, and with what kind of hypothesis."""

import math

from ..settings import Settings
from .model import Kind, Node, Tree
from .pruning import cut_off, fruitless_streak


def scores(tree: Tree, settings: Settings) -> dict[str, float]:
    """The UCT score of each node that competes, parents first."""
    log_evaluated = math.log(max(1, sum(map(_was_evaluated, tree.nodes.values()))))
    closed = cut_off(tree)
    found = {}
    for node, depth in tree.walk():
        if node.status == "evaluated" and node.verdict != "unchanged" and node.id not in closed:
            tries = len(node.children) - sum(child.abandoned for child in tree.children_of(node))
            bonus = settings.exploration * math.sqrt(log_evaluated / (tries + 1))
            found[node.id] = (tree.gain(node) or 0.0) + bonus - settings.depth_penalty * depth
    return found


def _was_evaluated(node: Node) -> bool:
    closed_untried = node.abandoned or (node.cut == "by_hand" and not node.verdict and not node.metrics)
    return node.parent is not None and not node.is_open and not closed_untried


def fitting_kind(tree: Tree, parent: Node, settings: Settings) -> Kind:
    if parent.status == "pruned" or parent.broken_guards or _trades_off_unjudged(tree, parent, settings):
        return "corrective"
    spent = parent.status == "stale" or parent.verdict == "unchanged" or fruitless_streak(tree, parent) > 1
    return "exploratory" if parent.parent is None or spent else "refinement"


def _trades_off_unjudged(tree: Tree, node: Node, settings: Settings) -> bool:
    """A node written by hand has numbers and no verdict."""
    definition = tree.metrics_definition
    if node.verdict or not definition.secondary:
        return False
    return (definition.gain(definition.secondary, node.metrics, tree.baseline) or 0.0) < -settings.threshold


def waiting(tree: Tree) -> list[Node]:
    """The pending hypotheses outside the branches that were closed by hand, parents first."""
    closed = cut_off(tree, by_hand_only=True)
    return [node for node, depth in tree.walk() if depth and node.status == "pending" and node.id not in closed]
