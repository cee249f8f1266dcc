"""Finds out whether a test that did not pass is the candidate's fault, by running it again on both sides."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..measure.harness import Harness, Scope, Stopwatch
from ..measure.suite import SuiteRun, run_suite
from ..worker.messages import Cause, Failure
from ..workspace.sides import Side

# A test that fails half of the time on both sides passes on one and fails on the other, every time, once in 1,000.
RETRIES = 5
RETRY_SECONDS = 20
RETRIED_FIRST = 10


@dataclass(frozen=True)
class Problem:
    tests: list[str]
    # How the first of them ended.
    failure: Failure
    # False when the machine or a flaky test may be to blame.
    certain: bool


@dataclass
class _Tally:
    passes: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)


class Retries:
    def __init__(self, harness: Harness, sides: tuple[Side, Side], scope: Scope, base: SuiteRun, stage: str) -> None:
        """`base` is the base's run, or only its collection. Whatever passed there must pass on the candidate."""
        self._harness, self._sides, self._scope, self._base, self._stage = harness, sides, scope, base, stage
        self._tests = list(base.tests)
        # Those that fail on the base too, always or now and then.
        self.excused: list[str] = []

    def again(self, side: Side, ids: Iterable[str], stage: str = "") -> SuiteRun:
        wanted = set(ids)
        paths = list(dict.fromkeys(test.path for test in self._tests if test.id in wanted))
        scope = Scope(paths, only=sorted(wanted), holdout=self._scope.holdout)
        return run_suite(self._harness, side, scope, stage or f"{self._stage}: checking for flaky tests", self._longest)

    def find_problem(self, run: SuiteRun) -> Problem | None:
        """`run` is the candidate's."""
        self._tests += run.tests
        suspects = self._suspects(run)
        if not suspects:
            return Problem(["the tests"], run.stopped, certain=True) if run.stopped and not self._base.stopped else None
        # One test that is surely the candidate's fault settles it, so a few quick ones are tried first.
        quickest = sorted(suspects, key=lambda name: run.ended[name].seconds if name in run.ended else 0)[
            :RETRIED_FIRST
        ]
        for tried in [quickest, suspects] if len(suspects) > RETRIED_FIRST else [suspects]:
            base, own, rounds = self._retry(tried, may_hang=bool(run.stopped))
            faults = [
                name
                for name in tried
                if not (own.passes[name] or base.failures[name]) and rounds in (base.passes[name], own.failures[name])
            ]
            if faults:
                return _problem(run, faults, suspects, certain=True)
        for name in suspects:
            was_failing = base.failures[name] == rounds and name not in self._base.passed
            is_flaky = base.failures[name] and own.passes[name]
            is_skipped_on_both = base.passes[name] < rounds and name in run.ended and name not in run.failed
            self.excused += [name] * bool(was_failing or is_flaky or is_skipped_on_both)
        doubtful = [name for name in suspects if name not in self.excused]
        if run.stopped and not (doubtful or self._base.ended):
            # It hangs or crashes on the base too. The tests after it have yet to run.
            rest = [
                t.id
                for t in run.tests
                if t.id not in run.ended and not t.benchmark and t.holdout == self._scope.holdout
            ]
            return self.find_problem(self.again(self._sides[1], rest, self._stage)) if rest else None
        return (
            self._in_whole_suite(run, doubtful, {n for n in doubtful if own.passes[n] == rounds})
            if doubtful or run.stopped
            else None
        )

    def _in_whole_suite(self, run: SuiteRun, doubtful: list[str], pass_alone: set[str]) -> Problem | None:
        again = self._whole(self._sides[1])
        still = [name for name in self._suspects(again) if name not in self.excused]
        if not (still or again.stopped) and pass_alone.issuperset(doubtful):
            return None
        # Failing twice in the whole suite, and never alone, is a fault that depends on the order of tests.
        twice = [name for name in still if name in pass_alone]
        on_base = self._whole(self._sides[0]).failed if twice and not self._base.ended else {}
        self.excused += [name for name in twice if name in on_base]
        if faults := [name for name in twice if name not in on_base]:
            return _problem(run, faults, faults, certain=True)
        rest = [name for name in doubtful or self._suspects(run) if name not in twice]
        return _problem(run, rest, rest, certain=False) if rest else None

    @property
    def _longest(self) -> float | None:
        return self._base.slowest if self._base.ended else None

    def _whole(self, side: Side) -> SuiteRun:
        return run_suite(self._harness, side, self._scope, self._stage, self._longest)

    def _suspects(self, run: SuiteRun) -> list[str]:
        passed, base_passed = run.passed, self._base.passed
        missing = [name for name in self._base.ended if name in base_passed and name not in passed]
        found = [name for name in dict.fromkeys((*run.failed, *missing)) if name not in self._base.flaky]
        # The tests after a hang or a crash never had their turn.
        return ([name for name in found if name in run.ended] or found[:1]) if run.stopped else found

    def _retry(self, ids: list[str], *, may_hang: bool) -> tuple[_Tally, _Tally, int]:
        tallies, watch, rounds = (_Tally(), _Tally()), Stopwatch(), 0
        # Only a test that hangs or crashes may cost too much to be given all its tries.
        seconds = min(RETRY_SECONDS, self._harness.settings.timeout) if may_hang else math.inf
        while rounds < RETRIES and (not rounds or watch.seconds < seconds):
            # The order changes, or a test that fails on every second run would always fail on the same side.
            for side, tally in list(zip(self._sides, tallies, strict=True))[:: -1 if rounds % 2 else 1]:
                run = self.again(side, ids)
                tally.passes.update(run.passed)
                tally.failures.update(run.failed.keys())
            rounds += 1
        return *tallies, rounds


def _problem(run: SuiteRun, faults: list[str], suspects: list[str], *, certain: bool) -> Problem:
    first = min(faults, key=lambda name: name not in run.failed)
    failure = run.ended[first].failure if first in run.ended else None
    if failure is None and run.stopped:
        failure = Failure(run.stopped.cause, f"never reported: the candidate {run.stopped.text}", run.stopped.details)
    elif failure is None or failure.cause is Cause.SKIPPED:
        failure = Failure(
            Cause.SKIPPED, f"passed on the base, but {failure.text if failure else 'vanished or was deselected'}"
        )
    return Problem([first, *(name for name in suspects if name != first)], failure, certain)
