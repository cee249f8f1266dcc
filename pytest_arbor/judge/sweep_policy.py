"""Compares several versions of one node with it, in shared blocks. It ranks them and accepts none. Pure."""

from dataclasses import dataclass, replace

from ..measure.contrast import Contrast
from ..measure.evidence import BASE, Benchmark
from ..measure.planner import Need
from ..result import NotCompared
from ..worker.messages import Cause
from .node_policy import SearchPolicy, dev_suite
from .objective import Guard, Objective, undecided, winner
from .suspicions import Kind, find_suspicions
from .verdict import Decided, Review
from .wording import movement, sentence


@dataclass
class SweepPolicy(SearchPolicy):
    """In the result, `head_to_head` has each version against the parent, and `not_compared` those that can't win.

    `rival` is the winner, if there is one. The verdict is `failed` when a version spoilt the blocks for the others.
    """

    objective: Objective
    parent: str
    versions: tuple[str, ...]

    def rows_for_each_benchmark(self) -> int:
        return 2 * len(self.versions)

    def review(self, review: Review) -> Decided:
        benchmarks = dev_suite(review)
        self._refuse_failures(review, benchmarks)
        dev, result = review.comparable(benchmarks), review.result
        means = {name: self._means(review, dev, self.parent, name) for name in self.versions}
        problems = {name: self._problem(review, benchmarks, name) for name in self.versions}
        hopeful = [name for name in self.versions if not problems[name] and _may_gain(means[name])]
        hopeful.sort(key=lambda name: _rank(means[name]))
        if len(hopeful) > 1 and not review.questions:
            self._means(review, dev, hopeful[1], hopeful[0])
        # Every block holds every version, so that all the rows rest on the same evidence.
        everyone = tuple(dict.fromkeys((BASE, self.parent, *self.versions)))
        review.questions = [
            each if each.need is Need.REPLAY else replace(each, versions=everyone) for each in review.questions
        ]
        review.wait()

        result.head_to_head = {name: [each.as_row() for each in found if each] for name, found in means.items()}
        result.not_compared = [NotCompared(name, sentence(text)) for name, text in problems.items() if text]
        result.rival = next(iter(hopeful), None)
        if not all(result.head_to_head.values()):
            return Decided("inconclusive", "the budget ended before every value was measured")
        return Decided("unchanged", "the values were compared")

    def _means(self, review: Review, dev: list[Benchmark], old: str, new: str) -> list[Contrast | None]:
        return [review.settle_overall(dev, metric, (old, new)) for metric in self.objective.metrics]

    def _problem(self, review: Review, benchmarks: list[Benchmark], name: str) -> str:
        """Why its node would surely be refused."""
        dev, pair = review.comparable(benchmarks), (BASE, name)
        review.settle_rows(dev, self.objective.metrics, pair, only_essential=True)
        for suspicion in find_suspicions(review, benchmarks, pair):
            if suspicion.certain and suspicion.kind is not Kind.MEMORY:
                return f"it {suspicion.text}"
        for row in review.contrasts(dev, self.objective.metrics, pair):
            if self.objective.guard(row, review.settings) is Guard.BROKEN:
                return f"it breaks a guard: {movement(row.as_row())}"
        return ""

    def _refuse_failures(self, review: Review, benchmarks: list[Benchmark]) -> None:
        for benchmark in benchmarks:
            failures = review.failures(benchmark)
            if BASE in failures and failures[BASE].cause is Cause.SKIPPED:
                continue
            for name, failure in failures.items():
                reason = f"the benchmark {benchmark.test.id} {failure.text}"
                if name not in self.versions:
                    raise Decided("inconclusive", f"no value is to blame: on {name}, {reason}", failure.details)
                review.result.not_compared.append(NotCompared(name, sentence(reason)))
        if review.result.not_compared:
            raise Decided("failed", "a value fails a benchmark")


def _may_gain(means: list[Contrast | None]) -> bool:
    still_open = undecided(means)
    return bool(winner(means) or (still_open and still_open.cost.center < 0))


def _rank(means: list[Contrast | None]) -> list[float]:
    """The secondary metric decides only where the primary is the same."""
    return [each.cost.center if each and each.change != "same" else 0.0 for each in means]
