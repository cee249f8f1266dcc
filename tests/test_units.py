import pytest

from pytest_arbor import units
from pytest_arbor.result import MEMORY, THROUGHPUT, TIME


@pytest.mark.parametrize(
    ("ratio", "metric", "text"),
    [
        (1.711, THROUGHPUT, "1.71x faster than it"),
        (1 / 1.711, TIME, "1.71x faster than it"),
        (0.996, THROUGHPUT, "1.004x slower than it"),
        (1, THROUGHPUT, "no change from it"),
        (0.042, MEMORY, "96% less memory than it"),
        (0.00001, MEMORY, "99.99% less memory than it"),
        (1.025, MEMORY, "2.5% more memory than it"),
        (12, MEMORY, "12x the memory of it"),
        (0, "rows", "100% less rows than it"),
    ],
)
def test_a_gain_reads_alike_for_every_metric(ratio, metric, text):
    assert units.than(units.gain(ratio, metric), "it") == text


def test_an_interval_of_no_change_says_so_once():
    assert units.gain_interval(1.0, 1.0, THROUGHPUT) == "no change"
