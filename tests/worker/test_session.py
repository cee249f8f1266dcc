"""Workers on projects with awkward settings, and where there is no fork or no memray."""

from tests.judge.change_projects import FAST, LOOSE, SLOW, benchmark_of, changes
from tests.support import BENCHMARK

UNDISTURBED = """
import os, sys, work

def test_speed(benchmark):
    assert sys.gettrace() is None and "PYTEST_XDIST_WORKER" not in os.environ
    assert benchmark(work.total, 1000) == 499500
    assert benchmark.stats.stats.mean > 0
"""


def test_settings_that_spoil_a_measurement_are_switched_off(repo):
    spoilers = "--benchmark-disable --benchmark-skip -n2 --cov=work --cov-fail-under=100 --strict-markers -x"
    settings = f'addopts = "{spoilers}"\nfilterwarnings = ["error"]\n[tool.pytest-arbor]'
    repo.with_benchmark(
        {"pyproject.toml": LOOSE.replace("[tool.pytest-arbor]", settings), "tests/test_work.py": UNDISTURBED}
    )
    plugins = {"PYTEST_ADDOPTS": "-p arbor -p benchmark -p xdist -p pytest_cov", "PYTEST_XDIST_WORKER": "gw0"}
    assert changes(repo.write({"work.py": SLOW}).judge("--arbor", env=plugins)) == {"speed": "worse"}
    assert not list(repo.path.glob(".coverage*"))


def test_spawned_workers_without_memray_measure_time_and_memory(repo, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("import sys\nsys.modules['memray'] = None\n")
    hungry = SLOW.replace("    return result", "    bytes(3_000_000)\n    return result")
    repo.with_benchmark({"pyproject.toml": LOOSE, "work.py": hungry}).write({"work.py": FAST})
    run = repo.judge("--arbor", env={"PYTEST_ARBOR_SPAWN": "1", "PYTHONPATH": str(tmp_path / "site")})
    assert changes(run) == {"speed": "better"}
    memory = run.row("test_speed", "peak_memory_mb")
    assert (memory["change"], round(memory["base"])) == ("better", 3)
    assert "memory is from tracemalloc" in run.output


def test_a_bad_marker_is_bad_usage(repo):
    marked = "import pytest\n@pytest.mark.arbor(threshold=5)\n" + benchmark_of("work")
    run = repo.with_benchmark({"tests/test_work.py": BENCHMARK + marked}).judge("--arbor")
    assert run.code == 4
    assert "not threshold=5" in run.output
