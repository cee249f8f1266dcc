"""Finds the limits to which code holds its containers, as `if len(cache) > 1000` and `del history[:-50]` do.

It follows one call, and works out both sides of each such test as the call comes to it.
"""

import ast
import collections
import contextlib
import functools
import linecache
import re
from collections.abc import Callable, Iterator, Sized
from types import CodeType, FrameType
from typing import Any, NamedTuple

from .target import Arguments, call_traced

# Expressions made only of these can be worked out once more without changing anything.
_PLAIN = (ast.Name, ast.Attribute, ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop, ast.Load)


class Fill(NamedTuple):
    container: Any
    level: int
    bound: int


class _Check(NamedTuple):
    container: ast.expr
    level: ast.expr
    bound: ast.expr


class SizeLimits:
    def __init__(self) -> None:
        # By the container's id, and the place of the check.
        self.found: dict[tuple[int, CodeType], Fill] = {}

    def follow(self, function: Callable[..., Any], arguments: Arguments) -> Any:
        return call_traced(self._enter, function, arguments)

    def _enter(self, frame: FrameType, event: str, argument: object) -> Any:
        return self._step if _checks_of(frame.f_code.co_filename, frame.f_code) else None

    def _step(self, frame: FrameType, event: str, argument: object) -> Any:
        checks = _checks_of(frame.f_code.co_filename, frame.f_code) if event == "line" else {}
        for check in checks.get(frame.f_lineno, ()):
            with contextlib.suppress(Exception):
                fill = Fill(*eval(check, frame.f_globals, frame.f_locals))
                if isinstance(fill.container, Sized) and type(fill.level) is type(fill.bound) is int:
                    self.found[id(fill.container), check] = fill
        return self._step


@functools.cache
def _checks_of(file: str, code: CodeType) -> dict[int, list[CodeType]]:
    """By line, expressions that each give a `Fill`."""
    checks = _checks_in(file)
    lines = {line for _, _, line in code.co_lines() if line in checks}
    return {line: [_compiled(each, code) for each in checks[line]] for line in lines if line}


def _compiled(check: _Check, code: CodeType) -> CodeType:
    whole = ast.parse(", ".join(map(ast.unparse, check)), mode="eval")
    for each in ast.walk(whole):
        if isinstance(each, ast.Attribute) and each.attr.startswith("__"):  # A class renames its private attributes.
            each.attr = next((name for name in code.co_names if name.endswith(each.attr)), each.attr)
    return compile(whole, "<size limit>", "eval")


@functools.cache
def _checks_in(file: str) -> dict[int, list[_Check]]:
    checks = collections.defaultdict(list)
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
            for line, check in _checks_at(node):
                if all(_is_plain(each) for each in check):
                    checks[line].append(check)
    return dict(checks)


def _checks_at(node: ast.AST) -> Iterator[tuple[int, _Check]]:
    match node:
        case ast.Assign([target], ast.Subscript(whole, ast.Slice(ast.UnaryOp(ast.USub(), bound), None))):
            if ast.unparse(target).removesuffix("[:]") == ast.unparse(whole):
                yield node.value.lineno, _Check(whole, _length(whole), bound)
        case ast.Subscript(slice=ast.Slice(lower=None, upper=ast.UnaryOp(ast.USub(), bound)), ctx=ast.Del()):
            yield node.lineno, _Check(node.value, _length(node.value), bound)
        case ast.If() | ast.While():
            for test in ast.walk(node.test):
                if isinstance(test, ast.Compare) and len(test.ops) == 1:
                    sides = test.left, test.comparators[0]
                    for level, bound in (sides, sides[::-1]):
                        if (container := _measured_by(level)) and _acts_on(node, container):
                            yield test.lineno, _Check(container, level, bound)


def _length(container: ast.expr) -> ast.expr:
    return ast.Call(ast.Name("len", ast.Load()), [container], [])


def _measured_by(level: ast.expr) -> ast.expr | None:
    """The container whose length this is, or which keeps this count of its own."""
    match level:
        case ast.Call(ast.Name("len"), [container]) | ast.Attribute(container):
            return container
        case ast.BinOp(left):
            return _measured_by(left)
    return None


def _acts_on(branch: ast.If | ast.While, container: ast.expr) -> bool:
    """A check that only warns holds nothing to its limit."""
    owner = ast.unparse(container).partition(".")[0]
    for node in (each for statement in (*branch.body, *branch.orelse) for each in ast.walk(statement)):
        is_written = isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
        changed = node.func if isinstance(node, ast.Call) else node if is_written else None
        if isinstance(node, ast.Return) or (changed and re.match(rf"{re.escape(owner)}\b", ast.unparse(changed))):
            return True
    return False


def _is_plain(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) == "len" and all(map(_is_plain, node.args))
    return isinstance(node, _PLAIN) and all(map(_is_plain, ast.iter_child_nodes(node)))
