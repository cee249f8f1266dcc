"""Writes a value as the Python expression that makes it. It runs in the recorded process, on the standard library."""

import copyreg
import enum
import io
import keyword
import math
import os
import pathlib
import re
import sys
import types
from collections.abc import Collection, Iterable, Mapping
from typing import Any

MAX_CHARACTERS = 100_000
_MAX_DEPTH = 30
_CLOCK_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")


class Unrecordable(Exception):
    """Its message follows "an argument is"."""


def is_name(text: str) -> bool:
    return all(part.isidentifier() and not keyword.iskeyword(part) for part in text.split("."))


def look_up(name: str) -> object:
    """Among the loaded modules, without running any code of theirs. None if it is not there."""
    top, *parts = name.split(".")
    found: Any = sys.modules.get(top)
    for part in parts:
        holders = found.__mro__ if isinstance(found, type) else [found]
        spaces = (getattr(each, "__dict__", {}) for each in holders)
        found = next((space[part] for space in spaces if part in space), None)
        found = found.__func__ if isinstance(found, classmethod | staticmethod) else found
    return found


def shortest_name(module: str, qualified_name: str) -> str | None:
    """As users import it: `package.parse`, if the package exports `package._parser.parse`."""
    first, parts = qualified_name.partition(".")[0], module.split(".")
    value = getattr(sys.modules.get(module), "__dict__", {}).get(first)
    places = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
    names = (f"{place}.{qualified_name}" for place in places if look_up(f"{place}.{first}") is value)
    return next(filter(is_name, names), None) if value is not None else None


class Writer:
    def __init__(self, root: str, temporary: str, sources: Collection[str]) -> None:
        self._root, self._temporary, self._sources = root, temporary, sources
        # By id: an object of the project, and the expression that made it. It is held so that its id stays its own.
        self.known: dict[int, tuple[object, str]] = {}
        # Whether an object of the project was written attribute by attribute, since its making was not seen.
        self.used_state = False

    def arguments(self, args: Iterable[object], kwargs: Mapping[str, object], depth: int = 0) -> str:
        written = [self.write(each, depth) for each in args]
        for name, value in kwargs.items():
            text = self.write(value, depth)
            written.append(f"{name}={text}" if is_name(name) and "." not in name else f"**{{{name!r}: {text}}}")
        return ", ".join(written)

    def write(self, value: Any, depth: int = 0) -> str:
        if depth > _MAX_DEPTH:
            raise Unrecordable("nested too deeply, or refers to itself")
        text = self.known[id(value)][1] if id(value) in self.known else self._write(value, depth + 1)
        _within_limit(text)
        return text

    def is_own(self, kind: type) -> bool:
        return getattr(sys.modules.get(kind.__module__), "__file__", None) in self._sources

    def name_of(self, value: Any) -> str:
        module = getattr(value, "__module__", None) or ""
        name = shortest_name(module, getattr(value, "__qualname__", ""))
        file = getattr(sys.modules.get(module), "__file__", None) or ""
        is_installed = "-packages" in file or not file.startswith((os.path.join(self._root, ""), self._temporary))
        if not name or module == "__main__" or not (file in self._sources or is_installed):
            raise Unrecordable("a function, a class or an object that only the tests define")
        return name.removeprefix("builtins.")

    def _write(self, value: Any, depth: int) -> str:
        kind = type(value)
        if kind is str:
            return self._text(value)
        if kind in (bytes, bytearray):
            self._refuse_own_paths(os.fsdecode(bytes(_within_limit(value))))
            return repr(value)
        if kind in (type(None), bool, range):
            return repr(value)
        if kind is int:
            return repr(value) if value.bit_length() < 1000 else hex(value)
        if kind is float:
            return repr(value) if math.isfinite(value) else f"float('{value}')"
        if kind is dict:
            pairs = zip(self._each(value, depth), self._each(value.values(), depth), strict=True)
            return f"{{{', '.join(map(': '.join, pairs))}}}"
        if kind is frozendict:
            return f"frozendict({self.write(dict(value), depth)})"
        if kind is list:
            return f"[{', '.join(self._each(value, depth))}]"
        if kind is tuple:
            return f"({', '.join(self._each(value, depth))}{',' * (len(value) == 1)})"
        if kind in (set, frozenset):
            return f"{kind.__name__}([{', '.join(sorted(self._each(value, depth)))}])"
        return self._object(value, depth)

    def _each(self, values: Iterable[object], depth: int) -> list[str]:
        written, length = [], 0
        for value in values:
            written.append(self.write(value, depth))
            length += len(written[-1])
            _within_limit(range(length))
        return written

    def _object(self, value: Any, depth: int) -> str:
        kind = type(value)
        if isinstance(value, types.MethodType | types.BuiltinMethodType) and not isinstance(
            value.__self__, types.ModuleType | None
        ):
            return f"({self.write(value.__self__, depth)}).{value.__name__}"
        if isinstance(value, type | types.FunctionType | types.BuiltinFunctionType):
            return self.name_of(value)
        if isinstance(value, enum.Enum) and value.name in kind.__members__:
            return f"{self.name_of(kind)}[{value.name!r}]"
        if isinstance(value, pathlib.PurePath) and kind.__module__.startswith("pathlib"):
            name = "Path" if isinstance(value, pathlib.Path) else kind.__name__
            return f"pathlib.{name}({self._text(str(value))})"
        if kind in (io.StringIO, io.BytesIO):
            newline = ", newline=''" * (kind is io.StringIO)
            return f"io.{kind.__name__}({self.write(value.getvalue()[value.tell() :], depth)}{newline})"
        if kind is re.Pattern:
            return f"re.compile({self.arguments((value.pattern, value.flags), {}, depth)})"
        if kind.__module__ == "datetime" and (fields := [name for name in _CLOCK_FIELDS if hasattr(kind, name)]):
            options = {name: getattr(value, name) for name in ("tzinfo", "fold") if getattr(value, name, None)}
            return f"{self.name_of(kind)}({self.arguments((getattr(value, name) for name in fields), options, depth)})"
        return self._as_pickle_would(value, depth)

    def _as_pickle_would(self, value: Any, depth: int) -> str:
        kind = type(value)
        try:
            recipe = copyreg.dispatch_table[kind](value) if kind in copyreg.dispatch_table else value.__reduce_ex__(4)
            make, args, state, items, pairs = (*recipe, None, None, None)[:5]
            if isinstance(recipe, str):
                raise TypeError(recipe)
        except Exception:
            raise Unrecordable(f"a {kind.__name__}, which can't be stored") from None
        if make is kind and state is items is pairs is None:
            return f"{self.name_of(kind)}({self.arguments(args or (), {}, depth)})"
        self.used_state |= self.is_own(kind)
        try:
            return f"rebuild({self.arguments((make, args, state, list(items or ()), list(pairs or ())), {}, depth)})"
        except Unrecordable:
            if self.is_own(kind):
                raise Unrecordable("an object of the project whose making was not seen") from None
            raise

    def _text(self, text: str) -> str:
        if text == self._root or text.startswith(os.path.join(self._root, "")):
            return f"PROJECT + {self._text(text.removeprefix(self._root).replace(os.sep, '/'))}"
        self._refuse_own_paths(_within_limit(text))
        return repr(text)

    def _refuse_own_paths(self, text: str) -> None:
        if self._temporary in text or os.path.join(self._root, "") in text:
            raise Unrecordable("the path of a temporary file, or a text that holds the checkout's path")


def _within_limit(value: Any) -> Any:
    if len(value) > MAX_CHARACTERS:
        raise Unrecordable(f"larger than {MAX_CHARACTERS:,} characters")
    return value
