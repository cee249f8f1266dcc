"""Collects or runs a side's ordinary tests."""

from dataclasses import dataclass, field

from ..errors import UsageError
from ..result import Progress
from ..worker.messages import BAD_MARKER, Audit, Collected, Done, Ended, Mode, Started, Test
from ..workspace.sides import Side
from .harness import Harness, Scope, Stopwatch
from .worker import WorkerFailed


@dataclass
class SuiteRun:
    tests: list[Test] = field(default_factory=list)
    ended: dict[str, Ended] = field(default_factory=dict)
    # Where the project did not import, and how.
    errors: dict[str, str] = field(default_factory=dict)
    # How the run was cut short, with the output that it left.
    stopped: str = ""
    stopped_details: str = ""
    audits: list[Audit] = field(default_factory=list)
    # The longest wait for one test, or for collection.
    slowest: float = 0.0
    # What the tests took, without collection.
    seconds: float = 0.0

    @property
    def failed(self) -> list[Ended]:
        return [ended for ended in self.ended.values() if ended.outcome == "failed"]

    @property
    def passed(self) -> set[str]:
        return {ended.id for ended in self.ended.values() if ended.outcome == "passed"}

    def learn_benchmarks_from(self, run: "SuiteRun") -> None:
        """A test that gets the fixture from `request.getfixturevalue` shows what it is only when it runs."""
        for test in self.tests:
            test.benchmark |= test.id in run.ended and run.ended[test.id].used_benchmark


def run_suite(
    harness: Harness, side: Side, scope: Scope, stage: str | None, base_seconds: float | None = None
) -> SuiteRun:
    """Run the tests in scope that are not benchmarks. With no `stage` to show, only collect."""
    run, limit, current = SuiteRun(), harness.patience(base_seconds), ""
    mode: Mode = "test" if stage else "collect"
    with side.left_as_found(), harness.worker(harness.untimed_launcher(), side, mode, scope) as worker:
        run.audits = worker.audits
        try:
            watch = Stopwatch()
            collected = worker.expect(Collected, limit)
            run.tests, run.errors, run.slowest = collected.tests, collected.errors, watch.seconds
            if BAD_MARKER in run.errors:
                raise UsageError(run.errors[BAD_MARKER])
            total = sum(not test.benchmark and test.holdout == scope.holdout for test in run.tests)
            watch = Stopwatch()
            while not isinstance(reply := worker.receive(limit), Done):
                if isinstance(reply, Started):
                    current = reply.id
                    harness.on_progress(Progress(stage or "", len(run.ended), total))
                elif isinstance(reply, Ended) and reply.id:
                    run.ended[reply.id], current = reply, ""
                    run.slowest, run.seconds = max(run.slowest, reply.seconds), watch.seconds
            if current:
                raise WorkerFailed(side, f"made pytest stop early with status {reply.status}", worker.error_output())
        except WorkerFailed as failure:
            if current:
                run.ended[current] = Ended(current, "failed", failure.cause, failure.details)
            elif not run.tests:
                run.errors["the project"] = f"{failure.details}\nLoading it {failure.cause}.".strip()
            run.stopped, run.stopped_details = failure.cause, failure.details
    run.learn_benchmarks_from(run)
    return run
