"""The worker's end of its pipes."""

import os
from typing import NoReturn

from . import messages, usage

_exit = os._exit
JANITOR_SECONDS = 10


class Channel:
    def __init__(self, read_fd: int, write_fd: int) -> None:
        self._reader = os.fdopen(read_fd, "rb")
        self._writer = os.fdopen(write_fd, "wb")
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

    def _after_fork(self) -> None:
        # A child of the project's that held the pipe open would hide this worker's death.
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, self._reader.fileno(), inheritable=False)
        os.dup2(null, self._writer.fileno(), inheritable=False)
        os.close(null)


def _leave_orphaned() -> NoReturn:
    """The controller died. Its janitor can find a child that cleared its environment only through this process."""
    if usage.has_children():
        usage.Clocks.sleep(JANITOR_SECONDS)
    leave(1)


def leave(status: int) -> NoReturn:
    """Exit without waiting for threads that the project left running."""
    _exit(status)
