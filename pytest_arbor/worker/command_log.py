"""Notes the code that a benchmarked command loads and the files that it opens, in each of its Python processes."""

import contextlib
import os
import sys
from collections.abc import Mapping
from typing import Any

# A command as it is shown, the path of its program, and its log.
Run = tuple[str, str, bytes]

# In place of a module's name: the script that a process was started with, and the data that it opened.
SCRIPT, READ, WRITTEN = "(script)", "(read)", "(written)"
_VARIABLE = "PYTEST_ARBOR_COMMAND_LOG"
_OUR_FOLDER = os.path.dirname(__file__)


def variables(environment: Mapping[str, str], log: str) -> dict[str, str]:
    paths = os.path.join(_OUR_FOLDER, "children"), environment["PYTHONPATH"]
    return {_VARIABLE: log, "PYTHONPATH": os.pathsep.join(paths)}


def start() -> None:
    """Each file is written down as it loads, since a program may end without running exit handlers."""
    if not (log := os.environ.get(_VARIABLE)):
        return
    seen: set[tuple[str, str]] = set()

    def write(record: str) -> None:
        # Opened each time: a program may close what it did not open, and use the number again.
        with contextlib.suppress(OSError), open(os.open(log, os.O_WRONLY | os.O_APPEND), "wb") as file:
            file.write(os.fsencode(f"{record}\0"))

    def hear(event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(details[0], str | os.PathLike):
            kind, file = WRITTEN if details[2] & (os.O_WRONLY | os.O_RDWR) else READ, os.fsdecode(details[0])
        elif event == "os.rename":
            kind, file = WRITTEN, os.fsdecode(details[1])
        elif event == "exec":
            kind, file = "", getattr(details[0], "co_filename", "")
        elif event == "import":  # It names a file only for an extension.
            kind, file = "", details[1]
        else:
            return
        if file and file != log and (kind, file) not in seen:
            seen.add((kind, file))
            with contextlib.suppress(OSError):  # The current folder may be gone.
                if kind or os.path.isfile(file):
                    file = os.path.abspath(file)
                    write(f"{kind or _module_name(file)}\n{file}")

    write(f"{SCRIPT}\n{os.path.abspath(sys.argv[0])}" if os.path.isfile(sys.argv[0]) else "")
    sys.addaudithook(hear)


def _module_name(file: str) -> str:
    folders = (os.path.join(os.path.abspath(each), "") for each in sys.path)
    folder = max(filter(file.startswith, folders), key=len, default="")
    inner = file.removeprefix(folder) if folder else os.path.basename(file)
    return inner.partition(".")[0].replace(os.sep, ".").removesuffix(".__init__")


def read(content: bytes) -> list[tuple[str, str]]:
    """Each file, after its module's name or its kind."""
    records = (each.partition("\n") for each in os.fsdecode(content).split("\0") if each)
    return [(name, file) for name, _, file in records]
