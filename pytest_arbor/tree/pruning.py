"""Closing branches, by the three rules or by hand, and opening them again."""

from itertools import islice

from ..errors import UsageError
from ..settings import Settings
from .insights import pass_up
from .model import ROOT, STATUS_OF_VERDICT, WINNING, Node, Tree


def apply_rules(tree: Tree, node: Node, settings: Settings, *, unbuildable: bool) -> None:
    """After a verdict on `node`."""
    gain = tree.gain(node)
    far_worse = gain is not None and gain < -settings.prune_worse_than and node.verdict != "accepted"
    node.dead_end = unbuildable or far_worse
    if node.dead_end:
        node.status = "pruned"
    # The node too: a second verdict on it must not wipe out what its children showed.
    for each in (node, *islice(tree.ancestors(node), 1)):
        if each.status == "evaluated" and fruitless_streak(tree, each) >= settings.stale_after:
            each.status = "stale"
    line = [node, *tree.ancestors(node)]
    latest = line[: settings.plateau_generations]
    if all(_is_flat(tree, each, settings) for each in latest):
        latest[-1].cut = latest[-1].cut or "plateau"
    for head in [each for each in line if each.cut == "plateau"][-1:]:
        for member, _ in tree.walk(head.id):
            if member.status == "evaluated":
                member.status = "stale"


def fruitless_streak(tree: Tree, parent: Node) -> int:
    """How many of its latest children in a row were pruned, unchanged, or left its broken guard broken.

    A merge is no idea of the parent's, and counts neither way.
    """
    since = -1 if parent.revived_after is None else parent.revived_after
    settled = [
        child
        for child in tree.children_of(parent)
        if not child.is_open and not child.abandoned and not child.sources and child.judged_order > since
    ]
    streak = 0
    for child in sorted(settled, key=lambda child: child.judged_order):
        still_broken = set(parent.broken_guards) & set(child.broken_guards)
        streak = streak + 1 if child.status == "pruned" or child.verdict == "unchanged" or still_broken else 0
    return streak


def _is_flat(tree: Tree, node: Node, settings: Settings) -> bool:
    if node.parent is None or node.is_open or node.status == "pruned" or node.revived_after is not None:
        return False
    if node.sources:
        return False
    parent, definition = tree.nodes[node.parent], tree.metrics_definition
    # A repair may give back some of its parent's gain, and is progress all the same.
    if set(parent.broken_guards) - set(node.broken_guards):
        return False
    gain = node.step_gain
    if gain is None:
        gain = definition.gain(definition.primary, node.metrics, parent.metrics)
    return gain is not None and gain < settings.plateau_gain


def cut_off(tree: Tree, *, by_hand_only: bool = False) -> set[str]:
    """The ids in cut subtrees. Work that was pruned by hand also closes the merges that hold it."""
    ids = set(tree.holders(node for node in tree.nodes.values() if node.cut == "by_hand"))
    for node, _ in () if by_hand_only else tree.walk():
        if node.parent in ids or node.cut:
            ids.add(node.id)
    return ids


def fall_back(tree: Tree) -> None:
    """Hand the best node's title back to the last one before it that still stands."""
    tree.best_candidate = _last_holder(tree)


def _last_holder(tree: Tree) -> str:
    closed, seen = cut_off(tree, by_hand_only=True), {tree.best.id}
    node = tree.nodes.get(tree.best.replaced or ROOT)
    while node and node.id not in seen:
        if node.id not in closed and node.status != "pruned" and node.verdict in ("accepted", None):
            return node.id
        seen.add(node.id)
        node = tree.nodes.get(node.replaced or ROOT)
    return ROOT


def call_contender(tree: Tree, *, but: Node | None = None) -> None:
    """Stored numbers decide nothing, so the node that they put ahead of the best one must meet it."""
    closed = cut_off(tree, by_hand_only=True)
    standing = [
        node
        for node in tree.nodes.values()
        if node.verdict in WINNING
        and node.status in ("evaluated", "stale")
        and node.id not in closed
        and node is not but
    ]
    leader = max((tree.best, *standing), key=lambda node: tree.gain(node) or 0.0)
    if leader is not tree.best:
        leader.status = "pending"


def prune(tree: Tree, node: Node) -> None:
    if node.parent is None:
        raise UsageError(f"{ROOT} is the code as it stands, and cannot be pruned.")
    if node.status == "running":
        raise UsageError(f"Another process is working on {node.id}. Prune it when that has ended.")
    node.status, node.cut = "pruned", "by_hand"
    pass_up(tree, node)
    if tree.best.id in cut_off(tree, by_hand_only=True):
        fall_back(tree)
        call_contender(tree)


def revive(tree: Tree, node: Node) -> None:
    for ancestor in tree.ancestors(node):
        if ancestor.cut:
            raise UsageError(f"{node.id} lies in the subtree that was cut at {ancestor.id}. Revive that node.")
    if node.status not in ("pruned", "stale") and not node.cut:
        raise UsageError(f"{node.id} is {node.status}. Only a pruned or stale node can be revived.")
    # What failed a gate has to pass it before anything is built on it.
    usable = node.metrics and (node.verdict in (None, "regressed") or STATUS_OF_VERDICT[node.verdict] == "evaluated")
    was_pruned = node.status == "pruned"
    node.status = "evaluated" if usable else "pending"
    for member, _ in tree.walk(node.id) if node.cut == "plateau" else ():
        if member.status == "stale":
            member.status = "evaluated"
        if member.cut == "plateau":
            member.cut = None
    node.cut, node.dead_end, node.abandoned, node.revived_after = None, False, False, tree.latest_order
    pass_up(tree, node)
    closed = cut_off(tree, by_hand_only=True)
    members = sorted(tree.holders([node]).values(), key=lambda each: each.judged_order)
    for member in members:
        if member.verdict == "accepted" and member.replaced == tree.best.id and member.id not in closed:
            tree.best_candidate = member.id
    if was_pruned and any(member.verdict in WINNING for member in members):
        call_contender(tree)
