"""Runs the examples of docs/searching.md and docs/agents.md, with real measurements."""

import json
import shutil

import pytest

from tests.search.pages import blocks, shell
from tests.support import Repo, work


def test_a_search_by_hand(repo):
    edit = """sed -i.old 's/range(4)/range(1)/' "$workspace/work.py"; rm "$workspace/work.py.old" """
    script = "".join(blocks("searching.md", "sh")).replace('# Edit the files in "$workspace".', edit)
    shell(repo.with_benchmark(), script)
    assert repo.git("show", "HEAD:work.py") == work(1)
    assert repo.git("log", "-1", "--format=%s") == "Do the sum once\n"
    [lesson] = repo.tree["lessons"]
    assert "The outer loop only repeated work." in lesson


def test_a_search_by_an_executor(repo):
    [executor] = blocks("agents.md", "python")
    printed = shell(repo.with_benchmark().write({"executor.py": executor}), "".join(blocks("agents.md", "sh")))
    assert "Stopped at the budget of 2 nodes." in printed
    best = repo.tree["nodes"][repo.tree["best_candidate"]]
    assert (best["hypothesis"], best["verdict"]) == ("Do the sum once.", "accepted")
    assert "name: pytest-arbor\n" in (repo.path / ".claude/skills/pytest-arbor/SKILL.md").read_text()


def test_the_job_matrix_in_separate_clones(repo, tmp_path):
    [workflow] = blocks("searching.md", "yaml")
    jobs = pytest.importorskip("yaml").safe_load(workflow)["jobs"]
    repo.with_benchmark().init()
    for source in (work(2), work(1), "def total(n):\n    return 0\n", "def total(:\n"):
        repo.propose({"work.py": source})
    repo.commit().git("clone", "-q", "--bare", ".", "../origin.git")

    def run_job(name, folder, downloads=None, **variables):
        repo.git("clone", "-q", "../origin.git", f"../{folder}")
        clone = Repo(tmp_path / folder)
        if downloads:
            shutil.copytree(downloads, clone.path / "results")
        steps = "\n".join(step.get("run", "") for step in jobs[name]["steps"])
        return clone, shell(clone, steps, **variables)

    run_job("list", "list", GITHUB_OUTPUT=str(tmp_path / "output"))
    pending = json.loads((tmp_path / "output").read_text().removeprefix("nodes="))
    assert pending == ["node_01", "node_02", "node_03", "node_04"]
    for node_id in pending:
        clone, _ = run_job("judge", node_id, NODE=node_id)
        shutil.copytree(clone.path / "results", tmp_path / "artifacts", dirs_exist_ok=True)
    remote = [json.loads((tmp_path / "artifacts" / f"{each}.json").read_bytes())["verdict"] for each in pending]
    assert remote == ["accepted", "accepted", "failed", "failed"]

    _, printed = run_job("record", "record", downloads=tmp_path / "artifacts")
    assert "head to head with node_02" in printed
    repo.git("pull", "-q", "--ff-only", "../origin.git")
    assert [repo.tree["nodes"][each]["verdict"] for each in pending] == [
        "improved",
        "accepted",
        "failed",
        "failed",
    ]
    assert repo.tree["best_candidate"] == "node_02"
