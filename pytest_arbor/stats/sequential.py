"""Intervals that stay valid however often they are looked at, and the rule for when to stop.

A sample is what one block found: the log of candidate over base. The data is looked at only
when their number reaches one of LOOKS, and once more if the budget ends. Each look spends a fixed share
of the error rate, so the rate holds whichever look turns out to be the last.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from .student import critical_value

LOOKS = (5, 7, 9, 13, 17, 23, 31, 43, 61, 91, 141, 221)
# Early looks get most, since most rows end there. What is left goes to a look at the end of the budget.
_SHARES = dict(zip(LOOKS, (0.3, 0.2, 0.12, 0.08, 0.06, 0.04, 0.03, 0.03, 0.02, 0.02, 0.01, 0.01), strict=True))
_LAST_SHARE = 1 - sum(_SHARES.values())
# Half of the 1 in 100 that is promised: real noise is not normal, and the trimmed mean's t is approximate.
FALSE_ALARM_RATE = 0.005
CONFIDENCE = 0.95
TRIMMED_SHARE = 0.15
SAME_WITHIN_THRESHOLDS = 3
# `same` alone would let a change of two thresholds stop the measuring before it shows.
STOP_WITHIN_THRESHOLDS = 2
# With 0.1, a simulated 2% slowdown is caught 87 times in 100. With this, 92 times.
STOP_MARGIN_ALPHA = 0.05
# How often erratic rows may agree by chance: at the first look, where most verdicts end, and at each later one.
FIRST_AGREEMENT_RATE, LATER_AGREEMENT_RATE = 0.004, 0.0005

Direction = Literal["higher", "lower", "same", "unresolved"]


@dataclass(frozen=True)
class Estimate:
    center: float
    low: float
    high: float
    # A plain 95% margin. It only ever delays a stop, so it need not allow for looks.
    margin: float = 0.0

    def shifted(self, offset: float) -> Estimate:
        return Estimate(self.center + offset, self.low + offset, self.high + offset, self.margin)

    def mirrored(self) -> Estimate:
        return Estimate(-self.center, -self.high, -self.low, self.margin)


def next_look(count: int) -> int | None:
    return next((look for look in LOOKS if look > count), None)


def last_look(count: int) -> int:
    """How many of so many samples may be looked at, unless no more will come."""
    return max((look for look in LOOKS if look <= count), default=count)


def _trimmed(count: int) -> int:
    return int(count * TRIMMED_SHARE) if count >= 9 else 0


@cache
def may_agree_by_chance(count: int, erratic: int) -> bool:
    """Whether so many samples are too few for a claim of change, however well they agree.

    A peak or a speed may take one of two values in each process. In one block of four, the base then has the low one
    and the candidate the high one. A run of such blocks has no variance, so the t test would be sure of it. `erratic`
    is the number of other rows that are seen to jump by as much, and so have the same chance.
    """
    ways = sum(math.comb(count, others) * 3**others for others in range(_trimmed(count) + 1))
    return (1 + erratic) * 2 * ways / math.pow(4, count) > (
        FIRST_AGREEMENT_RATE if count <= LOOKS[0] else LATER_AGREEMENT_RATE
    )


def trimmed_mean(samples: Sequence[float], cut: int | None = None) -> tuple[float, float, int]:
    """The mean without the extremes, its standard error (Yuen's) and the degrees of freedom."""
    count = len(samples)
    cut = _trimmed(count) if cut is None else cut
    kept = sorted(samples)[cut : count - cut]
    center = math.fsum(kept) / len(kept)
    if count < 2:
        return center, math.inf, 1
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    middle = math.fsum(winsorized) / count
    spread = math.dist(winsorized, [middle] * count)
    return center, spread / math.sqrt(len(kept) * (len(kept) - 1)), len(kept) - 1


def _is_noise(center: float, error: float, degrees: int, rate: float) -> bool:
    return abs(center) <= error * critical_value(rate, degrees)


def estimate(samples: Sequence[float], family: float, erratic: int = 0) -> Estimate:
    """A 95% interval, stretched to zero unless a far stricter test rules zero out.

    That test shares the false-alarm rate among the `family` of estimates behind one verdict. Only a claim
    of change needs it, so showing that nothing changed takes no longer with 500 benchmarks than with 5.
    """
    center, error, degrees = trimmed_mean(samples)
    share = _SHARES.get(len(samples), _LAST_SHARE)
    reach = error * critical_value((1 - CONFIDENCE) * share, degrees)
    low, high = center - reach, center + reach
    rate = FALSE_ALARM_RATE * share / family
    # Where speeds take two values, trimming may cut off one whole group, and the error then comes out far too small.
    half = math.ceil(_trimmed(len(samples)) / 2)
    is_noise = _is_noise(center, error, degrees, rate) or _is_noise(*trimmed_mean(samples, half), rate)
    if is_noise or may_agree_by_chance(len(samples), erratic):
        low, high = min(low, 0.0), max(high, 0.0)
    return Estimate(center, low, high, error * critical_value(STOP_MARGIN_ALPHA, degrees))


def direction(found: Estimate, threshold: float) -> Direction:
    if found.low > 0 and found.center > math.log1p(threshold):
        return "higher"
    if found.high < 0 and math.exp(found.center) < 1 - threshold:
        return "lower"
    return "same" if _within(found.low, found.high, SAME_WITHIN_THRESHOLDS * threshold) else "unresolved"


def is_settled(found: Estimate, threshold: float) -> bool:
    verdict = direction(found, threshold)
    low, high = found.center - found.margin, found.center + found.margin
    is_past_threshold = low > math.log1p(threshold) or math.exp(min(high, 0)) < 1 - threshold
    if verdict == "same":
        return _within(low, high, STOP_WITHIN_THRESHOLDS * threshold) and not is_past_threshold
    # A change that is real may still be smaller than the threshold. Very near it, more samples could not tell.
    return verdict != "unresolved" and (is_past_threshold or found.margin < threshold / 4)


def smallest_detectable(samples: Sequence[float], blocks: int, family: float, threshold: float) -> float:
    """The change that this many blocks, as noisy as these samples, would show 95 times in 100."""
    error = trimmed_mean(samples)[1] * math.sqrt(len(samples) / blocks)
    rate = FALSE_ALARM_RATE * _SHARES.get(blocks, _LAST_SHARE) / family
    needed = max(error * critical_value(rate, blocks - 1), math.log1p(threshold))
    return math.expm1(min(needed + error * critical_value(2 * (1 - CONFIDENCE), blocks - 1), 10))


def _within(low: float, high: float, distance: float) -> bool:
    return math.exp(min(low, 0)) >= 1 - distance and high <= math.log1p(distance)
