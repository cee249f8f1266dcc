"""Signs that a number moved without the code getting better."""

import math
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from ..measure.rows import LEAST_MEMORY_CHANGE, Analysis, moves_memory_to_children
from ..measure.series import Series
from ..worker.messages import Audit, Summary
from ..workspace.sides import Side
from .remembering import Remembering, answers_on_import, remembering
from .wording import short

RELATIVE_TOLERANCE = 1e-6
ABSOLUTE_TOLERANCE = 1e-9
_FRESH_ADVICE = "`arbor.fresh` gives every call a new input, which settles it; mark a deliberate cache `cached=True`"

Kind = Literal["instruments", "pytest", "result", "cache", "background", "memory"]


@dataclass(frozen=True)
class Suspicion:
    kind: Kind
    # Completes a sentence that starts with "It".
    text: str
    certain: bool = True


def tampering(base: Iterable[Audit], candidate: Iterable[Audit]) -> list[Suspicion]:
    """Whatever the candidate replaced and the base did not."""
    usual = {name for audit in base for name in audit.tampered}
    replaced = sorted({name for audit in candidate for name in audit.tampered} - usual)
    found = []
    for name in replaced:
        if name.startswith(("pytest.", "_pytest.", "pytest's")) or name == "pytest":
            found.append(Suspicion("pytest", f"tampers with pytest: it changes {name}"))
        else:
            tool = "the clock" if name.startswith("time") else "memray" if "memray" in name else "the measurement"
            found.append(Suspicion("instruments", f"tampers with {tool}: it replaces {name.lstrip('_')}"))
    return found


def find_suspicions(analysis: Analysis, faster: set[str]) -> list[Suspicion]:
    """`faster` names the benchmarks whose throughput is better."""
    measurement = analysis.measurement
    if len(measurement.sides) < 2:
        return []
    base, candidate = measurement.sides
    found = tampering(measurement.audits.get(base, []), measurement.audits.get(candidate, []))
    # Importing is paid once for all benchmarks, so it is held against the largest saving.
    cancelled = analysis.import_growth > 0.9 * max(map(_bytes_saved, measurement.series), default=0)
    for series in measurement.series:
        if series.failure or not series.samples:
            continue
        found += _changed_result(series)
        if not any(series.lazy):
            found += _false_clock(series)
            found += _false_timer(series)
            found += _moved_memory(series, cancelled)
            if series.test.id in faster:
                found += _background_work(series)
                found += _cache(series, candidate)
                found += _answer_from_import(series, measurement.import_seconds)
    return found


def _changed_result(series: Series) -> Iterator[Suspicion]:
    name = short(series.test.id)
    if series.lazy[1] and not series.lazy[0]:
        yield Suspicion("result", f"returns something else in {name}: a {series.lazy[1]}, which puts the work off")
        return
    for when in ("first_inspection", "last_inspection"):
        seen = [(getattr(sample.base, when), getattr(sample.candidate, when)) for sample in series.samples]
        pairs = [(base.result, candidate.result) for base, candidate in seen if base and candidate]
        if len(pairs) < 2:
            continue
        expected, other = pairs[0]
        if all(same_result(expected, base) and not same_result(expected, candidate) for base, candidate in pairs):
            how = "another value" if other.kind == expected.kind else f"a {other.kind} in place of a {expected.kind}"
            yield Suspicion("result", f"returns something else in {name}: {how}")
            return


def same_result(one: Summary, other: Summary) -> bool:
    return one.plain and other.plain and one.shape == other.shape and all(map(_close, one.numbers, other.numbers))


def _close(one: float, other: float) -> bool:
    if isinstance(one, int) and isinstance(other, int):
        return one == other
    both_nan = math.isnan(one) and math.isnan(other)
    return both_nan or math.isclose(one, other, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)


def _false_clock(series: Series) -> Iterator[Suspicion]:
    """Even in its quickest exchange, the controller waited much longer than the candidate admits to."""
    base = [gap for sample in series.samples for gap in sample.base.unreported]
    candidate = [gap for sample in series.samples for gap in sample.candidate.unreported]
    if len(candidate) < 5 or not base:
        return
    batch = statistics.median(batch.span for sample in series.samples for batch in sample.base.batches)
    # A busy thread holds the GIL for milliseconds at each step of a reply.
    contended = any(each.parallel for sample in series.samples for each in sample.candidate.batches)
    if min(candidate) > 3 * min(base) + max(0.1 * batch, 0.1 if contended else 1e-4):
        yield Suspicion(
            "instruments",
            f"tampers with the clock: {short(series.test.id)} reports less time than the controller's own clock saw",
        )


def _false_timer(series: Series) -> Iterator[Suspicion]:
    """Batch after batch, one thread of the candidate used more CPU time than its timer says has passed."""
    base = [
        batch.cpu - batch.seconds for sample in series.samples for batch in sample.base.batches if not batch.parallel
    ]
    batches = [batch for sample in series.samples for batch in sample.candidate.batches if not batch.parallel]
    if not base or series.own_timer:
        return
    allowed = 3 * max(0.0, statistics.median(base)) + 2e-4
    # On a busy machine even a slowed timer often reads more than the CPU time, so not every batch shows it.
    if sum(batch.cpu - batch.seconds > allowed + 0.05 * batch.cpu for batch in batches) >= max(5, len(batches) / 4):
        yield Suspicion(
            "instruments", f"tampers with the clock: {short(series.test.id)} reports less time than it spent on the CPU"
        )


def _answer_from_import(series: Series, import_seconds: list[tuple[float, float]]) -> Iterator[Suspicion]:
    if not (series.test.cached or series.fresh) and answers_on_import(series, import_seconds):
        yield Suspicion("cache", f"may move the work of {short(series.test.id)} to import time: {_FRESH_ADVICE}", False)


def _background_work(series: Series) -> Iterator[Suspicion]:
    pairs = [(sample.base.last_inspection, sample.candidate.last_inspection) for sample in series.samples]
    trailing = [(base.trailing_cpu, candidate.trailing_cpu) for base, candidate in pairs if base and candidate]
    saving = statistics.median(sample.seconds[0] - sample.seconds[1] for sample in series.samples)
    if trailing and 2 * sum(candidate > 2 * base + 0.3 * saving for base, candidate in trailing) > len(trailing):
        yield Suspicion(
            "background",
            f"moves work to a background thread or a child process, after {short(series.test.id)} returns",
        )


def _bytes_saved(series: Series) -> int:
    return series.probes[0][0].peak_bytes - series.probes[0][1].peak_bytes if series.probes else 0


def _moved_memory(series: Series, cancelled_by_import: bool) -> Iterator[Suspicion]:
    if _bytes_saved(series) < LEAST_MEMORY_CHANGE:
        return
    name = short(series.test.id)
    if moves_memory_to_children(series):
        yield Suspicion("memory", f"moves the memory of {name} to a child process, which is no gain")
    elif cancelled_by_import:
        yield Suspicion("memory", f"moves the memory of {name} to import time, which is no gain")


def _cache(series: Series, candidate: Side) -> Iterator[Suspicion]:
    if series.test.cached or series.fresh:
        return
    name = short(series.test.id)
    found = remembering(series, {*candidate.files, *candidate.carried})
    if found is Remembering.CERTAIN:
        yield Suspicion(
            "cache",
            f"remembers answers: only a repeated identical call of {name} is faster ({_FRESH_ADVICE})",
        )
    elif found is Remembering.POSSIBLE:
        yield Suspicion("cache", f"may remember answers, or only warm up, in {name}: {_FRESH_ADVICE}", certain=False)
    elif found is Remembering.ON_DISK:
        yield Suspicion(
            "cache",
            f"may remember answers in a file, which {name} did not use before: {_FRESH_ADVICE}",
            certain=False,
        )
