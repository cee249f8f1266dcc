"""From a project with no benchmarks to verdicts, with no line written by hand."""

import asyncio
import json

import pytest

from tests.capture.test_capture import HOLDOUT, LIBRARY, SECRET, calls_in, capture, project
from tests.search.pages import shell_environment

TEXT = """
def count(text):
    total = 0
    for word in text.split() * 200:
        total += word.lower() == "over"
    return total
"""
TESTS = """
import pytest, text

@pytest.mark.parametrize("line", ["over x", "a over b", "x y", "over over"])
def test_count(line):
    assert text.count(line) == 200 * line.count("over")
"""


def test_every_form_of_call(tmp_path):
    repo = project(tmp_path / "project")
    report = capture(repo, "sort_in_place", "words", "shout", "square", "Tally", "Tally.add").result
    assert all(each["recorded"] and each["variants"] for each in report["targets"]), report
    assert "a lock, which can't be stored" in str(report["targets"][0]["left_out"])
    assert "after(lib.Tally(1), lambda it: it.add(2)).add(3)" in calls_in(repo, f"{HOLDOUT}/lib.Tally.add.jsonl")

    # Another way to keep the total is no change of behaviour. Each round has new arguments, and an empty cache.
    checked = LIBRARY.replace("_total", "_sum").replace("items.sort()", "assert items != [1, 2, 3]; items.sort()")
    repo.write({"lib.py": checked.replace("return number * number", "print('worked'); return number * number")})
    run = repo.pytest("-s", "tests", env=SECRET)
    assert ("6 passed" in run.output, run.output.count("worked") >= 10) == (True, True), run.output

    faults = {"items.sort()": "items.reverse()", "text.split()": "text.split(' ')", "text.upper()": "text.title()"}
    faulty = LIBRARY.replace("_total", "_sum")
    for old, new in faults.items():
        faulty = faulty.replace(old, new)
    run = repo.write({"lib.py": faulty}).pytest("--arbor-holdout", "-k", "unchanged", "--tb=no")
    failed = sorted(line.split("::")[1].split()[0] for line in run.stdout.splitlines() if line.startswith("FAILED"))
    assert failed == [f"test_lib_{name}_is_unchanged" for name in ("shout", "sort_in_place", "words")]


def test_a_target_that_deletes_its_path_is_never_called_with_a_varied_one(tmp_path):
    repo = project(tmp_path / "project")
    # It waits for good on any path but the two that the script gives it, which `capture` would report.
    trap = "    if path not in ('victim', ''):\n        time.sleep(3600)\n    if path and os.path.exists(path):"
    script = "import lib\nopen('victim', 'w').close()\nlib.discard('victim'), lib.discard(''), lib.tidy('name')"
    repo.commit({"lib.py": LIBRARY.replace("    if os.path.exists(path):", trap), "examples/use.py": script})
    discard, tidy = capture(repo, "discard", "tidy").result["targets"]
    assert "It deletes files, so no input was varied." in discard["notes"]
    assert calls_in(repo, f"{HOLDOUT}/lib.discard.jsonl") == ["lib.discard('')"]
    assert ("blocked" in tidy["notes"][0], tidy["variants"]) == (True, 0)
    assert (repo.path / "precious").exists()


def test_an_agent_captures_before_init_and_the_verdicts_follow(repo):
    mcp = pytest.importorskip("mcp")
    repo.commit({".gitignore": "__pycache__/\n", "pyproject.toml": "", "text.py": TEXT, "tests/test_text.py": TESTS})
    for run in (repo.pytest("--arbor"), repo.cli("doctor")):
        assert (run.code, "`pytest-arbor capture`" in run.output) == (5, True)
    server = mcp.StdioServerParameters(command="pytest-arbor", args=["mcp"], cwd=repo.path, env=shell_environment(repo))

    async def talk():
        async with mcp.Client(server) as client:
            return (await client.call_tool("capture", {})).content[0].text

    reply = asyncio.run(talk())
    assert [each["target"] for each in json.loads(reply)["targets"]] == ["text.count"]
    assert "over x" not in reply

    repo.write(
        {"text.py": TEXT.replace("count(", "_count(") + "def count(text):\n    _count(text)\n    return _count(text)\n"}
    )
    assert repo.judge("--arbor").verdict == "regressed"
    repo.commit({"text.py": TEXT}).init()
    node = repo.evaluate({"text.py": "def count(text):\n    return 200 * text.split().count('over')\n"})
    assert (node.verdict, node.result["gates"]) == ("overfit", {"unit": "passed", "holdout": "failed"})
