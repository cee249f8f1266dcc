"""Whether the short batches may stand for a benchmark's total time, or only its long runs can. Pure."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from ..stats.sequential import SAME_WITHIN_THRESHOLDS, trimmed_mean

# The long run disagrees with the short batches when they differ by this many thresholds, and by this share of the
# change. Short batches start with cold caches, which shrinks a large ratio somewhat.
DISAGREEING_THRESHOLDS, DISAGREEING_SHARE = 1.5, 0.2
# A gap under CLEAR_DISAGREEMENT is often noise, so it must pass this many standard errors.
ERRORS, CLEAR_DISAGREEMENT = 2, 0.1
# So many, since the question is asked again after every block. With 2, a simulated busy machine misses 14 in 100.
ERRORS_TO_RULE_OUT = 3


@dataclass(frozen=True)
class TwoReadings:
    """Logs of the candidate's time over the base's, by block."""

    short: Mapping[int, float]
    totals: Mapping[int, float]
    # The standard error of one long run's total.
    total_error: float
    threshold: float

    @cached_property
    def _usual(self) -> float:
        return statistics.median(self.short.values())

    @cached_property
    def _short_error(self) -> float:
        return trimmed_mean([*self.short.values()])[1] if len(self.short) > 2 else 0.0

    @cached_property
    def _gaps(self) -> list[tuple[float, float]]:
        """Each total against its own process, which may have a slow layout, and against all, which are less noisy."""
        return [(total - self.short[block], total - self._usual) for block, total in self.totals.items()]

    @cached_property
    def gap(self) -> float:
        """How far the totals lie from the nearer of the two. A total that is far from both is explained by neither."""
        return statistics.fmean(min(each, key=abs) for each in self._gaps)

    @property
    def only_totals_count(self) -> bool:
        return self._disagree() or self._may_hide_a_slowdown()

    def _disagree(self) -> bool:
        least = max(DISAGREEING_THRESHOLDS * self.threshold, DISAGREEING_SHARE * abs(self._usual))
        # Short batches that are too noisy to contradict the long run may yet do so, once there are more of them.
        return abs(self.gap) > max(least, min(ERRORS * self._short_error, CLEAR_DISAGREEMENT))

    def _may_hide_a_slowdown(self) -> bool:
        """The short batches are about to say `same`, and the totals do not yet rule out what that word denies."""
        denied = SAME_WITHIN_THRESHOLDS * self.threshold
        if len(self.short) < 3 or self._usual > denied / 2 or self._short_error > self.threshold:
            return False
        # Midway between the two gaps, except in a process that is plainly slow or quick throughout.
        gaps = [own + max(-denied, min(common - own, denied)) / 2 for own, common in self._gaps]
        total = self._usual + trimmed_mean(gaps)[0]
        # Holding a total half against its own process brings in half of that one reading's noise.
        spread = self._short_error * math.sqrt(len(self.short))
        error = math.hypot(self.total_error, spread / 2) / math.sqrt(len(self.totals))
        ruled_out = denied - ERRORS_TO_RULE_OUT * math.hypot(error, self._short_error / 2)
        # Totals that are no slower at all end the question, or very noisy ones would use up the budget.
        return total > max(0.0, min(self.threshold, ruled_out))
