"""Each metric's values in the blocks of one benchmark, before any statistics. Pure."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..result import (
    CPU_TIME,
    FIRST_CALL,
    KEPT_MEMORY,
    LONG_RUN_PEAK,
    MEMORY,
    STARTUP_MEMORY,
    STARTUP_TIME,
    THROUGHPUT,
    TIME,
)
from ..worker.messages import LEAST_LEAK_BYTES, Footprint
from . import costs
from .costs import Values
from .evidence import Pair, Sample
from .rare_costs import TwoReadings

MEGABYTE = 1e6
LEAST_MEMORY_CHANGE = 16 << 10
# Children are polled from outside, and each brings pages of its own. Their memory is known no better than this.
CHILD_BYTES = 4 << 20
# One first call is noisy, so only a clear change in it counts: by half, and by 50 us.
FIRST_CALL_THRESHOLD, LEAST_FIRST_CALL_CHANGE = 0.5, 5e-5
# A first call is colder than later ones, and pages are counted less exactly than allocations.
_WARM_COST_MARGIN = 1.5


@dataclass(frozen=True)
class Allowances:
    """What start-up may cost more before it counts: both a fixed amount, and this share of the base's."""

    milliseconds: float
    megabytes: float
    share: float


@dataclass(frozen=True)
class Series:
    # By block: the base's value and the candidate's, in the metric's unit.
    values: dict[int, Values]
    # A change must pass this fraction, or else this amount.
    threshold: float = 0.0
    allowance: float = 0.0
    higher_is_better: bool = False
    long_seconds: float = 0.0
    # How far the log of the long runs' ratio lay from that of the short batches.
    long_run_gap: float = 0.0
    grown_over_calls: int | None = None

    @property
    def base(self) -> float:
        return statistics.median(base for base, _ in self.values.values())

    @property
    def difference(self) -> float:
        return statistics.median(new - old for old, new in self.values.values()) if self.values else 0.0

    def times(self, factor: float) -> Series:
        return replace(self, values={block: (a * factor, b * factor) for block, (a, b) in self.values.items()})


class SeriesReader:
    """For one benchmark on one pair of versions."""

    def __init__(self, samples: Sequence[Sample], pair: Pair, threshold: float, allowances: Allowances) -> None:
        self.samples = samples
        self._pair = pair
        self._threshold = threshold
        self._allowances = allowances
        self._all_long_runs = long = [each for each in samples if each.base.long_run and each.base.batches]
        self.long_seconds = max((each.task.long_seconds for each in long), default=0.0)
        self.long_runs = [each for each in long if each.task.long_seconds == self.long_seconds]
        self._child_megabytes = max(map(costs.children, samples), default=0) * CHILD_BYTES / MEGABYTE
        self._found: dict[str, Series] = {}

    def lacks_long_run(self, seconds: float) -> bool:
        return not any(each.task.long_seconds >= seconds and each.base.first for each in self.samples)

    def series(self, metric: str) -> Series:
        if metric not in self._found:
            self._found[metric] = _READERS[metric](self) if metric in _READERS else self._recorded(metric)
        return self._found[metric]

    def _by_block(self, read: Callable[[Sample], Values | None], long_only: bool = False) -> dict[int, Values]:
        found = ((each.block.plan.number, read(each)) for each in (self.long_runs if long_only else self.samples))
        return {block: values for block, values in found if values}

    def _seconds(self, clock: costs.Clock) -> Series:
        """From the short batches, which are far cheaper, unless the totals of the long runs tell another story."""
        typical = self._by_block(lambda sample: costs.typical_seconds(sample, clock))
        means = self._by_block(lambda sample: costs.mean_seconds(sample, clock), long_only=True)
        if not means:
            return Series(typical, self._threshold)
        short, totals = ({block: math.log(b / a) for block, (a, b) in each.items()} for each in (typical, means))
        error = statistics.median(costs.error_of_total(each, clock) for each in self.long_runs)
        both = TwoReadings(short, totals, error, math.log1p(self._threshold))
        if both.only_totals_count:
            return Series(means, self._threshold, long_seconds=self.long_seconds, long_run_gap=both.gap)
        slow_calls = statistics.fmean(means[block][0] / typical[block][0] for block in means)
        return Series(typical, self._threshold, long_run_gap=both.gap).times(slow_calls)

    def _time(self) -> Series:
        return self._seconds(costs.wall_clock).times(1e3)

    def _cpu_time(self) -> Series:
        return self._seconds(costs.cpu_clock).times(1e3)

    def _throughput(self) -> Series:
        time = self.series(TIME)
        values = {block: (1e3 / base, 1e3 / candidate) for block, (base, candidate) in time.values.items()}
        return replace(time, values=values, higher_is_better=True, long_run_gap=-time.long_run_gap)

    def _recorded(self, metric: str) -> Series:
        both = [each for each in self.samples if metric in each.base.recorded and metric in each.candidate.recorded]
        values = {s.block.plan.number: (s.base.recorded[metric][0], s.candidate.recorded[metric][0]) for s in both}
        return Series(values, self._threshold, higher_is_better=bool(both) and both[0].base.recorded[metric][1])

    @property
    def peaks(self) -> Series:
        def read(sample: Sample) -> Values | None:
            base, candidate = sample.base.peak, sample.candidate.peak
            return (max(base.size, 1), max(candidate.size, 1)) if base and candidate else None

        return Series(self._by_block(read)).times(1 / MEGABYTE)

    @property
    def held_growth(self) -> float:
        """How many megabytes more the candidate holds between calls."""
        growth = Series(self._by_block(lambda sample: costs.held_bytes(sample, self._pair))).difference
        return growth / MEGABYTE if growth > LEAST_MEMORY_CHANGE else 0.0

    def _peak_memory(self) -> Series:
        """A lower peak counts only beyond what is now held all the time."""
        peaks, growth = self.peaks, self.held_growth
        values = {
            block: (old, new if new > old else min(old, new + growth)) for block, (old, new) in peaks.values.items()
        }
        least = LEAST_MEMORY_CHANGE / MEGABYTE + self._child_megabytes
        return Series(values, max(self._threshold, least / peaks.base) if values else 0.0)

    def _first_call(self) -> Series:
        observed = [each for each in self.samples if each.block.plan.observed]
        if not observed or not costs.skips_work_after_first_call(observed[0]):
            return Series({})
        first = Series(self._by_block(costs.first_seconds)).times(1e3)
        least = LEAST_FIRST_CALL_CHANGE * 1e3 / first.base if first.values else 0.0
        return replace(first, threshold=max(FIRST_CALL_THRESHOLD, self._threshold, least))

    def _beyond_warm_call(self, series: Series, warm: Series, amount: float) -> Series:
        """Without the change that every call has, which is judged in its own row."""
        if not series.values:
            return series
        own = _WARM_COST_MARGIN * warm.difference
        values = {
            block: (old, old + costs.nearest_zero(new - old, new - old - own))
            for block, (old, new) in series.values.items()
        }
        return replace(series, values=values, allowance=max(amount, self._allowances.share * series.base))

    def _startup(self, read: Callable[[Sample, Pair], Values | None], size: Callable[[Footprint], float]) -> Series:
        """With the cost of new imports that a plugin has paid for. Only a benchmark's first block looks for those."""
        free = self.samples[0].block.free_imports if self.samples else {}
        unpaid = max(0.0, size(free[self._pair[1]]) - size(free[self._pair[0]])) if free else 0.0
        values = self._by_block(lambda sample: read(sample, self._pair))
        return Series({block: (old, new + unpaid) for block, (old, new) in values.items()})

    def _startup_time(self) -> Series:
        series = self._startup(costs.startup_seconds, lambda imports: imports.seconds).times(1e3)
        iterations = next((each.base.first.timing.calls for each in self.samples if each.base.first), 1)
        return self._beyond_warm_call(series, self.series(TIME).times(iterations), self._allowances.milliseconds)

    def _startup_memory(self) -> Series:
        series = self._startup(costs.startup_bytes, lambda imports: imports.resident).times(1 / MEGABYTE)
        return self._beyond_warm_call(series, self.peaks, self._allowances.megabytes + self._child_megabytes)

    def _long_run_peak(self) -> Series:
        """What rare calls need, and what native allocators keep. Freed pages linger, so it is known least well."""
        values = self._by_block(lambda each: costs.growth_bytes(each, lambda end: end.resident_peak), long_only=True)
        series = Series(values, long_seconds=self.long_seconds).times(1 / MEGABYTE)
        amount = max(
            self._allowances.megabytes, 2 * CHILD_BYTES / MEGABYTE, self.peaks.base if self.peaks.values else 0
        )
        return self._beyond_warm_call(series, self.peaks, amount + self._child_megabytes)

    def _kept_memory(self) -> Series:
        values = self._by_block(lambda each: costs.growth_bytes(each, costs.kept_bytes), long_only=True)
        if not values:
            return Series({})
        series = Series(values, long_seconds=self.long_seconds).times(1 / MEGABYTE)
        base_leaks, candidate_leaks = (
            2 * sum(map(costs.grows_steadily, readings)) > len(values)
            for readings in zip(*((each.base, each.candidate) for each in self.long_runs), strict=True)
        )
        allowance = max(self._allowances.megabytes, self._allowances.share * series.base)
        if base_leaks != candidate_leaks:
            allowance = LEAST_LEAK_BYTES / MEGABYTE
        series = replace(series, allowance=allowance + self._child_megabytes)
        if not (base_leaks or candidate_leaks):
            return series
        # Long runs differ in length, so steady growth is scaled to one number of calls.
        calls = statistics.median_low(min(costs.later_calls(each)) for each in self.long_runs)
        # The longest have shown that it does not level off. Shorter ones that show the growth can measure it as well.
        shown = (each for each in self._all_long_runs if any(map(costs.grows_steadily, (each.base, each.candidate))))
        seconds = min(each.task.long_seconds for each in shown)
        values = {}
        for each in (each for each in self._all_long_runs if each.task.long_seconds >= seconds):
            base, candidate = costs.growth_bytes(each, costs.kept_bytes)
            scale = calls / min(costs.later_calls(each)) / MEGABYTE
            values[each.block.plan.number] = base * scale, candidate * scale
        return replace(series, values=values, long_seconds=seconds, grown_over_calls=calls)


_READERS: dict[str, Callable[[SeriesReader], Series]] = {
    TIME: SeriesReader._time,
    CPU_TIME: SeriesReader._cpu_time,
    THROUGHPUT: SeriesReader._throughput,
    MEMORY: SeriesReader._peak_memory,
    FIRST_CALL: SeriesReader._first_call,
    STARTUP_TIME: SeriesReader._startup_time,
    STARTUP_MEMORY: SeriesReader._startup_memory,
    KEPT_MEMORY: SeriesReader._kept_memory,
    LONG_RUN_PEAK: SeriesReader._long_run_peak,
}
