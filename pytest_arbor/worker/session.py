"""One worker's pytest session: collects, then runs what the controller asks for."""

import contextlib
import gc
import inspect
import os
import random
import sys
import threading
import warnings
from collections.abc import Generator
from functools import partial
from typing import Any

import pytest
import pytest_benchmark.plugin

from .. import fixtures, plugin
from . import garbage, kinds, memory, usage
from .audit import Auditor
from .channel import Channel
from .collection import Collector
from .messages import Begin, Collected, Done, Ended, Job, Started
from .options import Overrides, arguments_for
from .probing import Prober, Watcher
from .seam import Loop, take_over
from .target import Completer, Target
from .timing import Timer

MAX_DETAILS = 4000
_TIMED_WHOLE = pytest.StashKey[bool]()


def run(job: Job, channel: Channel) -> None:
    # It runs `git describe --dirty` to name results that we never save, which is slow in a large repository.
    vars(pytest_benchmark.plugin)["get_tag"] = str
    session = WorkerSession(job, channel)
    sys.argv = ["pytest"]
    # Parameters drawn at import must give the same test ids in every process.
    random.seed(0)
    if job.mode != "test":
        garbage.relax()
    with session.import_trace:
        status = pytest.main(arguments_for(job), plugins=[_OwnCopy(), Overrides(job), session.collector, session])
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
        self.import_trace = contextlib.ExitStack()
        self._ended = Ended("", "passed")
        self._prober: Prober | None = None
        self._can_fork = self._all_rounds = False
        self._watcher = Watcher(job.top) if job.mode == "probe" else None
        if job.mode == "probe" and memory.has_memray():
            import memray  # noqa: F401  (so that the auditor sees it untouched)
        self.auditor = Auditor(job.top)
        self._trace = self.import_trace.enter_context(memory.tracing(f"{job.log}.bin")) if job.trace_import else None
        self._import_started = usage.undisturbed_clock()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, None, None]:
        early_config.stash[fixtures.INPUT_SEED] = self._job.input_seed
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._send_collection(session.config)
        random.seed()
        if self._job.mode == "test":
            tests = [test for test in self.collector.tests if not test.benchmark and test.holdout == self._job.holdout]
            ids: list[str | None] = [*(test.id for test in tests), None]
            for test, following in zip(tests, ids[1:], strict=True):
                self._channel.send(Started(test.id))
                self._channel.send(self._run_test(Begin(test.id, following)))
        elif self._job.mode != "collect":
            while isinstance(order := self._channel.receive(), Begin):
                self._measure(order, session.config)
        self._channel.send(Ended("", "passed", audit=self.auditor.audit(session.config)))
        return True

    def _send_collection(self, config: pytest.Config) -> None:
        seconds = usage.undisturbed_clock() - self._import_started
        if self._job.mode != "test":
            gc.collect()
        self.import_trace.close()
        self._can_fork = bool(self._watcher) and self._survives_a_fork()
        self._channel.send(
            Collected(
                tests=self.collector.tests,
                errors={place: text[-MAX_DETAILS:] for place, text in self.collector.errors.items()},
                seconds=seconds,
                audit=self.auditor.audit(config),
                import_bytes=self._trace.retained() if self._trace else 0,
                can_fork=self._can_fork,
            )
        )

    def _survives_a_fork(self) -> bool:
        """A fork loses the threads that were started on import. Some pools, as NumPy's, end at a fork and restart."""
        if not hasattr(os, "fork") or threading.active_count() > 1:
            return False
        if usage.has_native_threads():
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)
                self._channel.run_in_fork(lambda: None)
        return not usage.has_native_threads()

    def _measure(self, order: Begin, config: pytest.Config) -> None:
        def run_and_report() -> None:
            random.seed(f"{self._job.pair_seed} {order.id}")
            garbage.relax()
            self._all_rounds = order.all_rounds
            self._prober = Prober(order, self._watcher) if self._watcher else None
            ended = self._run_test(order)
            if self._prober:
                ended.probe, ended.audit = self._prober.probe, self.auditor.audit(config)
            # pytest-benchmark would keep every batch for a table that nobody sees.
            config.pluginmanager.getplugin("pytest-benchmark").benchmarks.clear()
            self._channel.send(ended)

        if not (self._watcher and self._can_fork):
            run_and_report()
        elif status := self._channel.run_in_fork(run_and_report):
            self._channel.send(Ended(order.id, "failed", cause=f"its process ended early with status {status}"))

    def _run_test(self, order: Begin) -> Ended:
        item = self.collector.items[order.id]
        self._ended = ended = Ended(order.id, "skipped", cause="it never reported")
        if self._job.mode != "test" and kinds.is_timed_whole(item):
            assert isinstance(item, pytest.Function)
            item.fixturenames = [*item.fixturenames, "benchmark"]
            if kinds.has_its_own_runner(item):
                vars(item)["runtest"] = partial(_measure_whole, item, Target(item.runtest, whole_test=True))
            else:
                item.stash[_TIMED_WHOLE] = True
        item.ihook.pytest_runtest_protocol(item=item, nextitem=self.collector.items.get(order.following or ""))
        ended.recorded = fixtures.recorded_by(item)
        return ended

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        ended = self._ended
        ended.seconds += report.duration
        if ended.outcome == "failed":
            return
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            ended.outcome, ended.details = "failed", report.longreprtext[-MAX_DETAILS:]
            ended.cause = (crash.message if crash else ended.details).strip().partition("\n")[0][:200]
        elif report.skipped and not hasattr(report, "context"):  # a subtest may be skipped in a test that passes
            ended.outcome = "skipped"
            ended.cause = "it was marked xfail" if hasattr(report, "wasxfail") else "it was skipped"
        elif report.when == "call" and report.passed:
            ended.outcome, ended.cause = "passed", ""

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> Generator[None, Any, Any]:
        value = yield
        is_benchmark = fixturedef.argname == "benchmark" and type(value).__name__ == "BenchmarkFixture"
        self._ended.used_benchmark |= is_benchmark
        if is_benchmark and self._job.mode != "test":
            marker = request.node.get_closest_marker("benchmark")
            own_timer = bool(marker and "timer" in marker.kwargs) or "perf_counter" not in str(
                request.config.getoption("benchmark_timer")
            )

            def time_batches(target: Target, loop: Loop) -> Any:
                return Timer(self._channel, target, loop, own_timer, self._job.top).serve(all_rounds=self._all_rounds)

            take_over(value, self._prober.drive if self._prober else time_batches)
        return value

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if _TIMED_WHOLE not in pyfuncitem.stash:
            return None
        function = pyfuncitem.obj
        arguments = {name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames}
        with contextlib.closing(Completer()) as completer:
            if inspect.iscoroutinefunction(function):
                function = completer.keeping(function)
            _measure_whole(pyfuncitem, Target(function, (), arguments, whole_test=True))
        return True


def _measure_whole(item: pytest.Function, target: Target) -> None:
    benchmark: Any = item.funcargs["benchmark"]
    benchmark.arbor_measure(target)
