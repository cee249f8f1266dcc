"""`fail_over` and shards, on simulated machines."""

import random

import pytest

from pytest_arbor.cli.outcome import next_command
from pytest_arbor.judge.change_policy import ChangePolicy
from pytest_arbor.judge.pipeline import conclude
from pytest_arbor.judge.shard_results import merge
from pytest_arbor.measure.evidence import CANDIDATE
from pytest_arbor.result import MEMORY, NotCompared, Result, Shard
from tests.report.samples import row as made_up_row
from tests.simulation import NOISES, Machine, benchmarks, judge, row, slower, verdicts

LIMITED = ChangePolicy(fail_over=0.05)


def outcomes(reviews):
    return {each.decision.verdict for each in reviews}


@pytest.mark.parametrize(("factor", "verdict"), [(1.0, "unchanged"), (1.035, "unchanged"), (1.075, "regressed")])
@pytest.mark.parametrize("noise", ["normal", "bad layouts"])
def test_only_a_cost_over_the_limit_fails(factor, verdict, noise):
    assert outcomes(verdicts(25, benchmarks(2), 1, LIMITED, time=slower(factor), noise=NOISES[noise])) == {verdict}


def test_a_small_cost_is_shown_and_the_setting_is_enough():
    review = judge(Machine(random.Random(1), time=slower(1.03)), benchmarks(1), fail_over=0.05)
    assert (review.decision.verdict, row(review).change, row(review).tolerated) == ("unchanged", "worse", True)
    assert "is worse by over 5%; under that limit, throughput of test_0 fell" in review.decision.reason


def test_measuring_stops_once_the_limit_is_ruled_out():
    def blocks(policy):
        reviews = verdicts(10, benchmarks(2), 1, policy, noise=NOISES["very noisy"])
        return sum(len(each.facts.evidence.blocks) for each in reviews)

    assert blocks(ChangePolicy(fail_over=0.2)) < blocks(ChangePolicy()) / 3


def test_a_cost_that_is_surely_under_the_limit_is_never_inconclusive():
    def verdict(policy):
        machine = Machine(random.Random(2), noise=lambda rng: rng.gauss(0, 0.05))
        return judge(machine, benchmarks(1), policy, cap=2).decision.verdict

    assert (verdict(ChangePolicy()), verdict(ChangePolicy(fail_over=0.5))) == ("inconclusive", "unchanged")


def test_no_limit_lets_a_leak_pass():
    machine = Machine(random.Random(1), leaks={(CANDIDATE, 0): 1000})
    assert judge(machine, benchmarks(1), ChangePolicy(fail_over=0.9)).decision.verdict == "regressed"


def sharded(count, suite, rng, gain_required=False, **machine):
    reviews = {}
    for index in range(1, count + 1):
        policy = ChangePolicy(gain_required=gain_required, shard=Shard(index, count, gain_required=gain_required))
        reviews[str(index)] = review = judge(Machine(rng, **machine), suite, policy)
        conclude(review.result, review.decision, gain_required=gain_required)
    return merge({name: review.result for name, review in reviews.items()})


@pytest.mark.parametrize(
    ("time", "gain_required", "outcome"),
    [
        ({}, False, ("unchanged", 0)),
        ({}, True, ("unchanged", 1)),
        (slower(0.5, 2), True, ("improved", 0)),
        (slower(0.5, 2) | slower(1.5, 1), False, ("regressed", 1)),
    ],
)
@pytest.mark.parametrize("count", [2, 5])
def test_shards_give_the_verdict_of_one_job(count, time, gain_required, outcome):
    merged = sharded(count, benchmarks(3), random.Random(1), gain_required, time=time)
    assert (merged.verdict, merged.exit_code) == outcome
    assert sorted(each.benchmark for each in merged.comparisons) == sorted(["test_0", "test_1", "test_2"] * 2)


def test_the_other_shards_benchmarks_share_the_error_rate():
    def blocks(suite):
        policy = ChangePolicy(shard=Shard(1, 500))
        return sum(row(each).pairs for each in verdicts(3, suite, 1, policy, noise=NOISES["normal"], time=slower(1.02)))

    assert blocks(benchmarks(500)) > blocks(benchmarks(1))


def test_five_blocks_that_agree_are_too_few_where_other_shards_take_the_same_chance():
    def blocks(shard):
        machine = Machine(random.Random(1), memory={(CANDIDATE, 0): 2})
        found = row(judge(machine, benchmarks(8), ChangePolicy(shard=shard)), MEMORY)
        return found.change, found.pairs > 5

    assert (blocks(None), blocks(Shard(1, 8))) == (("worse", False), ("worse", True))


def test_the_waiver_covers_all_that_failed_and_no_more():
    worse = [made_up_row(name, 0.5, "worse") for name in ("a.py::x[1]", "a.py::x[2]", "a.py::y[1]")]
    rows = [*worse, made_up_row("a.py::y[2]"), made_up_row("a.py::z", 0.97, "worse", tolerated=True)]
    result = Result(verdict="failed", comparisons=rows, not_compared=[NotCompared("a.py::lost", "", "lost")])
    assert next_command(["--arbor"], result).partition("  #")[0] == (
        "pytest --arbor --arbor-allow=a.py::lost '--arbor-allow=a.py::x[' '--arbor-allow=a.py::y[1]'"
    )
