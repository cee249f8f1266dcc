import contextlib
import tempfile
import threading

import pytest

from pytest_arbor.measure import cores, machine


@pytest.fixture
def four_cores(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(cores, "physical_cores", lambda: {number: number for number in range(4)})
    monkeypatch.setattr(cores, "cpu_quota", lambda: 4)
    with contextlib.ExitStack() as stack:
        yield lambda name, listener=id: stack.enter_context(contextlib.closing(cores.Cores(name, listener)))


def test_two_runs_share_the_cores_without_waiting(four_cores):
    with four_cores("one").leased(3) as ours, four_cores("other", pytest.fail).leased(3) as theirs:
        assert (len(ours), sorted(ours + theirs)) == (3, [0, 1, 2, 3])


def test_a_run_that_waits_says_for_whom_gets_a_spare_core_and_is_not_charged(four_cores):
    is_waiting, stages, leased = threading.Event(), [], []
    first, second = (
        four_cores("node_07"),
        four_cores("node_08", lambda each: (stages.append(each.stage), is_waiting.set())),
    )

    def lease():
        with second.leased(1) as cpus:
            leased.extend(cpus)

    waiter = threading.Thread(target=lease)
    with first.leased(4):
        waiter.start()
        assert is_waiting.wait(30)
        assert first.is_wanted()
    waiter.join()
    assert stages[0].startswith("Waiting for node_07 (process ")
    assert len(leased) == 1
    assert second.clock() < first.clock() - 0.04


def test_a_run_that_measures_nothing_does_not_queue(four_cores):
    with four_cores("one").leased(4), four_cores("harvest", pytest.fail).leased(0) as cpus:
        assert cpus == [None]


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/job",
            "sys/fs/cgroup/pod/job/cpu.max": "max 100000",
            "sys/fs/cgroup/pod/cpu.max": "150000 100000",
            "sys/fs/cgroup/pod/job/memory.max": "5000000",
            "sys/fs/cgroup/pod/job/memory.stat": "anon 1000000\nfile 3000000",
        },
        {
            "proc/self/cgroup": "4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "150000",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "5000000",
            "sys/fs/cgroup/memory/memory.stat": "total_rss 1000000",
        },
    ],
    ids=["version 2", "version 1"],
)
def test_a_containers_limits_are_read(repo, monkeypatch, files):
    monkeypatch.setattr(machine, "SYSTEM", repo.write(files).path)
    assert (machine.cpu_quota(), machine.total_memory(), machine.available_memory()) == (1.5, 5e6, 4e6)
    assert len(cores.Cores("one", id).usable) == 1


def test_threads_of_one_physical_core_make_one_lane(repo, monkeypatch):
    siblings = {
        f"sys/devices/system/cpu/cpu{n}/topology/thread_siblings_list": f"{n % 2},{n % 2 + 2}" for n in range(4)
    }
    monkeypatch.setattr(machine, "SYSTEM", repo.write(siblings).path)
    monkeypatch.setattr(machine.sys, "platform", "linux")
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: {1, 2, 3}, raising=False)
    assert machine.physical_cores() == {1: 1, 0: 2}
