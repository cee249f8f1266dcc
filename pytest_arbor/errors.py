"""Failures that end a command with a message and an exit code, never a traceback."""


class ArborError(Exception):
    exit_code = 3


class UsageError(ArborError):
    """Bad usage or a bad file."""

    exit_code = 4


class NothingMeasured(ArborError):
    """No benchmark ran, or there is no proof that each side ran its own code."""

    exit_code = 5


class MachineFault(ArborError):
    """The machine failed, which says nothing about the code."""

    exit_code = 7
