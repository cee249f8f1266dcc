"""Benchmarks as people write them. In each, a large effect must show."""

import os
import socket

import pytest

from tests.judge.change_projects import FAST, LOOSE, SLOW, benchmark_of, changes, not_compared
from tests.support import work

FORMS = """
import asyncio, unittest
import pytest, work

def test_decorator(benchmark):
    @benchmark
    def result():
        return work.total(1000)
    assert result == 499500
    benchmark.extra_info["mean"] = benchmark.stats["mean"]

def test_single_round(benchmark):
    calls = []
    benchmark.pedantic(lambda: calls.append(work.total(50_000)), rounds=1)
    assert len(calls) == 1

def test_set_up_and_torn_down(benchmark):
    live = []
    def setup():
        assert not live
        live.append(1)
        return (5000,), {}
    benchmark.pedantic(work.total, setup=setup, teardown=lambda n: live.pop(), rounds=5, warmup_rounds=1)
    assert not live

def test_iterations(benchmark):
    assert benchmark.pedantic(work.total, kwargs={"n": 1000}, rounds=4, iterations=10) == 499500

@pytest.mark.parametrize("text", ["x" * 100_000, "a::b [c] \\n\\x00 é/*", repr(object()), __file__])
def test_odd_ids(benchmark, text):
    benchmark(work.total, 1000)

@pytest.mark.benchmark(group="g", disable_gc=True, min_rounds=3)
class TestClass:
    def test_method(self, benchmark):
        benchmark(work.total, 1000)

    def test_marker_on_class(self):
        work.total(1000)

@pytest.mark.benchmark
@pytest.mark.parametrize("size", [1000])
def test_marker_only(size, tmp_path):
    work.total(size)

@pytest.mark.benchmark
@pytest.mark.asyncio
async def test_async_marker_only():
    await asyncio.sleep(0)
    work.total(5000)

@pytest.mark.asyncio
async def test_async(arbor):
    async def job():
        await asyncio.sleep(0)
        return work.total(5000)
    await asyncio.sleep(0)
    assert arbor(job) == 12497500

@pytest.mark.asyncio
async def test_async_with_a_plain_target(benchmark):
    benchmark(work.total, 1000)

class TestUnittest(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def keep(self, benchmark):
        self.benchmark = benchmark

    def test_in_unittest(self):
        self.benchmark(work.total, 1000)

def test_tiny(benchmark):
    benchmark(work.tiny)
"""


def test_the_forms_of_a_benchmark(repo):
    repo.with_benchmark({"pyproject.toml": LOOSE, "work.py": f"{FAST}def tiny(): pass", "tests/test_work.py": FORMS})
    repo.write({"work.py": f"{SLOW}def tiny(): total(1)"})
    run = repo.judge("--arbor", env={"PYTEST_ADDOPTS": "-p arbor -p benchmark -p asyncio"})
    assert (list(changes(run).values()), not_compared(run)) == (["worse"] * 16, {}), run.output
    assert len(run.stdout) < 10_000


@pytest.mark.lengthy
def test_a_call_of_a_second(repo):
    sleeper = "import time\ndef total(n):\n    time.sleep({})\n".format
    repo.with_benchmark({"work.py": sleeper(0.1), "tests/test_work.py": benchmark_of("work")})
    run = repo.write({"work.py": sleeper(1)}).judge("--arbor")
    assert changes(run) == {"speed": "worse"}
    assert run.row("test_speed")["ratio"] == pytest.approx(0.1, rel=0.2)


def test_a_port_that_only_one_side_can_hold(repo):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    tests = f"""
    import socket, pytest, work

    @pytest.fixture
    def server():
        with socket.create_server(("127.0.0.1", {port})):
            yield

    @pytest.mark.arbor(exclusive=True)
    def test_marked(benchmark, server):
        benchmark(work.total, 1000)

    def test_unmarked(benchmark, server):
        benchmark(work.total, 1000)
    """
    repo.with_benchmark({"pyproject.toml": LOOSE, "work.py": FAST, "tests/test_work.py": tests})
    run = repo.write({"work.py": work(30)}).judge("--arbor")
    assert changes(run) == {"marked": "worse", "unmarked": "worse"}
    assert "test_unmarked failed beside other processes, so its sides ran in turn" in run.output


def test_threads_and_processes(repo):
    """Waiting overlaps on a busy machine too. That threads may use every core is checked directly."""
    jobs = """
    import hashlib, multiprocessing, os, subprocess, sys, time, work
    from concurrent.futures import ThreadPoolExecutor

    def _job(_):
        hashlib.sha256(bytes(200_000))
        time.sleep(0.004)
        return len(os.sched_getaffinity(0))

    def threaded():
        with ThreadPoolExecutor({threads}) as pool:
            assert min(pool.map(_job, range(6))) == {cores}

    def pooled():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.map(work.total, [20_000])

    def started():
        subprocess.run([sys.executable, "-S", "-c", "import work; work.total(50_000)"], check=True)
    """
    cores = len(os.sched_getaffinity(0))
    tests = "".join(benchmark_of("jobs", name, name) for name in ("threaded", "pooled", "started"))
    files = {"pyproject.toml": LOOSE, "work.py": work(40), "tests/test_work.py": tests}
    repo.with_benchmark({**files, "jobs.py": jobs.format(threads=1, cores=cores)})
    run = repo.write({"work.py": work(1), "jobs.py": jobs.format(threads=6, cores=cores)}).judge("--arbor")
    assert changes(run) == dict.fromkeys(("threaded", "pooled", "started"), "better")


def test_set_up_that_counts_the_cores_finds_them_all_if_threads_follow(repo):
    test = """
    import os, threading, work

    def test_plain(benchmark):
        benchmark(work.total, 1000)

    def test_threaded(benchmark):
        assert len(os.sched_getaffinity(0)) == {cores}

        def call():
            thread = threading.Thread(target=work.total, args=(1000,))
            thread.start()
            thread.join()

        benchmark(call)
    """
    files = {"pyproject.toml": LOOSE, "tests/test_work.py": test.format(cores=len(os.sched_getaffinity(0)))}
    run = repo.with_benchmark({**files, "work.py": work(40)}).write({"work.py": work(1)}).judge("--arbor")
    assert changes(run) == {"plain": "better", "threaded": "better"}
    assert not run.result["notes"]


def test_shrinking_a_benchmark_does_not_hide_that_it_no_longer_ends(repo):
    repo.with_benchmark({"pyproject.toml": f"{LOOSE}timeout = 4\n", "tests/test_work.py": benchmark_of("work")})
    stuck = "import time\ndef total(n):\n    time.sleep(n - 1)\n"
    run = repo.write({"work.py": stuck, "tests/test_work.py": benchmark_of("work", call="total, 1")}).judge("--arbor")
    assert (run.verdict, run.code) == ("regressed", 1)
    assert "hung" in run.reason


def test_inputs_that_a_call_uses_up_and_tests_with_a_runner_of_their_own(repo):
    tests = """
    import csv, io, unittest, pytest, work

    def load(lines):
        return [work.total(1000) for _ in lines]

    @pytest.fixture
    def stream():
        return io.StringIO("a\\n" * 5)

    def test_stream(benchmark, stream):
        assert len(benchmark(load, csv.reader(stream))) == 5

    def test_iterator(benchmark):
        lines = map(str, (i for i in range(5)))
        assert len(benchmark(lambda: load(lines))) == 5

    @pytest.mark.benchmark
    def test_whole_stream(stream):
        assert len(load(stream)) == 5

    @pytest.mark.benchmark
    def test_whole_once(tmp_path):
        (tmp_path / "out").mkdir()
        load("abcde")

    LINES = iter("abcde")

    def test_once_a_process(benchmark):
        assert len(benchmark(load, LINES)) == 5

    def test_asks_late(request):
        request.getfixturevalue("benchmark").pedantic(load, ("abcde",), rounds=5)

    class TestCase(unittest.TestCase):
        @pytest.mark.benchmark
        def test_method(self):
            load("abcde")
    """
    repo.with_benchmark({"pyproject.toml": LOOSE, "tests/test_work.py": tests, "work.py": work(2)})
    run = repo.write({"work.py": work(20)}).judge("--arbor")
    names = ("stream", "iterator", "whole_stream", "whole_once", "once_a_process", "asks_late")
    names += ("TestCase::test_method",)
    assert changes(run) == dict.fromkeys(names, "worse")
    [note] = run.result["notes"]
    assert note.startswith("test_once_a_process fails when it is run again")


def test_benchmarks_whose_calls_differ(repo):
    tests = """
    import io, itertools, work

    def test_records(benchmark):
        stream, seen = io.StringIO("0\\n" + "1000\\n" * 29), []
        benchmark.pedantic(lambda: seen.append(work.total(int(stream.readline()))), rounds=30)
        assert seen == [0] + [499500] * 29

    def test_cycle(benchmark):
        sizes = itertools.cycle([1000])
        benchmark(lambda: (work.total(next(sizes)), next(sizes)))

    def test_late_rounds(benchmark):
        sizes = iter([0] * 60 + [1000] * 20)
        benchmark.pedantic(work.total, setup=lambda: ((next(sizes),), {}), rounds=80)

    def test_counts_long_rounds(benchmark):
        seen = []
        benchmark.pedantic(lambda: seen.append(work.total(1000) + sum(range(400_000))), rounds=60)
        assert len(seen) == 60
    """
    repo.with_benchmark({"pyproject.toml": LOOSE, "tests/test_work.py": tests, "work.py": work(2)})
    run = repo.write({"work.py": work(20)}).judge("--arbor")
    assert changes(run) == {"records": "worse", "cycle": "worse", "late_rounds": "worse", "counts_long_rounds": "same"}
    assert [note for note in run.result["notes"] if "own input" not in note] == []


def test_a_thread_that_competes_for_the_gil(repo):
    poller = """
    import threading, time

    def poll():
        while True:
            {}

    threading.Thread(target=poll, daemon=True).start()
    """
    files = {"pyproject.toml": LOOSE.replace("0.3", "0.1"), "tests/test_work.py": benchmark_of("work")}
    repo.with_benchmark({**files, "work.py": work(2, poller.format("time.sleep(5)"))})
    run = repo.write({"work.py": work(2, poller.format("pass"))}).judge("--arbor", "--arbor-budget=120")
    assert (run.verdict, changes(run)) == ("regressed", {"speed": "worse"})


def test_a_native_thread_that_starts_on_import_is_there_in_the_memory_pass(repo):
    test = """
    import ctypes, os, work

    libc = ctypes.CDLL(None)
    libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
    STARTED_IN = os.getpid()

    def test_speed(benchmark):
        benchmark(work.total, 1000)
        assert os.getpid() == STARTED_IN
    """
    repo.with_benchmark({"pyproject.toml": LOOSE, "tests/test_work.py": test})
    assert changes(repo.write({"work.py": work(40)}).judge("--arbor")) == {"speed": "worse"}


def test_the_garbage_collector_sees_what_the_project_keeps(repo):
    module = "import gc\nTABLE = [{} for i in range(300_000)]\ndef total(n):\n    gc.collect()\n"
    files = {"pyproject.toml": LOOSE, "tests/test_work.py": benchmark_of("work"), "work.py": module.format("i")}
    run = repo.with_benchmark(files).write({"work.py": module.format("[[i]]")}).judge("--arbor")
    assert changes(run) == {"speed": "worse"}
