"""Notes where loaded code came from, and whether anything that judges it was replaced."""

import os
import re
import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType

import pytest

from ..fixtures import COMMAND_RUNS
from . import command_log, import_log
from .boot import ALIAS
from .messages import Audit, Program

_WATCHED = (
    "time",
    "timeit",
    "gc",
    "resource",
    "tracemalloc",
    "memray",
    "pytest",
    "_pytest.main",
    "_pytest.outcomes",
    "_pytest.python",
    "_pytest.reports",
    "_pytest.runner",
    "pytest_benchmark.fixture",
    "pytest_benchmark.stats",
)


def _parts() -> Iterator[tuple[str, object]]:
    for name in (*_WATCHED, *(name for name in sys.modules if name.startswith(f"{ALIAS}."))):
        module = sys.modules.get(name)
        if module is None:
            continue
        yield name, module
        for key, value in list(vars(module).items()):
            if callable(value):
                yield f"{name}.{key}", value
            if isinstance(value, type) and value.__module__ == name:
                for member, part in vars(value).items():
                    if callable(part) or isinstance(part, property | classmethod):
                        yield f"{name}.{key}.{member}", part


def _identities() -> dict[str, tuple[object, object]]:
    return {name: (part, part.__code__ if type(part) is FunctionType else None) for name, part in _parts()}


class Auditor:
    def __init__(self, top: str) -> None:
        self._top = os.path.join(top, "")
        self._standard = os.path.join(os.path.dirname(os.__file__), "")
        self._seen: set[str] = {"__main__"}
        self._original = _identities()

    def audit(self, config: pytest.Config | None) -> Audit:
        audit = Audit(tampered=self._replaced() + (self._plugins(config) if config else []))
        for name, module in list(sys.modules.items()):
            if name in self._seen:
                continue
            self._seen.add(name)
            # Not getattr, which would make a lazy module load.
            file = (
                object.__getattribute__(module, "__dict__").get("__file__") if isinstance(module, ModuleType) else None
            )
            if isinstance(file, str) and not name.startswith(ALIAS):
                self._note(name, os.path.abspath(file), audit)
        while config and (runs := config.stash.get(COMMAND_RUNS, None)):
            self._note_command(*runs.pop(), audit)
        audit.own += self._new_libraries()
        import_log.note_loaded(audit.own)
        return audit

    def _note_command(self, command: str, program: str, log: bytes, audit: Audit) -> None:
        for name, file in ((command_log.SCRIPT, program), *command_log.read(log)):
            if name == command_log.SCRIPT:
                name = file
                audit.programs.append(Program(command, self._relative(file), reported=bool(log)))
            if name not in (command_log.READ, command_log.WRITTEN):
                self._note(name, file, audit)

    def _note(self, name: str, file: str, audit: Audit) -> None:
        if file.startswith(self._top):
            audit.own.append(self._relative(file))
        elif "-packages" in file or not file.startswith(self._standard):
            audit.foreign[name] = file
        else:
            audit.standard.append(name)

    def _relative(self, file: str) -> str:
        return file[len(self._top) :].replace(os.sep, "/") if file.startswith(self._top) else file

    def _new_libraries(self) -> list[str]:
        """ctypes and cffi load native code that is no module."""
        if sys.platform != "linux":
            return []
        with open("/proc/self/maps", "rb") as maps:
            found = {os.fsdecode(path) for path in re.findall(rb" (/.*\.so)$", maps.read(), re.MULTILINE)} - self._seen
        self._seen |= found
        return [path.removeprefix(self._top) for path in found if path.startswith(self._top)]

    def _replaced(self) -> list[str]:
        replaced = []
        for name, (part, code) in _identities().items():
            if name in self._original:
                if self._original[name][0] is not part or self._original[name][1] is not code:
                    replaced.append(name)
            elif isinstance(self._original.get(name.rpartition(".")[0], (None,))[0], type):
                replaced.append(name)  # a new method, which hides an inherited one
        return replaced

    def _plugins(self, config: pytest.Config) -> list[str]:
        """Plugins, other than conftest.py files, that the project's code registered."""
        files = {
            getattr(getattr(hook.function, "__code__", None), "co_filename", "")
            for caller in vars(config.pluginmanager.hook).values()
            for hook in caller.get_hookimpls()
        }
        return sorted(
            f"pytest's hooks (from {file[len(self._top) :]})"
            for file in files
            if file.startswith(self._top) and not file.endswith("conftest.py")
        )
