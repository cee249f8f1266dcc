"""Where a benchmark's time and memory go, by function and by line."""

import collections
import contextlib
import cProfile
import gc
import os
import statistics
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from . import memory, usage
from .calls import Calls, Resumable
from .explanation import Explain, Explanation
from .footprint import collect_if_enabled
from .messages import Job
from .target import Arguments
from .usage import Clocks

PROFILE_SECONDS, SLICE_SECONDS = 0.05, 0.001
# Calls are several times slower under a profiler, so a long run's are given up after this long.
LONGEST_SECONDS = 2.0
MAX_PLACES = 200
_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__))
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")


class Profiler:
    def __init__(self, job: Job) -> None:
        self._top = os.path.join(job.top, "")
        self._test_files = {os.path.normpath(path) for path in job.paths or ()}
        self._startup = contextlib.ExitStack()
        self._startup_time = self._startup_memory = None
        if job.startup_profile == "time":
            self._startup_time = self._startup.enter_context(cProfile.Profile(builtins=False))
        elif job.startup_profile == "memory":
            self._startup_memory = self._startup.enter_context(memory.tracing(f"{job.log}.bin", self.is_test_file))

    def is_test_file(self, path: str) -> bool:
        return path in self._test_files or os.path.basename(path) == "conftest.py"

    def end_startup(self) -> Explanation | None:
        self._startup.close()
        if self._startup_time:
            return Explanation(functions=_largest(self._seconds(self._startup_time, 1, own_code_only=True)))
        return Explanation(lines=self._lines(self._startup_memory, kept=False)) if self._startup_memory else None

    def explain(self, calls: Calls, order: Explain) -> Resumable[Explanation]:
        functions = yield from self._functions(calls, order.calls)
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
        return Explanation(functions, lines[0], usage.has_helpers())

    def _functions(self, calls: Calls, together: int) -> Resumable[dict[str, float]]:
        """The median of short profiles, since an interruption lands whole on whichever function was running."""
        deadline = Clocks.wall() + PROFILE_SECONDS
        profiles: list[dict[str, float]] = []
        while not profiles or (Clocks.wall() < deadline and not together):
            profile, count = cProfile.Profile(builtins=False), 0
            end = Clocks.wall() + (LONGEST_SECONDS if together else SLICE_SECONDS)
            while not count or (Clocks.wall() < end and count != together):
                yield from calls.untimed(_under(profile))
                count += 1
            profiles.append(self._seconds(profile, count, own_code_only=False))
        names = {name for profile in profiles for name in profile}
        return _largest({name: statistics.median(profile.get(name, 0.0) for profile in profiles) for name in names})

    def _seconds(self, profile: cProfile.Profile, calls: int, *, own_code_only: bool) -> dict[str, float]:
        """Each function's own time. With `own_code_only`, that includes the libraries that it calls or imports."""
        entries = {entry.code: entry for entry in profile.getstats() if isinstance(entry.code, CodeType)}
        holders = _holders(list(entries))
        seconds: dict[str, float] = collections.defaultdict(float)
        for code, entry in entries.items():
            own = entry.inlinetime
            if own_code_only:
                inner = (each for each in entry.calls or () if self._is_own(each.code))
                own = entry.totaltime - sum(each.totaltime for each in inner)
            if self._is_own(code) or not (own_code_only or code.co_filename.startswith(_OUR_FOLDER)):
                seconds[self._function_name(holders.get(code, code))] += own / calls
        return seconds

    def _is_own(self, code: CodeType | str) -> bool:
        return isinstance(code, CodeType) and code.co_filename.startswith(self._top)

    def _function_name(self, code: CodeType) -> str:
        name = getattr(code, "co_qualname", code.co_name).replace(".<locals>", "")
        while name.endswith(_COMPREHENSIONS) and "." in name:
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


def _under(profile: cProfile.Profile) -> Callable[[Callable[..., Any], Arguments], Any]:
    return lambda function, arguments: profile.runcall(function, *arguments[0], **arguments[1])


def _holders(codes: list[CodeType]) -> dict[CodeType, CodeType]:
    """Each comprehension's code, and the function that holds it."""
    holders = {}
    pending = [(code, code) for code in codes if code.co_name not in _COMPREHENSIONS]
    while pending:
        code, holder = pending.pop()
        for inner in code.co_consts:
            if isinstance(inner, CodeType) and inner.co_name in _COMPREHENSIONS:
                holders[inner] = holder
                pending.append((inner, holder))
    return holders


def _largest(sizes: dict[str, Any]) -> dict[str, Any]:
    return dict(sorted(sizes.items(), key=lambda pair: -pair[1])[:MAX_PLACES])
