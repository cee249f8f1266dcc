"""Finds files of a side that code changed while it ran, which no look at a patch can show."""

from pathlib import Path

from .versions import Entry, read_entry


class Seal:
    """Set on a side once it is built, and before its code runs. Tests may well write to their data, so only code."""

    def __init__(self, repository: Path, top: Path, files: dict[str, Entry]) -> None:
        self._repository, self._top, self._files = repository, top, files
        self._stamps = {path: _stamp(top / path) for path in files if path.endswith(".py")}

    def broken(self) -> set[str]:
        changed = (path for path, stamp in self._stamps.items() if _stamp(self._top / path) != stamp)
        return set(filter(self._differs, changed))

    def _differs(self, path: str) -> bool:
        file, committed = self._top / path, read_entry(self._repository, self._files[path])
        return not file.is_file() or file.read_bytes().splitlines() != committed.splitlines()


def _stamp(path: Path) -> tuple[int, int] | None:
    status = path.stat() if path.is_file() else None
    return (status.st_ctime_ns, status.st_size) if status else None
