"""From synthetic readings to comparisons."""

import random

import pytest

from pytest_arbor.measure.measurement import Measurement
from pytest_arbor.measure.rows import Analysis
from pytest_arbor.measure.series import Reading, Sample, Series
from pytest_arbor.result import MEMORY, THROUGHPUT, TIME
from pytest_arbor.worker.messages import Probe, Test, Timing


def reading(seconds, wall=None, blocked=False, recorded=None):
    walls = wall or seconds
    batches = [Timing(1, w, s, s, w, blocked, False, False) for s, w in zip(seconds, walls, strict=True)]
    return Reading(batches[0], batches, recorded=recorded or {})


def series(make_sample=None, peaks=(), pairs=7, **marker):
    rng = random.Random(0)

    def jitter(seconds):
        return [seconds * rng.gauss(1, 0.002) for _ in range(10)]

    make_sample = make_sample or (lambda jitter: Sample(reading(jitter(1e-3)), reading(jitter(1e-3))))
    found = Series(Test("test_x", "test_x.py", True, False, True, **marker), False)
    found.samples = [make_sample(jitter) for _ in range(pairs)]
    found.probes = [(Probe(base), Probe(candidate)) for base, candidate in peaks]
    return found


def analysis(*all_series, **measured):
    return Analysis(Measurement([], list(all_series), False, **measured), 0.01, len(all_series))


def row(one, metric, **measured):
    return analysis(one, **measured).finding(one, metric).as_row("dev")


def taking(factor, **marker):
    return series(lambda jitter: Sample(reading(jitter(1e-3)), reading(jitter(factor * 1e-3))), **marker)


def test_throughput_and_time_are_each_others_inverse():
    throughput, time = row(taking(1.25), THROUGHPUT), row(taking(1.25), TIME)
    assert (throughput.base, throughput.ratio, time.ratio) == pytest.approx((1000, 0.8, 1.25), rel=0.01)
    assert throughput.change == time.change == "worse"


def test_a_markers_threshold_applies():
    assert row(taking(1.05, threshold=0.1), THROUGHPUT).change == "same"


def test_time_lost_to_other_processes_is_left_out():
    disturbed = series(lambda jitter: Sample(reading(jitter(1e-3)), reading(jitter(1e-3), jitter(3e-3))))
    assert row(disturbed, THROUGHPUT).change == "same"


def test_time_spent_waiting_counts():
    sleepy = series(lambda jitter: Sample(reading(jitter(1e-3)), reading(jitter(1e-3), jitter(3e-3), blocked=True)))
    assert row(sleepy, THROUGHPUT).ratio == pytest.approx(1 / 3, rel=0.01)


def test_an_occasional_slow_call_counts():
    stalling = series(lambda jitter: Sample(reading(jitter(1e-3)), reading([*jitter(1e-3)[1:], 6e-3])))
    assert row(stalling, TIME).ratio == pytest.approx(1.5, rel=0.01)


def test_the_overall_ratio_is_a_weighted_geometric_mean():
    overall = analysis(taking(4, weight=3), taking(0.25, weight=1), taking(100, weight=0)).overall(TIME)
    assert overall.as_row("dev").ratio == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize(
    ("peaks", "change"),
    [
        ([(1000, 9000)], "same"),
        ([(10**6, 2 * 10**6)], "unresolved"),
        ([(10**6, 2 * 10**6)] * 3, "worse"),
        ([(10**6, 2 * 10**6), (2 * 10**6, 10**6), (10**6, 2 * 10**6)], "unresolved"),
        ([(2 * 10**6, 10**6)] * 3, "better"),
    ],
)
def test_memory_changes_only_past_16_kib_and_when_readings_agree(peaks, change):
    assert row(series(peaks=peaks), MEMORY).change == change


def test_import_memory_is_set_against_a_gain():
    leaner = series(peaks=[(2_000_000, 1_000_000)] * 3)
    assert row(leaner, MEMORY, import_bytes=(0, 500_000)).ratio == pytest.approx(0.75)
    assert row(leaner, MEMORY, import_bytes=(0, 5_000_000)).change == "same"


@pytest.mark.parametrize(("growth", "change"), [(0.03, "same"), (0.08, "worse")])
def test_import_time_has_a_fixed_allowance(growth, change):
    seconds = [(0.1, 0.1 + growth + number * 1e-4) for number in range(6)]
    assert analysis(series(), import_seconds=seconds).import_rows()[0].change == change


@pytest.mark.parametrize(("base", "candidate", "change"), [(5, 0, "better"), (0, 0, "same"), (-2, -1, "worse")])
def test_recorded_values_may_be_zero_or_negative(base, candidate, change):
    def sample(jitter):
        return Sample(*(reading(jitter(1e-3), recorded={"queries": (value, False)}) for value in (base, candidate)))

    assert row(series(sample), "queries").change == change
