"""A run's temporary folder and processes, which never outlive it."""

import contextlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import filelock

from ..processes import janitor, tagged_environment
from .git import REPOSITORY_VARIABLES
from .project import Project

# Short, because a Unix socket's whole path must fit into 104 bytes, of which macOS's temporary folder takes 49.
_PREFIX = "arbor-"


@dataclass(frozen=True)
class Scratch:
    # As the system gave it, which may be shorter than with its links resolved.
    short_path: Path
    _sides: Iterator[int] = field(default_factory=itertools.count)

    @cached_property
    def folder(self) -> Path:
        return self.short_path.resolve()

    def new_side_folder(self) -> Path:
        """Git names its record of a worktree after the folder, which is how ours are told from the user's.

        All have one length, so that no string is longer on one side.
        """
        return self.folder / f"{self.folder.name}-side-{next(self._sides):03}"

    def environment(self) -> dict[str, str]:
        """For every process that the run starts: it is how they are found and ended."""
        environment = tagged_environment(self.folder.name)
        for name in REPOSITORY_VARIABLES:
            environment.pop(name, None)
        return environment


@contextlib.contextmanager
def scratch_space(project: Project) -> Iterator[Scratch]:
    runs = project.git_dir / "pytest-arbor" / "runs"
    runs.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as cleanup:
        with filelock.FileLock(runs / "registry.lock"):
            _reclaim_dead_runs(project, runs)
            scratch = Scratch(Path(tempfile.mkdtemp(prefix=_PREFIX)))
            ticket = runs / scratch.folder.name
            cleanup.callback(_remove, project, scratch.folder, ticket)
            cleanup.enter_context(_sign_of_life(scratch.folder))
            ticket.write_bytes(os.fsencode(scratch.folder))
        cleanup.enter_context(janitor(scratch.folder.name, scratch.folder))
        yield scratch


def _sign_of_life(folder: Path) -> filelock.BaseFileLock:
    """In the run's own folder, where a copy of the repository, which has a copy of the ticket, finds it held too."""
    return filelock.FileLock(folder / "alive.lock", timeout=0, thread_local=False)


def _reclaim_dead_runs(project: Project, runs: Path) -> None:
    for ticket in runs.glob(f"{_PREFIX}*"):
        with contextlib.suppress(filelock.Timeout, OSError):
            folder = Path(os.fsdecode(ticket.read_bytes()))
            if folder.name != ticket.name:
                ticket.unlink()
                continue
            if folder.is_dir():
                with _sign_of_life(folder):
                    pass
            _remove(project, folder, ticket)


def _remove(project: Project, folder: Path, ticket: Path) -> None:
    sides, remove = f"{folder.name}-side-*", partial(shutil.rmtree, ignore_errors=True)
    # Not `git worktree prune`: that would also drop a worktree of the user's on an unmounted disk.
    with ThreadPoolExecutor() as pool:
        pool.map(remove, [*(project.git_dir / "worktrees").glob(sides), *folder.glob(sides)])
    remove(folder)
    ticket.unlink(missing_ok=True)
