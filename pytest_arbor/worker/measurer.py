"""Runs one benchmark's test for the meter, in whichever form it was written, and as often as its rounds need."""

import contextlib
import inspect
import random
from collections.abc import Callable, Generator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import pytest

from .. import fixtures
from . import benchmark_adapter, kinds
from .channel import Channel
from .looks import trip_on_looks
from .messages import Begin, Cause, Ended, Failure, Job
from .meter import Meter
from .observer import Observer
from .profiler import Profiler
from .target import Completer, Target

_TIMED_WHOLE = pytest.StashKey[bool]()


class Measurer:
    def __init__(
        self, job: Job, channel: Channel, items: Mapping[str, pytest.Item], run_test: Callable[[str, Any], Ended]
    ) -> None:
        self._job, self._channel, self._items, self._run_test = job, channel, items, run_test
        self._profiler = Profiler(job)
        self._observer = Observer(job.top, self._profiler.is_test_file) if job.observe else None
        self._meter: Meter | None = None
        if job.wired_files:
            trip_on_looks(job.top, job.wired_files, is_collecting=lambda: self._meter is None)

    def measure(self, order: Begin) -> Ended:
        """Runs the test, and runs it again with new function fixtures whenever its rounds are used up."""
        item, self._following = self._items[order.id], self._items.get(order.following or "")
        if kinds.is_timed_whole(item) and not order.as_written:
            self._time_whole(item)
        self._meter = meter = Meter(self._channel, self._job, order, self._observer, self._profiler)
        self._seed, self._runs = f"{self._job.block_seed} {order.id}", 0
        while not self._runs or meter.wants_another_run:
            self._count_run()
            # Naming its parent as the next test keeps class, module and session fixtures alive.
            ended = self._run_test(order.id, item.parent)
            if self._observer:  # The test may have ended before its benchmark call.
                self._observer.stop()
            if not ended.failure and meter.calls.runs < self._runs:
                ended.failure = Failure(Cause.SKIPPED, "never called the benchmark fixture")
            if ended.failure:
                ended.failure = _with_our_share(ended.failure, meter, self._runs)
                break
        ended.recorded = fixtures.recorded_by(item)
        with contextlib.suppress(Exception):  # A test that failed in the middle of a batch has yet to be torn down.
            benchmark_adapter.tear_down_for(item, self._following)
        return ended

    def _count_run(self) -> None:
        self._runs += 1
        random.seed(f"{self._seed} {self._runs}")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, None, None]:
        """With no fixture to renew, only the test's body runs again. pytest's own work would chill every call."""
        yield
        if (meter := self._meter) and meter.wants_another_run and benchmark_adapter.needs_no_new_fixtures(item):
            while meter.wants_another_run and meter.calls.runs == self._runs:
                self._count_run()
                benchmark_adapter.take_over(self._fixture, self._serve)
                item.runtest()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, None, None]:
        yield
        if self._meter and not self._meter.wants_another_run:
            benchmark_adapter.tear_down_for(item, self._following)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
        value = yield
        if self._meter and request.fixturename == "benchmark" and benchmark_adapter.is_fixture(value):
            self._fixture, loop = value, benchmark_adapter.TimingLoop(value, request.node)
            self._serve = partial(self._meter.serve, loop=loop, keeps_logs="caplog" in request.fixturenames)
            benchmark_adapter.take_over(value, self._serve)
        return value

    def _time_whole(self, item: Any) -> None:
        item.fixturenames = [*item.fixturenames, "benchmark"]
        if kinds.has_its_own_runner(item):
            vars(item)["runtest"] = partial(self._serve_whole, item, item.runtest, {})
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
            self._serve_whole(pyfuncitem, function, benchmark_adapter.arguments_of(pyfuncitem))
        return True

    def _serve_whole(self, item: pytest.Function, function: Any, arguments: dict[str, object]) -> None:
        # A second call on the same fixtures might find its work done.
        limit = 1 if benchmark_adapter.has_function_fixtures(item) else None
        benchmark_adapter.take_over(self._fixture, self._refuse_inner_call)
        self._serve(Target(function, (), arguments, limit=limit, whole_test=True))

    def _refuse_inner_call(self, target: Target) -> NoReturn:
        """It fetches the fixture as it runs, so it was not meant to be timed whole."""
        assert self._meter
        self._meter.was_cut_short = True
        pytest.fail("it calls the benchmark fixture itself")


def _with_our_share(failure: Failure, meter: Meter, runs: int) -> Failure:
    """A test that did not run as it was written may have failed for that reason."""
    if failure.cause is Cause.MACHINE:
        return failure
    if meter.was_cut_short:
        return replace(failure, cause=Cause.CUT_SHORT)
    was_repeated = runs > 1 or (meter.calls.rounds > 1 and meter.calls.target.whole_test)
    return replace(failure, cause=Cause.NOT_REPEATABLE) if was_repeated else failure
