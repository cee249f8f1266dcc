"""Nothing that could bias a version outlives a block. Seen from inside real workers."""

import collections
import json
import re
from itertools import groupby

import pytest

from tests.judge.change_projects import FAST, LOOSE, SLOW, changes
from tests.judge.templates import evaluate, pyproject
from tests.support import Repo, work

SPY = """
import json, os, tempfile, work

def test_spy(benchmark):
    log = os.open(os.environ["SPY_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    assert not os.path.exists("left behind")
    open("left behind", "w").close()
    addresses = [id(bytes(size)) for size in (300, 400, 450)]
    facts = {"hash": hash("arbor"), "address": addresses, "temporary": tempfile.gettempdir()}
    os.write(log, f"{json.dumps({'side': work.SIDE, **facts})}\\n".encode())
    mark = f"[{facts['hash']}, {work.SIDE}]\\n".encode()
    benchmark(lambda: os.write(log, mark) and work.total(20_000))
"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """The processes of each block, and the side that made each of its calls."""
    folder = tmp_path_factory.mktemp("spy")
    repo = Repo.create(folder / "project")
    repo.with_benchmark({"pyproject.toml": LOOSE, "work.py": work(1, "SIDE = 0"), "tests/test_work.py": SPY})
    run = repo.write({"work.py": work(1, "SIDE = 1")}).judge("--arbor", env={"SPY_LOG": str(folder / "log")})
    assert run.code == 0, run.output
    processes, calls = collections.defaultdict(list), collections.defaultdict(list)
    for entry in map(json.loads, (folder / "log").read_text().splitlines()):
        if isinstance(entry, dict):
            processes[entry["hash"]].append(entry)
        else:
            calls[entry[0]].append(entry[1])
    return processes, calls, run.row("test_spy")["pairs"], folder


def test_each_block_has_a_hash_seed_of_its_own_that_both_sides_share(seen):
    processes, _, blocks, _ = seen
    assert [sorted(each["side"] for each in block) for block in processes.values()] == [[0, 1]] * blocks


def test_forks_of_one_process_lay_their_heaps_out_differently(seen):
    assert sum(one["address"] != other["address"] for one, other in seen[0].values()) >= len(seen[0]) - 1


def test_batches_take_turns_in_balanced_order(seen):
    """In a fixed order no side would ever run two batches in a row."""
    lengths = collections.Counter(len(list(run)) for sides in seen[1].values() for _, run in groupby(sides[:12]))
    assert lengths[2] >= len(seen[1])


def test_the_private_temporary_folder_leaves_room_for_a_socket_on_macos(seen):
    ours = next(iter(seen[0].values()))[0]["temporary"].removeprefix(str(seen[3] / "tmp"))
    assert len(f"/var/folders/ab/{'c' * 30}/T{ours}/pymp-12345678/listener-12345678") < 104


def test_a_node_that_meets_three_others_sets_a_session_fixture_up_at_most_24_times(repo, tmp_path):
    test = f"""
    import pytest, work

    @pytest.fixture(scope="session")
    def counted():
        with open({str(tmp_path / "count")!r}, "a") as file:
            file.write("x")

    def test_speed(benchmark, counted):
        benchmark(work.total, 1000)
    """
    files = {"pyproject.toml": pyproject(), "work.py": work(200), "tests/test_work.py": test}
    repo.with_benchmark(files).init(secondary="peak_memory_mb")
    assert [evaluate(repo, {"work.py": work(repeats)}).verdict for repeats in (12, 50)] == ["accepted", "improved"]
    (tmp_path / "count").write_text("")
    run = evaluate(repo, {"work.py": work(2)}, parent="node_02")
    assert (run.verdict, sorted(run.result["head_to_head"])) == ("accepted", ["node_01", "node_02"])
    # Noise may call for more blocks, which cost one set-up for each version that is still in question.
    extra_blocks = max(rows[0]["pairs"] for rows in (run.result["overall"], *run.result["head_to_head"].values())) - 5
    assert len((tmp_path / "count").read_text()) <= 24 + 4 * extra_blocks


@pytest.mark.parametrize(
    "coarse",
    [
        "real = time.thread_time; time.thread_time = time.process_time = lambda: real() // 0.01 * 0.01",
        "resource.getrusage = lambda who: resource.struct_rusage([0] * 16)",
    ],
    ids=["coarse CPU time", "no count of waits"],
)
def test_the_wall_clock_is_used_where_cpu_time_cannot_be_trusted(repo, tmp_path, coarse):
    repo.write({"../site/sitecustomize.py": f"import resource, time\n{coarse}\n"})
    repo.with_benchmark({"pyproject.toml": LOOSE, "work.py": FAST}).write({"work.py": SLOW})
    run = repo.judge("--arbor", env={"PYTHONPATH": str(tmp_path / "site")})
    assert (run.verdict, changes(run), run.result["machine"]["clock"]) == ("regressed", {"speed": "worse"}, "wall")
    assert not re.search("tampers", run.output)


def test_the_budget_ends_one_slow_call(repo):
    test = "import time\ndef test_sleeps(benchmark):\n    benchmark(time.sleep, 1000)\n"
    repo.with_benchmark({"tests/test_work.py": test}).write({"work.py": work(5)})
    run = repo.judge("--arbor", "--arbor-budget=4", timeout=100)
    assert run.verdict == "inconclusive"
    assert "budget ended before test_sleeps was measured" in run.reason


OVERLAP = """
import json, os, time, work

def test_long_call(benchmark):
    spans = []

    def call():
        started = time.monotonic()
        work.total(200_000)
        spans.append((started, time.monotonic(), len(os.sched_getaffinity(0))))

    benchmark(call)
    with open(os.environ["SPANS"], "a") as file:
        print(json.dumps([span[:2] for span in spans if span[2] == 1]), file=file)
"""


def test_long_calls_share_a_core_from_the_first_block_on(repo, tmp_path):
    """One after the other, two long calls can differ by half, and that one sample would cost many more blocks."""
    repo.with_benchmark({"tests/test_work.py": OVERLAP}).write({"work.py": work(5)})
    repo.env["SPANS"] = str(log := tmp_path / "spans")
    repo.judge("--arbor", "--arbor-measure-all")
    ones, others = map(json.loads, log.read_text().splitlines()[:2])
    assert any(start < other_end and other_start < end for start, end in ones for other_start, other_end in others)


SLOWING_DOWN = """
import itertools, time
calls = itertools.count()

def test_slowing_down(benchmark):
    def call():
        end = time.thread_time() + (0.001 if next(calls) < 12 else 0.0018)
        while time.thread_time() < end:
            pass

    benchmark(call)
"""


def test_a_machine_that_slows_down_does_not_cut_the_calls_of_the_long_run(repo):
    """Half a second holds 500 calls at the pace of the first ones, and under 340 at that of the rest."""
    settings = LOOSE.replace("long_run = 0.05", "long_run = 0.5")
    repo.with_benchmark({"pyproject.toml": settings, "tests/test_work.py": SLOWING_DOWN}).write({"work.py": work(5)})
    [long_run] = repo.judge("--arbor", "--arbor-measure-all").result["long_runs"]
    assert min(long_run["calls"]) > 400


SLOW_MACHINE = """
import builtins, time
add_up = builtins.sum

def slowly(numbers, *start, **named):
    if type(numbers) is range:
        time.sleep(0.0002)
    return add_up(numbers, *start, **named)

builtins.sum = slowly
"""


def test_a_machine_that_is_slow_throughout_gets_a_longer_run(repo):
    """A tenth of a second holds at most 120 of these calls, and four times as long holds over 200."""
    settings = LOOSE.replace("long_run = 0.05", "long_run = 0.1")
    files = {"pyproject.toml": settings, "tests/test_work.py": SLOWING_DOWN, "tests/conftest.py": SLOW_MACHINE}
    repo.with_benchmark(files).write({"work.py": work(5)})
    [long_run] = repo.judge("--arbor", "--arbor-measure-all").result["long_runs"]
    assert min(long_run["calls"]) > 200
