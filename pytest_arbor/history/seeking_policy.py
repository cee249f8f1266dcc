"""Judges two commits between which a change is expected. Pure."""

from dataclasses import dataclass

from ..judge.change_policy import ChangePolicy
from ..judge.verdict import Decided, Review
from ..measure import questions
from ..measure.evidence import BASE, CANDIDATE
from ..result import MEMORY, THROUGHPUT, Change, Comparison
from ..stats.sequential import LOOKS


@dataclass
class SeekingPolicy(ChangePolicy):
    """A gate may pass a small change that it could not resolve. Here there is no answer until one is found."""

    measures_all: bool = True
    wanted: Change = "worse"
    # The one row that matters, if that is known.
    followed: Comparison | None = None

    def review(self, review: Review) -> Decided:
        row, benchmarks = self.followed, review.comparable(review.facts.benchmarks)
        benchmarks = [each for each in benchmarks if not row or each.test.id == row.benchmark]
        contrasts = review.contrasts(benchmarks, [row.metric] if row else [THROUGHPUT, MEMORY], (BASE, CANDIDATE))
        if not any(each.change == self.wanted for each in contrasts):
            for contrast in (each for each in contrasts if len(each.samples) >= LOOKS[0] and not each.is_settled):
                review.ask(questions.go_on_with(review.analysis, contrast, decisive=True))
        return super().review(review)
