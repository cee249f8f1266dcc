"""Pieces of the projects on which `--arbor` and `--arbor-gate` are tested."""

from tests.support import work

# No noise reaches this threshold, and every effect in these tests is far beyond it.
LOOSE = '[tool.pytest.ini_options]\npythonpath = ["."]\n[tool.pytest-arbor]\nthreshold = 0.3\nlong_run = 0.05\n'
FAST, SLOW = work(2), work(12)


def benchmark_of(module, name="speed", call="total, 1000"):
    return f"def test_{name}(benchmark):\n    import {module}\n    benchmark({module}.{call})\n"


def changes(run):
    """What became of each benchmark's throughput, by the last part of its id."""
    assert run.result, run.output
    rows = [row for row in run.result["comparisons"] if row["metric"] == "throughput_ops_sec"]
    return {row["benchmark"].partition("::")[2].removeprefix("test_"): row["change"] for row in rows}


def not_compared(run):
    return {each["benchmark"].partition("::")[2]: each["reason"] for each in run.result["not_compared"]}
