"""Pieces of the sentence that gives a verdict's reason."""

from collections.abc import Sequence

from .. import units
from ..result import (
    CPU_TIME,
    FIRST_CALL,
    KEPT_MEMORY,
    LONG_RUN_PEAK,
    MEMORY,
    OVERALL,
    SIDE_COSTS,
    STARTUP_MEMORY,
    STARTUP_TIME,
    Comparison,
)

_METRIC_NAMES = {MEMORY: "peak memory", CPU_TIME: "CPU time"}
_SIDE_COSTS = {
    STARTUP_TIME: "{name} takes {amount} {more} to start up (import, set-up and the first call)",
    STARTUP_MEMORY: "{name} needs {amount} {more} to start up (import, set-up and the first call)",
    FIRST_CALL: "{name} takes {amount} {more} in its first call, the only one that does the work",
    KEPT_MEMORY: "{name} keeps {amount} {more} after many calls",
    LONG_RUN_PEAK: "{name} needs {amount} {more} at some point in many calls",
}
_LONGEST_NAME = 80


def short(test_id: str) -> str:
    name = test_id.partition("::")[2] or test_id
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."


def metric_name(metric: str) -> str:
    return _METRIC_NAMES.get(metric) or units.metric_label(metric)


def _subject(row: Comparison) -> str:
    return metric_name(row.metric) + ("" if row.benchmark == OVERALL else f" of {short(row.benchmark)}")


def movement(row: Comparison) -> str:
    """Such as "throughput of test_parse fell 12.0%"."""
    if row.metric in SIDE_COSTS:
        return _side_cost(row)
    subject = _subject(row)
    if min(row.base, row.candidate) <= 0:
        return f"{subject} went from {row.base:.4g} to {row.candidate:.4g}"
    if row.ratio >= 2 or row.ratio < 0.001:
        return f"{subject} {'rose' if row.ratio > 1 else 'fell'} {max(row.ratio, 1 / row.ratio):,.1f}-fold"
    return f"{subject} {'rose' if row.ratio > 1 else 'fell'} {abs(row.ratio - 1):.1%}"


def _side_cost(row: Comparison) -> str:
    change, text = row.candidate - row.base, _SIDE_COSTS[row.metric]
    if row.grown_over_calls:
        change, text = change / row.grown_over_calls, "{name} keeps {amount} {more} with every call"
    if row.repaid_after_calls:
        text += f", which {row.repaid_after_calls:,} faster calls repay"
    amount = units.amount(abs(change), row.metric)
    return text.format(name=short(row.benchmark), amount=amount, more="more" if change > 0 else "less")


def most_telling(rows: Sequence[Comparison]) -> Comparison:
    """A leak first, then what every call costs, then what is paid once."""

    def rank(row: Comparison) -> tuple[bool, bool, bool, float]:
        return (
            row.metric == KEPT_MEMORY,
            row.metric not in SIDE_COSTS,
            row.metric != LONG_RUN_PEAK,
            max(row.ratio, 1 / row.ratio),
        )

    return max(rows, key=rank)


def largest_movement(rows: Sequence[Comparison]) -> str:
    return movement(most_telling(rows)) + and_more(len(rows))


def still_open(row: Comparison) -> str:
    return f"{_subject(row)}, {units.interval(row.low, row.high)}"


def and_more(count: int) -> str:
    return f" (and {count - 1} more)" if count > 1 else ""


def sentence(text: str) -> str:
    """A path or a test's id keeps its spelling."""
    starts_with_word = text.partition(" ")[0].replace("-", "").isalpha()
    text = (text[:1].upper() + text[1:] if starts_with_word else text).rstrip(".")
    return text if text.endswith("?") else f"{text}."
