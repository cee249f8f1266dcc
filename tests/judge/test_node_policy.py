"""A node's verdict from synthetic readings."""

import random
from dataclasses import replace

import pytest

from pytest_arbor.measure.evidence import BASE, CANDIDATE, Benchmark
from pytest_arbor.result import MEMORY, THROUGHPUT
from tests.simulation import Machine, benchmarks, judge, node_policy, slower, verdicts


def verdict_of(policy=None, count=1, settings=None, **machine):
    review = judge(Machine(random.Random(0), **machine), benchmarks(count), policy or node_policy(), **(settings or {}))
    return review.decision.verdict


@pytest.mark.parametrize(
    ("time", "memory", "verdict"),
    [
        (0.5, 2, "tradeoff"),
        (0.5, 1, "accepted"),
        (1, 0.5, "accepted"),
        (2, 0.5, "regressed"),
        (1, 2, "regressed"),
        (1, 1, "unchanged"),
    ],
)
def test_the_secondary_metric_decides_only_a_tie(time, memory, verdict):
    assert verdict_of(time=slower(time), memory=slower(memory)) == verdict


def test_an_open_question_is_no_final_verdict():
    review = judge(Machine(random.Random(0), noise=lambda rng: rng.gauss(0, 0.04)), benchmarks(1), node_policy(), cap=3)
    assert (review.result.overall[0].change, review.decision.verdict) == ("unresolved", "inconclusive")


@pytest.mark.parametrize(("cost", "verdict"), [(1.035, "accepted"), (1.065, "tradeoff")])
def test_the_guard_waits_until_the_interval_clears_it(cost, verdict):
    machine = {"time": slower(0.5, 0) | slower(cost, 1), "noise": lambda rng: rng.gauss(0, 0.008)}
    found = verdicts(100, benchmarks(2), verdict, node_policy(), **machine)
    assert {review.decision.verdict for review in found} == {verdict}


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({}, "tradeoff"),
        ({"guard_memory_mb": 1}, "accepted"),
        ({"guard_memory_mb": 0.2}, "tradeoff"),
        ({"guard_secondary": 0.6}, "accepted"),
    ],
)
def test_a_search_may_be_allowed_to_spend_memory(settings, verdict):
    assert verdict_of(settings=settings, time=slower(0.5), memory=slower(1.5)) == verdict


@pytest.mark.parametrize(("settings", "verdict"), [({}, "tradeoff"), ({"guard_startup_ms": 200}, "accepted")])
def test_start_up_is_guarded(settings, verdict):
    assert verdict_of(settings=settings, time=slower(0.5), import_seconds={CANDIDATE: 0.09}) == verdict


def test_base_parent_best_and_candidate_share_five_blocks():
    time = {("parent", 0): 0.8, ("best", 0): 0.6, (CANDIDATE, 0): 0.4}
    review = judge(Machine(random.Random(0), time=time), benchmarks(1), node_policy(parent="parent", rival="best"))
    assert review.decision.verdict == "accepted"
    assert [set(block.plan.versions) for block in review.facts.evidence.blocks] == [
        {BASE, "parent", "best", CANDIDATE}
    ] * 5
    assert max(block.plan.tasks[0].long_seconds for block in review.facts.evidence.blocks) == 2


def test_a_child_that_repairs_its_parent_advances():
    machine = {"time": {("parent", 0): 0.3, (CANDIDATE, 0): 0.5}, "memory": {("parent", 0): 2}}
    assert verdict_of(node_policy(THROUGHPUT, MEMORY, parent="parent"), **machine) == "accepted"


def test_a_noisy_benchmark_that_uses_the_budget_up_does_not_cost_a_node_its_longer_run():
    machine = Machine(random.Random(0), time=slower(0.97), peak=lambda rng: rng.choice((1e6, 1.15e6)))
    review = judge(machine, benchmarks(1), node_policy(), guard_secondary=0.5)
    assert (bool(review.facts.closed), review.decision.verdict) == (True, "accepted")


@pytest.mark.parametrize(("on_holdout", "verdict"), [(0.5, "accepted"), (0.9, "improved"), (1, "overfit")])
def test_only_a_gain_of_its_own_that_the_hold_out_lacks_is_overfit(on_holdout, verdict):
    dev, hidden = benchmarks(2)
    suite = dev, Benchmark(replace(hidden.test, holdout=True))
    time = {("best", 0): 0.8, ("best", 1): 0.8, (CANDIDATE, 0): 0.7, (CANDIDATE, 1): on_holdout}
    review = judge(Machine(random.Random(0), time=time), suite, node_policy(rival="best"))
    assert (review.decision.verdict, review.result.gates.holdout == "passed") == (verdict, verdict != "overfit")
