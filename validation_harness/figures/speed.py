"""Our wall time, without the project's unit tests, over that of two default pytest-benchmark runs."""

import random
import statistics
from collections import Counter

from tests.support import work

from .. import real_projects
from . import workloads
from .lab import timed
from .load import machine


def _against_two_runs(lab, name, repo, edit, arguments, trials, *, measure_all=True):
    gate = ("--arbor-gate", "HEAD", *["--arbor-measure-all"] * measure_all)
    for load in (load for load in lab.loads if load in trials):
        verdicts, seconds = Counter(), []
        with machine(load):
            runs = [timed(repo.pytest, "-q", *arguments) for _ in range(2)]
            assert all(run.code == 0 for _, run in runs), runs[0][1].output
            peer = sum(took for took, _ in runs)
            for number in range(lab.scaled(trials[load])):
                took, run = timed(repo.write(edit(number)).judge, *gate, timeout=3600)
                verdicts[run.verdict] += 1
                seconds.append(took - run.result["test_seconds"])
        repo.git("checkout", "--", ".")
        median = statistics.median(seconds)
        yield (
            f"{name}, {load}: {median:.1f} s over {peer:.1f} s = {median / peer:.2f}x; "
            f"{len(seconds)} trials, {min(seconds):.1f} to {max(seconds):.1f} s; verdicts {dict(verdicts)}"
        )


def small(lab):
    benchmarks = workloads.choose(5, random.Random(lab.seed))
    repo = lab.repo().commit(workloads.project(benchmarks))

    def shuffled(number):
        return {"library.py": workloads.module(benchmarks, random.Random(number))}

    yield from _against_two_runs(lab, "five 1 ms benchmarks", repo, shuffled, (), {"quiet": 5, "loaded": 5})
    repo = lab.repo().with_benchmark({"work.py": work(20)})
    yield from _against_two_runs(
        lab, "one benchmark, 25% slower", repo, lambda _: {"work.py": work(25)}, (), {"quiet": 5}
    )


def real(lab):
    for releases in (real_projects.GRAPHQL, real_projects.YARL):
        repo, _ = real_projects.set_up(releases, lab.new_folder())
        source = (repo.path / releases.module).read_bytes()

        def commented(number, path=releases.module, source=source):
            return {path: b"# A comment.\n" * (number + 1) + source}

        yield from _against_two_runs(
            lab,
            f"{releases.name}, comment only",
            repo,
            commented,
            releases.benchmark_arguments,
            {"quiet": 5, "loaded": 3},
        )


def documents(lab):
    releases = real_projects.GRAPHQL
    repo, _ = real_projects.set_up(releases, lab.new_folder())
    name, arguments = f"{releases.name}, documents only", releases.benchmark_arguments
    yield from _against_two_runs(
        lab,
        name,
        repo,
        lambda number: {"README.md": f"Edit {number}.\n"},
        arguments,
        {"quiet": 3, "loaded": 3},
        measure_all=False,
    )
