"""What a call gives its caller: its result, the arguments that it changes, and the files that it writes."""

import contextlib
import inspect
import os
import random
import tempfile
from collections.abc import Iterator

from .inputs import named_inputs
from .messages import Job, Outputs, Part, Parts
from .structure import describe
from .target import Arguments, Target

RESULT, RESULT_IN_ANY_ORDER = "result", "sorted(result)"
# Arguments are often large and seldom change, so they get a shorter look than results.
RESULT_VALUES, ARGUMENT_VALUES = 50_000, 5000
MAX_FILES_SEEN, MAX_FILES_READ, MAX_FILE_BYTES = 2000, 50, 16 << 20
# Its bytes differ with the order of writes and with its indexes, while its rows stay the same.
_DATABASE = b"SQLite format 3"


def describe_result(result: object, job: Job) -> Parts:
    ordered = describe(result, RESULT, RESULT_VALUES, _own_paths(job), asks=True)
    return ordered | describe(result, RESULT_IN_ANY_ORDER, ARGUMENT_VALUES, _own_paths(job), sort=True, asks=True)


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

    def __init__(self, target: Target, arguments: Arguments, job: Job) -> None:
        self._job = job
        self._inputs = named_inputs(target, arguments)
        self._before = self._describe_inputs()
        self._stamps = self._file_stamps()
        self._random_state = random.getstate()

    def finish(self, result: object) -> Outputs:
        drew, parts = random.getstate() != self._random_state, describe_result(result, self._job)
        written = sorted(path for path, stamp in self._file_stamps().items() if self._stamps.get(path) != stamp)
        files: Parts = {}
        for path in written[:MAX_FILES_READ]:
            with contextlib.suppress(OSError):
                files |= self._describe_file(path)
        after = self._describe_inputs()
        return Outputs(parts, files, self._before, after, drew)

    def _describe_inputs(self) -> Parts:
        described = (
            describe(each, name, ARGUMENT_VALUES, _own_paths(self._job)) for name, each in self._inputs.items()
        )
        return {path: part for parts in described for path, part in parts.items()}

    def _describe_file(self, path: str) -> Parts:
        name = f"the file {os.path.basename(path)}"
        with open(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES)
        if content.startswith(_DATABASE):
            return {name: Part("a database", "")}
        lines = content.decode(errors="surrogateescape").split("\n")
        return describe(content if b"\0" in content else lines, name, RESULT_VALUES, _own_paths(self._job))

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
