"""From synthetic readings to rows."""

import random

import pytest

from pytest_arbor.measure import costs
from pytest_arbor.measure.evidence import BASE, CANDIDATE, Reading, Sample
from pytest_arbor.result import KEPT_MEMORY, MEMORY, STARTUP_TIME, THROUGHPUT, TIME
from pytest_arbor.worker.messages import Footprint, Ready, Timing
from tests.simulation import Machine, benchmarks, judge, row, slower

PAIR = (BASE, CANDIDATE)


def review_of(suite=None, **machine):
    return judge(Machine(random.Random(0), **machine), suite or benchmarks(1))


def test_throughput_and_time_are_each_others_inverse():
    review = review_of(time=slower(1.25))
    time = review.analysis.contrast(review.facts.benchmarks[0], TIME, PAIR).as_row()
    assert (row(review).base, row(review).ratio, time.ratio) == pytest.approx((1000, 0.8, 1.25), rel=0.01)
    assert row(review).change == time.change == "worse"


def test_a_markers_threshold_applies():
    assert row(review_of(benchmarks(1, threshold=[0.1]), time=slower(1.05))).change == "same"


@pytest.mark.parametrize(("parallel", "ratio"), [(False, 1), (True, 3)])
def test_time_lost_to_others_is_left_out_unless_they_may_be_the_codes_own(parallel, ratio):
    base, candidate = (
        Reading(Ready(), Footprint(), batches=(Timing(1, wall, 1e-3, parallel=parallel),)) for wall in (1e-3, 3e-3)
    )
    seconds = costs.typical_seconds(Sample(None, None, base, candidate))
    assert seconds[1] / seconds[0] == pytest.approx(ratio)


@pytest.mark.parametrize(
    ("typical", "rare", "change"), [(1, 2, "worse"), (0.5, 4, "worse"), (1, 1.05, "worse"), (2, 0.25, "better")]
)
def test_throughput_is_over_total_time(typical, rare, change):
    found = row(review_of(time=slower(typical), rare_calls=slower(rare)))
    assert (found.change, found.ratio) == (change, pytest.approx(1 / typical / rare, rel=0.01))


def test_only_one_block_is_long_where_the_totals_agree():
    blocks = review_of(benchmarks(4)).facts.evidence.blocks
    assert sorted(sum(bool(task.long_seconds) for task in block.plan.tasks) for block in blocks)[-3:] == [0, 2, 2]


def test_the_overall_ratio_is_a_weighted_geometric_mean():
    review = review_of(benchmarks(3, weight=[3, 1, 0]), time=slower(4, 0) | slower(0.25, 1) | slower(100, 2))
    assert review.analysis.overall(review.facts.benchmarks, TIME, PAIR).as_row().ratio == pytest.approx(2, rel=0.01)


def test_the_overall_ratio_pairs_blocks_by_their_number():
    review = review_of(benchmarks(8), failure_rate=0.08, noise=lambda rng: rng.gauss(0, 0.01))
    suite = review.comparable(review.facts.benchmarks)
    parts = [review.analysis.contrast(each, TIME, PAIR).samples for each in suite]
    assert len({tuple(part) for part in parts}) > 1
    for block, mean in review.analysis.overall(suite, TIME, PAIR).samples.items():
        assert mean == pytest.approx(sum(part[block] for part in parts) / len(parts))


def test_a_move_within_a_benchmarks_own_threshold_is_no_overall_change():
    review = review_of(benchmarks(1, threshold=[0.3]), time=slower(0.9), memory=slower(0.9))
    means = [review.analysis.overall(review.facts.benchmarks, metric, PAIR) for metric in (THROUGHPUT, MEMORY)]
    assert [mean.change for mean in means] == ["same", "same"]


@pytest.mark.parametrize(
    ("peak", "factor", "change", "blocks"), [(1e3, 9, "same", 3), (1e6, 1, "same", 3), (1e6, 2, "worse", 5)]
)
def test_memory_changes_only_past_16_kib_and_in_five_blocks(peak, factor, change, blocks):
    found = row(review_of(peak=lambda rng: peak, memory=slower(factor)), MEMORY)
    assert (found.change, found.pairs) == (change, blocks)


@pytest.mark.parametrize(("seconds", "verdict"), [(0.06, "unchanged"), (0.2, "regressed"), (-0.15, "improved")])
def test_start_up_has_a_fixed_allowance(seconds, verdict):
    assert review_of(import_seconds={CANDIDATE: seconds}).decision.verdict == verdict


@pytest.mark.parametrize(("seconds", "verdict"), [(0.5, "improved"), (20, "regressed")])
def test_a_one_off_cost_passes_if_faster_calls_soon_repay_it(seconds, verdict):
    review = review_of(import_seconds={CANDIDATE: seconds}, time=slower(0.5))
    assert review.decision.verdict == verdict
    assert row(review, STARTUP_TIME).repaid_after_calls == (pytest.approx(1000, rel=0.1) if seconds < 1 else None)


def test_memory_that_grows_with_the_calls_is_a_leak_unless_the_bases_does_too():
    review = review_of(leaks=slower(1000))
    assert review.decision.reason == "test_0 keeps 1.00 kB more with every call."
    assert row(review, KEPT_MEMORY).pairs == 5
    assert review_of(leaks={(BASE, 0): 1000, (CANDIDATE, 0): 1100}).decision.verdict == "unchanged"


@pytest.mark.parametrize(("base", "candidate", "change"), [(5, 0, "better"), (0, 0, "same"), (-2, -1, "worse")])
def test_recorded_values_may_be_zero_or_negative(base, candidate, change):
    assert row(review_of(recorded={(BASE, 0): base, (CANDIDATE, 0): candidate}), "queries").change == change
