"""Watches what a benchmark does: the lines that it runs, the files that it opens, the commands that it starts."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import CodeType, FrameType
from typing import Any

from .frames import nearest_file_in
from .free_imports import FreeImports
from .inputs import named_inputs
from .messages import MAX_STEPS, Inspection, Observed
from .structure import leaves
from .target import Arguments, Target, call_traced

MAX_COMMANDS = 200
_CODE_SUFFIXES = (".py", ".pyc", ".so", ".pyd")
_SYSTEM_FOLDERS = (f"{sys.prefix}/lib", f"{sys.base_prefix}/lib", "/proc/", "/sys/", "/etc/", "/usr/")


class Observer:
    """It hears Python's audit events. Their hook can't be removed, so only a benchmark's first block has one."""

    def __init__(self, top: str, is_test_file: Callable[[str], bool]) -> None:
        self._is_test_file = is_test_file
        self._entered: FrameType | None = None
        self._top = os.path.join(top, "")
        self._read_on_import: set[tuple[str, str]] = set()
        # Files of the side, each with the file whose code opened it.
        self._opened_by: set[tuple[str, str]] = set()
        self._opened: set[str] = set()
        self._listed: set[str] = set()
        self._commands: set[tuple[str, bool]] = set()
        self._compiled = False
        self._steps = 0
        self._free_imports = FreeImports(self._top)
        sys.addaudithook(self._hear)

    def start_test(self) -> None:
        self._found = Observed()
        self._first_values: list[object] = []
        self._called: set[CodeType] = set()
        self._free_imports.listen()
        self._start_setup()

    def _start_setup(self) -> None:
        self._steps = 0
        sys.setprofile(self._count_in_project)

    def stop(self) -> None:
        sys.setprofile(None)
        sys.settrace(None)
        self._entered = None

    def end_setup(self) -> None:
        self.stop()
        self._found = replace(self._found, setup_steps=self._found.setup_steps + self._steps)

    @contextlib.contextmanager
    def counting_as_setup(self) -> Iterator[None]:
        self._start_setup()
        yield
        self.end_setup()

    def first_call(self, target: Target, arguments: Arguments) -> Callable[..., Any]:
        """The function, wrapped so that it is observed."""
        self._inputs = [] if target.has_round_setup else [*named_inputs(target, arguments).values()]

        def observed(*args: Any, **kwargs: Any) -> Any:
            self._opened.clear()
            self._compiled, patterns = False, _compiled_patterns()
            result = self.later_call(target.function, (args, kwargs))
            kept = (path for path in self._opened if os.path.isfile(path) and not path.startswith(_SYSTEM_FOLDERS))
            self._found = replace(
                self._found,
                first_steps=self._steps,
                compiled_code=self._compiled or _compiled_patterns() > patterns,
                kept_files=sorted(map(self._relative, kept)),
            )
            return result

        self._references = self._count_references()
        return observed

    def end_first_call(self, result: object) -> Observed:
        self._first_values = leaves(result)
        return replace(
            self._found,
            called=sorted({(self._relative(each.co_filename), each.co_qualname) for each in self._called}),
            data_files=sorted(self._opened_by),
            read_on_import=sorted(self._read_on_import),
            preloaded_imports=self._free_imports.stop(),
            listed=sorted(self._listed),
            commands=sorted(self._commands),
        )

    def later_call(self, function: Callable[..., Any], arguments: Arguments) -> Any:
        self._steps = 0
        return call_traced(self._count, function, arguments)

    def add_to(self, inspection: Inspection, result: object) -> Inspection:
        first, latest = set(map(id, self._first_values)), leaves(result)
        reused = sum(id(value) in first for value in latest) / len(latest) if latest else 0.0
        self._first_values = latest = []
        references = self._count_references() - self._references
        return replace(inspection, steps=self._steps, reused_share=reused, argument_references=references)

    def _count_references(self) -> int:
        """Of the inputs that a cache would hold as its key. Small numbers and the like are shared with all code."""
        keys = (each for each in self._inputs if any(type(each) is kind for kind in (str, bytes, tuple, frozenset)))
        return sum(sys.getrefcount(each) for each in keys if len(each) > 1)

    def _count_in_project(self, frame: FrameType, event: str, argument: object) -> None:
        """Only while the project's code runs, since tests that see a tracer may take it for coverage, and skip."""
        if event == "return" and frame is self._entered:
            self._entered = None
            sys.settrace(None)
        elif event == "call" and not self._entered:
            file = frame.f_code.co_filename
            if file.startswith(self._top) and not self._is_test_file(file):
                self._entered, frame.f_trace = frame, self._count
                self._called.add(frame.f_code)
                sys.settrace(self._count)

    def _count(self, frame: FrameType, event: str, argument: object) -> Any:
        if event == "call":
            if not frame.f_code.co_filename.startswith(self._top):
                return None
            self._called.add(frame.f_code)
        self._steps += 1
        if self._steps >= MAX_STEPS:
            self.stop()
        return self._count

    def _hear(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(details[0], str | os.PathLike):
            path = os.path.abspath(os.fsdecode(details[0]))
            if not path.endswith(_CODE_SUFFIXES) and "__pycache__" not in path:
                self._opened.add(path)
                if path.startswith(self._top) and (opener := self._nearest_own()):
                    self._opened_by.add((self._relative(path), opener))
                    if module := self._nearest_own("<module>"):
                        self._read_on_import.add((self._relative(path), module))
        elif event in ("os.listdir", "os.scandir") and isinstance(details[0], str | os.PathLike):
            path = os.path.abspath(os.fsdecode(details[0]))
            if path.startswith(self._top) and self._nearest_own():
                self._listed.add(self._relative(path))
        elif event == "exec" and details[0].co_filename.startswith(self._top):
            self._free_imports.side_begins()
        elif event in ("compile", "import"):
            self._compiled = True
        elif event in ("subprocess.Popen", "os.posix_spawn"):
            self._note_command(details[1], details[-1])
        elif event == "os.system":
            self._note_command(details[0], None)

    def _note_command(self, command: Any, environment: Any) -> None:
        words = [command] if isinstance(command, str | bytes) else command
        paths = (os.environ if environment is None else environment).get("PYTHONPATH", "")
        if len(self._commands) < MAX_COMMANDS:
            self._commands.add((" ".join(map(os.fsdecode, words))[:500], self._top[:-1] in os.fsdecode(paths)))

    def _nearest_own(self, function: str = "") -> str:
        return self._relative(nearest_file_in(self._top, function))

    def _relative(self, path: str) -> str:
        return path.removeprefix(self._top).replace(os.sep, "/")


def _compiled_patterns() -> int:
    return len(getattr(sys.modules.get("re"), "_cache", ()))
