"""Measures some commits in shared blocks, each with the newest benchmarks that run on it. Pure, given a bench."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import msgspec

from ..judge.change_policy import ChangePolicy
from ..judge.verdict import Decided, Facts, Review
from ..judge.wording import sentence
from ..measure import questions
from ..measure.contrast import Contrast
from ..measure.evidence import BASE, Benchmark, Pair
from ..measure.planner import Need, Question
from ..measure.sampler import Runner, Sampler
from ..measure.series import Allowances
from ..result import THROUGHPUT, Comparison, Result
from ..settings import Settings
from ..stats.sequential import LOOKS
from ..worker.messages import Test

OUT_OF_BUDGET = "It takes longer than the budget allows."


@dataclass(frozen=True, eq=False)
class Source:
    """The benchmarks that every version is given. With no `commit`, each runs its own."""

    commit: str | None
    tests: tuple[Test, ...]


class Bench(Protocol):
    """Where commits are built and run."""

    settings: Settings

    def announce(self, stage: str) -> None: ...

    def prepare(self, commits: Sequence[str]) -> Mapping[str, str]:
        """Returns why each of those that do not build does not."""

    def sources(self, commits: Sequence[str]) -> Iterable[Source]:
        """The versions of the benchmarks that might run on these commits, newest first."""

    def runner(self, source: Source, commits: Mapping[str, str]) -> Runner:
        """`commits` has the commit of each version's name."""


@dataclass(frozen=True)
class Aim:
    metrics: tuple[str, ...]
    # Whether a contrast of two neighbours needs no more blocks.
    is_enough: Callable[[Contrast], bool]
    # How many rows of one metric share the rate of false alarms.
    family: int = 1
    # Without enough blocks there is no answer, so they get the budget of a question that decides a verdict.
    decisive: bool = True
    # A commit without which the others are not worth measuring.
    subject: str | None = None


@dataclass(frozen=True)
class Link:
    """One benchmark on two commits, by metric. No commit between them was measured with them."""

    old: str
    new: str
    source: Source
    contrasts: Mapping[str, Contrast]
    # The oldest commit of the same blocks, and `new` against it.
    start: str
    from_start: Mapping[str, Contrast]

    def row(self, metric: str) -> Comparison:
        return msgspec.structs.replace(self.contrasts[metric].as_row(), each_its_own=self.source.commit is None)


@dataclass
class Surveyor:
    bench: Bench
    # A cap in seconds on each set of shared blocks.
    budget: float | None = None
    chance: random.Random = field(default_factory=random.Random)
    # By benchmark and commit: why it could not be measured there. One that has run since is not listed.
    problems: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    _broken: set[tuple[Source, str, str]] = field(default_factory=set)

    def survey(self, commits: Sequence[str], aim: Aim, only: Collection[str] = ()) -> dict[str, list[Link]]:
        """For each benchmark, or each of `only`, the links between those of the commits that run it, oldest first."""
        unbuilt = self.bench.prepare(commits)
        built = [each for each in commits if each not in unbuilt]
        links: dict[str, list[Link]] = defaultdict(list)
        for source in self.bench.sources(commits):
            tests = [test for test in source.tests if not only or test.id in only]
            for test in tests:
                self.problems[test.id].update(unbuilt)
            while groups := self._groups(source, tests, built, links, aim):
                group, members = next(iter(groups.items()))
                if (found := self._measure(source, group, members, aim)) is not None:
                    tests = [test for test in tests if test not in members]
                    for name, new in found.items():
                        links[name] = _merged(commits, links[name], new)
            if only and all(len(links[name]) >= len(built) - 1 for name in only):
                break
        for name, own in links.items():
            for commit in _ends(own):
                self.problems[name].pop(commit, None)
        return {name: own for name, own in links.items() if own}

    def _groups(
        self, source: Source, tests: Iterable[Test], commits: Sequence[str], links: Mapping[str, list[Link]], aim: Aim
    ) -> dict[tuple[str, ...], list[Test]]:
        """The benchmarks for which this source may give a new link, by the commits to measure."""
        groups = defaultdict(list)
        for test in tests:
            known = {(link.old, link.new) for link in links[test.id]}
            lacking = {each for pair in itertools.pairwise(commits) if pair not in known for each in pair}
            runnable = [each for each in commits if each in lacking and (source, test.id, each) not in self._broken]
            pairs = (pair for pair in itertools.pairwise(runnable) if pair not in known)
            new = {each for pair in pairs if not _passes_over(commits, pair, _ends(links[test.id])) for each in pair}
            if new and aim.subject in (None, *new):
                groups[tuple(each for each in commits if each in new)].append(test)
        return groups

    def _measure(
        self, source: Source, commits: Sequence[str], tests: Sequence[Test], aim: Aim
    ) -> dict[str, list[Link]] | None:
        """None if a benchmark fails on some of the commits, which spoils its blocks for the others."""
        named = {f"commit {place:03}" if place else BASE: commit for place, commit in enumerate(commits)}
        settings, benchmarks = self.bench.settings, tuple(map(Benchmark, tests))
        policy = _Policy(tuple(named), aim, len(tests))
        sampler = Sampler(self.bench.runner(source, named), self.budget or settings.budget, self.chance)
        while not (
            review := Review(Facts(settings, Result(), benchmarks, sampler.evidence, sampler.closed), policy)
        ).decision:
            sampler.pursue(review.questions)
        for benchmark in benchmarks:
            for version, reason in _problems(review, benchmark).items():
                self._broken.add((source, benchmark.test.id, named[version]))
                self.problems[benchmark.test.id].setdefault(named[version], reason)
        if review.decision.verdict == "failed":
            return None
        found = {each.test.id: _links(review, each, named, source, aim) for each in benchmarks}
        for name in (name for name, own in found.items() if not own):
            self._broken.update((source, name, commit) for commit in commits)
            self.problems[name].update(dict.fromkeys(commits, OUT_OF_BUDGET))
        return found


@dataclass
class _Policy:
    versions: tuple[str, ...]
    aim: Aim
    benchmarks: int
    protects_tests = gain_required = False
    measures_all = True

    def allowances(self, settings: Settings) -> Allowances:
        return ChangePolicy().allowances(settings)

    def rows_for_each_benchmark(self) -> int:
        return math.ceil(self.aim.family / (self.benchmarks + 1))

    def review(self, review: Review) -> Decided:
        benchmarks = review.facts.benchmarks
        if any(_problems(review, each) for each in benchmarks):
            return Decided("failed", "a benchmark does not run on every commit")
        pairs = list(itertools.pairwise(self.versions))
        for pair in pairs:
            review.follow(benchmarks, pair)
            # Every other cost is read from the blocks that time needs.
            review.settle_rows(benchmarks, dict.fromkeys((THROUGHPUT, *self.aim.metrics)), pair, only_essential=True)
        # Those come first. One more long run often clears a doubt, which would make every further block a long one.
        if not review.questions:
            for contrast in (each for pair in pairs for each in review.contrasts(benchmarks, self.aim.metrics, pair)):
                if not self.aim.is_enough(contrast):
                    review.ask(questions.go_on_with(review.analysis, contrast, decisive=self.aim.decisive))
        # A long run is repeated only on the neighbours that are in doubt. On all, that would be most of the time.
        repeats = [each for each in review.questions if _repeats_a_long_run(review, each)]
        review.questions = repeats or [replace(each, versions=self.versions) for each in review.questions]
        review.wait()
        return Decided("unchanged", "the commits were measured")


def _repeats_a_long_run(review: Review, question: Question) -> bool:
    old, new = question.versions
    return question.need is Need.LONG_RUN and bool(review.analysis.reader(question.benchmarks[0], (old, new)).long_runs)


def _problems(review: Review, benchmark: Benchmark) -> dict[str, str]:
    lazy = review.facts.evidence.of(benchmark).lazy
    found = {version: f"It only creates a {kind}, which times nothing." for version, kind in lazy.items()}
    return found | {version: sentence(f"it {failure.text}") for version, failure in review.failures(benchmark).items()}


def _links(review: Review, benchmark: Benchmark, named: Mapping[str, str], source: Source, aim: Aim) -> list[Link]:
    """None at all unless the benchmark got the blocks that every verdict needs."""

    def contrasts(pair: Pair) -> dict[str, Contrast]:
        return {each.metric: each for each in review.contrasts([benchmark], aim.metrics, pair)}

    pairs = list(itertools.pairwise(named))
    if len(review.analysis.reader(benchmark, pairs[0]).samples) < LOOKS[0]:
        return []
    return [
        Link(named[old], named[new], source, contrasts((old, new)), named[BASE], contrasts((BASE, new)))
        for old, new in pairs
    ]


def _ends(links: Iterable[Link]) -> set[str]:
    return {commit for link in links for commit in (link.old, link.new)}


def _passes_over(commits: Sequence[str], pair: tuple[str, str], measured: set[str]) -> bool:
    return not measured.isdisjoint(commits[commits.index(pair[0]) + 1 : commits.index(pair[1])])


def _merged(commits: Sequence[str], known: list[Link], new: list[Link]) -> list[Link]:
    """The shortest links, and of two between the same commits the one that was known."""
    links = {(link.old, link.new): link for link in (*new, *known)}
    kept = (link for pair, link in links.items() if not _passes_over(commits, pair, _ends(links.values())))
    return sorted(kept, key=lambda link: commits.index(link.new))
