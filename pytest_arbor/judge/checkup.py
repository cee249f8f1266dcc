"""Checks that a project can be judged here, and how finely."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..errors import ArborError
from ..measure.engine import Goal, compare, default_budget
from ..measure.harness import Harness, Selection, Stopwatch, open_harness
from ..measure.launcher import can_fork
from ..measure.proof import prove_origins
from ..measure.suite import run_suite
from ..result import THROUGHPUT
from ..stats.sequential import LOOKS, smallest_detectable
from ..worker.memory import has_memray
from ..worker.messages import Test
from ..workspace.git import git
from ..workspace.project import Project
from ..workspace.sides import Side
from ..workspace.versions import snapshot
from .conduct import NO_BENCHMARKS, build_trusted, dev_benchmarks, dev_scope, holdout_scope, import_failure
from .request import Options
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
        for status, detail in _findings(project, options):
            checks.append(Check(next(names), status, detail))
    except ArborError as error:
        checks.append(Check(next(names), "problem", str(error)))
    return checks


Finding = tuple[Literal["ok", "warning", "problem"], str]


def _findings(project: Project, options: Options) -> Iterator[Finding]:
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
    yield (
        "ok" if can_fork() and has_memray() else "warning",
        f"They are {start}; memory is traced by {tracer}.",
    )

    with open_harness(
        project, project.settings, Selection(project.root), options.on_progress, options.budget
    ) as harness:
        version = snapshot(project.top)
        sides = harness.create_sides(commit, version, version)
        for side in sides:
            build_trusted(harness, side, "the working tree")
        run = run_suite(harness, sides[0], dev_scope(harness, sides[0]), None)
        if run.errors:
            yield "problem", import_failure(run)[0]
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
        benchmarks = dev_benchmarks(run.tests)
        yield ("ok", f"{len(benchmarks)} found.") if benchmarks else ("problem", NO_BENCHMARKS)
        scope = holdout_scope(harness, sides[0], run.tests)
        holdout = [test for test in run_suite(harness, sides[0], scope, None).tests if test.holdout] if scope else []
        if holdout:
            yield (
                "ok",
                f"{len(holdout)} test(s), {sum(test.benchmark for test in holdout)} of them benchmarks.",
            )
        else:
            yield (
                "warning",
                "There is none. Mark tests `arbor_holdout`, or put them under validation_harness/.",
            )
        if benchmarks:
            yield _resolution(harness, sides, benchmarks)


def _resolution(harness: Harness, sides: list[Side], benchmarks: list[Test]) -> Finding:
    """The code is measured against a copy of itself, so all that differs is noise."""
    sample = benchmarks[:: math.ceil(len(benchmarks) / SAMPLED_BENCHMARKS)]
    watch = Stopwatch()
    analysis = compare(harness, sides, sample, Goal("Measuring the noise"))
    findings = analysis.findings(THROUGHPUT)
    if not findings:
        failure = next((series.failure for series in analysis.measurement.series if series.failure), None)
        return "problem", f"No benchmark could be timed{f': one {failure.cause}' if failure else ''}."
    pair_seconds = watch.seconds / max(len(finding.logs) for finding in findings)
    pairs = int(min(max(default_budget(len(sample)) / pair_seconds, LOOKS[0]), LOOKS[-1]))
    limits = {
        finding.name: smallest_detectable(finding.logs, pairs, len(benchmarks), finding.threshold)
        for finding in findings
    }
    typical = statistics.median(limits.values())
    noisiest = max(limits, key=lambda name: limits[name])
    return (
        "ok" if limits[noisiest] <= 0.03 else "warning",
        f"Within the default budget, this machine can resolve a change of about {typical:.1%} "
        f"({limits[noisiest]:.1%} in {short(noisiest)}, the noisiest of {len(limits)} tried).",
    )
