"""Other plugins and their settings neither spoil a measurement nor trip on us."""

import pytest

from tests.judge.change_projects import FAST, SLOW, changes
from tests.support import ALL_PLUGINS, Repo
from validation_harness.scratch_environments import create_environment

PLUGINS = ("codspeed", "cov", "memray", "random-order", "randomly", "rerunfailures", "timeout", "xdist")
TESTS = """
import os, sys
import coverage, pytest, work

def test_unit():
    assert work.total(10) == 45

@pytest.mark.limit_memory("100 MB")
@pytest.mark.flaky(reruns=2)
def test_speed(benchmark):
    assert coverage.Coverage.current() is None and sys.gettrace() is None
    assert not [name for name in os.environ if name.startswith(("COVERAGE_PROCESS", "PYTEST_XDIST", "CODSPEED"))]
    assert benchmark(work.total, 1000) == 499500

@pytest.mark.timeout(0.001)
@pytest.mark.benchmark
def test_marked():
    work.total(1000)
"""
BOTH_WORSE = {"speed": "worse", "marked": "worse"}


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return create_environment(tmp_path_factory.mktemp("plugins") / "env", *(f"pytest-{name}" for name in PLUGINS))


def slowed_project(tmp_path, python, addopts, tests=TESTS):
    settings = (
        f'[tool.pytest.ini_options]\naddopts = "--strict-markers --strict-config {addopts}"\n'
        'filterwarnings = ["error"]\nmarkers = ["benchmark"]\n[tool.pytest-arbor]\nthreshold = 0.3\n'
    )
    repo = Repo.create(tmp_path / "project", python=python, env=ALL_PLUGINS)
    files = {"pyproject.toml": settings, "work.py": FAST, "tests/test_work.py": tests, ".coveragerc": "[run]\n"}
    return repo.with_benchmark(files).write({"work.py": SLOW})


@pytest.mark.parametrize(
    "addopts",
    [
        "-n auto --dist=loadscope --cov --cov-fail-under=100 --cov-report=xml --reruns=3 --timeout=20 --memray",
        "--codspeed --random-order --benchmark-skip --doctest-modules --import-mode=importlib --lf -x",
        "-p no:benchmark -p no:cacheprovider",
        "--benchmark-only --benchmark-autosave --benchmark-json=out.json --benchmark-cprofile=tottime",
    ],
    ids=["xdist-coverage-reruns-timeout-memray", "codspeed-order-skip", "no-benchmark", "benchmark-files"],
)
def test_addopts(tmp_path, python, addopts):
    repo = slowed_project(tmp_path, python, addopts)
    assert changes(repo.judge("--arbor")) == BOTH_WORSE
    assert repo.git("status", "--short") == " M work.py\n"


def test_inherited_variables(tmp_path, python):
    repo = slowed_project(tmp_path, python, "")
    variables = {
        "PYTEST_XDIST_WORKER": "gw0",
        "COVERAGE_PROCESS_START": str(repo.path / ".coveragerc"),
        "COVERAGE_CORE": "sysmon",
        "CODSPEED_ENV": "local",
        "PYTEST_ADDOPTS": "--benchmark-disable",
    }
    assert changes(repo.judge("--arbor", env=variables)) == BOTH_WORSE


def test_a_flaky_unit_test_keeps_its_reruns(tmp_path, python):
    flaky = "TRIES = []\ndef test_flaky():\n    TRIES.append(1)\n    assert len(TRIES) == 2\n"
    assert changes(slowed_project(tmp_path, python, "--reruns=1", TESTS + flaky).judge("--arbor")) == BOTH_WORSE
