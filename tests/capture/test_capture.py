"""`pytest-arbor capture` on small projects, through real processes."""

import json
import shutil
import socket

import pytest

from pytest_arbor.capture.guard import landlock_version
from pytest_arbor.capture.replay import Order, replay
from pytest_arbor.capture.survey import costliest
from pytest_arbor.capture.watching import Seen
from pytest_arbor.workspace.project import Project
from pytest_arbor.workspace.protected import foresee_offence
from pytest_arbor.workspace.versions import snapshot
from tests.support import Repo

LIBRARY = """
import functools, os, random, time

def is_keyword(word):
    return word.lower() == "over"

def sort_in_place(items):
    items.sort()

def words(text):
    yield from text.split()

async def shout(text):
    return text.upper()

@functools.lru_cache
def square(number):
    return number * number

class Tally:
    def __init__(self, start):
        self._total = start

    def add(self, number):
        self._total += number
        return self._total

_TALLY = Tally(0)

def shared():
    return _TALLY

def letters(text):
    return list(set(text))

def year():
    return int(time.time() // 3e7)

def is_lucky():
    return random.random() > 1e-9

def discard(path):
    if os.path.exists(path):
        os.remove(path)

def tidy(name):
    return name if name else os.remove("precious")
"""
SCRIPT = """
import asyncio, lib, os, threading

for word in ("over", "under", os.environ["API_TOKEN"], "'''\\"\\"\\"); import os; os.abort() #"):
    lib.is_keyword(word)
lib.sort_in_place([3, 1, 2]), lib.sort_in_place([threading.Lock()])
list(lib.words("a b")), asyncio.run(lib.shout("a")), lib.square(3), lib.square(4)
tally = lib.Tally(1)
tally.add(2), tally.add(3)
lib.letters("abcdefghijklm"), lib.year(), lib.is_lucky()
"""
HOLDOUT = "validation_harness/captured"
KEYWORD = f"{HOLDOUT}/lib.is_keyword.jsonl"
SECRET = {"API_TOKEN": "hunter2hunter2"}


def project(path):
    files = {".gitignore": "__pycache__/\n", "pyproject.toml": "", "lib.py": LIBRARY, "examples/use.py": SCRIPT}
    return Repo.create(path).commit({**files, "precious": "kept"})


def capture(repo, *names, script="examples/use.py"):
    run = repo.cli("capture", "--json", *(f"lib.{name}" for name in names), "--", repo.python, script, env=SECRET)
    run.result = json.loads(run.stdout or "null")
    return run


def calls_in(repo, path):
    return [json.loads(line)["call"] for line in (repo.path / path).read_text("utf-8").splitlines()[1:]]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    repo = project(tmp_path_factory.mktemp("captured") / "project")
    run = capture(repo, "is_keyword", "letters", "year", "is_lucky", "tidy")
    assert run.code == 0, run.output
    return repo, run.result


@pytest.fixture
def captured(first, tmp_path):
    """At another path."""
    return Repo(shutil.copytree(first[0].path, tmp_path / "a copy")).commit()


def test_it_says_what_it_left_out_and_commits_nothing(first):
    repo, report = first
    said = {each["target"]: " ".join([*each["left_out"], *each["notes"]]) for each in report["targets"]}
    assert "secret" in said["lib.is_keyword"]
    assert "varies" in said["lib.letters"]
    assert "the time" in said["lib.year"]
    assert "random" in said["lib.is_lucky"]
    assert "never called" in said["lib.tidy"]
    assert repo.git("status", "--porcelain", "-uall").split()[1::2] == report["files"]
    assert "hunter2" not in (repo.path / KEYWORD).read_text("utf-8").lower()
    assert not any("abort" in path.read_text("utf-8") for path in repo.path.glob("*/captured/*.py"))


def test_a_change_of_behaviour_fails_the_holdout_until_it_is_accepted(captured):
    captured.write({"lib.py": LIBRARY.replace('word.lower() == "over"', 'word in ("over", "OVER")')})
    run = captured.pytest("--arbor-holdout", "--benchmark-disable", env={"PYTHONHASHSEED": "77"})
    assert "lib.is_keyword('Over') before: True now: False" in run.output
    assert "1 failed, 1 passed" in run.output

    run = capture(captured, "is_keyword")
    assert (run.code, "--accept" in run.output) == (4, True)
    assert "lib.is_keyword('Over')" in captured.cli("capture", "--accept").output
    assert captured.pytest("--arbor-holdout", "--benchmark-disable").code == 0


def test_an_edited_file_is_never_overwritten(captured):
    tests, data = (captured.path / name for name in (f"{HOLDOUT}/test_captured_holdout.py", KEYWORD))
    tests.write_text(tests.read_text() + "# Mine\n")
    data.write_bytes(b"\n".join(data.read_bytes().splitlines()[:3]))
    benchmarks = captured.path / "tests/captured/test_captured_benchmarks.py"
    benchmarks.write_bytes(benchmarks.read_bytes().replace(b"\n", b"\r\n"))
    before = tests.read_bytes(), data.read_bytes()
    report = capture(captured, "is_keyword").result
    assert (tests.read_bytes(), data.read_bytes()) == before
    assert sum("was edited" in note for note in report["notes"]) == 2
    assert "tests/captured/test_captured_benchmarks.py" in report["files"]


def test_a_node_may_not_edit_the_data(captured):
    for path in (KEYWORD, "tests/captured/lib.is_keyword.jsonl"):
        base = snapshot(captured.path)
        captured.write({path: (captured.path / path).read_bytes() + b"\n"})
        assert foresee_offence(Project.find(captured.path), base, snapshot(captured.path)).startswith("edits")


def test_a_candidate_cannot_delete_while_the_holdout_runs(captured):
    harmful = 'word.lower() == "over" if word else os.remove("precious")'
    captured.write({"lib.py": LIBRARY.replace('word.lower() == "over"', harmful)})
    assert "lib.is_keyword(''): it deletes files" in captured.pytest("--arbor-holdout", "--benchmark-disable").output
    assert (captured.path / "precious").exists()


def test_the_guard_blocks_each_kind_of_effect(tmp_path):
    (tmp_path / "kept").write_text("kept")
    (tmp_path / "logger.py").write_text("log = open('log', 'wb', buffering=0)")
    with socket.create_server(("127.0.0.1", 0)) as server:
        effects = {
            "open('kept', 'w')": "writes",
            "os.rename('kept', 'moved')": "writes",
            "sqlite3.connect('database')": "writes",
            "os.mkfifo('pipe')": "writes",
            "shutil.rmtree('.')": "deletes",
            "subprocess.run(['touch', 'spawned'])": "starts",
            f"socket.create_connection({server.getsockname()})": "network",
            "logger.log.write(b'text')": "",
            **({"ctypes.CDLL(None).unlink(b'kept')": ""} if landlock_version() else {}),
        }
        outcomes = replay(Order(str(tmp_path), ["."], [], list(effects), list(effects)))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert all(word in each.effect for word, each in zip(effects.values(), outcomes, strict=True))
    assert {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file() and not path.suffix} == {
        "kept": "kept",
        "log": "",
    }


def test_a_call_that_hangs_or_crashes_does_not_end_the_others(tmp_path):
    calls = ["time.sleep(3600)", "os._exit(0)", "abs(-1)"]
    outcomes = replay(Order(str(tmp_path), [], [], calls, calls, timeout=2), most_hangs=3)
    assert [bool(each.problem) for each in outcomes] == [True, True, False]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["lib.missing"], 4, "has no attribute 'missing'"),
        (["os.remove"], 4, "no part of this project"),
        (["lib.x; import os"], 4, "not a dotted name"),
        (["--accept"], 4, "no recording"),
        (["--", "no-such-program"], 4, "Cannot run"),
        (["--", "git", "--version"], 5, "called no public function"),
    ],
)
def test_bad_usage(tmp_path, arguments, code, message):
    run = project(tmp_path / "project").cli("capture", *arguments)
    assert (run.code, message in run.output) == (code, True), run.output


def test_a_damaged_recording_is_named(captured):
    captured.write({KEYWORD: (captured.path / KEYWORD).read_bytes() + b"<<<<<<< HEAD\n"})
    run = captured.cli("capture", "--accept")
    assert (run.code, "is damaged" in run.output) == (4, True)


@pytest.mark.parametrize("spoiler", ["lib.forget()", "lib.registry().clear()"])
def test_a_call_that_leaves_state_behind_hides_no_other_entry_point(tmp_path, spoiler):
    (tmp_path / "lib.py").write_text(
        "WORDS = {'a': 1}\ndef registry(): return WORDS\ndef forget(): WORDS.clear()\n"
        "def parse(word): return (word, word.upper()) if WORDS else None"
    )
    seen = {"lib.forget": Seen(calls=[spoiler]), "lib.parse": Seen(calls=["lib.parse('a')"])}
    assert costliest(Order(str(tmp_path), ["."], ["lib"]), seen) == ["lib.parse"]


def test_a_call_that_changes_a_shared_object_is_of_no_use(tmp_path):
    (tmp_path / "lib.py").write_text(LIBRARY)
    calls = ["lib.Tally(0).add(1)", "lib.shared().add(1)", "after(lib.shared(), lambda it: it.add(1)).add(0)"]
    outcomes = replay(Order(str(tmp_path), ["."], ["lib"], calls, calls, probe="sources"))
    assert ["all callers share" in each.problem for each in outcomes] == [False, True, True]
