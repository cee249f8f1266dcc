"""Describes a value part by part, in a bounded size, so that another process's can be compared with it.

Each container shares its allowance equally among its items. So two values of one shape are described by the same
paths, and one part that varies does not disturb the rest.
"""

import hashlib
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

from .messages import Part, Parts
from .readers import EXACT_INTEGERS, Level, ask, read

MAX_PARTS = 2000
MAX_DEPTH = 60
# A container with too many items shows this many in full, and all of them in as many digests.
SPREAD = 16
# For a look at all of a value. The shorter a digest's stretch, the smaller the error that its tolerance hides.
FINE_SPREAD, MAX_VALUES, _MARGIN = 500, 10_000_000, 32
MAX_LEAVES = 2000
# An object's own code may be slow, so only this many are asked for their properties.
MAX_ASKED = 50
_LONGEST_SHOWN = 60
_SCALARS = set(map(id, (str, int, float, bool, type(None), bytes)))
# Sums with these weights tell a change in order, and allow a tolerance, which a hash would not.
_WEIGHTS = [1 + (index * 0.6180339887) % 1 for index in range(997)]


def describe(
    value: object,
    name: str,
    values: int | None,
    own_paths: tuple[str, ...] = (),
    *,
    sort: bool = False,
    asks: Callable[[object], bool] = lambda value: False,
    parts: int = MAX_PARTS,
) -> Parts:
    """Looks at about `values` values, or at all. `own_paths` are cut from texts. With `sort`, order is ignored.

    The objects that `asks` picks have their properties read too, which runs their code.
    """
    describer = _Describer(own_paths, sort, asks, SPREAD if values else FINE_SPREAD)
    try:
        describer.add(value, name, parts, values or _enough_for_all(value), 0)
    except (RuntimeError, ValueError, TypeError, AttributeError):  # A thread is changing it, or it is closed.
        return {name: Part("a value that can't be read", "")}
    return describer.parts


def _enough_for_all(value: object) -> int:
    """Several times its size, since items get equal shares. A value that refers back to itself would use up any."""
    seen, pending = set(), [value]
    for each in pending:
        if len(pending) < MAX_VALUES // _MARGIN and not _is_scalar(each) and id(each) not in seen:
            seen.add(id(each))
            pending += read(each).items or ()
    # Rounded, so that versions whose values share other objects still get the same.
    return min(MAX_VALUES, _MARGIN << len(pending).bit_length())


def leaves(value: object) -> list[object]:
    """Those of its values that a call would make anew, unless it had kept them. Small ones are shared anyway."""
    found, pending = [], [value]
    for each in itertools.islice(pending, MAX_LEAVES):
        level = read(each)
        pending += (level.items or [])[:MAX_LEAVES]
        is_large = type(each) is float or abs(level.number or 0) > 256 or len(level.text or "") > 1
        if level.items or (is_large and level.kind in ("number", "text", "bytes")):
            found.append(each)
    return found


class _Describer:
    def __init__(self, own_paths: tuple[str, ...], sort: bool, asks: Callable[[object], bool], spread: int) -> None:
        self._spread = spread
        self._asks, self._asks_left = asks, MAX_ASKED
        self.parts: Parts = {}
        self._own_paths = own_paths
        self._sort = sort
        self._was_sampled = False

    def add(self, value: object, path: str, room: int, values: int, depth: int) -> None:
        level = self._read(value)
        self.parts[path] = self._shape(level)
        if level.kind == "object" and self._asks_left and self._asks(value):
            self._add_answers(value, path, room, values, depth)
        items = level.items
        if not items:
            return
        everything = range(len(items))
        if len(items) >= room or depth >= MAX_DEPTH:
            size = math.ceil(len(items) / min(room, self._spread))
            for start in everything[::size]:
                stretch = items[start : start + size]
                label = f"{path}[{start}:{start + len(stretch)}]" if size < len(items) else f"{path}[:]"
                self.parts[label] = self._digest(stretch, values * len(stretch) // len(items), depth)
            everything = everything[::size] if room > 2 * self._spread and depth < MAX_DEPTH else range(0)
            values //= 4
        shares = max(1, sum(not _is_scalar(items[index]) for index in everything))
        room, values = max(1, (room - len(everything)) // shares), values // shares
        for index in everything:
            key = index if level.keys is None else level.keys[index]
            step = f".{key}" if level.kind == "object" else f"[{key!r:.40}]" if _is_scalar(key) else f"[#{index}]"
            self.add(items[index], path + step, room, values, depth + 1)

    def _add_answers(self, value: object, path: str, room: int, values: int, depth: int) -> None:
        # The answers themselves are not asked, or `parent` would lead on for ever.
        answers, left, self._asks_left = ask(value), self._asks_left - 1, 0
        for step, answer in answers.items():
            self.add(answer, path + step, max(1, room // len(answers)), values // len(answers), depth + 1)
        self._asks_left = left

    def _read(self, value: object) -> Level:
        """In an order that depends on neither insertion nor the hash seed."""
        level = read(value)
        if level.items and level.keys and level.kind == "dict":
            pairs = sorted(zip(level.keys, level.items, strict=True), key=lambda pair: self._order(pair[0]))
            return level._replace(keys=[key for key, _ in pairs], items=[item for _, item in pairs])
        if level.items and (level.kind == "set" or (self._sort and level.kind in ("list", "tuple"))):
            return level._replace(items=sorted(level.items, key=self._order))
        return level

    def _order(self, value: Any) -> tuple[int, Any]:
        if type(value) is str:
            return 0, value
        if type(value) is int or type(value) is float:
            return 1, value
        digest = self._digest([value], 12, MAX_DEPTH - 3)
        return 2, (digest.shape, digest.numbers)

    def _shape(self, level: Level) -> Part:
        if level.number is not None:
            number = level.number
            return Part(repr(number), "number", [number, abs(number)], str(number) if type(number) is int else "")
        if level.text is not None:
            text = self._cut(level.text)
            shown = str(text) if level.kind in ("value", "enum") else repr(text[: _LONGEST_SHOWN + 1])
            shown = f"{shown:.{_LONGEST_SHOWN}}{'...' * (len(shown) > _LONGEST_SHOWN)}"
            return Part(shown, _hash([level.kind, text]))
        if level.items is None:
            return Part(f"a {level.kind}", "")
        if level.kind == "object":
            return Part("an object", "object", stored=level.keys or [], computed=list(level.computed))
        keys = self._digest(level.keys, len(level.keys) * 4, MAX_DEPTH - 4) if level.keys else Part("", "")
        shown = f"a{'n' * (level.kind[0] == 'a')} {level.kind} of {len(level.items)}"
        return Part(shown, shown + keys.shape, keys.numbers, keys.exact)

    def _digest(self, items: list[Any], values: int, depth: int) -> Part:
        tokens: list[object] = []
        numbers: list[Any] = []
        outer, self._was_sampled = self._was_sampled, False
        self._feed(items, values, depth, tokens, numbers)
        sample, self._was_sampled = f"{values} {depth}" * self._was_sampled, outer
        exact = _hash([repr(numbers)]) if all(type(number) is int for number in numbers) else ""
        sums = [sum(map(operator.mul, numbers, itertools.cycle(_WEIGHTS))), sum(map(abs, numbers))]
        shape = _hash([*tokens, len(numbers)])
        return Part(f"{len(items)} items", shape, sums if math.isfinite(sums[1]) else [], exact, sample=sample)

    def _feed(self, items: list[Any], values: int, depth: int, tokens: list[object], numbers: list[Any]) -> None:
        # Long runs of numbers or of texts are quick enough to take in full.
        kinds = set(map(id, map(type, items))) if len(items) > 8 else set()
        if (
            kinds
            and kinds <= {id(int), id(float)}
            and max(map(abs, items)) < EXACT_INTEGERS
            and math.isfinite(sum(items))
        ):
            tokens.append("n" * len(items))
            numbers += items
            return
        if kinds == {id(str)}:
            tokens.append(self._cut("\0".join(items)))
            return
        whole = len(items)
        # From the end, so that a sample includes the last item.
        items = items[:: -((whole - 1) // values + 1) or -1][::-1] if values > 0 and depth < MAX_DEPTH else []
        self._was_sampled |= len(items) < whole
        share = (values - len(items)) // max(1, sum(not _is_scalar(item) for item in items))
        for item in items:
            level = self._read(item)
            if level.number is not None:
                tokens.append("n")
                numbers.append(level.number)
            elif level.text is not None:
                tokens += (f"{level.kind} {len(text := self._cut(level.text))}:", text)
            elif level.items is not None:
                tokens.append(f"{level.kind} {len(level.items)}:")
                if level.kind == "object":
                    tokens.append(level.keys)
                self._feed(
                    [*level.keys, *level.items] if level.kind == "dict" and level.keys else level.items,
                    share,
                    depth + 1,
                    tokens,
                    numbers,
                )

    def _cut(self, text: str | bytes) -> str | bytes:
        if isinstance(text, str) and ("/" in text or "\\" in text):
            for path in self._own_paths:
                text = text.replace(path, "")
        return text


def _is_scalar(value: object) -> bool:
    return id(type(value)) in _SCALARS


def _hash(tokens: list[object]) -> str:
    pieces = (each if type(each) is bytes else str(each).encode(errors="surrogatepass") for each in tokens)
    return hashlib.blake2b(b"".join(pieces), digest_size=12).hexdigest()
