"""The options of `compare`, `bisect` and `history`."""

from argparse import ArgumentParser
from collections.abc import Callable


def add_commands(add: Callable[..., ArgumentParser], duration: Callable[[str], float]) -> None:
    pass
