"""The gate's mean time on the last source commits of real projects, over that of two default pytest-benchmark runs."""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

from ..real_projects import GRAPHQL, YARL
from .lab import timed
from .load import LOADS, machine
from .replay import Project, last_commits

# The arguments are those of a run of pytest-benchmark.
PROJECTS = {
    "graphql-core": Project("src/graphql", GRAPHQL.test_dependencies, GRAPHQL.benchmark_arguments, "fe812da6"),
    "yarl": Project("yarl", YARL.test_dependencies, YARL.benchmark_arguments, "5860585f"),
    "isort": Project("isort", (), ("tests/benchmark",), "20f20934"),
}


def ratio(repo, commits, arguments):
    """The peer runs once on the newest commit and once on the oldest, so that drift of the machine meets both tools."""

    def peer():
        seconds, run = timed(repo.pytest, "-q", *arguments, timeout=3600)
        assert run.code == 0, run.output
        return seconds

    repo.git("checkout", "--quiet", commits[0])
    first, ours = peer(), []
    for commit in commits:
        repo.git("checkout", "--quiet", commit)
        seconds, run = timed(repo.judge, "--arbor-gate", "HEAD~", "--arbor-no-tests", *arguments, timeout=3600)
        ours.append(seconds)
        unreached = len(run.result["not_reached"])
        print(f"{commit}: {run.verdict} in {seconds:.1f} s, {unreached} not reached. {run.reason}", flush=True)
    mean, both = statistics.mean(ours), first + peer()
    return f"{mean:.1f} s over {both:.1f} s = {mean / both:.2f}x; mean of {len(ours)} commits"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m validation_harness.figures.commits", description=__doc__)
    parser.add_argument("project", choices=PROJECTS)
    parser.add_argument("clone", type=Path)
    parser.add_argument("load", choices=LOADS)
    parser.add_argument("--commits", type=int, default=20)
    options = parser.parse_args()
    os.environ.update(YARL.env)
    with tempfile.TemporaryDirectory() as scratch:
        project = PROJECTS[options.project]
        repo, commits = last_commits(options.clone.resolve(), project, Path(scratch), options.commits)
        with machine(options.load):
            print(f"{options.project}, {options.load}: {ratio(repo, commits, project.arguments)}")
