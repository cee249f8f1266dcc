"""The demo, installed as users install it, outside the checkout."""

import json
import os
import sys

import pytest

from tests.judge.change_projects import FAST, LOOSE, SLOW, changes
from tests.support import ALL_PLUGINS, Repo
from validation_harness.scratch_environments import (
    OLDEST_PYTHON,
    ROOT,
    create_environment,
    create_older_environment,
    uv,
)

# Other interpreters to try, separated as in PATH.
PYTHONS = os.environ.get("ARBOR_TEST_PYTHONS", sys.executable).split(os.pathsep)


def _wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.lengthy)])
def test_the_demo_runs_from(source, python, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    requirement = _wheel(home) if source == "wheel" else f"pytest-arbor @ git+{ROOT.as_uri()}"
    user = Repo(home, create_environment(tmp_path / "venv", python=python, source=[requirement]), dict(ALL_PLUGINS))
    assert user.cli("demo").code == 0
    project = Repo(home / "arbor-demo", user.python, user.env)
    run = project.judge("--arbor-evaluate", "node_03")
    assert (run.verdict, run.code) == ("accepted", 0), run.output
    assert project.tree["nodes"]["node_03"]["evaluations"] == 2


EVERY_PRIVATE_API = """
import pytest, work

@pytest.fixture(autouse=True)
def calls():
    work.calls = []

def test_plain(benchmark):
    benchmark(work.total, 1000)
    assert benchmark.stats.stats.mean > 0

def test_once(benchmark):
    benchmark.pedantic(work.total, (1000,))

@pytest.mark.benchmark
def test_whole():
    work.calls.append(work.total(1000))
    assert len(work.calls) == 1
"""
ASV_MODULE = """
import work

class Suite:
    params, number = [1000], 1

    def setup_cache(self):
        return 1

    def setup(self, cache, count):
        self.counts = [cache * count]

    def time_total(self, cache, count):
        work.total(self.counts.pop())
"""


@pytest.mark.parametrize("python", PYTHONS)
def test_the_adapter_works_on_the_newest_libraries(repo, tmp_path, python):
    repo.python = create_environment(tmp_path / "venv", python=python)
    strict = LOOSE.replace("pythonpath", 'filterwarnings = ["error"]\npythonpath') + 'benchmarks = ["suite"]'
    repo.write({"asv.conf.json": '{"benchmark_dir": "suite"}', "suite/__init__.py": ASV_MODULE})
    repo.with_benchmark({"pyproject.toml": strict, "work.py": FAST, "tests/test_work.py": EVERY_PRIVATE_API})
    run = repo.write({"work.py": SLOW}).judge("--arbor")
    names = ("plain", "once", "whole", "Suite::time_total[1000]")
    assert (changes(run), run.result["notes"]) == (dict.fromkeys(names, "worse"), []), run.output


@pytest.mark.skipif(not OLDEST_PYTHON, reason="needs the oldest Python that a worker runs on")
def test_compare_measures_on_an_older_python(repo, tmp_path):
    older = create_older_environment(tmp_path / "venv")
    repo.with_benchmark({"pyproject.toml": LOOSE, "work.py": FAST, "tests/test_work.py": EVERY_PRIVATE_API})
    run = repo.commit({"work.py": SLOW}).cli("compare", "HEAD~", "--json", "--python", older)
    result = json.loads(run.stdout)
    assert (result["verdict"], result["machine"]["python"][:12]) == ("regressed", "CPython 3.11"), run.output
    assert result["profiles"][0]["functions"]
