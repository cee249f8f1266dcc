"""Answers the controller's commands about one benchmark, while its test waits in the benchmark call."""

import contextlib
import gc
import inspect
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from . import memory, messages, once_only, usage
from .benchmark_adapter import TimingLoop
from .bounded import BoundedContainers
from .calls import Calls, Resumable
from .channel import Channel
from .explanation import Explain
from .footprint import Gauge, collect_if_enabled
from .free_memory import fill_holes
from .inputs import watch_for_exhaustion
from .messages import LEAST_LEAK_BYTES, Footprint, Job, Timing
from .observer import Observer
from .outputs import CloseRecorder, OutputRecorder, describe_result, lazy_kind
from .profiler import Profiler
from .target import Arguments, Target
from .usage import Clocks

# A pedantic test may count on its rounds, so it gets them all where they take no longer than this.
CHEAP_SECONDS = 0.02


class Meter:
    """Made just before the test's first run, so that its set-up counts towards start-up."""

    def __init__(
        self, channel: Channel, job: Job, order: messages.Begin, observer: Observer | None, profiler: Profiler
    ) -> None:
        self._channel, self._job, self._order = channel, job, order
        self._observer, self._profiler = observer, profiler
        self.calls = Calls(has_cpu_clock=job.has_cpu_clock)
        self.wants_another_run = self.was_cut_short = False
        self._conversation = self._converse()
        self._core: int | None = None
        self._all_cores = os.sched_getaffinity(0) if sys.platform == "linux" else set()
        self._has_threads = False
        self._latest = Timing()
        self._filling: list[object] = []
        self._long_run: tuple[BoundedContainers, Gauge] | None = None
        # After each quarter of the long run.
        self._heaps: list[int] = []
        self._gauge = Gauge()
        if observer:
            observer.start_test()

    def serve(self, target: Target, loop: TimingLoop, *, keeps_logs: bool) -> Any:
        """One run's benchmark call. Returns what the last call returned."""
        self.calls.start_run(target, loop)
        self.wants_another_run = False
        with contextlib.ExitStack() as self._during_run:
            self._keeps_logs = keeps_logs
            if self.calls.rounds:
                self._stop_keeping_logs()
            for _ in self._conversation:
                self.wants_another_run = True
                break
            else:
                self._pin(None)
        loop.publish(self.calls.seconds_a_call)
        return self.calls.result

    def _converse(self) -> Resumable[None]:
        calls, self._setup = self.calls, self._gauge.read()
        if self._observer:
            self._observer.end_setup()
        # Every side starts at the same point of the collector's cycle, whatever ran before.
        gc.collect()
        self._patience = usage.patience_with_helpers()
        self._channel.send(_describe(calls.target, calls.loop))
        while not isinstance(command := self._channel.receive(), messages.Finish):
            self._channel.send((yield from self._answer(command)))
        self._filling.clear()
        left = int(calls.rounds_left) if calls.target.limit else 0
        if left and (self._order.as_written or left * calls.seconds_a_call * calls.target.iterations < CHEAP_SECONDS):
            yield from calls.timed(left)
        elif not calls.rounds:
            yield from calls.timed(1)
        self.was_cut_short = bool(calls.target.limit and calls.rounds_left)
        calls.complete_result()

    def _answer(self, command: messages.Command) -> Resumable[messages.Measured]:
        match command:
            case messages.Batch():
                return (yield from self._time_batch(command))
            case messages.CallFirst():
                return (yield from self._call_first(command))
            case messages.LookClosely():
                return (yield from self._look_closely(command))
            case messages.Inspect():
                return (yield from self._inspect())
            case messages.Weigh():
                return (yield from self._weigh(command))
            case messages.Trace():
                return (yield from self._trace())
        assert isinstance(command, Explain)
        return (yield from self._profiler.explain(self.calls, command))

    def _time_batch(self, batch: messages.Batch) -> Resumable[Timing]:
        self._pin(batch.core)
        started, undisturbed, runs = Clocks.wall(), usage.undisturbed_clock(), self.calls.runs
        if batch.core is None and self._has_threads:
            usage.spread_threads()
        self._latest = timing = yield from self.calls.timed(batch.rounds, batch.slices)
        timing.span, effort = Clocks.wall() - started, usage.undisturbed_clock() - undisturbed
        # Later batches are sized by it, and one that seemed to cost nothing would make them endless.
        timing.effort = max(effort, min(timing.undisturbed, timing.span))
        if not (self.calls.target.has_round_setup or self.calls.loop.own_timer or self.calls.runs > runs):
            timing.effort = timing.undisturbed  # All the rest was our own doing.
        timing.helpers = usage.has_helpers()
        if batch.slices > 1:
            timing.slowness = usage.slowness()
        return timing

    def _call_first(self, command: messages.CallFirst) -> Resumable[messages.FirstCall]:
        calls, observer, timing = self.calls, self._observer, Timing()
        yield from calls.take(1)
        target, started = calls.target, usage.undisturbed_clock()
        with observer.counting_as_setup() if observer else contextlib.nullcontext():
            arguments = target.prepare()
        setup_seconds = self._setup.seconds + usage.undisturbed_clock() - started
        is_exhausted = watch_for_exhaustion(target)
        recorder = OutputRecorder(target, arguments, self._job) if command.inspect else None
        function = observer.first_call(target, arguments) if observer else target.function
        calls.time(function, arguments, target.iterations, 1, timing)
        footprint = replace(self._gauge.read(), seconds=setup_seconds + timing.undisturbed)
        explanation = self._profiler.end_startup()
        outputs = recorder.finish(calls.result) if recorder else None
        observed = observer.end_first_call(calls.result) if observer else None
        target.clean_up(arguments)

        if used_up_input := is_exhausted():
            calls.use_once_a_run()
        if inspect.iscoroutine(calls.result):
            calls.result.close()
        self._stop_keeping_logs()
        # Wherever start-up left its garbage, later calls find the heap alike.
        gc.collect()
        self._filling = fill_holes(f"{self._job.block_seed} {self._order.id}")
        self._has_threads = usage.has_threads()
        timing.helpers = usage.has_helpers()
        self._latest = timing
        return messages.FirstCall(
            timing,
            footprint,
            lazy_kind(calls.result),
            used_up_input,
            self._has_threads,
            outputs,
            observed,
            explanation,
            timing.helpers,
        )

    def _look_closely(self, command: messages.LookClosely) -> Resumable[messages.FirstCall]:
        calls, outputs = self.calls, []
        first, later = once_only.Path(self._job.top), once_only.Path(self._job.top)

        def recorded(_: Callable[..., Any], arguments: Arguments) -> Any:
            recorder, function = CloseRecorder(calls.target, arguments, self._job), calls.target.function
            result = first.follow(function, arguments) if command.twice else function(*arguments[0], **arguments[1])
            outputs.append(recorder.finish(result))
            return result

        is_exhausted = watch_for_exhaustion(calls.target)
        yield from calls.untimed(recorded)
        if is_exhausted():
            calls.use_once_a_run()
        if command.twice:
            yield from calls.untimed(later.follow)
        skips = once_only.skips_work_on_input(first, later)
        return messages.FirstCall(Timing(), Footprint(), outputs=outputs[0], skips_work_on_input=skips)

    def _inspect(self) -> Resumable[messages.Inspection]:
        self._pin(None)
        self.calls.complete_result()
        # The result first: one that a background thread is still filling must be seen unfinished.
        result, started = describe_result(self.calls.result, self._job), Clocks.wall()
        trailing = usage.wait_until_quiet(self._patience)
        # Most of a backlog that outlasts the wait was never seen, so a share for each call would hide it.
        if Clocks.wall() - started < usage.MAX_TRAILING_SECONDS:
            trailing /= self._latest.calls
        found = messages.Inspection(result, trailing, helpers=usage.has_helpers())
        if self._observer:
            yield from self.calls.untimed(self._observer.later_call)
            self.calls.complete_result()
            found = self._observer.add_to(found, self.calls.result)
        return found

    def _weigh(self, command: messages.Weigh) -> Resumable[Footprint]:
        if command.settle:
            collect_if_enabled()
        bounded, gauge = self._long_run = self._long_run or (BoundedContainers(self.calls), Gauge())
        found = gauge.read()
        if not command.settle:
            self._heaps.append(found.heap)
            return found
        # Following a call is slow, and nothing is still filling in a heap that has stood still since the first quarter.
        stood_still = len(self._heaps) > 2 and max(self._heaps) - min(self._heaps) < LEAST_LEAK_BYTES / 8
        if found.heap < LEAST_LEAK_BYTES or stood_still:
            return found
        filling, left_to_fill = yield from bounded.growth(may_call=command.may_call)
        return replace(found, filling=filling, left_to_fill=left_to_fill)

    def _trace(self) -> Resumable[messages.Peak]:
        self._pin(None)
        self._filling.clear()  # It is not the benchmark's to hold.
        found: list[messages.Peak] = []

        def traced(function: Callable[..., Any], arguments: Arguments) -> Any:
            gc.collect()
            held = self._gauge.read()
            if weigh := self.calls.target.weigh:
                size, processes = weigh()
                found.append(messages.Peak(size, held.heap, processes, messages.SYSTEM_TRACER))
                return []  # As from a call that discards its output.
            with memory.tracing(f"{self._job.log}.bin", self._profiler.is_test_file) as allocations:
                result = function(*arguments[0], **arguments[1])
                usage.wait_until_quiet(self._patience)
            found.append(messages.Peak(allocations.peak, held.heap, held.children, allocations.tracer))
            return result

        yield from self.calls.untimed(traced)
        return replace(found[0], helpers=usage.has_helpers())

    def _stop_keeping_logs(self) -> None:
        if not self._keeps_logs:
            self._during_run.enter_context(_dropping_logs_and_warnings())

    def _pin(self, core: int | None) -> None:
        if core != self._core:
            self._core = core
            usage.pin(self._all_cores if core is None else {core})


def _describe(target: Target, loop: TimingLoop) -> messages.Ready:
    return messages.Ready(
        limit=target.limit,
        least_rounds=target.limit - 1 if target.limit else loop.min_rounds,
        least_seconds=0.0 if target.limit else loop.max_time,
        has_round_setup=target.has_round_setup,
        fresh=target.fresh,
        own_timer=loop.own_timer,
        whole_test=target.whole_test,
        helpers=usage.has_helpers(),
    )


@contextlib.contextmanager
def _dropping_logs_and_warnings() -> Iterator[None]:
    """pytest keeps each of them until the test ends, which would read as a leak. Logs are still formatted."""
    handlers = [each for each in logging.root.handlers if type(each).__name__ == "LogCaptureHandler"]
    show, warnings.showwarning = warnings.showwarning, lambda *args, **kwargs: None
    for handler in handlers:
        vars(handler)["emit"] = handler.format
    try:
        yield
    finally:
        warnings.showwarning = show
        for handler in handlers:
            del vars(handler)["emit"]
