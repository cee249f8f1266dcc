import os
import sys
import tempfile
from pathlib import Path

import pytest

from pytest_arbor.errors import MachineFault
from pytest_arbor.settings import Settings
from pytest_arbor.workspace.environments import share_native_files
from pytest_arbor.workspace.project import Project
from pytest_arbor.workspace.scratch import Scratch
from pytest_arbor.workspace.sides import BuildFailed, Side
from pytest_arbor.workspace.versions import snapshot
from tests.support import Repo


def side_of(repo, **settings):
    folder = Path(tempfile.mkdtemp(dir=repo.path.parent))
    side = Side(Project.find(repo.path), Settings(**settings), Scratch(folder), snapshot(repo.path))
    side.create(repo.git("rev-parse", "HEAD").strip())
    return side


@pytest.mark.parametrize(("build", "extensions"), [(None, ["pkg/fast.so"]), ("true", [])])
def test_ignored_files_that_code_may_need_are_carried(repo, build, extensions):
    repo.commit({".gitignore": "_version.py\n*.so\nenv/\nbuild/\n", "pkg/__init__.py": ""})
    repo.write(dict.fromkeys(["pkg/_version.py", "pkg/fast.so", "env/pyvenv.cfg", "build/a.py"], ""))
    assert sorted(side_of(repo, build=build).carried) == ["pkg/_version.py", *extensions]


def test_switching_leaves_no_stale_bytecode(repo):
    side = side_of(repo.commit({"work.py": "A = 1", "gone.py": ""}))
    (side.top / "__pycache__").mkdir()
    (side.top / "__pycache__/work.cpython-311.pyc").touch()
    side = side.variant(snapshot(repo.write({"work.py": "A = 2", "gone.py": None}).path))
    assert (side.top / "work.py").read_text() == "A = 2"
    assert not (side.top / "gone.py").exists()
    assert os.listdir(side.top / "__pycache__") == []


def test_every_block_gets_new_copies_of_native_files_and_the_old_ones_stay(repo):
    side = side_of(repo.commit({".gitignore": "*.so\n", "pkg/__init__.py": "", "pkg/fast.so": "code"}))
    inodes = set()
    for _ in range(5):
        side.renew_native_files()
        inodes.add((side.top / "pkg/fast.so").stat().st_ino)
    assert len(inodes) == 5
    assert (side.top / "pkg/fast.so").read_text() == "code"


def test_a_build_uses_our_python_without_activation(repo, monkeypatch):
    side = side_of(
        repo.commit({"where.py": "import sys\nopen('prefix', 'w').write(sys.prefix)"}), build="python where.py"
    )
    monkeypatch.setenv("PATH", os.defpath)
    side.build()
    assert (side.top / "prefix").read_text() == sys.prefix


def test_a_build_that_is_killed_is_the_machines_fault(repo):
    with pytest.raises(MachineFault, match="killed from outside"):
        side_of(repo.commit({"a": ""}), build="kill -9 $$").build()


def test_a_failing_build_shows_its_output(repo):
    with pytest.raises(BuildFailed, match="status 3") as failure:
        side_of(repo.commit({"a": ""}), build="echo no compiler && exit 3").build()
    assert failure.value.output == "no compiler"


def test_git_answers_in_a_side_of_which_the_repository_knows_nothing(repo):
    repo.commit({"a.py": ""}).git("tag", "v1")
    assert Repo(side_of(repo).top).git("describe", "--tags", "--dirty") == "v1\n"
    assert not (repo.path / ".git/worktrees").exists()


def test_an_installed_library_is_one_file_where_alike_and_renewed_where_not(repo):
    sides = []
    for version in "12":
        sides.append(side := side_of(repo.commit({"a": version}), install="true"))
        side.install()
        (side.environment.packages / "alike.so").write_text("code")
        (side.environment.packages / "upgraded.so").write_text(version)
    share_native_files([side.environment for side in sides])
    inodes = {"alike.so": set(), "upgraded.so": set()}
    for side in sides * 3:
        side.renew_native_files()
        for name, seen in inodes.items():
            seen.add((side.environment.packages / name).stat().st_ino)
    assert [len(seen) for seen in inodes.values()] == [1, 6]
