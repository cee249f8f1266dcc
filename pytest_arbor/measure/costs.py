"""What one block says that a benchmark costs on each of two versions. Pure."""

import functools
import itertools
import math
import statistics
from collections.abc import Callable, Sequence

from ..worker.messages import LEAST_LEAK_BYTES, Footprint, Timing
from .evidence import Block, Pair, Reading, Sample

Values = tuple[float, float]
# Seconds of two batches that ran back to back.
Clock = Callable[[Timing, Timing], Values]

FILLING_SHARE = 0.75
# A first call is the real benchmark where later ones run no more lines than this, or this many times fewer.
LOOK_UP_STEPS, SKIPPING_FACTOR = 30, 20
_SHORTEST = 1e-12


def wall_clock(one: Timing, other: Timing) -> Values:
    """Time lost to other processes is left out, unless either version has threads or children that may be those."""
    return (one.seconds, other.seconds) if one.parallel or other.parallel else (one.undisturbed, other.undisturbed)


def cpu_clock(one: Timing, other: Timing) -> Values:
    return one.cpu, other.cpu


def typical_seconds(sample: Sample, clock: Clock = wall_clock) -> Values | None:
    """For a call in the short batches. Neighbours share the machine's state, so their ratio is the steadiest."""
    turns = []
    for one, other in zip(sample.base.batches, sample.candidate.batches, strict=False):
        base, candidate = clock(one, other)
        turns.append((max(base / one.calls, _SHORTEST), max(candidate / other.calls, _SHORTEST)))
    if not turns:
        return None
    base = statistics.median(base for base, _ in turns)
    return base, base * math.exp(statistics.median(math.log(candidate / base) for base, candidate in turns))


def _later_seconds(sample: Sample, clock: Clock) -> list[Values]:
    turns = itertools.zip_longest(sample.base.later_calls, sample.candidate.later_calls, fillvalue=Timing())
    return list(itertools.starmap(clock, turns))


def mean_seconds(sample: Sample, clock: Clock = wall_clock) -> Values:
    """For every call after the first, the rare slow ones included."""
    base, candidate = zip(*_later_seconds(sample, clock), strict=True)
    calls = later_calls(sample)
    return max(sum(base) / calls[0], _SHORTEST), max(sum(candidate) / calls[1], _SHORTEST)


def error_of_total(sample: Sample, clock: Clock) -> float:
    """The standard error of the ratio of mean times, as a fraction, from how far neighbouring batches differ."""
    turns = _later_seconds(sample, clock)
    totals = [max(sum(column), _SHORTEST) for column in zip(*turns, strict=True)]
    return math.hypot(*(candidate / totals[1] - base / totals[0] for base, candidate in turns))


def later_calls(sample: Sample) -> tuple[int, int]:
    return sum(each.calls for each in sample.base.later_calls), sum(each.calls for each in sample.candidate.later_calls)


def first_seconds(sample: Sample) -> Values | None:
    base, candidate = sample.base.first, sample.candidate.first
    if not (base and candidate) or sample.block.plan.observed:
        return None
    seconds = wall_clock(base.timing, candidate.timing)
    return max(seconds[0] / base.timing.calls, _SHORTEST), max(seconds[1] / candidate.timing.calls, _SHORTEST)


def skips_work_after_first_call(sample: Sample) -> bool:
    """For a sample that was observed: whether the base's later calls are answered from a cache."""
    base, candidate = (each.first and each.first.observed for each in (sample.base, sample.candidate))
    if not (base and candidate and sample.base.inspection) or base.compiled_code or candidate.compiled_code:
        return False  # Generating code and importing are start-up, wherever they happen.
    later = sample.base.inspection.steps
    return base.first_steps > later and (later <= LOOK_UP_STEPS or base.first_steps >= SKIPPING_FACTOR * later)


def nearest_zero(*differences: float) -> float:
    """The part of a change that every way of counting it agrees on."""
    return min(differences, key=abs) if min(differences) * max(differences) > 0 else 0.0


def _startup_seconds(loading: Footprint, own: Sequence[Reading]) -> float:
    return loading.seconds + sum(each.first.footprint.seconds for each in own if each.first)


def _startup_peak(loading: Footprint, own: Sequence[Reading]) -> float:
    peaks = (each.first.footprint.resident_peak for each in own if each.first)
    return max(loading.resident_peak, loading.resident + sum(peaks))


def _held(loading: Footprint, own: Sequence[Reading]) -> float:
    return loading.heap + sum(each.peak.held for each in own if each.peak)


Cost = Callable[[Footprint, Sequence[Reading]], float]


def _with_loading(cost: Cost, sample: Sample, pair: Pair) -> Values:
    """A cost of loading the project and starting one benchmark.

    The first benchmark in a process pays for lazy imports and shared fixtures that later ones then find done. So a
    change counts only as far as it also shows in the process's total, which moving a cost about leaves as it was.
    """
    base, candidate = (cost(each.loading, [each]) for each in (sample.base, sample.candidate))
    whole = _change_of_process(cost, sample.block, pair, id(sample.base.loading))
    return base, base + nearest_zero(candidate - base, whole)


@functools.lru_cache(maxsize=1024)
def _change_of_process(cost: Cost, block: Block, pair: Pair, process: int) -> float:
    both = [(readings.get(pair[0]), readings.get(pair[1])) for readings in block.readings.values()]
    own = [(a, b) for a, b in both if isinstance(a, Reading) and isinstance(b, Reading) and id(a.loading) == process]
    base, candidate = (cost(column[0].loading, column) for column in zip(*own, strict=True))
    return candidate - base


def startup_seconds(sample: Sample, pair: Pair) -> Values | None:
    return _with_loading(_startup_seconds, sample, pair) if first_seconds(sample) else None


def startup_bytes(sample: Sample, pair: Pair) -> Values | None:
    return _with_loading(_startup_peak, sample, pair) if first_seconds(sample) else None


def held_bytes(sample: Sample, pair: Pair) -> Values | None:
    """What the process holds between calls."""
    return _with_loading(_held, sample, pair) if sample.base.peak and sample.candidate.peak else None


def children(sample: Sample) -> int:
    parts = (
        part for each in (sample.base, sample.candidate) for part in (each.peak, each.first and each.first.footprint)
    )
    return max((part.children for part in parts if part), default=0)


def grows_steadily(reading: Reading) -> bool:
    """In every part of its long run, and a garbage collection does not give the memory back."""
    run = reading.long_run
    if not run or len(run.quarters) < 3 or run.end.heap < max(LEAST_LEAK_BYTES, run.quarters[-1].heap / 2):
        return False
    if _is_filling(run.end):
        return False
    least = run.end.heap / len(run.quarters) / 4
    return all(after.heap - before.heap > least for before, after in itertools.pairwise(run.quarters))


def _is_filling(end: Footprint) -> bool:
    """Bounded containers account for the growth. Their size is added up from objects, and so comes out a bit low."""
    return end.filling > FILLING_SHARE * end.heap > 0


def kept_bytes(end: Footprint) -> int:
    """A bounded container counts as full."""
    return end.heap + end.left_to_fill * _is_filling(end)


def growth_bytes(sample: Sample, size: Callable[[Footprint], int]) -> Values:
    """In the long run. Where one version made more calls, its steady growth is scaled to the other's number."""
    calls = later_calls(sample)
    base, candidate = (
        max(0, size(each.long_run.end)) * (min(calls) / own if grows_steadily(each) else 1) if each.long_run else 0
        for each, own in zip((sample.base, sample.candidate), calls, strict=True)
    )
    return base, candidate
