"""The GitHub Action's step, on the clone that actions/checkout makes, against a stand-in for GitHub."""

import json
import shutil
from pathlib import Path

import pytest

from tests.judge.change_projects import FAST, LOOSE, SLOW, benchmark_of
from tests.support import Repo
from validation_harness.github_stand_in import GitHub

SECRETLESS = "def test_no_token():\n    import os\n    assert 'stand-in-token' not in os.environ.values()\n"


@pytest.fixture
def github():
    with GitHub() as server:
        yield server
        server.shutdown()


@pytest.fixture
def pull_request(repo, tmp_path):
    """A shallow clone of the test merge, its event, and the target's commit, which has moved on since that event."""
    repo.with_benchmark(
        {"pyproject.toml": LOOSE, "work.py": FAST, "tests/test_work.py": benchmark_of("work") + SECRETLESS}
    )
    old = repo.git("rev-parse", "HEAD").strip()
    repo.git("checkout", "-qb", "feature")
    head = repo.commit({"work.py": SLOW}).git("rev-parse", "HEAD").strip()
    repo.git("checkout", "-q", "main")
    target = repo.commit({"notes.txt": "Someone else's."}).git("rev-parse", "HEAD").strip()
    repo.git("checkout", "-qb", "test-merge")
    repo.git("merge", "-q", "--no-edit", "feature")
    clone = Repo.create(tmp_path / "clone")
    clone.git("remote", "add", "origin", repo.path.as_uri())
    clone.git("fetch", "-q", "--depth=1", "origin", "test-merge")
    clone.git("checkout", "-q", "FETCH_HEAD")
    return clone, {"pull_request": {"number": 7, "head": {"sha": head}, "base": {"ref": "main", "sha": old}}}, target


def result_of(run):
    return json.loads(Path(run.result["result"]).read_bytes())


def test_one_comment_follows_the_verdict_and_a_label_accepts_the_cost(github, pull_request):
    clone, event, target = pull_request
    person = {"login": "someone", "type": "User"}
    github.comments = [{"id": 0, "user": person, "body": "<!-- pytest-arbor gate --> Mine."}]
    github.comments += [{"id": n, "user": person, "body": "Nice."} for n in range(1, 120)]
    run = github.run_action(clone, event)
    assert (run.code, run.verdict) == (1, "regressed"), run.output
    assert (result_of(run)["base_commit"], result_of(run)["fail_over"]) == (target, 0.05)
    assert "add the label `performance-cost-accepted`" in github.comments[120]["body"]
    assert "--arbor-fail-over=0.05 --arbor-allow=" in run.result["summary"]
    assert "--arbor-json=" not in run.result["summary"]

    github.labels = ["Performance-Cost-Accepted"]
    run = github.run_action(clone, event)
    assert (run.code, run.verdict) == (0, "unchanged"), run.output
    assert "waived" in github.comments[120]["body"]

    run = github.run_action(clone, event, arguments="-k 'no_token' -o 'cache_dir=$(touch injected)'")
    assert (run.code, run.verdict) == (5, ""), run.output
    assert "no verdict" in github.comments[120]["body"]
    assert (len(github.comments), github.comments[0]["body"]) == (121, "<!-- pytest-arbor gate --> Mine.")
    assert not (clone.path / "injected").exists()


@pytest.mark.parametrize(("choice", "code"), [("fail", 7), ("pass", 0)])
def test_a_fork_gets_the_summary_and_the_workflow_chooses_on_inconclusive(github, pull_request, choice, code):
    clone, event, _ = pull_request
    github.is_read_only = True
    if choice == "pass":  # A workflow may check out the request's own head.
        clone.git("fetch", "-q", "--depth=1", "origin", "feature")
        clone.git("checkout", "-q", "FETCH_HEAD")
    run = github.run_action(clone, event, arguments="--arbor-budget=0.001", inconclusive=choice)
    assert (run.code, run.verdict, github.comments) == (code, "inconclusive", []), run.output
    assert "pytest-arbor: inconclusive" in run.result["summary"]
    assert "::notice::The result is in the job's summary only" in run.stdout


def test_shards_leave_the_verdict_to_the_merge(github, pull_request, tmp_path):
    clone, event, _ = pull_request
    (folder := tmp_path / "shards").mkdir()
    for shard in ("1/2", "2/2"):
        run = github.run_action(clone, event, shard=shard, arguments="--arbor-no-tests")
        assert (run.code, github.comments) == (0, []), run.output
        shutil.copy(run.result["result"], folder)
    run = github.run_action(clone, event, merge=f"{folder}/*.json")
    assert (run.code, run.verdict) == (1, "regressed"), run.output
    assert github.run_action(clone, event, merge=f"{folder}/*1-2.json").code == 4
    assert ["no verdict" in each["body"] for each in github.comments] == [True]


def test_a_merge_queue_knows_the_label_and_gets_no_comment(github, pull_request):
    clone, _, target = pull_request
    github.labels = ["performance-cost-accepted"]
    event = {"merge_group": {"base_sha": target, "head_ref": f"refs/heads/gh-readonly-queue/main/pr-7-{target}"}}
    run = github.run_action(clone, event)
    assert (run.code, run.verdict, github.comments) == (0, "unchanged", []), run.output


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "has no pull request"),
        ({"inconclusive": "maybe"}, "`pass` or `fail`"),
        ({"arguments": "'"}, "can't be read"),
    ],
)
def test_bad_inputs_are_named(github, repo, inputs, message):
    run = github.run_action(repo, {}, **inputs)
    assert (run.code, run.stderr, message in run.stdout) == (4, "", True)
