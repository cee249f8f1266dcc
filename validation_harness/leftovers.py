"""What a run in a test's repository left behind."""

import contextlib
import time
from pathlib import Path

import psutil


def processes_in(repo):
    """Every process of a run works in the repository or in its temporary folder, or was given the latter."""
    folder, found = repo.path.parent, []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if any(
                Path(place).is_relative_to(folder) for place in (process.cwd(), process.environ().get("TMPDIR", ""))
            ):
                found.append((process.pid, process.cmdline()))
    return found


def assert_no_process_is_left(repo):
    deadline = time.monotonic() + 15
    while (left := processes_in(repo)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not left


def assert_nothing_is_left(repo):
    assert_no_process_is_left(repo)
    assert len(repo.git("worktree", "list").splitlines()) == 1
    assert not list((repo.path.parent / "tmp").glob("arbor-*"))
