"""Starts workers that share one hash seed: forked from a warm process, or spawned where there is no fork."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, cast

from ..errors import MachineFault
from ..worker import boot
from ..workspace.sides import Side
from .worker import Worker

_BOOT = [sys.executable, os.path.abspath(boot.__file__)]


def can_fork() -> bool:
    return hasattr(os, "fork") and not os.environ.get("PYTEST_ARBOR_SPAWN")


class Launcher:
    def __init__(
        self,
        environment: dict[str, str],
        folder: Path,
        checkout: Path,
        names: Iterable[str],
        modules: Iterable[str],
    ) -> None:
        self._environment = environment
        self._folder = folder
        self._warm: subprocess.Popen[bytes] | None = None
        self._one_request = threading.Lock()
        self.uses = 0
        if not can_fork():
            return
        self._control, theirs = socket.socketpair()
        with theirs:
            self._warm = self._spawn([str(theirs.fileno())], subprocess.DEVNULL, (theirs.fileno(),))
        plan = {"checkout": str(checkout), "project_names": sorted(names), "modules": sorted(modules)}
        with contextlib.suppress(OSError), cast(BinaryIO, self._warm.stdin) as stdin:
            stdin.write(json.dumps(plan).encode())

    def start(self, side: Side, log: Path) -> Worker:
        if not self._warm:
            process = self._spawn([], subprocess.PIPE, ())
            streams = cast(BinaryIO, process.stdout), cast(BinaryIO, process.stdin)
            return Worker(side, process.pid, *streams, log, process.wait)
        (their_read, our_write), (our_read, their_write) = os.pipe(), os.pipe()
        reader, writer = os.fdopen(our_read, "rb"), os.fdopen(our_write, "wb")
        try:
            pid = self._request(b"fork", [their_read, their_write])
        finally:
            os.close(their_read)
            os.close(their_write)
        return Worker(side, pid, reader, writer, log, lambda: self._request(str(pid).encode(), []))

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
        except (OSError, ValueError):
            raise MachineFault("The process that starts workers died. Is the machine out of memory?") from None

    def _spawn(self, arguments: list[str], stdout: int, fds: tuple[int, ...]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [*_BOOT, *arguments],
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=subprocess.DEVNULL,
            pass_fds=fds,
            cwd=self._folder,
            env=self._environment,
            # Ctrl-C is for the controller, which would take the warm process's death for the machine's fault.
            start_new_session=bool(fds),
        )
