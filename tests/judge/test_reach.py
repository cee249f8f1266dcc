from tests.support import work

BENCHMARKS = """
import work

def test_total(benchmark):
    benchmark(work.total, 2000)

def test_other(benchmark):
    benchmark(work.other)
"""
OTHER = "def other():\n    return sum(range(3000))\n\ndef unused():\n    return {}\n"


def test_only_the_benchmarks_that_run_the_change_are_measured(repo):
    repo.with_benchmark({"work.py": work(1, OTHER.format(1)), "tests/test_work.py": BENCHMARKS})
    run = repo.write({"work.py": work(4, OTHER.format(2))}).judge("--arbor")
    assert (run.verdict, {row["benchmark"] for row in run.result["comparisons"]}) == (
        "regressed",
        {"tests/test_work.py::test_total"},
    )
    assert run.result["not_reached"] == ["tests/test_work.py::test_other"]
    assert run.result["functions_not_run"] == ["work.py::unused"]
