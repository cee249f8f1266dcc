"""Each side of a command's benchmark runs its own code, or there is no verdict."""

import os
import sys

import pytest

from tests.judge.change_projects import LOOSE

TOOL = "import os\ndef main():\n    print(len(b'x' * {}), flush=True)\n    os._exit(0)\n"
SMALL, LARGE = TOOL.format(1), TOOL.format(30_000_000)
SCRIPT = "from tool import main\nmain()\n"


def judge(repo, commands, change, installed=f"#!{sys.executable}\n{SCRIPT}"):
    """The checkout is on the path, and its console script is installed, as after an editable install."""
    program = repo.path.parent / "bin/tool"
    program.parent.mkdir()
    program.write_text(installed)
    program.chmod(0o755)
    tests = "".join(f"def test_{name}(arbor):\n    arbor.command(*{words})\n" for name, words in commands.items())
    files = {
        "pyproject.toml": LOOSE + '[project.scripts]\ntool = "tool:main"\n',
        "src/tool.py": SMALL,
        "scripts/run.py": SCRIPT,
        "scripts/tool": SCRIPT,
        "tests/test_work.py": tests,
    }
    path = f"{program.parent}{os.pathsep}{os.environ['PATH']}"
    return (
        repo.with_benchmark(files).write(change).judge("--arbor", env={"PYTHONPATH": f"{repo.path}/src", "PATH": path})
    )


def test_each_side_runs_its_own_code_and_the_peak_is_the_commands(repo):
    run = judge(repo, {"console": ["tool"]}, {"src/tool.py": LARGE})
    peak = run.row("test_console", "peak_memory_mb")
    assert (run.verdict, peak["change"]) == ("regressed", "worse")
    assert peak["base"] < 20 < peak["candidate"] - peak["base"] < 40
    note = "The candidate returns something else in test_console: result[0] is '30000000' in place of '1'."
    assert run.result["notes"] == [note]


def test_an_answer_that_it_keeps_in_a_file_is_noticed(repo):
    cached = "import os, time\nif not os.path.exists('kept'):\n    time.sleep(1)\n    open('kept', 'w')\n"
    repo.write({"slow.py": "import time\ntime.sleep(1)\n", "run.sh": "python slow.py"})
    run = judge(repo, {"shell": ["sh", "run.sh"]}, {"slow.py": cached})
    assert (run.row("test_shell")["change"], "may remember answers in a file" in run.output) == ("better", True)
    assert "no benchmark imports it" not in run.reason


def test_a_failing_status_fails_the_change(repo):
    run = judge(repo, {"module": ["python", "-m", "tool"]}, {"src/tool.py": "raise SystemExit('broken')"})
    assert (run.verdict, "`python -m tool` exited with status 1: broken" in run.reason) == ("failed", True)


@pytest.mark.parametrize(
    ("change", "flag", "cause"),
    [
        ({"src/tool.py": LARGE}, "-E", "nothing shows that `tool` runs each side's own code"),
        ({"scripts/tool": "pass"}, "", "scripts/tool changes the program tool"),
        ({"pyproject.toml": LOOSE + '[project.scripts]\ntool = "a:b"'}, "", "pyproject.toml changes the program tool"),
    ],
)
def test_an_installed_program_that_hides_the_change_gets_no_verdict(repo, change, flag, cause):
    run = judge(
        repo, {"console": ["tool"] if flag else ["sh", "-c", "tool"]}, change, installed=f"#!{sys.executable} {flag}\n"
    )
    assert (run.code, cause in run.output) == (5, True), run.output


def test_a_script_in_the_checkout_gets_no_verdict(repo):
    run = judge(repo, {"script": [f"{repo.path}/scripts/run.py"]}, {"scripts/run.py": "pass"})
    assert (run.code, "straight from your checkout (scripts/run.py)" in run.output) == (5, True), run.output
