import os
import sys
import threading

import pytest

from pytest_arbor.worker import usage


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a thread choose its cores")
def test_spreading_leaves_each_thread_the_cores_that_it_had():
    done, cores = threading.Event(), os.sched_getaffinity(0)
    free, pinned = (threading.Thread(target=done.wait) for _ in range(2))
    for thread in (free, pinned):
        thread.start()
    try:
        os.sched_setaffinity(pinned.native_id, {max(cores)})
        usage.spread_threads()
        after = [os.sched_getaffinity(thread) for thread in (0, free.native_id, pinned.native_id)]
    finally:
        done.set()
    assert after == [cores, cores, {max(cores)}]


def test_a_wait_between_its_two_readings_does_not_set_the_clock_back(monkeypatch):
    walls, waits = iter([10.0, 14.0]), iter([1.0, 5.0, 5.0])
    monkeypatch.setattr(usage.Clocks, "wall", walls.__next__)
    monkeypatch.setattr(usage, "seconds_queued", waits.__next__)
    assert usage.undisturbed_clock() == 9.0
