"""What a call gives its caller: its result, the arguments that it changes, and the files that it writes."""

import contextlib
import inspect
import os
import random
import re
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from .inputs import named_inputs
from .messages import Job, Outputs, Part, Parts
from .readers import is_database, read
from .structure import describe
from .target import Arguments, Target

RESULT, RESULT_IN_ANY_ORDER = "result", "sorted(result)"
# Arguments are often large and seldom change, so they get a shorter look than results.
RESULT_VALUES, ARGUMENT_VALUES = 50_000, 5000
MAX_FILES_SEEN, MAX_FILES_READ, MAX_FILE_BYTES = 2000, 50, 16 << 20
# A project has many globals, so each is described in few parts.
GLOBAL_PARTS = 40
GLOBAL = "the global "
# Its bytes differ with the order of writes and with its indexes, so its rows are compared.
_DATABASE = b"SQLite format 3"
_DATABASE_LOG = re.compile(r"-(wal|shm|journal)$")


def describe_result(result: object, job: Job, *, in_full: bool = False) -> Parts:
    values, sorted_values = (None, None) if in_full else (RESULT_VALUES, ARGUMENT_VALUES)
    described = partial(describe, result, own_paths=_own_paths(job), asks=lambda value: True)
    return described(RESULT, values) | described(RESULT_IN_ANY_ORDER, sorted_values, sort=True)


def lazy_kind(value: object) -> str:
    """What to call a result that has done none of its work yet, or nothing for any other."""
    if inspect.iscoroutine(value):
        return "coroutine"
    if inspect.isasyncgen(value):
        return "async generator"
    if inspect.isgenerator(value) and inspect.getgeneratorstate(value) == inspect.GEN_CREATED:
        return "generator"
    return ""


def _own_paths(job: Job) -> tuple[str, ...]:
    """Each process has folders of its own, whose names are no part of a result."""
    return job.top, job.environment["TMPDIR"]


class OutputRecorder:
    """Made just before a call."""

    _in_full = False

    def __init__(self, target: Target, arguments: Arguments, job: Job) -> None:
        self._job = job
        self._inputs = named_inputs(target, arguments)
        self._before = self._describe_inputs(is_after=False)
        self._stamps = self._file_stamps()
        self._random_state = random.getstate()

    def finish(self, result: object) -> Outputs:
        drew = random.getstate() != self._random_state
        parts = describe_result(result, self._job, in_full=self._in_full)
        changed = (path for path, stamp in self._file_stamps().items() if self._stamps.get(path) != stamp)
        written = sorted({_DATABASE_LOG.sub("", path) for path in changed})
        files: Parts = {}
        for path in written[:MAX_FILES_READ]:
            with contextlib.suppress(OSError):
                files |= self._describe_file(path)
        return Outputs(parts, files, self._before, self._describe_inputs(is_after=True), drew)

    def _describe_inputs(self, *, is_after: bool) -> Parts:
        return self._describe_each(self._inputs, ARGUMENT_VALUES)

    def _describe_each(self, named: dict[str, Any], values: int | None, **options: Any) -> Parts:
        described = (describe(each, name, values, _own_paths(self._job), **options) for name, each in named.items())
        return {path: part for parts in described for path, part in parts.items()}

    def _describe_file(self, path: str) -> Parts:
        name = f"the file {os.path.basename(path)}"
        with open(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES)
        if content.startswith(_DATABASE):
            return self._describe_database(name, path)
        lines = content.decode(errors="surrogateescape").split("\n")
        return self._describe_each({name: content if b"\0" in content else lines}, RESULT_VALUES)

    def _describe_database(self, name: str, path: str) -> Parts:
        return {name: Part("a database", "")}

    def _file_stamps(self) -> dict[str, tuple[int, int]]:
        """Looking at folders also finds what native code and children write, which no hook would hear of."""
        stamps: dict[str, tuple[int, int]] = {}
        for path, _ in zip(self._files_within_reach(), range(MAX_FILES_SEEN), strict=False):
            with contextlib.suppress(OSError):
                status = os.stat(path)
                stamps[os.path.abspath(path)] = status.st_mtime_ns, status.st_size
        return stamps

    def _files_within_reach(self) -> Iterator[str]:
        named = [
            os.fspath(each) for each in self._inputs.values() if type(each) is str or isinstance(each, os.PathLike)
        ]
        yield from filter(os.path.isfile, (*named, *os.listdir()))
        for top in (tempfile.gettempdir(), *filter(os.path.isdir, named)):
            for folder, _, names in os.walk(top):
                yield from (os.path.join(folder, name) for name in names if not name.endswith(".pyc"))


class CloseRecorder(OutputRecorder):
    """For a process that times nothing. It takes values whole, and reads properties, databases and globals."""

    _in_full = True

    def _describe_inputs(self, *, is_after: bool) -> Parts:
        modules = own_modules(self._job.top)

        def asks(value: object) -> bool:
            # Not before the call, whose work a property might do. A library's objects tell how they were used.
            return is_after and (type(value).__module__ in modules or is_database(value))

        inputs = self._describe_each(self._inputs, None, asks=asks)
        if not is_after:
            self._globals = _public_globals(modules)
        values = {f"{GLOBAL}{module.__name__}.{name}": vars(module).get(name) for module, name in self._globals}
        return inputs | self._describe_each(values, RESULT_VALUES, parts=GLOBAL_PARTS)

    def _describe_database(self, name: str, path: str) -> Parts:
        import sqlite3

        with contextlib.closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True, timeout=0)) as database:
            return self._describe_each({name: database}, None, asks=is_database)


def own_modules(top: str) -> dict[str, ModuleType]:
    return {
        name: module
        for name, module in sorted(sys.modules.items())
        if type(module) is ModuleType and str(vars(module).get("__file__")).startswith(os.path.join(top, ""))
    }


def _public_globals(modules: dict[str, ModuleType]) -> list[tuple[ModuleType, str]]:
    """Those that hold data: plain values, and objects of these modules' classes."""
    found: dict[object, tuple[ModuleType, str]] = {}
    for module in modules.values():
        for name, value in list(vars(module).items()):
            level = read(value) if name[0] != "_" and not callable(value) else None
            if level and (level.kind != "object" or type(value).__module__ in modules):
                # A container that many modules import is looked at once.
                found.setdefault((module, name) if level.items is None else id(value), (module, name))
    return list(found.values())
