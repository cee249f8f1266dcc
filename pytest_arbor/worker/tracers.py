"""Time by line and by call stack, from the interpreter's trace events."""

import abc
import collections
import sys
from collections.abc import Callable, Iterable
from types import CodeType, FrameType
from typing import Any, Generic, TypeVar

from .call_tree import TOP, CallTree
from .pauses import Pauses
from .usage import Clocks

# Tracing costs more than a cheap line does, so its estimate may be too high. This share of a reading always stays.
_LEAST_SHARE = 0.05
# A pause is longer than this, and asking about one is too slow for every line.
_SHORTEST_PAUSE = 1e-4

Place = TypeVar("Place")


class Tracer(abc.ABC, Generic[Place]):
    """Charges the time between two events to the place that the code was in."""

    def __init__(self, longest_seconds: float) -> None:
        """A call that takes longer is finished untraced."""
        self._deadline = Clocks.wall() + longest_seconds
        self.was_cut_short = False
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

    def seconds_an_event(self, idle: Callable[[], None]) -> float:
        self.runcall(idle)
        return sum(self._seconds.values()) / (sum(self._events.values()) or 1)

    @abc.abstractmethod
    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any: ...

    @abc.abstractmethod
    def _place_after(self, frame: FrameType, event: str) -> Place | None: ...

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
            self._place = self._place_after(frame, event)
        if now > self._deadline:
            self.was_cut_short = True
            sys.settrace(None)
        self._since = Clocks.wall()
        if self._since - now > _SHORTEST_PAUSE:  # One that fell between two lines must not be taken off the next.
            self._pauses.since_last_asked()
            self._since = Clocks.wall()
        return self._on_event


class LineTimer(Tracer[tuple[int, int]]):
    """Times the lines of chosen functions, without the Python functions that they call: by a code's id and a line."""

    def __init__(self, codes: Iterable[CodeType], longest_seconds: float) -> None:
        super().__init__(longest_seconds)
        self._wanted = set(map(id, codes))  # Hashing a code object takes longer than most lines.

    @classmethod
    def overhead(cls) -> float:
        def idle() -> None:
            for _ in range(200):
                pass

        return min(cls([idle.__code__], 1.0).seconds_an_event(idle) for _ in range(5))

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        is_wanted = id(frame.f_code) in self._wanted
        if not (is_wanted or self._place):
            frame.f_trace = None  # A generator keeps the tracer of its last turn.
            return None
        frame.f_trace_lines = is_wanted
        return self._on_event(frame, event, argument)

    def _place_after(self, frame: FrameType, event: str) -> tuple[int, int] | None:
        return (id(frame.f_code), frame.f_lineno or 0) if frame.f_trace_lines else None


class StackTimer(Tracer[int]):
    """Times each call stack without its callees, by its number in the tree."""

    def __init__(self, tree: CallTree, name_of: Callable[[CodeType], str | None], longest_seconds: float) -> None:
        super().__init__(longest_seconds)
        self._tree, self._name_of = tree, name_of
        # Holding the code keeps its id from being used again.
        self._known: dict[tuple[int | None, int], tuple[int, CodeType]] = {}

    @classmethod
    def overhead(cls) -> float:
        def callee() -> None:
            pass

        def idle() -> None:
            for _ in range(100):
                callee()

        return min(cls(CallTree(), repr, 1.0).seconds_an_event(idle) for _ in range(5))

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        frame.f_trace_lines = False
        return self._on_event(frame, event, argument)

    def _place_after(self, frame: FrameType, event: str) -> int | None:
        if event != "call":
            return self._place
        code = frame.f_code
        key = self._place, id(code)
        if key not in self._known:
            self._known[key] = self._tree.under(self._place or TOP, self._name_of(code)), code
        return self._known[key][0]
