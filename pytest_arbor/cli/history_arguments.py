"""The options of `compare`, `bisect` and `history`."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path

USUAL_COMMITS, MOST_COMMITS = 65, 1000


def fraction(text: str) -> float:
    if not 0 < float(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a fraction between 0 and 1: 0.05 means 5%")
    return float(text)


def commits(text: str) -> int:
    if not (text.isdecimal() and 2 <= int(text) <= MOST_COMMITS):
        raise ArgumentTypeError(f"{text!r} is not a whole number from 2 to {MOST_COMMITS}")
    return int(text)


def filled(text: str) -> str:
    if not text:
        raise ArgumentTypeError("it is empty. Is a variable unset?")
    return text


def add_commands(add: Callable[..., ArgumentParser], duration: Callable[[str], float]) -> None:
    """A verdict's sentences name pytest's options, so those spellings work here too."""
    compare = add("compare", "judge two commits, or two interpreters, with neither checked out")
    compare.add_argument("old", nargs="?", type=filled, metavar="A", help="the base")
    compare.add_argument("new", nargs="?", type=filled, metavar="B", help="default: HEAD, or A for two interpreters")
    compare.add_argument(
        "--python", action="append", default=[], metavar="PATH", help="an interpreter; give it twice to compare two"
    )
    compare.add_argument("--no-tests", "--arbor-no-tests", action="store_true", help="do not run B's unit tests")
    compare.add_argument(
        "--measure-all", "--arbor-measure-all", action="store_true", help="also benchmarks that run none of the change"
    )
    compare.add_argument(
        "--fail-over", "--arbor-fail-over", type=fraction, metavar="FRACTION", help="the largest cost that passes"
    )
    compare.add_argument(
        "--allow", "--arbor-allow", action="append", default=[], type=filled, metavar="NAME", help="waive a benchmark"
    )
    compare.add_argument("--markdown", type=Path, metavar="PATH", help="write the result as Markdown")
    compare.add_argument("--junitxml", type=Path, metavar="PATH", help="write the result as JUnit XML")

    bisect = add("bisect", "find the commit that brought a regression")
    bisect.add_argument("good", type=filled, metavar="GOOD", help="a commit without it")
    bisect.add_argument("bad", type=filled, metavar="BAD", help="a later commit with it")
    bisect.add_argument("--gain", action="store_true", help="look for a gain instead")

    history = add("history", "measure each benchmark over a range of commits, and find its steps")
    history.add_argument("range", type=filled, metavar="RANGE", help="such as v1.0..HEAD or HEAD~30..")
    history.add_argument("--html", type=Path, metavar="PATH", help="write the charts as one HTML page")
    history.add_argument(
        "--max-commits",
        type=commits,
        default=USUAL_COMMITS,
        metavar="N",
        help=f"measure no more than these, evenly spaced (default: {USUAL_COMMITS})",
    )

    for command in (compare, bisect, history):
        command.add_argument("paths", nargs="*", default=[], metavar="PATH", help="files, folders or ids of tests")
        command.add_argument("-k", dest="keyword", metavar="EXPRESSION", help="select tests by name, as pytest does")
        command.add_argument("-m", dest="marker", metavar="EXPRESSION", help="select tests by marker, as pytest does")
        command.add_argument(
            "--budget", "--arbor-budget", type=duration, metavar="T", help="measuring time for each comparison"
        )
