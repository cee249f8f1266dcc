"""Hands a verdict over: the command to run next, and the files that were asked for."""

import os
import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ..files import write_atomically
from ..judge.change_verdict import failing_benchmarks
from ..report.markdown import render_markdown
from ..result import Result
lazy from ..report.html import render_result_html
lazy from ..report.junit import render_junit

# A waiver matches any id that holds it, so the start of a long id is enough.
LONGEST_WAIVER = 200


def next_command(arguments: Sequence[str], result: Result) -> str:
    """For a change that pytest judged with these arguments."""
    if result.verdict == "inconclusive":
        if seconds := result.larger_budget:
            arguments = [*without_options(["--arbor-budget"], arguments), f"--arbor-budget={seconds:.0f}"]
        return shlex.join(["pytest", *arguments])
    if waivers := [f"--arbor-allow={each[:LONGEST_WAIVER]}" for each in _waivers(result)]:
        return f"{shlex.join(['pytest', *arguments, *dict.fromkeys(waivers)])}  # if that is deliberate"
    return ""


def without_options(options: Sequence[str], arguments: Sequence[str]) -> list[str]:
    """Each of these options takes a value."""
    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for before, word in pairs if before not in options and word.partition("=")[0] not in options]


def _waivers(result: Result) -> list[str]:
    """One for each benchmark that failed, or for a whole test where all of its parameters did."""
    failing = failing_benchmarks(result)
    siblings = defaultdict(set)
    named = [each.benchmark for each in result.comparisons] + [each.benchmark for each in result.not_compared]
    for name in named + result.not_reached:
        siblings[name.partition("[")[0]].add(name)
    # A shard has seen only some of them.
    whole = {test for test, names in siblings.items() if len(names) > 1 and names <= {*failing} and not result.shard}
    return [f"{test}[" if (test := name.partition("[")[0]) in whole else name for name in failing]


def as_json(result: Result) -> bytes:
    return msgspec.json.format(msgspec.json.encode(result)) + b"\n"


def write_reports(
    result: Result, *, markdown: Path | str | None, junit: Path | str | None, html: Path | str | None = None
) -> None:
    if markdown:
        write_atomically(Path(markdown), render_markdown(result).encode(errors="replace"))
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "a", encoding="utf-8", errors="replace") as file:
            file.write(f"{render_markdown(result)}\n")
    if junit:
        write_atomically(Path(junit), render_junit(result))
    if html:
        write_atomically(Path(html), render_result_html(result).encode(errors="backslashreplace"))
