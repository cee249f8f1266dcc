"""All that has been read of one benchmark."""

import math
import statistics
from dataclasses import dataclass, field
from functools import cached_property

from ..worker.messages import Inspection, Probe, Test, Timing
from ..workspace.sides import Side
from .worker import WorkerFailed

_SHORTEST = 1e-12
_STALL_SHARE = 0.08


@dataclass
class Reading:
    """One benchmark in one process."""

    first: Timing
    batches: list[Timing] = field(default_factory=list)
    # For each batch, how much longer the controller waited than the worker said it took.
    unreported: list[float] = field(default_factory=list)
    recorded: dict[str, tuple[float, bool]] = field(default_factory=dict)

    @property
    def first_inspection(self) -> Inspection | None:
        return self.first.inspection

    @property
    def last_inspection(self) -> Inspection | None:
        return self.batches[-1].inspection


def _per_call(timings: tuple[Timing, Timing]) -> tuple[float, float]:
    """Time lost to other processes is left out only where neither side waited or used other threads."""
    plain = not any(timing.blocked or timing.parallel for timing in timings)
    base, candidate = ((each.undisturbed if plain else each.seconds) / each.calls for each in timings)
    return max(base, _SHORTEST), max(candidate, _SHORTEST)


@dataclass
class Sample:
    """One benchmark in one pair of processes: the unit of evidence."""

    base: Reading
    candidate: Reading

    @cached_property
    def turns(self) -> list[tuple[float, float]]:
        """Seconds a call on each side, for each two batches that ran back to back."""
        return [_per_call(turn) for turn in zip(self.base.batches, self.candidate.batches, strict=False)]

    @cached_property
    def seconds(self) -> tuple[float, float]:
        return _typical(self.turns)

    @cached_property
    def mean_seconds(self) -> tuple[float, float]:
        base, candidate = zip(*self.turns, strict=True)
        return statistics.fmean(base), statistics.fmean(candidate)

    @cached_property
    def cpu_seconds(self) -> tuple[float, float]:
        turns = zip(self.base.batches, self.candidate.batches, strict=False)
        return _typical([(max(a.cpu / a.calls, _SHORTEST), max(b.cpu / b.calls, _SHORTEST)) for a, b in turns])

    @property
    def first_seconds(self) -> tuple[float, float]:
        return _per_call((self.base.first, self.candidate.first))


def _typical(turns: list[tuple[float, float]]) -> tuple[float, float]:
    """Neighbours share the machine's mood, so their ratio is steadier than either time."""
    base = statistics.median(base for base, _ in turns)
    return base, base * math.exp(statistics.median(math.log(candidate / base) for base, candidate in turns))


@dataclass
class Series:
    test: Test
    exclusive: bool
    samples: list[Sample] = field(default_factory=list)
    probes: list[tuple[Probe, Probe]] = field(default_factory=list)
    # On each side, the lines that the first and the second call ran.
    steps: tuple[tuple[int, int], tuple[int, int]] | None = None
    failures: list[WorkerFailed] = field(default_factory=list)
    # Set once the benchmark is given up.
    failure: WorkerFailed | None = None
    fresh: bool = False
    own_timer: bool = False
    # Only the first call in a process does the work.
    spent: bool = False
    # Whether it is pedantic, and whether it has failed for want of its rounds.
    pedantic: bool = False
    all_rounds: bool = False
    # Other threads compete with the call, which shows only in batches that span several of Python's switches.
    crowded: bool = False
    # What a round took on each side when last seen, and the longest wait for the base.
    round_seconds: list[float] = field(default_factory=list)
    longest_wait: float | None = None

    def failure_on(self, side: Side) -> WorkerFailed | None:
        return next((each for each in reversed(self.failures) if each.side is side), None)

    @property
    def lazy(self) -> tuple[str, str]:
        """On each side, the kind of object returned in place of doing the work, if any."""
        first = self.samples[0] if self.samples else None
        return (first.base.first.lazy, first.candidate.first.lazy) if first else ("", "")

    @property
    def is_comparable(self) -> bool:
        return self.failure is None and not any(self.lazy)

    @property
    def stalls(self) -> bool:
        """In the first pair, a few slow calls changed the picture that the typical ones give."""
        if not self.samples:
            return False
        typical, mean = self.samples[0].seconds, self.samples[0].mean_seconds
        return abs(math.log(mean[1] / mean[0] * typical[0] / typical[1])) > _STALL_SHARE

    @property
    def only_computes(self) -> bool:
        """No recorded batch has waited for anything, or used a thread or a child."""
        batches = [each for reading in self._readings for each in reading.batches]
        return bool(batches) and not (self.own_timer or any(each.blocked or each.helpers for each in batches))

    @property
    def keeps_to_one_core(self) -> bool:
        """It had the use of every core in the first pair, and neither then nor since had a thread or a child."""
        timings = (each for reading in self._readings for each in (reading.first, *reading.batches))
        return not (self.needs_the_machine or any(each.helpers for each in timings))

    @property
    def _readings(self) -> list[Reading]:
        return [reading for sample in self.samples for reading in (sample.base, sample.candidate)]

    @property
    def needs_the_machine(self) -> bool:
        """It uses several cores, or waits for something that another pair might be using too."""
        if self.exclusive or not self.samples:
            return True
        latest = (self.samples[-1].base.batches, self.samples[-1].candidate.batches)
        return any(2 * sum(each.blocked or each.parallel for each in batches) > len(batches) for batches in latest)
