"""The process that makes recorded and varied calls, under the guard, and reports what each gave."""

import asyncio
import bisect
import contextlib
import dis
import faulthandler
import io
import itertools
import os
import random
import signal
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import msgspec

from ..worker.readers import read
from ..worker.structure import describe
from ..worker.target import Completer
from .expressions import Call, caches
from .guard import Guard, disconnect
from .outline import Outliner, preview
from .replay import FINISHED, Behaviour, Order, Outcome

# A probe makes a call several times slower, so it leaves a long one after so many events.
_MOST_EVENTS = 300_000
# Times the median, and seconds. One test of a size limit would otherwise take the time of all variants.
_OUTLIER, _NEVER_AN_OUTLIER = 20, 0.05
_CLOCKS = ("time", "time_ns", "localtime", "gmtime", "ctime", "asctime", "strftime")
_CLOCK_METHODS = (".now", ".utcnow", ".today")
_CHANCE = ("urandom", "getpid", "getcwd", "uname", "getuid", "getlogin", "gethostname")
_IMMUTABLE = (str, bytes, int, float, bool, type(None))


class _TooSlow(BaseException):
    pass


def _give_up(*_: object) -> None:
    raise _TooSlow


class Player:
    def __init__(self, order: Order, channel: int) -> None:
        self._order = order
        self._own = tuple(os.path.join(each, "") for each in (order.root, os.path.realpath(order.root)))
        self._outliner = Outliner(order.attributes, tuple(sorted((each[:-1] for each in self._own), key=len)[::-1]))
        # Importing may write, as when a module asks for the temporary folder, and it takes no varied input.
        for expression in order.imports:
            with contextlib.suppress(Exception):
                Call(expression, order.root)
        disconnect(keep={channel, 2})
        self._complete = Completer().keeping(lambda call: call())
        self._complete(lambda: asyncio.sleep(0))  # An event loop connects to itself on some systems.
        self._steps: set[tuple[str, int, int]] = set()
        self._seconds: list[float] = []
        sys.dont_write_bytecode = True
        self._guard = Guard()

    def play(self, expression: str) -> Outcome:
        outcome, guard = Outcome(), self._guard
        guard.reset()
        self._outliner.seen = outcome.attributes
        started = time.process_time()
        try:
            with contextlib.redirect_stdout(io.StringIO()) as printed, self._limiting_time():
                self._play(Call(expression, self._order.root), outcome, printed)
        except _TooSlow:
            outcome.problem = "it takes far longer than the other calls"
        except BaseException as error:
            outcome.problem = f"its arguments can't be made again, or its result can't be read ({_summary(error)})"
        outcome.all_seconds = time.process_time() - started
        bisect.insort(self._seconds, outcome.all_seconds)
        outcome.looks_at_files = bool(guard.paths or guard.listed)
        if guard.effects:
            outcome.effect, outcome.problem = guard.effects[0], f"it {guard.effects[0]}"
        elif self._order.probe and (guard.listed or not all(map(self._is_fixed, list(guard.paths)))):
            outcome.problem = "it lists a folder, or looks for a file that is no part of the project"
        return outcome

    def _play(self, call: Call, outcome: Outcome, printed: io.StringIO) -> None:
        probe, outline = self._order.probe, self._outliner.outline
        with self._probing(outcome):
            prepared = call.prepare()
        inputs = _inputs(prepared)
        others = _inputs(call.prepare()) if probe in ("sources", "state") else inputs
        shared = [one for one, other in zip(inputs, others, strict=True) if one is other and inputs is not others]
        shared = [each for each in shared if not isinstance(each, tuple | frozenset | frozendict)]
        before, error = self._state_of(shared), None
        with self._probing(outcome):
            started = time.process_time()
            try:
                result = self._complete(prepared)
            except (Exception, SystemExit) as caught:
                result, error = caught, caught
            outcome.seconds = time.process_time() - started
        shown = outline(result) if error is None or self._is_deliberate(error) else []
        pieces = shown and [*shown, *outline(inputs), printed.getvalue()]
        raises = type(error).__name__ if error is not None else ""
        outcome.behaviour = behaviour = Behaviour(shown=preview(shown), raises=raises)
        if pieces:
            part = describe(pieces, "", None, parts=1)["[:]"]
            behaviour.digest, behaviour.floats = part.shape, [] if part.exact else part.numbers
        outcome.is_accident = not shown and not isinstance(error, ValueError)
        outcome.shows_nothing = result is None and not inputs and not printed.getvalue()
        changes_shared = self._state_of(shared) != before or (bool(shared) and call.has_steps)
        outcome.may_leave_state = changes_shared or outcome.shows_nothing
        if probe == "lines":
            outcome.cached = sum(each.cache_info().currsize for each in caches(self._order.packages))
        if isinstance(error, MemoryError | RecursionError | ImportError) or getattr(error, "errno", None):
            outcome.problem = f"it raises {raises}, which depends on the machine"
        elif changes_shared:
            outcome.problem = "it changes an object that all callers share"

    def _state_of(self, values: list[object]) -> object:
        return self._outliner.outline([(each, getattr(each, "__dict__", None)) for each in values])

    @contextlib.contextmanager
    def _limiting_time(self) -> Iterator[None]:
        if sys.platform == "win32" or not (self._order.skips_outliers and self._seconds):
            yield
            return
        usual = self._seconds[len(self._seconds) // 2]
        signal.signal(signal.SIGVTALRM, _give_up)
        signal.setitimer(signal.ITIMER_VIRTUAL, max(_NEVER_AN_OUTLIER, _OUTLIER * usual))
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def _is_deliberate(self, error: BaseException) -> bool:
        """The project raised it itself. Python's own messages change with its version, and with any rewrite."""
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        if not (trace and self._is_own(trace.tb_frame)):
            return False
        return dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"

    def _is_own(self, frame: FrameType) -> bool:
        return str(frame.f_globals.get("__name__")).partition(".")[0] in self._order.packages

    def _is_fixed(self, path: str) -> bool:
        """It is there, and will be in any checkout."""
        path = os.path.join(os.path.abspath(path), "")
        places = (*self._own, *(os.path.join(each, "") for each in (sys.prefix, sys.base_prefix)))
        return os.path.exists(path[:-1] or path) and any(path.startswith(p) or p.startswith(path) for p in places)

    @contextlib.contextmanager
    def _probing(self, outcome: Outcome) -> Iterator[None]:
        steps, known, events = self._steps, len(self._steps), itertools.count()

        def trace(frame: FrameType, event: str, arg: object) -> Callable[..., Any] | None:
            file, last = frame.f_code.co_filename, 0

            def trace_line(frame: FrameType, event: str, arg: object) -> Callable[..., Any]:
                nonlocal last
                steps.add((file, last, last := frame.f_lineno if event == "line" else 0))
                outcome.lines += 1
                if outcome.lines > _MOST_EVENTS:
                    sys.settrace(None)
                return trace_line

            return trace_line if self._is_own(frame) else None

        def profile(frame: FrameType, event: str, function: Any) -> None:
            if next(events) > _MOST_EVENTS:
                sys.setprofile(None)
            elif event == "c_call":
                name = function.__qualname__
                if (name in _CLOCKS or name.endswith(_CLOCK_METHODS)) and frame.f_globals.get("__name__") != "logging":
                    outcome.problem = "it reads the date or the time"
                elif name in _CHANCE or function.__self__ is random.random.__self__:  # type: ignore[attr-defined]
                    outcome.problem = "it draws random numbers, or asks about its process or machine"

        sys.settrace(trace if self._order.probe == "lines" else None)
        sys.setprofile(profile if self._order.probe == "sources" else None)
        try:
            yield
        finally:
            sys.setprofile(None)
            sys.settrace(None)
            outcome.is_new |= len(steps) > known


def _inputs(prepared: Any) -> list[object]:
    """Those that the call could change."""
    given = (getattr(prepared.func, "__self__", None), *prepared.args, *prepared.keywords.values())
    return [each for each in given if type(each) not in _IMMUTABLE and read(each).items is not None]


def _summary(error: BaseException) -> str:
    return f"{traceback.format_exception_only(error)[-1].strip():.150}"


def main() -> None:
    order = msgspec.json.decode(sys.stdin.buffer.read(), type=Order)
    sys.path[:0] = [os.path.normpath(os.path.join(order.root, each)) for each in order.import_roots]
    warnings.simplefilter("ignore")
    channel = os.dup(1)
    os.dup2(2, 1)
    player, deadline = Player(order, channel), time.process_time() + order.budget
    os.dup2(1, 2)  # Only a failure to start is of interest.
    with open(channel, "wb", closefd=False) as stream:
        stream.write(b"\n")
        for expression in order.calls:
            stream.flush()
            # It ends the process from a thread of its own, so it also ends a native call that never returns.
            faulthandler.dump_traceback_later(order.timeout, exit=True, file=2)
            outcome = player.play(expression)
            stream.write(msgspec.json.encode(outcome) + b"\n")
            is_spoilt = outcome.may_leave_state and order.probe == "state"
            if time.process_time() > deadline or is_spoilt or (outcome.effect and order.stops_at_effect):
                break
    os._exit(FINISHED)  # Whatever the code has left for the end, or in a thread, does not run.
