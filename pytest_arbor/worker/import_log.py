"""Notes what a benchmark and its child processes import. The controller asks for it where a pin has changed."""

import contextlib
import enum
import os
import sys
from collections.abc import Iterable, Sequence
from types import FrameType, ModuleType

LOG_VARIABLE = "PYTEST_ARBOR_IMPORT_LOG"
_OUR_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")


class Kind(enum.Enum):
    # A top-level module that was looked for on the benchmark's behalf, whether or not it is installed.
    ASKED_FOR = "asked"
    # A top-level module that the worker holds, for whatever reason.
    LOADED = "loaded"
    # A loaded file of the side, relative to its top.
    OWN_FILE = "file"


class _Log:
    """A finder that finds nothing. `top` is the side's folder, or None in a child, which is all the benchmark's."""

    def __init__(self, path: str, top: str | None, tests: Sequence[str]) -> None:
        self._tests = tests
        # Once, or a benchmark would be seen to leave this file behind.
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._top = top and os.path.join(top, "")

    def write(self, kind: Kind, names: Iterable[str]) -> None:
        with contextlib.suppress(OSError):  # A process may close what it did not open.
            os.write(self._file, os.fsencode("".join(f"{kind.value} {name}\0" for name in names)))

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> None:
        if "." not in name and name not in sys.stdlib_module_names and self._is_for_the_benchmark(sys._getframe(1)):
            self.write(Kind.ASKED_FOR, [name])

    def _is_for_the_benchmark(self, frame: FrameType | None) -> bool:
        files = []
        while frame:
            files += [] if frame.f_code.co_filename.startswith("<frozen") else [frame.f_code.co_filename]
            frame = frame.f_back
        own = [each for each in files if each.startswith(self._top or "")]
        is_asked_by_side = own and not files[0].startswith(_OUR_FOLDER) and not any(map(self.serves_others, own))
        return not self._top or bool(is_asked_by_side)

    def serves_others(self, path: str) -> bool:
        """pytest loads the conftest of a folder of tests even when it is sent to benchmarks elsewhere."""
        folder, name = os.path.split(os.path.normpath(os.path.join(self._top or "", path)))
        return name == "conftest.py" and not any(each.startswith(folder + os.sep) for each in self._tests)


def start(top: str | None, tests: Sequence[str] = ()) -> None:
    if path := os.environ.get(LOG_VARIABLE):
        sys.meta_path.insert(0, _Log(path, top, tests))


def note_loaded(own_files: Iterable[str]) -> None:
    for log in (each for each in sys.meta_path if isinstance(each, _Log)):
        log.write(Kind.OWN_FILE, (each for each in own_files if not log.serves_others(each)))
        log.write(Kind.LOADED, (name for name in list(sys.modules) if "." not in name))


def read(content: bytes) -> dict[Kind, set[str]]:
    records = [each.partition(" ") for each in set(os.fsdecode(content).split("\0"))]
    return {kind: {name for label, _, name in records if label == kind.value} for kind in Kind}
