"""Lays a value out as one flat list, which is the same in any process and for any way of storing the same data."""

import re

from ..worker.readers import ask, read

MAX_PIECES, MAX_DEPTH = 200_000, 150
_PREVIEW = 100
_ADDRESS = re.compile(r" at 0x[0-9a-f]+", re.IGNORECASE)
# By class, the attributes that are compared.
Attributes = dict[str, list[str]]


class Outliner:
    """With `known`, other attributes are passed over, so that a later version may add some."""

    def __init__(self, known: Attributes | None, own_paths: tuple[str, ...]) -> None:
        self._known, self._own_paths = known, own_paths
        self.seen: Attributes = {}
        self._pieces: list[object] = []
        self._holders: set[int] = set()

    def outline(self, value: object, asked: frozenset[str] = frozenset()) -> list[object]:
        outer, self._pieces = self._pieces, []
        try:
            self._add(value, asked)
            return self._pieces
        finally:
            self._pieces = outer

    def _add(self, value: object, asked: frozenset[str]) -> None:
        level, pieces = read(value), self._pieces
        if level.number is not None:
            # Only floats stay numbers, and so get a tolerance.
            pieces.append(level.number if type(level.number) is float else str(level.number))
        elif level.text is not None:
            pieces.append(self._text(value, level.kind, level.text))
        elif level.items is None or id(value) in self._holders or len(self._holders) > MAX_DEPTH:
            pieces.append("...")
        elif len(pieces) < MAX_PIECES:
            self._holders.add(id(value))
            try:
                if level.kind == "object":
                    self._add_object(value, dict(zip(level.keys or (), level.items, strict=True)), asked)
                else:
                    self._add_container(level.kind, level.keys, level.items, asked)
            finally:
                self._holders.discard(id(value))

    def _text(self, value: object, kind: str, text: str | bytes) -> str:
        if isinstance(value, type):
            return _public_name(value)
        if isinstance(text, str):
            for path in self._own_paths:
                text = text.replace(path, "")
        return str(text) if kind in ("value", "enum") else ascii(text)

    def _add_container(self, kind: str, keys: list[object] | None, items: list[object], asked: frozenset[str]) -> None:
        start = "[" if kind == "list" else f"{kind}["
        self._pieces.append(start)
        if kind in ("dict", "set"):
            entries = [[*self.outline(each, asked), ":" if keys else ","] for each in keys or items]
            for index in sorted(range(len(items)), key=lambda index: repr(entries[index])):
                self._pieces += entries[index]
                if keys:
                    self._add(items[index], asked)
                    self._pieces.append(",")
        else:
            for item in items:
                self._add(item, asked)
                self._pieces.append(",")
        self._pieces[-1:] = ["]"] if items else [f"{start}]"]

    def _add_object(self, value: object, stored: dict[str, object], asked: frozenset[str]) -> None:
        name = _public_name(type(value))
        # What a property of this class gave is not asked in turn, or `parent` would lead on for ever.
        answers = {} if name in asked else {step.lstrip("."): answer for step, answer in ask(value).items()}
        found = answers | stored
        if not found and (type(value).__str__, type(value).__repr__) != (object.__str__, object.__repr__):
            found["str()"] = _ADDRESS.sub("", str(value))
        names = [each for each in sorted(found) if self._known is None or each in self._known.get(name, ())]
        if self._known is None:
            self.seen[name] = sorted({*names, *self.seen.get(name, ())})
        self._pieces.append(f"{name}(")
        for each in names:
            self._pieces.append(f"{each}=")
            self._add(found[each], asked if each in stored else asked | {name})
            self._pieces.append(",")
        self._pieces[-1:] = [")"] if names else [f"{name}()"]


def _public_name(kind: type) -> str:
    return next(each.__name__ for each in kind.__mro__ if not each.__name__.startswith("_"))


def preview(pieces: list[object]) -> str:
    text = "".join(f"{each} " if each in (",", ":") else str(each) for each in pieces[:_PREVIEW])
    return f"{text:.{_PREVIEW}}{'...' * (len(text) > _PREVIEW or len(pieces) > _PREVIEW)}"
