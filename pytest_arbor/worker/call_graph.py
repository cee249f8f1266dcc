"""What cProfile saw, by function and without the profiler's own cost."""

import collections
import cProfile
import functools
from collections.abc import Callable
from types import CodeType
from typing import NamedTuple

from .usage import Clocks

COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
# The overhead is an estimate, so this share of a reading always stays.
_LEAST_SHARE = 0.02


class PythonProfile(cProfile.Profile):
    """Counts a built-in function's time under its caller. Since Python 3.12, `enable` overrules the constructor."""

    enable = functools.partialmethod(cProfile.Profile.enable, builtins=False)


class Overhead(NamedTuple):
    """Seconds that profiling one call adds. They would make a cheap function that is often called look hot."""

    to_callee: float
    to_caller: float

    @classmethod
    def measure(cls, new_profile: Callable[[], cProfile.Profile], calls: int = 500) -> "Overhead":
        def callee() -> None:
            pass

        def caller() -> None:
            for _ in range(calls):
                callee()

        tries = []
        for _ in range(5):
            started = Clocks.wall()
            caller()
            plain, profile = Clocks.wall() - started, new_profile()
            profile.runcall(caller)
            own = {entry.code: entry.inlinetime for entry in profile.getstats()}
            tries.append((own[callee.__code__], own[caller.__code__], plain))
        inner, outer, plain = map(min, zip(*tries, strict=True))
        return cls(inner / calls, max(0.0, outer - plain) / calls)


class CallGraph:
    """Seconds and calls are for one call of the benchmark. A comprehension counts under the function that holds it."""

    def __init__(
        self, profile: cProfile.Profile, calls: int, overhead: Overhead, name_of: Callable[[CodeType], str | None]
    ) -> None:
        """`name_of` gives None for code that is to be left out."""
        entries = {entry.code: entry for entry in profile.getstats() if isinstance(entry.code, CodeType)}
        holders = comprehension_holders(list(entries))
        names = {code: name for code in entries if (name := name_of(holders.get(code, code)))}
        self.codes = names
        self.own: dict[str, float] = collections.defaultdict(float)
        self.calls: dict[str, float] = collections.defaultdict(float)
        self.callers: dict[str, dict[str, float]] = collections.defaultdict(lambda: collections.defaultdict(float))
        self._callees: dict[str, set[str]] = collections.defaultdict(set)
        self._raw_own: dict[str, float] = collections.defaultdict(float)
        self._raw_total: dict[str, float] = collections.defaultdict(float)
        for code, name in names.items():
            entry = entries[code]
            inner = entry.calls or []
            added = overhead.to_callee * entry.callcount + overhead.to_caller * sum(each.callcount for each in inner)
            self.own[name] += max(entry.inlinetime - added, _LEAST_SHARE * entry.inlinetime) / calls
            self._raw_own[name] += entry.inlinetime / calls
            if code not in holders:
                self.calls[name] += entry.callcount / calls
                self._raw_total[name] += entry.totaltime / calls
            for each in inner:
                if isinstance(each.code, CodeType) and each.code in names and each.code not in holders:
                    self.callers[names[each.code]][name] += each.callcount / calls
                    self._callees[name].add(names[each.code])

    def cumulative_share(self, name: str) -> float:
        """The profiler's total is shrunk as the own times of the function and of all that it calls were."""
        reached, pending = {name}, [name]
        while pending:
            new = self._callees[pending.pop()] - reached
            reached |= new
            pending += new
        raw = sum(self._raw_own[each] for each in reached)
        shrunk = self._raw_total[name] * sum(self.own.get(each, 0.0) for each in reached) / raw if raw else 0.0
        return shrunk / (sum(self.own.values()) or 1)


def comprehension_holders(codes: list[CodeType]) -> dict[CodeType, CodeType]:
    """Each comprehension's code, and the function that holds it."""
    holders = {}
    pending = [(code, code) for code in codes if code.co_name not in COMPREHENSIONS]
    while pending:
        code, holder = pending.pop()
        for inner in code.co_consts:
            if isinstance(inner, CodeType) and inner.co_name in COMPREHENSIONS:
                holders[inner] = holder
                pending.append((inner, holder))
    return holders
