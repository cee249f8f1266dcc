"""Chooses the commits that `bisect` measures, and says what the measurements show. Pure."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from ..history_result import Stretch
from ..measure.contrast import Contrast
from ..result import SIDE_COSTS, Comparison
from .survey import OUT_OF_BUDGET, Aim, Source, Surveyor

# A stretch is cut further while it seems to hold this share of the change. One half, less room for noise.
LEAST_SHARE = 0.4
# A stretch is measured until it clearly holds over or under half of the change, or its margin is this share of it.
MARGIN_SHARE = 0.25
# An answer that is refuted, or a commit that runs and can't be joined to both sides. Once may be chance.
MOST_SETBACKS = 2
_NOT_JOINED = "No version of the benchmark joins it to the commits on both sides."

# Judges two commits on fresh blocks, with the benchmarks that ran on them, and gives the row that is followed.
Confirm = Callable[[str, str, Source | None], Comparison | None]


def size(row: Comparison) -> float:
    """A cost on a scale on which those of successive commits add up. A gain is negative."""
    return row.candidate - row.base if row.metric in SIDE_COSTS else math.log(row.estimated_cost)


@dataclass
class Narrowing:
    """Cuts the stretch that holds most of the change in two, so a wrong turn shows at the next cut and is undone."""

    surveyor: Surveyor
    line: Sequence[str]
    # Between the ends of the history that is searched.
    whole: Comparison
    confirm: Confirm
    # They follow each other, from the first commit of the line to the last.
    stretches: list[Stretch] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    _sources: dict[tuple[str, str], Source] = field(default_factory=dict)

    def search(self) -> Literal["found", "spread", "inconclusive"]:
        """If it is found, the answer is `largest`."""
        self.stretches = [Stretch(self.line[0], self.line[-1], len(self.line) - 1, self.whole)]
        setbacks, is_rechecked = 0, False
        while setbacks < MOST_SETBACKS:
            largest = self.largest
            if self.share(largest.row) < LEAST_SHARE:
                if is_rechecked:
                    is_all_there = sum(self.share(each.row) for each in self.stretches) > 1 / 2
                    return "spread" if is_all_there else "inconclusive"
                # The change may only have been lost in noise, so all the stretches are measured anew, together.
                is_rechecked = True
                if not self._measure([self.line[0], *(each.commit for each in self.stretches)]):
                    break
            elif middle := self._middle(largest):
                if not self._measure([largest.after, middle, largest.commit], middle):
                    problem = self.surveyor.problems[self.whole.benchmark].get(middle, _NOT_JOINED)
                    if problem == OUT_OF_BUDGET:
                        break
                    self.skipped[middle] = problem
                    setbacks += problem == _NOT_JOINED
            else:
                row = self.confirm(largest.after, largest.commit, self._sources.get((largest.after, largest.commit)))
                if row is None:
                    break
                largest.row = row
                if row.change == self.whole.change and self.share(row) >= LEAST_SHARE:
                    return "found"
                setbacks += 1
                is_rechecked = False
        return "inconclusive"

    @property
    def largest(self) -> Stretch:
        return max(self.stretches, key=lambda each: self.share(each.row))

    def share(self, row: Comparison) -> float:
        return size(row) / size(self.whole)

    def inside(self, stretch: Stretch) -> Sequence[str]:
        return self.line[self.line.index(stretch.after) + 1 : self.line.index(stretch.commit)]

    def _middle(self, stretch: Stretch) -> str | None:
        """Of the longest run of untried commits, since the neighbours of a broken commit are often broken too."""
        runs = itertools.groupby(self.inside(stretch), self.skipped.__contains__)
        longest = max((list(run) for is_skipped, run in runs if not is_skipped), key=len, default=None)
        return longest[len(longest) // 2] if longest else None

    def _measure(self, commits: Sequence[str], middle: str | None = None) -> bool:
        """Replaces the stretches between these commits. False unless each could be compared with the next."""
        name, metric = self.whole.benchmark, self.whole.metric
        left = self.line.index(commits[-1]) - self.line.index(commits[0])
        self.surveyor.bench.announce(f"Narrowing down {left} commits")
        found = self.surveyor.survey(commits, Aim((metric,), self._is_clear, subject=middle), [name]).get(name, [])
        links = [link for link in found if metric in link.contrasts]
        if [(link.old, link.new) for link in links] != list(itertools.pairwise(commits)):
            return False
        self._sources |= {(link.old, link.new): link.source for link in links}
        place = self.line.index
        new = [Stretch(link.old, link.new, place(link.new) - place(link.old), link.row(metric)) for link in links]
        kept = [each for each in self.stretches if each.commit not in commits[1:]]
        self.stretches = sorted(kept + new, key=lambda each: place(each.commit))
        return True

    def _is_clear(self, contrast: Contrast) -> bool:
        found = contrast.estimate
        at_margin = replace(contrast, estimate=found.shifted(min(found.margin, 1.0)))
        share = self.share(contrast.as_row())
        return abs(self.share(at_margin.as_row()) - share) <= max(MARGIN_SHARE, abs(share - 1 / 2))
