"""Chooses the next blocks from the evidence and the open questions. Pure."""

import enum
import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..stats.sequential import LOOKS
from ..worker.messages import Cause, Timing
from .evidence import BASE, CANDIDATE, Benchmark, BlockPlan, Evidence, History, Reading, Strategy, Task

# Calls this long are interrupted too often to be timed in turns.
SHARED_CORE_FROM_SECONDS = 0.0025
# Blocks that give no sample, as when a test records a metric only now and then, must not go on for ever.
MOST_ESSENTIAL_BLOCKS, MOST_OPTIONAL_BLOCKS = 8 * LOOKS[0], 2 * LOOKS[-1]


class Need(enum.Enum):
    # Only whether the benchmark passes.
    RUN = enum.auto()
    TIME = enum.auto()
    MEMORY = enum.auto()
    LONG_RUN = enum.auto()
    RESULTS = enum.auto()
    # Its results again, with the seed of its first block.
    REPLAY = enum.auto()
    CLOSE_LOOK = enum.auto()
    # Whether its long run trips a wire.
    REACH = enum.auto()


class Urgency(enum.Enum):
    # Every verdict needs it, so only a cap stops it.
    ESSENTIAL = enum.auto()
    # While it is open, the verdict is `inconclusive`.
    DECISIVE = enum.auto()
    # It would only make a row more exact.
    OPTIONAL = enum.auto()


class Kind(NamedTuple):
    """The budget ends for one kind of question at a time."""

    holdout: bool
    urgency: Urgency


@dataclass(frozen=True)
class Question:
    """What a verdict still lacks: so many more blocks that read this of these benchmarks, side by side."""

    benchmarks: tuple[Benchmark, ...]
    versions: tuple[str, ...]
    need: Need
    blocks: int = 1
    urgency: Urgency = Urgency.ESSENTIAL
    long_seconds: float = 0.0

    @property
    def kind(self) -> Kind:
        return Kind(self.benchmarks[0].test.holdout, self.urgency)

    @property
    def essential(self) -> bool:
        return self.urgency is Urgency.ESSENTIAL


def plan(evidence: Evidence, questions: Iterable[Question], lanes: int, chance: random.Random) -> list[BlockPlan]:
    asked: dict[Benchmark, list[Question]] = defaultdict(list)
    for question in questions:
        for benchmark in question.benchmarks:
            need = question.need
            entries = evidence.of(benchmark, close_looks=need is Need.CLOSE_LOOK, wired=need is Need.REACH).entries
            had = sum(entry.block.plan.essential == question.essential for entry in entries)
            if had < (MOST_ESSENTIAL_BLOCKS if question.essential else MOST_OPTIONAL_BLOCKS):
                asked[benchmark].append(question)
    # How to run a benchmark is learnt from one block, so a new one, or one that just failed, gets no more at first.
    unknown = {each: own for each, own in asked.items() if _is_unknown(evidence.of(each)) and not _are_wired(own)}
    long_run_places = _spread_long_runs(evidence, asked, min(lanes, LOOKS[0] - 1))
    slots: dict[tuple[int, bool, int, int, int], dict[Benchmark, list[Question]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for benchmark, own in (unknown or asked).items():
        history = evidence.of(benchmark)
        for question in own:
            places = range(1 if unknown else question.blocks if question.essential else max(question.blocks, lanes))
            if not unknown and _is_one_long_run(question):
                places = long_run_places.get(benchmark, places)
            replayed = history.samples((BASE, CANDIDATE))[0].block.plan.seed if question.need is Need.REPLAY else 0
            for place in places:
                apart = question.need.value if question.need in (Need.RUN, Need.CLOSE_LOOK, Need.REACH) else 0
                key = (place, benchmark.test.holdout, benchmark.edition.value, apart, replayed)
                slots[key][benchmark].append(question)
    plans = []
    for number, key in enumerate(sorted(slots), max((block.plan.number + 1 for block in evidence.blocks), default=0)):
        plans.append(_block(evidence, slots[key], number, seed=key[-1] or chance.randrange(1, 1 << 32)))
    return plans


def _is_unknown(history: History) -> bool:
    return not history.was_observed or bool(history.entries[-1].failures)


def _are_wired(questions: Iterable[Question]) -> bool:
    return all(question.need is Need.REACH for question in questions)


def _is_one_long_run(question: Question) -> bool:
    return question.need in (Need.LONG_RUN, Need.REACH) and question.blocks == 1 and question.essential


def _spread_long_runs(
    evidence: Evidence, asked: Mapping[Benchmark, list[Question]], lanes: int
) -> dict[Benchmark, range]:
    """Long runs are most of a verdict's time, so lanes share them. For each, which of the round's blocks make it."""
    is_repeated = {}
    for benchmark, own in asked.items():
        if seconds := [question.long_seconds for question in own if _is_one_long_run(question)]:
            again = any(0 < max(seconds) <= entry.task.long_seconds for entry in evidence.of(benchmark).entries)
            # A mean of several benchmarks takes its sample from a block that holds them all.
            if not again or all(len(question.benchmarks) == 1 for question in own):
                is_repeated[benchmark] = again
    # One that is in doubt may well need yet another, which costs no time on a lane that would be idle.
    return {
        benchmark: range(index % lanes, lanes, len(is_repeated) if again else lanes)
        for index, (benchmark, again) in enumerate(is_repeated.items())
    }


def _block(evidence: Evidence, asked: dict[Benchmark, list[Question]], number: int, seed: int) -> BlockPlan:
    questions = [question for own in asked.values() for question in own]
    versions = sorted({version for question in questions for version in question.versions})
    lead = number % len(versions)  # Each version starts first equally often.
    histories = [evidence.of(benchmark, wired=_are_wired(questions)) for benchmark in asked]
    tasks = tuple(map(_task, asked, histories, asked.values(), strict=True))
    block = BlockPlan(
        number,
        (*versions[lead:], *versions[:lead]),
        tasks,
        seed,
        observed=any(task.timed and not history.was_observed for task, history in zip(tasks, histories, strict=True)),
        essential=any(question.essential for question in questions),
    )
    # Data that was set up on another core is slower to reach for several calls, on one side only.
    has_helpers = any(_has_helpers(reading) for history in histories for reading in history.readings)
    return replace(block, pinned_from_start=not (block.needs_the_machine or block.is_wired or has_helpers))


def _task(benchmark: Benchmark, history: History, questions: Sequence[Question]) -> Task:
    needs, is_new = {question.need for question in questions}, not history.was_observed
    timed, repeatable = needs != {Need.RUN}, not history.has_met(Cause.NOT_REPEATABLE)
    is_wired, long_seconds = _are_wired(questions), max(question.long_seconds for question in questions)
    return Task(
        benchmark,
        _strategy(benchmark, history),
        timed=timed,
        # A test that can't be repeated has one call to give: to its first look, else to memory, else to time.
        traced=Need.MEMORY in needs and (repeatable or not is_new),
        inspected=timed and not is_wired and (is_new or not needs.isdisjoint((Need.RESULTS, Need.REPLAY))),
        long_seconds=0.0 if _is_unknown(history) and not is_wired else long_seconds,
        close_look=Need.CLOSE_LOOK in needs,
        as_written=history.has_met(Cause.CUT_SHORT),
        repeatable=repeatable,
    )


def must_run_alone(history: History) -> bool:
    """It has failed twice beside other processes, and passed alone."""
    return sum(entry.task.strategy is not Strategy.EXCLUSIVE for entry in history.failed_entries) > 1


def _strategy(benchmark: Benchmark, history: History) -> Strategy:
    failed = history.failed_entries
    just_failed = bool(failed) and not any(
        entry.task.strategy is Strategy.EXCLUSIVE and not entry.failures
        for entry in history.entries[history.entries.index(failed[-1]) :]
    )
    if benchmark.test.exclusive or just_failed or must_run_alone(history):
        return Strategy.EXCLUSIVE
    timed = [
        entry for entry in history.entries if any(getattr(each, "batches", ()) for each in entry.readings.values())
    ]
    if not timed:
        return Strategy.FIRST_LOOK
    latest = [each for each in timed[-1].readings.values() if isinstance(each, Reading)]
    if any(map(_needs_other_cores, latest)):
        return Strategy.ALL_CORES
    always_computed = all(_only_computes(reading.batches) for reading in history.readings)
    if always_computed and suits_shared_core([each.batches for each in latest], own_timer=latest[0].ready.own_timer):
        return Strategy.SHARED_CORE
    return Strategy.INTERLEAVED


def suits_shared_core(batches_by_version: Collection[Sequence[Timing]], *, own_timer: bool) -> bool:
    longest = max(min(each.undisturbed / each.calls for each in batches) for batches in batches_by_version)
    return longest > SHARED_CORE_FROM_SECONDS and all(map(_only_computes, batches_by_version)) and not own_timer


def _only_computes(batches: Iterable[Timing]) -> bool:
    return not any(each.blocked or each.helpers or each.parallel for each in batches)


def _needs_other_cores(reading: Reading) -> bool:
    """It uses them, or waits for something that another block might be using too."""
    return reading.crowded or 2 * sum(each.blocked or each.parallel for each in reading.batches) > len(reading.batches)


def _has_helpers(reading: Reading) -> bool:
    first = reading.first.timing if reading.first else None
    return bool(first and first.parallel) or reading.ready.helpers or any(each.helpers for each in reading.batches)
