"""A run's temporary folder and processes, which never outlive it."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..processes import janitor, tagged_environment
from .git import REPOSITORY_VARIABLES
from .temporary import remove_abandoned_folders, temporary_folder


@dataclass(frozen=True)
class Scratch:
    # As the system gave it, which may be shorter than with its links resolved.
    short_path: Path
    _sides: Iterator[int] = field(default_factory=itertools.count)

    @cached_property
    def folder(self) -> Path:
        return self.short_path.resolve()

    def new_side_folder(self) -> Path:
        """All have one length, so that no string is longer on one side."""
        return self.folder / f"{self.folder.name}-side-{next(self._sides):03}"

    def environment(self) -> dict[str, str]:
        """For every process that the run starts: it is how they are found and ended."""
        environment = tagged_environment(self.folder.name)
        for name in REPOSITORY_VARIABLES:
            environment.pop(name, None)
        return environment


@contextlib.contextmanager
def scratch_space() -> Iterator[Scratch]:
    remove_abandoned_folders()
    with temporary_folder() as folder, janitor(folder.name, folder):
        yield Scratch(folder)
