"""Finds out whether the work that only a first call does is work on its input.

A table is built from constants, and serves any input. A cache is filled from what the call was given. From outside
they look alike, so this follows both calls line by line, to the places where the first one takes another way.
"""

import dis
import functools
import inspect
import os
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from .target import Arguments, call_traced

_RECEIVERS = {"self", "cls"}
_VARIABLE_OPCODES = {*dis.haslocal, *dis.hasfree}


class Path:
    """The lines of the side's own files that one call ran, and the functions that each of them called."""

    def __init__(self, top: str) -> None:
        self._top = os.path.join(top, "")
        self.lines: set[tuple[CodeType, int]] = set()
        self.calls: set[tuple[CodeType, int, CodeType]] = set()

    def follow(self, function: Callable[..., Any], arguments: Arguments) -> Any:
        return call_traced(self._enter, function, arguments)

    def _enter(self, frame: FrameType, event: str, argument: object) -> Any:
        if (caller := frame.f_back) and caller.f_code.co_filename.startswith(self._top):
            self.calls.add((caller.f_code, caller.f_lineno, frame.f_code))
        return self._step if frame.f_code.co_filename.startswith(self._top) else None

    def _step(self, frame: FrameType, event: str, argument: object) -> Any:
        self.lines.add((frame.f_code, frame.f_lineno))
        return self._step


def skips_work_on_input(first: Path, later: Path) -> bool:
    running = {code for code, _ in later.lines}
    skipped_lines = ((code, line) for code, line in first.lines - later.lines if code in running)
    # A cache in native code, such as `functools.cache`, shows as a line that no longer calls a function.
    skipped_calls = ((code, called) for code, line, called in first.calls - later.calls if (code, line) in later.lines)
    return any(line in _lines_that_use_input(code) for code, line in skipped_lines) or any(
        _is_given_input(called, code) for code, called in skipped_calls
    )


def _is_given_input(called: CodeType, caller: CodeType) -> bool:
    given = _RECEIVERS if called.co_name == "__get__" else {name for name in _inputs(called) if name.isidentifier()}
    return bool(given - _RECEIVERS or (given and _inputs(caller) & _RECEIVERS))


def _inputs(code: CodeType) -> set[str]:
    """Its parameters. Where a method has others, what it works out from its own object is an index, and no answer."""
    names = inspect.getargs(code)
    parameters = {name for name in (*names.args, names.varargs, names.varkw) if name}
    return parameters - _RECEIVERS or parameters


@functools.cache
def _lines_that_use_input(code: CodeType) -> set[int | None]:
    """Those that work on a parameter, or on a variable that was worked out from one."""
    line_at = {offset: line for start, end, line in code.co_lines() for offset in range(start, end)}
    derived, lines = _inputs(code), set()
    holds_input = has_stored = False
    for each in dis.get_instructions(code):
        names = each.argval if each.opcode in _VARIABLE_OPCODES else ()
        names = {names} if isinstance(names, str) else set(names)
        if each.opname.startswith("STORE"):
            derived |= names if holds_input else set()
            has_stored = True
        elif has_stored or each.opname.startswith(("POP_", "RETURN")):  # The statement has ended.
            holds_input = has_stored = False
        elif holds_input:
            lines.add(line_at[each.offset])
        if "LOAD" in each.opname and names & derived:
            holds_input, has_stored = True, False
    return lines
