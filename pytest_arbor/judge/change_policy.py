"""The verdict on a change without a tree: `--arbor` and `--arbor-gate`. Pure."""

import fnmatch
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from ..errors import NothingMeasured
from ..measure.contrast import Contrast
from ..measure.evidence import BASE, CANDIDATE, Benchmark, Edition, Pair
from ..measure.profiles import by_size
from ..measure.questions import may_hide_a_regression
from ..measure.series import Allowances
from ..result import MEMORY, SIDE_COSTS, THROUGHPUT, Comparison, NotCompared
from ..settings import Settings
from ..worker.messages import Cause
from . import notes
from .scopes import NO_BENCHMARKS
from .suspicions import Kind, find_suspicions
from .verdict import Decided, Review
from .wording import and_more, largest_movement, movement, short, still_open

DECIDING_METRICS = (THROUGHPUT, MEMORY, *SIDE_COSTS)
STARTUP_SHARE = 0.1
_SUBSTITUTES = {
    Edition.CANDIDATE: "the candidate's version was measured",
    Edition.EACH_ITS_OWN: "each side ran its own",
}


@dataclass
class ChangePolicy:
    # What `--arbor-gate` names. Without it there is no hold-out.
    ref: str | None = None
    allowed: tuple[str, ...] = ()
    gain_required: bool = False
    protects_tests = False

    def allowances(self, settings: Settings) -> Allowances:
        return Allowances(settings.startup_ms, settings.startup_mb, STARTUP_SHARE)

    def rows_for_each_benchmark(self) -> int:
        return 1

    def review(self, review: Review) -> Decided:
        if self.ref:
            review.await_holdout_tests()
        if not review.facts.benchmarks:
            raise NothingMeasured(NO_BENCHMARKS)
        pair = (BASE, BASE if review.result.measured_alone else CANDIDATE)
        chosen = self._choose_editions(review, pair)
        measured = review.comparable(chosen)
        review.settle_rows(measured, (THROUGHPUT, MEMORY), pair)
        review.follow(measured, pair)
        side_costs = review.side_costs(measured, pair, gains_too=True)
        suspicions = find_suspicions(review, chosen, pair)
        for suspicion in (each for each in suspicions if each.kind is Kind.INSTRUMENTS):
            return Decided("failed", f"it {suspicion.text}")
        review.wait()

        result = review.result
        notes.add_to(review, chosen, pair)
        result.notes += [f"The candidate {each.text}." for each in suspicions]
        if not measured:
            last = result.not_compared[-1]
            raise NothingMeasured(f"No benchmark could be compared. {last.benchmark}: {last.reason}")
        contrasts = review.contrasts(measured, review.shown_metrics(measured), pair) + side_costs
        result.comparisons = [review.as_row(each) for each in contrasts]
        self._waive(review)
        rows = [(c, row) for c, row in zip(contrasts, result.comparisons, strict=True) if c.metric in DECIDING_METRICS]
        review.changes = _worst_first([c for c, _ in rows if c.change in ("better", "worse")])
        return self._decide(review, measured, pair, rows)

    def _decide(
        self, review: Review, measured: list[Benchmark], pair: Pair, rows: list[tuple[Contrast, Comparison]]
    ) -> Decided:
        def where(wanted: Callable[[Comparison], object]) -> list[Comparison]:
            return [row for _, row in rows if wanted(row)]

        if worse := where(is_regression):
            return Decided("regressed", largest_movement(worse))
        review.require_measured(measured, pair)
        if review.result.measured_alone:
            return Decided("unchanged", f"nothing differs from {self.ref or 'HEAD'}, so it was measured alone")
        for row in (row for contrast, row in rows if may_hide_a_regression(contrast) and not row.waived):
            return Decided("inconclusive", f"the budget ended while a regression was still possible: {still_open(row)}")
        waived, not_compared = where(lambda row: row.waived and row.change == "worse"), review.result.not_compared
        rest = "".join(f"; {movement(row)}" for row in where(lambda row: row.repaid_after_calls)[:1])
        rest += f"; waived: {largest_movement(waived)}" if waived else ""
        rest += f"; {len(not_compared)} not compared" if not_compared else ""
        rest += notes.doubts_about_reach(review.facts, pair)
        none = f"no {'other ' * bool(waived)}benchmark"
        if better := where(lambda row: row.change == "better"):
            return Decided("improved", f"{largest_movement(better)}, and {none} is worse{rest}")
        return Decided(
            "unchanged", f"{none}'s time or memory changed{rest}{'; a gain was required' * self.gain_required}"
        )

    def _choose_editions(self, review: Review, pair: Pair) -> list[Benchmark]:
        """For each id, the first edition that runs on both sides. The base's is first, so no edit hides a cost."""
        editions: dict[str, list[Benchmark]] = defaultdict(list)
        for benchmark in review.facts.benchmarks:
            editions[benchmark.test.id].append(benchmark)
        chosen = []
        replaced: dict[Edition, list[str]] = defaultdict(list)
        for name, options in editions.items():
            for benchmark in options:
                if not self._has_failed(review, benchmark, pair):
                    chosen.append(benchmark)
                    replaced[benchmark.edition] += [name] * (benchmark is not options[0])
                    break
            else:
                self._give_up(review, options[-1], pair)
                continue
            # Measured as the base wrote it, it must still pass as the candidate wrote it.
            is_edited = benchmark is options[0] and len(options) > 1 and notes.is_edited(review.facts, benchmark)
            if is_edited and not self._has_failed(review, options[1], pair):
                review.try_once(options[1:2], pair[1:])
        for edition, names in replaced.items():
            review.result.notes += [
                f"The base's version of {short(name)}{and_more(len(names))} does not run on both sides, so "
                f"{_SUBSTITUTES[edition]}."
                for name in names[:1]
            ]
        return chosen

    def _has_failed(self, review: Review, benchmark: Benchmark, pair: Pair) -> bool:
        """Whether this edition was given up. Raises the verdict if the change is to blame."""
        failures, test = review.failures(benchmark), benchmark.test
        own = failures.get(pair[1])
        if own and own.cause is not Cause.SKIPPED:
            if benchmark.edition is not Edition.BASE or not review.facts.edited_tests:
                setattr(review.result.gates, "holdout" if test.holdout else "unit", "failed")
                raise Decided("failed", f"the benchmark {test.id} {own.text}", own.details)
            # Such a failure is a cost, and no sign of a changed API.
            if own.cause in (Cause.HUNG, Cause.OVER_MEMORY) and BASE not in failures and not self._waivers(test.id):
                raise Decided("regressed", f"on the candidate, the base's {test.id} {own.text}")
        return bool(failures)

    def _give_up(self, review: Review, benchmark: Benchmark, pair: Pair) -> None:
        failures, name = review.failures(benchmark), benchmark.test.id
        version, failure = min(failures.items())
        if (
            version != BASE
            and failure.cause is Cause.SKIPPED
            and benchmark.edition is not Edition.CANDIDATE
            and not self._waivers(name)
        ):
            raise Decided("failed", f"the benchmark {name} runs on the base, but on the candidate it {failure.text}")
        reason = f"On the {'base' if version == BASE else 'candidate'}, it {failure.text}."
        review.result.not_compared.append(NotCompared(name, reason))

    def _waivers(self, benchmark: str) -> list[str]:
        return [each for each in self.allowed if each in benchmark or fnmatch.fnmatchcase(benchmark, f"*{each}")]

    def _waive(self, review: Review) -> None:
        result = review.result
        for row in result.comparisons:
            row.waived = bool(self._waivers(row.benchmark)) and row.change in ("worse", "unresolved")
        used = {pattern for each in review.facts.benchmarks for pattern in self._waivers(each.test.id)}
        result.notes += [f"--arbor-allow {each} matches no benchmark." for each in self.allowed if each not in used]


def is_regression(row: Comparison) -> bool:
    return row.metric in DECIDING_METRICS and row.change == "worse" and not (row.waived or row.repaid_after_calls)


def _worst_first(changes: list[Contrast]) -> list[Contrast]:
    return sorted(by_size(changes), key=lambda each: (each.change != "worse", each.metric in SIDE_COSTS[1:]))
