"""Describes a result without running any of its own code, so `__eq__` and laziness cannot lie."""

import collections
import datetime
import decimal
import hashlib
import inspect
from typing import Any

from .messages import Summary

MAX_VALUES = 200_000
MAX_DEPTH = 100
# Of a result with more values, about this many items of each container are compared as well, from end to end.
SAMPLED_ITEMS = 300
_EXACT_INTEGERS = 1 << 53
_TEXTUAL = (
    bool,
    type(None),
    decimal.Decimal,
    datetime.date,
    datetime.time,
    datetime.datetime,
    datetime.timedelta,
)
DICTS = (dict, collections.defaultdict, collections.Counter, collections.OrderedDict)


class _NotPlain(Exception):
    pass


class _Walker:
    def __init__(self, own_path: str = "") -> None:
        self.own_path = own_path
        self.numbers: list[int | float] = []
        self.shape = hashlib.blake2b(digest_size=16)
        self.room = MAX_VALUES
        self.sampling = False

    def add(self, value: Any, depth: int) -> None:
        kind = type(value)
        self.room -= 1
        if type(kind) is not type:  # A metaclass would have a say in every comparison of types below.
            raise _NotPlain(_name(kind))
        if kind is str:
            self._mark("s", value.replace(self.own_path, "").encode(errors="surrogatepass"))
        elif kind is float or (kind is int and abs(value) < _EXACT_INTEGERS):
            self.shape.update(b"n")
            self.numbers.append(value)
        elif kind is int:
            self._mark("i", hex(value).encode())
        elif kind is complex:
            self._sequence("c", [value.real, value.imag], depth)
        elif kind is bytes or kind is bytearray:
            self._mark("b", value)
        elif kind in _TEXTUAL:
            self._mark("t", repr(value).encode())
        elif kind is list:
            self._sequence("l", value, depth)
        elif kind is tuple or (kind.__base__ is tuple and "_fields" in vars(kind)):
            self._sequence("u", list(tuple.__iter__(value)), depth)
        elif kind in DICTS:
            pairs = sorted(dict.items(value), key=lambda pair: _order(pair[0]))
            self._sequence("d", [part for pair in pairs for part in pair], depth)
        elif kind is set or kind is frozenset:
            self._sequence("e", sorted(value, key=_order), depth)
        else:
            raise _NotPlain(kind.__name__)

    def _mark(self, tag: str, content: bytes | bytearray) -> None:
        self.shape.update(f"{tag}{len(content)}:".encode())
        self.shape.update(content)

    def _sequence(self, tag: str, items: list[Any], depth: int) -> None:
        self.shape.update(f"{tag}{len(items)}:".encode())
        if self.sampling:
            items = items[:: -(len(items) // SAMPLED_ITEMS or 1)]
        for item in items if depth < MAX_DEPTH else ():
            if self.room <= 0:
                return
            self.add(item, depth + 1)


def _name(kind: type) -> str:
    return str(vars(type)["__name__"].__get__(kind))


def _order(key: object) -> tuple[int, Any]:
    """An order that depends on neither insertion nor the hash seed."""
    if type(key) is str:
        return 0, key
    if type(key) is int or type(key) is float:
        return 1, key
    walker = _Walker()
    walker.add(key, MAX_DEPTH - 10)
    return 2, (walker.shape.digest(), walker.numbers)


def summarize(value: object, own_path: str = "") -> Summary:
    """`own_path` is left out of strings, since each side lives in a folder of its own."""
    walker = _Walker(own_path)
    try:
        walker.add(value, 0)
        if walker.room <= 0:
            walker.room, walker.sampling = MAX_VALUES // 2, True
            walker.add(value, 0)
    except _NotPlain as found:
        return Summary(False, str(found))
    except RuntimeError:  # another thread is still changing it
        return Summary(False, f"changing {type(value).__name__}")
    return Summary(True, type(value).__name__, walker.shape.hexdigest(), walker.numbers)


def lazy_kind(value: object) -> str:
    """What to call a result that has done none of its work yet, or nothing for any other."""
    if inspect.iscoroutine(value):
        return "coroutine"
    if inspect.isasyncgen(value):
        return "async generator"
    if inspect.isgenerator(value) and inspect.getgeneratorstate(value) == inspect.GEN_CREATED:
        return "generator"
    return ""


def has_identity(value: object) -> bool:
    """Whether getting this very object twice shows that it was kept: small values are shared anyway."""
    if type(value) in (int, str, bytes):
        return abs(value) > 256 if isinstance(value, int) else len(value) > 1  # type: ignore[arg-type]
    return type(value) in (float, list, set, frozenset, *DICTS) or (type(value) is tuple and bool(value))
