import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pytest_arbor.stats.student import critical_value


@settings(derandomize=True, deadline=None)
@given(exponent=st.floats(-7, -0.5), degrees=st.integers(1, 220))
def test_critical_values_match_scipy(exponent, degrees):
    alpha = 10**exponent
    assert critical_value(alpha, degrees) == pytest.approx(stats.t.isf(alpha / 2, degrees), rel=1e-6)
