import pytest

from pytest_arbor.judge.rules import Objective, largest_possible_slowdown, open_regressions
from pytest_arbor.result import IMPORT, MEMORY, THROUGHPUT, TIME, Comparison

SPEED_FIRST = Objective(THROUGHPUT, MEMORY)


def row(metric, change, ratio=1.0, margin=0.0, benchmark="test_a"):
    interval = {"ratio": ratio, "low": ratio - margin, "high": ratio + margin, "base": 1, "candidate": ratio}
    higher = metric == THROUGHPUT
    return Comparison(
        benchmark=benchmark, suite="dev", metric=metric, change=change, higher_is_better=higher, pairs=5, **interval
    )


@pytest.mark.parametrize(
    ("speed", "memory", "winner"),
    [
        ("better", "worse", THROUGHPUT),
        ("same", "better", MEMORY),
        ("unresolved", "better", None),
        ("worse", "better", None),
        ("same", "same", None),
    ],
)
def test_the_secondary_metric_decides_only_a_tie(speed, memory, winner):
    win = SPEED_FIRST.winning_row([row(THROUGHPUT, speed), row(MEMORY, memory)])
    assert (win and win.metric) == winner


@pytest.mark.parametrize(
    ("found", "broken"),
    [
        (row(THROUGHPUT, "worse", 0.96), False),
        (row(THROUGHPUT, "worse", 0.94), True),
        (row(MEMORY, "worse", 1.02), True),
        (row(MEMORY, "unresolved", 1.5), False),
        (row(TIME, "worse", 2.0), False),
        (row(TIME, "worse", 2.0, benchmark=IMPORT), True),
    ],
)
def test_guards(found, broken):
    assert bool(SPEED_FIRST.broken_guards([found])) == broken


def test_a_wide_interval_leaves_a_regression_open():
    narrow, wide = row(THROUGHPUT, "unresolved", margin=0.05), row(THROUGHPUT, "unresolved", margin=0.2)
    assert open_regressions([narrow, wide], SPEED_FIRST.metrics) == [wide]
    assert largest_possible_slowdown([narrow, wide]) == pytest.approx(0.25)
