"""Samples pairs of processes until every benchmark is decided, or the budget ends."""

import contextlib
import getpass
import itertools
import os
import random
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import filelock

from ..result import MEMORY, THROUGHPUT, Progress
from ..stats.sequential import LOOKS, direction
from ..worker.messages import Test
from ..workspace.sides import Side
from .harness import Harness, Stopwatch
from .launcher import Launcher
from .measurement import Measurement
from .pairs import Pair
from .probes import open_probes, read_memory
from .proof import prove_origins
from .reach import prove_reach
from .rows import AGREEING_READINGS, IMPORT_SECONDS_ALLOWED, Analysis
from .series import Series

SECONDS_A_BENCHMARK = 4.0
LEAST_BUDGET = 20.0
# Pairs from one warm process share its hash seed and its address space, so it serves only a few.
PAIRS_A_LAUNCHER = 2
MAX_LANES = 2
# A side that is measured alone decides nothing, and only gives later ratios their scale.
PROCESSES_ALONE = 3


@dataclass(frozen=True)
class Goal:
    stage: str
    # The metrics that decide. Throughput and peak memory are always measured.
    metrics: tuple[str, ...] = (THROUGHPUT, MEMORY)
    # Whether their means over all benchmarks must be decided too.
    combined: bool = False
    # A metric and a log of its ratio: go on until the mean is better, or that much gain is ruled out.
    gain_in_question: tuple[str, float] | None = None
    # Benchmarks that other measurements add to the same verdict.
    others: int = 0
    # Only find out whether the benchmarks run.
    once: bool = False


def default_budget(benchmarks: int) -> float:
    return max(LEAST_BUDGET, SECONDS_A_BENCHMARK * benchmarks)


def compare(harness: Harness, sides: list[Side], tests: list[Test], goal: Goal) -> Analysis:
    """Measure `tests`, all dev or all hold-out, on two sides or on one alone."""
    series = [Series(test, test.exclusive) for test in tests]
    measurement = Measurement(sides, series, holdout=any(test.holdout for test in tests))
    timed_metrics = max(1, sum(metric != MEMORY for metric in goal.metrics))
    family = (len(tests) + goal.others + goal.combined) * timed_metrics
    with (
        _machine_to_ourselves(harness),
        contextlib.closing(_Engine(harness, measurement, goal, family)) as engine,
    ):
        engine.run()
    prove_origins(harness.project, measurement.sides, measurement.audits)
    return engine.analysis


def _machine_to_ourselves(harness: Harness) -> contextlib.AbstractContextManager[object]:
    lock = filelock.FileLock(Path(tempfile.gettempdir(), f"pytest-arbor-{_user()}.lock"))
    try:
        return lock.acquire(timeout=0)
    except filelock.Timeout:
        harness.on_progress(Progress("Waiting for another measurement on this machine"))
        return lock.acquire()


def _user() -> object:
    return getpass.getuser() if sys.platform == "win32" else os.getuid()


class _Engine:
    def __init__(self, harness: Harness, measurement: Measurement, goal: Goal, family: int) -> None:
        self._harness = harness
        self._measurement = measurement
        self._goal = goal
        self.analysis = Analysis(measurement, harness.settings.threshold, family)
        self._watch = Stopwatch()
        self._default_budget = default_budget(len(measurement.series))
        self._past_first_look = False
        self._launchers: dict[int, Launcher] = {}
        self._numbers = itertools.count()

    def run(self) -> None:
        measurement = self._measurement
        if not self._goal.once:  # The second lane's warms up on the core that the first pair leaves idle.
            self._launchers = {lane: self._harness.launcher() for lane in range(min(len(_cores()), MAX_LANES))}
        self._sample_up_to(1, measurement.series)
        # Before the budget is spent on sides that may not be running their own code.
        prove_origins(self._harness.project, measurement.sides, measurement.audits)
        if self._goal.once:
            return
        loaded = [{name for audit in audits for name in audit.standard} for audits in measurement.audits.values()]
        self._harness.warm_modules = set.intersection(*loaded) if loaded else set()
        self._read_memory()
        prove_reach(self._harness.project, measurement.sides, measurement.comparable)
        undecided = measurement.comparable
        if len(measurement.sides) == 1:
            self._sample_up_to(PROCESSES_ALONE, undecided)
            return
        for look in LOOKS:
            self._sample_up_to(look, undecided)
            self._past_first_look = True
            undecided = self._undecided()
            if not undecided or not self._has_time():
                break
        measurement.out_of_time = bool(undecided)

    def close(self) -> None:
        for launcher in self._launchers.values():
            launcher.close()
        if self._harness.budget is not None:
            self._harness.budget -= self._watch.seconds

    def _has_time(self) -> bool:
        if self._harness.budget is not None:
            return self._watch.seconds < self._harness.budget
        return not self._past_first_look or self._watch.seconds < self._default_budget

    def _read_memory(self) -> None:
        chosen = self._measurement.comparable
        with open_probes(self._harness, self._measurement, chosen) as probes:
            for done, series in enumerate(chosen):
                self._harness.on_progress(Progress(f"{self._goal.stage}: memory", done, len(chosen)))
                settled = partial(self.analysis.memory_is_settled, series)
                read_memory(probes, series, settled, partial(self._has_time_for_memory, series, Stopwatch()))
                if self._may_remember(series) and (counts := probes.read(series, count_steps=True)):
                    series.steps = counts[0].steps, counts[1].steps
        # Peaks that vary can raise a false alarm too, so they take their share of the rate.
        varying = sum(len(series.probes) > AGREEING_READINGS for series in chosen)
        self.analysis = replace(self.analysis, family=self.analysis.family + varying)

    def _may_remember(self, series: Series) -> bool:
        """Whether the first pair showed a gain that could come from remembering answers."""
        exempt = series.fresh or series.spent or series.test.cached
        if exempt or not (series.is_comparable and series.samples and self._has_time()):
            return False
        base, candidate = series.samples[0].seconds
        return base > candidate * (1.0 if self._goal.combined else 1.5)

    def _has_time_for_memory(self, series: Series, watch: Stopwatch) -> bool:
        return self._has_time() and (len(series.probes) < LOOKS[0] or watch.seconds < SECONDS_A_BENCHMARK / 2)

    def _undecided(self) -> list[Series]:
        analysis, comparable = self.analysis, self._measurement.comparable
        metrics = [metric for metric in self._goal.metrics if metric != MEMORY] or [THROUGHPUT]
        if self._goal.combined and not all(map(self._mean_is_decided, metrics)):
            return comparable
        return [
            series
            for series in comparable
            if len(series.samples) < LOOKS[0]
            or any(found and not found.settled for found in (analysis.finding(series, each) for each in metrics))
        ] or (comparable if self._import_is_in_doubt() else [])

    def _mean_is_decided(self, metric: str) -> bool:
        mean = self.analysis.overall(metric)
        if mean is None:
            return True
        if self._goal.gain_in_question and self._goal.gain_in_question[0] == metric:
            gain = mean.estimate if mean.higher_is_better else mean.estimate.mirrored()
            return direction(gain, mean.threshold) == "higher" or gain.high < self._goal.gain_in_question[1]
        return mean.settled

    def _import_is_in_doubt(self) -> bool:
        """Import time seems to break or repair a guard, but not yet beyond doubt."""
        rows = self.analysis.import_rows() if self._goal.combined else []
        return any(
            row.change not in ("better", "worse") and abs(row.candidate - row.base) > IMPORT_SECONDS_ALLOWED * 1e3
            for row in rows
            if row.metric != MEMORY
        )

    def _sample_up_to(self, count: int, chosen: list[Series]) -> None:
        def lacking(more: int = 0) -> list[Series]:
            return [each for each in chosen if each.is_comparable and len(each.samples) + more < count]

        while lacking() and self._has_time():
            self._report(chosen)
            cores = _cores()
            lanes = 1 if any(each.needs_the_machine for each in lacking()) else min(len(cores), MAX_LANES)
            pairs = [
                partial(self._sample, lane, cores[lane], lacking(lane), next(self._numbers))
                for lane in range(lanes)
                if lacking(lane)
            ]
            self._harness.together(*pairs)

    def _sample(self, lane: int, core: int | None, chosen: list[Series], number: int) -> None:
        launcher = self._launchers.get(lane)
        if launcher is None or launcher.uses >= PAIRS_A_LAUNCHER:
            if launcher:
                launcher.close()
            launcher = self._launchers[lane] = self._harness.launcher()
        launcher.uses += 1
        Pair(self._harness, self._measurement, launcher, core, self._has_time).sample(chosen, number)

    def _report(self, undecided: list[Series]) -> None:
        total = len(self._measurement.series)
        pairs = max(len(series.samples) for series in self._measurement.series)
        self._harness.on_progress(Progress(self._goal.stage, total - len(undecided), total, f"pair {pairs + 1}"))


def _cores() -> list[int | None]:
    """In random order. Where a process can't be pinned, there is one lane."""
    if sys.platform != "linux":
        return [None]
    cores = sorted(os.sched_getaffinity(0))
    return list(random.SystemRandom().sample(cores, len(cores)))
