import json
import shlex

import pytest

from pytest_arbor.cli.main import main
from tests.judge.change_projects import FAST, LOOSE, SLOW, benchmark_of
from tests.support import Repo

LATE = "def test_late(request):\n    import work\n    request.getfixturevalue('benchmark')(work.total, 1000)\n"


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    """The files of two shards, of which the first lies in the checkout while the second is judged."""
    files = {
        "pyproject.toml": LOOSE,
        "work.py": FAST,
        "tests/test_work.py": benchmark_of("work") + "def test_left_to_another_job():\n    import work\n    work.OLD\n",
        "tests/test_late.py": LATE,
    }
    repo = Repo.create(tmp_path_factory.mktemp("shards") / "project").with_benchmark(files)
    repo.commit({"work.py": f"{FAST}OLD = 1"}).commit({"work.py": SLOW})
    for index in (1, 2):
        options = ("--arbor-no-tests", "--arbor-fail-over", "0.4", "--arbor-shard", f"{index}/2")
        run = repo.pytest("--arbor-gate=HEAD~1", *options, "--arbor-json", f"{index}.json")
        assert (run.code, f"shard {index}/2" in run.output) == (1, True), run.output
    return [repo.path / "1.json", repo.path / "2.json"]


@pytest.fixture(autouse=True)
def _no_job_summary(monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


def merged(capfd, *arguments):
    code = main(["merge", "--json", *map(str, arguments)])
    output = capfd.readouterr()
    return code, json.loads(output.out) if output.out else output.err


def edited(path, folder, shard=(), **keys):
    result = json.loads(path.read_bytes())
    copy = folder / f"edited-{path.name}"
    copy.write_text(json.dumps({**result, "shard": {**result["shard"], **dict(shard)}, **keys}))
    return copy


def test_shards_become_one_verdict(shards, capfd, tmp_path):
    code, result = merged(capfd, *shards, "--markdown", tmp_path / "a.md", "--junitxml", tmp_path / "a.xml")
    assert (code, result["verdict"], result["shard"], result["fail_over"]) == (1, "regressed", None, 0.4)
    assert result["gates"]["unit"] == "not_run"
    assert result["notes"] == ["The unit tests were not run, as --arbor-no-tests asks."]
    assert shlex.split(result["next_command"], comments=True) == [
        *("pytest", "--arbor-gate=HEAD~1", "--arbor-no-tests", "--arbor-fail-over", "0.4"),
        *("--arbor-allow=tests/test_late.py::test_late", "--arbor-allow=tests/test_work.py::test_speed"),
    ]
    assert "test_late" in (tmp_path / "a.md").read_text("utf-8")
    assert (tmp_path / "a.xml").read_text("utf-8").count("<failure") == 3


@pytest.mark.parametrize(
    ("verdict", "other_rows", "outcome"),
    [("failed", True, "failed"), ("inconclusive", True, "regressed"), ("inconclusive", False, "inconclusive")],
)
def test_a_shard_that_ended_early_is_never_passed_over(shards, capfd, tmp_path, verdict, other_rows, outcome):
    early = edited(shards[0], tmp_path, {"benchmarks": ""}, verdict=verdict, comparisons=[])
    other = shards[1] if other_rows else edited(shards[1], tmp_path, comparisons=[])
    assert merged(capfd, early, other)[1]["verdict"] == outcome


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"shard": {"index": 1}}, "Shard 1/2 is given twice"),
        ({"shard": {"index": 3}}, "there is no shard 3/2"),
        ({"shard": {"count": 3}}, "differ in the number of shards"),
        ({"shard": {"code": "other"}}, "differ in the candidate"),
        ({"shard": {"policy": "other"}}, "differ in the settings"),
        ({"shard": {"benchmarks": "other"}}, "differ in the list of benchmarks"),
        ({"base_commit": "other"}, "differ in the base commit"),
        ({"comparisons": 1}, "is not a result that --arbor-json wrote"),
        ({"schema_version": 99}, "newer pytest-arbor"),
    ],
)
def test_a_foreign_shard_is_refused(shards, capfd, tmp_path, edit, message):
    code, error = merged(capfd, shards[0], edited(shards[1], tmp_path, **edit))
    assert (code, message in error) == (4, True), error


def test_missing_and_repeated_files_are_refused(shards, capfd, tmp_path):
    (tmp_path / "whole.json").write_text("{}")
    for files, message in [
        (shards[:1], "Missing: 2/2"),
        ([*shards, shards[0]], "is given twice"),
        ([shards[0], tmp_path / "none.json"], "Cannot read"),
        ([*shards, tmp_path / "whole.json"], "is not the result of a shard"),
    ]:
        code, error = merged(capfd, *files)
        assert (code, message in error) == (4, True), error
