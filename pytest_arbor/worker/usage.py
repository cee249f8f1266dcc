"""What this process, its threads and its children have used."""

import _thread
import contextlib
import glob
import os
import sys
import time

if sys.platform != "win32":
    import resource

MAX_TRAILING_SECONDS = 2.0
_SLICE = 0.01
_GLANCE = 0.05


class Clocks:
    """Held in a class, out of reach of tools that freeze time by patching every module's names."""

    wall = time.perf_counter
    thread = time.thread_time
    process = time.process_time
    sleep = time.sleep


def pin(cores: set[int]) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, cores)


def spread_threads() -> None:
    """Threads that were stopped wake on one core, where those that spin wait milliseconds for each other."""
    if sys.platform == "linux" and len(threads := _thread_ids()) > 1:
        for number, thread in enumerate(threads):
            with contextlib.suppress(OSError):
                cores = sorted(os.sched_getaffinity(thread))
                os.sched_setaffinity(thread, {cores[number % len(cores)]})
                os.sched_setaffinity(thread, cores)


def waits() -> int | None:
    """How often this process gave up the CPU of its own accord. None where the count can't be trusted."""
    if sys.platform == "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
    return None


def ended_children_cpu() -> float:
    if sys.platform == "win32":
        return 0.0
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def has_children() -> bool:
    if not hasattr(os, "waitid"):
        return False
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def has_helpers() -> bool:
    return _thread._count() > 0 or has_children()


def has_native_threads() -> bool:
    return len(_thread_ids()) > 1


def _thread_ids() -> list[int]:
    return [int(os.path.basename(task)) for task in glob.glob("/proc/self/task/*")]


def _scheduler_seconds(task: str, column: int) -> float:
    with contextlib.suppress(OSError, IndexError), open(f"{task}/schedstat") as file:
        return int(file.read().split()[column]) / 1e9
    return 0.0


def undisturbed_clock() -> float:
    """Wall time, less what this thread spent waiting for a core."""
    return Clocks.wall() - _scheduler_seconds("/proc/thread-self", 1)


def live_children_cpu(pid: str = "self") -> float:
    total = 0.0
    for listing in glob.glob(f"/proc/{pid}/task/*/children"):
        with contextlib.suppress(OSError), open(listing) as file:
            for child in file.read().split():
                tasks = glob.glob(f"/proc/{child}/task/*")
                total += sum(_scheduler_seconds(task, 0) for task in tasks) + live_children_cpu(child)
    return total


def patience_with_helpers() -> float:
    """How long to wait for them after a call. Those that are busy before it may never rest."""
    return _GLANCE if wait_until_quiet(_GLANCE) > _GLANCE / 20 else MAX_TRAILING_SECONDS


def wait_until_quiet(limit: float) -> float:
    """Let threads and children finish what the last call left them. Returns the CPU time that took."""
    if not has_helpers():
        return 0.0
    # Native pools spin for a while after honest work, so only Python's threads are suspect.
    threads = _thread._count() > 0

    def used() -> float:
        return (Clocks.process() - Clocks.thread()) * threads + ended_children_cpu() + live_children_cpu()

    start = last = used()
    deadline, quiet_slices = Clocks.wall() + limit, 0
    while quiet_slices < 2 and Clocks.wall() < deadline:
        Clocks.sleep(_SLICE)
        now = used()
        quiet_slices = quiet_slices + 1 if now - last < _SLICE / 20 else 0
        last = max(last, now)
    return last - start
