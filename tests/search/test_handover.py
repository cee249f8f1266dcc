import json
import subprocess
from pathlib import Path

import pytest

from tests.support import BENCHMARK, Repo, work

SHARED = f"""import pytest
{BENCHMARK}

@pytest.mark.arbor_holdout
def test_secret():
    assert total(4711)
"""


@pytest.fixture
def project(repo):
    return repo.with_benchmark(
        {
            "tests/test_work.py": SHARED,
            "validation_harness/test_more.py": "def test_secret(): pass\n",
            ".gitignore": "_version.py\n_unused.py\ntests/validation_harness/\n*.dat\n",
        }
    ).write({"_version.py": "V = 1\n", "tests/validation_harness/cases.txt": "secret"})


def check_out(project, parent="root"):
    if not (project.path / "arbor_tree.json").exists():
        project.init()
    node_id = project.cli("propose", "An idea", "--parent", parent).stdout.strip()
    run = project.cli("checkout", node_id)
    assert run.code == 0, run.output
    return node_id, Repo(Path(run.stdout.strip()))


def everything_in(workspace):
    objects = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=workspace.path)
    return objects + b"".join(bytes(path) + path.read_bytes() for path in workspace.path.rglob("*") if path.is_file())


def test_ignored_files_neither_leak_into_a_workspace_nor_get_lost_from_it(project):
    ignored = {
        "tests/test_work.py.dat": SHARED,
        "report.dat": "<case name='test_secret[1]'/>",
        "plain.dat": "test_total",
    }
    node_id, workspace = check_out(project.write(ignored))
    assert [path.name for path in workspace.path.rglob("*.dat")] == ["plain.dat"]

    workspace.write(
        {
            "work.py": "from lib._version import total\n",
            "lib/_version.py": work(1),
            "table.dat": "mine",
            "a/_unused.py": "",
        }
    )
    run = project.cli("submit", node_id)
    patch = (project.path / f"patches/{node_id}.patch").read_text()
    assert ("lib/_version.py" in patch, "_unused" in patch) == (True, False)
    [kept] = (project.path / ".git").rglob("*.dat")
    assert (kept.read_text(), str(kept.parent) in run.output) == ("mine", True)


def test_a_new_round_waits_for_open_workspaces_and_keeps_unjudged_hypotheses(project):
    node_id, workspace = check_out(project)
    run = project.cli("init", "--new-round")
    assert (run.code, "is checked out" in run.output) == (4, True)
    workspace.write({"work.py": work(1)})
    assert project.cli("submit", node_id).code == project.cli("init", "--new-round").code == 0
    assert project.tree["lessons"] == [f"Round 1, not judged (patches/{node_id}.patch): An idea"]


def test_two_trees_in_one_folder_hand_out_different_ids(project):
    other = ("--tree", "memory.json")
    assert project.init().cli("init", "--objective", "Less", "--primary", "peak_memory_mb", *other).code == 0
    assert [project.cli("propose", "An idea", *tree).stdout for tree in ((), other)] == ["node_01\n", "node_02\n"]


def test_a_workspace_holds_the_parents_code_and_nothing_of_the_hold_out(project):
    first = project.init().propose({"work.py": work(2), "tests/test_work.py": SHARED + "    assert True\n"})
    _, workspace = check_out(project, first)
    assert (workspace.path / "work.py").read_text() == work(2)
    assert (workspace.path / "_version.py").exists()
    assert workspace.git("status", "--porcelain") == ""
    assert b"secret" not in everything_in(workspace)
    assert b"total(4711)" not in everything_in(workspace)
    assert "1 passed" in workspace.pytest("-k", "test_total").stdout


def test_marks_that_only_pytest_can_see_are_cut_too(repo):
    conftest = """
        def pytest_collection_modifyitems(items):
            open("collected.txt", "w").write(str(items))
            for item in items:
                if item.name.endswith("_late"):
                    item.add_marker("arbor_holdout")
    """
    tests = """
        from marks import hidden
        def test_open(): pass
        @hidden
        def test_secret(): pass
        def test_secret_late(): pass
    """
    marks = "import pytest\nhidden = pytest.mark.arbor_holdout\n"
    _, workspace = check_out(
        repo.with_benchmark({"conftest.py": conftest, "marks.py": marks, "tests/test_b.py": tests})
    )
    assert b"secret" not in everything_in(workspace)
    assert "test_open" in (workspace.path / "tests/test_b.py").read_text()


def test_submit_carries_every_kind_of_edit_onto_the_real_code(project):
    node_id, workspace = check_out(project.commit({"gone.txt": "x", "run.sh": "true"}))
    assert "Nothing was changed" in project.cli("submit", node_id).stderr
    shared = (workspace.path / "tests/test_work.py").read_text()
    (workspace.path / "run.sh").chmod(0o755)
    workspace.commit({"work.py": work(1), "gone.txt": None})
    workspace.write(
        {
            "né w.bin": b"\0\1",
            "tests/test_work.py": shared + "\ndef test_new(): pass\n",
            "__pycache__/x.pyc": "litter",
            ".pytest-arbor/reply.json": '{"insights": "Once is enough.", "kind": "refinement", "speed": 9}',
        }
    )
    assert project.cli("checkout", node_id).stdout.strip() == str(workspace.path)
    node = json.loads(project.cli("submit", node_id, "--json").stdout)
    assert (node["status"], node["kind"], node["insights"]) == ("pending", "refinement", "Once is enough.")
    assert not workspace.path.exists()
    project.git("apply", "--index", node["code_patch"])
    changed = project.git("diff", "--cached", "--name-only", "-z").split("\0")[:-1]
    assert changed == ["gone.txt", "né w.bin", "run.sh", "tests/test_work.py", "work.py"]
    assert (project.path / "tests/test_work.py").read_text() == SHARED + "\ndef test_new(): pass\n"


def test_line_end_settings_and_a_project_in_a_subfolder(repo):
    repo.commit({"py/pyproject.toml": "", "py/a.py": "a = 1\nb = 1\n", "py/validation_harness/x.py": "secret"})
    repo.git("config", "core.autocrlf", "true")
    inner = Repo(repo.path / "py", env={**repo.env, "TMPDIR": str(repo.path.parent)})
    node_id, workspace = check_out(inner)
    assert [path.name for path in sorted(workspace.path.iterdir())] == ["a.py", "pyproject.toml"]
    workspace.write({"a.py": b"a = 1\r\nb = 2\r\n"})
    assert inner.cli("submit", node_id).code == 0
    assert (inner.path / "patches/node_01.patch").read_bytes().endswith(b" a = 1\n-b = 1\n+b = 2\n")


def test_checkout_refuses_what_would_lose_or_show_something(project):
    project.init().cli("propose", "An idea", "--parent", "root")
    (project.path.parent / "mine").mkdir()
    (project.path.parent / "mine" / "file").touch()
    for arguments, message in (
        (["checkout", "root"], "not a pending hypothesis"),
        (["checkout", "../x"], "not a node id"),
        (["checkout", "node_01", "--dir", "inside"], "inside the repository"),
        (["checkout", "node_01", "--dir", "../mine"], "not empty"),
        (["submit", "node_01"], "has no workspace"),
    ):
        run = project.cli(*arguments)
        assert (run.code, message in run.stderr) == (4, True), run.output
    assert (project.path.parent / "mine" / "file").exists()


def test_submit_says_at_once_that_a_patch_will_be_invalid_and_keeps_the_workspace(project):
    node_id, workspace = check_out(project)
    for path, text, offence in (
        ("conftest.py", "", "adds conftest.py"),
        ("tests/test_new.py", "def test_new(benchmark): pass\n", "adds a benchmark"),
    ):
        workspace.write({path: text})
        run = project.cli("submit", node_id)
        assert f"will be `invalid`: it {offence}" in run.stderr
        workspace.write({path: None})
    workspace.write({"work.py": work(1), "tests/test_new.py": "def test_new(): pass\n"})
    assert (project.cli("submit", node_id).stderr, workspace.path.exists()) == ("", False)
