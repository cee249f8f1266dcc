"""The controller's handle on one worker. A worker's death is an ordinary event."""

import contextlib
import errno
import os
import re
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec
import psutil

from ..processes import kill_tree
from ..worker import messages
from ..workspace.sides import Side, read_tail

MAX_LOG_BYTES = 8 << 20
MAX_MESSAGE_BYTES = 256 << 20

_KILLED = "was killed from outside"
_MACHINE_ERRORS = "|".join(
    str(getattr(errno, name)) for name in ("ENOSPC", "EDQUOT", "EFBIG", "ENOMEM", "ENFILE", "EIO")
)
# A fork's or a build's status is all that tells of its signal.
_MACHINE_FAULT = re.compile(
    rf"{_KILLED}|with status (-9|-15|137)\b|\[Errno ({_MACHINE_ERRORS})\]|No space left on device"
)

Expected = TypeVar("Expected")


def blames_the_machine(cause: str) -> bool:
    """Whether a failure with this cause says nothing about the code."""
    return bool(_MACHINE_FAULT.search(cause))


class WorkerFailed(Exception):
    """The code on one side failed, hung or crashed. `cause` completes a sentence about a test."""

    def __init__(self, side: Side, cause: str, details: str = "", *, skipped: bool = False) -> None:
        super().__init__(cause)
        self.side = side
        self.cause = cause
        self.details = details
        self.skipped = skipped


class Worker:
    def __init__(
        self, side: Side, pid: int, reader: BinaryIO, writer: BinaryIO, log: Path, reap: Callable[[], int]
    ) -> None:
        self.side = side
        self.pid = pid
        self.alive = True
        self.audits: list[messages.Audit] = []
        self._reader, self._writer = reader, writer
        self._log = log
        self._reap = reap
        self._paused = False
        self._has_helpers = False
        self._waiting: tuple[float, float] | None = None
        self._ended_because = ""

    def send(self, command: messages.Command) -> None:
        self._set_paused(False)
        with contextlib.suppress(OSError):  # The next `receive` tells how it died.
            messages.write(self._writer, command)

    def receive(self, limit: float) -> messages.Reply:
        self._waiting = time.monotonic(), limit
        line = self._reader.readline(MAX_MESSAGE_BYTES)
        self._waiting = None
        try:
            kind, fields = messages.parse(line)
            reply: messages.Reply = msgspec.convert(fields, kind)
        except (ValueError, KeyError, TypeError, msgspec.ValidationError):
            raise self._death("sent a message that is not ours" if line else "") from None
        if audit := getattr(reply, "audit", None):
            self.audits.append(audit)
        self._has_helpers |= getattr(reply, "helpers", False)
        # Threads and children of the idle side must not use the CPU during the other's turn.
        self._set_paused(self._has_helpers and isinstance(reply, messages.Ready | messages.Timing))
        return reply

    def expect(self, kind: type[Expected], limit: float) -> Expected:
        reply = self.receive(limit)
        if isinstance(reply, kind):
            return reply
        if isinstance(reply, messages.Ended):
            raise failure_of(self.side, reply)
        if isinstance(reply, messages.Done):
            output = self.error_output()
            self.close()
            raise WorkerFailed(self.side, f"made pytest stop early with status {reply.status}", output)
        raise self._death("sent a message out of turn")

    def finish(self, limit: float) -> None:
        """Let pytest tear its session down, and take the last audits."""
        self.send(messages.Quit())
        while not isinstance(self.receive(limit), messages.Done):
            pass
        self.close()

    def error_output(self) -> str:
        return read_tail(self._log) if self._log.exists() else ""

    def close(self) -> int:
        if not self.alive:
            return 0
        self.kill(thoroughly=self._has_helpers)
        self.alive = False
        for stream in (self._reader, self._writer):
            with contextlib.suppress(OSError):
                stream.close()
        return self._reap()

    def kill(self, *, thoroughly: bool = True) -> None:
        if not self.alive:
            return
        if thoroughly or sys.platform == "win32":
            kill_tree(self.pid)
        if sys.platform != "win32":
            for send_signal in (os.killpg, os.kill):
                with contextlib.suppress(OSError):
                    send_signal(self.pid, signal.SIGKILL)

    def enforce_limits(self, memory_limit: float) -> None:
        """Called by the watchdog's thread. Ending the process wakes whoever waits for it."""
        with contextlib.suppress(OSError, psutil.Error):
            if self._log.exists() and self._log.stat().st_size > MAX_LOG_BYTES:
                os.truncate(self._log, 0)
            since, limit = self._waiting or (time.monotonic(), float("inf"))
            waited = time.monotonic() - since
            processes = [psutil.Process(self.pid)]
            if waited > 0.5:  # Finding children is slow, and a short call can't do much harm.
                processes += processes[0].children(recursive=True)
            if waited > limit:
                self._ended_because = f"hung: no answer within {limit:.0f} s"
            elif sum(process.memory_info().rss for process in processes) > memory_limit:
                self._ended_because = f"used more memory than the limit of {memory_limit / 1e6:.0f} MB"
        if self._ended_because:
            self.kill()

    def _death(self, cause: str) -> WorkerFailed:
        self._has_helpers = True
        status = self.close()
        if status < 0:
            ending = f"{_KILLED if status in (-9, -15) else 'crashed'} ({signal.strsignal(-status)})"
        else:
            ending = f"left the test run early with status {status}"
        return WorkerFailed(self.side, self._ended_because or cause or ending, self.error_output())

    def _set_paused(self, paused: bool) -> None:
        if paused == self._paused or not self.alive:
            return
        self._paused = paused
        with contextlib.suppress(OSError, psutil.Error):
            if sys.platform == "win32":
                (psutil.Process.suspend if paused else psutil.Process.resume)(psutil.Process(self.pid))
            else:
                os.killpg(self.pid, signal.SIGSTOP if paused else signal.SIGCONT)


def failure_of(side: Side, ended: messages.Ended) -> WorkerFailed:
    if ended.outcome == "failed":
        return WorkerFailed(side, f"failed: {ended.cause}", ended.details)
    cause = f"did not run: {ended.cause}" if ended.cause else "never called the benchmark fixture"
    return WorkerFailed(side, cause, skipped=True)
