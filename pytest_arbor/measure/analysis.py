"""Contrasts two versions on one metric. Time and memory take the same path. Pure."""

import bisect
import math
import statistics
from collections.abc import Collection, Sequence
from dataclasses import replace

from ..result import MEMORY, SIDE_COSTS, THROUGHPUT
from ..stats.sequential import Estimate, estimate, last_look
from .contrast import ALLOWANCE_THRESHOLD, Contrast, log_ratio, scaled_difference
from .evidence import Benchmark, Evidence, Pair
from .series import Allowances, Series, SeriesReader

# How the false-alarm rate is shared. Time gets most, since only its noise is near its threshold.
_SHARES = {MEMORY: 0.2, **dict.fromkeys(SIDE_COSTS, 0.02)}
_TIME_SHARE = 0.7


class Analysis:
    def __init__(
        self,
        evidence: Evidence,
        benchmarks: Sequence[Benchmark],
        threshold: float,
        allowances: Allowances,
        family: int,
        closed: Collection[bool] = (),
    ) -> None:
        """`family` is how many rows of each metric could raise an alarm. `closed` suites get no more blocks."""
        self.evidence = evidence
        self._benchmarks = benchmarks
        self._threshold = threshold
        self._allowances = allowances
        self._family = family
        self._closed = closed
        # Jobs that share the verdict. Each may have as many erratic rows as this one sees, and takes the same risk.
        self.shards = 1
        self._readers: dict[tuple[Benchmark, Pair], SeriesReader] = {}
        self._contrasts: dict[tuple[Benchmark, str, Pair], Contrast | None] = {}
        self._jumps: dict[Pair, list[float]] = {}

    def reader(self, benchmark: Benchmark, pair: Pair) -> SeriesReader:
        if (benchmark, pair) not in self._readers:
            samples, threshold = self.evidence.of(benchmark).samples(pair), benchmark.test.threshold or self._threshold
            self._readers[benchmark, pair] = SeriesReader(samples, pair, threshold, self._allowances)
        return self._readers[benchmark, pair]

    def contrast(self, benchmark: Benchmark, metric: str, pair: Pair) -> Contrast | None:
        if (benchmark, metric, pair) not in self._contrasts:
            series = self.reader(benchmark, pair).series(metric)
            found = self._contrast(benchmark, metric, pair, series) if series.values else None
            self._contrasts[benchmark, metric, pair] = found
        return self._contrasts[benchmark, metric, pair]

    def _contrast(self, benchmark: Benchmark, metric: str, pair: Pair, series: Series) -> Contrast:
        samples, base = _samples(series), series.base
        found = self._estimate(list(samples.values()), benchmark, metric, pair, own_jump=_jump(series))
        # The interval must also hold what the long run saw.
        seen = found.center + (0.0 if series.long_seconds else series.long_run_gap)
        candidate = statistics.median(candidate for _, candidate in series.values.values())
        if metric == MEMORY and found.center > 0:
            # A few bytes of noise in a tiny peak must not be scaled up into the figure for a large one.
            base = candidate / math.exp(found.center)
        return Contrast(
            (benchmark,),
            metric,
            pair,
            samples,
            replace(found, low=min(found.low, seen), high=max(found.high, seen)),
            ALLOWANCE_THRESHOLD if series.allowance else series.threshold,
            base,
            series.higher_is_better,
            series.allowance,
            None if series.allowance or min(base, candidate) > 0 else candidate,
            series.long_seconds,
            series.grown_over_calls,
        )

    def overall(self, benchmarks: Sequence[Benchmark], metric: str, pair: Pair) -> Contrast | None:
        """The weighted geometric mean, block by block, since benchmarks that shared a process are not independent."""
        found = (self.contrast(benchmark, metric, pair) for benchmark in benchmarks if benchmark.test.weight)
        parts = [part for part in found if part]
        blocks = sorted(set.intersection(*(set(part.samples) for part in parts))) if parts else []
        if not blocks:
            return None
        weights = [part.benchmarks[0].test.weight for part in parts]

        def mean(values: Sequence[float]) -> float:
            return math.fsum(value * weight for value, weight in zip(values, weights, strict=True)) / sum(weights)

        # A move within a benchmark's own wider threshold, as of a few bytes on a tiny peak, is no change.
        counts = [p.threshold <= self._threshold or abs(math.expm1(p.estimate.center)) > p.threshold for p in parts]
        samples = {
            block: mean([part.samples[block] * counted for part, counted in zip(parts, counts, strict=True)])
            for block in blocks
        }
        bases, candidates = [part.base for part in parts], [p.candidate for p in parts if p.candidate is not None]
        return Contrast(
            tuple(part.benchmarks[0] for part in parts),
            metric,
            pair,
            samples,
            self._estimate(list(samples.values()), parts[0].benchmarks[0], metric, pair, own_jump=0.0),
            mean([min(part.threshold, self._threshold) for part in parts]),
            math.exp(mean([math.log(each) for each in bases])) if min(bases) > 0 else mean(bases),
            parts[0].higher_is_better,
            candidate=mean(candidates) if len(candidates) == len(parts) else None,
            is_overall=True,
        )

    def _estimate(
        self, samples: list[float], benchmark: Benchmark, metric: str, pair: Pair, own_jump: float
    ) -> Estimate:
        if pair[0] == pair[1]:
            return Estimate(0.0, 0.0, 0.0)
        if benchmark.test.holdout not in self._closed:
            samples = samples[: last_look(len(samples))]
        family = self._family / _SHARES.get(metric, _TIME_SHARE)
        found = estimate(samples, family)
        if found.low <= 0 <= found.high or metric in SIDE_COSTS:
            return found
        jumps, size = self._jumps_of(pair), abs(found.center)
        others = len(jumps) - bisect.bisect_left(jumps, size) - (own_jump >= size and metric in (THROUGHPUT, MEMORY))
        return estimate(samples, family, erratic=(1 + max(0, others)) * self.shards - 1)

    def _jumps_of(self, pair: Pair) -> list[float]:
        """For each row, how far its blocks lie apart. Sorted."""
        if pair not in self._jumps:
            readers = [self.reader(benchmark, pair) for benchmark in self._benchmarks]
            self._jumps[pair] = sorted(
                _jump(each.series(metric)) for each in readers for metric in (THROUGHPUT, MEMORY)
            )
        return self._jumps[pair]


def _samples(series: Series) -> dict[int, float]:
    if series.allowance:
        return {block: scaled_difference(new - old, series.allowance) for block, (old, new) in series.values.items()}
    return {block: log_ratio(*values) for block, values in series.values.items()}


def _jump(series: Series) -> float:
    """Zero if even the largest could raise no alarm."""
    logs = _samples(series).values()
    width = max(logs) - min(logs) if logs else 0.0
    return width if width > math.log1p(series.threshold) else 0.0
