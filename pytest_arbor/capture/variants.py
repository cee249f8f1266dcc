"""Makes near variants of recorded calls. Pure, and the same for the same calls."""

import ast
import copy
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

_PIECE = re.compile(r"\d+|[^\W\d_]+|\s+|.", re.DOTALL)
_SPACES = (" ", "  ", "\t", "\n", "\r\n", "")
_ODD = ("\xe9", "\xdf", "\u0130", "\u4e2d", "\0", "\\", "'", '"', "-", "_", ".", ",", "+", "0")
_BOUNDARIES = (0, 1, -1, 2, 9, 10, 99, 100, 255, 256, 1000)
# Larger numbers are often sizes, which would only make a call slow.
_LARGEST_BORROWED, _LONGEST_BORROWED, _LONGEST_VARIED = 100_000, 30, 5000


def constants_in(tree: ast.AST) -> list[object]:
    """Short texts and small numbers. Code compares its input with those in its source, so they are the boundaries."""
    values = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return [
        value
        for value in values
        if (type(value) is int and abs(value) <= _LARGEST_BORROWED)
        or (type(value) is str and 0 < len(value) <= _LONGEST_BORROWED)
    ]


class Varier:
    def __init__(self, calls: Sequence[str], constants: Iterable[object]) -> None:
        self._random = random.Random(0)
        self._calls = [each for each in calls if len(each) < _LONGEST_VARIED]
        places = (node for call in self._calls for node in _places(_parse(call)))
        values = [node.value for node in places if isinstance(node, ast.Constant)]
        self._texts = [_as_text(each) for each in values if isinstance(each, str | bytes)] or [""]
        self._pieces = sorted({piece for text in self._texts for piece in _PIECE.findall(text)}) or [""]
        constants = list(dict.fromkeys(constants))
        self._words = [each for each in constants if type(each) is str] or [""]
        self._numbers = [each for each in constants if type(each) is int] or [0]
        self._seen = set(calls)

    def vary(self, parents: Sequence[str], count: int) -> list[str]:
        """Up to `count` that it has not given before. A call that has nothing to vary has none."""
        parents = [each for each in parents if len(each) < _LONGEST_VARIED]
        found: list[str] = []
        # Short calls more often: they are quick, and one change means more in them.
        weights = [1 / (100 + len(each)) for each in parents]
        for call in map(_parse, self._random.choices(parents, weights, k=2 * count) if parents else ()):
            for _ in range(self._random.choice((1, 1, 1, 2, 3))):
                self._change(call)
            if (text := ast.unparse(call)) not in self._seen:
                self._seen.add(text)
                found.append(text)
            if len(found) == count:
                break
        return found

    def _change(self, call: ast.Call) -> None:
        places = list(_places(call))
        texts = [each for each in places if isinstance(each, ast.Constant) and isinstance(each.value, str | bytes)]
        if not places or self._random.random() < 0.15:
            self._exchange_argument(call)
        elif isinstance(node := self._random.choice(places + 2 * texts), ast.Constant):
            node.value = self._value(node.value)
        elif isinstance(node, ast.Dict):
            pairs = self._sequence(list(zip(node.keys, node.values, strict=True)))
            node.keys, node.values = [key for key, _ in pairs], [value for _, value in pairs]
        else:
            node.elts = self._sequence(node.elts)

    def _exchange_argument(self, call: ast.Call) -> None:
        """Takes an argument, an option or the object from another call, or leaves an option out."""
        other, pick = _parse(self._random.choice(self._calls)), self._random.randrange
        index = pick(len(call.args) + 3)
        if index < min(len(call.args), len(other.args)):
            call.args[index] = other.args[index]
        elif other.keywords and pick(3):
            option = self._random.choice(other.keywords)
            call.keywords = [*(each for each in call.keywords if each.arg != option.arg), option]
        elif call.keywords:
            del call.keywords[pick(len(call.keywords))]
        else:
            call.func = other.func

    def _value(self, value: Any) -> Any:
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            return self._number(value)
        if isinstance(value, float):
            return self._random.choice((0.0, -value, value / 2, value + 0.5, value * 10, float(self._number(0))))
        if isinstance(value, bytes):
            return self._text(_as_text(value)).encode("latin-1", errors="replace")
        return self._text(value) if isinstance(value, str) else value

    def _number(self, value: int) -> int:
        choice = self._random.choice
        near = choice(self._numbers) + choice((-1, 0, 1))
        return choice((value + 1, value - 1, -value, 2 * value, choice(_BOUNDARIES), near, near))

    def _sequence(self, items: list[Any]) -> list[Any]:
        start = self._random.randrange(len(items) + 1)
        head, one, tail = items[:start], items[start : start + 1], items[start + 1 :]
        return self._random.choice(([], one, head, head + tail, items[::-1], head + one + copy.deepcopy(one) + tail))

    def _text(self, text: str) -> str:
        choice, pieces = self._random.choice, _PIECE.findall(text) or [""]
        index = self._random.randrange(len(pieces))
        head, piece, tail = "".join(pieces[:index]), pieces[index], "".join(pieces[index + 1 :])
        recase = choice((str.upper, str.lower, str.title, str.swapcase))
        others, space = _PIECE.findall(choice(self._texts)), choice(_SPACES)
        cut, word = self._random.randrange(len(others) + 1), choice((choice(self._words), choice(self._pieces)))
        if piece.isascii() and piece.isdigit() and len(piece) < 20 and choice((True, False)):
            return f"{head}{self._number(int(piece)):0{choice((1, len(piece), len(piece)))}}{tail}"
        return choice(
            (
                recase(text),
                head + recase(piece) + tail,
                re.sub(r"\s", space, text),
                choice((space + text, text + space, head + space + piece + tail)),
                choice(("", head, piece + tail, text[:-1], text[1:])),
                head + tail,
                head + piece + piece + tail,
                head + choice(_ODD) + choice((piece, "")) + tail,
                head + word + tail,
                choice((word, word + text, text + word, head + word + " " * (" " in text) + piece + tail)),
                head + "".join(others[cut:]),
                head + "".join(others[cut : cut + 4]) + choice((piece, "")) + tail,
            )
        )


def _parse(call: str) -> ast.Call:
    node = ast.parse(call, mode="eval").body
    assert isinstance(node, ast.Call)
    return node


def _as_text(value: str | bytes) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else value


def _places(node: ast.AST) -> Iterator[ast.Constant | ast.List | ast.Tuple | ast.Dict]:
    """Not a path in the project, an index, or an object's inner state, which only its class may set."""
    if isinstance(node, ast.BinOp) or (isinstance(node, ast.Call) and getattr(node.func, "id", "") == "rebuild"):
        return
    if isinstance(node, ast.List | ast.Tuple | ast.Dict) or (isinstance(node, ast.Constant) and node.value is not None):
        yield node
    for child in [node.value] if isinstance(node, ast.Subscript) else ast.iter_child_nodes(node):
        yield from _places(child)
