"""One worker's pytest session: collects, then runs what the controller asks for."""

import os
import random
import sys
from collections.abc import Generator
from typing import Any

import pytest

from .. import fixtures, plugin
from . import benchmark_adapter, memory, usage
from .audit import Auditor
from .channel import Channel
from .collection import Collector
from .distribution import Distribution
from .footprint import Gauge
from .measurer import Measurer
from .messages import Begin, Cause, Collected, Done, Ended, Failure, Job, RunTests, Started, Test
from .options import Overrides, arguments_for

MAX_DETAILS = 4000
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
        if job.mode == "measure" and memory.has_memray():
            import memray  # noqa: F401  (so that the auditor sees it untouched)
        self.auditor = Auditor(job.top)
        self._measurer = Measurer(job, channel, self.collector.items, self._run_test)
        self._gauge = Gauge()
        self._distribution: Distribution | None = None

    def plugins(self) -> list[object]:
        plugins = [_OwnCopy(), Overrides(self._job), self.collector, self, self._measurer]
        if self._job.asv_folders:
            from .asv_collection import AsvCollector  # asv-runner reads every installed distribution as it loads.

            plugins.append(AsvCollector(self._job.asv_folders))
        return plugins

    def is_to_run(self, test: Test) -> bool:
        return not test.benchmark and test.holdout == self._job.holdout

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, None, None]:
        early_config.stash[fixtures.INPUT_SEED] = self._job.input_seed
        early_config.stash[fixtures.COMMAND_RUNS] = set()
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
        if self._job.mode == "test" and isinstance(self._channel.receive(), RunTests):
            ended = self._distribution.run(session.config) if self._distribution else set()
            ids = [test.id for test in collector.tests if self.is_to_run(test) and test.id not in ended]
            for test_id, following in zip(ids, [*ids[1:], ""], strict=False):
                self._channel.send(Started(test_id))
                self._channel.send(self._run_test(test_id, collector.items.get(following)))
        elif self._job.mode == "measure":
            while isinstance(order := self._channel.receive(), Begin):
                self._channel.send(self._measurer.measure(order))
        self._channel.send(self.auditor.audit(session.config))
        return True

    def _run_test(self, test_id: str, following: Any) -> Ended:
        item = self.collector.items[test_id]
        self._ended = Ended(test_id, NEVER_REPORTED)
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        return self._ended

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
            why = report.longrepr[2].removeprefix("Skipped").lstrip(": ") if isinstance(report.longrepr, tuple) else ""
            why = why.partition("\n")[0][:200]
            ended.failure = Failure(Cause.SKIPPED, f"did not run: it was {how}{f' ({why})' * bool(why)}")
        elif report.when == "call" and report.passed:
            ended.failure = None

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self) -> Generator[None, Any, Any]:
        value = yield
        self._ended.used_benchmark |= benchmark_adapter.is_fixture(value)
        return value
