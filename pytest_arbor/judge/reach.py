"""Finds the benchmarks that run none of a change, and so need no measuring. Any doubt means measuring. Pure."""

from collections.abc import Sequence

from ..measure.evidence import BASE, CANDIDATE, WIRED, Benchmark, Edition, Sample
from ..measure.planner import Need, Question
from ..worker.messages import MAX_STEPS, Cause, Observed
from ..workspace.tripwires import Edits
from .verdict import Review

# Once a wire has tripped, the process can clear no other benchmark, since what the change made may linger in it.
MOST_TRIES = 3
_PAIR = BASE, CANDIDATE


def set_aside_unreached(review: Review, benchmarks: Sequence[Benchmark]) -> list[Benchmark]:
    """Returns the others."""
    edits, evidence = review.facts.edits, review.facts.evidence
    comparable = review.comparable(benchmarks)
    if edits is None or (edits.changes_imports and not _loads_alike(review, comparable)):
        return list(benchmarks)
    ran = {each: _seen_to_run(review, each, edits) for each in comparable}
    unreached = [each for each in comparable if not ran[each] and _is_cleared(review, each, edits)]
    review.wait()

    review.result.not_reached = [each.test.id for each in unreached]
    wired = {each: evidence.of(each, wired=True).readings for each in comparable}
    if all(any(reading.first for reading in wired[each]) or not _was_cut_off(review, each) for each in comparable):
        called = {name for each in comparable for name in ran[each].union(*(r.tripped for r in wired[each]))}
        review.result.functions_not_run = [each for each in dict.fromkeys(edits.functions) if each not in called]
    return [each for each in benchmarks if each not in unreached]


def _first_looks(review: Review, benchmark: Benchmark) -> list[Sample]:
    return [each for each in review.facts.evidence.of(benchmark).samples(_PAIR) if each.block.plan.observed]


def _observations(review: Review, benchmark: Benchmark) -> list[Observed]:
    readings = review.facts.evidence.of(benchmark).readings
    return [each.first.observed for each in readings if each.first and each.first.observed]


def _seen_to_run(review: Review, benchmark: Benchmark, edits: Edits) -> set[str]:
    """By name alone, so a method may stand for its namesake in another class of the module."""
    called = {(path, name) for seen in _observations(review, benchmark) for path, name in seen.called}
    places = ((each, *each.rpartition("::")[::2]) for each in edits.functions)
    return {each for each, path, name in places if {(path, name), (path, name.rpartition(".")[2])} & called}


def _was_cut_off(review: Review, benchmark: Benchmark) -> bool:
    return any(max(each.setup_steps, each.first_steps) >= MAX_STEPS for each in _observations(review, benchmark))


def _loads_alike(review: Review, benchmarks: Sequence[Benchmark]) -> bool:
    """Only a block with both versions can show that. Another import reaches every benchmark of the process."""

    def loaded(sample: Sample, version: str) -> set[str]:
        audits = sample.block.audits.get(version, ())
        return {name for audit in audits for name in (*audit.own, *audit.foreign, *audit.standard)}

    looks = {sample.block: sample for each in benchmarks for sample in _first_looks(review, each)}
    return all(review.facts.evidence.of(each).was_observed for each in benchmarks) and not any(
        loaded(sample, BASE) != loaded(sample, CANDIDATE) or block.free_imports for block, sample in looks.items()
    )


def _is_cleared(review: Review, benchmark: Benchmark, edits: Edits) -> bool:
    """Asks for its run over the tripwires, if that may yet clear it."""
    history = review.facts.evidence.of(benchmark, wired=True)
    if _is_in_doubt(review, benchmark) or any(each.tripped for each in history.readings):
        return False
    if any(not each.after_trip for each in history.readings):
        return True
    if sum(not entry.failures for entry in history.entries) < MOST_TRIES:
        # Where only tests changed, one call shows that the benchmark still passes.
        seconds = review.settings.long_run if edits.modules or edits.files else 0.0
        review.ask([Question((benchmark,), (WIRED,), Need.REACH, long_seconds=seconds)])
    return False


def _is_in_doubt(review: Review, benchmark: Benchmark) -> bool:
    wired = review.facts.evidence.of(benchmark, wired=True)
    return (
        benchmark.edition is Edition.EACH_ITS_OWN
        # Once measuring has begun, it goes on.
        or len(review.facts.evidence.of(benchmark).samples(_PAIR)) > len(_first_looks(review, benchmark))
        or bool(wired.failed_entries or wired.lazy or wired.has_met(Cause.OVER_BUDGET))
    )
