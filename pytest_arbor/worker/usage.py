"""The time that this process, its threads and its children have used."""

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
_DISK_PROBE_BYTES = 1 << 20
# A usual server core adds up this many numbers in this time.
_NUMBERS, _USUAL_SECONDS = 2000, 2e-5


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


def slowness() -> float:
    """How many times slower than a usual core this one is just now."""
    readings = []
    for _ in range(3):
        started = Clocks.wall()
        sum(range(_NUMBERS))  # Native code, which a coverage tracer does not slow down.
        readings.append(Clocks.wall() - started)
    return min(readings) / _USUAL_SECONDS or 1.0  # A coarse clock may not have moved.


def has_threads() -> bool:
    """Native ones too."""
    import psutil  # Not before the worker knows its side: the project may be psutil.

    return bool(psutil.Process().num_threads() > 1)


def spread_threads() -> None:
    """Threads that were stopped wake on one core, where those that spin wait milliseconds for each other."""
    import psutil

    if sys.platform == "linux":
        for number, thread in enumerate(each.id for each in psutil.Process().threads()):
            with contextlib.suppress(OSError):
                cores = sorted(os.sched_getaffinity(thread))
                os.sched_setaffinity(thread, {cores[number % len(cores)]})
                os.sched_setaffinity(thread, cores)


def waits() -> int:
    """How often this process gave up the CPU of its own accord."""
    return 0 if sys.platform == "win32" else resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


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


def has_python_threads() -> bool:
    return _thread._count() > 0


def has_helpers() -> bool:
    return has_python_threads() or has_children()


def _scheduler_seconds(task: str, column: int) -> float:
    """Linux counts how long each thread ran (column 0) and waited for a core (column 1)."""
    try:
        file = os.open(f"{task}/schedstat", os.O_RDONLY)
    except OSError:
        return 0.0
    try:
        return int(os.read(file, 99).split()[column]) / 1e9
    except (OSError, IndexError):
        return 0.0
    finally:
        os.close(file)


def seconds_queued(task: str = "/proc/thread-self") -> float:
    return _scheduler_seconds(task, 1)


def undisturbed_clock() -> float:
    """Wall time, less what this thread spent waiting for a core."""
    queued = seconds_queued()
    # A wait between the two readings would set the clock back by its length, so they are then taken again.
    for _ in range(3):
        before, now, queued = queued, Clocks.wall(), seconds_queued()
        if queued == before:
            break
    return now - queued


def _live_children_cpu(pid: str = "self") -> float:
    total = 0.0
    for listing in glob.glob(f"/proc/{pid}/task/*/children"):
        with contextlib.suppress(OSError), open(listing) as file:
            for child in file.read().split():
                tasks = glob.glob(f"/proc/{child}/task/*")
                total += sum(_scheduler_seconds(task, 0) for task in tasks) + _live_children_cpu(child)
    return total


def patience_with_helpers() -> float:
    """How long to wait for them after a call. Those that are busy before it may never rest."""
    return _GLANCE if wait_until_quiet(_GLANCE) > _GLANCE / 20 else MAX_TRAILING_SECONDS


def wait_until_quiet(limit: float) -> float:
    """Let threads and children finish what the last call left them. Returns the CPU time that took."""
    if not has_helpers():
        return 0.0
    # Native pools spin for a while after honest work, so only Python's threads are suspect.
    threads = has_python_threads()

    def used() -> float:
        return (Clocks.process() - Clocks.thread()) * threads + ended_children_cpu() + _live_children_cpu()

    start = last = used()
    deadline, quiet_slices = Clocks.wall() + limit, 0
    while quiet_slices < 2 and Clocks.wall() < deadline:
        Clocks.sleep(_SLICE)
        now = used()
        quiet_slices = quiet_slices + 1 if now - last < _SLICE / 20 else 0
        last = max(last, now)
    return last - start


def is_disk_full(folder: str) -> bool:
    """Tries a write, since an error's number or text may just as well come from a test about full disks."""
    path = os.path.join(folder, f".probe-{os.getpid()}")
    try:
        with open(path, "wb") as file:
            file.write(os.urandom(_DISK_PROBE_BYTES))
    except OSError:
        return os.path.isdir(folder)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(path)
    return False
