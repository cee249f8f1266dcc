"""Where a benchmark's time and memory go, by function and by line."""

import collections
import contextlib
import cProfile
import functools
import gc
import itertools
import linecache
import os
import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any, Generic, TypeVar

from . import memory, usage
from .call_graph import COMPREHENSIONS, CallGraph, Overhead
from .calls import Calls, Resumable
from .explanation import Explain, Explanation, FunctionDetail
from .footprint import collect_if_enabled
from .line_timer import LineTimer, overhead_of_an_event
from .messages import Job
from .pauses import Pauses
from .stack_sampler import Stack, StackSampler
from .target import Arguments
from .usage import Clocks

PROFILE_SECONDS, SLICE_SECONDS = 0.05, 0.001
# Calls are several times slower under a profiler, so a long run's are given up after this long.
LONGEST_SECONDS = 2.0
PAUSED_SHARE, ROUNDS_IF_BLOCKED = 0.02, 5
MAX_PLACES, MAX_TRACED_FUNCTIONS, MAX_SOURCE_LINE = 200, 60, 100
_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__))

Key = TypeVar("Key")
Tool = TypeVar("Tool", cProfile.Profile, LineTimer)


class Profiler:
    def __init__(self, job: Job) -> None:
        self._top = os.path.join(job.top, "")
        self._test_files = {os.path.normpath(path) for path in job.paths or ()}
        self._startup = contextlib.ExitStack()
        self._startup_time = self._startup_memory = None
        if job.startup_profile == "time":
            self._startup_time = StackSampler()
        elif job.startup_profile == "memory":
            self._startup_memory = self._startup.enter_context(memory.tracing(f"{job.log}.bin", self.is_test_file))

    def is_test_file(self, path: str) -> bool:
        return path in self._test_files or os.path.basename(path) == "conftest.py"

    def end_startup(self) -> Explanation | None:
        self._startup.close()
        if self._startup_time:
            return Explanation(functions=_largest(self._startup_seconds(self._startup_time.stop())))
        return Explanation(lines=self._lines(self._startup_memory, kept=False)) if self._startup_memory else None

    def explain(self, calls: Calls, order: Explain) -> Resumable[Explanation]:
        graphs = yield from self._call_graphs(calls, order.calls)
        functions = _largest(_medians([each.own for each in graphs]))
        details = (yield from self._details(calls, order.calls, graphs, functions)) if order.detailed else {}
        lines: list[dict[str, int]] = []

        def traced(function: Callable[..., Any], arguments: Arguments) -> Any:
            gc.collect()
            with memory.tracing(order.capture, self.is_test_file) as allocations:
                result = function(*arguments[0], **arguments[1])
                if order.kept:
                    collect_if_enabled()
            lines.append(self._lines(allocations, kept=order.kept))
            return result

        yield from calls.untimed(traced)
        return Explanation(functions, lines[0], usage.has_helpers(), details)

    def _call_graphs(self, calls: Calls, together: int) -> Resumable[list[CallGraph]]:
        new_profile = functools.partial(cProfile.Profile, builtins=False)
        rounds = yield from _rounds(calls, together, new_profile)
        if 2 * sum(each.was_paused for each in rounds) >= len(rounds) and not any(each.has_blocked for each in rounds):
            # No median can leave so many pauses out. The CPU's clock does, but is slower to read.
            new_profile = functools.partial(cProfile.Profile, Clocks.thread, builtins=False)
            rounds = yield from _rounds(calls, together, new_profile)
        overhead = Overhead.measure(new_profile)

        @functools.cache
        def name_of(code: CodeType) -> str | None:
            is_ours = code.co_filename.startswith(_OUR_FOLDER) and not self._is_own(code)
            return None if is_ours else self._function_name(code)

        return [CallGraph(each.tool, each.calls, overhead, name_of) for each in rounds]

    def _details(
        self, calls: Calls, together: int, graphs: list[CallGraph], own: dict[str, float]
    ) -> Resumable[dict[str, FunctionDetail]]:
        # The round that is most like the median of them all.
        graph = min(graphs, key=lambda each: sum(abs(each.own.get(name, 0.0) - own[name]) for name in own))
        hot = set(list(own)[:MAX_TRACED_FUNCTIONS])
        codes = {id(code): code for code, name in graph.codes.items() if name in hot}
        overhead = overhead_of_an_event()
        rounds = yield from _rounds(calls, together, lambda: LineTimer(codes.values(), LONGEST_SECONDS))
        seconds = _medians([each.tool.seconds(overhead, each.calls) for each in rounds])
        lines: dict[str, dict[str, float]] = collections.defaultdict(lambda: collections.defaultdict(float))
        for (code_id, number), spent in seconds.items():
            file = codes[code_id].co_filename
            source = linecache.getline(file, number).strip()[:MAX_SOURCE_LINE]
            lines[graph.codes[codes[code_id]]][f"{self._file_name(file)}:{number} `{source}`"] += spent
        return {
            name: FunctionDetail(
                max(graph.cumulative_share(name) * sum(own.values()), own[name]),
                graph.calls[name],
                dict(graph.callers[name]),
                {line: spent / (sum(lines[name].values()) or 1) for line, spent in lines[name].items()},
            )
            for name in own
        }

    def _startup_seconds(self, stacks: Mapping[Stack, float]) -> dict[str, float]:
        """The time of each of the project's functions, with the libraries that it calls or imports."""
        seconds: dict[str, float] = collections.defaultdict(float)
        for stack, spent in stacks.items():
            # Where our own code comes first, the test is waiting for the controller.
            known = (code for code in stack if self._is_own(code) or code.co_filename.startswith(_OUR_FOLDER))
            callers = itertools.dropwhile(lambda code: code.co_name in COMPREHENSIONS, known)
            if (code := next(callers, None)) and self._is_own(code):
                seconds[self._function_name(code)] += spent
        return {name: spent for name, spent in seconds.items() if spent > 0}

    def _is_own(self, code: CodeType | str) -> bool:
        return isinstance(code, CodeType) and code.co_filename.startswith(self._top)

    def _function_name(self, code: CodeType) -> str:
        name = getattr(code, "co_qualname", code.co_name).replace(".<locals>", "")
        while name.endswith(COMPREHENSIONS) and "." in name:
            name = name.rpartition(".")[0]
        return f"{name} ({self._file_name(code.co_filename)})"

    def _lines(self, allocations: memory.Allocations, *, kept: bool) -> dict[str, int]:
        """By the innermost line of the project's own, which is the one that its author can change."""
        sizes: collections.Counter[str] = collections.Counter()
        for frames, size in allocations.stacks(kept=kept):
            for file, line in frames:
                if file.startswith(self._top):
                    sizes[f"{self._file_name(file)}:{line}"] += size
                    break
        return _largest(sizes)

    def _file_name(self, path: str) -> str:
        roots = [root for root in sys.path if root and path.startswith(os.path.join(root, ""))]
        root = self._top if path.startswith(self._top) else max(roots, key=len, default=os.path.dirname(path))
        return path.removeprefix(root).lstrip(os.sep).replace(os.sep, "/")


@dataclass
class _Round(Generic[Tool]):
    tool: Tool
    calls: int
    was_paused: bool
    has_blocked: bool


def _rounds(calls: Calls, together: int, new_tool: Callable[[], Tool]) -> Resumable[list[_Round[Tool]]]:
    """Short profiles. Where a call waits, no clock tells that from a stop, so there must be enough for a median."""
    started = Clocks.wall()
    rounds: list[_Round[Tool]] = []
    while True:
        tool, count, pauses, began = new_tool(), 0, Pauses(), Clocks.wall()
        end = began + (LONGEST_SECONDS if together else SLICE_SECONDS)
        while not count or (Clocks.wall() < end and count != together):
            yield from calls.untimed(functools.partial(_call_under, tool))
            count += 1
        was_paused = pauses.since_last_asked() > PAUSED_SHARE * (Clocks.wall() - began)
        rounds.append(_Round(tool, count, was_paused, pauses.has_blocked))
        seconds = Clocks.wall() - started
        needs_more = len(rounds) < ROUNDS_IF_BLOCKED and any(each.has_blocked for each in rounds)
        if seconds >= (2 * LONGEST_SECONDS if needs_more else 0 if together else PROFILE_SECONDS):
            return rounds


def _call_under(profile: cProfile.Profile | LineTimer, function: Callable[..., Any], arguments: Arguments) -> Any:
    """The collector is off, since its pause too would land on whichever function happened to set it off."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return profile.runcall(function, *arguments[0], **arguments[1])
    finally:
        if was_enabled:
            gc.enable()


def _medians(tables: Sequence[Mapping[Key, float]]) -> dict[Key, float]:
    keys = {key for table in tables for key in table}
    return {key: statistics.median_low(table.get(key, 0.0) for table in tables) for key in keys}


def _largest(sizes: dict[str, Any]) -> dict[str, Any]:
    return dict(sorted(sizes.items(), key=lambda pair: -pair[1])[:MAX_PLACES])
