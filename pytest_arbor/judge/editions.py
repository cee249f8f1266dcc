"""Chooses whose version of each benchmark both sides run, and says who is to blame where none will do. Pure."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from ..measure.evidence import BASE, Benchmark, Edition, Pair
from ..result import NotCompared, Omission
from ..worker.messages import Cause
from . import notes
from .verdict import Decided, Review
from .wording import and_more, short

_SUBSTITUTES = {
    Edition.CANDIDATE: "the candidate's version was measured",
    Edition.EACH_ITS_OWN: "each side ran its own",
}


class Editions:
    def __init__(self, review: Review, pair: Pair, is_waived: Callable[[str], bool]) -> None:
        self._review, self._pair, self._is_waived = review, pair, is_waived
        self._replaced: dict[Edition, list[str]] = defaultdict(list)

    def choose(self, benchmarks: Sequence[Benchmark]) -> list[Benchmark]:
        """For each id, the first edition that runs on both sides. The base's is first, so no edit hides a cost."""
        editions: dict[str, list[Benchmark]] = defaultdict(list)
        for benchmark in benchmarks:
            editions[benchmark.test.id].append(benchmark)
        chosen = [each for options in editions.values() if (each := self._choose_among(options))]
        self._review.result.notes += [
            f"The base's version of {short(names[0])}{and_more(len(names))} does not run on both sides, so "
            f"{_SUBSTITUTES[edition]}."
            for edition, names in self._replaced.items()
        ]
        return chosen

    def _choose_among(self, options: list[Benchmark]) -> Benchmark | None:
        review, name = self._review, options[0].test.id
        for benchmark in options:
            self._require_own_version_passed(benchmark, options[0])
            failures = review.failures(benchmark)
            own = failures.get(self._pair[1])
            # Such a failure is a cost, and no sign of a changed API.
            is_over_limit = own and own.cause in (Cause.HUNG, Cause.OVER_MEMORY) and BASE not in failures
            if own and is_over_limit and not self._is_waived(name):
                self._omit(name, f"On the candidate, the base's version {own.text}.", "over_limit")
                return None
            if failures or (review.facts.evidence.of(benchmark).lazy and benchmark is not options[-1]):
                continue
            lazy = review.facts.evidence.of(benchmark).lazy
            if lazy and BASE not in lazy and options[0].edition is Edition.BASE:
                reason = f"On the candidate it only creates a {lazy[self._pair[1]]}, and leaves the work untimed."
                self._omit(name, f"{reason} The `arbor` fixture awaits coroutines and drains generators.", "lost")
                return None
            if benchmark is not options[0]:
                self._replaced[benchmark.edition].append(name)
            elif len(options) > 1 and notes.is_edited(review.facts, benchmark):
                # Measured as the base wrote it, it must still pass as the candidate wrote it.
                self._require_own_version_passed(options[1], benchmark)
                review.try_once(options[1:2], self._pair[1:])
            return benchmark
        self._give_up(options[-1])
        return None

    def _require_own_version_passed(self, benchmark: Benchmark, original: Benchmark) -> None:
        review, test = self._review, benchmark.test
        own = review.failures(benchmark).get(self._pair[1])
        is_not_its_own = benchmark.edition is Edition.LATER or (
            benchmark.edition is Edition.BASE and review.facts.edited_tests
        )
        if not own or own.cause is Cause.SKIPPED or is_not_its_own:
            return
        old = review.failures(original).get(BASE) if original.edition is Edition.BASE else None
        if not old or old.cause is Cause.SKIPPED:
            setattr(review.result.gates, "holdout" if test.holdout else "unit", "failed")
            raise Decided("failed", f"the benchmark {test.id} {own.text}", own.details)

    def _give_up(self, benchmark: Benchmark) -> None:
        version, failure = min(self._review.failures(benchmark).items())
        kind: Omission
        if benchmark.edition is Edition.LATER:
            kind = "other"
        elif benchmark.edition is Edition.CANDIDATE:  # The base has none of this id.
            kind = "added" if self._review.failures(benchmark).keys() == {BASE} else "other"
        else:
            kind = "other" if version == BASE else "lost" if failure.cause is Cause.SKIPPED else "removed"
        side = "On the base" if version == BASE else "On the candidate"
        if kind == "lost":
            side = "It runs on the base. On the candidate"
        self._omit(benchmark.test.id, f"{side}, it {failure.text}.", kind)

    def _omit(self, name: str, reason: str, kind: Omission) -> None:
        self._review.result.not_compared.append(NotCompared(name, reason, kind, self._is_waived(name)))
