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
    capture = Path(profile["captures"]["candidate"])
    assert memray.FileReader(capture).metadata.peak_memory > 9_000_000
    assert repo.run("-m", "memray", "flamegraph", "-o", repo.path.parent / "graph.html", capture).code == 0


def test_a_brief_has_times_calls_callers_and_hot_lines_though_the_process_was_stopped(repo):
    source = """
        import sys, time

        def tiny(stops=[0.2]):
            # To a profiler, this is what a stop by the scheduler looks like.
            if sys.getprofile() and stops:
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
