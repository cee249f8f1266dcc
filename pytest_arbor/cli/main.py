"""The `pytest-arbor` script."""

import io
import sys
from collections.abc import Sequence

from .arguments import parse
from .exits import guarded


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = parse(sys.argv[1:] if argv is None else argv)

    def dispatch() -> int:
        from . import commands

        return int(getattr(commands, f"do_{arguments.command}")(arguments))

    return guarded(dispatch)
