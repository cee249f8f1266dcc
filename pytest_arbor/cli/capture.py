"""`pytest-arbor capture`."""

import json
import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict

from ..capture.command import Report, accept, capture
from ..errors import UsageError
from ..judge.scopes import listed
from ..report.text import counted, printable
from ..result import Progress
from ..workspace.project import Project

MOST_CHANGES_SHOWN = 10


def run_capture(project: Project, args: Namespace) -> int:
    if args.accept:
        if args.recorded_command:
            raise UsageError("--accept makes the stored calls again, and takes no command.")
        changes, files = accept(project, args.targets)
        data, lines = {"changed": len(changes), "files": files}, _accepted(changes, files)
    else:
        report = capture(project, args.targets, args.recorded_command, _show)
        data, lines = asdict(report), _captured(report)
    print(json.dumps(data) if args.json else "\n".join(map(printable, lines)))
    return 0


def _show(progress: Progress) -> None:
    """Plain lines, since the command's own output shares the terminal."""
    print(progress.stage, file=sys.stderr, flush=True)


def _accepted(changes: list[str], files: list[str]) -> Iterator[str]:
    yield from sorted(changes, key=len)[:MOST_CHANGES_SHOWN]
    yield (
        f"Accepted {counted(len(changes), 'change')} in {listed(files)}." if changes else "No stored call has changed."
    )


def _captured(report: Report) -> Iterator[str]:
    missed = defaultdict(list)
    for each in report.targets:
        if not each.recorded:
            missed[next(iter(each.left_out), "the command never called it")].append(each.target)
            continue
        yield (
            f"{each.target}: {counted(each.recorded, 'call')} and {counted(each.variants, 'variant')}. "
            f"The benchmark makes {each.benchmark_calls}, and the hold-out's {each.holdout_benchmark_calls} others."
        )
        yield from (f"  {counted(count, 'call')} left out: {reason}." for reason, count in each.left_out.items())
        yield from (f"  {note}" for note in each.notes)
    yield from (f"Not recorded, because {reason}: {listed(names)}." for reason, names in missed.items())
    if report.others:
        yield f"Cheaper, and captured only if you name them: {listed(report.others)}."
    yield ""
    yield from (f"Wrote {path}" for path in report.files)
    yield from report.notes
    yield "The .jsonl files hold real arguments and results. Look through them for secrets before you commit them."
    yield "Next: commit them, change the code, and run `pytest --arbor`. `--arbor-gate HEAD` adds the hold-out."
