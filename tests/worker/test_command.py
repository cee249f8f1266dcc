"""Benchmarks of whole commands."""

import sys

import pytest

from pytest_arbor.worker.command import Command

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


def test_its_peak_is_its_own_however_large_this_process_is():
    ballast = b"x" * 100_000_000
    small, large = (Command(["python", "-c", f"b'x' * int({size})"]).target(None, ".").weigh()[0] for size in (1, 4e7))
    assert small < len(ballast) / 2
    assert large - small == pytest.approx(4e7, rel=0.2)
