"""Times the batches that the controller asks for, while the test waits in its benchmark call."""

import gc
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

import pytest

from . import usage
from .channel import Channel
from .inputs import summarize_containers, watch_for_exhaustion
from .messages import Batch, Inspection, Ready, Timing
from .seam import Loop
from .summary import has_identity, lazy_kind, summarize
from .target import Arguments, Target
from .usage import Clocks

# From here on, reading the clock around every call would cost more than one untimed call does.
LOOP_FROM_CALLS = 32
CHEAP_SECONDS = 0.02
_NOTHING = object()


class Timer:
    def __init__(self, channel: Channel, target: Target, loop: Loop, own_timer: bool, top: str) -> None:
        self._top = top
        self._channel = channel
        self._target = target
        self._loop = loop
        self._own_timer = own_timer
        self._first_result = self._result = _NOTHING
        self._rounds_run = 0
        self._patience = usage.patience_with_helpers()
        self._core: int | None = None
        self._all_cores = os.sched_getaffinity(0) if sys.platform == "linux" else set()

    def serve(self, *, all_rounds: bool) -> Any:
        """Returns what the test's call is to return."""
        # Both sides start at the same point of the collector's cycle, whatever ran before.
        gc.collect()
        target = self._target
        self._channel.send(
            Ready(target.limit, target.runs_in_rounds, target.fresh, self._own_timer, usage.has_helpers())
        )
        round_seconds = 0.0
        try:
            while isinstance(batch := self._channel.receive(), Batch):
                timing = self._try(batch)
                round_seconds = timing.span / batch.rounds
                self._channel.send(timing)
        finally:
            self._pin(None)
        # A pedantic test may count on its rounds, so it gets them all where that is cheap or needed.
        left = (target.limit or 0) - self._rounds_run
        if self._result is _NOTHING or (left > 0 and (all_rounds or left * round_seconds < CHEAP_SECONDS)):
            self._run(Batch(max(left, 1) if self._rounds_run else 1, keep_result=True))
        return self._result

    def _try(self, batch: Batch) -> Timing:
        try:
            return self._run(batch)
        except (Exception, pytest.fail.Exception):
            if not (self._target.whole_test and self._rounds_run):
                raise
        return Timing(spent=True)

    def _run(self, batch: Batch) -> Timing:
        received = Clocks.wall()
        self._pin(batch.core)
        if batch.core is None:
            usage.spread_threads()
        target = self._target
        is_first = not self._rounds_run
        watch_inputs = batch.watch_inputs and is_first and not target.runs_in_rounds
        inputs = summarize_containers(target) if watch_inputs else None
        is_exhausted = watch_for_exhaustion(target) if is_first else bool
        timing = Timing()
        keep = batch.keep_result or (target.limit is not None and not target.discarding)
        started = Clocks.wall()
        if target.runs_in_rounds:
            for _ in range(batch.rounds):
                arguments = target.prepare()
                self._time(arguments, target.iterations, keep, timing)
                target.clean_up(arguments)
        else:
            self._time((target.args, target.kwargs), batch.rounds, keep, timing)
        timing.span = Clocks.wall() - started
        self._rounds_run += batch.rounds
        if is_first:
            self._first_result = self._result
            timing.lazy, timing.spent = lazy_kind(self._result), is_exhausted()
            if inspect.iscoroutine(self._result):
                self._result.close()
        if batch.inspect:
            # The result first: one that a background thread is still filling must be seen unfinished.
            summary = summarize(self._result, self._top)
            timing.inspection = Inspection(
                result=summary,
                same_object=not is_first and self._result is self._first_result and has_identity(self._result),
                trailing_cpu=self._trailing_cpu(timing.calls),
                changed_input=watch_inputs and inputs != summarize_containers(target),
            )
        timing.native_threads = is_first and usage.has_native_threads()
        timing.helpers = timing.parallel or usage.has_helpers()
        timing.inspecting = Clocks.wall() - received - timing.span
        return timing

    def _trailing_cpu(self, calls: int) -> float:
        started = Clocks.wall()
        cpu = usage.wait_until_quiet(self._patience)
        # Most of a backlog that outlasts the wait was never seen, so a share for each call would hide it.
        return cpu if Clocks.wall() - started >= usage.MAX_TRAILING_SECONDS else cpu / calls

    def _time(self, arguments: Arguments, calls: int, keep: bool, timing: Timing) -> None:
        function = self._target.function if keep else self._target.discarding or self._target.function
        looped = calls >= LOOP_FROM_CALLS or (calls > 2 and self._target.iterations > 1)
        if not looped and not keep:
            function = _dropping_result(function)
        # With several iterations, pytest-benchmark adds an untimed call to get a result.
        timed_calls = calls - looped
        rounds, iterations = (1, timed_calls) if looped else (calls, 1)

        children, waits = usage.ended_children_cpu(), usage.waits()
        process, thread = Clocks.process(), Clocks.thread()
        result = self._loop.run(function, arguments, rounds, iterations)
        thread, process = Clocks.thread() - thread, Clocks.process() - process
        timing.blocked |= waits is None or waits != usage.waits()
        children = usage.ended_children_cpu() - children

        if keep:
            self._result = result
        seconds, share = self._loop.seconds, timed_calls / calls
        timing.calls += timed_calls
        timing.seconds += seconds
        timing.undisturbed += seconds if self._own_timer else min(seconds, thread * share)
        timing.cpu += (process + children) * share
        timing.parallel |= children > 0 or process - thread > 0.02 * thread + 2e-5

    def _pin(self, core: int | None) -> None:
        if core != self._core:
            self._core = core
            usage.pin(self._all_cores if core is None else {core})


def _dropping_result(function: Callable[..., Any]) -> Callable[..., None]:
    """Freeing a result is part of its cost, as it is in pytest-benchmark's usual loop."""

    def call(*args: Any, **kwargs: Any) -> None:
        function(*args, **kwargs)

    return call
