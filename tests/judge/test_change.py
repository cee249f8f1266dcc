"""Verdicts of `--arbor` and `--arbor-gate`, and what they leave behind."""

import xml.etree.ElementTree as ElementTree

from tests.judge.change_projects import LOOSE, not_compared
from tests.support import BENCHMARK, work


def state_of(repo):
    files = {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file() and ".git" not in path.parts}
    return files, (repo.path / ".git/index").read_bytes(), repo.git("for-each-ref"), repo.git("worktree", "list")


def test_staged_unstaged_and_untracked_edits_are_judged_and_left_alone(repo):
    repo.with_benchmark({"pyproject.toml": LOOSE, "validation_harness/test_never.py": "def test_no(): assert False"})
    repo.write({"work.py": work(40)}).git("add", "work.py")
    repo.write({"work.py": "from quick import total\n", "quick.py": work(1)})
    before = state_of(repo)
    run = repo.judge("--arbor", "--arbor-require-gain", env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert (run.verdict, run.code) == ("improved", 0)
    assert run.row("test_speed")["ratio"] > 2
    assert run.result["gates"] == {"unit": "passed", "holdout": "not_run"}
    assert state_of(repo) == before


def test_with_no_edit_head_is_measured_alone_and_is_no_gain(repo):
    run = repo.with_benchmark().judge("--arbor", "--arbor-require-gain")
    assert (run.verdict, run.code, run.result["measured_alone"]) == ("unchanged", 1, True)
    assert run.row("test_speed")["base"] > 0


def test_a_regression_is_held_against_the_merge_base_and_its_threshold(repo, tmp_path):
    repo.with_benchmark({"pyproject.toml": LOOSE.replace("0.3", "0.05")}).git("branch", "feature")
    merge_base = repo.git("rev-parse", "HEAD").strip()
    repo.commit({"work.py": work(100)}).git("checkout", "-q", "feature")
    loosened = BENCHMARK.replace("def test_speed", "import pytest\n@pytest.mark.arbor(threshold=0.99)\ndef test_speed")
    repo.commit({"work.py": work(7), "pyproject.toml": LOOSE.replace("0.3", "0.99"), "tests/test_work.py": loosened})
    summary, markdown, junit = tmp_path / "summary", tmp_path / "new/result.md", tmp_path / "new/junit.xml"
    summary.write_text("An earlier step.\n")
    run = repo.judge(
        *("--arbor-gate", "main", "--arbor-markdown", markdown, "--junitxml", junit),
        env={"GITHUB_STEP_SUMMARY": str(summary)},
    )
    assert (run.verdict, run.code, run.result["base_commit"]) == ("regressed", 1, merge_base)
    assert run.result["gates"] == {"unit": "passed", "holdout": "absent"}
    assert "--arbor-allow=tests/test_work.py::test_speed" in run.result["next_command"]
    assert "test_speed" in markdown.read_text("utf-8").replace("\\", "")
    assert summary.read_text("utf-8") == f"An earlier step.\n{markdown.read_text('utf-8')}\n"
    failed = [
        case.get("name") for case in ElementTree.parse(junit).iter("testcase") if case.find("failure") is not None
    ]
    assert any("test_speed" in name for name in failed)


def test_a_patch_with_a_waived_cost_passes_where_git_can_make_no_worktree(repo):
    repo.with_benchmark({"pyproject.toml": LOOSE})
    patch = repo.patch_of({"work.py": work(16)})
    repo.write({"work.py": "the checkout is no part of it", ".git/worktrees": "a file is in the way"})
    run = repo.judge("--arbor-gate=main", "--arbor-patch", patch, "--arbor-allow=test_sp*", "--arbor-allow=typo")
    assert (run.verdict, run.code) == ("unchanged", 0)
    assert (run.row("test_speed")["change"], run.row("test_speed")["waived"]) == ("worse", True)
    assert "waived: throughput of test_speed fell" in run.reason
    assert "--arbor-allow typo matches no benchmark." in run.result["notes"]


def test_a_patch_for_other_code_fails(repo):
    patch = repo.with_benchmark().patch_of({"work.py": work(1)})
    run = repo.commit({"work.py": work(2)}).judge("--arbor-gate=main", "--arbor-patch", patch)
    assert (run.verdict, run.code) == ("failed", 1)
    assert "does not apply" in run.reason


def test_more_memory_alone_is_a_regression(repo):
    repo.with_benchmark({"pyproject.toml": LOOSE})
    hungry = work(1).replace("    return result", "    bytes(3_000_000)\n    return result")
    run = repo.write({"work.py": hungry}).judge("--arbor")
    assert (run.verdict, run.code) == ("regressed", 1)
    assert 2.9 < run.row("test_speed", "peak_memory_mb")["candidate"] < 3.2


def test_a_failing_test_fails_before_anything_is_measured(repo):
    run = repo.with_benchmark().write({"work.py": "def total(n):\n    return 0\n"}).judge("--arbor")
    assert (run.verdict, run.code, run.result["comparisons"]) == ("failed", 1, [])
    assert "tests/test_work.py::test_total" in run.reason


def test_code_that_the_conftest_cannot_import_gets_a_verdict(repo):
    run = repo.with_benchmark({"conftest.py": "import work"}).write({"work.py": "def total(:\n"}).judge("--arbor")
    assert (run.verdict, run.code, run.result["unbuildable"]) == ("failed", 1, True)
    assert "SyntaxError" in run.reason


def test_a_missing_dependency_is_not_blamed_on_the_change(repo):
    run = repo.with_benchmark({"conftest.py": "import missing"}).write({"work.py": work(1)}).judge("--arbor")
    assert run.code == 5
    assert "loads on neither side" in run.output
    assert "No module named 'missing'" in run.output


def test_a_gate_in_a_conftest_that_does_not_import_is_never_skipped(repo):
    repo.with_benchmark({"conftest.py": "import work\ndef pytest_arbor_gate():\n    return 'no'\n"})
    patch = repo.patch_of({"work.py": work(1)})
    run = repo.write({"work.py": "def total(:\n"}).judge("--arbor-gate=main", "--arbor-patch", patch)
    assert (run.code, run.result) == (4, None)


def test_a_budget_that_allows_nothing_is_inconclusive(repo):
    run = repo.with_benchmark().write({"work.py": work(5)}).judge("--arbor", "--arbor-budget=0.001")
    assert (run.verdict, run.code) == ("inconclusive", 7)
    assert "--arbor-budget=60" in run.result["next_command"]


def test_a_selection_without_a_benchmark_does_not_pass(repo):
    run = repo.with_benchmark().write({"work.py": work(1)}).judge("--arbor", "-k", "test_total")
    assert run.code == 5
    assert "No benchmark was found" in run.output


def test_benchmarks_that_all_time_nothing_do_not_pass(repo):
    idle = """
    import pytest
    def test_skipped(benchmark):
        pytest.skip()
    def test_unused(benchmark):
        pass
    def test_lazy(benchmark):
        benchmark(lambda: (each for each in range(9)))
    """
    run = repo.with_benchmark({"tests/test_work.py": idle}).write({"work.py": work(1)}).judge("--arbor")
    assert run.code == 5
    assert "No benchmark could be compared" in run.output


FULL_DISK_TEST = """
def test_a_full_disk_is_reported():
    import errno, work
    def write():
        raise OSError(errno.ENOSPC, "No space left on device")
    assert work.save(write) == "full"
"""


def test_breaking_a_test_about_a_full_disk_is_no_fault_of_the_machine(repo):
    saving = "def save(write):\n    try:\n        write()\n    except {}:\n        return 'full'\n".format
    repo.with_benchmark({"work.py": work(1, saving("OSError")), "tests/test_disk.py": FULL_DISK_TEST})
    run = repo.write({"work.py": work(1, saving("KeyError"))}).judge("--arbor")
    assert (run.verdict, run.code) == ("failed", 1)


def test_a_test_that_fails_for_want_of_room_is_the_machines_fault(repo):
    fills = """
    import resource

    def test_write(tmp_path):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        (tmp_path / "data").write_bytes(bytes(200_000))
    """
    run = repo.with_benchmark().write({"tests/test_disk.py": fills}).judge("--arbor")
    assert (run.verdict, run.code) == ("inconclusive", 7)
    assert "the temporary folder was full" in run.reason


def test_a_test_that_fails_once_or_on_the_base_too_is_not_held_against_the_change(repo, tmp_path):
    once = f"import os\ndef test_once():\n    os.path.exists(path := {str(tmp_path / 'ran')!r}) or 1 / os.mkdir(path)\n"
    files = {
        "pyproject.toml": LOOSE,
        "tests/test_once.py": once,
        "tests/test_old.py": "def test_old():\n    assert False",
        "tests/test_old_benchmark.py": "def test_broken(benchmark):\n    assert False",
        "tests/test_more.py": "import missing",
    }
    run = repo.with_benchmark(files).write({"work.py": work(40)}).judge("--arbor")
    assert run.verdict == "regressed", run.output
    assert "tests/test_old.py::test_old fails on the base too" in run.output
    assert "is a dependency missing?" in run.output
    assert not_compared(run) == {"test_broken": "On the base, it failed: AssertionError."}
