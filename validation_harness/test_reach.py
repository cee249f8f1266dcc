"""Changes that a benchmark reaches in some roundabout way, and changes that it does not reach."""

import textwrap

import pytest

BENCHMARK = "import work\n\ndef test_run(benchmark):\n    benchmark(work.run)\n"
# Each edit costs little, so that only the proof, and not the first block's timing, can send it to be measured.
EDITED = "def edited():\n    return {}\n"
BUSY = "sum(range(20_000))"
TOOLS = "import concurrent.futures, ctypes, importlib.util, os\nPOOL = concurrent.futures.ThreadPoolExecutor(1)\n"
REACHED = {
    "on a late call": f"""
        calls = iter(range(10**9))
        def run():
            if next(calls) == 150:
                edited()
            {BUSY}
        """,
    "after many lines": """
        def run():
            for _ in range(60_000):
                pass
            edited()
        """,
    "on import": f"VALUE = edited()\ndef run():\n    {BUSY}\n",
    "in a thread": f"""
        import threading
        def run():
            thread = threading.Thread(target=edited)
            thread.start()
            thread.join()
            {BUSY}
        """,
    "in a child": """
        import subprocess, sys
        def run():
            subprocess.run([sys.executable, "-S", "-c", "import work; work.edited()"], check=True)
        """,
    "as source": f"import inspect\ndef run():\n    inspect.getsource(edited)\n    {BUSY}\n",
}


def judge(repo, code, before, after, *options, benchmark=BENCHMARK):
    def files(number, others):
        return {"work.py": EDITED.format(number) + textwrap.dedent(code), **others}

    repo.with_benchmark({**files(1, before), "tests/test_work.py": benchmark})
    return repo.write(files(1 if after else 2, after)).judge("--arbor", "--arbor-fail-over=0.5", *options)


def measured(run):
    assert run.result, run.output
    return {row["benchmark"].rpartition("::")[2] for row in run.result["comparisons"] if row["pairs"] >= 5}


@pytest.mark.parametrize("name", REACHED)
def test_an_edited_function_is_reached(repo, name):
    assert measured(judge(repo, REACHED[name], {}, {})) == {"test_run"}


@pytest.mark.parametrize(
    ("statement", "before", "after"),
    [
        ("open('size.txt').read()", {"size.txt": "1"}, {"size.txt": "2"}),
        ("ctypes.CDLL(None).read(os.open('a.txt', 0), b'_' * 9, 1)", {"a.txt": "1"}, {"a.txt": "2"}),
        ("bytes(os.path.getsize('a.md'))", {"a.md": "1"}, {"a.md": "22"}),
        ("bytes(POOL.submit(os.path.getsize, 'a.md').result())", {"a.md": "1"}, {"a.md": "22"}),
        ("os.system('test -s a.txt')", {"a.txt": ""}, {"a.txt": "22"}),
        ("bytes(open('a.md').seek(0, 2))", {"a.md": "1"}, {"a.md": "22"}),
        ("[each.stat() for each in os.scandir('data')]", {"data/a.md": "1"}, {"data/a.md": "22"}),
        ("next(calls) == 150 and os.listdir('pages')", {"pages/a.md": "A"}, {"pages/b.md": "B"}),
        ("importlib.util.find_spec('extra')", {}, {"extra.py": ""}),
        ("os.path.exists('DEBUG')", {}, {"DEBUG": ""}),
        ("os.listdir('pages')", {"pages/a.md": "A"}, {"pages/b.md": "B"}),
        ("os.path.exists('a.md') and open('a.md').read()", {"a.md": "A"}, {"a.md": None}),
        ("from sizes import SIZE", {"sizes.py": "SIZE = 1"}, {"sizes.py": "SIZE = 2"}),
        ("import lazy", {"lazy.py": "def f(): pass"}, {"lazy.py": "import wave\ndef f(): wave"}),
    ],
    ids=[
        "data",
        "native read",
        "size",
        "size in a pool",
        "size in a child",
        "end",
        "entry",
        "listed late",
        "found",
        "marker file",
        "listed",
        "removed",
        "constant",
        "new import",
    ],
)
def test_a_changed_file_is_reached(repo, statement, before, after):
    code = f"{TOOLS}calls = iter(range(10**9))\ndef run():\n    {statement}\n    {BUSY}\n"
    assert measured(judge(repo, code, before, after)) == {"test_run"}


@pytest.mark.parametrize("look", ["os.path.getsize('a.md')", "POOL.submit(os.path.getsize, 'a.md').result()"])
def test_a_look_at_a_changed_file_on_import_is_a_reach(repo, look):
    code = f"{TOOLS}SIZE = {look}\ndef run():\n    {BUSY}\n"
    assert measured(judge(repo, code, {"a.md": "1"}, {"a.md": "22"})) == {"test_run"}


def test_what_one_benchmark_made_of_the_change_reaches_those_that_share_it(repo):
    fixture = "import pytest, work\n@pytest.fixture(scope='module')\ndef made():\n    return work.edited()\n"
    tests = "".join(f"def test_{n}(benchmark, made):\n    benchmark(work.run)\n" for n in range(6))
    alone = "def test_alone(benchmark):\n    benchmark(work.run)\n"
    run = judge(repo, f"def run():\n    {BUSY}\n", {}, {}, benchmark=fixture + alone + tests)
    assert measured(run) == {f"test_{n}" for n in range(6)}


def test_documents_comments_and_unused_code_are_not_measured_unless_asked(repo):
    before = {"README.md": "Old", "old.md": "Old", "tool.py": "A = 1", ".github/ci.yml": "a: 1"}
    code = f"def run():\n    {BUSY}\n"
    after = {"README.md": "New", "old.md": None, "news/1.rst": "New", "tool.py": "A = 2", "unused.py": ""}
    after[".github/ci.yml"] = "a: 22"
    after["work.py"] = f"# A comment.\n{EDITED.format(2)}{code}"
    run = judge(repo, code, before, after, f"--junitxml={repo.path.parent / 'junit.xml'}")
    assert (run.code, run.result["comparisons"]) == (0, []), run.output
    assert run.reason == "No benchmark runs the changed code; no benchmark was seen to call work.py::edited."
    assert "it runs none of the changed code" in (repo.path.parent / "junit.xml").read_text()
    assert measured(repo.judge("--arbor", "--arbor-measure-all")) == {"test_run"}


def test_the_base_does_not_run_a_benchmark_that_is_not_reached(repo, tmp_path):
    log = tmp_path / "ran"
    note = f"open({str(log)!r}, 'a').write(str(work.edited.__code__.co_names) + '\\n')"
    run = judge(repo, f"def run():\n    {BUSY}\n", {}, {}, benchmark=f"{BENCHMARK}    {note}\n")
    assert run.result["not_reached"] == ["tests/test_work.py::test_run"], run.output
    assert log.read_text().splitlines() == ["('_arbor_wires',)"]


@pytest.mark.parametrize(
    ("body", "is_cleared"),
    [
        (
            "benchmark.pedantic(lambda: RUNS.append(work.run()), rounds=3)\n    assert len(RUNS) % 3 == 0",
            True,
        ),
        ("benchmark.pedantic(work.run, rounds=2)\n    RUNS.append(1)\n    assert len(RUNS) == 1", True),
        ("benchmark(lambda: (each for each in range(3)))", False),
        ("pytest.skip('not here')", False),
    ],
    ids=["counts its rounds", "can't be repeated", "lazy", "skipped"],
)
def test_an_unusual_benchmark_is_cleared_only_if_it_ran(repo, body, is_cleared):
    benchmark = f"{BENCHMARK}import pytest\nRUNS = []\ndef test_odd(benchmark):\n    {body}\n"
    result = judge(repo, f"def run():\n    {BUSY}\n", {}, {}, benchmark=benchmark).result
    assert ("tests/test_work.py::test_odd" in result["not_reached"]) is is_cleared
    assert bool(result["not_compared"]) is not is_cleared


def test_a_failing_benchmark_is_seen_where_only_tests_changed(repo):
    edited = {"tests/test_work.py": f"{BENCHMARK}    assert False\n"}
    assert judge(repo, f"def run():\n    {BUSY}\n", {}, edited).verdict == "failed"
