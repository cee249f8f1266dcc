"""Checks that a project can be judged here, and how finely."""

import contextlib
import math
import random
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..errors import ArborError
from ..measure.cores import Cores
from ..measure.evidence import BASE, CANDIDATE, Benchmark
from ..measure.harness import Harness, Selection, Stopwatch, open_harness
from ..measure.launcher import can_fork
from ..measure.machine import has_cpu_clock
from ..measure.provenance import prove_origins
from ..measure.runner import ProcessRunner
from ..measure.sampler import Sampler, default_budget
from ..measure.suite import run_suite
from ..result import THROUGHPUT, Result
from ..stats.sequential import LOOKS, smallest_detectable
from ..worker.memory import has_memray
from ..workspace.git import git
from ..workspace.project import Project
from ..workspace.versions import snapshot
from .change_policy import ChangePolicy
from .discovery import Discovery, files_used
from .request import Options
from .scopes import NO_BENCHMARKS, holdout_scope, import_failure, listed
from .verdict import Decided, Facts, Review
from .versions import Versions
from .wording import short

SAMPLED_BENCHMARKS = 8


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "problem"]
    detail: str


def check_up(project: Project, options: Options) -> list[Check]:
    """Stops at the first problem that the later checks depend on."""
    checks: list[Check] = []
    names = iter(("git", "settings", "tree", "workers", "imports", "benchmarks", "hold-out", "resolution"))
    try:
        for status, detail in _diagnoses(project, options):
            checks.append(Check(next(names), status, detail))
    except ArborError as error:
        checks.append(Check(next(names), "problem", str(error)))
    return checks


Diagnosis = tuple[Literal["ok", "warning", "problem"], str]


def _diagnoses(project: Project, options: Options) -> Iterator[Diagnosis]:
    commit = project.commit_of("HEAD")
    if git(project.top, "rev-parse", "--is-shallow-repository") == "true":
        yield (
            "warning",
            "The clone is shallow, so --arbor-gate may lack a merge base: run `git fetch --unshallow`.",
        )
    else:
        yield "ok", f"{git(project.top, '--version')}, at commit {commit[:10]}."
    yield "ok", f"The threshold is {project.settings.threshold:.1%}."
    if project.tree_path.exists():
        yield "ok", f"{project.tree_path.name} holds {len(project.store.load().nodes)} node(s)."
    else:
        yield "ok", "There is none, and --arbor and --arbor-gate need none."
    start = "forked from a warm process" if can_fork() else "spawned, which is slower"
    tracer = "memray" if has_memray() else "tracemalloc, which sees no native allocations"
    clock = "CPU time" if has_cpu_clock() else "the wall clock, which is noisier"
    yield (
        "ok" if can_fork() and has_memray() and has_cpu_clock() else "warning",
        f"They are {start}; memory is traced by {tracer}; computing is timed by {clock}.",
    )

    with (
        contextlib.closing(Cores(f"the check-up of {project.root}", options.on_progress)) as cores,
        open_harness(project, project.settings, Selection(project.root), options.on_progress, cores) as harness,
    ):
        trees = dict.fromkeys((BASE, CANDIDATE), snapshot(project.top))
        versions = Versions(harness, trees, Result(base_commit=commit), sealed=False)
        sides = list(versions.sides.values())
        for name in trees:
            versions.build(name)
        run = Discovery(harness, sides[0]).run_suite(None)
        if run.errors:
            yield "problem", import_failure(run.errors)[0]
            return
        prove_origins(project, sides, {sides[0]: run.audits})
        tests = harness.test_files(sides, run.tests)
        own = {path for audit in run.audits for path in audit.own if path not in tests}
        if own:
            yield (
                "ok",
                f"The tests load {len(own)} module(s) of the project, each from the side's own folder.",
            )
        else:
            yield (
                "warning",
                "Collecting the tests loads no module of the project. If it should, set `import_roots`.",
            )
        benchmarks = versions.benchmarks([test for test in run.tests if not test.holdout], [])
        where = f" in {listed(files)}, which pytest does not collect by default" if (files := files_used(run)) else ""
        yield ("ok", f"{len(benchmarks)} found{where}.") if benchmarks else ("problem", NO_BENCHMARKS)
        scope = holdout_scope(harness, sides[0], run.tests)
        holdout = [test for test in run_suite(harness, sides[0], scope, None).tests if test.holdout] if scope else []
        if holdout:
            yield (
                "ok",
                f"{len(holdout)} test(s), {sum(test.benchmark for test in holdout)} of them benchmarks.",
            )
        elif project.tree_path.exists():
            yield (
                "warning",
                "There is none. Mark tests `arbor_holdout`, put them under validation_harness/, or have "
                "`pytest-arbor capture` write some.",
            )
        else:
            yield "ok", "There is none, and --arbor and --arbor-gate need none."
        if benchmarks:
            yield _resolution(harness, versions, benchmarks, options)


class _NoisePolicy(ChangePolicy):
    def review(self, review: Review) -> Decided:
        review.settle_rows(review.comparable(review.facts.benchmarks), [THROUGHPUT], (BASE, CANDIDATE))
        review.wait()
        return Decided("unchanged", "the noise is measured")


def _resolution(harness: Harness, versions: Versions, benchmarks: tuple[Benchmark, ...], options: Options) -> Diagnosis:
    """The code is measured against a copy of itself, so all that differs is noise."""
    sample, watch = benchmarks[:: math.ceil(len(benchmarks) / SAMPLED_BENCHMARKS)], Stopwatch()
    sampler = Sampler(ProcessRunner(harness, versions.side), options.budget or harness.settings.budget, random.Random())
    while not (
        review := Review(Facts(harness.settings, Result(), sample, sampler.evidence, sampler.closed), _NoisePolicy())
    ).decision:
        sampler.pursue(review.questions)
    contrasts = review.contrasts(review.comparable(sample), [THROUGHPUT], (BASE, CANDIDATE))
    if not contrasts:
        causes = [f": one {failure.text}" for each in sample for failure in review.failures(each).values()]
        return "problem", f"No benchmark could be timed{''.join(causes[:1])}."
    block_seconds = watch.seconds / len(sampler.evidence.blocks)
    blocks = int(min(LOOKS[0] + default_budget(len(sample)) / block_seconds, LOOKS[-1]))
    limits = {
        each.benchmarks[0].test.id: smallest_detectable(
            [*each.samples.values()], blocks, len(benchmarks), each.threshold
        )
        for each in contrasts
    }
    typical = statistics.median(limits.values())
    noisiest = max(limits, key=lambda name: limits[name])
    return (
        "ok" if limits[noisiest] <= 0.03 else "warning",
        f"Within the default budget, this machine can resolve a change of about {typical:.1%} "
        f"({limits[noisiest]:.1%} in {short(noisiest)}, the noisiest of {len(limits)} tried).",
    )
