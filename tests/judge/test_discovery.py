"""Benchmarks that pytest does not collect by default, and the project's own way of running its unit suite."""

import pytest

from pytest_arbor.judge.discovery import holds_benchmarks
from tests.judge.change_projects import FAST, LOOSE, SLOW, benchmark_of, changes


def settings(lines):
    return LOOSE.replace("[tool.pytest-arbor]", f"{lines}\n[tool.pytest-arbor]")


HIDDEN = {
    "pyproject.toml": settings(
        'testpaths = ["tests"]\nmarkers = ["benchmark"]\naddopts = "--strict-markers -m \'not benchmark\'"'
    ),
    "work.py": FAST,
    "tests/test_work.py": "def test_unit(): pass",
    "micro.py": benchmark_of("work"),
    "bench/test_work.py": "import pytest, work\npytestmark = pytest.mark.benchmark\ndef test_marked(): work.total(99)",
    "bench/rival.py": "import missing\n" + benchmark_of("missing"),
    "tools/plot.py": "def plot(benchmark): pass\nraise SystemExit('a script was run')",
}


def test_the_bare_command_finds_them_and_says_where(repo):
    run = repo.with_benchmark(HIDDEN).commit({"work.py": SLOW}).judge("--arbor-gate", "HEAD~1")
    assert changes(run) == {"speed": "worse", "marked": "worse"}
    assert "so those in bench/test_work.py, micro.py were used" in run.output
    assert "On the base, bench/rival.py does not import" in run.output
    assert [each["benchmark"] for each in run.result["not_compared"]] == ["bench/rival.py"]
    assert "hold-out" not in run.output


def test_a_search_finds_and_protects_them(repo):
    repo.with_benchmark({name: text for name, text in HIDDEN.items() if not name.startswith("bench/")}).init()
    run = repo.evaluate({"micro.py": benchmark_of("work", call="total, 1")})
    assert (run.verdict, "edits micro.py" in run.reason) == ("invalid", True)


def test_without_any_the_unit_suite_does_not_run(repo, tmp_path):
    test = f"def test_unit():\n    open({str(tmp_path / 'ran')!r}, 'w').close()\n"
    run = repo.with_benchmark({"tests/test_work.py": test}).write({"work.py": SLOW}).judge("--arbor")
    assert (run.code, "No benchmark was found" in run.output) == (5, True)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("source", "holds"),
    [
        ("class TestA:\n async def test_a(self, *, arbor): pass", True),
        ("def bench_a(aio_benchmark): pass", True),
        ("from pytest import mark\n@mark.benchmark(group='a')\ndef test_a(): pass", True),
        ("def test_a(request): request.getfixturevalue('benchmark')", True),
        ("def test_a(): '@pytest.mark.benchmark, def test_b(benchmark)'", False),
        ("def report(benchmark): pass", False),
        ("def test_a(benchmark: print 'Python 2'", False),
    ],
)
def test_which_files_seem_to_hold_benchmarks(source, holds):
    assert holds_benchmarks(source.encode()) == holds


DISTRIBUTED = """
import os, pytest, work

@pytest.mark.xdist_group("one")
@pytest.mark.parametrize("number", range(2))
def test_unit(number, worker_id):
    with open({log!r}, "a") as log:
        print(worker_id, work.total(3), file=log)
    assert work.total(3) == 3

def test_speed(benchmark, worker_id):
    assert worker_id == "master"
    benchmark(work.total, 1000)
"""


def test_the_unit_suite_keeps_xdist_whose_workers_import_the_candidate(repo, tmp_path):
    log = tmp_path / "log"
    files = {
        "pyproject.toml": settings('addopts = "-n1 --dist=loadgroup"').replace('pythonpath = ["."]', ""),
        "work.py": None,
        "src/work.py": FAST,
        "tests/test_work.py": DISTRIBUTED.format(log=str(log)),
    }
    repo.write({"work.py": ""}).with_benchmark(files)
    patch = repo.patch_of({"src/work.py": "def total(n):\n    return -1\n"})
    # The checkout is on the path, as after an editable install, and passes the test.
    variables = {"PYTEST_ADDOPTS": "-p arbor -p benchmark -p xdist", "PYTHONPATH": str(repo.path / "src")}
    run = repo.judge("--arbor-gate=main", "--arbor-patch", patch, env=variables)
    assert run.verdict == "failed"
    assert run.reason.startswith("tests/test_work.py::test_unit[")
    assert log.read_text().splitlines()[:2] == ["gw0 -1"] * 2
