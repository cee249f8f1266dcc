"""Containers that drop old items once they are full. Until then they grow just as a leak does."""

import collections
import functools
import gc
import sys
import types
from typing import Any

_LRU_CACHE = type(functools.lru_cache(len))
# Items may refer to these, but do not keep them alive.
_SHARED = (type, types.ModuleType, types.FunctionType)


def _fill(container: Any) -> tuple[int, int]:
    """Its number of items and its bound, which is 0 if it has none."""
    if type(container) is collections.deque:
        return len(container), container.maxlen or 0
    info = container.cache_info()
    return info.currsize, info.maxsize or 0


def _size(container: object) -> int:
    reached: dict[int, object] = {}
    level = [container]
    while level:
        new = {id(each): each for each in level if id(each) not in reached and not issubclass(type(each), _SHARED)}
        reached |= new
        # The collector is not told of keys that are all texts.
        level = gc.get_referents(*new.values()) + [key for each in new.values() if type(each) is dict for key in each]
    return sum(map(sys.getsizeof, reached.values()))


class BoundedContainers:
    """Made at the start of a long run."""

    def __init__(self) -> None:
        found = (each for each in gc.get_objects() if type(each) is collections.deque or type(each) is _LRU_CACHE)
        self._start = [(each, *_fill(each)) for each in found]

    def growth(self) -> tuple[int, int]:
        """The bytes that those which are still filling have gained, and the bytes that they have yet to gain."""
        gained = to_come = 0.0
        for container, before, bound in self._start:
            if before < (items := _fill(container)[0]) < bound:
                item_size = _size(container) / items
                gained, to_come = gained + item_size * (items - before), to_come + item_size * (bound - items)
        return round(gained), round(to_come)
