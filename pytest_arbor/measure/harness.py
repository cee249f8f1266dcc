"""What all the workers of one judgement share: sides, seeds, limits and a watchdog."""

import contextlib
import itertools
import os
import random
import re
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from ..result import Progress
from ..settings import Settings
from ..worker.import_log import LOG_VARIABLE
from ..worker.messages import Job, Mode, Test
from ..worker.options import SPOILING_VARIABLES
from ..workspace.asv_suites import asv_suites
from ..workspace.layout import TestFiles, importable_names
from ..workspace.project import Project
from ..workspace.scratch import Scratch, scratch_space
from ..workspace.sides import Side
from .cores import Cores
from .launcher import Launcher
from .machine import has_cpu_clock, total_memory
from .worker import Worker

WATCH_EVERY = 0.25
# A candidate hangs when it takes this many times as long as the base did, and at least this long.
HANG_FACTOR = 30
HANG_SECONDS = 30.0


@dataclass(frozen=True)
class Selection:
    """The user's pytest command line, which the workers repeat. `folder` is where it was typed."""

    folder: Path
    paths: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scope:
    """What a worker collects. Paths are relative to the side's top; None is what pytest would choose."""

    paths: Sequence[str] | None = None
    more_paths: Sequence[str] = ()
    only: Sequence[str] | None = None
    ignored: Sequence[str] = ()
    holdout: bool = False


@dataclass
class Harness:
    project: Project
    settings: Settings
    selection: Selection
    scratch: Scratch
    on_progress: Callable[[Progress], None]
    cores: Cores
    input_seed: int = field(default_factory=lambda: random.SystemRandom().getrandbits(48))
    # Files of the checkout that every side gets.
    borrowed: list[str] = field(default_factory=list)
    # Whether measuring workers note what they import.
    logs_imports: bool = False
    # By the top of each side that has had a job.
    _pythons: dict[str, str] = field(default_factory=dict)
    _project_names: set[str] = field(default_factory=set)
    _untimed: Launcher | None = None
    _workers: set[Worker] = field(default_factory=set)
    _numbers: Iterator[int] = field(default_factory=itertools.count)
    _stopped: threading.Event = field(default_factory=threading.Event)

    def create_sides(self, commit: str, *versions: str) -> list[Side]:
        """Check these versions out. `commit` is what git takes for their HEAD."""
        sides = []
        for version in versions:
            side = Side(self.project, self.settings, self.scratch, version)
            self._project_names |= importable_names(side.files, side.import_roots)
            sides.append(side)
        self.untimed_launcher()  # It warms up while the files are written.
        self.together(*(partial(side.create, commit, self.borrowed) for side in sides))
        return sides

    def test_files(self, sides: Sequence[Side], tests: Iterable[Test]) -> TestFiles:
        """The first side is the base. Another can add an asv suite only in a new folder, which can hide no source."""
        paths = {path for side in sides for path in side.files}
        collected = [test.path for test in tests if test.is_function]
        asv = asv_suites(self.project, sides[0].version).folders
        new = (folder for side in sides[1:] for folder in asv_suites(self.project, side.version).folders)
        asv = [*asv, *(each for each in new if not any(path.startswith(f"{each}/") for path in sides[0].files))]
        return TestFiles(paths, collected, self.project.prefix, self.settings.benchmarks, asv)

    def patience(self, base_seconds: float | None) -> float:
        if base_seconds is None:
            return self.settings.timeout
        return min(self.settings.timeout, max(HANG_SECONDS, HANG_FACTOR * base_seconds))

    def untimed_launcher(self) -> Launcher:
        """One for all ordinary tests. Its fixed hash seed makes every side list its tests alike."""
        self._untimed = self._untimed or self.launcher(hash_seed=1)
        return self._untimed

    def launcher(self, hash_seed: int, sides: Iterable[Side] = ()) -> Launcher:
        """It warms up the Pythons of these sides, or else of all that have had a job."""
        environment = {
            name: value for name, value in self.scratch.environment().items() if not name.startswith(SPOILING_VARIABLES)
        }
        if environment.get("PYTHONHASHSEED") != "0":  # A project that turns hash randomisation off may rely on that.
            environment["PYTHONHASHSEED"] = str(hash_seed)
        log = self.scratch.folder / "launchers.log"
        launcher = Launcher(environment, self.selection.folder, log, self.project.top, self._project_names)
        for python in [side.python for side in sides] or [*self._pythons.values()] or [sys.executable]:
            launcher.warm_up(python)
        return launcher

    def job(self, side: Side, mode: Mode, scope: Scope, **more: Any) -> Job:
        # Its own temporary folder: what one process saves there must not speed up the next.
        private = self.scratch.short_path / f"{next(self._numbers):03x}"
        folder = side.top / self.selection.folder.relative_to(self.project.top)
        self._pythons[str(side.top)] = side.python
        return Job(
            mode=mode,
            top=str(side.top),
            checkout=str(self.project.top),
            root=str(side.root),
            folder=str(folder if folder.is_dir() else side.root),
            import_roots=[str(side.top / root) for root in side.import_roots],
            environment={
                **side.variables(),
                **({LOG_VARIABLE: str(side.import_log)} if self.logs_imports and mode == "measure" else {}),
                **dict.fromkeys(("TMPDIR", "TEMP", "TMP", "HYPOTHESIS_STORAGE_DIRECTORY"), str(private)),
            },
            log=str(private.with_suffix(".log")),
            arguments=self._arguments(side),
            paths=None if scope.paths is None else _existing(side, scope.paths),
            more_paths=_existing(side, scope.more_paths),
            holdout=scope.holdout,
            only=None if scope.only is None else list(scope.only),
            ignored=list(scope.ignored),
            built=bool(side.settings.build),
            asv_folders=self._asv_folders(side, [*(scope.paths or ()), *scope.more_paths]),
            input_seed=self.input_seed,
            has_cpu_clock=has_cpu_clock(),
            **more,
        )

    @contextlib.contextmanager
    def worker(self, launcher: Launcher, job: Job) -> Iterator[Worker]:
        os.mkdir(job.environment["TMPDIR"])
        worker = launcher.start(self._pythons[job.top], Path(job.log))
        self._workers.add(worker)
        try:
            if self._stopped.is_set():
                raise KeyboardInterrupt
            worker.send(job)
            yield worker
        finally:
            self._workers.discard(worker)
            worker.close()
            shutil.rmtree(job.environment["TMPDIR"], ignore_errors=True)

    def _asv_folders(self, side: Side, paths: Sequence[str]) -> list[str]:
        """A suite is collected only where its modules are named."""
        suites = asv_suites(self.project, side.version)
        return _existing(side, suites.folders) if set(paths).intersection(suites.modules) else []

    def _arguments(self, side: Side) -> list[str]:
        checkout = re.compile(rf"{re.escape(str(self.project.top))}(?![\w.-])")
        arguments = [checkout.sub(lambda _: str(side.top), each) for each in self.selection.arguments]
        # With the selected paths, pytest finds the same configuration and first conftest files as it did for the user.
        return arguments + _existing(side, (path.partition("::")[0] for path in self.selection.paths))

    def together[Value](self, *actions: Callable[[], Value]) -> list[Value]:
        """Run the actions side by side. An interrupt ends their workers, which is what they wait for."""
        if len(actions) < 2:
            return [action() for action in actions]
        with ThreadPoolExecutor(len(actions)) as pool:
            futures = [pool.submit(action) for action in actions]
            try:
                return [future.result() for future in futures]
            except KeyboardInterrupt:
                self._stopped.set()
                for worker in self._workers.copy():
                    worker.kill()
                raise

    def _watch(self) -> None:
        limit = self.settings.memory_limit_mb
        memory_limit = limit * 1e6 if limit else total_memory() / 2
        while not self._stopped.wait(WATCH_EVERY):
            for worker in self._workers.copy():
                worker.enforce_limits(memory_limit)


def _existing(side: Side, paths: Iterable[str]) -> list[str]:
    return [str(side.top / path) for path in paths if (side.top / path).exists()]


@contextlib.contextmanager
def open_harness(
    project: Project,
    settings: Settings,
    selection: Selection,
    on_progress: Callable[[Progress], None],
    cores: Cores,
) -> Iterator[Harness]:
    with scratch_space() as scratch:
        harness = Harness(project, settings, selection, scratch, on_progress, cores)
        threading.Thread(target=harness._watch, daemon=True).start()
        try:
            yield harness
        finally:
            harness._stopped.set()
            if harness._untimed:
                harness._untimed.close()


class Stopwatch:
    def __init__(self) -> None:
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started
