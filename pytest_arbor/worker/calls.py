"""Makes and times the calls of one benchmark, over as many runs of its test as they need."""

import math
from collections.abc import Callable, Generator
from typing import Any, TypeVar

from . import usage
from .benchmark_adapter import TimingLoop
from .inputs import rewinding
from .messages import Timing
from .target import Arguments, Target, is_drained
from .usage import Clocks

Value = TypeVar("Value")
# Work that yields when the test's rounds are used up, and goes on in the test's next run.
Resumable = Generator[None, None, Value]


class Calls:
    target: Target
    loop: TimingLoop

    def __init__(self, *, has_cpu_clock: bool) -> None:
        self._has_cpu_clock = has_cpu_clock
        self._latest: list[Any] = []
        self.runs = self.rounds = 0
        self.rounds_left = math.inf
        self.seconds_a_call = 0.0
        self._is_single_use = False

    def start_run(self, target: Target, loop: TimingLoop) -> None:
        self.target, self.loop = rewinding(target), loop
        self.rounds_left = 1 if self._is_single_use else target.limit or math.inf
        self.runs += 1

    def use_once_a_run(self) -> None:
        self._is_single_use, self.rounds_left = True, 0

    @property
    def result(self) -> Any:
        return self._latest[0] if self._latest else None

    def drop_result(self) -> None:
        self._latest.clear()

    def take(self, wanted: int) -> Resumable[int]:
        """Up to `wanted` rounds of the current run, or of a new one."""
        if not self.rounds_left:
            yield
        rounds = int(min(wanted, self.rounds_left))
        self.rounds_left -= rounds
        self.rounds += rounds
        return rounds

    def untimed(self, call: Callable[[Callable[..., Any], Arguments], Any]) -> Resumable[None]:
        """One round, in which `call` is handed the function and its arguments, and returns the result."""
        yield from self.take(1)
        target = self.target
        arguments = target.prepare()
        self.drop_result()
        self._latest.append(call(target.discarding or target.function, arguments))
        for _ in range(target.iterations - 1):
            self._latest[0] = target.function(*arguments[0], **arguments[1])
        target.clean_up(arguments)

    def complete_result(self) -> None:
        """The test must get a generator's items, which timed calls drop as they come."""
        if not self._latest or (self.target.discarding and is_drained(self.result)):
            arguments = self.target.prepare()
            self._latest[:] = [self.target.function(*arguments[0], **arguments[1])]

    def timed(self, rounds: int, slices: int = 1) -> Resumable[Timing]:
        timing = Timing()
        while rounds:
            taken = yield from self.take(rounds)
            rounds -= taken
            target = self.target
            function = target.discarding or target.function
            if not target.has_round_setup:
                self.time(function, (target.args, target.kwargs), taken * target.iterations, slices, timing)
                continue
            for _ in range(taken):
                arguments = target.prepare()
                self.time(function, arguments, target.iterations, 1, timing)
                target.clean_up(arguments)
        return timing

    def time(self, function: Callable[..., Any], arguments: Arguments, calls: int, slices: int, into: Timing) -> None:
        latest, loop = self._latest, self.loop

        def keeping_result(*args: Any, **kwargs: Any) -> None:
            # Freeing a result is part of a call's cost, so the one before is freed on the clock.
            latest.clear()
            latest.append(function(*args, **kwargs))

        size = max(1, math.ceil((calls - 1) / slices))
        counts = [min(size, left) for left in range(calls - 1, 0, -size)]
        # Reading it lets go of the GIL, so another thread would take its turn off the clock.
        seconds_queued = float if usage.has_python_threads() else usage.seconds_queued
        children, waits, queued = usage.ended_children_cpu(), usage.waits(), seconds_queued()
        process, thread = Clocks.process(), Clocks.thread()
        spans = [loop.seconds(function, arguments, count) for count in counts]
        spans.append(loop.seconds(keeping_result, arguments, 1))
        thread, process = Clocks.thread() - thread, Clocks.process() - process
        blocked, queued = waits != usage.waits(), seconds_queued() - queued
        children = usage.ended_children_cpu() - children

        seconds = undisturbed = cpu = math.fsum(spans)
        if self._has_cpu_clock:
            cpu = process + children
            into.blocked |= blocked
            into.parallel |= children > 0 or process - thread > 0.02 * thread + 2e-5
            if not loop.own_timer:
                undisturbed = min(seconds, max(thread, seconds - queued if blocked else 0.0))
        else:
            into.parallel |= children > 0 or usage.has_helpers()
        into.calls += calls
        into.seconds += seconds
        into.undisturbed += undisturbed
        into.cpu += cpu
        self.seconds_a_call = undisturbed / calls
        # The slowest slice, less its other calls and less the time that other processes took.
        usual = sorted(span / count for span, count in zip(spans, [*counts, 1], strict=True))[len(counts) // 2]
        worst = max(span - usual * (count - 1) for span, count in zip(spans, [*counts, 1], strict=True))
        into.slowest = max(into.slowest, worst - (seconds - undisturbed), self.seconds_a_call)
