"""Benchmarks of whole commands."""

import sys

import pytest

from pytest_arbor.worker.command import Command
from tests.judge.change_projects import LOOSE

ECHO = "import os, sys; print(os.environ['WORD'], sys.stdin.read(), os.getcwd(), *sys.argv[1:], end=''); sys.exit(3)"


def test_it_gets_what_it_is_given_and_returns_its_output(arbor, tmp_path):
    def write_script():
        return (tmp_path / "echo.py").write_text(ECHO)

    write_script()
    options = {"input": "b", "env": {"WORD": "a"}, "cwd": tmp_path, "status": 3, "setup": write_script}
    assert arbor.command("echo.py", "$HOME; *", **options) == f"a b {tmp_path} $HOME; *"


def test_another_exit_status_fails(arbor):
    with pytest.raises(pytest.fail.Exception, match="exited with status 1: no luck"):
        arbor.command(sys.executable, "-c", "raise SystemExit('no luck')")


def test_a_missing_program_is_named():
    with pytest.raises(FileNotFoundError, match="no program 'python -V'"):
        Command(["python -V"])


def test_each_side_runs_its_own_code_and_its_peak_is_the_commands(repo):
    tool = "import os\nsize = len(b'x' * {})\nprint(size, flush=True)\nos._exit(0)\n"
    files = {
        "pyproject.toml": LOOSE,
        "src/tool.py": tool.format(1),
        "tests/test_work.py": "def test_tool(arbor):\n    assert arbor.command('python', '-m', 'tool')",
    }
    repo.with_benchmark(files).write({"src/tool.py": tool.format(40_000_000)})
    # The checkout is on the path, as after an editable install.
    run = repo.judge("--arbor", env={"PYTHONPATH": str(repo.path / "src")})
    peak = run.row("test_tool", "peak_memory_mb")
    assert (run.verdict, peak["change"]) == ("regressed", "worse")
    assert peak["base"] < 20
    assert peak["candidate"] - peak["base"] == pytest.approx(40, abs=4)
    assert "result[0] is '40000000' in place of '1'" in run.output
    assert len(run.result["notes"]) == 1
