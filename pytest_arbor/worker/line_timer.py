"""Times the lines of chosen functions, without the Python functions that they call."""

import collections
import sys
from collections.abc import Callable, Iterable
from types import CodeType, FrameType
from typing import Any

from .pauses import Pauses
from .usage import Clocks

# Tracing costs more than a cheap line does, so its estimate may be too high. This share of a reading always stays.
_LEAST_SHARE = 0.05
# A pause is longer than this, and asking about one is too slow for every line.
_SHORTEST_PAUSE = 1e-4
# A code object's id, and a line's number.
Place = tuple[int, int]


class LineTimer:
    def __init__(self, codes: Iterable[CodeType], longest_seconds: float) -> None:
        """A call that takes longer is finished untraced."""
        self._wanted = set(map(id, codes))  # Hashing a code object takes longer than most lines.
        self._deadline = Clocks.wall() + longest_seconds
        self._seconds: dict[Place, float] = collections.defaultdict(float)
        self._events: collections.Counter[Place] = collections.Counter()
        self._place: Place | None = None
        self._callers: list[Place | None] = []
        self._since = 0.0
        self._pauses = Pauses()

    def runcall(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        before = sys.gettrace()
        self._place, self._callers = None, []
        sys.settrace(self._on_call)
        try:
            return function(*args, **kwargs)
        finally:
            sys.settrace(before)

    def seconds(self, overhead: float, calls: int) -> dict[Place, float]:
        return {
            place: max(seconds - overhead * self._events[place], _LEAST_SHARE * seconds) / calls
            for place, seconds in self._seconds.items()
        }

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        is_wanted = id(frame.f_code) in self._wanted
        if not (is_wanted or self._place):
            frame.f_trace = None  # A generator keeps the tracer of its last turn.
            return None
        frame.f_trace_lines = is_wanted
        return self._on_event(frame, event, argument)

    def _on_event(self, frame: FrameType, event: str, argument: object) -> Any:
        now, place = Clocks.wall(), self._place
        seconds = now - self._since
        if seconds > _SHORTEST_PAUSE:
            seconds = max(0.0, seconds - self._pauses.since_last_asked())
        if place:
            self._seconds[place] += seconds
            self._events[place] += 1
        if event == "call":
            self._callers.append(place)
        if event == "return":
            self._place = self._callers.pop() if self._callers else None
        else:
            self._place = (id(frame.f_code), frame.f_lineno or 0) if frame.f_trace_lines else None
        if now > self._deadline:
            sys.settrace(None)
        self._since = Clocks.wall()
        if self._since - now > _SHORTEST_PAUSE:  # One that fell between two lines must not be taken off the next.
            self._pauses.since_last_asked()
            self._since = Clocks.wall()
        return self._on_event


def overhead_of_an_event() -> float:
    def idle() -> None:
        for _ in range(200):
            pass

    def one_try() -> float:
        timer = LineTimer([idle.__code__], 1.0)
        timer.runcall(idle)
        return sum(timer._seconds.values()) / (sum(timer._events.values()) or 1)

    return min(one_try() for _ in range(5))
