"""The gauge sees small objects, whichever allocator holds them."""

import os
import subprocess
import sys

import pytest

LEAK = """
from pytest_arbor.worker.footprint import Gauge
gauge = Gauge()
kept = [f"{number:0400}" for number in range(20_000)]
print(gauge.read().heap)
"""


@pytest.mark.parametrize(("allocator", "error"), [("pymalloc", 0.02), ("malloc", 0.3), ("mimalloc", 0.3)])
def test_a_leak_of_small_objects_shows(allocator, error):
    printed = subprocess.check_output([sys.executable, "-c", LEAK], env={**os.environ, "PYTHONMALLOC": allocator})
    assert int(printed) == pytest.approx(20_000 * (448 + 8), rel=error)
