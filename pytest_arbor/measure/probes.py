"""The untimed pass: each benchmark's first call under memray, in a process that has run no other."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from ..worker.messages import Begin, Ended, Probe
from ..workspace.sides import Side
from .harness import Harness, Stopwatch
from .launcher import can_fork
from .measurement import Measurement
from .pairs import await_collection, finish_all
from .series import Series
from .worker import Worker, WorkerFailed, failure_of

# Tracing every allocation is this much slower, at worst.
TRACING_SLOWDOWN = 20


class Probes:
    """Keeps a worker for each side, which forks for every reading. Where it can't, each reading gets a new one."""

    def __init__(self, harness: Harness, measurement: Measurement, chosen: list[Series]) -> None:
        self._harness = harness
        self._measurement = measurement
        self._launcher = harness.untimed_launcher()
        self._chosen = chosen
        self._workers: dict[Side, Worker] = {}
        self._reusable = can_fork()
        self._stack = contextlib.ExitStack()
        self._import_bytes: dict[Side, int] = {}

    def read(
        self, series: Series, profile_into: Path | None = None, *, count_steps: bool = False
    ) -> tuple[Probe, Probe] | None:
        """None if a side failed, which is noted on the series."""
        sides = self._measurement.sides
        found: list[Probe] = []
        for group in [[side] for side in sides] if series.exclusive else [sides]:
            try:
                workers = self._workers_for(group, series)
                if not workers:
                    return None
                found += self._ask(workers, series, profile_into, count_steps)
            except WorkerFailed as failure:
                self._measurement.note_failure(series, failure)
                self.close()
                return None
            if series.exclusive or not self._reusable:
                self.close()
        return found[0], found[-1]

    def close(self) -> None:
        with self._stack:
            finish_all(self._harness, self._measurement, list(self._workers.values()))
        self._workers = {}

    def _ask(self, workers: list[Worker], series: Series, profile_into: Path | None, count_steps: bool) -> list[Probe]:
        for worker in workers:
            capture = capture_path(profile_into or self._harness.scratch.folder, self._measurement, worker.side)
            worker.send(
                Begin(series.test.id, None, str(capture), profile_into is not None, count_steps, series.all_rounds)
            )
        limit = self._harness.patience(series.longest_wait) * TRACING_SLOWDOWN
        replies: list[Ended | WorkerFailed] = []
        for worker in workers:
            try:
                replies.append(worker.expect(Ended, min(limit, self._harness.settings.timeout * TRACING_SLOWDOWN)))
            except WorkerFailed as failure:
                replies.append(failure)
        probes = []
        for worker, reply in zip(workers, replies, strict=True):
            if isinstance(reply, WorkerFailed):
                raise reply
            if reply.outcome != "passed" or reply.probe is None:
                raise failure_of(worker.side, reply)
            probes.append(reply.probe)
        return probes

    def _workers_for(self, sides: list[Side], series: Series) -> list[Worker]:
        if list(self._workers) != sides:
            self.close()
            shared = self._reusable and not series.exclusive
            chosen = (
                [each for each in self._chosen if each.is_comparable and not each.exclusive] if shared else [series]
            )
            scope = self._measurement.scope_of(chosen)
            for side in sides:
                self._workers[side] = self._stack.enter_context(
                    self._harness.worker(
                        self._launcher, side, "probe", scope, trace_import=side not in self._import_bytes
                    )
                )
            workers = list(self._workers.values())
            collections = await_collection(self._harness, self._measurement, workers, chosen, Stopwatch())
            if len(collections) < len(sides) or not any(each is series for each in chosen):
                self.close()
                return []
            self._reusable &= all(each.can_fork for each in collections)
            for side, collected in zip(sides, collections, strict=True):
                self._import_bytes.setdefault(side, collected.import_bytes)
            both = self._measurement.sides
            if all(side in self._import_bytes for side in both) and not self._measurement.import_bytes:
                self._measurement.import_bytes = self._import_bytes[both[0]], self._import_bytes[both[-1]]
        return list(self._workers.values())


def capture_path(folder: Path, measurement: Measurement, side: Side) -> Path:
    return folder / ("candidate.bin" if side is measurement.sides[-1] else "base.bin")


@contextlib.contextmanager
def open_probes(harness: Harness, measurement: Measurement, chosen: list[Series]) -> Iterator[Probes]:
    probes = Probes(harness, measurement, chosen)
    with probes._stack:
        yield probes
        probes.close()


def read_memory(probes: Probes, series: Series, is_settled: Callable[[], bool], has_time: Callable[[], bool]) -> None:
    while series.is_comparable and not (series.probes and is_settled()) and has_time():
        if reading := probes.read(series):
            series.probes.append(reading)
