"""Finds files of a side that code changed while it ran, which no look at a patch can show."""

from pathlib import Path

from .sides import Side
from .versions import read_entry


class Seal:
    """Set on a side once it is built, and before its code runs. Tests may well write to their data, so only code."""

    def __init__(self, side: Side) -> None:
        self._side = side
        self._stamps = {path: _stamp(side.top / path) for path in side.files if path.endswith(".py")}

    def broken(self) -> set[str]:
        return {
            path
            for path, stamp in self._stamps.items()
            if _stamp(self._side.top / path) != stamp and self._differs(path)
        }

    def _differs(self, path: str) -> bool:
        file, committed = self._side.top / path, read_entry(self._side.project.top, self._side.files[path])
        return not file.is_file() or file.read_bytes().splitlines() != committed.splitlines()


def _stamp(path: Path) -> tuple[int, int] | None:
    status = path.stat() if path.is_file() else None
    return (status.st_ctime_ns, status.st_size) if status else None
