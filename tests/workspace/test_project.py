import re
import shlex

import pytest

from pytest_arbor.errors import UsageError
from pytest_arbor.workspace.project import Project
from tests.support import Repo


@pytest.mark.parametrize("shallow", [True, False], ids=["shallow", "single-branch"])
@pytest.mark.parametrize("ref", ["origin/main", "main", "release/1.0", "origin/release/1.0", "origin/main~1", "tip"])
def test_the_advice_for_a_missing_ref_works(repo, tmp_path, ref, shallow):
    fork = repo.commit().commit({"a": "1"}).git("rev-parse", "HEAD").strip()
    repo.git("checkout", "-qb", "feature")
    repo.commit({"b": "1"}).commit({"b": "2"}).git("checkout", "-q", "main")
    repo.commit({"a": "2"}).commit({"a": "3"}).git("branch", "release/1.0")
    ref = repo.git("rev-parse", "HEAD").strip() if ref == "tip" else ref
    repo.git("clone", "-qb", "feature", "--depth=1" if shallow else "--single-branch", repo.path.as_uri(), "../clone")
    project = Project.find(tmp_path / "clone")
    with pytest.raises(UsageError) as error:
        project.merge_base(ref)
    Repo(project.root).git(*shlex.split(re.search(r"run `git (.*?)`", str(error.value))[1]))
    assert project.merge_base(ref) == fork


def test_the_advice_for_a_merge_base_beyond_a_shallow_clone_works(repo, tmp_path):
    fork = repo.commit().git("rev-parse", "HEAD").strip()
    repo.git("checkout", "-qb", "feature")
    repo.commit({"b": "1"}).git("clone", "-q", "--depth=1", "--no-single-branch", repo.path.as_uri(), "../clone")
    clone = Repo(tmp_path / "clone")
    run = clone.pytest("--arbor-gate=origin/main")
    assert run.code == 4
    assert "share no commit" in run.output
    clone.git(*shlex.split(re.search(r"run `git (.*?)`", run.output)[1]))
    assert Project.find(clone.path).merge_base("origin/main") == fork


def test_without_a_remote_nothing_is_to_be_fetched(repo):
    with pytest.raises(UsageError, match=r"no commit 'mian'\. Check the name\.$"):
        Project.find(repo.commit().path).merge_base("mian")


def test_a_project_is_found_from_below_it(repo):
    repo.commit({"libs/app/pyproject.toml": "", "libs/app/tests/pytest.ini": ""})
    project = Project.find(repo.path / "libs/app/tests")
    assert (project.top, project.prefix) == (repo.path.resolve(), "libs/app/")
