"""SIGKILL at random moments of the commands that write the tree."""

import random
import subprocess
import sys
import time

from pytest_arbor.workspace.patches import node_version
from pytest_arbor.workspace.project import Project
from tests.search.ready import with_numbers

KILLS = 200


def test_every_acknowledged_write_survives(repo):
    repo.commit({"a.txt": "a\n"}).init()
    patch, project, rng = repo.patch_of({"a.txt": "b\n"}), Project.find(repo.path), random.Random(1)
    # Start-up is done before the clock starts, so that the kills land in the work and not in imports.
    writer = (
        "import itertools, sys\n"
        "from pytest_arbor.cli.main import main\n"
        "from pytest_arbor.cli import commands\n"
        "from pytest_arbor.search import proposals, tending, views\n"
        "print('ready', flush=True)\n"
        "for step in itertools.count():\n"
        "    text = f'<{sys.argv[1]}.{step}>'\n"
        "    propose = ['propose', text, '--parent', 'root', '--patch', sys.argv[2]]\n"
        "    assert main(propose if step % 3 == 1 else ['note', 'root', text]) == 0\n"
        "    print(text, flush=True)\n"
    )
    acknowledged = []
    for number in range(KILLS):
        command = [sys.executable, "-c", writer, str(number), patch]
        with subprocess.Popen(
            command, cwd=repo.path, env=repo.environment(), stdout=subprocess.PIPE, text=True
        ) as process:
            assert process.stdout.readline() == "ready\n"
            time.sleep(rng.uniform(0, 0.08))
            process.kill()
            acknowledged += (line.strip() for line in process.stdout if line.startswith("<"))
        assert process.returncode < 0
        tree = project.store.load()
    written = {node.hypothesis for node in tree.nodes.values()} | set(tree.nodes["root"].insights.split())
    assert len(acknowledged) > KILLS / 2
    assert set(acknowledged) <= written
    assert len({node_version(project, tree, node) for node in tree.nodes.values() if node.parent}) == 1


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
