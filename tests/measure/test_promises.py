"""The promises on false alarms and detections, through the real planner, analysis and verdict."""

import math

import pytest

from tests.simulation import NOISES, benchmarks, is_alarm, node_policy, row, slower, verdicts


def two_peaks(rng):
    return rng.choice((1e6, 1.05e6))


@pytest.mark.parametrize(
    ("trials", "count", "machine"),
    [
        (300, 3, {"noise": NOISES["heavy tails"]}),
        (200, 3, {"noise": NOISES["bad layouts"]}),
        (200, 3, {"peak": two_peaks}),
        (200, 3, {"noise": NOISES["normal"], "failure_rate": 0.03}),
        (200, 3, {"noise": NOISES["normal"], "reading_noise": 0.007}),
        (100, 1, {"seed_effect": 0.03}),
        (100, 1, {"first_starter_effect": 0.04}),
    ],
    ids=[
        "heavy tails",
        "bad layouts",
        "two-valued peaks",
        "failed blocks",
        "noisy long runs",
        "hash seed",
        "order of starting",
    ],
)
def test_false_alarms_stay_under_one_in_a_hundred(request, trials, count, machine):
    assert sum(map(is_alarm, verdicts(trials, benchmarks(count), request.node.name, **machine))) <= trials / 100


@pytest.mark.parametrize("machine", [{"noise": NOISES["normal"]}, {"peak": two_peaks}], ids=["time", "memory"])
def test_500_benchmarks_raise_no_alarm(machine):
    """Two verdicts show little of a rate of 1%, but without allowing for the number of rows most would alarm."""
    assert not any(map(is_alarm, verdicts(2, benchmarks(500), "many", **machine)))


def test_a_claim_needs_more_evidence_among_many_benchmarks():
    def blocks_to_find_it(count):
        found = verdicts(4, benchmarks(count), "evidence", time=slower(1.03), noise=lambda rng: rng.gauss(0, 0.002))
        return sum(row(review).pairs for review in found)

    assert blocks_to_find_it(1) < blocks_to_find_it(200)


def test_nodes_that_change_nothing_are_never_accepted():
    found = verdicts(200, benchmarks(2), "nodes", node_policy(), noise=NOISES["heavy tails"], peak=two_peaks)
    assert sum(review.decision.verdict not in ("unchanged", "inconclusive") for review in found) <= 2


@pytest.mark.parametrize("noise", ["normal", "heavy tails", "bad layouts"])
def test_three_percent_is_caught_and_lies_in_the_interval(noise):
    rows = [row(review) for review in verdicts(150, benchmarks(2), noise, noise=NOISES[noise], time=slower(1.03))]
    assert sum(each.change == "worse" for each in rows) >= math.ceil(0.95 * len(rows))
    assert sum(each.low <= 1 / 1.03 <= each.high for each in rows) >= math.ceil(0.95 * len(rows))


def test_three_percent_is_caught_where_it_lies_in_rare_calls():
    """The short batches see a fifth of it, and one long run is too noisy to contradict them."""
    machine = {"noise": lambda rng: rng.gauss(0, 0.005), "reading_noise": 0.005}
    found = verdicts(400, benchmarks(1), "rare", time=slower(1.006), rare_calls=slower(1.024), **machine)
    assert sum(row(review).change == "worse" for review in found) >= 0.95 * len(found)
