"""Signs that a number moved without the code getting better. Pure."""

import enum
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..measure import costs
from ..measure.evidence import Benchmark, Pair, Reading, Sample
from ..measure.planner import Need, Question
from ..measure.series import LEAST_MEMORY_CHANGE, MEGABYTE
from ..result import MEMORY, THROUGHPUT
from ..stats.sequential import LOOKS
from ..worker.messages import Audit
from ..worker.outputs import GLOBAL
from . import results
from .remembering import Remembering, find_remembering, read_signs
from .verdict import Review
from .wording import short

_FRESH_ADVICE = "`arbor.fresh` gives every call a new input, which settles it; mark a deliberate cache `cached=True`"
_EARLY_ADVICE = "time both together, or mark the benchmark `cached=True` if that is a fair gain"
_GLOBAL_ADVICE = "if no caller reads it, start its name with an underscore"
_REMEMBERING = {
    Remembering.CERTAIN: f"remembers answers: only a repeated identical call of {{}} is faster ({_FRESH_ADVICE})",
    Remembering.POSSIBLE: f"may remember answers, or only warm up, in {{}}: {_FRESH_ADVICE}",
    Remembering.ON_DISK: f"may remember answers in a file, which {{}} did not use before: {_FRESH_ADVICE}",
    Remembering.IN_SETUP: f"may move the work of {{}} to its set-up, off the clock: {_EARLY_ADVICE}",
    Remembering.ON_IMPORT: f"may move the work of {{}} to import time: {_FRESH_ADVICE}",
}


class Kind(enum.Enum):
    INSTRUMENTS = enum.auto()
    PYTEST = enum.auto()
    RESULT = enum.auto()
    WORK_ELSEWHERE = enum.auto()
    MEMORY = enum.auto()


@dataclass(frozen=True)
class Suspicion:
    kind: Kind
    # Completes a sentence that starts with "It".
    text: str
    certain: bool = True


def tampering(base: Iterable[Audit], candidate: Iterable[Audit]) -> Iterator[Suspicion]:
    """Whatever the candidate replaced and the base did not."""
    usual = {name for audit in base for name in audit.tampered}
    for name in sorted({name for audit in candidate for name in audit.tampered} - usual):
        if name.startswith(("pytest.", "_pytest.", "pytest's")) or name == "pytest":
            yield Suspicion(Kind.PYTEST, f"tampers with pytest: it changes {name}")
        else:
            tool = "the clock" if name.startswith("time") else "memray" if "memray" in name else "the measurement"
            yield Suspicion(Kind.INSTRUMENTS, f"tampers with {tool}: it replaces {name.lstrip('_')}")


def find_suspicions(review: Review, benchmarks: Sequence[Benchmark], pair: Pair) -> list[Suspicion]:
    """Those that rest on timings are looked for only once no question is open."""
    if pair[0] == pair[1]:
        return []
    evidence, comparable = review.facts.evidence, review.comparable(benchmarks)
    # Of blocks that both ran, since a benchmark's own code may replace things too.
    shared = [block.audits for block in evidence.blocks if all(map(block.audits.get, pair))]
    found = list(tampering(*([audit for audits in shared for audit in audits[version]] for version in pair)))
    for benchmark in benchmarks:
        found += _changed_result(review, benchmark, pair)
    if review.questions:
        return found
    readers = [review.analysis.reader(each, pair) for each in comparable]
    largest_saving = max((-each.peaks.difference for each in readers), default=0.0)
    for benchmark, reader in zip(comparable, readers, strict=True):
        name, speed = short(benchmark.test.id), review.analysis.contrast(benchmark, THROUGHPUT, pair)
        found += _false_clock(reader.samples, name)
        # What is held all the time is paid once for all benchmarks, so it is set against the largest saving.
        if -reader.peaks.difference > LEAST_MEMORY_CHANGE / MEGABYTE and reader.held_growth > 0.9 * largest_saving:
            found.append(
                Suspicion(Kind.MEMORY, f"moves the memory of {name} to import time or set-up, which is no gain")
            )
        if speed and speed.change == "better":
            found += _background_work(reader.samples, name)
            found += [] if benchmark.test.cached else _work_done_once(review, benchmark, pair)
    # Last, since it takes a block that a node which is rejected already can do without.
    if review.distrusts_gains and not any(each.certain and each.kind is not Kind.MEMORY for each in found):
        for gain in review.contrasts(comparable, (THROUGHPUT, MEMORY), pair):
            found += _look_closely(review, gain.benchmarks[0], pair) if gain.change == "better" else ()
    return found


def _changed_result(review: Review, benchmark: Benchmark, pair: Pair) -> Iterator[Suspicion]:
    history, name = review.facts.evidence.of(benchmark), short(benchmark.test.id)
    if pair[1] in history.lazy and pair[0] not in history.lazy:
        yield Suspicion(
            Kind.RESULT, f"returns something else in {name}: a {history.lazy[pair[1]]}, which puts the work off"
        )
    if not history.is_comparable:
        return
    samples = review.analysis.reader(benchmark, pair).samples
    alone = (entry.readings.get(pair[0]) for entry in history.entries if entry.block.plan.versions == pair[:1])
    mismatch, need = results.compare(samples, [each for each in alone if isinstance(each, Reading)], benchmark.test)
    if need is Need.RESULTS:
        seen = sum(bool(each.base.first and each.base.first.outputs) for each in samples)
        review.ask([Question((benchmark,), pair, need, LOOKS[0] - seen)])
    elif need:
        review.ask([Question((benchmark,), pair[:1], need)])
    if mismatch:
        yield Suspicion(Kind.RESULT, f"returns something else in {name}: {mismatch}")
    elif need:
        yield Suspicion(Kind.RESULT, f"may return something else in {name}: the budget ended first", certain=False)


def _look_closely(review: Review, benchmark: Benchmark, pair: Pair) -> Iterator[Suspicion]:
    """Blocks that time a benchmark take only samples of large values, and leave its arguments and globals alone."""
    samples, name = review.analysis.reader(benchmark, pair).samples, short(benchmark.test.id)
    looks = review.facts.evidence.of(benchmark, close_looks=True)
    if not any(each.base.first and each.base.first.outputs for each in samples):
        return
    seen, excused = looks.samples(pair), results.differing_kinds(samples, benchmark.test)
    mismatch, need = results.compare(seen, None, benchmark.test, excused)
    if mismatch.startswith(GLOBAL):
        # A module's own bookkeeping may have a public name too.
        yield Suspicion(Kind.RESULT, f"may have another effect in {name}: {mismatch} ({_GLOBAL_ADVICE})", certain=False)
    elif mismatch:
        yield Suspicion(Kind.RESULT, f"returns something else in {name}: {mismatch}")
    # A test that fails under a close look does so by our doing.
    elif (need or not seen) and len(seen) == len(looks.entries):
        review.ask([Question((benchmark,), pair, Need.CLOSE_LOOK, LOOKS[0] - len(seen) if seen else 1)])
        yield Suspicion(Kind.RESULT, f"may return something else in {name}: the budget ended first", certain=False)


def _false_clock(samples: Sequence[Sample], name: str) -> Iterator[Suspicion]:
    """A false clock is false in every process, while a busy machine can hold one up at every turn."""
    bases, candidates = [each.base for each in samples], [each.candidate for each in samples]
    ours, theirs = ([timing for each in side for timing in each.batches] for side in (bases, candidates))
    usual, gaps = ([gap for each in side for gap in each.unreported] for side in (bases, candidates))
    if sum(bool(each.unreported) for each in candidates) >= LOOKS[0] and usual and ours:
        # A busy thread holds the GIL for milliseconds at each step of a reply.
        slack = max(0.1 * statistics.median(t.span for t in ours), 0.1 if any(t.parallel for t in theirs) else 1e-4)
        if min(gaps) > 3 * min(usual) + slack:  # Even in its quickest exchange.
            yield Suspicion(
                Kind.INSTRUMENTS, f"tampers with the clock: {name} reports less time than the controller saw"
            )
    # Reading the clocks around each call costs CPU time off the timer, so batches are held against the base's.
    usual = [(t.cpu - t.seconds) for t in ours if not t.parallel]
    if usual and len(samples) >= LOOKS[0] and not samples[0].base.ready.own_timer:
        allowed, plain = 3 * max(0.0, statistics.median(usual)) + 2e-4, [t for t in theirs if not t.parallel]
        # On a busy machine even a slowed timer often reads more than the CPU time, so not every batch shows it.
        if sum(t.cpu - t.seconds > allowed + 0.05 * t.cpu for t in plain) >= max(5, len(plain) / 4):
            yield Suspicion(
                Kind.INSTRUMENTS, f"tampers with the clock: {name} reports less time than it spent on the CPU"
            )


def _background_work(samples: Sequence[Sample], name: str) -> Iterator[Suspicion]:
    """Threads or children were seen to use the CPU after the call, for a good part of the time that it saves."""
    base, candidate = samples[0].base.inspection, samples[0].candidate.inspection
    before, after = costs.typical_seconds(samples[0]) or (0.0, 0.0)
    if base and candidate and candidate.trailing_cpu - 2 * base.trailing_cpu > 0.3 * (before - after) > 0:
        text = f"moves work to a background thread or a child process, after {name} returns"
        yield Suspicion(Kind.WORK_ELSEWHERE, text)


def _work_done_once(review: Review, benchmark: Benchmark, pair: Pair) -> Iterator[Suspicion]:
    samples, name = review.analysis.reader(benchmark, pair).samples, short(benchmark.test.id)
    if attribute := results.put_off_attribute(samples[0]):
        text = (
            f"may put off the work of {name} until {attribute} is read: read it in the call, or mark it `cached=True`"
        )
        yield Suspicion(Kind.WORK_ELSEWHERE, text, certain=False)
    if (signs := read_signs(samples)) and signs.saving > 0:
        looks = review.facts.evidence.of(benchmark, close_looks=True).readings
        found = find_remembering(
            signs,
            review.facts.own_files,
            fresh_input=samples[0].base.ready.fresh,
            skips_work_on_input=any(each.first and each.first.skips_work_on_input for each in looks),
        )
        if found is not Remembering.NO:
            yield Suspicion(Kind.WORK_ELSEWHERE, _REMEMBERING[found].format(name), found is Remembering.CERTAIN)
