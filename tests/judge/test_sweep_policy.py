import random

from pytest_arbor.judge.objective import Objective
from pytest_arbor.judge.sweep_policy import SweepPolicy
from pytest_arbor.measure.evidence import BASE, CANDIDATE
from pytest_arbor.result import MEMORY, THROUGHPUT
from tests.simulation import Machine, benchmarks, judge

VALUES = (CANDIDATE, "b", "c")


def swept(times, peaks=(1, 1, 1)):
    time, memory = ({(name, 0): each for name, each in zip(VALUES, row, strict=True)} for row in (times, peaks))
    policy = SweepPolicy(Objective(THROUGHPUT, MEMORY), BASE, VALUES)
    return judge(Machine(random.Random(0), time=time, memory=memory), benchmarks(1), policy)


def test_the_fastest_value_that_breaks_no_guard_wins_in_blocks_that_all_share():
    review = swept((0.8, 0.6, 0.3), peaks=(1, 1, 2))
    assert (review.result.rival, [each.benchmark for each in review.result.not_compared]) == ("b", ["c"])
    assert {frozenset(block.plan.versions) for block in review.facts.evidence.blocks} == {frozenset((BASE, *VALUES))}


def test_the_secondary_metric_breaks_a_tie_and_no_gain_gives_no_winner():
    assert swept((1, 1, 2), peaks=(1, 0.5, 0.1)).result.rival == "b"
    assert swept((1, 1.5, 2)).result.rival is None
