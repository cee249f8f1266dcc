"""How far a run has come, so that the same command goes on after Ctrl-C or a kill."""

import contextlib
from pathlib import Path

import msgspec

from ..files import write_atomically


class Journal(msgspec.Struct):
    # What makes it the same run: its commands, its budget and its round.
    key: str
    started: list[str] = []
    finished: list[str] = []
    seconds: float = 0.0

    @classmethod
    def resume(cls, path: Path, key: str) -> Journal:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            journal = msgspec.json.decode(path.read_bytes(), type=cls)
            if journal.key == key:
                return journal
        return cls(key)

    def save(self, path: Path) -> None:
        write_atomically(path, msgspec.json.encode(self))
