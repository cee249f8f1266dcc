"""Nodes of the demo project whose effect is known: comments, and 3% more work."""

import statistics
from collections import Counter

from pytest_arbor.cli.demo import READER, create_project
from tests.support import ALL_PLUGINS, Repo

from .lab import timed

# The benchmark's log has 2,000 lines, and this reads the first 60 of them twice.
EXTRA_WORK = """

_summarize = summarize


def summarize(text):
    _summarize(text[: text.rfind("\\n", 0, len(text) * 3 // 100) + 1])
    return _summarize(text)
"""


def demo_nodes(lab):
    repo = Repo(lab.new_folder() / "project", lab.python, dict(ALL_PLUGINS))
    create_project(repo.path)
    repo.init("peak_memory_mb", "throughput_ops_sec").judge("--arbor-baseline")
    source = (repo.path / READER).read_text()
    for name, trials, edit in (
        ("comment only", 20, lambda number: "# A comment.\n" * (number + 1) + source),
        ("3% more work", 5, lambda number: source + EXTRA_WORK + "#" * number + "\n"),
    ):
        verdicts, seconds, worse = Counter(), [], 0
        for number in range(lab.scaled(trials)):
            took, run = timed(repo.judge, "--arbor-evaluate", repo.propose({READER: edit(number).encode()}))
            verdicts[run.verdict] += 1
            seconds.append(took)
            worse += run.row("test_summarize")["change"] == "worse"
        yield (
            f"demo nodes, {name}: verdicts {dict(verdicts)}; throughput called worse {worse} of {len(seconds)}; "
            f"best is {repo.tree['best_candidate']}; median {statistics.median(seconds):.1f} s, "
            f"{min(seconds):.1f} to {max(seconds):.1f} s"
        )
