"""What comparisons mean for a verdict. Pure functions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..result import IMPORT, THROUGHPUT, Comparison, overall_row

# One benchmark may give back this much of the primary metric.
PRIMARY_GUARD = 0.05
# While a regression this large is possible, there is no verdict.
OPEN_REGRESSION = 0.10


@dataclass(frozen=True)
class Objective:
    primary: str
    secondary: str | None

    @property
    def metrics(self) -> tuple[str, ...]:
        return (self.primary, self.secondary) if self.secondary else (self.primary,)

    def winning_row(self, overall: list[Comparison]) -> Comparison | None:
        """The row by which the candidate beats the other side, if it does."""
        primary, secondary = (overall_row(overall, metric) for metric in (self.primary, self.secondary))
        if primary and primary.change == "better":
            return primary
        if primary and primary.change == "same" and secondary and secondary.change == "better":
            return secondary
        return None

    def broken_guards(self, rows: Iterable[Comparison]) -> list[Comparison]:
        return [row for row in rows if row.change == "worse" and self._is_guarded(row)]

    def _is_guarded(self, row: Comparison) -> bool:
        if row.benchmark == IMPORT or row.metric == self.secondary:
            return True
        return row.metric == self.primary and abs(row.ratio - 1) > PRIMARY_GUARD


def guard_name(row: Comparison) -> str:
    return f"{row.metric} of {row.benchmark}"


def open_regressions(rows: Iterable[Comparison], metrics: Sequence[str]) -> list[Comparison]:
    return [
        row
        for row in rows
        if row.metric in metrics
        and row.benchmark != IMPORT
        and row.change == "unresolved"
        and row.worst_cost > 1 + OPEN_REGRESSION
        and not row.waived
    ]


def largest_possible_slowdown(rows: Iterable[Comparison]) -> float | None:
    costs = [row.worst_cost for row in rows if row.metric == THROUGHPUT]
    return max(0.0, max(costs) - 1) if costs else None
