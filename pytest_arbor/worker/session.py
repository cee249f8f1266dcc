"""One worker's pytest session: collects, then runs what the controller asks for."""

import contextlib
import inspect
import os
import random
import sys
from collections.abc import Generator
from dataclasses import replace
from functools import partial
from typing import Any

import pytest

from .. import fixtures, plugin
from . import benchmark_adapter, kinds, memory, usage
from .audit import Auditor
from .channel import Channel
from .collection import Collector
from .distribution import Distribution
from .footprint import Gauge
from .messages import Begin, Cause, Collected, Done, Ended, Failure, Job, Started, Test
from .meter import Meter
from .observer import Observer
from .options import Overrides, arguments_for
from .profiler import Profiler
from .target import Completer, Target

MAX_DETAILS = 4000
_TIMED_WHOLE = pytest.StashKey[bool]()
NEVER_REPORTED = Failure(Cause.SKIPPED, "did not run: it never reported")


def run(job: Job, channel: Channel) -> None:
    benchmark_adapter.keep_from_running_git()
    sys.argv = ["pytest"]
    # Parameters drawn at import must give the same test ids in every process.
    random.seed(0)
    session = WorkerSession(job, channel)
    status = pytest.main(arguments_for(job), plugins=session.plugins())
    if status == pytest.ExitCode.USAGE_ERROR:  # Its own message leaves out why collection failed.
        print(*session.collector.errors.values(), sep="\n", file=sys.stderr)
    sys.stderr.flush()
    channel.send(Done(int(status), session.auditor.audit(None), usage.has_helpers()))
    channel.receive()  # The controller ends this process, with whatever it left running.


class _OwnCopy:
    """Registers our copy of the plugin under the installed one's name, which even `-p arbor` then skips."""

    def pytest_addhooks(self, pluginmanager: pytest.PytestPluginManager) -> None:
        pluginmanager.register(plugin, "arbor")


class WorkerSession:
    def __init__(self, job: Job, channel: Channel) -> None:
        self._job = job
        self._channel = channel
        self.collector = Collector(job)
        self._ended = Ended("")
        self._meter: Meter | None = None
        self._following: pytest.Item | None = None
        if job.mode == "measure" and memory.has_memray():
            import memray  # noqa: F401  (so that the auditor sees it untouched)
        self.auditor = Auditor(job.top)
        self._profiler = Profiler(job)
        self._observer = Observer(job.top, self._profiler.is_test_file) if job.observe else None
        self._gauge = Gauge()
        self._distribution: Distribution | None = None

    def plugins(self) -> list[object]:
        return [_OwnCopy(), Overrides(self._job), self.collector, self]

    def is_to_run(self, test: Test) -> bool:
        return not test.benchmark and test.holdout == self._job.holdout

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, None, None]:
        early_config.stash[fixtures.INPUT_SEED] = self._job.input_seed
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if session.config.pluginmanager.has_plugin("dsession"):
            self._distribution = Distribution(self._job, self._channel, self.collector)
            session.config.pluginmanager.register(self._distribution)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        collector, footprint = self.collector, self._gauge.read()
        errors = {place: text[-MAX_DETAILS:] for place, text in collector.errors.items()}
        self._channel.send(Collected(collector.tests, errors, self.auditor.audit(session.config), footprint))
        random.seed()
        if self._job.mode == "test" and isinstance(self._channel.receive(), Begin):
            ended = self._distribution.run(session.config) if self._distribution else set()
            ids = [test.id for test in collector.tests if self.is_to_run(test) and test.id not in ended]
            for test_id, following in zip(ids, [*ids[1:], ""], strict=False):
                self._channel.send(Started(test_id))
                self._channel.send(self._run_test(test_id, collector.items.get(following)))
        elif self._job.mode == "measure":
            while isinstance(order := self._channel.receive(), Begin):
                self._channel.send(self._measure(order))
        self._channel.send(self.auditor.audit(session.config))
        return True

    def _measure(self, order: Begin) -> Ended:
        """Runs the test, and runs it again with new function fixtures whenever its rounds are used up."""
        item = self.collector.items[order.id]
        if kinds.is_timed_whole(item):
            self._time_whole(item)
        self._following = self.collector.items.get(order.following or "")
        self._meter = meter = Meter(self._channel, self._job, order, self._observer, self._profiler)
        runs = 0
        while not runs or meter.wants_another_run:
            runs += 1
            random.seed(f"{self._job.block_seed} {order.id} {runs}")
            # Naming its parent as the next test keeps class, module and session fixtures alive.
            ended = self._run_test(order.id, item.parent)
            if self._observer:  # The test may have ended before its benchmark call.
                self._observer.stop()
            if not ended.failure and meter.calls.runs < runs:
                ended.failure = Failure(Cause.SKIPPED, "never called the benchmark fixture")
            if ended.failure:
                ended.failure = _with_our_share(ended.failure, meter, runs)
                break
        ended.recorded = fixtures.recorded_by(item)
        with contextlib.suppress(Exception):  # A test that failed in the middle of a batch has yet to be torn down.
            benchmark_adapter.tear_down_for(item, self._following)
        return ended

    def _run_test(self, test_id: str, following: Any) -> Ended:
        item = self.collector.items[test_id]
        self._ended = Ended(test_id, NEVER_REPORTED)
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        return self._ended

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, None, None]:
        yield
        if self._meter and not self._meter.wants_another_run:
            benchmark_adapter.tear_down_for(item, self._following)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        # Now, before a tear-down frees the space again.
        report.disk_was_full = report.failed and usage.is_disk_full(os.path.dirname(self._job.log))  # type: ignore[attr-defined]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        ended = self._ended
        ended.seconds += report.duration
        if ended.failure and ended.failure.cause is not Cause.SKIPPED:
            return
        if report.failed:
            crash, details = getattr(report.longrepr, "reprcrash", None), report.longreprtext[-MAX_DETAILS:]
            message = (crash.message if crash else details).strip().partition("\n")[0][:200]
            ended.failure = Failure(Cause.FAILED, f"failed: {message}", details)
            if getattr(report, "disk_was_full", False):
                ended.failure = Failure(Cause.MACHINE, "failed while the temporary folder was full", details)
        elif report.skipped and not hasattr(report, "context"):  # a subtest may be skipped in a test that passes
            how = "marked xfail" if hasattr(report, "wasxfail") else "skipped"
            ended.failure = Failure(Cause.SKIPPED, f"did not run: it was {how}")
        elif report.when == "call" and report.passed:
            ended.failure = None

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> Generator[None, Any, Any]:
        value = yield
        if fixturedef.argname == "benchmark" and type(value).__name__ == "BenchmarkFixture":
            self._ended.used_benchmark = True
            if self._meter:
                loop = benchmark_adapter.TimingLoop(value, request.node)
                serve = partial(self._meter.serve, loop=loop, keeps_logs="caplog" in request.fixturenames)
                benchmark_adapter.take_over(value, serve)
        return value

    def _time_whole(self, item: Any) -> None:
        item.fixturenames = [*item.fixturenames, "benchmark"]
        if kinds.has_its_own_runner(item):
            vars(item)["runtest"] = partial(_measure_whole, item, item.runtest, {})
        else:
            item.stash[_TIMED_WHOLE] = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if _TIMED_WHOLE not in pyfuncitem.stash:
            return None
        function = pyfuncitem.obj
        with contextlib.closing(Completer()) as completer:
            if inspect.iscoroutinefunction(function):
                function = completer.keeping(function)
            _measure_whole(pyfuncitem, function, benchmark_adapter.arguments_of(pyfuncitem))
        return True


def _measure_whole(item: pytest.Function, function: Any, arguments: dict[str, object]) -> None:
    # A second call on the same fixtures might find its work done.
    limit = 1 if benchmark_adapter.has_function_fixtures(item) else None
    benchmark: Any = item.funcargs["benchmark"]
    benchmark.arbor_measure(Target(function, (), arguments, limit=limit, whole_test=True))


def _with_our_share(failure: Failure, meter: Meter, runs: int) -> Failure:
    """A test that did not run as it was written may have failed for that reason."""
    if failure.cause is Cause.MACHINE:
        return failure
    if meter.was_cut_short:
        return replace(failure, cause=Cause.CUT_SHORT)
    was_repeated = runs > 1 or (meter.calls.rounds > 1 and meter.calls.target.whole_test)
    return replace(failure, cause=Cause.NOT_REPEATABLE) if was_repeated else failure
