"""Whole searches on a project whose cost is a recorded number, and the landscapes."""

import json
import shlex
import sys

import pytest

from tests.search.counted import BENCHMARK, TESTS, counted, module
from validation_harness.figures.landscapes import LANDSCAPES
from validation_harness.figures.search import EXECUTORS, mean_log_gains, target

EXECUTOR = """
import os, pathlib, re, sys

path, brief = pathlib.Path("work.py"), sys.stdin.read()
# The first and the third idea edit one line, and the merge of the two is better than either.
ideas = {"node_01": "A = 5", "node_02": "B = 5", "node_03": "A = 6"}
line = "A = 3" if "This is a merge" in brief else ideas[os.environ["ARBOR_NODE"]]
path.write_text(re.sub(f"{line[0]} = .*", line, path.read_text()))
"""


@pytest.mark.parametrize("executors", EXECUTORS)
@pytest.mark.parametrize("landscape", LANDSCAPES.values())
def test_the_tree_holds_its_own_against_a_keep_if_better_loop(landscape, executors):
    tree, loop = mean_log_gains(landscape, executors, range(40))
    assert tree >= target(landscape, executors) * loop


def test_a_run_merges_for_free_and_leaves_a_conflict_to_an_executor(repo):
    counted(repo).write({"../executor.py": EXECUTOR})
    run_with = ("run", "--executor", shlex.join([sys.executable, str(repo.path.parent / "executor.py")]), "--json")
    first = json.loads(repo.cli(*run_with, "-j", 3, "--max-nodes", 3).stdout)
    assert first["stopped"] == "max_nodes"
    assert any(node.get("sources") and node["verdict"] == "accepted" for node in first["nodes"])
    second = json.loads(repo.cli(*run_with, "--max-nodes", 1).stdout)
    assert second["nodes"][0]["conflicts"] == ["work.py"]
    assert second["gain"] == pytest.approx(1 - 0.3 * 0.5)
    assert repo.cli("harvest").code == 0
    assert (repo.path / "work.py").read_text() == module(a=3, b=5)["work.py"]


def test_recheck_finds_later_benchmarks_and_prunes_what_later_tests_refuse(repo):
    counted(repo, {"tests/test_cost.py": ""}).commit({"tests/test_cost.py": BENCHMARK})
    run = repo.judge("--arbor-baseline")
    assert (run.code, "pytest-arbor recheck" in run.output) == (5, True)
    assert repo.cli("recheck").code == 0

    honest = repo.evaluate({**module(a=5), "tests/test_work.py": f"{TESTS}\ndef test_own(): pass\n"}).result["node"]
    wrong = repo.evaluate(module("2 * abs(n)", b=1)).result["node"]
    clashing = repo.propose(module(f=1))
    assert repo.tree["best_candidate"] == wrong
    before = repo.tree
    assert repo.commit({"work.py": "1 / 0"}).cli("recheck").code == 5
    assert repo.tree == before

    stricter = f"{TESTS}\ndef test_negative():\n    assert work.answer(-1) == -2\n"
    run = repo.commit({**module(f=20), "tests/test_work.py": stricter}).cli("recheck", "--json")
    view = json.loads(run.stdout)
    assert (run.code, view["best_candidate"]) == (0, honest)
    assert view["base_commit"] == repo.git("rev-parse", "HEAD").strip()
    assert {node["id"]: (node["verdict"], node["status"]) for node in view["nodes"]} == {
        honest: ("accepted", "evaluated"),
        wrong: ("failed", "pruned"),
        clashing: ("failed", "pruned"),
    }
    assert repo.cli("harvest").code == 0
    assert (repo.path / "work.py").read_text() == module(a=5, f=20)["work.py"]
