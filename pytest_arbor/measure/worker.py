"""The controller's handle on one worker. A worker's death is an ordinary event."""

import contextlib
import math
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import msgspec
import psutil

from ..processes import KILLED_FROM_OUTSIDE, kill_tree
from ..worker import messages
from ..worker.messages import Cause, Failure
from ..worker.usage import is_disk_full
from ..workspace.sides import read_tail

MAX_LOG_BYTES = 8 << 20
MAX_MESSAGE_BYTES = 256 << 20


class WorkerFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.text)
        self.failure = failure


class Worker:
    def __init__(self, pid: int, reader: BinaryIO, writer: BinaryIO, log: Path, reap: Callable[[], int]) -> None:
        self.pid = pid
        self.alive = True
        self.audits: list[messages.Audit] = []
        self._reader, self._writer = reader, writer
        self._log = log
        self._reap = reap
        self._paused = False
        self._has_helpers = False
        self._waiting: tuple[float, float, float] | None = None
        self._over_a_limit: Failure | None = None

    def send(self, command: messages.Command) -> None:
        self._set_paused(False)
        with contextlib.suppress(OSError, ValueError):  # The next `receive` tells how it died.
            messages.write(self._writer, command)

    def receive(self, limit: float, budget: float = math.inf) -> messages.Reply:
        self._waiting = time.monotonic(), limit, budget
        line = self._reader.readline(MAX_MESSAGE_BYTES)
        self._waiting = None
        try:
            kind, fields = messages.parse(line)
            reply: messages.Reply = msgspec.convert(fields, kind)
        except ValueError, KeyError, TypeError, msgspec.ValidationError:
            raise self._death("sent a message that is not ours" if line else "") from None
        if isinstance(audit := getattr(reply, "audit", reply), messages.Audit):
            self.audits.append(audit)
        self._has_helpers |= getattr(reply, "helpers", False)
        # Threads and children of an idle version must not use the CPU during another's turn.
        self._set_paused(self._has_helpers and isinstance(reply, messages.Measured))
        return reply

    def expect[Expected](self, kind: type[Expected], limit: float, budget: float = math.inf) -> Expected:
        reply = self.receive(limit, budget)
        if isinstance(reply, messages.Ended) and (reply.failure or kind is not messages.Ended):
            raise WorkerFailed(reply.failure or Failure(Cause.SKIPPED, "caught an error of its benchmark call"))
        if isinstance(reply, kind):
            return reply
        if isinstance(reply, messages.Done):
            raise self.stopped_early(reply)
        raise self._death("sent a message out of turn")

    def stopped_early(self, done: messages.Done) -> WorkerFailed:
        return self._death(f"made pytest stop early with status {done.status}")

    def quit(self) -> None:
        self.send(messages.Quit())

    def await_end(self, limit: float) -> None:
        """Let pytest tear its session down, and take the last audits."""
        while not isinstance(self.receive(limit), messages.Done):
            pass
        self.close()

    def resident(self) -> int:
        with contextlib.suppress(psutil.Error):
            return int(psutil.Process(self.pid).memory_info().rss)
        return 0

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
            since, limit, budget = self._waiting or (time.monotonic(), math.inf, math.inf)
            waited = time.monotonic() - since
            processes = [psutil.Process(self.pid)]
            if waited > 0.5:  # Finding children is slow, and a short call can't do much harm.
                processes += processes[0].children(recursive=True)
            if waited > limit:
                self._over_a_limit = Failure(Cause.HUNG, f"hung: no answer within {limit:.0f} s")
            elif waited > budget:
                self._over_a_limit = Failure(Cause.OVER_BUDGET, "took longer than the budget allows")
            elif _uses_more_than(memory_limit, processes):
                text = f"used more memory than the limit of {memory_limit / 1e6:.0f} MB"
                self._over_a_limit = Failure(Cause.OVER_MEMORY, text)
        if self._over_a_limit:
            self.kill()

    def _death(self, text: str) -> WorkerFailed:
        self._has_helpers, cause = True, Cause.CRASHED
        disk_was_full = is_disk_full(str(self._log.parent))
        status = self.close()
        if self._over_a_limit:
            cause, text = self._over_a_limit.cause, self._over_a_limit.text
        elif disk_was_full:
            cause, text = Cause.MACHINE, "ended while the temporary folder was full"
        elif not text and -status in KILLED_FROM_OUTSIDE:
            cause, text = Cause.MACHINE, f"was killed from outside ({signal.strsignal(-status)})"
        elif not text:
            text = (
                f"crashed ({signal.strsignal(-status)})"
                if status < 0
                else f"left the test run early with status {status}"
            )
        return WorkerFailed(Failure(cause, text, read_tail(self._log) if self._log.exists() else ""))

    def _set_paused(self, paused: bool) -> None:
        if paused == self._paused or not self.alive:
            return
        self._paused = paused
        with contextlib.suppress(OSError, psutil.Error):
            if sys.platform == "win32":
                (psutil.Process.suspend if paused else psutil.Process.resume)(psutil.Process(self.pid))
            else:
                os.killpg(self.pid, signal.SIGSTOP if paused else signal.SIGCONT)


def _uses_more_than(limit: float, processes: list[psutil.Process]) -> bool:
    """Forks share pages, which must count once. Telling them apart is slow, so it is done only near the limit."""
    if sum(process.memory_info().rss for process in processes) <= limit:
        return False
    sizes = [process.memory_full_info() for process in processes]
    if hasattr(sizes[0], "pss"):
        return bool(sum(size.pss for size in sizes) > limit)
    return bool(sizes[0].rss + sum(size.uss for size in sizes[1:]) > limit)
