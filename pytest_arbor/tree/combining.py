"""Which nodes to merge with the best one, so that their gains add up."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..settings import Settings
from .insights import shorten
from .model import WINNING, Node, Tree
from .pruning import cut_off

# An `unchanged` node leans towards a gain from this share of the threshold. A bundle must promise this many
# thresholds, since nodes that were picked for their numbers are on average a little worse than those.
LEANING, WORTH_A_BUNDLE = 0.25, 1.5
# One bad node spoils its whole bundle.
LARGEST_BUNDLE = 8
# Trying a merge takes git, so after this many conflicts the search for a clean one is given up.
MOST_CONFLICTS = 8


class Merge(NamedTuple):
    # The first becomes the parent.
    sources: list[Node]
    # The files in which they conflict.
    conflicts: Sequence[str] = ()

    def hypothesis(self, tree: Tree) -> str:
        parent, *others = self.sources
        held = tree.lineage([parent])
        ideas = [each.hypothesis for each in tree.steps(others) if each.id not in held]
        told = " ".join(f"{shorten(each, 200).rstrip('.')}." for each in ideas)
        return f"Merge {', '.join(each.id for each in others)} into {parent.id}: {shorten(told, 2000)}"


# The files in which the nodes conflict, or None if their code is not at hand.
ConflictFinder = Callable[[list[Node]], list[str] | None]


def next_merge(tree: Tree, settings: Settings, conflicts_of: ConflictFinder) -> Merge | None:
    """Clean merges come first, because a conflict takes an executor."""
    best, held = tree.best, tree.lineage([tree.best])
    # A merge that fell with a disproved node says nothing against its other sources.
    merges = [each for each in tree.nodes.values() if each.sources and each.id not in held and not each.disproved_by]
    under_way = tree.lineage(each for each in merges if each.is_open)
    tried = {source: each for each in merges if each.parent in held for source in each.sources[1:]}
    left_out = {*held, *under_way, *tried, *cut_off(tree, by_hand_only=True)}
    free = [each for each in tree.nodes.values() if each.is_standing and each.id not in left_out]

    # What was built on the best node and did not beat it has nothing to add to it.
    built_on_best = tree.holders([best])
    winners = [each for each in free if each.verdict in WINNING and each.id not in built_on_best]
    # Work that came to nothing in an earlier merge is not worth an executor again.
    fruitless = (key for key, merge in tried.items() if merge.verdict not in WINNING and key not in held)
    spoilt = tree.holders(map(tree.node, fruitless))
    conflicting: list[Merge] = []
    for node in sorted(winners, key=lambda each: -(tree.gain(each) or 0.0)):
        conflicts = conflicts_of([best, node])
        if conflicts == []:
            return Merge([best, node])
        if conflicts and node.id not in spoilt:
            conflicting.append(Merge([best, node], conflicts))
        if len(conflicting) == MOST_CONFLICTS:
            break
    leaning = [each for each in free if each.parent in held and _leans(each, settings)]
    return _bundle(best, leaning, settings, conflicts_of) or next(iter(conflicting), None)


def _leans(node: Node, settings: Settings) -> bool:
    gain = node.step_gain or 0.0
    return node.verdict == "unchanged" and not node.broken_guards and gain >= LEANING * settings.threshold


def _bundle(best: Node, leaning: list[Node], settings: Settings, conflicts_of: ConflictFinder) -> Merge | None:
    def is_worth_it(nodes: list[Node]) -> bool:
        # Merged alone, a child of the best node would only be itself again.
        is_new = len(nodes) > 1 or any(each.parent != best.id for each in nodes)
        return is_new and sum(each.step_gain or 0.0 for each in nodes) >= WORTH_A_BUNDLE * settings.threshold

    bundle: list[Node] = []
    likeliest = sorted(leaning, key=lambda each: -(each.step_gain or 0.0))[: LARGEST_BUNDLE + MOST_CONFLICTS]
    for node in likeliest if is_worth_it(likeliest) else ():
        if len(bundle) < LARGEST_BUNDLE and conflicts_of([best, *bundle, node]) == []:
            bundle.append(node)
    return Merge([best, *bundle]) if is_worth_it(bundle) else None


def merge_base(tree: Tree, merged: Sequence[Node], other: Node) -> Node:
    """The last node of the other's line whose work the merged nodes already hold."""
    held = tree.lineage(merged)
    return next(each for each in (other, *tree.ancestors(other)) if each.id in held)
