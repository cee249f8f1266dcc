"""Starts workers that share one hash seed: forked from a warm process, or spawned where there is no fork."""

import contextlib
import json
import os
import socket
import subprocess
import threading
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from ..errors import MachineFault
from ..worker import boot
from ..workspace.sides import read_tail
from .worker import Worker


def can_fork() -> bool:
    return hasattr(os, "fork") and not os.environ.get("PYTEST_ARBOR_SPAWN")


class Launcher:
    """Keeps each Python's workers apart, since a warm process has already imported some of its packages."""

    def __init__(
        self, environment: dict[str, str], folder: Path, log: Path, checkout: Path, names: Iterable[str]
    ) -> None:
        self._new_starter = partial(_Starter, environment, folder, log, checkout, names)
        self._starters: dict[str, _Starter] = {}
        self._one_at_a_time = threading.Lock()

    def warm_up(self, python: str) -> None:
        with self._one_at_a_time:
            if python not in self._starters:
                self._starters[python] = self._new_starter(python)

    def start(self, python: str, log: Path) -> Worker:
        self.warm_up(python)
        return self._starters[python].start(log)

    def close(self) -> None:
        for starter in self._starters.values():
            starter.close()


class _Starter:
    def __init__(
        self, environment: dict[str, str], folder: Path, log: Path, checkout: Path, names: Iterable[str], python: str
    ) -> None:
        self._python = python
        self._log = log
        self._environment = environment
        self._folder = folder
        self._warm: subprocess.Popen[bytes] | None = None
        self._one_request = threading.Lock()
        if not can_fork():
            return
        self._control, theirs = socket.socketpair()
        os.set_blocking(theirs.fileno(), True)  # gevent, which a conftest may have brought in, turns that off.
        with theirs:
            self._warm = self._spawn([str(theirs.fileno())], subprocess.DEVNULL, (theirs.fileno(),))
        plan = {"checkout": str(checkout), "project_names": sorted(names)}
        with contextlib.suppress(OSError), cast(BinaryIO, self._warm.stdin) as stdin:
            stdin.write(json.dumps(plan).encode())

    def start(self, log: Path) -> Worker:
        if not self._warm:
            process = self._spawn([], subprocess.PIPE, ())
            streams = cast(BinaryIO, process.stdout), cast(BinaryIO, process.stdin)
            return Worker(process.pid, *streams, log, process.wait)
        (their_read, our_write), (our_read, their_write) = os.pipe(), os.pipe()
        reader, writer = os.fdopen(our_read, "rb"), os.fdopen(our_write, "wb")
        try:
            pid = self._request(b"fork", [their_read, their_write])
        finally:
            os.close(their_read)
            os.close(their_write)
        return Worker(pid, reader, writer, log, lambda: self._request(str(pid).encode(), []))

    def close(self) -> None:
        if self._warm:
            self._control.close()
            self._warm.kill()
            self._warm.wait()

    def _request(self, text: bytes, fds: list[int]) -> int:
        try:
            with self._one_request:
                socket.send_fds(self._control, [text], fds) if fds else self._control.send(text)
                return int(self._control.recv(32))
        except OSError, ValueError:
            last_words = read_tail(self._log).rpartition("\n")[2] or "is the machine out of memory?"
            raise MachineFault(f"the process that starts workers died: {last_words}") from None

    def _spawn(self, arguments: list[str], stdout: int, fds: tuple[int, ...]) -> subprocess.Popen[bytes]:
        with self._log.open("ab") as log:
            return subprocess.Popen(
                [self._python, os.path.abspath(boot.__file__), *arguments],
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=log,
                pass_fds=fds,
                cwd=self._folder,
                env=self._environment,
                # Ctrl-C is for the controller, which would take the warm process's death for the machine's fault.
                start_new_session=bool(fds),
            )
