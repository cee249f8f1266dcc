"""What a call is given, and how it may use that up. A second call on a spent input would time nothing."""

import contextlib
import gc
import inspect
import io
import itertools
import operator
import types
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from .target import Arguments, Target

_MAX_WRAPPERS = 4
_END_WITH_THEIR_SOURCE = ("map", "filter", "zip", "enumerate", "islice", "starmap", "reader")


def named_inputs(target: Target, arguments: Arguments) -> dict[str, Any]:
    """The call's arguments, its `self`, and what it closes over."""
    function: Any = target.original or target.function
    args, kwargs = arguments
    if type(function) is partial:
        function, args, kwargs = function.func, (*function.args, *args), function.keywords | kwargs
    found = {f"argument {name}": value for name, value in (*enumerate(args, 1), *kwargs.items())}
    if type(function) is types.FunctionType:
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):
                found[f"variable {name}"] = cell.cell_contents
    elif hasattr(function, "__self__"):
        found["self"] = function.__self__
    return found


def _iterators(target: Target) -> Iterator[Any]:
    """Those that it can reach, and those that a `map` or a `csv.reader` draws on. Streams are iterators too."""
    level = [*named_inputs(target, (target.args, target.kwargs)).values()]
    for _ in range(_MAX_WRAPPERS):
        level = [value.reader if type(value).__name__ == "DictReader" else value for value in level]
        level = [value for value in level if hasattr(type(value), "__next__")]
        yield from level
        inner = gc.get_referents(*(value for value in level if type(value).__name__ in _END_WITH_THEIR_SOURCE))
        level = inner + [value for group in inner if type(group) is tuple for value in group[:_MAX_WRAPPERS]]


def rewinding(target: Target) -> Target:
    """The target with a set-up that rewinds each stream which the first call reads to its end."""
    streams = () if target.setup else (each for each in _iterators(target) if issubclass(type(each), io.IOBase))
    places = [(stream, stream.tell()) for stream in streams if _has_more(stream)]
    rounds = itertools.count()

    def rewind() -> None:
        if next(rounds) == 1:
            places[:] = [(stream, place) for stream, place in places if _has_more(stream) is False]
        for stream, place in places:
            stream.seek(place)

    return replace(target, setup=rewind) if places else target


def _has_more(stream: Any) -> bool | None:
    """None if that can't be told without taking from it."""
    with contextlib.suppress(OSError, ValueError):
        if stream.readable() and stream.seekable():
            place, more = stream.tell(), stream.read(1)
            stream.seek(place)
            return bool(more)
    return None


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
