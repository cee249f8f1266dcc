"""SIGKILL at random moments of a search."""

import random
import subprocess
import sys
import time

from tests.search.ready import with_numbers


def test_a_run_that_is_killed_again_and_again_spends_its_budget_once(repo):
    with_numbers(repo.with_benchmark().init())
    # Each patch differs, and fails the unit gate, so that a node takes about a second.
    executor = "echo \"total = lambda n: '$ARBOR_NODE'\" >> work.py"
    arguments, rng = ["run", "--executor", executor, "-j", "2", "--max-nodes", "8"], random.Random(2)
    for _ in range(6):
        command = [sys.executable, "-m", "pytest_arbor", *arguments]
        with subprocess.Popen(command, cwd=repo.path, env=repo.environment()) as process:
            time.sleep(rng.uniform(0.4, 2))
            process.kill()
        if process.returncode == 0:
            break
    else:
        assert repo.cli(*arguments).code == 0
    nodes = [node for node in repo.tree["nodes"].values() if node["parent"]]
    assert [(node["verdict"], node["evaluations"]) for node in nodes] == [("failed", 1)] * 8
    assert len(repo.git("worktree", "list").splitlines()) == 1
    assert not list((repo.path.parent / "tmp").glob("pytest-arbor-run-*"))
