"""Which node to extend next, and with what kind of hypothesis."""

import math

from ..settings import Settings
from .model import ROOT, Kind, Node, Tree
from .pruning import cut_off, fruitless_streak


def scores(tree: Tree, settings: Settings) -> dict[str, float]:
    """The UCT score of each node that competes, parents first."""
    log_evaluated = math.log(max(1, sum(map(_was_evaluated, tree.nodes.values()))))
    # Whatever can be tried on a part of the best node can be tried on the whole. The root stays, for a new start.
    parts_of_best = tree.lineage([tree.best]).keys() - {tree.best.id, ROOT}
    closed = cut_off(tree) | parts_of_best
    depths: dict[str, int] = {}
    competing = []
    for node, _ in tree.walk():
        depths[node.id] = depths[node.parent] + (not node.sources) if node.parent else 0
        if node.status == "evaluated" and node.verdict != "unchanged" and node.id not in closed:
            competing.append(node)
    # Without a scale, a search for gains of a few percent would be steered by the number of children alone.
    scale = max(math.log1p(settings.threshold), *(_log_gain(tree, each) for each in (tree.best, *competing)))
    found = {}
    for node in competing:
        tries = len(node.children) - sum(child.abandoned or bool(child.sources) for child in tree.children_of(node))
        bonus = settings.exploration * math.sqrt(log_evaluated / (tries + 1))
        found[node.id] = max(-1, _log_gain(tree, node) / scale) + bonus - settings.depth_penalty * depths[node.id]
    return found


def _log_gain(tree: Tree, node: Node) -> float:
    """Gains multiply, so their logs add. A metric may fall to zero."""
    return -math.log(max(1 - (tree.gain(node) or 0.0), 1e-6))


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
