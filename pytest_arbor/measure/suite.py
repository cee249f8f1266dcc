"""Collects or runs a side's ordinary tests."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..errors import MachineFault, UsageError
from ..result import Progress
from ..worker.messages import BAD_MARKER, Audit, Cause, Collected, Done, Ended, Failure, RunTests, Started, Test
from ..worker.usage import is_disk_full
from ..workspace.sides import Side
from .harness import Harness, Scope, Stopwatch
from .worker import WorkerFailed

# A key of `SuiteRun.errors`.
WHOLE_PROJECT = "the project"


@dataclass
class SuiteRun:
    tests: list[Test] = field(default_factory=list)
    ended: dict[str, Ended] = field(default_factory=dict)
    # Tests that failed and then passed.
    flaky: list[str] = field(default_factory=list)
    # Where the project did not import, and how.
    errors: dict[str, str] = field(default_factory=dict)
    # How the run was cut short.
    stopped: Failure | None = None
    audits: list[Audit] = field(default_factory=list)
    # The longest wait for one test, or for collection.
    slowest: float = 0.0
    # What the tests took, without collection.
    seconds: float = 0.0
    # Files that were added to the suite because they seem to hold benchmarks, and pytest collected none.
    found: list[str] = field(default_factory=list)

    @property
    def failed(self) -> dict[str, Failure]:
        failures = ((name, ended.failure) for name, ended in self.ended.items())
        return {name: failure for name, failure in failures if failure and failure.cause is not Cause.SKIPPED}

    @property
    def passed(self) -> set[str]:
        return {name for name, ended in self.ended.items() if not ended.failure}

    def learn_benchmarks_from(self, run: SuiteRun) -> None:
        """A test that gets the fixture from `request.getfixturevalue` shows what it is only when it runs."""
        for test in self.tests:
            test.benchmark |= test.id in run.ended and run.ended[test.id].used_benchmark


def run_suite(
    harness: Harness,
    side: Side,
    scope: Scope,
    stage: str | None,
    base_seconds: float | None = None,
    *,
    only_if: Callable[[list[Test]], bool] = lambda tests: True,
) -> SuiteRun:
    """Run the tests in scope that are not benchmarks. With no `stage` to show, or not `only_if`, only collect."""
    for _ in range(2):  # A fault of the machine may have passed.
        run = _run_once(harness, side, scope, stage, harness.patience(base_seconds), only_if)
        faults = [each for each in (*run.failed.values(), run.stopped) if each and each.cause is Cause.MACHINE]
        if not faults:
            return run
    raise MachineFault(f"a {'hold-out ' * scope.holdout}test {faults[0].text}")


def _run_once(
    harness: Harness, side: Side, scope: Scope, stage: str | None, limit: float, only_if: Callable[[list[Test]], bool]
) -> SuiteRun:
    run = SuiteRun()
    running: set[str] = set()  # Several, under xdist.
    job = harness.job(side, "test" if stage else "collect", scope)
    with side.left_as_found(), harness.worker(harness.untimed_launcher(), job) as worker:
        run.audits = worker.audits
        try:
            watch = Stopwatch()
            collected = worker.expect(Collected, limit)
            run.tests, run.errors, run.slowest = collected.tests, collected.errors, watch.seconds
            if BAD_MARKER in run.errors:
                raise UsageError(run.errors[BAD_MARKER])
            if run.errors and is_disk_full(str(harness.scratch.folder)):
                raise WorkerFailed(Failure(Cause.MACHINE, "did not load while the temporary folder was full"))
            if stage:
                if not only_if(run.tests):
                    return run
                worker.send(RunTests())
            total = sum(not test.benchmark and test.holdout == scope.holdout for test in run.tests)
            watch = Stopwatch()
            while not isinstance(reply := worker.receive(limit), Done):
                if isinstance(reply, Started):
                    running.add(reply.id)
                    harness.on_progress(Progress(stage or "", len(run.ended), total))
                elif isinstance(reply, Ended):
                    run.ended[reply.id] = reply
                    running.discard(reply.id)
                    run.slowest, run.seconds = max(run.slowest, reply.seconds), watch.seconds
            if running:
                raise worker.stopped_early(reply)
        except WorkerFailed as error:
            run.stopped = failure = error.failure
            run.ended |= {name: Ended(name, failure) for name in sorted(running)}
            if not (running or run.tests):
                run.errors[WHOLE_PROJECT] = f"{failure.details}\nLoading it {failure.text}.".strip()
    run.learn_benchmarks_from(run)
    return run
