"""From readings to comparisons."""

import math
import statistics
from dataclasses import dataclass, replace

from ..result import CPU_TIME, IMPORT, MEMORY, OVERALL, THROUGHPUT, TIME, Change, Comparison, Suite
from ..stats.sequential import LOOKS, Estimate, direction, estimate, is_settled, trimmed_mean
from .measurement import Measurement
from .series import Sample, Series

MEGABYTE = 1e6
LEAST_MEMORY_CHANGE = 16 << 10
IMPORT_SECONDS_ALLOWED = 0.05
IMPORT_BYTES_ALLOWED = 1 << 20
# Single-threaded code allocates the same every time, so a few equal readings are no accident.
AGREEING_READINGS = 3
_WIDEST = 30.0


@dataclass(frozen=True)
class Finding:
    """A comparison before it is put into words. `estimate` is of the log of candidate over base."""

    name: str
    metric: str
    base: float
    estimate: Estimate
    threshold: float
    higher_is_better: bool
    weight: float
    # One for each pair of processes; for memory, for each reading.
    logs: list[float]
    # Only where a side is zero or negative, so that the ratio does not give it.
    candidate: float | None = None

    @property
    def settled(self) -> bool:
        return is_settled(self.estimate, self.threshold)

    def as_row(self, suite: Suite) -> Comparison:
        found = direction(self.estimate, self.threshold)
        change: Change
        if found in ("higher", "lower"):
            change = "better" if (found == "higher") == self.higher_is_better else "worse"
        else:
            change = "same" if found == "same" else "unresolved"
        ratio, low, high = (
            math.exp(max(-_WIDEST, min(value, _WIDEST)))
            for value in (self.estimate.center, self.estimate.low, self.estimate.high)
        )
        return Comparison(
            benchmark=self.name,
            suite=suite,
            metric=self.metric,
            base=self.base,
            candidate=self.base * ratio if self.candidate is None else self.candidate,
            ratio=ratio,
            low=low,
            high=high,
            change=change,
            higher_is_better=self.higher_is_better,
            pairs=len(self.logs),
        )


def _log_ratio(base: float, candidate: float) -> float:
    """Recorded metrics may be zero or negative. Zero counts as half a unit, so that it can't swamp a mean."""
    if base == candidate:
        return 0.0
    if base <= 0 and candidate <= 0:
        base, candidate = -candidate, -base
    zero = min(max(base, candidate), 1) / 2
    return math.log((candidate if candidate > 0 else zero) / (base if base > 0 else zero))


@dataclass(frozen=True)
class Analysis:
    measurement: Measurement
    default_threshold: float
    # How many estimates share the false-alarm rate.
    family: int

    def threshold_of(self, series: Series) -> float:
        return series.test.threshold or self.default_threshold

    def finding(self, series: Series, metric: str) -> Finding | None:
        if metric == MEMORY:
            return self._memory(series)
        if not series.samples:
            return None
        values, higher = self._values(series, metric)
        if not values:
            return None
        logs = [_log_ratio(*pair) for pair in values]
        base = statistics.median(base for base, _ in values)
        found = estimate(logs, self.family)
        finding = Finding(
            series.test.id, metric, base, found, self.threshold_of(series), higher, series.test.weight, logs
        )
        candidate = statistics.median(candidate for _, candidate in values)
        return finding if min(base, candidate) > 0 else replace(finding, candidate=candidate)

    def _values(self, series: Series, metric: str) -> tuple[list[tuple[float, float]], bool]:
        samples = series.samples
        if metric in (THROUGHPUT, TIME):
            seconds = self._seconds(series)
            if metric == THROUGHPUT:
                return [(1 / base, 1 / candidate) for base, candidate in seconds], True
        elif metric == CPU_TIME:
            seconds = [sample.cpu_seconds for sample in samples]
        else:
            both = [(s.base.recorded[metric], s.candidate.recorded[metric]) for s in samples if _both_record(s, metric)]
            return [(base[0], candidate[0]) for base, candidate in both], bool(both) and both[0][0][1]
        return [(base * 1e3, candidate * 1e3) for base, candidate in seconds], False

    def _seconds(self, series: Series) -> list[tuple[float, float]]:
        """Typical batches, unless occasional slow calls, which they leave out, tell another story."""
        typical = [sample.seconds for sample in series.samples]
        means = [sample.mean_seconds for sample in series.samples]
        if not typical:
            return []
        gaps = [_log_ratio(*mean) - _log_ratio(*usual) for mean, usual in zip(means, typical, strict=True)]
        center, error, _ = trimmed_mean(gaps)
        return means if abs(center) > max(self.threshold_of(series), 4 * error) else typical

    def _memory(self, series: Series) -> Finding | None:
        if not series.probes:
            return None
        peaks = [(max(base.peak_bytes, 1), max(candidate.peak_bytes, 1)) for base, candidate in series.probes]
        logs = [math.log(candidate / base) for base, candidate in peaks]
        base = statistics.median(base for base, _ in peaks)
        threshold = max(self.threshold_of(series), LEAST_MEMORY_CHANGE / base)
        center = statistics.median(logs)
        observed = Estimate(center, min(logs), max(logs))
        unchanged = max(abs(math.expm1(each)) for each in logs) < threshold
        agree = max(logs) - min(logs) < abs(center) / 10 and not series.needs_the_machine
        found = observed if unchanged or (agree and len(logs) >= AGREEING_READINGS) else estimate(logs, 2 * self.family)
        if center < 0 and not unchanged:
            found = self._without_moved_memory(series, found, base)
        return Finding(series.test.id, MEMORY, base / MEGABYTE, found, threshold, False, series.test.weight, logs)

    def _without_moved_memory(self, series: Series, gain: Estimate, base: float) -> Estimate:
        if moves_memory_to_children(series):
            return Estimate(0.0, 0.0, 0.0)
        growth = self.import_growth / base
        return Estimate(
            *(
                min(0.0, math.log(math.exp(min(end, 0)) + growth)) if growth else end
                for end in (gain.center, gain.low, gain.high)
            )
        )

    @property
    def import_growth(self) -> int:
        base, candidate = self.measurement.import_bytes or (0, 0)
        return candidate - base if candidate - base > LEAST_MEMORY_CHANGE else 0

    def memory_is_settled(self, series: Series) -> bool:
        finding, count = self._memory(series), len(series.probes)
        if finding is None:
            return False
        is_observed = finding.estimate.margin == 0 and math.isfinite(finding.estimate.high)
        return count >= LOOKS[-1] or (finding.settled and (is_observed or count in LOOKS))

    def findings(self, metric: str) -> list[Finding]:
        return [found for series in self.measurement.comparable if (found := self.finding(series, metric))]

    def overall(self, metric: str) -> Finding | None:
        """The weighted geometric mean."""
        parts = [finding for finding in self.findings(metric) if finding.weight]
        if not parts:
            return None
        total = sum(part.weight for part in parts)

        def mean(values: list[float]) -> float:
            return math.fsum(value * part.weight for value, part in zip(values, parts, strict=True)) / total

        if metric == MEMORY:
            # A few bytes on a tiny peak are no change, however large their ratio.
            counted = [
                p.estimate
                if abs(math.expm1(p.estimate.center)) * p.base * MEGABYTE >= LEAST_MEMORY_CHANGE
                else Estimate(0, 0, 0)
                for p in parts
            ]
            logs = min((part.logs for part in parts), key=len)
            found = Estimate(*(mean([getattr(each, end) for each in counted]) for end in ("center", "low", "high")))
        else:
            # Pair by pair, since benchmarks that shared a process are not independent.
            logs = [mean(list(column)) for column in zip(*(part.logs for part in parts), strict=False)]
            found = estimate(logs, self.family)
        bases = [part.base for part in parts]
        base = math.exp(mean([math.log(each) for each in bases])) if min(bases) > 0 else mean(bases)
        whole = replace(parts[0], name=OVERALL, base=base, estimate=found, threshold=self.default_threshold, logs=logs)
        candidates = [part.candidate for part in parts if part.candidate is not None]
        return replace(whole, candidate=mean(candidates) if len(candidates) == len(parts) else None)

    def recorded_metrics(self) -> list[str]:
        samples = (series.samples[0] for series in self.measurement.comparable if series.samples)
        return list(dict.fromkeys(name for sample in samples for name in sample.base.recorded))

    def import_rows(self) -> list[Comparison]:
        """They change only by more than a fixed allowance, since importing is paid once."""
        rows = []
        if len(seconds := self.measurement.import_seconds) > 1:
            base = statistics.median(base for base, _ in seconds)
            logs = [math.log(max(base + b - a, base / 100) / base) for a, b in seconds]
            found = estimate(logs, self.family)
            rows.append(Finding(IMPORT, TIME, base * 1e3, found, IMPORT_SECONDS_ALLOWED / base, False, 0, logs))
        if self.measurement.import_bytes:
            base, candidate = (max(size, 1) for size in self.measurement.import_bytes)
            log = math.log(candidate / base)
            found = Estimate(log, log, log)
            rows.append(Finding(IMPORT, MEMORY, base / MEGABYTE, found, IMPORT_BYTES_ALLOWED / base, False, 0, [log]))
        return [row.as_row("import") for row in rows]


def _both_record(sample: Sample, metric: str) -> bool:
    return metric in sample.base.recorded and metric in sample.candidate.recorded


def moves_memory_to_children(series: Series) -> bool:
    """memray does not see into a child process, so a lower peak then proves nothing."""
    base, candidate = series.probes[0]
    return candidate.used_children and not base.used_children and candidate.peak_bytes < base.peak_bytes
