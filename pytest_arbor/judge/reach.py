"""Finds the benchmarks that run none of a change, and so need no more blocks. Any doubt means measuring. Pure."""

import math
import posixpath
from collections.abc import Sequence

from ..measure.evidence import BASE, CANDIDATE, WIRED, Benchmark, Edition, Reading, Sample
from ..measure.planner import Need, Question
from ..result import MEMORY, THROUGHPUT
from ..worker.messages import MAX_STEPS, Observed
from ..workspace.tripwires import Edits
from .verdict import Review

# One block that differs by this factor counts for more than any proof.
CLEAR_DIFFERENCE = 1.5
# Once a wire has tripped, the process can clear no other benchmark, since what the change made may linger in it.
MOST_TRIES = 2
_PAIR = BASE, CANDIDATE


def set_aside_unreached(review: Review, benchmarks: Sequence[Benchmark]) -> list[Benchmark]:
    """Returns the others. The first block shows most of those that are reached, and tripwires decide about the rest."""
    edits, evidence = review.facts.edits, review.facts.evidence
    comparable = review.comparable(benchmarks)
    if edits is None or not all(evidence.of(each).was_observed for each in comparable):
        return list(benchmarks)
    ran = {each: _seen_to_run(review, each, edits) for each in comparable}
    if any(_differs_on_import(sample, edits) for each in comparable for sample in _first_looks(review, each)):
        return list(benchmarks)
    unreached = [each for each in comparable if not ran[each] and _is_cleared(review, each, edits)]
    review.wait()

    review.result.not_reached = [each.test.id for each in unreached]
    wired = {each: evidence.of(each, wired=True).readings for each in comparable}
    if all(wired[each] or not _was_cut_off(review, each) for each in comparable):
        called = {name for each in comparable for name in ran[each].union(*(r.tripped for r in wired[each]))}
        review.result.functions_not_run = [each for each in dict.fromkeys(edits.functions) if each not in called]
    return [each for each in benchmarks if each not in unreached]


def _first_looks(review: Review, benchmark: Benchmark) -> list[Sample]:
    return [each for each in review.facts.evidence.of(benchmark).samples(_PAIR) if each.block.plan.observed]


def _observations(review: Review, benchmark: Benchmark) -> list[Observed]:
    found = (each.block.observed(benchmark, version) for each in _first_looks(review, benchmark) for version in _PAIR)
    return [each for each in found if each]


def _seen_to_run(review: Review, benchmark: Benchmark, edits: Edits) -> set[str]:
    """By name alone, so a method may stand for its namesake in another class of the module."""
    called = {(path, name) for seen in _observations(review, benchmark) for path, name in seen.called}
    places = ((each, *each.rpartition("::")[::2]) for each in edits.functions)
    return {each for each, path, name in places if {(path, name), (path, name.rpartition(".")[2])} & called}


def _was_cut_off(review: Review, benchmark: Benchmark) -> bool:
    return any(max(each.setup_steps, each.first_steps) >= MAX_STEPS for each in _observations(review, benchmark))


def _differs_on_import(sample: Sample, edits: Edits) -> bool:
    """That reaches every benchmark of the process."""
    old, new = (
        {
            name
            for audit in sample.block.audits.get(version, ())
            for name in (*audit.own, *audit.foreign, *audit.standard)
        }
        for version in _PAIR
    )
    return old != new or bool(new & edits.files or sample.block.free_imports)


def _is_cleared(review: Review, benchmark: Benchmark, edits: Edits) -> bool:
    """Asks for its long run over the tripwires, if that may yet clear it."""
    history = review.facts.evidence.of(benchmark, wired=True)
    readings = [each for entry in history.entries for each in entry.readings.values()]
    if _is_in_doubt(review, benchmark, edits) or any(type(each) is not Reading or each.tripped for each in readings):
        return False
    followed = (each.base for each in history.samples((WIRED, WIRED)) if each.task.long_seconds)
    if not (edits.modules or edits.files) or any(not each.after_trip for each in followed):
        return True
    if len(readings) < MOST_TRIES:
        review.ask([Question((benchmark,), (WIRED,), Need.REACH, long_seconds=review.settings.long_run)])
    return False


def _is_in_doubt(review: Review, benchmark: Benchmark, edits: Edits) -> bool:
    folders = {posixpath.dirname(path) for path in edits.added_or_removed}
    contrasts = review.contrasts([benchmark], (THROUGHPUT, MEMORY), _PAIR)
    return (
        benchmark.edition is Edition.EACH_ITS_OWN
        # Once measuring has begun, it goes on.
        or len(review.facts.evidence.of(benchmark).samples(_PAIR)) > len(_first_looks(review, benchmark))
        or any(folders.intersection(each.listed) for each in _observations(review, benchmark))
        or any(abs(each.estimate.center) > math.log(CLEAR_DIFFERENCE + each.threshold) for each in contrasts)
    )
