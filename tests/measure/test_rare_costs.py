import pytest

from pytest_arbor.measure.rare_costs import TwoReadings

STEADY = {0: 0.001, 2: -0.002, 3: 0.0, 4: 0.002, 5: -0.001, 6: 0.001, 7: 0.0, 8: -0.001}


def only_totals_count(own_batches, total):
    return TwoReadings({**STEADY, 1: own_batches}, {1: total}, total_error=0.003, threshold=0.01).only_totals_count


@pytest.mark.parametrize("own_batches", [-3.0, -0.2, 0.0, 0.4, 0.9, 1.1, 3.0])
def test_wild_batches_in_its_own_process_do_not_excuse_a_slow_long_run(own_batches):
    assert only_totals_count(own_batches, total=1.0)


@pytest.mark.parametrize(("own_batches", "total"), [(0.0, 0.002), (0.2, 0.195), (-0.2, -0.2), (3.0, 0.0)])
def test_a_long_run_that_agrees_with_its_process_or_with_all_needs_no_other(own_batches, total):
    assert not only_totals_count(own_batches, total)
