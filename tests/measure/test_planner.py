"""Which blocks a round gets."""

import random

import pytest

from pytest_arbor.measure.evidence import BASE, CANDIDATE, WIRED, Evidence
from pytest_arbor.measure.planner import Need, Question, plan
from tests.simulation import Machine, benchmarks, judge

PAIR = BASE, CANDIDATE
SUITE = benchmarks(3)


def long_runs(plans):
    return [[task.benchmark.test.id for task in each.tasks if task.long_seconds] for each in plans]


def repeat(benchmark):
    return Question((benchmark,), PAIR, Need.LONG_RUN, long_seconds=0.5)


@pytest.fixture(scope="module")
def measured():
    return judge(Machine(random.Random(0)), SUITE).facts.evidence


@pytest.mark.parametrize(
    ("count", "lanes", "expected"),
    [
        (3, 2, [["test_0", "test_2"], ["test_1"]]),
        (1, 2, [["test_0"], ["test_0"]]),
        (2, 1, [["test_0", "test_1"]]),
    ],
)
def test_repeated_long_runs_leave_no_lane_idle(measured, count, lanes, expected):
    assert long_runs(plan(measured, map(repeat, SUITE[:count]), lanes, random.Random(0))) == expected


def test_the_long_runs_behind_one_mean_share_a_block(measured):
    questions = [Question(SUITE, PAIR, Need.TIME), *map(repeat, SUITE[:2])]
    assert long_runs(plan(measured, questions, 2, random.Random(0))) == [["test_0", "test_1"]]


def test_tripwires_need_no_first_block_and_use_every_lane():
    questions = [Question((each,), (WIRED,), Need.REACH, long_seconds=0.5) for each in SUITE]
    plans = plan(Evidence(), questions, 2, random.Random(0))
    assert long_runs(plans) == [["test_0", "test_2"], ["test_1"]]
    assert all(each.observed and not (each.needs_the_machine or each.pinned_from_start) for each in plans)
