"""Reads one benchmark in the processes of one block: short batches that take turns."""

import contextlib
import math
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ..worker import messages
from ..worker.explanation import Explain, Explanation
from ..worker.footprint import polling_children
from ..worker.messages import Batch, Cause, Ended, Failure, FirstCall, Footprint, Inspection, Peak, Ready, Timing
from .evidence import BASE, CANDIDATE, WIRED, LongRun, Reading, Strategy, Task
from .pacing import UNEQUAL_FROM, Tally, Turn, have_lasted, seconds_filled
from .planner import suits_shared_core
from .worker import Worker, WorkerFailed

# Short enough that most batches escape every interruption, so that their median does.
BATCH_SECONDS = 0.0003
# Long enough for the kernel, or for Python's threads, to switch several times.
SWITCHING_BATCH_SECONDS = 0.024
# A core changes its speed by half within milliseconds. Totals scatter half as much at 1.5 ms as at 5 ms, but each batch
# costs 0.5 ms more.
LONG_RUN_BATCH_SECONDS = 0.0025
USUAL_TURNS, MOST_TURNS = 40, 200
# More batches are cheaper than another block, so they go on until their ratio is known this well.
WANTED_ERROR = 0.007
# Batches are worth about as much time as it took to get to them, within these bounds for each version.
LEAST_SECONDS, MOST_SECONDS = 0.012, 0.1
# Where another block would cost far more than that, batches that scatter get this share of the cost, up to a limit.
SHARE_OF_SET_UP, MOST_SECONDS_AFTER_SET_UP = 0.5, 1.0
LEAST_LONG_RUN_ROUNDS = 5
LONG_RUN_SLICES = 50
# A long run that has grown a process this much has shown enough, and must not exhaust the machine.
MOST_GROWTH_BYTES = 256 << 20
# Without a budget, a benchmark is given up if one call takes this long on the base. A verdict would need dozens.
LONGEST_CALL_SECONDS = 20.0


class _Aborted(Exception):
    pass


def turn_orders(versions: list[str], chance: random.Random) -> Iterator[list[str]]:
    """Each order is followed by its reverse, so that no version gains by its place or by drift."""
    order = list(versions)
    while True:
        yield order
        yield order[::-1]
        order = chance.sample(order, len(order))


def _agree(turns: list[Turn]) -> bool:
    """Goes by how far the ratios scatter, never by where they lie, so stopping favours no version."""
    seconds = ([max(each.undisturbed, 1e-12) for _, each in sorted(turn.items())] for turn in turns)
    logs = [math.log(each[-1] / each[0]) for each in seconds]
    middle = statistics.median(logs)
    # The standard error of a median, from the median deviation.
    error = 1.86 * statistics.median(abs(log - middle) for log in logs) / math.sqrt(len(logs))
    return len(logs) > 1 and error <= WANTED_ERROR


class Interleaver:
    def __init__(
        self,
        workers: Mapping[str, Worker],
        task: Task,
        core: int | None,
        can_share_core: bool,
        patience: Callable[[float | None], float],
        longest_wait: float | None,
        seconds_left: Callable[[], float],
        has_tripped: Callable[[], bool],
        share_of_start: float,
    ) -> None:
        """`share_of_start` is this benchmark's part of the seconds that it took to start the block's processes."""
        self._share_of_start = share_of_start
        self._has_tripped = has_tripped
        self._seconds_left = seconds_left
        self._workers = workers
        self._task = task
        self._core = core if task.strategy in (Strategy.INTERLEAVED, Strategy.SHARED_CORE) else None
        self._spare_core = core
        self._can_share_core = can_share_core and len(workers) > 1
        self._at_once = task.strategy is Strategy.SHARED_CORE and self._can_share_core
        self._patience = patience
        self._chance = random.Random()
        self._orders = turn_orders(list(workers), self._chance)
        self._in_call: set[str] = set()
        self._failures: dict[str, Failure] = {}
        self._unreported: dict[str, list[float]] = {version: [] for version in workers}
        # For any answer about this benchmark, in this block or an earlier one.
        self.longest_wait = longest_wait
        self._rounds_left = math.inf
        self._tallies = dict.fromkeys(workers, Tally())
        self._readings: dict[str, Reading] = {}

    @property
    def _costs(self) -> dict[str, float]:
        """The least that a round has taken on each version. One slow batch must not set their sizes apart."""
        return {version: tally.best for version, tally in self._tallies.items()}

    def read(
        self, loading: Mapping[str, Footprint], following: str | None, observed: bool
    ) -> dict[str, Reading | Failure]:
        """Leaves every worker that still lives ready for the next benchmark."""
        with contextlib.suppress(_Aborted):
            self._begin(loading, following)
            self._measure(observed)
        return self._finish()

    def explain(self, loading: Mapping[str, Footprint], orders: Mapping[str, Explain] | None) -> dict[str, Any]:
        """Each version's profile: of its start-up without `orders`. Nothing if a version fails."""
        found: dict[str, Any] = {}
        with contextlib.suppress(_Aborted):
            self._begin(loading, None)
            firsts = self._ask(lambda _: messages.CallFirst(inspect=False), FirstCall, at_once=True)
            found = {version: first.explanation for version, first in firsts.items()}
            found = self._ask(orders.__getitem__, Explanation) if orders else found
        self._finish()
        return found if all(found.values()) else {}

    def _begin(self, loading: Mapping[str, Footprint], following: str | None) -> None:
        order = messages.Begin(self._task.benchmark.test.id, following, self._task.as_written)
        ready = self._ask(lambda _: order, Ready, at_once=True)
        self._readings = {version: Reading(ready[version], loading[version]) for version in self._workers}
        self._ready = ready[next(iter(ready))]
        if not self._task.repeatable:
            self._rounds_left = min(each.limit or 1 for each in ready.values())

    def _measure(self, observed: bool) -> None:
        task = self._task
        if task.close_look:
            orders = {each: messages.LookClosely(each == CANDIDATE and task.repeatable) for each in self._workers}
            self._add(first=self._ask(orders.__getitem__, FirstCall, at_once=True))
            return
        if task.traced and not task.repeatable:
            self._trace()
            return
        firsts = self._ask(lambda _: messages.CallFirst(task.inspected), FirstCall, at_once=observed)
        self._add(first=firsts)
        self._rounds_left -= 1
        if not task.timed or self._has_tripped() or any(first.lazy for first in firsts.values()):
            return
        if self._rounds_left <= 0 or (not task.repeatable and any(each.used_up_input for each in firsts.values())):
            self._add(batches={version: () if observed else (first.timing,) for version, first in firsts.items()})
            return
        if task.long_seconds:
            self._weigh(settle=True)
        self._run_batches(firsts, observed)
        if task.inspected and task.repeatable:
            self._add(inspection=self._ask(lambda _: messages.Inspect(), Inspection, at_once=True))
        if task.long_seconds:
            self._run_long()
        if task.traced:
            self._trace()

    def _run_batches(self, firsts: Mapping[str, FirstCall], observed: bool) -> None:
        warm_up, crowded = self._warm_up(), False
        is_short = max(self._costs.values()) < SWITCHING_BATCH_SECONDS
        has_free_threads = self._core is None and any(each.has_threads for each in firsts.values())
        if has_free_threads and is_short and self._task.repeatable:
            warm_up.append(self._turn(self._rounds_for(SWITCHING_BATCH_SECONDS)))
            crowded = any(timing.parallel for timing in warm_up[-1].values())
        # A long call needs no warm-up, and is too dear to waste.
        is_warm_up_a_sample = not is_short or self._rounds_left <= 0
        if self._task.strategy is Strategy.FIRST_LOOK:
            needs_cores = any(each.blocked or each.parallel for each in warm_up[-1].values())
            self._core = None if needs_cores else self._spare_core
            if self._can_share_core and self._rounds_left > 0:
                self._at_once = suits_shared_core(self._columns(warm_up).values(), own_timer=self._ready.own_timer)
                is_warm_up_a_sample &= not self._at_once

        is_switching = crowded or self._at_once
        self._batch_seconds = SWITCHING_BATCH_SECONDS if is_switching else LONG_RUN_BATCH_SECONDS
        set_up = min(first.footprint.seconds for first in firsts.values())
        most = min(max(MOST_SECONDS, SHARE_OF_SET_UP * set_up), MOST_SECONDS_AFTER_SET_UP)
        # Watching a set-up slows it down, so its time then says little about a block's cost.
        usual = min(max(LEAST_SECONDS, (self._share_of_start + (0 if observed else set_up)) / 4), MOST_SECONDS)
        seconds = 4 * SWITCHING_BATCH_SECONDS if crowded else usual
        rounds = self._rounds_for(
            SWITCHING_BATCH_SECONDS if is_switching else max(BATCH_SECONDS, seconds / USUAL_TURNS)
        )
        turns = [warm_up.pop()] if is_warm_up_a_sample else []
        while self._rounds_left > 0 and not self._is_enough(turns, rounds, seconds, most):
            turns.append(self._turn(rounds))
        self._add(warm_up=self._columns(warm_up), batches=self._columns(turns), crowded=dict.fromkeys(firsts, crowded))

    def _is_enough(self, turns: list[Turn], rounds: Mapping[str, int], seconds: float, most: float) -> bool:
        lasted = partial(have_lasted, tallies=self._tallies, turns=turns, rounds=rounds)
        is_filled = len(turns) >= USUAL_TURNS or lasted(seconds)
        # An even number, so that the order is balanced, unless that would take long.
        is_balanced = len(turns) % 2 == 0 or self._at_once or lasted(2 * SWITCHING_BATCH_SECONDS)
        return is_filled and is_balanced and (len(turns) >= MOST_TURNS or lasted(most) or _agree(turns))

    def _warm_up(self) -> list[Turn]:
        """Batches that find out how many rounds fill one. The first call can't tell: it may import or compile."""
        turns, rounds = [], dict.fromkeys(self._workers, 1)
        while True:
            turns.append(self._turn(rounds))
            wanted = self._rounds_for(BATCH_SECONDS)
            is_known = len(turns) > 1 or min(self._costs.values()) >= SWITCHING_BATCH_SECONDS
            is_full = all(wanted[version] < 2 * count for version, count in rounds.items())
            if (is_known and is_full) or self._rounds_left < 2 * max(wanted.values()):
                return turns
            rounds = wanted

    def _run_long(self) -> None:
        """Until the fastest version has filled the time and all have made the calls that the test asks for."""
        ready = self._ready
        turns: list[Turn] = []
        quarters: list[dict[str, Footprint]] = []
        # Of random length, or a cost that comes every so many calls would be cut off alike in every block.
        stretch = self._chance.uniform(1, 1.2)
        least = max(LEAST_LONG_RUN_ROUNDS + self._chance.randrange(2), ready.least_rounds)
        rounds = self._rounds_for(self._batch_seconds)
        start = [worker.resident() for worker in self._workers.values()]
        while self._rounds_left > 0:
            asked = seconds_filled(self._tallies, [], rounds) / ready.least_seconds if ready.least_seconds else math.inf
            filled = min(seconds_filled(self._tallies, turns, rounds) / self._task.long_seconds, asked) / stretch
            growth = max(each.resident() - size for each, size in zip(self._workers.values(), start, strict=True))
            made = min(tally.rounds for tally in self._tallies.values())
            progress = max(min(filled, made / least), growth / MOST_GROWTH_BYTES)
            if progress >= 1:
                break
            if int(4 * progress) > len(quarters):
                quarters.append(self._weigh(settle=False))
            turns.append(self._turn(rounds, LONG_RUN_SLICES))
        quarters.append(self._weigh(settle=False))
        batches, weights, end = self._columns(turns), self._columns(quarters), self._weigh(settle=True)
        self._add(long_run={version: LongRun(batches[version], weights[version], end[version]) for version in end})

    def _weigh(self, *, settle: bool) -> dict[str, Footprint]:
        if WIRED in self._workers:  # Its memory is compared with nothing.
            return {WIRED: Footprint()}
        return self._ask(lambda _: messages.Weigh(settle, self._task.repeatable), Footprint, at_once=True)

    def _trace(self) -> None:
        with contextlib.ExitStack() as stack:
            # memray sees nothing in another process.
            polls = {
                version: stack.enter_context(polling_children(worker.pid)) if self._may_have_children(version) else []
                for version, worker in self._workers.items()
            }
            peaks = self._ask(lambda _: messages.Trace(), Peak, at_once=True)
        for version, peak in peaks.items():
            if peak.tracer != messages.SYSTEM_TRACER:
                children, growth = map(max, zip((peak.children, 0), *polls[version], strict=True))
                peaks[version] = replace(peak, size=peak.size + growth, children=children)
        self._add(peak=peaks)

    def _may_have_children(self, version: str) -> bool:
        reading = self._readings[version]
        return not reading.first or any(t.parallel or t.helpers for t in (reading.first.timing, *reading.later_calls))

    def _rounds_for(self, seconds: float) -> dict[str, int]:
        costs, dearest = self._costs, max(self._costs.values())
        counts_rounds = self._ready.limit is not None or self._ready.has_round_setup
        if counts_rounds or dearest < UNEQUAL_FROM * min(costs.values()):
            costs = dict.fromkeys(costs, dearest)
        # One batch runs the test anew at most once, since its set-up may take far longer than its rounds. Where each
        # round needs a new run, its cost holds the set-up already.
        most = limit if (limit := self._ready.limit or 1) > 1 else sys.maxsize
        return {version: min(max(1, round(seconds / cost)), most) for version, cost in costs.items()}

    def _turn(self, rounds: Mapping[str, int], slices: int = 1) -> Turn:
        most = int(min(max(rounds.values()), self._rounds_left))
        turn = self._ask(lambda each: Batch(min(rounds[each], most), self._core, slices), Timing, at_once=self._at_once)
        self._rounds_left -= most
        for version, timing in turn.items():
            self._tallies[version] = self._tallies[version].plus(min(rounds[version], most), timing.effort)
        # The wall clock ran for all of them. Should a version begin to use threads, the next block will not share.
        return {v: replace(each, seconds=each.undisturbed) for v, each in turn.items()} if self._at_once else turn

    def _ask[Reply](
        self,
        command_for: Callable[[str], messages.Command],
        kind: type[Reply],
        *,
        at_once: bool = False,
        only: list[str] | None = None,
    ) -> dict[str, Reply]:
        order = only or (next(self._orders) if kind is Timing else list(self._workers))
        order = sorted(order, key=BASE.__ne__) if at_once and kind is not Timing else order
        replies: dict[str, Reply] = {}
        for version in order if at_once else ():
            self._workers[version].send(command_for(version))
        for version in order:
            worker, started = self._workers[version], time.perf_counter()
            if not at_once:
                worker.send(command_for(version))
            try:
                replies[version] = reply = worker.expect(kind, *self._limits(version, kind))
            except WorkerFailed as error:
                self._failures[version] = error.failure
                self._in_call.discard(version)
                continue
            self._in_call.add(version)
            waited = time.perf_counter() - started
            self.longest_wait = max(waited, self.longest_wait or 0.0)
            if isinstance(reply, Timing) and not at_once:
                self._unreported[version].append(waited - reply.span)
        if self._failures:
            raise _Aborted
        return replies

    def _limits(self, version: str, kind: type) -> tuple[float, float]:
        """Seconds after which a version has hung, and after which the budget has ended."""
        # The base sets the pace, and tracing slows a call down by any amount.
        is_traced = kind in (Peak, Explanation, Footprint) or self._task.close_look
        patience = self._patience(None if version == BASE or is_traced else self.longest_wait)
        left = self._seconds_left()
        if any(each.cause is Cause.OVER_BUDGET for each in self._failures.values()):
            return patience, 0.0
        is_uncapped_call = left == math.inf and version == BASE and kind is FirstCall and not is_traced
        return patience, LONGEST_CALL_SECONDS if is_uncapped_call and self._task.timed else left

    def _finish(self) -> dict[str, Reading | Failure]:
        was_aborted, remaining = bool(self._failures), [each for each in self._workers if each in self._in_call]
        if remaining:
            with contextlib.suppress(_Aborted):
                ended = self._ask(lambda _: messages.Finish(), Ended, at_once=True, only=remaining)
                self._add(recorded={version: each.recorded for version, each in ended.items()})
                self._add(unreported={version: tuple(gaps) for version, gaps in self._unreported.items()})
        return {**self._failures} if was_aborted or self._failures else {**self._readings}

    def _add(self, **fields: Mapping[str, Any]) -> None:
        for version, reading in self._readings.items():
            self._readings[version] = replace(reading, **{name: each[version] for name, each in fields.items()})

    def _columns[Reply](self, rows: list[dict[str, Reply]]) -> dict[str, tuple[Reply, ...]]:
        return {version: tuple(row[version] for row in rows) for version in self._workers}
