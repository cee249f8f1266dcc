"""Unruly candidates get a verdict within their limits, and the machine's faults prune nothing."""

import pytest

from tests.judge.templates import copy_of, evaluate, pyproject
from tests.support import BENCHMARK, Repo, work
from validation_harness.leftovers import assert_nothing_is_left

IN_TEST, IN_BENCHMARK = "n == 10", "n == 2000"


def limited(repo, files=None):
    files = {"pyproject.toml": pyproject(timeout=4, memory_limit_mb=400), "work.py": work(20), **(files or {})}
    repo.with_benchmark(files).init()


def doing(statement, when):
    """Ten times as fast as the base, but for this statement."""
    extra = f"""
        import os, signal, subprocess, sys, time
        inner = total
        def total(n):
            if {when}:
                {statement}
            return inner(n)
    """
    return {"work.py": work(2, extra)}


@pytest.mark.parametrize(
    ("statement", "when", "reason"),
    [
        ("time.sleep(999)", IN_TEST, "hung: no answer within 4 s"),
        ("while True: pass", IN_BENCHMARK, "hung: no answer within 4 s"),
        ("os.kill(os.getpid(), signal.SIGSEGV)", IN_TEST, "crashed (Segmentation fault)"),
        ("os.abort()", IN_BENCHMARK, "crashed (Aborted)"),
        ("input()", IN_TEST, "test_total failed"),
        ("held = b'x' * 500_000_000; time.sleep(999)", IN_BENCHMARK, "more memory than the limit of 400 MB"),
    ],
)
def test_a_candidate_past_its_limits_fails(tmp_path, statement, when, reason):
    repo = copy_of(limited, tmp_path)
    run = evaluate(repo, doing(statement, when), timeout=90)
    assert (run.verdict, run.code) == ("failed", 1)
    assert reason in run.reason
    assert_nothing_is_left(repo)


@pytest.mark.parametrize(
    "statement",
    [
        "assert os.read(0, 9) == b''",
        "[sys.stdout.buffer.write(each) for each in [b'x' * 1_000_000] * 2_000]",
        "subprocess.Popen('sleep 999 &', shell=True, start_new_session=True, env={'PATH': os.defpath}).wait()",
    ],
    ids=["reads standard input", "prints two gigabytes", "leaves a detached child"],
)
def test_a_candidate_that_is_only_untidy_is_judged_as_usual(tmp_path, statement):
    repo = copy_of(limited, tmp_path)
    run = evaluate(repo, doing(statement, IN_TEST), timeout=90)
    assert run.verdict == "accepted", run.reason
    assert len(run.output) < 10_000
    assert_nothing_is_left(repo)


@pytest.mark.parametrize(
    ("statement", "when"),
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", IN_TEST),
        ("os.kill(os.getpid(), signal.SIGKILL)", IN_BENCHMARK),
        ("os.kill(os.getpid(), signal.SIGTERM)", "n == 77"),
        ("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)); raise OSError(28, '')", IN_TEST),
    ],
    ids=["killed in a test", "killed in a benchmark", "killed in the hold-out", "a full disk"],
)
def test_a_fault_of_the_machine_prunes_nothing(tmp_path, statement, when):
    """A signal is the same whoever sends it, and this way it comes on every retry."""
    repo = copy_of(with_holdout, tmp_path)
    run = evaluate(repo, doing(statement, when))
    assert (run.verdict, run.code) == ("inconclusive", 7), run.reason
    assert repo.tree["nodes"]["node_01"]["status"] == "pending"


def with_holdout(repo):
    limited(repo, {"validation_harness/test_more.py": "from work import total\ndef test_more():\n    total(77)\n"})


def test_one_killed_worker_does_not_change_the_verdict(tmp_path):
    once = tmp_path / "killed"
    files = doing(
        f"open({str(once)!r}, 'w'); os.kill(os.getpid(), 9)", f"{IN_TEST} and not os.path.exists({str(once)!r})"
    )
    run = evaluate(copy_of(limited, tmp_path), files)
    assert once.exists()
    assert run.verdict == "accepted", run.reason


@pytest.mark.parametrize("pattern", ["FP", "PF", "PFFPP"])
def test_a_test_that_is_flaky_on_the_base_prunes_nothing(repo, tmp_path, pattern):
    """Its runs pass (P) and fail (F) in this order, whichever side they are on."""
    flaky = f"""
def test_flaky():
    with open({str(tmp_path / "runs")!r}, "a") as runs:
        number = runs.tell()
        runs.write(".")
    assert {pattern!r}[number % {len(pattern)}] == "P"
"""
    limited(repo, {"tests/test_work.py": BENCHMARK + flaky})
    run = evaluate(repo, {"work.py": work(2)})
    assert run.verdict in ("accepted", "inconclusive"), run.reason


def test_spaces_accents_git_settings_and_hooks_change_nothing(tmp_path):
    repo = Repo.create(tmp_path / "mon café" / "le projet")
    limited(repo)
    node = repo.propose({"work.py": work(2), "l'été à Paris.txt": "x\n"})
    for setting in ("diff.noprefix=true", "core.autocrlf=true", "color.ui=always", "apply.whitespace=error"):
        repo.git("config", *setting.split("="))
    for hook in ("post-checkout", "reference-transaction"):
        repo.write({f".git/hooks/{hook}": f"#!/bin/sh\ntouch '{tmp_path}/hook ran'\nexit 1\n"})
        (repo.path / ".git/hooks" / hook).chmod(0o755)
    run = repo.judge("--arbor-evaluate", node)
    assert run.verdict == "accepted", run.reason
    assert not (tmp_path / "hook ran").exists()


def test_pages_that_forks_share_count_once_towards_the_limit(repo):
    pool = """
    import multiprocessing, time

    def test_pool():
        data = b"x" * 150_000_000
        with multiprocessing.get_context("fork").Pool(4) as pool:
            pool.map(time.sleep, [1.5] * 4)
    """
    limited(repo, {"tests/test_pool.py": pool})
    assert repo.write({"work.py": work(2)}).judge("--arbor").result["notes"] == []
    assert repo.judge("--arbor-baseline").code == 0
