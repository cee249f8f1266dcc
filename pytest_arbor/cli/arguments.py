"""The subcommands and their options."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn
lazy from importlib.metadata import version

from ..errors import UsageError
from ..tree.model import KINDS
from . import history_arguments

_DURATION = re.compile(r"(?:([0-9.]+)h)?(?:([0-9.]+)m)?(?:([0-9.]+)s?)?")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        self.exit(UsageError.exit_code, f"{self.prog}: {message}\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        print(f"pytest-arbor {version('pytest-arbor')}")
        parser.exit()


def duration(text: str) -> float:
    match = _DURATION.fullmatch(text)
    seconds = (
        sum(float(part or 0) * unit for part, unit in zip(match.groups(), (3600, 60, 1), strict=True)) if match else 0
    )
    if not 0 < seconds < 1e9:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90, 45s, 30m or 1h30m")
    return seconds


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def parse(words: Sequence[str]) -> argparse.Namespace:
    """argparse would take what follows `capture`'s `--` for more targets."""
    parser, end = build_parser(), words.index("--") if "--" in words else len(words)
    start = _Parser(prog=parser.prog, add_help=False)
    start.add_argument("--tree")
    if start.parse_known_args(words[:end])[1][:1] == ["capture"]:
        return parser.parse_args(words[:end], argparse.Namespace(recorded_command=list(words[end + 1 :])))
    return parser.parse_args(words)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="pytest-arbor",
        description="Tends a tree of optimisation hypotheses. `pytest --arbor-evaluate ID` judges one.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    tree_help = "another tree file than arbor_tree.json"
    parser.add_argument("--tree", type=Path, metavar="PATH", help=tree_help)
    subcommands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str, *, json: bool = True, node: bool = False) -> argparse.ArgumentParser:
        command = subcommands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        command.add_argument("--tree", type=Path, metavar="PATH", default=argparse.SUPPRESS, help=tree_help)
        if json:
            command.add_argument("--json", action="store_true", help="print JSON")
        if node:
            command.add_argument("id", metavar="ID", help="a node's id")
        return command

    capture = add("capture", "write benchmarks and a hold-out from the calls that COMMAND or the unit suite makes")
    capture.usage = "pytest-arbor capture [--json] [--accept] [TARGET ...] [-- COMMAND ...]"
    capture.add_argument("targets", nargs="*", metavar="TARGET", help="a dotted name; default: the costliest ones")
    capture.add_argument("--accept", action="store_true", help="store what the recorded calls give now")

    init = add("init", "create the tree at HEAD")
    init.add_argument("--objective", metavar="TEXT", help="what the search is for")
    init.add_argument("--primary", metavar="METRIC", help="the metric to improve")
    init.add_argument("--secondary", metavar="METRIC", help="a metric that must not get worse")
    init.add_argument("--new-round", action="store_true", help="start again at HEAD and keep the lessons")

    propose = add("propose", "add a pending node and print its id")
    propose.add_argument("text", metavar="TEXT", help="the hypothesis")
    propose.add_argument("--parent", metavar="ID", help="default: the one that `next` picks")
    propose.add_argument("--kind", choices=KINDS, help="default: the one that fits the parent")
    change = propose.add_mutually_exclusive_group()
    change.add_argument("--patch", type=Path, metavar="FILE", help="a change on top of the parent")
    change.add_argument("--from-worktree", action="store_true", help="take the working tree's change")

    combine = add("combine", "add a pending node that merges the work of others, and print its id")
    combine.add_argument("first", metavar="A", help="the node that becomes its parent")
    combine.add_argument("others", nargs="+", metavar="B")

    add("next", "pick the parent to extend and print its brief")
    checkout = add("checkout", "make a workspace with the parent's code and print its path", node=True)
    checkout.add_argument("--dir", type=Path, metavar="PATH", help="default: a new temporary folder")
    add("submit", "turn the workspace into the node's patch and remove it", node=True)
    add("note", "add an insight to a node", node=True).add_argument("text", metavar="TEXT")
    add("prune", "close a branch", node=True)
    add("revive", "reopen a pruned or stale branch", node=True)

    run = add("run", "search unattended")
    run.add_argument("--executor", required=True, metavar="CMD", help="a shell command that edits a workspace")
    run.add_argument("--proposer", metavar="CMD", help="a shell command that replies with a hypothesis")
    run.add_argument("--max-nodes", type=count, metavar="N", help="stop after this many nodes")
    run.add_argument("--max-time", type=duration, metavar="T", help="stop after this long: 90, 30m, 2h")
    run.add_argument("-j", "--jobs", type=count, default=1, metavar="N", help="executors at once")
    run.add_argument("--executor-timeout", type=duration, metavar="T", help="default: six times the `timeout` setting")

    record = add("record", "merge results that other machines wrote with --arbor-json")
    record.add_argument("files", type=Path, nargs="+", metavar="FILE")
    sweep = add("sweep", "compare values of a constant, and judge the best as a node")
    sweep.add_argument("target", metavar="FILE:NAME", help="a constant of a module, or FILE:Class.NAME")
    sweep.add_argument("values", nargs="+", metavar="VALUE", help="integers, floats, strings, or true and false")
    sweep.add_argument("--parent", metavar="ID", help="default: the best node")
    recheck = add("recheck", "move the tree onto HEAD's tests and benchmarks, and judge its nodes again")
    for command in (run, record, sweep, recheck):
        command.add_argument("--budget", type=duration, metavar="T", help="measuring time for each node")

    merge = add("merge", "join the results of a gate's shards into one verdict")
    merge.add_argument("files", type=Path, nargs="+", metavar="FILE")
    merge.add_argument("--markdown", type=Path, metavar="PATH", help="write the result as Markdown")
    merge.add_argument("--junitxml", type=Path, metavar="PATH", help="write the result as JUnit XML")

    history_arguments.add_commands(add, duration)

    harvest = add("harvest", "apply the best node's patch to the current branch")
    harvest.add_argument("id", nargs="?", metavar="ID", help="default: the best node")
    harvest.add_argument("--commit", action="store_true", help="commit it with its hypothesis and gain")

    show = add("show", "print the tree, or one node")
    show.add_argument("id", nargs="?", metavar="ID")
    show.add_argument("--mermaid", action="store_true", help="print a Mermaid diagram")
    report = add("report", "write the tree as one HTML page", json=False)
    report.add_argument("--html", type=Path, required=True, metavar="PATH")
    add("doctor", "check the set-up")
    add("mcp", "serve the tree to an agent over standard input and output", json=False)
    add("skill", "print the skill file for coding agents", json=False)
    demo = add("demo", "make a small project and judge real patches to it", json=False)
    demo.add_argument("folder", nargs="?", type=Path, metavar="DIR")
    return parser
