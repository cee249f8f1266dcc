"""`pytest-arbor compare`, `bisect` and `history`."""

import contextlib
import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from rich.console import Console

from ..errors import UsageError
from ..files import write_atomically
from ..history.bisect import bisect
from ..history.compare import compare
from ..history.session import Session, open_session
from ..history.timeline import chart_history
from ..history_result import History
from ..judge.change_policy import ChangePolicy
from ..judge.request import Options
from ..measure.harness import Selection
from ..report.history_page import render_history
from ..report.history_text import print_bisection, print_history
from ..report.progress import progress_display
from ..report.terminal import make_console, print_result
from ..result import Comparison
from ..workspace.project import Project
from .outcome import write_reports


def run_compare(project: Project, args: Namespace) -> int:
    has_two_pythons = len(args.python) > 1
    if not (args.old or has_two_pythons):
        raise UsageError("Name the commits to compare, or give --python twice.")
    old = args.old or "HEAD"
    new = args.new or (old if has_two_pythons else "HEAD")
    policy = ChangePolicy(
        allowed=tuple(args.allow),
        fail_over=args.fail_over,
        runs_unit_tests=not args.no_tests,
        measures_all=args.measure_all,
    )
    console = _console(args, args.markdown, args.junitxml)
    with _session(project, args, console) as session:
        result = compare(session, old, new, policy, args.python)
    if result.verdict == "regressed" and not args.python:
        result.next_command = _command("bisect", old, new, *args.paths, *_filters(args))
    print_result(console, result)
    _print_json(args, result)
    write_reports(result, markdown=args.markdown, junit=args.junitxml)
    return result.exit_code


def run_bisect(project: Project, args: Namespace) -> int:
    console = _console(args)
    with _session(project, args, console) as session:
        found = bisect(session, args.good, args.bad, "better" if args.gain else "worse")
    if found.outcome == "spread":
        found.next_command = _command("history", f"{args.good}..{args.bad}", *args.paths, *_filters(args))
    elif others := [row for row in found.unexplained if row.benchmark != (found.followed or row).benchmark]:
        found.next_command = _bisect_command(project, args.good, args.bad, others)
    print_bisection(console, found)
    _print_json(args, found)
    return found.exit_code


def run_history(project: Project, args: Namespace) -> int:
    console = _console(args, args.html)
    with _session(project, args, console) as session:
        found = chart_history(session, args.range, args.max_commits)
    found.next_command = _explain_worst_step(project, found)
    print_history(console, found)
    _print_json(args, found)
    if args.html:
        write_atomically(args.html, render_history(found).encode(errors="replace"))
    return 0


def _explain_worst_step(project: Project, found: History) -> str:
    worse = [step for line in found.lines for step in line.steps if step.row.change == "worse"]
    step = max(worse, key=lambda step: step.row.estimated_cost, default=None)
    return _bisect_command(project, step.after[:10], step.commit[:10], [step.row]) if step else ""


def _bisect_command(project: Project, good: str, bad: str, rows: Sequence[Comparison]) -> str:
    parts = (row.benchmark.partition("::") for row in rows)
    ids = dict.fromkeys(f"{os.path.relpath(project.root / path)}::{name}" for path, _, name in parts)
    return _command("bisect", good, bad, *ids, *["--gain"] * (rows[0].change == "better"))


def _command(*words: str) -> str:
    return shlex.join(["pytest-arbor", *words])


def _console(args: Namespace, *outputs: Path | None) -> Console:
    for path in filter(None, outputs):
        if path.is_dir():  # Now, and not after an hour of measuring.
            raise UsageError(f"Cannot write {path}: it is a folder.")
    return make_console(sys.stderr if args.json else None)


def _print_json(args: Namespace, document: msgspec.Struct) -> None:
    if args.json:
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(document)) + b"\n")


def _filters(args: Namespace) -> list[str]:
    return [word for pair in (("-k", args.keyword), ("-m", args.marker)) if pair[1] for word in pair]


@contextlib.contextmanager
def _session(project: Project, args: Namespace, console: Console) -> Iterator[Session]:
    selection = Selection(project.root, tuple(_in_repository(project, each) for each in args.paths), (*_filters(args),))
    with (
        progress_display(console) as on_progress,
        open_session(project, selection, Options(args.budget, on_progress)) as session,
    ):
        yield session


def _in_repository(project: Project, argument: str) -> str:
    """It need not exist in the checkout, which may be at any commit."""
    text, separator, name = argument.partition("::")
    path = Path(text).resolve()
    if not path.is_relative_to(project.top):
        raise UsageError(f"{path} is outside the repository at {project.top}.")
    return path.relative_to(project.top).as_posix() + separator + name
