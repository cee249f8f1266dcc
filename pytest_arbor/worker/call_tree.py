"""Call stacks as a tree of bounded size. Each stack has a number, which is larger than its caller's."""

import heapq
from collections.abc import Iterable, Mapping

# The empty stack, which all others lie under.
TOP = 0
MAX_STACKS = 50_000
MAX_REPORTED = 3000

# For each stack from the empty one on: its caller's place in the list, its function, and all that is spent under it.
Stacks = list[tuple[int, str, float]]


class CallTree:
    def __init__(self) -> None:
        self.callers, self.names = [TOP], [""]
        self._numbers: dict[tuple[int, str], int] = {}

    def under(self, caller: int, name: str | None) -> int:
        """The caller's own stack serves for a call of itself, for code with no name, and once the tree is full."""
        if not name or name == self.names[caller]:
            return caller
        if (caller, name) not in self._numbers and len(self.names) < MAX_STACKS:
            self._numbers[caller, name] = len(self.names)
            self.callers.append(caller)
            self.names.append(name)
        return self._numbers.get((caller, name), caller)

    def stack_of(self, outermost_first: Iterable[str | None]) -> int:
        stack = TOP
        for name in outermost_first:
            stack = self.under(stack, name)
        return stack

    def largest(self, sizes: list[float], most: int) -> list[int]:
        """In order of their numbers. No stack's size may pass its caller's, so the callers of each are among them."""
        return sorted(heapq.nlargest(most, (stack for stack, size in enumerate(sizes) if size > 0), sizes.__getitem__))

    def report(self, own: Mapping[int, float]) -> Stacks:
        """`own` is what each stack spent outside its callees."""
        totals = [max(0.0, own.get(stack, 0.0)) for stack in range(len(self.names))]
        for stack in range(len(totals) - 1, TOP, -1):
            totals[self.callers[stack]] += totals[stack]
        places = {stack: place for place, stack in enumerate(self.largest(totals, MAX_REPORTED))}
        return [(places[self.callers[stack]], self.names[stack], totals[stack]) for stack in places]
