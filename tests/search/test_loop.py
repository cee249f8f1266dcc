import contextlib
import json
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest

from pytest_arbor.judge.request import Options
from pytest_arbor.result import Result
from pytest_arbor.search import loop
from pytest_arbor.search.executors import Commands
from pytest_arbor.workspace.project import Project
from tests.search.ready import with_numbers


@pytest.fixture
def project(repo):
    return with_numbers(repo.with_benchmark().init())


def script(project, source, name="executor"):
    """A command that runs `source`, in which `notes` is a folder that the test can read."""
    notes = project.path.parent
    prelude = (
        "import json, os, pathlib, subprocess, sys, time\n"
        f"notes, node = pathlib.Path({str(notes)!r}), os.environ['ARBOR_NODE']\n"
    )
    project.write({f"../{name}.py": source})
    path = notes / f"{name}.py"
    path.write_text(prelude + path.read_text())
    return shlex.join([sys.executable, str(path)])


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_failing_executor_costs_one_node_and_not_its_parent(project):
    executor = script(
        project,
        """
        if node == "node_01":
            sys.stdout.buffer.write(b"x" * 20_000_000)
            sys.exit("out of ideas")
        if node == "node_02":
            child = subprocess.Popen(["sleep", "600"], start_new_session=True)
            (notes / "pid").write_text(str(child.pid))
            time.sleep(600)
        pathlib.Path(os.environ["ARBOR_REPLY"]).write_text("{not json")
        """,
    )
    run = project.cli("run", "--executor", executor, "--executor-timeout", 3, "--json")
    summary = json.loads(run.stdout)
    assert (run.code, summary["stopped"]) == (5, "executor_failed")
    assert [node["reason"] for node in summary["nodes"]] == [
        "The executor exited with status 1: out of ideas",
        "The executor did not end within 3 s.",
        "The executor changed nothing.",
    ]
    assert project.tree["nodes"]["root"]["status"] == "evaluated"
    assert is_gone(int((project.path.parent / "pid").read_text()))
    assert max(log.stat().st_size for log in project.path.glob(".git/pytest-arbor/*/executors/*")) < 3 << 20


def test_an_executor_that_cannot_start_stops_the_run_and_costs_nothing(project):
    run = project.cli("run", "--executor", "./absent", "-j", 2)
    assert (run.code, "cannot start" in run.stderr) == (4, True)
    assert list(project.tree["nodes"]) == ["root"]


def test_a_run_ends_when_its_patience_does(project):
    project.write({"pyproject.toml": (project.path / "pyproject.toml").read_text() + "patience = 1\n"})
    assert json.loads(project.cli("run", "--executor", "true", "--json").stdout)["stopped"] == "no_gain"


def test_the_time_budget_ends_a_run(project):
    run = project.cli("run", "--executor", "sleep 600", "--max-time", 1, "--json")
    assert json.loads(run.stdout)["stopped"] == "max_time"


def test_executors_work_side_by_side_on_different_hypotheses_and_one_patch_is_judged_once(project):
    proposer = script(project, "print('Idea B' if 'Idea A' in sys.stdin.read() else 'Idea A')", "proposer")
    executor = script(
        project,
        """
        brief = sys.stdin.read()
        assert brief == pathlib.Path(os.environ["ARBOR_BRIEF"]).read_text()
        (notes / f"{node}.task").write_text(brief.partition(f"as {node}:")[2].split("#")[0].strip())
        while len(list(notes.glob("*.task"))) < 2:
            time.sleep(0.05)
        pathlib.Path("work.py").write_text("def total(n):\\n    return 0\\n")
        """,
    )
    run = project.cli("run", "--executor", executor, "--proposer", proposer, "-j", 2, "--max-nodes", 2, "--json")
    assert run.code == 0, run.output
    judged, twin = json.loads(run.stdout)["nodes"]
    assert (judged["verdict"], twin["verdict"], judged["id"] in twin["reason"]) == ("failed", None, True)
    tasks = {path.stem: path.read_text() for path in project.path.parent.glob("*.task")}
    assert tasks == {node["id"]: node["hypothesis"] for node in (judged, twin)}
    assert sorted(tasks.values()) == ["Idea A", "Idea B"]


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL])
def test_the_same_command_goes_on_after_an_interruption(project, sign):
    executor = script(
        project,
        """
        with (notes / "calls").open("a") as calls:
            print(node, file=calls)
        if node == "node_02" and not (notes / "pid").exists():
            (notes / "draft").write_text(f"{os.getpid()} {os.getcwd()}")
            (notes / "draft").rename(notes / "pid")
            time.sleep(600)
        """,
    )
    arguments, notes = ["run", "--executor", executor, "--max-nodes", "3"], project.path.parent
    first = subprocess.Popen(
        [sys.executable, "-m", "pytest_arbor", *arguments],
        cwd=project.path,
        env=project.environment(),
        # A test run in the background of a shell ignores Ctrl-C, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_until((notes / "pid").exists)
        assert "Another `run`" in project.cli(*arguments).stderr
    finally:
        first.send_signal(sign)
    assert first.wait() == (2 if sign == signal.SIGINT else -sign)
    pid, folder = (notes / "pid").read_text().split(" ", 1)
    wait_until(lambda: is_gone(int(pid)) and not (notes / folder).exists())
    assert "Going on" in project.cli(*arguments).stdout
    assert (notes / "calls").read_text().split() == ["node_01", "node_02", "node_02", "node_03"]


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_broken_executor_stops_the_run_and_leaves_the_hypotheses_pending(project, jobs):
    tree = project.tree
    for node_id in ("a", "b", "c", "d"):
        tree["nodes"][node_id] = {"id": node_id, "hypothesis": "Mine.", "parent": "root", "status": "pending"}
    executor = script(project, "(notes / f'{node}.call').touch(); print('Invalid API key')")
    run = project.write({"arbor_tree.json": json.dumps(tree)}).cli("run", "--executor", executor, "-j", jobs)
    assert (run.code, len(list(project.path.parent.glob("*.call")))) == (5, 3)
    assert "It printed: Invalid API key" in run.output
    assert [node["status"] for node in project.tree["nodes"].values()] == ["evaluated", *["pending"] * 4]


@pytest.mark.parametrize(("cap", "expected"), [(None, [None, 90]), (5, [5])])
def test_a_node_that_the_default_budget_left_open_is_measured_once_more(project, monkeypatch, cap, expected):
    budgets = []

    def undecided(_project, _node_id, options):
        budgets.append(options.budget)
        return Result(verdict="inconclusive", budget_ended=True, seconds=30)

    monkeypatch.setattr(loop, "evaluate_node", undecided)
    project.propose({"work.py": "x = 1\n"})
    plan, listener = loop.Plan(Commands("false", None, 60), max_nodes=1), loop.Listener(print, contextlib.nullcontext)
    loop.run_search(Project.find(project.path), plan, Options(cap), listener)
    assert budgets == expected
