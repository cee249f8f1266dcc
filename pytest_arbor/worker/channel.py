"""The worker's end of its pipes."""

import os
from collections.abc import Callable
from typing import NoReturn

from . import messages, usage

_exit = os._exit
JANITOR_SECONDS = 10


class Channel:
    def __init__(self, read_fd: int, write_fd: int) -> None:
        self._reader = os.fdopen(read_fd, "rb")
        self._writer = os.fdopen(write_fd, "wb")
        self._handing_over = False
        for fd in (read_fd, write_fd):
            os.set_inheritable(fd, False)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._after_fork)

    def send(self, message: messages.Reply) -> None:
        try:
            messages.write(self._writer, message)
        except OSError:
            _leave_orphaned()

    def receive(self) -> messages.Command:
        line = self._reader.readline()
        if not line:
            _leave_orphaned()
        kind, fields = messages.parse(line)
        command: messages.Command = kind(**fields)
        return command

    def run_in_fork(self, action: Callable[[], None]) -> int:
        """Let a copy of this process act and speak for it. Returns the copy's exit status."""
        self._handing_over = True
        pid = os.fork()
        self._handing_over = False
        if pid == 0:
            try:
                action()
                leave(_FORK_FINISHED)
            finally:
                leave(1)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        return 0 if status == _FORK_FINISHED else status or 1

    def _after_fork(self) -> None:
        # A child of the project's that held the pipe open would hide this worker's death.
        if not self._handing_over:
            null = os.open(os.devnull, os.O_RDWR)
            os.dup2(null, self._reader.fileno(), inheritable=False)
            os.dup2(null, self._writer.fileno(), inheritable=False)
            os.close(null)


# Not 0, which code that leaves early would give as well.
_FORK_FINISHED = 93


def _leave_orphaned() -> NoReturn:
    """The controller died. Its janitor can find a child that cleared its environment only through this process."""
    if usage.has_children():
        usage.Clocks.sleep(JANITOR_SECONDS)
    leave(1)


def leave(status: int) -> NoReturn:
    """Exit without waiting for threads that the project left running."""
    _exit(status)
