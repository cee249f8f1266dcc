"""The hold-out, the environment and the tree's files change during a search. No verdict may rest on the old ones."""

import json
import sys

import pytest

from tests.judge.templates import evaluate, pyproject
from tests.support import BENCHMARK, work

BASE, FAST = work(27), work(3)
CUTS_CORNERS = {"work.py": FAST + "inner = total\ndef total(n):\n    return inner(n) if n < 5000 else 0\n"}
LARGE = "import os, pytest, work\n{}\ndef test_large():\n    assert work.total(5000)\n"
ONLY_WITH_A_DATABASE = LARGE.format("@pytest.mark.skipif('DATABASE' not in os.environ, reason='')")


def started(repo, files=None):
    repo.with_benchmark({"pyproject.toml": pyproject(), "work.py": BASE, **(files or {})})
    return repo.init()


@pytest.mark.parametrize("ignored", ["", "validation_harness/\n"])
def test_a_hold_out_that_only_the_checkout_has_judges_as_it_grows(repo, ignored):
    started(repo, {".gitignore": f"__pycache__/\n{ignored}"})
    repo.write({"validation_harness/test_small.py": "def test_small(): pass\n"})
    assert evaluate(repo, {"work.py": work(9)}).result["gates"]["holdout"] == "passed"
    repo.write({"validation_harness/test_large.py": LARGE.format(""), **CUTS_CORNERS})
    node = repo.cli("propose", "Less", "--parent", "root", "--from-worktree").stdout.strip()
    assert "validation_harness" not in (repo.path / f"patches/{node}.patch").read_text()
    assert repo.judge("--arbor-evaluate", node).verdict == "overfit"


def test_a_later_hold_out_gets_its_ignored_data_and_a_later_mark_is_pointed_out(repo):
    started(repo, {".gitignore": "__pycache__/\n*.csv\n", "validation_harness/.gitkeep": ""})
    reads = "def test_data():\n    open('validation_harness/cases.csv').close()\n"
    repo.write({"validation_harness/cases.csv": "", "validation_harness/test_data.py": reads})
    run = evaluate(repo, {"work.py": work(9)})
    assert (run.result["gates"]["holdout"], run.result["notes"]) == ("passed", [])
    repo.write({"tests/test_large.py": LARGE.format("@pytest.mark.arbor_holdout")})
    assert "your checkout's differs" in evaluate(repo, {"work.py": FAST}).output


def test_the_assertions_of_hold_out_benchmarks_bind_a_node_that_is_not_the_best(repo):
    benchmark = "import work\ndef test_large(benchmark):\n    assert benchmark(work.total, 5000)\n"
    started(repo, {"validation_harness/test_large.py": benchmark})
    assert evaluate(repo, {"work.py": work(1)}).verdict == "accepted"
    assert evaluate(repo, CUTS_CORNERS).verdict == "overfit"
    run = evaluate(repo, {"work.py": work(9)})
    assert (run.verdict, run.result["gates"]["holdout"]) == ("improved", "passed")


def test_a_result_never_overwrites_the_tree(repo):
    before = started(repo).tree
    assert repo.pytest("--arbor-baseline", "--arbor-json", "arbor_tree.json").code == 4
    assert repo.tree == before


def test_a_test_that_was_skipped_at_the_baseline_counts_once_it_runs(repo):
    started(repo, {"tests/test_large.py": ONLY_WITH_A_DATABASE}).judge("--arbor-baseline")
    assert evaluate(repo, CUTS_CORNERS, env={"DATABASE": "1"}).verdict == "failed"


def test_a_hold_out_that_is_all_skipped_is_absent(repo):
    started(repo, {"validation_harness/test_large.py": ONLY_WITH_A_DATABASE})
    for run in (evaluate(repo, CUTS_CORNERS), repo.write(CUTS_CORNERS).judge("--arbor-gate", "HEAD")):
        assert run.result["gates"]["holdout"] == "absent"
        assert "Every test of the hold-out was skipped." in run.result["notes"]


def test_a_mark_expression_in_addopts_does_not_switch_the_hold_out_off(repo):
    settings = pyproject().replace("testpaths", "addopts = \"-m 'not arbor_holdout'\"\ntestpaths")
    started(repo, {"pyproject.toml": settings, "tests/test_large.py": LARGE.format("@pytest.mark.arbor_holdout")})
    assert evaluate(repo, CUTS_CORNERS).verdict == "overfit"
    assert repo.write(CUTS_CORNERS).judge("--arbor-gate", "HEAD").verdict == "failed"
    assert repo.judge("--arbor-gate", "HEAD", "-m", "not arbor_holdout").verdict == "improved"


def test_marked_tests_that_the_base_lacks_are_pointed_out_without_their_names(repo):
    started(repo).commit({"tests/test_large.py": LARGE.format("@pytest.mark.arbor_holdout")})
    run = evaluate(repo, {"work.py": FAST})
    assert "pytest collects none on the base commit" in run.output
    assert "test_large" not in run.output


def test_edits_to_the_best_node(repo):
    started(repo)
    assert [evaluate(repo, {"work.py": work(repeats)}).verdict for repeats in (3, 9)] == ["accepted", "improved"]
    patch = repo.path / "patches/node_01.patch"
    patch.write_text(patch.read_text().replace("range(3)", "range(20)"))
    run = evaluate(repo, {"work.py": work(12)})
    assert (run.code, "--arbor-evaluate node_01" in run.output) == (4, True)

    tree = repo.tree
    tree["nodes"]["node_01"]["status"] = "pruned"
    run = repo.write({"arbor_tree.json": json.dumps(tree)}).cli("harvest")
    assert (run.code, "node_02 may be the best node" in run.output) == (4, True)
    assert repo.judge("--arbor-evaluate", "node_02").verdict == "accepted"


def test_record_leaves_a_pruned_branch_pruned(repo):
    node = started(repo).propose({"work.py": FAST})
    repo.judge("--arbor-baseline")
    before = (repo.path / "arbor_tree.json").read_bytes()
    assert repo.judge("--arbor-evaluate", node).verdict == "accepted"
    repo.write({"arbor_tree.json": before}).cli("prune", node)
    assert "not recorded" in repo.cli("record", repo.path.parent / "result.json").output
    assert (repo.tree["best_candidate"], repo.tree["nodes"][node]["status"]) == ("root", "pruned")


def test_a_run_keeps_the_hypotheses_that_it_could_not_try(repo):
    node = started(repo).cli("propose", "My idea").stdout.strip()
    for command in (f"{sys.executable} missing.py", f"{sys.executable} -m missing", "sh missing.sh"):
        run = repo.cli("run", "--executor", command)
        assert (run.code, "cannot start" in run.output) == (4, True)
    repo.cli("run", "--executor", "sleep 60", "--max-time", "3")
    assert [(each["id"], each["status"]) for each in repo.tree["nodes"].values()][1:] == [(node, "pending")]


def test_a_recorded_metric_that_reaches_zero(repo):
    test = (
        f"{BENCHMARK}\ndef test_queries(arbor):\n    import work\n    arbor(int)\n    arbor.record('queries', work.N)\n"
    )
    repo.with_benchmark({"pyproject.toml": pyproject(), "work.py": FAST + "N = 12\n", "tests/test_work.py": test})
    run = evaluate(repo.init("queries"), {"work.py": FAST + "N = 0\n"})
    assert (run.verdict, run.row("test_queries", "queries")["candidate"]) == ("accepted", 0)
    assert "went from 12 to 0" in run.reason
    assert repo.tree["nodes"]["node_01"]["metrics"]["queries"] == 0
