from pathlib import Path

import memray
import pytest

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
