"""Temporary folders that a later run removes, at whatever instant their owner was killed.

Each has a ticket: an empty file of the folder's name, which its owner keeps locked. The ticket is made before the
folder and removed after it, so no folder is ever without one.
"""

import contextlib
import getpass
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import filelock

from ..errors import UsageError
from ..processes import kill_tagged

# Short, because a Unix socket's whole path must fit into 104 bytes, of which macOS's temporary folder takes 49.
_PREFIX = "arbor-"


def lasting_folder(name: str) -> Path:
    """A folder that only this user can read, and that stays from run to run."""
    user = getpass.getuser() if sys.platform == "win32" else os.getuid()
    folder = Path(tempfile.gettempdir(), f"pytest-arbor-{user}", name)
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    if sys.platform != "win32" and folder.parent.lstat().st_uid != user:
        raise UsageError(f"{folder.parent} belongs to another user. Remove it, or set TMPDIR to another folder.")
    folder.mkdir(exist_ok=True)
    return folder


@contextlib.contextmanager
def temporary_folder() -> Iterator[Path]:
    ticket = lasting_folder("tickets") / f"{_PREFIX}{secrets.token_urlsafe(6)}"
    with contextlib.ExitStack() as cleanup:
        with _registry():
            folder = cleanup.enter_context(_held(ticket))
        folder.mkdir(mode=0o700)
        yield folder


def remove_abandoned_folders() -> None:
    with _registry():
        for ticket in lasting_folder("tickets").glob(f"{_PREFIX}*"):
            with contextlib.suppress(filelock.Timeout, OSError), _held(ticket):
                kill_tagged(ticket.name)  # They could make the folder again.


def _registry() -> filelock.BaseFileLock:
    """Keeps a ticket that is made but not yet locked from being taken for an abandoned one."""
    return filelock.FileLock(lasting_folder("tickets") / "registry.lock")


@contextlib.contextmanager
def _held(ticket: Path) -> Iterator[Path]:
    """Gives the path of the ticket's folder, and removes both afterwards."""
    folder = Path(tempfile.gettempdir(), ticket.name)
    lock = filelock.FileLock(ticket, timeout=0, thread_local=False)
    lock.acquire()
    try:
        yield folder
    finally:
        remove = partial(shutil.rmtree, ignore_errors=True)
        with ThreadPoolExecutor() as pool:
            pool.map(remove, folder.glob("*/"))
        remove(folder)
        lock.release()
        if not folder.exists():  # Otherwise something still wrote there, and the next run tries again.
            with contextlib.suppress(OSError):
                ticket.unlink()
