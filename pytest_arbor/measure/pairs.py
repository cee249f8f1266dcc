"""One short-lived pair of processes, which gives each benchmark one sample."""

import contextlib
import random
from collections.abc import Callable

from ..worker.messages import Collected
from ..workspace.sides import Side
from .harness import Harness, Stopwatch
from .launcher import Launcher
from .measurement import Measurement
from .series import Reading, Sample, Series
from .turns import Plan, Turns
from .worker import Worker, WorkerFailed

# The first pairs also compare results and look for work left running.
INSPECTED_PAIRS = 4
# Batches are worth about as much time as starting their pair took, within these bounds for one benchmark.
LEAST_SECONDS, MOST_SECONDS = 0.005, 0.02
# What starting a pair takes before pytest begins to collect, roughly.
START_SECONDS = 0.1
# The first pair runs longer, to find costs that come only every so many calls. Where it does, all pairs do.
LONG_LOOK_SECONDS, LONG_LOOK_SECONDS_IN_ALL = 0.1, 0.5


class Pair:
    def __init__(
        self,
        harness: Harness,
        measurement: Measurement,
        launcher: Launcher,
        core: int | None,
        has_time: Callable[[], bool],
    ) -> None:
        self._harness = harness
        self._measurement = measurement
        self._launcher = launcher
        self._core = core
        self._has_time = has_time
        self._seed = random.SystemRandom().getrandbits(31)

    def sample(self, chosen: list[Series], number: int) -> None:
        """`number` counts the pairs of this measurement from 0. Which side leads alternates with it."""
        sides = self._measurement.sides
        side_by_side = [series for series in chosen if not series.exclusive]
        in_turn = [series for series in chosen if series.exclusive]
        for series, readings in self._read(sides, side_by_side, number):
            series.samples.append(Sample(readings[0], readings[-1]))
        alone: dict[Side, dict[str, Reading]] = {}
        for side in sides[:: -1 if number % 2 else 1]:
            alone[side] = {series.test.id: readings[0] for series, readings in self._read([side], in_turn, number)}
        for series in in_turn:
            if all(series.test.id in alone[side] for side in sides):
                series.samples.append(Sample(alone[sides[0]][series.test.id], alone[sides[-1]][series.test.id]))

    def _read(self, sides: list[Side], chosen: list[Series], number: int) -> list[tuple[Series, list[Reading]]]:
        if not chosen or not self._has_time():
            return []
        harness, measurement = self._harness, self._measurement
        scope, watch, found = measurement.scope_of(chosen), Stopwatch(), []
        # Data that was set up on another core is slower to reach for several calls, on one side only.
        core = self._core if all(series.keeps_to_one_core for series in chosen) else None
        with contextlib.ExitStack() as stack:
            started = {
                side: stack.enter_context(harness.worker(self._launcher, side, "time", scope, self._seed, core=core))
                for side in sides[:: -1 if number % 2 else 1]
            }
            workers = [started[side] for side in sides]
            chosen, start_seconds = self._await_collection(workers, chosen, watch, number)
            seconds = min(max(start_seconds / 2 / max(len(chosen), 1), LEAST_SECONDS), MOST_SECONDS)
            long_look = min(LONG_LOOK_SECONDS, LONG_LOOK_SECONDS_IN_ALL / max(len(chosen), 1))
            ids = [*(series.test.id for series in chosen[1:]), None]
            for series, following in zip(chosen, ids, strict=False):
                if not (all(worker.alive for worker in workers) and self._has_time()):
                    break
                allowed = LONG_LOOK_SECONDS if series.stalls else seconds if series.samples else max(seconds, long_look)
                plan = Plan(self._core, allowed, len(series.samples) < INSPECTED_PAIRS, base_first=number % 2 == 0)
                try:
                    found.append((series, Turns(harness, workers, series, plan).measure(following)))
                except WorkerFailed as failure:
                    measurement.note_failure(series, failure)
            finish_all(harness, measurement, workers)
        return found

    def _await_collection(
        self, workers: list[Worker], chosen: list[Series], watch: Stopwatch, number: int
    ) -> tuple[list[Series], float]:
        collections = await_collection(self._harness, self._measurement, workers, chosen, watch)
        if len(collections) == 2 and number:  # The first pair also compiles the code.
            self._measurement.import_seconds.append((collections[0].seconds, collections[1].seconds))
        return chosen, START_SECONDS + sum(each.seconds for each in collections)


def await_collection(
    harness: Harness, measurement: Measurement, workers: list[Worker], chosen: list[Series], watch: Stopwatch
) -> list[Collected]:
    """Removes from `chosen` what a side could not load, and notes that as its failure."""
    collections: list[Collected] = []
    for worker in workers:
        try:
            collected = worker.expect(Collected, harness.patience(watch.seconds if collections else None))
        except WorkerFailed as failure:
            for series in chosen:
                measurement.note_failure(
                    series, WorkerFailed(worker.side, f"does not import: it {failure.cause}", failure.details)
                )
            chosen.clear()
            break
        chosen[:] = measurement.drop_missing(chosen, worker, collected)
        collections.append(collected)
    return collections


def finish_all(harness: Harness, measurement: Measurement, workers: list[Worker]) -> None:
    for worker in workers:
        if worker.alive:
            with contextlib.suppress(WorkerFailed):
                worker.finish(harness.settings.timeout)
        measurement.keep_audits(worker)
