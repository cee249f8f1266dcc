"""The verdicts of a search: of a node, of the baseline, and of a patch that is being harvested. Pure."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from .. import units
from ..errors import NothingMeasured, UsageError
from ..measure import questions
from ..measure.contrast import Contrast
from ..measure.evidence import BASE, CANDIDATE, Benchmark, Pair
from ..measure.profiles import by_size
from ..measure.series import Allowances
from ..result import BUILT_IN_METRICS, MEMORY, SIDE_COSTS, THROUGHPUT, TIME, NotCompared
from ..settings import Settings, suggestion
from ..stats.sequential import LOOKS
from ..tree.model import ROOT
from ..worker.messages import Cause
from . import notes
from .objective import Guard, Objective, guard_name, undecided, winner
from .scopes import FailingBase, NoBenchmarksOnBase
from .suspicions import Kind, Suspicion, find_suspicions
from .verdict import Decided, Review
from .wording import largest_movement, metric_name, movement, still_open

AGAINST_BASE = (BASE, CANDIDATE)
# A node that leads by this much after its first block gets its longer run at once, which spares it a block.
CLEAR_LEAD = 0.05


class Fate(enum.Enum):
    SHOWN = enum.auto()
    RULED_OUT = enum.auto()
    OPEN = enum.auto()
    # The hold-out has no benchmark with that metric.
    NOT_MEASURED = enum.auto()


@dataclass
class SearchPolicy:
    measures_all = protects_tests = True
    gain_required = False

    def allowances(self, settings: Settings) -> Allowances:
        return Allowances(settings.guard_startup_ms, settings.guard_startup_mb, share=0.0)

    def rows_for_each_benchmark(self) -> int:
        return 1


class UnitPolicy(SearchPolicy):
    """The first gate alone."""

    def review(self, review: Review) -> Decided:
        return Decided("unchanged", "the unit tests pass")


class HarvestPolicy(SearchPolicy):
    """Both gates, and nothing measured."""

    def review(self, review: Review) -> Decided:
        _try_holdout(review)
        return Decided("unchanged", "both gates pass")


@dataclass
class BaselinePolicy(SearchPolicy):
    objective: Objective

    def review(self, review: Review) -> Decided:
        pair, benchmarks = (BASE, BASE), dev_suite(review)
        for benchmark in benchmarks:
            for failure in review.failures(benchmark).values():
                if failure.cause is not Cause.SKIPPED:
                    raise FailingBase(f"the benchmark {benchmark.test.id} {failure.text}", failure.details)
        dev = review.comparable(benchmarks)
        review.settle_rows(dev, (THROUGHPUT, MEMORY), pair)
        review.follow(dev, pair)
        review.wait()
        _report(review, self.objective, benchmarks, pair, [])
        review.require_measured(dev, pair)
        review.times = review.contrasts(dev, [TIME], pair)
        commit = review.result.base_commit[:10]
        return Decided("unchanged", f"commit {commit} passes its tests, and is recorded as the baseline")


@dataclass
class NodePolicy(SearchPolicy):
    objective: Objective
    # The names of the versions of its parent and of the best node. Either may be the base.
    parent: str
    rival: str
    # The parent was found to break a guard, or was never judged.
    parent_needs_repair: bool
    gain_required = True

    @property
    def _pairs(self) -> list[Pair]:
        return [(other, CANDIDATE) for other in dict.fromkeys((BASE, self.parent, self.rival))]

    def rows_for_each_benchmark(self) -> int:
        return len(self._pairs) * max(1, sum(metric != MEMORY for metric in self.objective.metrics))

    def review(self, review: Review) -> Decided:
        """The lines stand in the order of the table in docs/reference.md."""
        benchmarks = dev_suite(review)
        _refuse_failures(review, benchmarks)
        dev = review.comparable(benchmarks)
        guards = self._measure(review, dev)
        suspicions = find_suspicions(review, benchmarks, AGAINST_BASE)
        for suspicion in suspicions:
            if suspicion.kind is Kind.MEMORY and self.objective.primary != MEMORY:
                review.result.notes.append(f"It {suspicion.text}.")
            elif suspicion.certain:
                raise Decided("invalid", f"it {suspicion.text}")
        review.wait()

        broken = [each for each in guards if self.objective.guard(each, review.settings) is Guard.BROKEN]
        self._report(review, benchmarks, guards, broken)
        review.require_measured(dev, AGAINST_BASE)
        progress = self._advance_over_parent(review, dev, broken)
        review.times = review.contrasts(dev, [TIME], (self.parent, CANDIDATE))
        review.await_holdout_tests()
        if broken:
            _try_holdout(review)
            return Decided("tradeoff", f"{progress}, but it breaks a guard: {_largest(review, broken)}")
        self._require_guards_answered(review, guards)
        for doubt in (each for each in suspicions if not each.certain):
            return Decided("inconclusive", f"it {doubt.text}")

        means = self._means(review, dev, self.rival)
        if not (win := winner(means)):
            _require_decided(means, self.rival)
            _try_holdout(review)
            return Decided("improved", f"{progress}, but it does not beat the best node, {_id(self.rival)}")
        self._follow_longer(review, dev)
        agreement = self._confirm_on_holdout(review, dev, win)
        return Decided("accepted", f"{_gain(win)}, no guard is broken, and {agreement}")

    def _measure(self, review: Review, dev: list[Benchmark]) -> list[Contrast]:
        """Asks for all that the lines below need, so that it shares blocks. Returns what the guards watch."""
        review.settle_rows(dev, self.objective.metrics, AGAINST_BASE)
        review.settle_rows(dev, (THROUGHPUT, MEMORY), AGAINST_BASE, only_essential=True)
        means = {other: self._means(review, dev, other) for other, _ in self._pairs}
        leads = any(each and each.cost.center < -CLEAR_LEAD for each in means[self.rival][:1])
        for pair in self._pairs:
            is_first = not any(review.analysis.reader(each, pair).long_runs for each in dev)
            review.follow(dev, pair, longer=leads and is_first)
        return self._guards(review, dev, AGAINST_BASE)

    def _means(self, review: Review, benchmarks: list[Benchmark], other: str) -> list[Contrast | None]:
        return [review.settle_overall(benchmarks, metric, (other, CANDIDATE)) for metric in self.objective.metrics]

    def _guards(self, review: Review, benchmarks: list[Benchmark], pair: Pair) -> list[Contrast]:
        rows = review.contrasts(benchmarks, self.objective.metrics, pair)
        for contrast in rows:
            if self.objective.guard(contrast, review.settings) is Guard.OPEN and len(contrast.samples) >= LOOKS[0]:
                review.ask(questions.go_on_with(review.analysis, contrast, decisive=True))
        return rows + review.side_costs(benchmarks, pair, gains_too=False)

    def _require_guards_answered(self, review: Review, guards: list[Contrast]) -> None:
        for contrast in guards:
            if self.objective.guard(contrast, review.settings) is Guard.OPEN:
                subject = "the hold-out" if contrast.benchmarks[0].test.holdout else still_open(contrast.as_row())
                raise Decided("inconclusive", f"the budget ended while a guard might still be broken: {subject}")

    def _report(
        self, review: Review, benchmarks: list[Benchmark], guards: list[Contrast], broken: list[Contrast]
    ) -> None:
        dev, result = review.comparable(benchmarks), review.result
        _report(review, self.objective, benchmarks, AGAINST_BASE, [c for c in guards if c.metric in SIDE_COSTS])
        result.broken_guards = list(map(guard_name, broken))
        metrics = review.shown_metrics(dev, self.objective.metrics)
        for pair in self._pairs[1:]:
            means = (review.analysis.overall(dev, metric, pair) for metric in metrics)
            result.head_to_head[pair[0]] = [each.as_row() for each in means if each]
        steps = review.contrasts(dev, metrics, (self.parent, CANDIDATE))
        changed = [each for each in steps if each.change in ("better", "worse")]
        review.changes = [each for each in broken if each.metric in SIDE_COSTS] + by_size(changed)

    def _advance_over_parent(self, review: Review, dev: list[Benchmark], broken: list[Contrast]) -> str:
        """How it beats or repairs its parent. If it does neither, that is its verdict."""
        means, name = self._means(review, dev, self.parent), _name(self.parent)
        if win := winner(means):
            return _gain(win)
        inherited = self._broken_by_parent(review, dev)
        own = set(map(guard_name, broken))
        repairs = [self._step(review, each) for each in inherited if guard_name(each) not in own]
        breaks = [self._step(review, each) for each in broken if guard_name(each) not in map(guard_name, inherited)]
        review.wait()
        for repair in (each for each in repairs if each.change == "better"):
            return f"it repairs {name}: {movement(repair.as_row())}"
        if means[0] and means[0].change == "worse":
            raise Decided("regressed", _gain(means[0]))
        if worse := [each for each in breaks if each.change == "worse"]:
            raise Decided("regressed", f"it gains nothing, and {_largest(review, worse)} against {name}")
        _require_decided(means, self.parent)
        metrics = " or ".join(map(metric_name, self.objective.metrics))
        raise Decided("unchanged", f"it does not beat {name} on {metrics}")

    def _broken_by_parent(self, review: Review, dev: list[Benchmark]) -> list[Contrast]:
        if self.parent == BASE or not self.parent_needs_repair:
            return []
        pair = (BASE, self.parent)
        review.settle_rows(dev, self.objective.metrics, pair)
        guards = self._guards(review, dev, pair)
        return [each for each in guards if self.objective.guard(each, review.settings) is Guard.BROKEN]

    def _step(self, review: Review, guard: Contrast) -> Contrast:
        """The same row, from the parent to the candidate."""
        pair = (self.parent, CANDIDATE)
        review.settle_rows(guard.benchmarks, [guard.metric], pair)
        return review.analysis.contrast(guard.benchmarks[0], guard.metric, pair) or guard

    def _follow_longer(self, review: Review, dev: list[Benchmark]) -> None:
        for other in (BASE, self.rival):
            review.follow(dev, (other, CANDIDATE), longer=True)
        review.wait()
        if any(review.analysis.reader(each, AGAINST_BASE).lacks_long_run(review.longer_seconds) for each in dev):
            raise Decided("inconclusive", "the budget ended before the long run that a new best node needs")

    def _confirm_on_holdout(self, review: Review, dev: list[Benchmark], win: Contrast) -> str:
        """How the hold-out agrees. If it does not, that is the verdict."""
        benchmarks, result, pair = _holdout_suite(review), review.result, (self.rival, CANDIDATE)
        _refuse_failures(review, benchmarks)
        holdout = review.comparable(benchmarks)
        review.settle_rows(holdout, self.objective.metrics, AGAINST_BASE)
        review.follow(holdout, AGAINST_BASE)
        guards = self._guards(review, holdout, AGAINST_BASE)
        # Its lead over the best node decides the title. Only its own gain can be overfit.
        claim, fate = win, _fate_on_holdout(review, holdout, win)
        if (has_lost := fate is Fate.RULED_OUT) and (own := self._own_gain(review, dev)):
            claim, fate = own, _fate_on_holdout(review, holdout, own)
        suspicions = [each for each in find_suspicions(review, benchmarks, AGAINST_BASE) if each.certain]
        review.wait()

        _pass_holdout(review, holdout)
        primary = review.analysis.overall(holdout, self.objective.primary, pair)
        result.holdout_ratio = primary.as_row().ratio if primary else None
        for suspicion in (each for each in suspicions if each.kind is not Kind.MEMORY):
            _overfit(review, f"it {_secret_kind(suspicion)} on the hold-out", suspicion.text)
        if broken := [each for each in guards if self.objective.guard(each, review.settings) is Guard.BROKEN]:
            _overfit(review, "a guard breaks on the hold-out's benchmarks", _listed(broken))
        if fate is Fate.RULED_OUT:
            evidence = _listed(review.contrasts(holdout, [claim.metric], claim.pair))
            _overfit(review, "the hold-out's benchmarks show no gain, and rule out half of the one measured", evidence)
        is_open = any(self.objective.guard(each, review.settings) is Guard.OPEN for each in guards)
        is_unmeasured = any(
            review.analysis.reader(each, pair).lacks_long_run(review.settings.long_run) for each in holdout
        )
        if is_open or is_unmeasured or fate is Fate.OPEN:
            result.gates.holdout = "not_run"
            raise Decided("inconclusive", "the budget ended before the hold-out showed or ruled out the gain")
        if has_lost:
            reason = f"{_gain(claim)}, but on the hold-out it does not beat the best node, {_id(self.rival)}"
            raise Decided("improved", reason)
        if result.gates.holdout == "absent":
            return "there is no hold-out to confirm it"
        if benchmarks and fate is Fate.NOT_MEASURED:
            return f"the hold-out passes, though its benchmarks do not measure {metric_name(win.metric)}"
        return "the hold-out agrees"

    def _own_gain(self, review: Review, dev: list[Benchmark]) -> Contrast | None:
        """Over its parent. A repair has only what it keeps of its line's gain over the baseline."""
        return winner(self._means(review, dev, self.parent)) or winner(self._means(review, dev, BASE))


def _fate_on_holdout(review: Review, holdout: list[Benchmark], claim: Contrast) -> Fate:
    """Whether the hold-out shows a gain that the benchmarks did, or rules out half of it. Asks until it can tell."""
    review.follow(holdout, claim.pair)
    gain = review.analysis.overall(holdout, claim.metric, claim.pair)
    if not gain or len(gain.samples) < LOOKS[0]:
        review.settle_overall(holdout, claim.metric, claim.pair)
    if not gain:
        has_blocks = all(review.analysis.reader(each, claim.pair).samples for each in holdout)
        return Fate.NOT_MEASURED if has_blocks else Fate.OPEN
    if gain.change == "better":
        return Fate.SHOWN
    if gain.cost.low > claim.cost.center / 2:
        return Fate.RULED_OUT
    review.ask(questions.go_on_with(review.analysis, gain, decisive=True))
    return Fate.OPEN


def dev_suite(review: Review) -> list[Benchmark]:
    if found := [each for each in review.facts.benchmarks if not each.test.holdout]:
        return found
    raise NoBenchmarksOnBase(review.result.base_commit)


def _holdout_suite(review: Review) -> list[Benchmark]:
    return [each for each in review.facts.benchmarks if each.test.holdout]


def _report(
    review: Review, objective: Objective, benchmarks: list[Benchmark], pair: Pair, more: list[Contrast]
) -> None:
    dev, result = review.comparable(benchmarks), review.result
    for benchmark in benchmarks:
        failures = list(review.failures(benchmark).values())
        result.not_compared += [NotCompared(benchmark.test.id, f"It {each.text}.") for each in failures[:1]]
    notes.add_to(review, benchmarks, pair)
    if not dev:
        raise NothingMeasured(
            f"No benchmark could be measured. {result.not_compared[0].benchmark}: {result.not_compared[0].reason}"
        )
    metrics = review.shown_metrics(dev, objective.metrics)
    for metric in objective.metrics:
        if metric not in metrics and not review.unmeasured(dev, pair):
            hint = suggestion(metric, (*metrics, *BUILT_IN_METRICS))
            raise UsageError(f"The tree's metric {metric!r} is not built in, and no benchmark records it.{hint}")
    result.comparisons = [review.as_row(each) for each in (*review.contrasts(dev, metrics, pair), *more)]
    result.overall = [each.as_row() for metric in metrics if (each := review.analysis.overall(dev, metric, pair))]


def _refuse_failures(review: Review, benchmarks: list[Benchmark]) -> None:
    for benchmark in benchmarks:
        failures, is_secret = review.failures(benchmark), benchmark.test.holdout
        for version, failure in sorted(failures.items(), key=lambda each: each[0] == CANDIDATE):
            if failure.cause is Cause.SKIPPED and (version != CANDIDATE or BASE in failures):
                continue
            what, details = f"{benchmark.test.id} {failure.text}", failure.details
            if version == CANDIDATE and is_secret:
                _overfit(review, "a hold-out benchmark fails", f"{what}\n{details}")
            if version == CANDIDATE:
                review.result.gates.unit = "failed"
                raise Decided("failed", f"the benchmark {what}", details)
            if is_secret:
                review.result.gates.holdout = "not_run"
                reason = f"a hold-out benchmark fails on {_name(version)} too"
                raise Decided("inconclusive", reason, secret=f"{what}\n{details}")
            raise Decided("inconclusive", f"the candidate is not to blame: on {_name(version)}, {what}", details)


def _try_holdout(review: Review) -> None:
    review.await_holdout_tests()
    benchmarks = _holdout_suite(review)
    _refuse_failures(review, benchmarks)
    review.try_once(benchmarks, AGAINST_BASE)
    review.wait()
    _pass_holdout(review, review.comparable(benchmarks))


def _pass_holdout(review: Review, benchmarks: list[Benchmark]) -> None:
    if review.result.gates.holdout != "passed":
        review.result.gates.holdout = "passed" if benchmarks else "absent"


def _overfit(review: Review, kind: str, evidence: str) -> NoReturn:
    review.result.gates.holdout = "failed"
    raise Decided("overfit", kind, secret=evidence)


def _secret_kind(suspicion: Suspicion) -> str:
    return "returns something else" if suspicion.kind is Kind.RESULT else "games the measurement"


def _require_decided(means: list[Contrast | None], other: str) -> None:
    if mean := undecided(means):
        open_question = f"{still_open(mean.as_row())} against {_name(other)}"
        raise Decided("inconclusive", f"the budget ended before it was clear whether it gains: {open_question}")


def _gain(mean: Contrast) -> str:
    row, other = mean.as_row(), _name(mean.pair[0])
    if min(row.base, row.candidate) <= 0:
        return f"{movement(row)} against {other}"
    return units.than(units.gain(row.ratio, row.metric), other)


def _largest(review: Review, contrasts: Sequence[Contrast]) -> str:
    return largest_movement([review.as_row(each) for each in contrasts])


def _listed(contrasts: Sequence[Contrast]) -> str:
    return "\n".join(movement(each.as_row()) for each in contrasts)


def _id(version: str) -> str:
    return ROOT if version == BASE else version


def _name(version: str) -> str:
    return "the baseline" if version == BASE else version
