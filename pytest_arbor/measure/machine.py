"""What this machine, and the container that we may be in, allow."""

import contextlib
import functools
import itertools
import math
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from ..worker import usage

SYSTEM = Path("/")
# A batch lasts 300 us, so a clock that ticks more coarsely than this can't time it.
COARSEST_TICK = 2e-5


def physical_cores() -> dict[int, int | None]:
    """One CPU of each physical core that we may use, by the core's number. None where processes can't be pinned."""
    if sys.platform != "linux":
        return {0: None}
    cores: dict[int, int | None] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = _words(SYSTEM / f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(int(siblings[0].replace("-", ",").partition(",")[0]) if siblings else cpu, cpu)
    return cores


def cpu_quota() -> float:
    """How many cores' worth of time the container may use."""
    quotas = [math.inf]
    for folder in _control_groups("cpu"):
        words = _words(folder / "cpu.max") or _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdigit():
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas)


def total_memory() -> int:
    return min(psutil.virtual_memory().total, *(limit for limit, _ in _memory_limits()), sys.maxsize)


def available_memory() -> int:
    return min(psutil.virtual_memory().available, *(limit - used for limit, used in _memory_limits()), sys.maxsize)


def _memory_limits() -> Iterator[tuple[int, int]]:
    """Each with the part of it that is in use, and is no cache that the system could drop."""
    for folder in _control_groups("memory"):
        limit = _words(folder / "memory.max") or _words(folder / "memory.limit_in_bytes")
        words = _words(folder / "memory.stat")
        counts = dict(zip(words[::2], words[1::2], strict=False))
        if limit and limit[0].isdigit():
            yield int(limit[0]), int(counts.get("anon") or counts.get("total_rss") or 0)


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of those above it, in both versions of the interface."""
    for line in _words(SYSTEM / "proc/self/cgroup"):
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (SYSTEM / "sys/fs/cgroup" / controllers / each for each in (own, *own.parents))


def _words(path: Path) -> list[str]:
    with contextlib.suppress(OSError):
        return path.read_text().split()
    return []


@functools.cache
def has_cpu_clock() -> bool:
    """Whether a thread's CPU time is exact and its waits are counted. gVisor and Windows fail this."""
    if sys.platform != "linux":
        return False
    waits = usage.waits()
    time.sleep(1e-4)
    counts_waits = usage.waits() > waits
    readings = [time.thread_time() for _ in range(200)]
    steps = [after - before for before, after in itertools.pairwise(readings) if after > before]
    return counts_waits and min(steps, default=math.inf) < COARSEST_TICK
