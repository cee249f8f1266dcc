"""Takes any value apart. It never asks a value whether it is equal, since `__eq__` could say anything."""

import array
import builtins
import collections
import contextlib
import enum
import io
import itertools
import math
import sys
import types
from collections.abc import Callable, Mapping, Set
from functools import cached_property, partial
from typing import Any, NamedTuple

MAX_ARRAY_ITEMS = 1_000_000
EXACT_INTEGERS = 1 << 53
# Their `repr` is their whole value, and is not the project's code.
_PRINTED_MODULES = ("datetime.", "decimal.", "fractions.", "ipaddress.", "pathlib.", "uuid.", "pandas._libs.")
_CODE = (type, types.ModuleType, types.FunctionType, types.MethodType, types.BuiltinFunctionType)


class Level(NamedTuple):
    """One level of a value: a number, a text, or a container with items. With none of these it can't be read."""

    kind: str
    number: int | float | None = None
    text: str | bytes | None = None
    items: list[Any] | None = None
    # A mapping's keys or an object's attributes, one for each item.
    keys: list[Any] | None = None
    computed: tuple[str, ...] = ()


Reader = Callable[[Any], Level]
# By the type's id, since a metaclass would have a say in hashing it. The type is kept so that its id stays its own.
_readers: dict[int, tuple[type, Reader]] = {}


def read(value: Any) -> Level:
    kind = type(value)
    if id(kind) not in _readers:
        _readers[id(kind)] = kind, _reader_for(kind)
    return _readers[id(kind)][1](value)


def _reader_for(kind: type) -> Reader:
    for bases, reader in (*_library_readers(), *_READERS):
        if issubclass(kind, bases):
            return reader
    return _printed if f"{kind.__module__}.".startswith(_PRINTED_MODULES) else _object_reader(kind)


def _printed(value: object) -> Level:
    return Level("value", text=repr(value))


def _whole(value: int) -> Level:
    whole = int.__int__(value)
    return Level("number", whole) if abs(whole) < EXACT_INTEGERS else Level("value", text=hex(whole))


def _float(value: float) -> Level:
    number = float.__float__(value)
    return Level("number", number) if math.isfinite(number) else _printed(number)


def _items(base: Any, name: str, value: object) -> Level:
    return Level(name, items=list(base.__iter__(value)))


def _stream(value: Any) -> Level:
    return Level("closed stream") if value.closed else read(value.getvalue())


# The interpreter of `compare --python` may be older than frozendict.
_FROZEN_MAPPINGS = types.MappingProxyType, getattr(builtins, "frozendict", ())
_SEQUENCES: dict[Any, str] = {
    **{base: base.__name__.removeprefix("frozen") for base in (list, tuple, collections.deque, set, frozenset)},
    **dict.fromkeys((type({}.keys()), type({}.values()), type({}.items())), "list"),
    array.array: "array",
}
_READERS: list[tuple[Any, Reader]] = [
    (enum.Enum, lambda value: Level("enum", text=f"{_name(type(value))}.{vars(value).get('_name_')}")),
    ((type(None), bool, range), _printed),
    (str, lambda value: Level("text", text=str.__str__(value))),
    (int, _whole),
    (float, _float),
    (complex, lambda value: Level("complex number", items=[value.real, value.imag])),
    ((bytes, bytearray, memoryview), lambda value: Level("bytes", text=bytes(memoryview(value)))),
    (dict, lambda value: Level("dict", items=list(dict.values(value)), keys=list(dict.keys(value)))),
    (_FROZEN_MAPPINGS, lambda value: read(dict(value))),
    *((base, partial(_items, base, name)) for base, name in _SEQUENCES.items()),
    ((io.StringIO, io.BytesIO), _stream),
    (_CODE, lambda value: Level("value", text="code")),
]


def _library_readers() -> list[tuple[Any, Reader]]:
    """A value of theirs exists only if they are imported already."""
    numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
    found: list[tuple[Any, Reader]] = []
    if numpy:
        found += [(numpy.floating, lambda value: _float(float(value))), ((numpy.generic, numpy.ndarray), _array)]
    if pandas:
        found += [
            (pandas.DataFrame, _frame),
            (pandas.Series, lambda value: Level("series", items=[value.index, value.array], keys=["index", "values"])),
            ((pandas.Index, pandas.api.extensions.ExtensionArray), lambda value: read(value.to_numpy())),
        ]
    return found


def _array(value: Any) -> Level:
    plain = sys.modules["numpy"].asarray(value)
    items = plain.flat[:: plain.size // MAX_ARRAY_ITEMS + 1].tolist()
    if plain.ndim:
        return Level(f"array {plain.shape}", items=items)
    return _printed(value) if type(items[0]) is type(value) else read(items[0])


def _frame(value: Any) -> Level:
    columns = [value.iloc[:, number].array for number in range(value.shape[1])]
    return Level("data frame", items=[value.index, value.columns, *columns], keys=["index", "columns", *value])


def _object_reader(kind: type) -> Reader:
    """By its public attributes, so that a class is free to keep its data another way."""
    members = _members(kind)
    dictionary = members.get("__dict__")
    public = {name: member for name, member in members.items() if name[0] != "_" and not callable(member)}
    slots = {name: member for name, member in public.items() if type(member) is types.MemberDescriptorType}
    if issubclass(kind, BaseException):
        slots["args"] = vars(BaseException)["args"]
    computed = tuple(sorted(public.keys() - slots.keys()))
    has_dictionary = type(dictionary) in (types.GetSetDescriptorType, types.MemberDescriptorType)

    def read_object(value: object) -> Level:
        stored = dict(members["__dict__"].__get__(value)) if has_dictionary else {}
        for name, slot in slots.items():
            with contextlib.suppress(AttributeError):
                stored[name] = slot.__get__(value)
        names = sorted(name for name in stored if type(name) is str and name[:1] != "_")
        return Level("object", items=[stored[name] for name in names], keys=names, computed=computed)

    return read_object


def ask(value: object) -> dict[str, object]:
    """What an object shows only through its own code: its public properties, and its items if it is a collection."""
    if is_database(value):
        return _tables(value)
    members = _members(type(value))
    getters: dict[str, Any] = {}
    for name, member in sorted(members.items()):
        if name[0] != "_" and (type(member) is property or type(member) is types.GetSetDescriptorType):
            getters[f".{name}"] = member.__get__
        elif name[0] != "_" and type(member) is cached_property:
            getters[f".{name}"] = member.func  # which leaves the object as it was
    # Whatever has no length may be a stream, which reading would use up.
    if "__iter__" in members and "__len__" in members and "__next__" not in members:
        getters["[*]"] = _items_of
    answers = {}
    for step, getter in getters.items():
        with contextlib.suppress(Exception):
            answers[step] = getter(value)
    return answers


def is_database(value: object) -> bool:
    return "sqlite3" in sys.modules and issubclass(type(value), sys.modules["sqlite3"].Connection)


def _tables(connection: object) -> dict[str, object]:
    """Rows go by their columns' names, so a table that gains a column is held only to its number of rows."""
    sqlite = sys.modules["sqlite3"]
    found: dict[str, object] = {}
    with contextlib.suppress(sqlite.Error):  # It is closed, locked, or another thread's.
        query = sqlite.Cursor(connection).execute
        for (name,) in [*query("select name from sqlite_master where type = 'table' and name not like 'sqlite%'")]:
            table = name.replace('"', '""')
            found[f".{name}.count"] = count = query(f'select count(*) from "{table}"').fetchone()[0]
            if count <= MAX_ARRAY_ITEMS:
                rows = query(f'select * from "{table}"')
                found[f".{name}({', '.join(column[0] for column in rows.description)})"] = sorted(rows, key=repr)
    return found


def _items_of(collection: Any) -> object:
    items = itertools.islice(collection, MAX_ARRAY_ITEMS)
    if isinstance(collection, Mapping):
        return {key: collection[key] for key in items}
    return set(items) if isinstance(collection, Set) else list(items)


def _members(kind: type) -> dict[str, Any]:
    return {name: member for base in kind.__mro__[::-1] for name, member in vars(base).items()}


def _name(kind: type) -> str:
    return str(vars(type)["__name__"].__get__(kind))
