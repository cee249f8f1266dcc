"""How two versions differ on one metric, and how that is written as a row of a result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from ..result import OVERALL, Change, Comparison
from ..stats.sequential import Estimate, direction, is_settled
from .evidence import Benchmark, Pair

# A cost with a fixed allowance is sampled in units in which that allowance is this threshold.
ALLOWANCE_THRESHOLD = 0.01
_WIDEST = 30.0


@dataclass(frozen=True)
class Contrast:
    benchmarks: tuple[Benchmark, ...]
    metric: str
    pair: Pair
    # By block. The log of candidate over base, or, given an allowance, their difference on a like scale.
    samples: Mapping[int, float]
    estimate: Estimate
    threshold: float
    base: float
    higher_is_better: bool = False
    allowance: float = 0.0
    # Only where a side is zero or negative, so that the ratio does not give it.
    candidate: float | None = None
    # If not 0, only long runs of this length give samples.
    long_seconds: float = 0.0
    grown_over_calls: int | None = None
    is_overall: bool = False

    @property
    def change(self) -> Change:
        found = direction(self.estimate, self.threshold)
        if found == "higher" or found == "lower":
            return "better" if (found == "higher") == self.higher_is_better else "worse"
        return found

    @property
    def is_settled(self) -> bool:
        return is_settled(self.estimate, self.threshold)

    @property
    def cost(self) -> Estimate:
        """The estimate, turned so that above zero is always worse."""
        return self.estimate.mirrored() if self.higher_is_better else self.estimate

    @property
    def difference(self) -> float:
        return self._difference_at(self.estimate.center)

    def _difference_at(self, point: float) -> float:
        point = max(-_WIDEST, min(point, _WIDEST))
        return (
            math.sinh(point) * self.allowance / ALLOWANCE_THRESHOLD if self.allowance else self.base * math.expm1(point)
        )

    def _ratio_at(self, point: float) -> float:
        if not self.allowance:
            return math.exp(max(-_WIDEST, min(point, _WIDEST)))
        least = self.allowance / 100  # Either side may have next to none of such a cost.
        return max(self.base + self._difference_at(point), least) / max(self.base, least)

    def as_row(self) -> Comparison:
        found, test = self.estimate, self.benchmarks[0].test
        return Comparison(
            benchmark=OVERALL if self.is_overall else test.id,
            suite="holdout" if test.holdout else "dev",
            metric=self.metric,
            base=self.base,
            candidate=max(0.0, self.base + self.difference) if self.candidate is None else self.candidate,
            ratio=self._ratio_at(found.center),
            low=self._ratio_at(found.low),
            high=self._ratio_at(found.high),
            change=self.change,
            higher_is_better=self.higher_is_better,
            pairs=len(self.samples),
            grown_over_calls=self.grown_over_calls,
        )


def log_ratio(base: float, candidate: float) -> float:
    """Recorded metrics may be zero or negative. Zero counts as half a unit, so that it can't swamp a mean."""
    if base == candidate:
        return 0.0
    if base <= 0 and candidate <= 0:
        base, candidate = -candidate, -base
    zero = min(max(base, candidate), 1) / 2
    return math.log((candidate if candidate > 0 else zero) / (base if base > 0 else zero))


def scaled_difference(difference: float, allowance: float) -> float:
    """Linear up to a hundred allowances, and like a log beyond."""
    return math.asinh(difference / allowance * ALLOWANCE_THRESHOLD)
