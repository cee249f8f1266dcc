import json

import pytest

from tests.search.ready import with_numbers
from tests.support import work

PADDING = "\n" * 8 + "NAME = 'old'\n"
HOLDOUT = "import os\n\ndef test_b():\n    assert not os.path.exists('néw file.txt')\n"


@pytest.fixture
def project(repo):
    repo.with_benchmark({"work.py": work(4) + PADDING, "other.txt": "a\n"}).init()
    node_id = repo.propose({"work.py": work(1) + PADDING, "néw file.txt": "new\n"})
    repo.cli("note", "root", "Loops are slow here.")
    return with_numbers(repo, best=node_id, **{node_id: 400})


def state(repo):
    return (
        repo.git("rev-parse", "HEAD"),
        repo.git("status", "--porcelain"),
        repo.git("diff", "HEAD"),
        repo.tree,
    )


def test_harvest_merges_into_a_branch_that_moved_on_and_a_new_round_keeps_the_lessons(project):
    project.commit({"work.py": work(4) + PADDING.replace("old", "new")})
    project.write({"other.txt": "staged\n"}).git("add", "other.txt")
    project.write({"other.txt": "unstaged\n"})
    run = project.cli("harvest", "--commit", "--json")
    assert run.code == 0, run.output
    assert json.loads(run.stdout)["commit"] == project.git("rev-parse", "HEAD").strip()
    assert (project.path / "work.py").read_text() == work(1) + PADDING.replace("old", "new")
    assert project.git("status", "--porcelain") == " M arbor_tree.json\nMM other.txt\n"
    message = " ".join(project.git("log", "-1", "--format=%B").split())
    assert message.startswith("An idea")
    assert "4.00x faster" in message
    assert project.tree["nodes"]["node_01"]["status"] == "harvested"

    assert project.cli("init", "--new-round").code == 0
    assert (list(project.tree["nodes"]), project.tree["baseline"]) == (["root"], None)
    assert project.tree["base_commit"] == project.git("rev-parse", "HEAD").strip()
    brief = project.cli("next").stdout
    assert "now in the code: An idea" in brief
    assert "Loops are slow here." in brief
    assert project.cli("propose", "More", "--parent", "root").stdout == "node_02\n"


def test_a_harvest_is_staged_and_can_be_committed_later(project):
    head = project.git("rev-parse", "HEAD")
    assert project.cli("harvest").code == 0
    assert project.git("diff", "--cached", "--name-only", "-z", head.strip()) == "néw file.txt\0work.py\0"
    assert "Commit it first" in project.cli("init", "--new-round").stderr
    assert project.cli("harvest", "--commit").code == 0
    assert project.git("rev-parse", "HEAD~") == head


@pytest.mark.parametrize(
    ("how", "files", "message"),
    [
        ("commit", {"work.py": work(5) + PADDING}, "conflicts with this branch: work.py"),
        ("write", {"work.py": work(4) + PADDING + "# mine\n"}, "uncommitted edits in work.py"),
        ("write", {"néw file.txt": "mine"}, "uncommitted edits in néw file.txt"),
        (
            "commit",
            {"validation_harness/test_b.py": HOLDOUT},
            "hold-out test",
        ),
    ],
)
def test_a_refused_harvest_changes_nothing(project, how, files, message):
    before = state(getattr(project, how)(files))
    run = project.cli("harvest", "--commit")
    assert (run.code, message in run.stderr) == (1, True), run.output
    assert state(project) == before


def test_only_the_patch_that_was_judged_is_harvested(project):
    assert "is pending" in project.cli("harvest", project.propose({"work.py": work(2)})).stderr
    tree = project.tree
    tree["nodes"]["node_01"]["candidate_tree"] = "0" * 40
    assert "changed after its verdict" in project.write({"arbor_tree.json": json.dumps(tree)}).cli("harvest").stderr
