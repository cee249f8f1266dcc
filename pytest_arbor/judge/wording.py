"""Pieces of the sentence that gives a verdict's reason."""

from collections.abc import Sequence

from ..result import CPU_TIME, IMPORT, MEMORY, OVERALL, THROUGHPUT, TIME, Comparison

_METRIC_NAMES = {THROUGHPUT: "throughput", MEMORY: "peak memory", TIME: "time", CPU_TIME: "CPU time"}
_LONGEST_NAME = 80


def short(test_id: str) -> str:
    name = test_id.partition("::")[2] or test_id
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."


def metric_name(metric: str) -> str:
    return _METRIC_NAMES.get(metric, metric)


def _subject(row: Comparison) -> str:
    return metric_name(row.metric) + ("" if row.benchmark == OVERALL else f" of {short(row.benchmark)}")


def movement(row: Comparison) -> str:
    """Such as "throughput of test_parse fell 12.0%"."""
    if row.benchmark == IMPORT:
        what, unit = ("memory", "MB") if row.metric == MEMORY else ("time", "ms")
        return f"import {what} {'grew' if row.ratio > 1 else 'fell'} by {abs(row.candidate - row.base):.3g} {unit}"
    subject = _subject(row)
    if min(row.base, row.candidate) <= 0:
        return f"{subject} went from {row.base:.4g} to {row.candidate:.4g}"
    if row.ratio >= 2:
        return f"{subject} rose {row.ratio:,.1f}-fold"
    return f"{subject} {'rose' if row.ratio > 1 else 'fell'} {abs(row.ratio - 1):.1%}"


def largest_movement(rows: Sequence[Comparison]) -> str:
    largest = max(rows, key=lambda row: max(row.ratio, 1 / row.ratio))
    return movement(largest) + and_more(len(rows))


def still_open(row: Comparison) -> str:
    subject = _subject(row)
    return f"the budget ended while a 10% regression in {subject} was still possible"


def and_more(count: int) -> str:
    return f" (and {count - 1} more)" if count > 1 else ""


def sentence(text: str) -> str:
    """A path or a test's id keeps its spelling."""
    starts_with_word = text.partition(" ")[0].replace("-", "").isalpha()
    text = (text[:1].upper() + text[1:] if starts_with_word else text).rstrip(".")
    return text if text.endswith("?") else f"{text}."
