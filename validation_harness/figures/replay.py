"""Runs the gate on the last source commits of real projects, every second one on a busy machine."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tests.support import ALL_PLUGINS, Repo

from ..scratch_environments import create_environment
from .load import LOADS, machine


class Project(NamedTuple):
    source: str
    requirements: tuple
    arguments: tuple
    newest: str = "HEAD"


PROJECTS = {
    "hpack": Project("src/hpack", ("hypothesis",), ("--arbor-no-tests",)),
    # Its other file of benchmarks times rival parsers.
    "markdown-it-py": Project("markdown_it", (), ("benchmarking/bench_core.py",)),
    # One call of the class that is left out sleeps for 100 s.
    "attrs": Project("src/attr", ("hypothesis",), ("bench", "-k", "not TestCachedProperties")),
}


def last_commits(clone, project, folder, count):
    """A copy of the clone with an environment, and its newest commits that touch the source."""
    repo = Repo(folder, env=dict(ALL_PLUGINS))
    repo.git("clone", "--quiet", clone, "project")
    repo.path = folder / "project"
    repo.git("checkout", "--quiet", project.newest)
    repo.python = create_environment(folder / "venv", "--editable", repo.path, *project.requirements)
    return repo, repo.git("log", "--first-parent", "--format=%h", f"-{count}", "--", f"{project.source}/*.py").split()


def replay(clone, folder, count):
    project = PROJECTS[clone.name]
    repo, commits = last_commits(clone, project, folder, count)
    for number, commit in enumerate(commits):
        repo.git("checkout", "--quiet", commit)
        with machine(load := LOADS[number % 2]):
            run = repo.judge("--arbor-gate", "HEAD~", "--arbor-fail-over=0.05", *project.arguments, timeout=3600)
        outcome = f"{run.verdict} in {run.result['seconds']:.0f} s. {run.reason}" if run.result else run.output[-300:]
        print(f"{clone.name} {commit}, {load}: exit {run.code}, {outcome}", flush=True)
        yield run.code


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m validation_harness.figures.replay", description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, metavar="CLONE", help=f"named {', '.join(PROJECTS)}")
    parser.add_argument("--commits", type=int, default=20, help="for each project")
    arguments, codes = parser.parse_args(), Counter()
    for each in arguments.clones:
        with tempfile.TemporaryDirectory() as scratch:
            codes.update(replay(each.resolve(), Path(scratch), arguments.commits))
    print("Exit codes:", dict(codes))
