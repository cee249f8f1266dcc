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
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import CodeType
from typing import Any, Generic, TypeVar

from . import memory, usage
from .call_graph import COMPREHENSIONS, CallGraph, Overhead, PythonProfile
from .call_tree import TOP, CallTree, Stacks
from .calls import Calls, Resumable
from .explanation import Explain, Explanation, FunctionDetail
from .footprint import collect_if_enabled
from .messages import Job
from .pauses import Pauses
from .stack_sampler import Sampling, Stack, StackSampler
from .target import Arguments
from .tracers import LineTimer, StackTimer
from .usage import Clocks

PROFILE_SECONDS, SLICE_SECONDS = 0.05, 0.001
# Calls are several times slower under a profiler, so a long run's are given up after this long.
LONGEST_SECONDS = 2.0
SAMPLED_SECONDS = 0.6
PAUSED_SHARE, ROUNDS_IF_BLOCKED = 0.02, 5
MAX_PLACES, MAX_TRACED_FUNCTIONS, MAX_SOURCE_LINE = 200, 60, 100
_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__))
# Holds the functions that the profiler saw and the tracer did not.
_UNKNOWN_CALLER = "(caller unknown)"

Key = TypeVar("Key")
Tool = TypeVar("Tool", cProfile.Profile, LineTimer, StackTimer)


class Profiler:
    def __init__(self, job: Job) -> None:
        self._top = os.path.join(job.top, "")
        self._test_files = {os.path.normpath(path) for path in job.paths or ()}
        self._name_of = functools.cache(self._name_unless_ours)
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
            samples = self._startup_time.stop()
            return Explanation(_largest(self._startup_seconds(samples)), time_stacks=self._sampled_stacks(samples))
        return self._memory(self._startup_memory, kept=False, with_stacks=True) if self._startup_memory else None

    def explain(self, calls: Calls, order: Explain) -> Resumable[Explanation]:
        graphs = yield from self._call_graphs(calls, order.calls)
        own = _medians([each.own for each in graphs])
        functions = _largest(own)
        details = (yield from self._details(calls, order.calls, graphs, functions)) if order.detailed else {}
        stacks: Stacks = []
        if order.time_stacks == "traced":
            stacks = yield from self._traced_stacks(calls, order.calls, graphs, own)
        elif order.time_stacks == "sampled":
            stacks = self._sampled_stacks((yield from _samples(calls, order.calls)))
        found: list[Explanation] = []

        def traced(function: Callable[..., Any], arguments: Arguments) -> Any:
            gc.collect()
            with memory.tracing(order.capture, self.is_test_file) as allocations:
                result = function(*arguments[0], **arguments[1])
                if order.kept:
                    collect_if_enabled()
            found.append(self._memory(allocations, kept=order.kept, with_stacks=order.memory_stacks))
            return result

        yield from calls.untimed(traced)
        return replace(found[0], functions=functions, helpers=usage.has_helpers(), details=details, time_stacks=stacks)

    def _call_graphs(self, calls: Calls, together: int) -> Resumable[list[CallGraph]]:
        new_profile: Callable[[], cProfile.Profile] = PythonProfile
        rounds = yield from _rounds(calls, together, new_profile)
        if 2 * sum(each.was_paused for each in rounds) >= len(rounds) and not any(each.has_blocked for each in rounds):
            # No median can leave so many pauses out. The CPU's clock does, but is slower to read.
            new_profile = functools.partial(PythonProfile, Clocks.thread)
            rounds = yield from _rounds(calls, together, new_profile)
        overhead = Overhead.measure(new_profile)
        return [CallGraph(each.tool, each.calls, overhead, self._name_of) for each in rounds]

    def _traced_stacks(
        self, calls: Calls, together: int, graphs: list[CallGraph], own: dict[str, float]
    ) -> Resumable[Stacks]:
        """A tracer distorts more than the profiler does, so it only divides each function's time among its stacks."""
        names = {code: name for graph in graphs for code, name in graph.codes.items()}
        tree, overhead = CallTree(), StackTimer.overhead()

        def new_timer() -> StackTimer:
            return StackTimer(tree, lambda code: names.get(code) or self._name_of(code), 3 * LONGEST_SECONDS)

        rounds = yield from _rounds(calls, together, new_timer)
        if any(each.tool.was_cut_short for each in rounds):
            return []
        traced = _medians([each.tool.seconds(overhead, each.calls) for each in rounds])
        totals: dict[str, float] = collections.defaultdict(float)
        for stack, spent in traced.items():
            totals[tree.names[stack]] += spent
        seconds = {
            stack: own.get(tree.names[stack], 0.0) * spent / totals[tree.names[stack]]
            for stack, spent in traced.items()
            if spent
        }
        seconds |= {tree.stack_of([_UNKNOWN_CALLER, name]): own[name] for name in own if not totals[name]}
        return tree.report(seconds)

    def _sampled_stacks(self, samples: Mapping[Stack, float]) -> Stacks:
        return self._project_stacks(
            ([(self._name_of(code) or "", code.co_filename) for code in stack], spent)
            for stack, spent in samples.items()
        )

    def _project_stacks(self, amounts: Iterable[tuple[list[tuple[str, str]], float]]) -> Stacks:
        """From names and files, innermost first. Keeps what lies under the project's code, since our latest call."""
        tree = CallTree()
        own: dict[int, float] = collections.defaultdict(float)
        for frames, amount in amounts:
            inner = list(itertools.takewhile(lambda frame: not self._is_ours(frame[1]), frames))
            kept = itertools.dropwhile(lambda frame: not frame[1].startswith(self._top), reversed(inner))
            own[tree.stack_of(name for name, file in kept if not file.startswith("<frozen importlib"))] += amount
        return tree.report(own | {TOP: 0.0})

    def _details(
        self, calls: Calls, together: int, graphs: list[CallGraph], own: dict[str, float]
    ) -> Resumable[dict[str, FunctionDetail]]:
        # The round that is most like the median of them all.
        graph = min(graphs, key=lambda each: sum(abs(each.own.get(name, 0.0) - own[name]) for name in own))
        hot = set(list(own)[:MAX_TRACED_FUNCTIONS])
        codes = {id(code): code for code, name in graph.codes.items() if name in hot}
        overhead = LineTimer.overhead()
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

    def _is_ours(self, file: str) -> bool:
        return file.startswith(_OUR_FOLDER) and not file.startswith(self._top)

    def _name_unless_ours(self, code: CodeType) -> str | None:
        return None if self._is_ours(code.co_filename) else self._function_name(code)

    def _function_name(self, code: CodeType) -> str:
        name = code.co_qualname.replace(".<locals>", "")
        while name.endswith(COMPREHENSIONS) and "." in name:
            name = name.rpartition(".")[0]
        return f"{name} ({self._file_name(code.co_filename)})"

    def _memory(self, allocations: memory.Allocations, *, kept: bool, with_stacks: bool) -> Explanation:
        @functools.cache
        def name_of(function: str, file: str) -> str:
            return "" if function in COMPREHENSIONS else f"{function} ({self._file_name(file)})"

        held = list(allocations.stacks(kept=kept))
        named = (([(name_of(function, file), file) for function, file, _ in frames], size) for frames, size in held)
        return Explanation(lines=self._lines(held), memory_stacks=self._project_stacks(named) if with_stacks else [])

    def _lines(self, held: list[tuple[memory.Frames, int]]) -> dict[str, int]:
        """By the innermost line of the project's own, which is the one that its author can change."""
        sizes: collections.Counter[str] = collections.Counter()
        for frames, size in held:
            for _, file, line in frames:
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


def _samples(calls: Calls, together: int) -> Resumable[dict[Stack, float]]:
    sampling, count, started = Sampling(), 0, usage.undisturbed_clock()
    while usage.undisturbed_clock() - started < (LONGEST_SECONDS if count < together else SAMPLED_SECONDS):
        yield from calls.untimed(functools.partial(_call_under, sampling))
        count += 1
    return sampling.seconds


def _call_under(
    profile: cProfile.Profile | LineTimer | StackTimer | Sampling, function: Callable[..., Any], arguments: Arguments
) -> Any:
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
