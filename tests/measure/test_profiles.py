import re
from pathlib import Path

import memray
import pytest

from tests.judge.templates import pyproject

BASE = """
def squares(n):
    return sum([i * i for i in range(n)])

def block():
    return len(bytes(100_000))

def total(n):
    squares(200), block()
    return n * (n - 1) // 2
"""


def by_stack(frames):
    """Such as {"total/block": (base, candidate)}."""
    path, found = [], {}
    for frame in frames:
        path[frame["depth"] :] = [frame["place"].partition(" ")[0]]
        found["/".join(path[1:])] = (frame["base"], frame["candidate"])
    return found


def test_the_profile_names_the_function_and_the_line_that_moved(repo):
    repo.with_benchmark({"work.py": BASE})
    changed = "# Every line moves down.\n" + BASE.replace("(200)", "(90_000)").replace("100_000", "9_000_000")
    run = repo.write({"work.py": changed}).judge("--arbor")
    [profile] = run.result["profiles"]
    # The comprehension counts under the function that holds it.
    assert profile["functions"][0]["place"] == "squares (work.py)"
    assert profile["lines"] == [
        {"place": "work.py:7", "base": pytest.approx(0.1, rel=0.01), "candidate": pytest.approx(9, rel=0.01)}
    ]
    assert "squares (work.py)" in run.output
    assert by_stack(profile["memory_stacks"])["total/block"] == pytest.approx((0.1, 9), rel=0.01)
    capture = Path(profile["captures"]["candidate"])
    assert memray.FileReader(capture).metadata.peak_memory > 9_000_000
    assert repo.run("-m", "memray", "flamegraph", "-o", repo.path.parent / "graph.html", capture).code == 0


def test_a_brief_has_times_calls_callers_and_hot_lines_though_the_process_was_stopped(repo):
    source = """
        import sys, time

        def tiny(stops=[0.2]):
            # To a profiler, this is what a stop by the scheduler looks like.
            if sys.monitoring.get_tool(sys.monitoring.PROFILER_ID) and stops:
                time.sleep(stops.pop())

        def heavy():
            size = 200_000
            return sum(range(size))

        def middle():
            return heavy() + heavy()

        def total(n):
            tiny(), middle()
            return n * (n - 1) // 2
    """
    repo.with_benchmark({"work.py": source, "pyproject.toml": pyproject()}).init().judge("--arbor-baseline")
    brief = repo.cli("next").stdout
    assert float(re.search(r"heavy \(work.py\): own ([\d.]+)%, cumulative \d+%, 2 calls from middle", brief)[1]) > 80
    assert float(re.search(r"middle \(work.py\): own [\d.]+%, cumulative (\d+)%, 1 call from total", brief)[1]) > 80
    assert float(re.search(r"([\d.]+)% work.py:11 `return sum\(range\(size\)\)`", brief)[1]) > 80
    assert "cumulative" not in str(repo.tree)


def test_start_up_is_charged_once_to_the_function_that_spent_it(repo):
    source = "import functools, time\n@functools.cache\ndef prepare():\n    time.sleep({})\n" + BASE + "prepare()\n"
    repo.with_benchmark({"work.py": source.format(0)})
    [profile] = repo.write({"work.py": source.format(0.4)}).judge("--arbor").result["profiles"]
    # The test module imports it through library code, and must not be charged as well.
    assert [each["place"] for each in profile["functions"] if each["candidate"] > 300] == ["prepare (work.py)"]
    assert by_stack(profile["time_stacks"])["<module>/<module>/prepare"][1] > 300


SHARED_HELPER = """
import sys, time

def helper(size, stops=[0.3]):
    # To a tracer, this is what a stop by the scheduler looks like.
    if size == 1000 and sys.gettrace() and stops:
        time.sleep(stops.pop())
    return sum(range(size))

def steady():
    return helper(1000)

def items():
    yield helper({size})

def total(n):
    steady(), list(items())
    return n * (n - 1) // 2
"""


def test_the_flame_graph_tells_two_callers_of_one_function_apart(repo):
    repo.with_benchmark({"work.py": SHARED_HELPER.format(size=1001)})
    page = repo.path.parent / "verdict.html"
    run = repo.write({"work.py": SHARED_HELPER.format(size=50_000)}).judge("--arbor", "--arbor-html", page)
    stacks = by_stack(run.result["profiles"][0]["time_stacks"])
    assert stacks[""][0] == pytest.approx(1000 / run.row("test_speed")["base"], rel=0.5)
    assert stacks["total/items/helper"][1] > 0.8 * stacks[""][1]
    assert 0 < stacks["total/steady/helper"][0] < stacks[""][0]
    assert "items (work.py)" in page.read_text(encoding="utf-8")


def test_a_call_that_is_too_long_to_trace_is_sampled(repo):
    source = "import time\ndef wait():\n    time.sleep({})\ndef total(n):\n    wait()\n    return n * (n - 1) // 2\n"
    repo.with_benchmark({"work.py": source.format(0.005)})
    [profile] = repo.write({"work.py": source.format(0.21)}).judge("--arbor").result["profiles"]
    stacks = by_stack(profile["time_stacks"])
    assert stacks["total/wait"][1] > 0.8 * stacks[""][1]
