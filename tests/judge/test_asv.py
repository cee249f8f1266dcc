"""asv suites, run as they are."""

import pytest

from pytest_arbor.workspace.asv_suites import asv_suites
from pytest_arbor.workspace.project import Project
from pytest_arbor.workspace.protected import foresee_offence
from tests.judge.change_projects import FAST, LOOSE, SLOW, changes, not_compared

CONFIG = '{\n // A comment, with a "quote".\n "repo": "..", /* and another */ "benchmark_dir": "suite",\n}'
PROJECT = {
    "pyproject.toml": LOOSE.replace("[tool.pytest-arbor]", 'filterwarnings = ["error"]\n[tool.pytest-arbor]'),
    "work.py": FAST + "SIZE = 1\n",
    "tests/test_work.py": "def test_unit(): pass",
    "asv/asv.conf.json": CONFIG,
    "asv/suite/__init__.py": "",
    "asv/suite/common.py": "COUNT = 1000\ndef test_data(): raise AssertionError('a helper ran as a unit test')",
    "asv/suite/scripts/plot.py": "raise SystemExit('a script was run')",
    "asv/suite/random.py": """
        import random, warnings, work
        from .common import COUNT

        class Totals:
            params = [COUNT, None]

            def setup(self, count):
                if count is None:
                    raise NotImplementedError
                warnings.warn("old", DeprecationWarning)

            def time_total(self, count):
                assert random.random() < 1
                work.total(count)

        def track_size():
            return work.SIZE

        def mem_list():
            return [0] * 100
    """,
}


def test_the_bare_gate_runs_the_bases_suite_and_names_what_it_leaves_out(repo):
    easier = {"work.py": SLOW + "SIZE = 3\n", "asv/suite/common.py": "COUNT = 1000\nimport work\nwork.total = int"}
    run = repo.with_benchmark(PROJECT).commit(easier).judge("--arbor-gate", "HEAD~1")
    assert (run.verdict, changes(run)["Totals::time_total[1000]"]) == ("regressed", "worse")
    size = run.row("track_size", "track_size")
    assert (size["base"], size["candidate"]) == pytest.approx((1, 3))
    left_out = not_compared(run)
    assert left_out.keys() == {"Totals::time_total[None]", "mem_list"}
    assert "NotImplementedError" in left_out["Totals::time_total[None]"]
    assert "`mem_` benchmarks are not supported" in left_out["mem_list"]


def test_plain_pytest_does_not_see_it(repo):
    assert "1 passed in" in repo.write(PROJECT).pytest().output


@pytest.mark.parametrize("path", ["asv/suite/common.py", "asv/suite/data.txt", "asv/asv.conf.json", "asv.conf.jsonc"])
def test_a_node_may_not_touch_it(repo, path):
    repo.with_benchmark(PROJECT).commit({path: "{}"})
    assert path in foresee_offence(Project.find(repo.path), "HEAD~1", "HEAD")


def found_in(repo, files):
    repo.commit(files)
    return asv_suites(Project.find(repo.path), repo.git("rev-parse", "HEAD").strip())


def test_only_the_modules_of_its_packages_belong_to_it(repo):
    vendored = {"vendor/lib/asv.conf.json": "{}", "asv/suite/inner/__init__.py": "", "asv/suite/conftest.py": ""}
    found = found_in(repo, PROJECT | vendored)
    assert (found.folders, found.problems) == (["asv/suite"], {})
    names = [path.removeprefix("asv/suite/") for path in found.modules]
    assert names == ["__init__.py", "common.py", "inner/__init__.py", "random.py"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (b'{\n"repo": }', "line 2"),
        (b"\xff", "utf-8"),
        (b'{"benchmark_dir": 1}', "benchmark_dir"),
        (b'{"benchmark_dir": "../elsewhere"}', "no ../elsewhere/__init__.py"),
        (b'{"project": "My-Lib", "benchmark_dir": "my_lib"}', "own package"),
        (b" " * 300_000, "more than 200,000 bytes"),
    ],
    ids=range(6),
)
def test_a_bad_configuration_is_named_with_its_cause(repo, config, cause):
    found = found_in(repo, {"asv.conf.json": config, "my_lib/__init__.py": ""})
    assert (found.folders, cause in found.problems["asv.conf.json"]) == ([], True)
