"""Containers that drop old items once they are full. Until then they grow just as a leak does."""

import collections
import functools
import gc
import math
import sys
import types
from typing import Any

from .calls import Calls, Resumable
from .size_limits import Fill, SizeLimits

# The calls that show a container's pace are this many times fewer than the long run's.
_SHORTER = 8
_LRU_CACHE = type(functools.lru_cache(len))
# Items may refer to these, but do not keep them alive.
_SHARED = (type, types.ModuleType, types.FunctionType)


def _fill(container: Any) -> Fill:
    """The bound is 0 if it has none."""
    if type(container) is collections.deque:
        return Fill(container, len(container), container.maxlen or 0)
    info = container.cache_info()
    return Fill(container, info.currsize, info.maxsize or 0)


def _item_size(fill: Fill) -> float:
    reached: dict[int, object] = {}
    level = [fill.container]
    while level:
        new = {id(each): each for each in level if id(each) not in reached and not issubclass(type(each), _SHARED)}
        reached |= new
        # The collector is not told of keys that are all texts.
        level = gc.get_referents(*new.values()) + [key for each in new.values() if type(each) is dict for key in each]
    return sum(map(sys.getsizeof, reached.values())) / fill.level


class BoundedContainers:
    """Made at the start of a long run."""

    def __init__(self, calls: Calls) -> None:
        found = (each for each in gc.get_objects() if type(each) is collections.deque or type(each) is _LRU_CACHE)
        self._start = [_fill(each) for each in found]
        self._calls, self._rounds_at_start = calls, calls.rounds

    def growth(self, *, may_call: bool) -> Resumable[tuple[int, int]]:
        """The bytes that those which are still filling have gained, and the bytes that they have yet to gain."""
        ends = ((start, _fill(start.container)) for start in self._start)
        gains = [_bytes(end, end.level - start.level, _item_size(end)) for start, end in ends if _rose(start, end)]
        if may_call:
            gains += yield from self._growth_under_size_limits()
        return round(sum(gained for gained, _ in gains)), round(sum(to_come for _, to_come in gains))

    def _growth_under_size_limits(self) -> Resumable[list[tuple[float, float]]]:
        """Some more calls show which containers near a limit that the code sets, and how fast."""
        calls, first, second = self._calls, SizeLimits(), SizeLimits()
        rounds = calls.rounds - self._rounds_at_start
        yield from calls.untimed(first.follow)
        open_ended = {key: fill for key, fill in first.found.items() if 0 < fill.level < fill.bound}
        if not open_ended:
            return []
        item_sizes, more = {key: _item_size(fill) for key, fill in open_ended.items()}, rounds // _SHORTER
        yield from calls.timed(more)
        yield from calls.untimed(second.follow)
        gains = {}
        for key, fill in open_ended.items():
            later = second.found.get(key, fill)
            if later.bound == fill.bound and later.level != fill.level:
                # One that has met its limit meanwhile no longer shows its pace.
                pace = (later.level - fill.level) / (more + 1) if _rose(fill, later) else math.inf
                gains[id(fill.container)] = _bytes(fill, min(fill.level, pace * rounds), item_sizes[key])
        return list(gains.values())


def _rose(before: Fill, after: Fill) -> bool:
    return before.level < after.level < after.bound


def _bytes(fill: Fill, gained: float, item_size: float) -> tuple[float, float]:
    return item_size * gained, item_size * (fill.bound - fill.level)
