"""The memory of this process and its children, as the system and the allocators count it. It slows nothing down."""

import contextlib
import ctypes
import gc
import os
import re
import sys
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import psutil

from . import usage
from .free_memory import allocator_report
from .messages import Footprint

_SMALL_OBJECTS = re.compile(rb"bytes in allocated blocks += +([\d,]+)")
_USUAL_THRESHOLD = gc.get_threshold()[0]
_POLL_SECONDS = 0.001


class _MallocInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


_libc = ctypes.CDLL(None) if sys.platform == "linux" else None
_mallinfo: Any = getattr(_libc, "mallinfo2", None)
_trim: Any = getattr(_libc, "malloc_trim", None)
if _mallinfo:
    _mallinfo.restype = _MallocInfo


def _resident() -> tuple[int, int]:
    """Now and at the peak. Pages of mapped files are left out: the system shares them, and can drop them."""
    with contextlib.suppress(OSError, KeyError), open("/proc/self/status", "rb") as file:
        sizes = {line.split()[0]: int(line.split()[1]) << 10 for line in file if line.endswith(b" kB\n")}
        return sizes[b"VmRSS:"] - sizes[b"RssFile:"], sizes[b"VmHWM:"] - sizes[b"RssFile:"]
    size: int = psutil.Process().memory_info().rss
    return size, size


def _heap(resident: int) -> int:
    """Bytes in use. Resident memory lags behind them, because freed memory is used again first."""
    # Without either allocator's count, a leak in that one would go unseen.
    if not (_mallinfo and (small := _SMALL_OBJECTS.search(allocator_report()))):
        return resident
    counts = _mallinfo().counts
    mapped, in_arenas = counts[4], counts[7]
    return int(mapped + in_arenas + int(small[1].replace(b",", b"")))


def _child_pids(pid: int) -> list[int]:
    tasks = f"/proc/{pid}/task"
    if not os.path.exists(f"{tasks}/{pid}/children"):  # psutil reads every process, which is too slow to poll.
        return [child.pid for child in psutil.Process(pid).children()]
    found: list[int] = []
    for task in os.listdir(tasks):
        with open(f"{tasks}/{task}/children", "rb") as file:
            found += map(int, file.read().split())
    return found


def children_sizes(pid: int) -> list[int]:
    """For each descendant, the bytes that it shares with no other process."""
    sizes = []
    with contextlib.suppress(OSError, psutil.Error):
        for child in _child_pids(pid):
            with contextlib.suppress(OSError, psutil.Error):
                sizes += [psutil.Process(child).memory_full_info().uss, *children_sizes(child)]
    return sizes


@contextlib.contextmanager
def polling_children(pid: int) -> Iterator[list[tuple[int, int]]]:
    """For the controller. Yields a list that fills with the number of children, and their growth in bytes."""
    found: list[tuple[int, int]] = []
    done, start = threading.Event(), sum(children_sizes(pid))

    def poll() -> None:
        last = start
        while not done.wait(_POLL_SECONDS):
            sizes = children_sizes(pid)
            # Twice in a row, because a child shows its parent's memory in the instant before it execs.
            found.append((len(sizes), min(last, sum(sizes)) - start))
            last = sum(sizes)

    poller = threading.Thread(target=poll, daemon=True)
    poller.start()
    try:
        yield found
    finally:
        done.set()
        poller.join()


def collect_if_enabled() -> None:
    """Garbage counts as kept where the code has turned the collector off, or as good as off."""
    if gc.isenabled() and 0 < gc.get_threshold()[0] <= 1000 * _USUAL_THRESHOLD:
        gc.collect()


class Gauge:
    """Reads what has been used since it was made. Making one resets the peak of all earlier ones."""

    def __init__(self) -> None:
        if _trim:
            _trim(0)
        with contextlib.suppress(OSError), open("/proc/self/clear_refs", "wb") as file:
            file.write(b"5")
        self._start = Footprint()
        self._start = replace(self.read(), seconds=usage.undisturbed_clock())

    def read(self) -> Footprint:
        seconds, start = usage.undisturbed_clock(), self._start
        resident, peak = _resident()
        children = children_sizes(os.getpid()) if usage.has_children() else []
        return Footprint(
            seconds - start.seconds,
            max(0, peak + sum(children) - start.resident),
            resident + sum(children) - start.resident,
            _heap(resident) + sum(children) - start.heap,
            len(children),
        )
