"""Lines of commits and their benchmarks' files, through real git."""

import subprocess

import pytest

from pytest_arbor.cli.main import main
from pytest_arbor.history.commits import line_of_range
from pytest_arbor.judge.benchmark_files import BenchmarkFiles
from pytest_arbor.workspace.project import Project
from pytest_arbor.workspace.versions import differences, version_of
from tests.support import BENCHMARK, work


@pytest.fixture
def merged(repo):
    """a, b and the merge m on main. c branches off a and is merged by m. d branches off a and is not."""
    for name, start in (("a", None), ("c", "a"), ("d", "a"), ("b", "main")):
        if start:
            repo.git("checkout", "-q", start)
        repo.commit({name: ""}).git("tag", name)
    repo.git("merge", "-q", "--no-ff", "c", "-m", "Merge")
    repo.git("tag", "m")
    return repo


def test_a_range_follows_first_parents_wherever_they_lead_to_its_start(merged):
    lines = {"a..m": "abm", "a..": "abm", "m": "abm", "c..m": "cm", "d..m": "abm"}
    project = Project.find(merged.path)
    assert {text: "".join(each.tags[0] for each in line_of_range(project, text)) for text in lines} == lines


def test_any_subject_is_read(repo):
    tree = repo.commit().git("rev-parse", "HEAD^{tree}").strip()
    text = f"tree {tree}\nauthor A <a@b> 1 +0000\ncommitter A <a@b> 1 +0000\n\n".encode() + b"caf\xe9\r\nmore %s\n"
    store = ["git", "hash-object", "-t", "commit", "-w", "--stdin"]
    commit = subprocess.check_output(store, cwd=repo.path, input=text).decode().strip()
    [found] = line_of_range(Project.find(repo.path), commit)
    assert found.subject == "caf\ufffd more %s"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("compare", "Name the commits"),
        ("compare a nowhere", "no commit 'nowhere'"),
        ("compare a b /", "outside the repository"),
        ("compare --python no-such-python --python python", "is no program"),
        ("compare --python git --python git", "does not run as a Python"),
        ("compare --python a --python b --python c", "twice at most"),
        ("bisect m a", "Name the older commit first"),
        ("bisect m m", "the same commit"),
        ("bisect d m", "no ancestor"),
        ("history m..a", "no two commits"),
        ("history a...m", "not a range"),
        ("history a..m --html .", "it is a folder"),
    ],
)
def test_bad_usage_is_refused_with_its_cause(merged, monkeypatch, capsys, command, cause):
    monkeypatch.chdir(merged.path)
    assert main(command.split()) == 4
    assert cause in capsys.readouterr().err


def test_only_tests_and_their_settings_are_laid_over_older_code(repo):
    def files():
        return BenchmarkFiles(Project.find(repo.path), version_of(repo.path, "HEAD"))

    repo.with_benchmark()
    first = files()
    repo.commit({"work.py": work(1), "tests/test_unit.py": "", "pyproject.toml": ""})
    assert files().identity == first.identity
    repo.commit({"timings.py": BENCHMARK, "tests/data.txt": ""})
    assert files().identity != first.identity
    laid = [each.path for each in differences(repo.path, first.version, files().laid_over(first.version))]
    assert laid == ["pyproject.toml", "tests/data.txt", "tests/test_unit.py", "timings.py"]
