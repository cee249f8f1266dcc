"""Runs blocks as real processes, as many at a time as there are cores to be had."""

import contextlib
import math
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..result import Progress
from ..settings import Settings
from ..worker.messages import Audit, Cause, Collected, Failure, Footprint, Ready, StartupProfile
from ..workspace.sides import Side
from ..workspace.tripwires import Tripwires
from .evidence import WIRED, Benchmark, Block, BlockPlan, Edition, Reading, Strategy, Task
from .harness import Harness, Scope, Stopwatch
from .interleave import Interleaver
from .launcher import Launcher
from .machine import available_memory, has_cpu_clock
from .preloaded import cost_of_free_imports
from .worker import Worker, WorkerFailed

Readings = dict[Benchmark, dict[str, Reading | Failure]]


class Group:
    """The live processes of some versions of one block."""

    def __init__(self) -> None:
        self.workers: dict[str, Worker] = {}
        self.collected: dict[str, Collected | Failure] = {}
        self.tripwires: Tripwires | None = None
        # What starting the processes took, for each of their benchmarks.
        self.share_of_start = 0.0

    @property
    def loading(self) -> dict[str, Footprint]:
        return {version: each.footprint for version, each in self.collected.items() if isinstance(each, Collected)}

    def failures_to_load(self, test_id: str) -> dict[str, Reading | Failure]:
        found = {version: _missing(test_id, each) for version, each in self.collected.items()}
        return {version: failure for version, failure in found.items() if failure}


class ProcessRunner:
    def __init__(self, harness: Harness, sides_for: Callable[[Edition, str], Side]) -> None:
        self._harness = harness
        self.sides_for = sides_for
        self.lanes = len(harness.cores.usable)
        self._largest_block = 0
        self._longest_waits: dict[Benchmark, float | None] = {}
        self._taking_turns = threading.Lock()

    def clock(self) -> float:
        return self._harness.cores.clock()

    def run(self, plans: Sequence[BlockPlan], budget_ends: float, cap_ends: float) -> list[Block]:
        harness, waiting, blocks = self._harness, deque(plans), []
        has_failed = threading.Event()

        def work(lane: int, core: int | None, alone: bool) -> None:
            while not has_failed.is_set():
                with self._taking_turns:
                    plan = waiting.popleft() if waiting and (alone or not waiting[0].needs_the_machine) else None
                if plan is None:
                    return
                is_test = not plan.tasks[0].timed
                if is_test or self.clock() < (cap_ends if plan.essential else budget_ends):
                    self._report(plan, plan.tasks[0])
                    blocks.append(block := self._run_block(plan, lane, core, math.inf if is_test else cap_ends))
                    # The planner decides what to do about a failure, before more blocks run into it.
                    if any(isinstance(each, Failure) for own in block.readings.values() for each in own.values()):
                        has_failed.set()
                if alone or (lane and harness.cores.is_wanted()):
                    return

        while waiting and not has_failed.is_set():
            alone = waiting[0].needs_the_machine
            # Each lane's processes must fit into the memory that is free, with as much to spare.
            fitting = available_memory() // max(1, 2 * self._largest_block)
            wanted = 0 if not waiting[0].tasks[0].timed else 1 if alone else max(1, min(len(waiting), fitting))
            with harness.cores.leased(wanted) as cores:
                # Before any block runs, so that no copy holds the files of a running test.
                sides = {self._side(plan, version) for plan in waiting for version in plan.versions}
                harness.together(*(partial(side.make_copies, len(cores) - 1) for side in sides if len(cores) > 1))
                harness.together(*(partial(work, lane, core, alone) for lane, core in enumerate(cores)))
        return sorted(blocks, key=lambda block: block.plan.number)

    def _side(self, plan: BlockPlan, version: str) -> Side:
        return self.sides_for(plan.tasks[0].benchmark.edition, version)

    def _report(self, plan: BlockPlan, task: Task) -> None:
        test = task.benchmark.test
        stage = f"{'Measuring' if task.timed and not plan.is_wired else 'Trying'}{' the hold-out' * test.holdout}"
        name = "" if test.holdout else f": {test.id.partition('::')[2]}"  # The hold-out's names are secret.
        self._harness.on_progress(Progress(stage, detail=f"block {plan.number + 1}, {len(plan.tasks)} open{name}"))

    def _run_block(self, plan: BlockPlan, lane: int, core: int | None, cap_ends: float) -> Block:
        readings: Readings = {task.benchmark: {} for task in plan.tasks}
        audits: dict[str, list[Audit]] = {version: [] for version in plan.versions}
        together = [task for task in plan.tasks if task.strategy is not Strategy.EXCLUSIVE]
        alone = [task for task in plan.tasks if task.strategy is Strategy.EXCLUSIVE]
        sides = [self._side(plan, version) for version in plan.versions]
        with contextlib.closing(self._harness.launcher(plan.seed, sides)) as launcher:
            for versions, tasks in ((plan.versions, together), *(((each,), alone) for each in plan.versions)):
                if not tasks:
                    continue
                with (
                    self._harness.cores.only_one_on_the_machine() if tasks is alone else contextlib.nullcontext(),
                    self.started(plan, launcher, versions, tasks, lane, core, cap_ends=cap_ends) as group,
                ):
                    self._read(plan, group, tasks, core, cap_ends, readings)
                for version, worker in group.workers.items():
                    audits[version] += worker.audits
        block = Block(plan, readings, audits)
        return replace(block, free_imports=cost_of_free_imports(block, lambda each: self._side(plan, each).python))

    def _read(
        self, plan: BlockPlan, group: Group, tasks: list[Task], core: int | None, cap_ends: float, into: Readings
    ) -> None:
        for task in tasks:
            into[task.benchmark] |= group.failures_to_load(task.benchmark.test.id)
        loaded = [task for task in tasks if into[task.benchmark].keys().isdisjoint(group.workers)]
        wires = group.tripwires
        if wires and (on_import := wires.take_tripped()):  # That reaches them all, so none needs to run.
            for task in loaded:
                into[task.benchmark][WIRED] = Reading(Ready(), group.loading[WIRED], tripped=on_import)
            return
        for task, following in zip(loaded, [*(each.benchmark.test.id for each in loaded[1:]), None], strict=False):
            if not all(worker.alive for worker in group.workers.values()) or self.clock() >= cap_ends:
                return
            self._report(plan, task)
            interleaver = self.interleaver(group, task, core, cap_ends)
            after_trip = bool(wires and wires.has_ever_tripped())
            into[task.benchmark] |= interleaver.read(group.loading, following, plan.observed)
            if wires:
                tripped, found = wires.take_tripped(), into[task.benchmark].get(WIRED)
                if isinstance(found, Reading):
                    into[task.benchmark][WIRED] = replace(found, tripped=tripped, after_trip=after_trip)
            self._longest_waits[task.benchmark] = interleaver.longest_wait
            self._largest_block = max(self._largest_block, sum(each.resident() for each in group.workers.values()))

    def interleaver(self, group: Group, task: Task, core: int | None, cap_ends: float = math.inf) -> Interleaver:
        can_share, longest_wait = core is not None and has_cpu_clock(), self._longest_waits.get(task.benchmark)
        # A threshold twice as wide is settled by readings half as exact, which take a quarter of the time.
        fineness = min(1.0, Settings().threshold / (task.benchmark.test.threshold or self._harness.settings.threshold))
        return Interleaver(
            group.workers,
            task,
            core,
            can_share,
            self._harness.patience,
            longest_wait,
            lambda: cap_ends - self.clock(),
            group.tripwires.has_ever_tripped if group.tripwires else bool,
            group.share_of_start * fineness**2,
        )

    @contextlib.contextmanager
    def started(
        self,
        plan: BlockPlan,
        launcher: Launcher,
        versions: Sequence[str],
        tasks: Sequence[Task],
        lane: int = 0,
        core: int | None = None,
        startup_profile: StartupProfile = "",
        cap_ends: float = math.inf,
    ) -> Iterator[Group]:
        """A process for each version, in a folder that nothing else uses meanwhile, once it has collected its tests."""
        harness, group, tests = self._harness, Group(), [task.benchmark.test for task in tasks]
        paths = list(dict.fromkeys(test.path for test in tests))
        scope = Scope(paths, only=[test.id for test in tests], holdout=tests[0].holdout)
        since_start = Stopwatch()
        with contextlib.ExitStack() as stack:
            for version in versions:
                side = self._side(plan, version).for_lane(lane)
                side.renew_native_files()
                stack.enter_context(side.left_as_found())
                if side.wired_for:
                    group.tripwires = Tripwires(side.top, side.wired_for)
                job = harness.job(
                    side,
                    "measure",
                    scope,
                    block_seed=plan.seed,
                    # Where time on the core is not told from time spent waiting for it, start-up would count both.
                    core=core if plan.pinned_from_start and has_cpu_clock() else None,
                    observe=plan.observed,
                    wired_files=[str(side.top / path) for path in side.wired_for.files] if side.wired_for else [],
                    startup_profile=startup_profile,
                )
                group.workers[version] = stack.enter_context(harness.worker(launcher, job))
            watch = Stopwatch()
            for version, worker in group.workers.items():
                try:
                    limit = harness.patience(watch.seconds if group.loading else None)
                    group.collected[version] = worker.expect(Collected, limit, cap_ends - self.clock())
                except WorkerFailed as error:
                    group.collected[version] = error.failure
            group.share_of_start = since_start.seconds / len(tasks)
            yield group
            _finish(group.workers, harness.settings.timeout)


def _finish(workers: Mapping[str, Worker], limit: float) -> None:
    alive = [worker for worker in workers.values() if worker.alive]
    for worker in alive:
        worker.quit()
    for worker in alive:
        with contextlib.suppress(WorkerFailed):
            worker.await_end(limit)


def _missing(test_id: str, collected: Collected | Failure) -> Failure | None:
    if isinstance(collected, Failure):
        return Failure(collected.cause, f"does not import: it {collected.text}", collected.details)
    if any(test.id == test_id for test in collected.tests):
        return None
    if errors := [text for place, text in collected.errors.items() if test_id.startswith(place)]:
        return Failure(Cause.NO_IMPORT, "does not import", "\n".join(errors))
    return Failure(Cause.SKIPPED, "is no longer collected")
