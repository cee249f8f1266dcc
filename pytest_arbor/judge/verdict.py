"""From the facts and a policy to a verdict, or to the questions that are still open. Pure."""

import copy
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from ..errors import MachineFault
from ..measure import questions
from ..measure.analysis import Analysis
from ..measure.contrast import Contrast
from ..measure.evidence import Benchmark, Evidence, Pair
from ..measure.planner import Kind, Need, Question
from ..measure.series import Allowances
from ..result import (
    BUILT_IN_METRICS,
    FIRST_CALL,
    KEPT_MEMORY,
    MEMORY,
    SIDE_COSTS,
    STARTUP_TIME,
    THROUGHPUT,
    TIME,
    Comparison,
    Result,
    Verdict,
)
from ..settings import Settings
from ..stats.sequential import LOOKS
from ..worker.messages import Cause, Failure
from ..workspace.tripwires import Edits
from .wording import sentence, short

# A node is followed this many times as long before it is accepted, and so is memory that seems to leak.
LONGER = 4
# A one-off cost that faster calls repay within this many seconds does not fail the gate.
REPAID_WITHIN_SECONDS = 10


class Decided(Exception):
    """The first line that fits is the verdict, so whatever finds it ends the judgement."""

    def __init__(self, verdict: Verdict, reason: str, details: str = "", *, secret: str = "") -> None:
        """`secret` is evidence from a node's hold-out, which goes only to a log for a person."""
        super().__init__(reason)
        self.verdict: Verdict = verdict
        self.reason = sentence(reason)
        self.details = details
        self.secret = secret


class _StillOpen(Exception):
    pass


@dataclass(frozen=True)
class Facts:
    settings: Settings
    # What the gates have found so far.
    result: Result
    benchmarks: tuple[Benchmark, ...]
    evidence: Evidence
    # The questions for which the budget has no more blocks.
    closed: frozenset[Kind] = frozenset()
    holdout_tests_ran: bool = False
    # The candidate's files; the changed ones that are tests, and those that are not; the user's, which sides share.
    own_files: frozenset[str] = frozenset()
    edited_tests: frozenset[str] = frozenset()
    changed_sources: tuple[str, ...] = ()
    shared_modules: frozenset[str] = frozenset()
    # Without them, every benchmark is measured.
    edits: Edits | None = None


class Policy(Protocol):
    """What a kind of judgement asks of the facts."""

    # The candidate must not touch what judges it, must pass what the base passes, and learns nothing of the hold-out.
    protects_tests: bool
    gain_required: bool
    # Also the benchmarks that run none of the change.
    measures_all: bool

    def allowances(self, settings: Settings) -> Allowances: ...

    def rows_for_each_benchmark(self) -> int:
        """Of one metric, among those that could raise an alarm."""

    def review(self, review: Review) -> Decided:
        """Returns or raises the verdict, unless `review.wait` finds a question open."""


class Review:
    """One reading of the facts. It ends with a `decision`, or with what must be found out first."""

    def __init__(self, facts: Facts, policy: Policy) -> None:
        self.facts, self.settings = facts, facts.settings
        self.distrusts_gains = policy.protects_tests
        self.longer_seconds = facts.settings.long_run * LONGER
        self.result = copy.deepcopy(facts.result)
        family = (len({each.test.id for each in facts.benchmarks}) + 1) * policy.rows_for_each_benchmark()
        allowances = policy.allowances(facts.settings)
        closed = {kind.holdout for kind in facts.closed}
        self.analysis = Analysis(facts.evidence, facts.benchmarks, facts.settings.threshold, allowances, family, closed)
        self.questions: list[Question] = []
        self.wants_holdout_tests = False
        self.decision: Decided | None = None
        # To be profiled afterwards: changes, or else the time of each benchmark, for its hot spots.
        self.changes: list[Contrast] = []
        self.times: list[Contrast] = []
        try:
            self.decision = policy.review(self)
        except Decided as decision:
            self.decision = decision
        except _StillOpen:
            pass

    def ask(self, wanted: Iterable[Question]) -> None:
        for question in wanted:
            affordable = tuple(each for each in question.benchmarks if not self.is_over_budget(each))
            if question.need is Need.RUN or (affordable and question.kind not in self.facts.closed):
                self.questions.append(replace(question, benchmarks=affordable or question.benchmarks))

    def is_over_budget(self, benchmark: Benchmark) -> bool:
        return self.facts.evidence.of(benchmark).has_met(Cause.OVER_BUDGET)

    def wait(self) -> None:
        if self.questions:
            raise _StillOpen

    def await_holdout_tests(self) -> None:
        self.wait()
        if not self.facts.holdout_tests_ran:
            self.wants_holdout_tests = True
            raise _StillOpen

    def failures(self, benchmark: Benchmark) -> dict[str, Failure]:
        """How each version failed, if the benchmark was given up."""
        found = self.facts.evidence.of(benchmark).final_failures
        for failure in found.values():
            if failure.cause is Cause.MACHINE:
                raise MachineFault(f"a benchmark {failure.text}")
        return found

    def try_once(self, benchmarks: Iterable[Benchmark], versions: Sequence[str]) -> None:
        """Run benchmarks whose timings are not needed, because they may assert on results."""
        for benchmark in benchmarks:
            history = self.facts.evidence.of(benchmark)
            has_passed = any(not entry.failures for entry in history.entries)
            if not (has_passed or history.final_failures):
                self.ask([Question((benchmark,), tuple(versions), Need.RUN)])

    def comparable(self, benchmarks: Iterable[Benchmark]) -> list[Benchmark]:
        return [each for each in benchmarks if self.facts.evidence.of(each).is_comparable]

    def settle_rows(
        self, benchmarks: Sequence[Benchmark], metrics: Iterable[str], pair: Pair, *, only_essential: bool = False
    ) -> None:
        for metric in metrics:
            for each in benchmarks:
                contrast = self.analysis.contrast(each, metric, pair)
                wanted = questions.to_settle(self.analysis, [each], metric, pair, contrast)
                self.ask(question for question in wanted if question.essential or not only_essential)

    def settle_overall(self, benchmarks: Sequence[Benchmark], metric: str, pair: Pair) -> Contrast | None:
        contrast = self.analysis.overall(benchmarks, metric, pair)
        if weighted := [each for each in benchmarks if each.test.weight]:
            self.ask(
                questions.to_settle(
                    self.analysis, contrast.benchmarks if contrast else weighted, metric, pair, contrast
                )
            )
        return contrast

    def follow(self, benchmarks: Iterable[Benchmark], pair: Pair, *, longer: bool = False) -> None:
        """Ask for each benchmark's long run."""
        for each in benchmarks:
            seconds = self.longer_seconds if longer else self.settings.long_run
            if self.analysis.reader(each, pair).lacks_long_run(seconds):
                self.ask([Question((each,), pair, Need.LONG_RUN, long_seconds=seconds)])

    def side_costs(self, benchmarks: Iterable[Benchmark], pair: Pair, *, gains_too: bool) -> list[Contrast]:
        """Those that come near their allowance. Asks for what it takes to settle them."""
        found = (self.analysis.contrast(each, metric, pair) for each in benchmarks for metric in SIDE_COSTS)
        near = [c for c in found if c and questions.is_suspicious(c) and (gains_too or c.estimate.center > 0)]
        for contrast in (each for each in near if not each.is_settled):
            # A cache that is still filling grows as a leak does, but not for as long.
            may_level_off = contrast.metric == KEPT_MEMORY and abs(contrast.difference) < self.settings.startup_mb
            if may_level_off and self.analysis.reader(contrast.benchmarks[0], pair).lacks_long_run(self.longer_seconds):
                self.follow(contrast.benchmarks, pair, longer=True)
            else:
                self.ask(questions.go_on_with(self.analysis, contrast))
        return near

    def contrasts(self, benchmarks: Iterable[Benchmark], metrics: Sequence[str], pair: Pair) -> list[Contrast]:
        found = (self.analysis.contrast(each, metric, pair) for each in benchmarks for metric in metrics)
        return [each for each in found if each]

    def shown_metrics(self, benchmarks: Iterable[Benchmark], wanted: Collection[str] = ()) -> list[str]:
        recorded = (name for b in benchmarks for each in self.facts.evidence.of(b).readings for name in each.recorded)
        return list(
            dict.fromkeys((THROUGHPUT, MEMORY, *(each for each in wanted if each in BUILT_IN_METRICS), *recorded))
        )

    def as_row(self, contrast: Contrast) -> Comparison:
        row, time = contrast.as_row(), self.analysis.contrast(contrast.benchmarks[0], TIME, contrast.pair)
        if row.metric in (STARTUP_TIME, FIRST_CALL) and row.change == "worse" and time and time.change == "better":
            calls = math.ceil(contrast.difference / -time.difference)
            row.repaid_after_calls = (
                calls if calls * (time.base + time.difference) <= REPAID_WITHIN_SECONDS * 1e3 else None
            )
        return row

    def unmeasured(self, benchmarks: Iterable[Benchmark], pair: Pair) -> list[Benchmark]:
        """Those that the budget did not give the blocks that every verdict needs."""
        least = questions.FEW_BLOCKS if pair[0] == pair[1] else LOOKS[0]

        def lacks_blocks(benchmark: Benchmark) -> bool:
            reader = self.analysis.reader(benchmark, pair)
            return (
                len(reader.samples) < least or not reader.peaks.values or reader.lacks_long_run(self.settings.long_run)
            )

        return list(filter(lacks_blocks, benchmarks))

    def require_measured(self, benchmarks: Iterable[Benchmark], pair: Pair) -> None:
        for benchmark in self.unmeasured(benchmarks, pair):
            name = "the hold-out" if benchmark.test.holdout else short(benchmark.test.id)
            raise Decided("inconclusive", f"the budget ended before {name} was measured")
