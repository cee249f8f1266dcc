"""How the time of `capture`, `bisect`, `history`, `sweep` and `merge` grows with ten times the input."""

import json

from .history import made_up
from .lab import timed

COUNT = "def count(text):\n    return sum(word.lower() == 'over' for word in text.split() * 20)\n"
TESTS = """
import pytest, text

@pytest.mark.parametrize("number", range({}))
def test_count(number):
    assert text.count(f"over {{number}} x") == 20
"""
BLOCKS = "BLOCK = 1\n\ndef total(n):\n    return sum(min(BLOCK, n - start) for start in range(0, n, BLOCK))\n"
SWEPT = "import work\n\ndef test_speed(benchmark):\n    assert benchmark(work.total, 2000) == 2000\n"


def capture(lab, calls):
    repo = lab.repo().commit({"pyproject.toml": "", "text.py": COUNT, "test_text.py": TESTS.format(calls)})
    return timed(repo.cli, "capture")


def bisect(lab, count):
    repo, commits = made_up(lab.new_folder(), {count // 3: 1.25}, count)
    repo.python = lab.python
    return timed(repo.cli, "bisect", commits[0], commits[-1])


def history(lab, count):
    repo, commits = made_up(lab.new_folder(), {count // 2: 1.25}, count)
    repo.python = lab.python
    return timed(repo.cli, "history", f"{commits[0]}..", timeout=3600)


def sweep(lab, count):
    repo = lab.repo().with_benchmark({"work.py": BLOCKS, "tests/test_work.py": SWEPT}).init()
    return timed(repo.cli, "sweep", "work.py:BLOCK", *range(2, count + 2))


def merge(lab, count):
    """One real shard, copied for each of the others with 25 benchmarks of other names."""
    repo = lab.repo().with_benchmark()
    repo.write({"work.py": (repo.path / "work.py").read_text() + "# A comment.\n"})
    real = repo.judge("--arbor-gate", "HEAD", "--arbor-measure-all", "--arbor-shard", f"1/{count}").result
    files = {}
    for index in range(1, count + 1):
        rows = [row | {"benchmark": f"test_{index}_{n}"} for n in range(25) for row in real["comparisons"]]
        files[f"../{index}.json"] = json.dumps(real | {"shard": real["shard"] | {"index": index}, "comparisons": rows})
    return timed(repo.write(files).cli, "merge", *files)


# `sweep` takes at most 16 values.
SIZES = {
    capture: ("calls", 100, 1000),
    bisect: ("commits", 20, 200),
    history: ("commits", 5, 50),
    sweep: ("values", 2, 16),
    merge: ("shards", 4, 40),
}


def commands(lab):
    for command, (unit, *sizes) in SIZES.items():
        for size in sizes:
            seconds, run = command(lab, size)
            assert run.code == 0, run.output
            yield f"{command.__name__}, {size} {unit}: {seconds:.1f} s"
