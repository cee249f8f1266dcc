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
