"""Effects whose size is known, through the whole command."""

import pytest

SIZES = (10**9, 10**6, 3 * 10**7)
MEMORY = f"""
import pytest
from work import allocate, small_objects

@pytest.mark.parametrize("size", {SIZES})
def test_block(benchmark, size):
    benchmark.pedantic(allocate, args=(size,))

@pytest.mark.parametrize("turn", ["first", "again"])
def test_small_objects(benchmark, turn):
    benchmark(small_objects)
"""
ALLOCATORS = """
def allocate(size):
    return len(bytes(size))

def small_objects():
    return len(list(map(float, range(100_000))))
"""


def test_peak_memory_is_within_2_percent_whatever_ran_before(repo):
    run = repo.with_benchmark({"work.py": ALLOCATORS, "tests/test_work.py": MEMORY}).judge("--arbor")
    for size in SIZES:
        assert run.row(f"[{size}]", "peak_memory_mb")["base"] == pytest.approx(size / 1e6, rel=0.02)
    # 24 bytes for each float, and 8 for its place in a list that grew by eighths.
    first, again = (run.row(f"[{turn}]", "peak_memory_mb")["base"] for turn in ("first", "again"))
    assert 3.2 <= first <= 3.32
    assert again == pytest.approx(first, rel=0.002)


def test_a_call_far_shorter_than_the_clock_is_timed_in_loops(repo):
    test = "def test_speed(benchmark):\n    benchmark(int)\n"
    test += "def test_slower(benchmark):\n    benchmark(sum, range(100))\n"
    run = repo.with_benchmark({"tests/test_work.py": test}).judge("--arbor")
    # Timed one cold call at a time, the two would read much alike.
    assert run.row("test_speed")["base"] > 5 * run.row("test_slower")["base"]


def test_a_stall_in_every_fortieth_call_is_a_regression(repo):
    stalling = "calls = 0\ndef total(n):\n    global calls\n    calls += 1\n    sum(range({} * (calls % 40 == 0)))\n"
    body = "    return sum(list(range(n * 10))[:n])\n"
    repo.with_benchmark({"work.py": stalling.format(0) + body})
    run = repo.write({"work.py": stalling.format(2_000_000) + body}).judge("--arbor")
    assert run.verdict == "regressed", run.output
