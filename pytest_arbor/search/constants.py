"""Finding a constant in Python source, and giving it another value."""

import ast
import codecs
import contextlib
import math

from ..errors import UsageError
from ..settings import suggestion

Value = bool | int | float | str


class Constant:
    """`NAME` at the top of a module, or `Class.NAME`. All else in the file stays as it is, byte for byte."""

    def __init__(self, source: bytes, path: str, name: str) -> None:
        try:
            found = _assignments(ast.parse(source).body, "")
            source.decode()
        except (SyntaxError, ValueError) as error:
            raise UsageError(f"{path} is not Python in UTF-8: {error}.") from None
        places = [value for key, value in found if key == name]
        if not places:
            hint = suggestion(name, (key for key, _ in found))
            raise UsageError(f"{path} assigns nothing to {name!r} at its top level or in a class.{hint}")
        if len(places) > 1:
            raise UsageError(f"{path} assigns to {name} {len(places)} times, so it is no constant.")
        [place] = places
        # The parser counts columns in bytes, after the byte order mark.
        mark = len(codecs.BOM_UTF8) * source.startswith(codecs.BOM_UTF8)
        lines = source[mark:].splitlines(keepends=True)
        start, end = (
            mark + sum(map(len, lines[: (line or 1) - 1])) + (column or 0)
            for line, column in ((place.lineno, place.col_offset), (place.end_lineno, place.end_col_offset))
        )
        self._before, self._after = source[:start], source[end:]
        self._name, self._current = name, _literal(ast.unparse(place))

    def parse(self, text: str) -> Value:
        """A value as it was typed. The constant's own type says whether "1" is a number."""
        value = _literal({"true": "True", "false": "False"}.get(text.lower(), text))
        if isinstance(self._current, str):
            return value if isinstance(value, str) else text
        if self._current is None:
            return text if value is None else value
        is_flag = isinstance(self._current, bool)
        if value is None or isinstance(value, str) or isinstance(value, bool) != is_flag:
            kind = "true or false" if is_flag else "a finite number"
            raise UsageError(f"{self._name} is {self._current!r}, so {text!r} should be {kind}.")
        return float(value) if isinstance(self._current, float) else value

    def has(self, value: Value) -> bool:
        return repr(value) == repr(self._current)

    def source_with(self, value: Value) -> bytes:
        return self._before + repr(value).encode() + self._after


def _literal(text: str) -> Value | None:
    with contextlib.suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        value = ast.literal_eval(text)
        if isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
            return value
    return None


def _assignments(body: list[ast.stmt], prefix: str) -> list[tuple[str, ast.expr]]:
    found = []
    for statement in body:
        if isinstance(statement, ast.ClassDef):
            found += _assignments(statement.body, f"{prefix}{statement.name}.")
        elif isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            found += [(prefix + each.id, statement.value) for each in targets if isinstance(each, ast.Name)]
    return found
