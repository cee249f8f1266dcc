"""Frozen records of what was run. A block is one sample: a new process for each version, taking turns."""

import enum
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..worker.messages import (
    Audit,
    Cause,
    Failure,
    FirstCall,
    Footprint,
    Inspection,
    Observed,
    Peak,
    Ready,
    Test,
    Timing,
)

# The names of two versions. Others, such as a node's parent, go by their id.
BASE, CANDIDATE = "(base)", "(candidate)"
# The candidate with tripwires on all that the change touched.
WIRED = "(wired)"
Pair = tuple[str, str]
_OUR_DOING = (Cause.OVER_BUDGET, Cause.CUT_SHORT, Cause.NOT_REPEATABLE)


class Edition(enum.Enum):
    """Whose tests the versions are given, where a change edits them."""

    BASE = enum.auto()
    CANDIDATE = enum.auto()
    EACH_ITS_OWN = enum.auto()
    # Those of a later commit than either.
    LATER = enum.auto()


class Strategy(enum.Enum):
    """How the versions of one block share the machine."""

    # Short batches that take turns on one core.
    INTERLEAVED = enum.auto()
    # Long calls that run at once on one core, so that the kernel makes them take turns.
    SHARED_CORE = enum.auto()
    # Batches that take turns with every core free, for code that waits or has threads or children.
    ALL_CORES = enum.auto()
    # One version after the other, never alive together.
    EXCLUSIVE = enum.auto()
    # Nothing is known yet, so the first calls get every core, and show whether the rest need them.
    FIRST_LOOK = enum.auto()


@dataclass(frozen=True, eq=False)
class Benchmark:
    test: Test
    edition: Edition = Edition.BASE


@dataclass(frozen=True)
class Task:
    """What one block is to read of one benchmark."""

    benchmark: Benchmark
    strategy: Strategy
    timed: bool = True
    traced: bool = False
    inspected: bool = False
    long_seconds: float = 0.0
    # In place of all that: every output of one call, however slow that is and whatever reading them changes.
    close_look: bool = False
    # Both are learnt from failures: see `Cause`.
    as_written: bool = False
    repeatable: bool = True


@dataclass(frozen=True)
class BlockPlan:
    number: int
    # In the order in which they start.
    versions: tuple[str, ...]
    tasks: tuple[Task, ...]
    # For hashes and for the `random` module.
    seed: int
    observed: bool = False
    pinned_from_start: bool = False
    # No verdict is possible without it, so the default budget does not stop it.
    essential: bool = True

    @property
    def needs_the_machine(self) -> bool:
        strategies = {task.strategy for task in self.tasks}
        if self.is_wired:  # Its timings are not used.
            return Strategy.EXCLUSIVE in strategies
        return not strategies <= {Strategy.INTERLEAVED, Strategy.SHARED_CORE}

    @property
    def is_wired(self) -> bool:
        return WIRED in self.versions


@dataclass(frozen=True)
class LongRun:
    batches: tuple[Timing, ...]
    # Growth since the first call: after each quarter of the run, and then after a garbage collection.
    quarters: tuple[Footprint, ...]
    end: Footprint


@dataclass(frozen=True)
class Reading:
    """One benchmark in one process."""

    ready: Ready
    # What importing and collecting cost. The benchmarks of one process share this very object.
    loading: Footprint
    first: FirstCall | None = None
    warm_up: tuple[Timing, ...] = ()
    batches: tuple[Timing, ...] = ()
    long_run: LongRun | None = None
    peak: Peak | None = None
    inspection: Inspection | None = None
    recorded: Mapping[str, tuple[float, bool]] = field(default_factory=dict)
    # For each batch, how much longer the controller waited than the worker said it took.
    unreported: tuple[float, ...] = ()
    # Other threads competed with the calls, which shows only in long batches.
    crowded: bool = False
    # With tripwires: what of the change this benchmark or the imports used, and whether an earlier benchmark used any.
    tripped: frozenset[str] = frozenset()
    after_trip: bool = False

    @property
    def later_calls(self) -> tuple[Timing, ...]:
        return (*self.warm_up, *self.batches, *(self.long_run.batches if self.long_run else ()))


@dataclass(frozen=True, eq=False)
class Block:
    plan: BlockPlan
    # A version is missing where another's failure, or the budget, ended the benchmark early.
    readings: Mapping[Benchmark, Mapping[str, Reading | Failure]]
    audits: Mapping[str, list[Audit]] = field(default_factory=dict)
    # For each version, if they differ in that: what its imports would cost if no plugin had loaded them.
    free_imports: Mapping[str, Footprint] = field(default_factory=dict)

    def observed(self, benchmark: Benchmark, version: str) -> Observed | None:
        reading = self.readings[benchmark].get(version)
        return reading.first.observed if isinstance(reading, Reading) and reading.first else None


class Entry(NamedTuple):
    block: Block
    task: Task
    readings: Mapping[str, Reading | Failure]

    @property
    def failures(self) -> dict[str, Failure]:
        return {version: each for version, each in self.readings.items() if isinstance(each, Failure)}


class Sample(NamedTuple):
    block: Block
    task: Task
    base: Reading
    candidate: Reading


@dataclass(frozen=True)
class History:
    """One benchmark in every block that ran it."""

    entries: tuple[Entry, ...] = ()

    def samples(self, pair: Pair) -> list[Sample]:
        found = ((block, task, *map(readings.get, pair)) for block, task, readings in self.entries)
        return [Sample(*each) for each in found if type(each[2]) is Reading and type(each[3]) is Reading]  # type: ignore[arg-type]

    @cached_property
    def readings(self) -> list[Reading]:
        return [each for entry in self.entries for each in entry.readings.values() if isinstance(each, Reading)]

    @cached_property
    def was_observed(self) -> bool:
        return any(
            block.plan.observed and all(isinstance(readings.get(each), Reading) for each in block.plan.versions)
            for block, _, readings in self.entries
        )

    def has_met(self, cause: Cause) -> bool:
        return any(failure.cause is cause for entry in self.entries for failure in entry.failures.values())

    @cached_property
    def failed_entries(self) -> list[Entry]:
        return [each for each in self.entries if any(f.cause not in _OUR_DOING for f in each.failures.values())]

    @cached_property
    def final_failures(self) -> dict[str, Failure]:
        """Once the benchmark is given up, how each version that failed did so.

        One failure may be the machine's, or a clash between live processes. It counts when it comes again with the
        version running alone.
        """
        failed_before: set[str] = set()
        for entry in self.failed_entries:
            failures = entry.failures
            skipped = {version for version, failure in failures.items() if failure.cause is Cause.SKIPPED}
            ran_alone = entry.task.strategy is Strategy.EXCLUSIVE
            if len(skipped) == len(entry.block.plan.versions) or (
                ran_alone and (skipped or failed_before & {*failures})
            ):
                return failures
            failed_before |= failures.keys()
        return {}

    @cached_property
    def lazy(self) -> dict[str, str]:
        """The versions that return a generator or the like in place of doing the work, and its kind."""
        readings = ((version, each) for entry in self.entries for version, each in entry.readings.items())
        return {
            v: each.first.lazy for v, each in readings if isinstance(each, Reading) and each.first and each.first.lazy
        }

    @property
    def is_comparable(self) -> bool:
        return not (self.final_failures or self.lazy)


@dataclass(frozen=True)
class Evidence:
    # In the order in which they were started.
    blocks: tuple[Block, ...] = ()

    def of(self, benchmark: Benchmark, *, close_looks: bool = False, wired: bool = False) -> History:
        """Close looks and runs over tripwires are kept apart. They measure nothing, and may make a test fail."""
        return self._histories.get((benchmark, close_looks, wired)) or History()

    @cached_property
    def _histories(self) -> dict[tuple[Benchmark, bool, bool], History]:
        entries = defaultdict(list)
        for block in self.blocks:
            for task in block.plan.tasks:
                if readings := block.readings.get(task.benchmark):
                    key = task.benchmark, task.close_look, block.plan.is_wired
                    entries[key].append(Entry(block, task, readings))
        return {key: History(tuple(found)) for key, found in entries.items()}

    def audits(self, version: str) -> Iterator[Audit]:
        return (audit for block in self.blocks for audit in block.audits.get(version, ()))
