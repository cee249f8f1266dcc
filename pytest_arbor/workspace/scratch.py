"""A run's temporary folder and processes, which never outlive it."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import filelock

from ..processes import janitor, tagged_environment
from .git import REPOSITORY_VARIABLES
from .project import Project

_PREFIX = "pytest-arbor-run-"


@dataclass(frozen=True)
class Scratch:
    folder: Path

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
            folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
            ticket = runs / folder.name
            alive = filelock.FileLock(f"{ticket}.lock", thread_local=False)
            alive.acquire()
            cleanup.callback(_finish, project, folder, ticket, alive)
            ticket.write_bytes(os.fsencode(folder))
        cleanup.enter_context(janitor(folder.name, folder))
        yield Scratch(folder)


def _finish(project: Project, folder: Path, ticket: Path, alive: filelock.BaseFileLock) -> None:
    _remove(project, folder)
    with filelock.FileLock(ticket.with_name("registry.lock")):
        alive.release()
        _forget(ticket)


def _reclaim_dead_runs(project: Project, runs: Path) -> None:
    for ticket in runs.glob(f"{_PREFIX}*"):
        if ticket.suffix:
            continue
        with contextlib.suppress(filelock.Timeout):
            with filelock.FileLock(f"{ticket}.lock", timeout=0):
                folder = Path(os.fsdecode(ticket.read_bytes()))
                if folder.name == ticket.name:
                    _remove(project, folder)
            _forget(ticket)


def _forget(ticket: Path) -> None:
    ticket.unlink(missing_ok=True)
    Path(f"{ticket}.lock").unlink(missing_ok=True)


def worktree_name(folder: Path, number: int) -> str:
    """Git names its record of a worktree after the folder, which is how ours are told from the user's."""
    return f"{folder.name.removeprefix(_PREFIX)}-arbor-{number}"


def _remove(project: Project, folder: Path) -> None:
    sides, remove = worktree_name(folder, 0)[:-1] + "*", partial(shutil.rmtree, ignore_errors=True)
    # Not `git worktree prune`: that would also drop a worktree of the user's on an unmounted disk.
    with ThreadPoolExecutor() as pool:
        pool.map(remove, [*(project.git_dir / "worktrees").glob(sides), *folder.glob(sides)])
    remove(folder)
