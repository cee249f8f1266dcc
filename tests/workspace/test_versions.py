from pytest_arbor.workspace.project import Project
from pytest_arbor.workspace.versions import list_files, read_path, snapshot, version_of, without_bookkeeping


def test_a_snapshot_holds_the_files_on_disk_but_no_environment(repo):
    repo.commit({"gone.py": "", "kept.py": "", ".gitignore": "*.log\n"})
    repo.write({"gone.py": None, "new file.py": "", "a.log": "", "env/pyvenv.cfg": "", "env/lib/a.py": ""})
    assert set(list_files(repo.path, snapshot(repo.path))) == {".gitignore", "kept.py", "new file.py"}


def test_a_snapshot_holds_edits_that_git_was_told_to_overlook(repo):
    repo.commit({"a.py": "old", "b.py": "old", "sparse.py": "old"})
    repo.git("update-index", "--assume-unchanged", "a.py")
    repo.git("update-index", "--skip-worktree", "b.py", "sparse.py")
    version = snapshot(repo.write({"a.py": "newer", "b.py": "newer", "sparse.py": None}).path)
    assert [read_path(repo.path, version, name) for name in ("a.py", "b.py", "sparse.py")] == [
        b"newer",
        b"newer",
        b"old",
    ]


def test_our_settings_and_the_tree_are_no_part_of_a_change(repo):
    base = version_of(repo.commit({"pyproject.toml": "[project]\n"}).path, "HEAD")
    repo.write({"pyproject.toml": "[project]\n[tool.pytest-arbor]\nthreshold = 0.5\n", "arbor_tree.json": "{}"})
    assert without_bookkeeping(Project.find(repo.path), snapshot(repo.path), base) == base
