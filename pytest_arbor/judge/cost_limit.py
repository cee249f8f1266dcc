"""The `fail_over` setting: how large a cost must be to fail a change, and when that is known. Pure."""

from dataclasses import dataclass

from ..measure import questions
from ..measure.analysis import Analysis
from ..measure.contrast import Contrast
from ..measure.planner import Question
from ..result import Comparison

# There is no verdict while a cost may still lie this far over the limit.
OPEN_BEYOND_LIMIT = 0.05


@dataclass(frozen=True)
class CostLimit:
    fraction: float | None

    def _ratio(self, contrast: Contrast) -> float | None:
        """The limit as a cost, unless the row's own threshold is as large. A leak outgrows any limit."""
        if self.fraction is None or contrast.grown_over_calls:
            return None
        if self.fraction <= contrast.threshold and not contrast.allowance:
            return None
        return 1 / (1 - self.fraction) if contrast.higher_is_better else 1 + self.fraction

    def is_undecided(self, contrast: Contrast) -> bool:
        """It does not fail, though a cost that should fail is still possible."""
        if (limit := self._ratio(contrast)) is None:
            return questions.may_hide_a_regression(contrast)
        row = contrast.as_row()
        seems_small = row.change == "worse" and row.estimated_cost <= limit
        may_be_large = row.worst_cost > max(1 + questions.OPEN_REGRESSION, limit + OPEN_BEYOND_LIMIT)
        return may_be_large and (seems_small or questions.may_hide_a_regression(contrast))

    def mark(self, row: Comparison, contrast: Contrast) -> None:
        row.undecided = self.is_undecided(contrast)
        if limit := self._ratio(contrast):
            cost = {"worse": row.estimated_cost, "unresolved": row.worst_cost}.get(row.change)
            row.tolerated = cost is not None and cost <= limit

    def adjust(self, wanted: list[Question], analysis: Analysis, contrast: Contrast) -> list[Question]:
        """What is worth asking about a row, given the questions that would settle it against its threshold."""
        if (limit := self._ratio(contrast)) is None:
            return wanted
        row, essential = contrast.as_row(), [question for question in wanted if question.essential]
        is_worse = row.change == "worse"
        # Very near the limit, more blocks could not tell.
        is_known = is_worse and (row.best_cost > limit or contrast.estimate.margin < contrast.threshold / 4)
        if essential or row.worst_cost <= limit or is_known:
            return essential
        return questions.go_on_with(analysis, contrast, decisive=is_worse)
