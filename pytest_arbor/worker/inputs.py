"""What a call is given, and how it may use that up. A second call on a spent input would time nothing."""

import contextlib
import gc
import inspect
import io
import operator
import types
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from .messages import Summary
from .summary import DICTS, summarize
from .target import Target

_MAX_WRAPPERS = 4


def _reachable(target: Target) -> list[Any]:
    """Its arguments, its `self` and what it closes over."""
    function: Any = target.original or target.function
    found = [*target.args, *target.kwargs.values()]
    if type(function) is partial:
        function, found = function.func, [*found, *function.args, *function.keywords.values()]
    found.append(getattr(function, "__self__", None))
    for cell in function.__closure__ or () if type(function) is types.FunctionType else ():
        with contextlib.suppress(ValueError):
            found.append(cell.cell_contents)
    return found


def _iterators(target: Target) -> Iterator[Any]:
    """Those that it can reach, and those that a `map` or a `csv.reader` draws on. Streams are iterators too."""
    level = _reachable(target)
    for _ in range(_MAX_WRAPPERS):
        level = [value for value in level if hasattr(type(value), "__next__")]
        yield from level
        wrappers = [value for value in level if not issubclass(type(value), io.IOBase | types.GeneratorType)]
        inner = gc.get_referents(*wrappers)
        level = inner + [value for group in inner if type(group) is tuple for value in group[:_MAX_WRAPPERS]]


def summarize_containers(target: Target) -> list[Summary]:
    return [summarize(value) for value in _reachable(target) if type(value) in (list, set, bytearray, *DICTS)]


def rewinding(target: Target) -> Target:
    """The target with a set-up that puts its unread streams back where they are now."""
    places = []
    for stream in () if target.setup else _iterators(target):
        with contextlib.suppress(OSError, ValueError):
            if issubclass(type(stream), io.IOBase) and stream.readable() and stream.seekable():
                place = stream.tell()
                if stream.read(1):
                    places.append((stream, place))
                stream.seek(place)

    def rewind() -> None:
        for stream, place in places:
            if not stream.closed:
                stream.seek(place)

    return replace(target, setup=rewind) if places else target


def watch_for_exhaustion(target: Target) -> Callable[[], bool]:
    """Returns whether an iterator that has items now has since run out of them."""
    live = [each for each in _iterators(target) if not _is_exhausted(each)]
    return lambda: any(map(_is_exhausted, live))


def _is_exhausted(iterator: Any) -> bool:
    if inspect.isgenerator(iterator):
        return inspect.getgeneratorstate(iterator) == inspect.GEN_CLOSED
    if issubclass(type(iterator), io.IOBase):
        return bool(iterator.closed)
    return type(iterator).__module__ == "builtins" and operator.length_hint(iterator, 1) == 0
