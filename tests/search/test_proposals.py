import json
import subprocess
import sys

import pytest

from pytest_arbor.tree import codec
from tests.tree.growing import grow, new_tree

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def project(repo):
    return repo.commit({"a.txt": LINES, "pyproject.toml": "[project]\nname = 'x'\n"}).init()


def code_of(project, node_id):
    project.git("apply", f"patches/{node_id}.patch")
    text = (project.path / "a.txt").read_text()
    project.git("checkout", "--", "a.txt")
    return text


@pytest.mark.parametrize("before", [b"# caf\xc3\xa9\r\n[a]\r\nb = 1", b"\xef\xbb\xbf[tool.x]\ny = 2 # c\n", None])
def test_init_only_appends_to_pyproject(repo, before):
    repo.commit({"pyproject.toml": before} if before else {}).init("peak_memory_mb", "throughput_ops_sec")
    after = (repo.path / "pyproject.toml").read_bytes()
    assert after.startswith(before or b"")
    assert b"[tool.pytest-arbor]" + (b"\r\n" if b"\r" in after else b"\n") in after
    assert repo.tree["base_commit"] == repo.git("rev-parse", "HEAD").strip()
    again = repo.cli("init", "--objective", "x", "--primary", "time_ms")
    assert (again.code, "--new-round" in again.stderr, repo.tree["objective"]) == (4, True, "Do better")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--primary", "peak_memory"], "Did you mean 'peak_memory_mb'"),
        (["--primary", "time_ms", "--secondary", "time_ms"], "must differ"),
        ([], "needs --objective"),
        (["--primary", "time_ms"], "no commit yet"),
    ],
)
def test_a_refused_init_writes_nothing(repo, arguments, message):
    run = repo.cli("init", "--objective", "x", *arguments)
    assert (run.code, [path.name for path in repo.path.iterdir()]) == (4, [".git"])
    assert message in run.stderr


def test_a_patch_goes_on_top_of_its_parent_or_is_taken_as_cumulative(project):
    first = project.propose({"a.txt": LINES.replace("line 1\n", "first\n")})
    second = project.propose({"a.txt": LINES.replace("line 18", "second")}, parent=first)
    assert code_of(project, second) == LINES.replace("line 1\n", "first\n").replace("line 18", "second")
    whole = LINES.replace("line 1\n", "other\n")
    run = project.cli("propose", "Third", "--parent", first, "--patch", project.patch_of({"a.txt": whole}))
    assert (run.stdout, code_of(project, "node_03")) == ("node_03\n", whole)
    assert "cumulative" in run.stderr


def test_from_worktree_takes_new_files_and_leaves_out_our_own(project):
    for key in ("diff.noprefix=true", "color.ui=always", "core.autocrlf=input", "diff.external=false"):
        project.git("config", *key.split("="))
    assert "nothing to propose" in project.cli("propose", "Nothing", "--from-worktree").stderr
    project.write({"a.txt": "new\n", "dé jà/b.bin": b"\0\1"})
    assert project.cli("propose", "Edits", "--from-worktree").stdout == "node_01\n"
    changed = project.git("apply", "--numstat", "-z", "patches/node_01.patch")
    assert [line.split("\t")[2] for line in changed.split("\0")[:-1]] == ["a.txt", "dé jà/b.bin"]
    assert project.git("diff", "--cached", "--name-only") == ""


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ("hello\n", "holds no diff"),
        ("--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-absent\n+x\n", "does not apply"),
        ("--- /dev/null\n+++ b/../x\n@@ -0,0 +1 @@\n+x\n", "outside the repository"),
        (None, "Cannot read"),
    ],
)
def test_a_bad_patch_adds_no_node(project, patch, message):
    project.write({"p.patch": patch} if patch else {})
    run = project.cli("propose", "Idea", "--parent", "root", "--patch", "p.patch")
    assert (run.code, run.stdout, list(project.tree["nodes"])) == (4, "", ["root"])
    assert message in run.stderr


def test_a_new_id_overwrites_no_patch_and_takes_no_listed_id(project):
    tree = project.tree
    tree["nodes"]["root"]["children"] = ["node_04"]
    project.write({"arbor_tree.json": json.dumps(tree), "patches/node_05.patch": "mine"})
    assert project.propose({"a.txt": "x\n"}) == "node_06"
    assert (project.path / "patches/node_05.patch").read_text() == "mine"


def test_the_parent_and_kind_default_to_what_fits_and_a_dead_end_takes_no_repair(project):
    tree = new_tree()
    grow(tree, "root", "tradeoff", 0.2, broken_guards=["speed"])
    grow(tree, "root", "failed", unbuildable=True)
    project.write({"arbor_tree.json": codec.encode(tree)})
    added = json.loads(project.cli("propose", "Repair", "--json").stdout)
    assert (added["parent"], added["kind"]) == ("node_01", "corrective")
    run = project.cli("propose", "Repair", "--parent", "node_02")
    assert (run.code, "takes no corrective child" in run.stderr) == (4, True)


def test_32_writers_lose_nothing(project):
    commands = [
        ["propose", f"Idea {n}", "--parent", "root"] if n % 2 else ["note", "root", f"Note {n}"] for n in range(32)
    ]
    writers = [
        subprocess.Popen(
            [sys.executable, "-m", "pytest_arbor", *command],
            cwd=project.path,
            stdout=subprocess.PIPE,
            text=True,
        )
        for command in commands
    ]
    printed = [writer.communicate()[0].strip() for writer in writers]
    nodes = project.tree["nodes"]
    assert [nodes[node_id]["hypothesis"] for node_id in printed[1::2]] == [each[1] for each in commands[1::2]]
    assert sorted(nodes["root"]["insights"].split("\n")) == sorted(each[2] for each in commands[::2])
