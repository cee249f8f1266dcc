"""One benchmark in one pair of processes: short batches that take turns."""

import contextlib
import math
import sys
import time
from dataclasses import dataclass

from ..worker.messages import Batch, Begin, Ended, Finish, Ready, Timing
from .harness import Harness, Stopwatch
from .series import Reading, Series
from .worker import Worker, WorkerFailed, failure_of

# Short enough that most batches escape every interruption, so that their median does.
BATCH_SECONDS = 0.0003
MAX_TURNS = 40
MAX_ROUNDS = 1_000_000
# A call this long warms itself up, and one this long may not be worth making twice.
SELF_WARMING_SECONDS = 0.01
LONG_CALL_SECONDS = 0.05
# Calls this long share a core, in batches long enough for the kernel to alternate them several times.
SHARING_FROM_SECONDS = 0.0025
SHARED_BATCH_SECONDS = 0.024
LEAST_TURNS = 12
MOST_SECONDS_AFTER_SET_UP = 0.1
# A pedantic test's rounds may differ, so all of them are timed if they take no longer than this.
ALL_ROUNDS_SECONDS = 0.25
CROWDED_TURNS = 4
_BATCHES_DIFFER_FROM = 2


@dataclass(frozen=True)
class Plan:
    core: int | None
    # The time that each side may spend on a benchmark's batches.
    seconds: float
    inspect: bool
    base_first: bool


class _Spent(Exception):
    """A test that is timed whole failed when it was run again."""


class Turns:
    def __init__(self, harness: Harness, workers: list[Worker], series: Series, plan: Plan) -> None:
        self._harness = harness
        self._workers = workers
        self._series = series
        self._plan = plan
        self._order = list(range(len(workers)))[:: 1 if plan.base_first else -1]
        self._in_call: list[Worker] = []
        self._core: int | None = None
        self._rounds_left = sys.maxsize
        self._stepped = False
        self._set_up_seconds = 0.0
        self._unreported: list[list[float]] = [[] for _ in workers]

    def measure(self, following: str | None) -> list[Reading]:
        """Raises WorkerFailed, and then leaves every worker that still lives ready for the next benchmark."""
        try:
            self._begin(following)
            readings = self._read()
            for reading, worker in zip(readings, self._workers, strict=True):
                reading.recorded = self._finish(worker).recorded
            return readings
        except WorkerFailed:
            for worker in list(self._in_call):
                with contextlib.suppress(WorkerFailed):
                    self._finish(worker)
            raise

    def _begin(self, following: str | None) -> None:
        for worker in self._workers:
            worker.send(Begin(self._series.test.id, following, all_rounds=self._series.all_rounds))
        watch, failures = Stopwatch(), []
        for worker in self._workers:
            limit = self._harness.patience(watch.seconds if self._in_call else None)
            try:
                ready = worker.expect(Ready, limit)
            except WorkerFailed as failure:
                failures.append(failure)
                continue
            self._in_call.append(worker)
            self._series.fresh, self._series.own_timer = ready.fresh, ready.own_timer
            self._series.pedantic = ready.limit is not None
            self._stepped = ready.stepped or self._series.pedantic
            self._rounds_left = min(self._rounds_left, ready.limit or sys.maxsize)
        self._set_up_seconds = watch.seconds
        self._note_wait(watch.seconds)
        if failures:
            raise failures[0]

    def _finish(self, worker: Worker) -> Ended:
        self._in_call.remove(worker)
        worker.send(Finish())
        ended = worker.expect(Ended, self._harness.settings.timeout)
        if ended.outcome != "passed":
            raise failure_of(worker.side, ended)
        return ended

    def _read(self) -> list[Reading]:
        inspect, once = self._plan.inspect, [1] * len(self._workers)
        first_is_typical = self._first_call_is_typical()
        if first_is_typical:
            self._choose_core([])
        # Otherwise not pinned: this is the call in which a thread pool would count the cores.
        firsts = self._turn(once, keep_result=True, inspect=inspect, shared=first_is_typical and self._can_share())
        readings = [Reading(first, [], gaps) for first, gaps in zip(firsts, self._unreported, strict=True)]
        self._series.spent |= any(first.spent for first in firsts)
        if self._rounds_left and not (any(first.lazy for first in firsts) or first_is_typical or self._series.spent):
            try:
                self._add_batches(readings)
                return readings
            except _Spent:
                self._series.spent = True
        for reading in readings:
            reading.batches = [reading.first]
        return readings

    def _add_batches(self, readings: list[Reading]) -> None:
        series, inspect = self._series, self._plan.inspect
        firsts, once = [reading.first for reading in readings], [1] * len(readings)
        self._choose_core(firsts)
        known = series.round_seconds if len(series.round_seconds) == len(once) else None
        costs = self._warm_up(known or self._costs(firsts, once))
        has_company = any(first.helpers or first.native_threads for first in firsts)
        if has_company and not series.samples and not series.pedantic:
            self._look_for_a_crowd(costs)
        shared = max(costs) > SHARING_FROM_SECONDS and self._can_share()
        rounds, turns = self._schedule(costs, long_batches=shared or series.crowded)
        for turn in range(turns):
            last = inspect and turn == turns - 1
            timings = self._turn(rounds, keep_result=last, inspect=last, shared=shared)
            for reading, timing in zip(readings, timings, strict=True):
                reading.batches.append(timing)
        series.round_seconds = self._costs(timings, rounds)

    def _look_for_a_crowd(self, costs: list[float]) -> None:
        if max(costs) < SHARED_BATCH_SECONDS / 2:
            timings = self._turn(self._rounds_for(costs, MAX_ROUNDS, SHARED_BATCH_SECONDS))
            if any(timing.parallel for timing in timings):
                self._series.crowded, self._core = True, None

    def _schedule(self, costs: list[float], *, long_batches: bool) -> tuple[list[int], int]:
        """The rounds in each side's batch, and the number of turns."""
        left = self._rounds_left
        # Batches are worth about as much time as it took to get to them.
        seconds = max(self._plan.seconds, min(self._set_up_seconds / 4, MOST_SECONDS_AFTER_SET_UP))
        wanted = SHARED_BATCH_SECONDS if long_batches else max(BATCH_SECONDS, seconds / MAX_TURNS)
        rounds = self._rounds_for(costs, max(1, left // 4), wanted)
        if self._series.pedantic and left * min(costs) <= ALL_ROUNDS_SECONDS:
            each = max(*rounds, math.ceil(left / MAX_TURNS))
            return [each] * len(rounds), left // each
        batch_seconds = max(cost * count for cost, count in zip(costs, rounds, strict=True))
        seconds = max(seconds, min(LEAST_TURNS * batch_seconds, SHARED_BATCH_SECONDS) + 1e-9)
        least = CROWDED_TURNS if self._series.crowded else 1
        turns = int(min(max(least, seconds / batch_seconds), MAX_TURNS, left // max(rounds)))
        return rounds, turns - turns % 2 if turns > 1 else turns

    def _warm_up(self, costs: list[float]) -> list[float]:
        """Unrecorded batches, until it is known how many rounds fill one."""
        while max(costs) < SELF_WARMING_SECONDS and self._rounds_left >= 4:
            rounds = self._rounds_for(costs, self._rounds_left // 4)
            costs = self._costs(self._turn(rounds), rounds)
            if max(self._rounds_for(costs, self._rounds_left // 4)) < 2 * max(rounds):
                break
        return costs

    def _first_call_is_typical(self) -> bool:
        """Whether the first pair showed long calls that take as long the first time as the second."""
        if not self._series.samples:
            return False
        pilot = self._series.samples[0]
        both = zip(pilot.first_seconds, pilot.seconds, strict=True)
        return all(later > LONG_CALL_SECONDS and abs(first / later - 1) < 0.1 for first, later in both)

    def _choose_core(self, timings: list[Timing]) -> None:
        """Both sides on one core, so that its speed cancels, unless that would hide a gain from others."""
        series = self._series
        alone = not series.needs_the_machine if series.samples else not any(each.blocked for each in timings)
        self._core = self._plan.core if alone and not any(each.parallel for each in timings) else None

    def _can_share(self) -> bool:
        return self._core is not None and len(self._workers) == 2 and self._series.only_computes

    def _costs(self, timings: list[Timing], rounds: list[int]) -> list[float]:
        return [
            max(timing.span / count if self._stepped or self._series.own_timer else _own_seconds(timing), 1e-9)
            for timing, count in zip(timings, rounds, strict=True)
        ]

    def _rounds_for(self, costs: list[float], most: int, seconds: float = BATCH_SECONDS) -> list[int]:
        # Equal counts keep the inputs and any state alike on both sides, so they differ only for a reason.
        if self._stepped or max(costs) < _BATCHES_DIFFER_FROM * min(costs):
            costs = [max(costs)] * len(costs)
        return [int(max(1, min(round(seconds / cost), most, MAX_ROUNDS))) for cost in costs]

    def _turn(
        self, rounds: list[int], *, keep_result: bool = False, inspect: bool = False, shared: bool = False
    ) -> list[Timing]:
        """One batch on each side.

        A long call can't be cut into batches, but the kernel can do that for us. When `shared`, both sides
        compute at once on one core, take turns every few milliseconds, and are each charged their CPU time.
        """
        series = self._series
        batches = [Batch(count, self._core, keep_result, inspect, watch_inputs=not series.samples) for count in rounds]
        timings: dict[int, Timing] = {}
        if shared:
            for index in self._order:
                self._workers[index].send(batches[index])
        failures = []
        for index in self._order:
            worker = self._workers[index]
            limit = self._harness.patience(series.longest_wait if timings or series.samples else None)
            started = time.perf_counter()
            if not shared:
                worker.send(batches[index])
            try:
                timings[index] = timing = worker.expect(Timing, limit)
            except WorkerFailed as failure:
                self._in_call.remove(worker)
                failures.append(failure)
                continue
            waited = time.perf_counter() - started
            self._note_wait(waited)
            if shared:
                # The wall clock ran for both. Should a side begin to wait, the next pair will not share.
                timing.seconds = timing.undisturbed
            else:
                self._unreported[index].append(waited - timing.span - timing.inspecting)
        if failures:
            raise failures[0]
        if not all(timing.calls for timing in timings.values()):
            raise _Spent
        self._order.reverse()
        self._rounds_left -= max(rounds)
        return [timings[index] for index in sorted(timings)]

    def _note_wait(self, seconds: float) -> None:
        self._series.longest_wait = max(seconds, self._series.longest_wait or 0.0)


def _own_seconds(timing: Timing) -> float:
    return (timing.seconds if timing.blocked else timing.undisturbed) / timing.calls
