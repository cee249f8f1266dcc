from pathlib import Path

import memray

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
    run = repo.write({"work.py": BASE.replace("(200)", "(9000)").replace("100_000", "5_000_000")}).judge("--arbor")
    [profile] = run.result["profiles"]
    # The comprehension counts under the function that holds it.
    assert profile["functions"][0]["place"] == "squares (work.py)"
    assert profile["lines"][0]["place"] == "work.py:6"
    assert "squares (work.py)" in run.output
    capture = Path(profile["captures"]["candidate"])
    assert memray.FileReader(capture).metadata.peak_memory > 5_000_000
    assert repo.run("-m", "memray", "flamegraph", "-o", repo.path.parent / "graph.html", capture).code == 0
