"""The stopping rule's promises, on seeded samples with heavy tails."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pytest_arbor.stats.sequential import (
    LOOKS,
    Estimate,
    direction,
    estimate,
    is_settled,
    smallest_detectable,
    trimmed_mean,
)

THRESHOLD = 0.01
NOISES = {
    "normal": lambda rng: rng.gauss(0, 0.015),
    "student, 3 degrees": lambda rng: rng.gauss(0, 0.01) / math.sqrt(rng.gammavariate(1.5, 2) / 3),
    # Either side's process may draw a layout that is a quarter slower.
    "bad layouts": lambda rng: rng.gauss(0, 0.01) + 0.22 * ((rng.random() < 0.04) - (rng.random() < 0.04)),
    "very noisy": lambda rng: rng.gauss(0, 0.04),
}
samples = st.lists(st.floats(-1, 1), min_size=2, max_size=60)
each_noise = pytest.mark.parametrize("noise", NOISES)


def measure(rng, noise, effect, family):
    drawn = []
    for look in LOOKS:
        drawn += [effect + NOISES[noise](rng) for _ in range(look - len(drawn))]
        if is_settled(found := estimate(drawn, family), THRESHOLD):
            break
    return found


@each_noise
@pytest.mark.parametrize(("benchmarks", "verdicts"), [(1, 3000), (5, 1000), (60, 200)])
def test_false_alarms_stay_under_one_in_a_hundred(noise, benchmarks, verdicts):
    rng = random.Random(f"{noise} {benchmarks}")
    alarms = sum(
        any(direction(measure(rng, noise, 0, benchmarks), THRESHOLD) in ("higher", "lower") for _ in range(benchmarks))
        for _ in range(verdicts)
    )
    assert alarms <= verdicts / 100


@each_noise
@pytest.mark.parametrize(("effect", "share"), [(0.03, 0.95), (0.02, 0.80)])
def test_small_slowdowns_are_caught(noise, effect, share):
    rng = random.Random(f"{noise} {effect}")
    caught = sum(direction(measure(rng, noise, -math.log1p(effect), 5), THRESHOLD) == "lower" for _ in range(1000))
    assert caught >= 1000 * share


@each_noise
@pytest.mark.parametrize("effect", [0, 0.01, 0.03, 0.3])
def test_intervals_hold_the_truth_despite_early_stops(noise, effect):
    rng = random.Random(f"{noise} {effect}")
    found = [measure(rng, noise, effect, 5) for _ in range(600)]
    assert sum(each.low <= effect <= each.high for each in found) >= 0.95 * len(found)


@settings(derandomize=True, deadline=None)
@given(samples, st.integers(1, 500))
def test_swapping_the_sides_mirrors_the_interval(values, family):
    found, swapped = estimate(values, family), estimate([-value for value in values], family).mirrored()
    assert found.low <= found.center <= found.high
    assert (found.low, found.center, found.high) == pytest.approx((swapped.low, swapped.center, swapped.high))


@settings(derandomize=True, deadline=None)
@given(samples)
def test_more_benchmarks_never_narrow_an_interval(values):
    few, many = estimate(values, 1), estimate(values, 100)
    assert many.low <= few.low <= few.high <= many.high


def test_the_trimmed_mean_matches_scipy():
    rng = random.Random(0)
    values = [rng.expovariate(1) for _ in range(40)]
    center, error, degrees = trimmed_mean(values)
    assert center == pytest.approx(stats.trim_mean(values, 0.15))
    # Against a constant, Yuen's two-sample test is the one-sample test.
    yuen = stats.ttest_ind(values, [0.0] * 40, trim=0.15, equal_var=False)
    assert (center / error, degrees) == pytest.approx((yuen.statistic, yuen.df))


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (Estimate(0.02, 0.001, 0.04), "higher"),
        (Estimate(-0.02, -0.04, -0.001), "lower"),
        (Estimate(0.005, 0.004, 0.006), "same"),
        (Estimate(0.02, 0.0, 0.04), "unresolved"),
        (Estimate(0.0, -math.inf, math.inf), "unresolved"),
    ],
)
def test_direction(found, expected):
    assert direction(found, THRESHOLD) == expected


def test_what_can_be_detected_shrinks_with_pairs_but_not_below_the_threshold():
    rng = random.Random(0)
    noise = [rng.gauss(0, 0.03) for _ in range(20)]
    assert smallest_detectable(noise, 10, 5, THRESHOLD) > smallest_detectable(noise, 200, 5, THRESHOLD) > THRESHOLD


def test_trimming_away_a_whole_group_of_samples_is_no_evidence():
    """The lowest 13 are exactly those that are trimmed, so the rest seem to scatter far less than they do."""
    found = estimate([-0.1] * 13 + [0.0] * 41 + [0.1] * 37, family=8)
    assert found.low <= 0 <= found.high
