"""Leases cores one by one, so that runs on one machine never measure on the same core."""

import contextlib
import functools
import os
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from ..result import Progress
from ..workspace.temporary import lasting_folder
from .machine import cpu_quota, physical_cores

_POLL_SECONDS = 0.05


class Cores:
    """One judgement's share. It keeps its first core to the end, and so queues at most once."""

    def __init__(self, holder: str, on_progress: Callable[[Progress], None]) -> None:
        self._holder = f"{holder} (process {os.getpid()})"
        self._on_progress = on_progress
        self._cores = physical_cores()
        self.usable = range(max(1, int(min(len(self._cores), cpu_quota()))))
        self._first: int | None = None
        self._held = contextlib.ExitStack()
        self._waited = 0.0

    def close(self) -> None:
        self._held.close()

    def clock(self) -> float:
        """Seconds, without those spent waiting for others."""
        return time.monotonic() - self._waited

    @contextlib.contextmanager
    def leased(self, wanted: int) -> Iterator[list[int | None]]:
        """At least one CPU, and up to `wanted`. For 0, a stand-in that pins nothing and waits for nobody."""
        if wanted and self._first is None:
            locks = {core: self._lock(f"core-{core}") for core in random.sample(list(self._cores), len(self._cores))}
            # Whoever holds this is next in line, and others give their spare cores back for it.
            with self.holding(self._lock("queue")):
                self._first = list(locks)[self._acquire_any(list(locks.values()), self._held)]
        with contextlib.ExitStack() as spare:
            cores = [self._first]
            for core in self._cores.keys() - {self._first}:
                is_needed = len(cores) < min(wanted, len(self.usable)) and not self.is_wanted()
                if is_needed and self._try(self._lock(f"core-{core}"), spare):
                    cores.append(core)
            yield [None if core is None or not wanted else self._cores[core] for core in cores]

    def is_wanted(self) -> bool:
        """Whether another run is waiting for a core."""
        with contextlib.suppress(filelock.Timeout), self._lock("queue").acquire(timeout=0):
            return False
        return True

    def only_one_on_the_machine(self) -> contextlib.AbstractContextManager[None]:
        """For benchmarks that need a port or a database to themselves."""
        return self.holding(self._lock("exclusive"))

    @contextlib.contextmanager
    def holding(self, lock: filelock.BaseFileLock) -> Iterator[None]:
        with contextlib.ExitStack() as held:
            self._acquire_any([lock], held)
            yield

    def _acquire_any(self, locks: list[filelock.BaseFileLock], held: contextlib.ExitStack) -> int:
        while True:
            for index, lock in enumerate(locks):
                if self._try(lock, held):
                    return index
            holders = sorted({_holder_of(lock) for lock in locks})
            self._on_progress(Progress(f"Waiting for {', '.join(holders)}"))
            started = time.monotonic()
            time.sleep(_POLL_SECONDS)
            self._waited += time.monotonic() - started

    def _try(self, lock: filelock.BaseFileLock, held: contextlib.ExitStack) -> bool:
        try:
            held.enter_context(lock.acquire(timeout=0))
        except filelock.Timeout:
            return False
        with contextlib.suppress(OSError):
            Path(f"{lock.lock_file}.holder").write_bytes(os.fsencode(self._holder))
        return True

    @functools.cached_property
    def _folder(self) -> Path:
        return lasting_folder("cores")

    def _lock(self, name: str) -> filelock.BaseFileLock:
        return filelock.FileLock(self._folder / f"{name}.lock", thread_local=False)


def _holder_of(lock: filelock.BaseFileLock) -> str:
    with contextlib.suppress(OSError):
        return os.fsdecode(Path(f"{lock.lock_file}.holder").read_bytes()) or "another run"
    return "another run"
