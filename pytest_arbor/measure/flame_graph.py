"""Lays the call stacks of two versions over each other. Pure."""

from collections import defaultdict

from ..result import Frame
from ..worker.call_tree import TOP, CallTree, Stacks

MAX_FRAMES = 300
# A frame is as wide as both versions' amounts together. One under this share of the whole could not be seen.
LEAST_WIDTH = 0.001


def scaled(stacks: Stacks, factor: float) -> Stacks:
    return [(caller, name, amount * factor) for caller, name, amount in stacks]


def with_total(stacks: Stacks, total: float) -> Stacks:
    return stacks and scaled(stacks, total / stacks[TOP][2])


def frames_of(base: Stacks, candidate: Stacks) -> list[Frame]:
    """The widest stacks of either version, each before its callees, and those by name."""
    tree = CallTree()
    old, new = _amounts(tree, base), _amounts(tree, candidate)
    widths = [old[stack] + new[stack] for stack in range(len(tree.names))]
    callees = defaultdict(list)
    for stack in tree.largest(widths, MAX_FRAMES)[1:]:
        if widths[stack] >= LEAST_WIDTH * widths[TOP]:
            callees[tree.callers[stack]].append(stack)
    frames, pending = [], [(TOP, 0)] if callees else []
    while pending:
        stack, depth = pending.pop()
        frames.append(Frame(tree.names[stack], _rounded(old[stack]), _rounded(new[stack]), depth))
        pending += ((each, depth + 1) for each in sorted(callees[stack], key=tree.names.__getitem__, reverse=True))
    return frames


def _amounts(tree: CallTree, stacks: Stacks) -> defaultdict[int, float]:
    numbers: list[int] = []
    for caller, name, _ in stacks:
        numbers.append(tree.under(numbers[caller], name) if numbers else TOP)
    return defaultdict(float, zip(numbers, (amount for _, _, amount in stacks), strict=True))


def _rounded(amount: float) -> float:
    return float(f"{amount:.5g}")
