import math

import pytest

from pytest_arbor import units
from pytest_arbor.report.view import view_of
from pytest_arbor.result import KEPT_MEMORY, MEMORY, THROUGHPUT, TIME
from tests.report.samples import result, row


@pytest.mark.parametrize(
    ("value", "metric", "text"),
    [
        (0.00005, TIME, "50.0 ns"),
        (0.99996, TIME, "1.00 ms"),
        (10_000, TIME, "10.0 s"),
        (0, MEMORY, "0 B"),
        (-0.25, MEMORY, "-250 kB"),
        (2e7, THROUGHPUT, "20.0M/s"),
        (0.1, THROUGHPUT, "0.1/s"),
        (3, "queries", "3"),
        (12345, "queries", "12,345"),
    ],
)
def test_amounts(value, metric, text):
    assert units.amount(value, metric) == text


@pytest.mark.parametrize(
    ("ratio", "text"),
    [(0.97, "-3.0%"), (0.99999, "0.0%"), (2, "+100.0%"), (1234, "1,230x"), (0, "-100.0%"), (math.inf, "?")],
)
def test_changes(ratio, text):
    assert units.change(ratio) == text


def test_rows_run_from_the_worst_change_to_no_change():
    rows = [
        row("same"),
        row("doubtful", 1.0, "unresolved"),
        row("faster", 1.1, "better"),
        row("much leaner", 0.0, "better", MEMORY),
        row("waived", 0.1, "worse", waived=True),
        row("slower", 0.9, "worse"),
        row("much heavier", 1.5, "worse", MEMORY),
    ]
    shown = view_of(result(comparisons=rows)).rows
    assert [one.name for one in shown] == [one.benchmark for one in reversed(rows[4:])] + [
        "much leaner",
        "faster",
        "doubtful",
        "same",
    ]
    assert shown[2].outcome == "waived"


def test_the_judges_word_stands_whatever_the_numbers():
    [shown] = view_of(result(comparisons=[row(ratio=0.5, change="same")])).rows
    assert (shown.change, shown.outcome) == ("2.00x slower", "same")


def test_import_rows_show_only_when_changed_and_holdout_rows_are_named():
    rows = [
        row("(import)", 1.3, "unresolved", TIME, suite="import"),
        row("(import)", 3, "worse", MEMORY, suite="import"),
        row("test_h", suite="holdout"),
    ]
    shown = view_of(result(node=None, comparisons=rows)).rows
    assert [(one.name, one.metric) for one in shown] == [
        ("(import)", "memory"),
        ("test_h (hold-out)", "throughput"),
    ]


def test_a_side_cost_is_shown_as_an_amount():
    leak = row(ratio=1000, change="worse", metric=KEPT_MEMORY)
    leak.base, leak.candidate, leak.low, leak.high = 0.0, 10.0, 900, 1100
    [shown] = view_of(result(node=None, comparisons=[leak])).rows
    assert (shown.metric, shown.change, shown.interval) == ("kept memory", "+10.0 MB", "+9.00 MB to +11.0 MB")


def test_an_interval_that_says_nothing_has_no_figures():
    assert units.interval(1.0, 49_200) == "too wide to tell"
    assert view_of(result(largest_possible_slowdown=1e13)).slowdown.endswith("any")


def test_only_a_node_has_overall_rows():
    assert [one.name for one in view_of(result()).combined] == ["overall", "overall", "against node_01"]
    assert view_of(result(node=None)).combined == []
