"""What a search aims at, and the guards on what it may spend to get there. Pure."""

import enum
import math
from dataclasses import dataclass

from ..measure.contrast import Contrast
from ..measure.questions import may_hide_a_regression
from ..result import MEMORY, SIDE_COSTS
from ..settings import Settings


class Guard(enum.Enum):
    HOLDS = enum.auto()
    BROKEN = enum.auto()
    OPEN = enum.auto()


@dataclass(frozen=True)
class Objective:
    primary: str
    secondary: str | None

    @property
    def metrics(self) -> tuple[str, ...]:
        return (self.primary, self.secondary) if self.secondary else (self.primary,)

    def guard(self, contrast: Contrast, settings: Settings) -> Guard:
        """For one benchmark against the baseline. The whole interval must lie on one side of the allowance."""
        allowed = settings.guard_primary if contrast.metric == self.primary else settings.guard_secondary
        if contrast.metric == MEMORY:
            allowed = max(allowed, settings.guard_memory_mb / contrast.base)
        if contrast.metric in SIDE_COSTS or allowed <= contrast.threshold:
            if contrast.change == "worse":
                return Guard.BROKEN
            return Guard.OPEN if may_hide_a_regression(contrast) else Guard.HOLDS
        cost, limit = contrast.cost, math.log1p(allowed)
        if cost.high <= limit or contrast.change in ("better", "same"):
            return Guard.HOLDS
        # Very near the limit, more blocks could not tell.
        if contrast.change == "worse" and (cost.low > limit or cost.margin < contrast.threshold / 4):
            return Guard.BROKEN if cost.center > limit else Guard.HOLDS
        return Guard.OPEN


def winner(overall: list[Contrast | None]) -> Contrast | None:
    """Of the primary metric's mean and the secondary's, the one by which the candidate beats the other version."""
    for contrast in overall:
        if contrast is None or contrast.change != "same":
            return contrast if contrast and contrast.change == "better" else None
    return None


def undecided(overall: list[Contrast | None]) -> Contrast | None:
    """The mean that would decide, if it is still open."""
    deciding = next((each for each in overall if each is None or each.change != "same"), None)
    return deciding if deciding and deciding.change == "unresolved" else None


def guard_name(contrast: Contrast) -> str:
    return f"{contrast.metric} of {contrast.benchmarks[0].test.id}"
