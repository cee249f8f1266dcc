"""SIGKILL at seeded random moments, Ctrl-C, a full disk and 32 writers: nothing that was acknowledged is lost."""

import os
import random
import resource
import signal
import subprocess
import sys
import time

import pytest

from pytest_arbor.workspace.patches import node_version
from pytest_arbor.workspace.project import Project
from tests.judge.templates import copy_of, list_child, pyproject
from tests.support import work
from validation_harness.leftovers import assert_no_process_is_left, assert_nothing_is_left

WRITER_KILLS, EVALUATION_KILLS, SEARCH_KILLS = 200, 16, 10

# Each writer is a fork of one warm process, so that the kills land in the work and not in imports.
KILLS_WRITERS = """
import itertools, os, random, sys, time
from pathlib import Path
from pytest_arbor.cli import commands
from pytest_arbor.cli.main import main
from pytest_arbor.search import proposals, tending, views
from pytest_arbor.workspace.project import Project

# The kills must reach to the end of the slower command, on a busy machine too.
started = time.monotonic()
assert not main(["propose", "Timed", "--parent", "root", "--patch", sys.argv[2]])
latest = max(0.15, 1.5 * (time.monotonic() - started))

chance = random.Random(1)
for number in range(int(sys.argv[1])):
    if not (writer := os.fork()):
        for step in itertools.count(number):
            text = f"<{number}.{step}>"
            propose = ["propose", text, "--parent", "root", "--patch", sys.argv[2]]
            if main(propose if step % 2 else ["note", "root", text]):
                os._exit(1)
            os.write(1, f"{text}\\n".encode())
    time.sleep(chance.uniform(0, latest))
    os.kill(writer, 9)
    assert os.waitstatus_to_exitcode(os.waitpid(writer, 0)[1]) == -9
    Project.find(Path()).store.load()
"""


def measured(repo):
    repo.with_benchmark({"pyproject.toml": pyproject(), "work.py": work(20)}).init()


def start(repo, *arguments, **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.Popen(command, cwd=repo.path, env=repo.environment(), **streams, **options)


def assert_holds(repo, texts):
    """The tree loads, holds these hypotheses and notes, and every patch in it applies."""
    project = Project.find(repo.path)
    tree = project.store.load()
    assert set(texts) <= {node.hypothesis for node in tree.nodes.values()} | set(tree.nodes["root"].insights.split())
    assert len({node_version(project, tree, node) for node in tree.nodes.values() if node.parent}) == 1


def test_killed_writers(repo):
    patch = repo.commit({"a.txt": "a\n"}).init().patch_of({"a.txt": "b\n"})
    run = repo.run("-c", KILLS_WRITERS, WRITER_KILLS, patch)
    assert run.code == 0, run.stderr
    acknowledged = [word for word in run.stdout.split() if word.startswith("<")]
    assert len(acknowledged) > 20
    # Odd steps propose. The node that was only timed must not stand in for theirs.
    assert any(int(text.strip("<>").partition(".")[2]) % 2 for text in acknowledged)
    assert_holds(repo, acknowledged)


def test_32_writers_at_once(repo):
    patch = repo.commit({"a.txt": "a\n"}).init().patch_of({"a.txt": "b\n"})
    texts = [f"<{number}>" for number in range(32)]
    commands = [("propose", text, "--parent", "root", "--patch", patch) for text in texts[:24]]
    writers = [start(repo, "pytest_arbor", *each) for each in (*commands, *(("note", "root", t) for t in texts[24:]))]
    outputs = [writer.communicate()[0] for writer in writers]
    assert [writer.returncode for writer in writers] == [0] * 32, outputs
    assert_holds(repo, texts)
    assert len(repo.tree["nodes"]) == 25


def kill_after(repo, process, seconds):
    """Returns whether it was still running."""
    time.sleep(seconds)
    process.kill()
    process.wait()
    process.stdout.close()
    assert_no_process_is_left(repo)
    tree = Project.find(repo.path).store.load()
    assert {node.status for node in tree.nodes.values()} <= {"pending", "evaluated"}
    return process.returncode == -signal.SIGKILL


def test_killed_evaluations(tmp_path):
    repo, chance, kills = copy_of(measured, tmp_path), random.Random(2), 0
    command = ("pytest", "--arbor-evaluate", list_child(repo, {"work.py": work(2)}))
    began = time.monotonic()
    assert repo.judge(*command[1:]).verdict == "accepted"
    seconds = time.monotonic() - began
    # Each round judges a new node, which is `running` when the kill comes.
    while kills < EVALUATION_KILLS:
        command = ("pytest", "--arbor-evaluate", list_child(repo, {"work.py": work(6)}))
        kills += kill_after(repo, start(repo, *command), chance.uniform(0.05, 1) * min(seconds, 4))
        assert repo.tree["best_candidate"] == "node_01"
    assert repo.judge(*command[1:]).verdict == "improved"
    assert_nothing_is_left(repo)


def test_killed_searches(tmp_path):
    repo, chance = copy_of(measured, tmp_path), random.Random(3)
    executor = "setsid sleep 999 & sleep 0.3; sed -i 's/range(20)/range(2)/' work.py; echo \"# $ARBOR_NODE\" >> work.py"
    arguments = ("run", "--executor", executor, "--max-nodes")
    for _ in range(SEARCH_KILLS):
        assert kill_after(repo, start(repo, "pytest_arbor", *arguments, 2), chance.uniform(0.2, 1.5))
    run = repo.cli(*arguments, 2)
    assert run.code == 0, run.output
    assert repo.tree["best_candidate"] != "root"
    assert_nothing_is_left(repo)


def test_a_candidates_hidden_child_ends_with_a_killed_controller(tmp_path):
    repo, reached = copy_of(measured, tmp_path), tmp_path / "reached"
    hides = f"""
        import os, subprocess
        inner = total
        def total(n):
            if n == 2000 and not os.path.exists({str(reached)!r}):
                subprocess.run("sleep 99 &", shell=True, start_new_session=True, env={{"PATH": os.defpath}})
                open({str(reached)!r}, "w").close()
            return inner(n)
    """
    process = start(repo, "pytest", "--arbor-evaluate", list_child(repo, {"work.py": work(2, hides)}))
    wait_for(reached, process)
    assert kill_after(repo, process, 0)


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None
        time.sleep(0.005)


@pytest.mark.parametrize("stage", [10, 2000], ids=["in the unit tests", "while measuring"])
def test_ctrl_c(tmp_path, stage):
    repo, reached = copy_of(measured, tmp_path), tmp_path / "reached"
    waits = f"""
        inner = total
        def total(n):
            while n == {stage}:
                open({str(reached)!r}, "w").close()
            return inner(n)
    """
    process = start(
        repo,
        *("pytest", "--arbor-evaluate", list_child(repo, {"work.py": work(2, waits)})),
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(reached, process)
    assert repo.tree["nodes"]["node_01"]["status"] == "running"
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    output = process.communicate(timeout=20)[0]
    assert process.returncode == 2, output
    assert "Traceback" not in output
    assert repo.tree["nodes"]["node_01"]["status"] == "pending"
    assert_nothing_is_left(repo)


@pytest.mark.parametrize("room", [300, 12_000])
def test_a_full_disk(tmp_path, room):
    """No file can grow past `room` bytes."""
    repo = copy_of(measured, tmp_path)
    node = repo.propose({"work.py": work(2)})
    repo.env["PYTHONDONTWRITEBYTECODE"] = "1"  # Python would cut our bytecode short, and fail on it ever after.
    for command in (("pytest_arbor", "note", "root", "x" * 13_000), ("pytest", "--arbor-evaluate", node)):
        process = start(repo, *command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
        output = process.communicate(timeout=90)[0]
        assert process.returncode in ((0, 4, 7) if command[0] == "pytest" else (4,)), output
        assert "Traceback" not in output
        tree = Project.find(repo.path).store.load()
        assert tree.nodes[node].status == ("pending" if process.returncode else "evaluated"), output
        assert "xxx" not in tree.nodes["root"].insights
    assert repo.judge("--arbor-evaluate", node).verdict == "accepted"
    assert_nothing_is_left(repo)
