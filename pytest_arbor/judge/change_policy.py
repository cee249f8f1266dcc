"""What to measure of a change without a tree: `--arbor` and `--arbor-gate`. Pure."""

import fnmatch
from dataclasses import dataclass, replace

import msgspec

from ..errors import NothingMeasured
from ..measure import questions
from ..measure.contrast import Contrast
from ..measure.evidence import BASE, CANDIDATE, Benchmark, Edition, Pair
from ..measure.profiles import by_size
from ..measure.series import Allowances
from ..result import MEMORY, SIDE_COSTS, THROUGHPUT, Comparison, Shard
from ..settings import Settings
from . import notes, shards
from .change_verdict import DECIDING_METRICS, decide, is_regression
from .cost_limit import CostLimit
from .editions import Editions
from .reach import set_aside_unreached
from .scopes import NO_BENCHMARKS
from .suspicions import Kind, find_suspicions
from .verdict import Decided, Review

STARTUP_SHARE = 0.1
_MAIN_METRICS = (THROUGHPUT, MEMORY)


@dataclass
class ChangePolicy:
    # What `--arbor-gate` names. Without it there is no hold-out.
    ref: str | None = None
    allowed: tuple[str, ...] = ()
    gain_required: bool = False
    # In place of the setting.
    fail_over: float | None = None
    shard: Shard | None = None
    runs_unit_tests: bool = True
    measures_all: bool = False
    protects_tests = False

    def allowances(self, settings: Settings) -> Allowances:
        return Allowances(settings.startup_ms, settings.startup_mb, STARTUP_SHARE)

    def rows_for_each_benchmark(self) -> int:
        return 1

    def review(self, review: Review) -> Decided:
        if self.ref:
            review.await_holdout_tests()
        facts, result = review.facts, review.result
        if not facts.benchmarks:
            raise NothingMeasured(NO_BENCHMARKS)
        result.fail_over = self.fail_over or review.settings.fail_over
        pair, limit = (BASE, BASE if result.measured_alone else CANDIDATE), CostLimit(result.fail_over)
        own = shards.share_of(self.shard, facts.benchmarks) if self.shard else facts.benchmarks
        review.analysis.shards = self.shard.count if self.shard else 1
        chosen = Editions(review, pair, lambda name: bool(self._waivers(name))).choose(own)
        chosen = set_aside_unreached(review, chosen)
        measured = review.comparable(chosen)
        main = self._settle(review, measured, pair, limit)
        review.follow(measured, pair)
        side_costs = review.side_costs(measured, pair, gains_too=True)
        suspicions = find_suspicions(review, chosen, pair)
        for suspicion in (each for each in suspicions if each.kind is Kind.INSTRUMENTS):
            return Decided("failed", f"it {suspicion.text}")
        review.wait()

        self._add_notes(review, chosen, pair)
        result.notes += [f"The candidate {each.text}." for each in suspicions]
        recorded = [metric for metric in review.shown_metrics(measured) if metric not in _MAIN_METRICS]
        contrasts = main + review.contrasts(measured, recorded, pair) + side_costs
        result.comparisons = [self._row(review, each, limit) for each in contrasts]
        review.changes = _worst_first(contrasts, result.comparisons)
        caveats = notes.doubts_about_reach(facts, pair)
        if self.shard:
            unreached = notes.doubts_about_reach(replace(facts, shared_modules=frozenset()), pair)
            caveats = caveats.removeprefix(unreached)  # Another shard may reach the change.
            suite = shards.digest(shards.ids_of(facts.benchmarks))
            result.shard = msgspec.structs.replace(self.shard, benchmarks=suite, unreached=unreached, shared=caveats)
        return decide(result, self.ref or "HEAD", caveats, gain_required=self.gain_required)

    def _settle(self, review: Review, measured: list[Benchmark], pair: Pair, limit: CostLimit) -> list[Contrast]:
        """Each benchmark's time and memory. Asks for the blocks that they lack."""
        contrasts = review.contrasts(measured, _MAIN_METRICS, pair)
        found = {(each.benchmarks[0], each.metric): each for each in contrasts}
        for metric in _MAIN_METRICS:
            for benchmark in measured:
                contrast = found.get((benchmark, metric))
                wanted = questions.to_settle(review.analysis, [benchmark], metric, pair, contrast)
                review.ask(limit.adjust(wanted, review.analysis, contrast) if contrast else wanted)
                if self.gain_required:  # It is not enough to know that the cost is small.
                    review.ask(wanted)
        return contrasts

    def _row(self, review: Review, contrast: Contrast, limit: CostLimit) -> Comparison:
        row = review.as_row(contrast)
        row.waived = bool(self._waivers(row.benchmark)) and row.change in ("worse", "unresolved")
        row.each_its_own = contrast.benchmarks[0].edition is Edition.EACH_ITS_OWN
        if row.metric in DECIDING_METRICS:
            limit.mark(row, contrast)
        return row

    def _add_notes(self, review: Review, chosen: list[Benchmark], pair: Pair) -> None:
        result = review.result
        notes.add_to(review, chosen, pair)
        unmeasured = {each.test.id for each in review.unmeasured(review.comparable(chosen), pair)}
        for omitted in (each for each in result.not_compared if each.benchmark in unmeasured):
            omitted.kind, omitted.waived = "budget", bool(self._waivers(omitted.benchmark))
        used = {pattern for each in review.facts.benchmarks for pattern in self._waivers(each.test.id)}
        result.notes += [f"--arbor-allow {each} matches no benchmark." for each in self.allowed if each not in used]

    def _waivers(self, benchmark: str) -> list[str]:
        return [each for each in self.allowed if each in benchmark or fnmatch.fnmatchcase(benchmark, f"*{each}")]


def _worst_first(contrasts: list[Contrast], rows: list[Comparison]) -> list[Contrast]:
    failing = {(row.benchmark, row.metric) for row in rows if is_regression(row)}
    changes = [each for each in contrasts if each.metric in DECIDING_METRICS and each.change in ("better", "worse")]

    def rank(each: Contrast) -> tuple[bool, bool, bool]:
        fails = (each.benchmarks[0].test.id, each.metric) in failing
        return not fails, each.change != "worse", each.metric in SIDE_COSTS[1:]

    return sorted(by_size(changes), key=rank)
