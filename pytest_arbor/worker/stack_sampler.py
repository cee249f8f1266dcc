"""Finds where a thread spends its time by looking at its stack now and then, which hardly slows it down."""

import _thread
import collections
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from . import usage
from .usage import Clocks

_INTERVAL_SECONDS = 0.001

# From the innermost call outwards.
Stack = tuple[CodeType, ...]


class StackSampler:
    """Follows the thread that made it, until `stop`. Time that other processes held the core is left out."""

    def __init__(self) -> None:
        self._thread, self._task = _thread.get_ident(), f"/proc/self/task/{_thread.get_native_id()}"
        self._frames = sys._current_frames
        self._seconds: dict[Stack, float] = collections.defaultdict(float)
        self._is_wanted, self._running = True, _thread.allocate_lock()
        self._running.acquire()
        _thread.start_new_thread(self._sample, (self._clock(),))

    def stop(self) -> dict[Stack, float]:
        self._is_wanted = False
        with self._running:
            return self._seconds

    def _clock(self) -> float:
        return Clocks.wall() - usage.seconds_queued(self._task)

    def _sample(self, last: float) -> None:
        try:
            while self._is_wanted:
                Clocks.sleep(_INTERVAL_SECONDS)
                # A native call may keep this thread waiting, so a look counts for all the time since the last one.
                stack, now = _stack(self._frames().get(self._thread)), self._clock()
                self._seconds[stack] += now - last
                last = now
        finally:
            self._running.release()


class Sampling:
    """Adds up the samples of the calls that it is asked to run."""

    def __init__(self) -> None:
        self.seconds: dict[Stack, float] = collections.defaultdict(float)

    def runcall(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        interval = sys.getswitchinterval()
        sys.setswitchinterval(_INTERVAL_SECONDS / 2)  # By default, a look would wait 5 ms for its turn.
        sampler = StackSampler()
        try:
            return function(*args, **kwargs)
        finally:
            sys.setswitchinterval(interval)
            for stack, spent in sampler.stop().items():
                self.seconds[stack] += spent


def _stack(frame: FrameType | None) -> Stack:
    codes = []
    while frame:
        codes.append(frame.f_code)
        frame = frame.f_back
    return tuple(codes)
