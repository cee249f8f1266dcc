"""Tells a benchmark that got faster by remembering its answer from one that honestly warms up.

Remembering has a signature: the first call in a process costs what every call of the base does, and
later calls save just that. A lookup table or generated code is paid for once too, but seldom at that price.
"""

import enum
import statistics

from ..measure.series import Series
from ..worker.messages import MAX_STEPS

# Below this saving, a cold first call is too noisy to time, and lines run are counted instead.
TIMEABLE_SAVING = 2e-4
# A call that keeps less than this share of the base's time has next to no work left.
COLLAPSED = 0.05
# The first call's extra cost, in units of what each later call saves.
LEAST_PRICE, MOST_PRICE = 0.5, 2.0
# Imports vary by a few milliseconds, which hides any shorter call that was moved there.
VISIBLE_IN_IMPORT = 0.005
# A call that runs more lines than this still works through its input, as it does with a table.
LOOK_UP_STEPS = 100
_MUTABLE = ("list", "dict", "set")


class Remembering(enum.Enum):
    NO = enum.auto()
    POSSIBLE = enum.auto()
    ON_DISK = enum.auto()
    CERTAIN = enum.auto()


def remembering(series: Series, own_files: set[str]) -> Remembering:
    """For a benchmark whose throughput is better."""
    if not series.probes:
        return Remembering.NO
    base, candidate = _typical_seconds(series)
    base_files, candidate_files = (set(probe.kept_files) - own_files for probe in series.probes[0])
    if candidate_files and not base_files and base > 1.5 * candidate:
        return Remembering.ON_DISK
    if series.steps is None or candidate >= base:
        return Remembering.NO

    (base_first, base_later), (first, later) = series.steps
    once_only_steps = (first - later) - max(0, base_first - base_later)
    if base - candidate >= TIMEABLE_SAVING:
        price = _once_only_seconds(series) / (base - candidate)
    else:
        price = once_only_steps / (base_later - later) if base_later > later else 0.0
    collapsed = candidate < COLLAPSED * base
    kept = _kind_returned_again(series)
    at_the_price = LEAST_PRICE <= price <= MOST_PRICE

    if once_only_steps <= 0 and first < MAX_STEPS:  # Both calls ran the same lines.
        if kept and at_the_price:
            return Remembering.CERTAIN
        # A cache may also begin only after the two calls that were counted.
        return Remembering.POSSIBLE if kept in _MUTABLE or (collapsed and at_the_price) else Remembering.NO
    if kept:
        return Remembering.CERTAIN if at_the_price else Remembering.POSSIBLE
    if series.probes[0][1].compiled_code:
        return Remembering.POSSIBLE if candidate < COLLAPSED / 5 * base and price >= LEAST_PRICE else Remembering.NO
    if at_the_price:
        return Remembering.CERTAIN if collapsed else Remembering.POSSIBLE
    only_looks_up = collapsed and later <= LOOK_UP_STEPS
    return Remembering.POSSIBLE if only_looks_up and price >= LEAST_PRICE / 5 else Remembering.NO


def answers_on_import(series: Series, import_seconds: list[tuple[float, float]]) -> bool:
    """The call has no work left, and importing has grown by just what a call of the base costs."""
    base, candidate = _typical_seconds(series)
    if base < VISIBLE_IN_IMPORT or candidate > COLLAPSED / 5 * base or not import_seconds:
        return False
    return LEAST_PRICE <= statistics.median(after - before for before, after in import_seconds) / base <= MOST_PRICE


def _typical_seconds(series: Series) -> tuple[float, float]:
    base, candidate = (statistics.median(sample.seconds[side] for sample in series.samples) for side in (0, 1))
    return base, candidate


def _once_only_seconds(series: Series) -> float:
    """What the candidate's first call costs beyond its later ones, less the same for the base."""
    return statistics.median(
        (sample.first_seconds[1] - sample.seconds[1]) - (sample.first_seconds[0] - sample.seconds[0])
        for sample in series.samples
    )


def _kind_returned_again(series: Series) -> str:
    """The result's type, if the candidate hands out one object again and again where the base makes new ones."""
    pairs = [(sample.base.last_inspection, sample.candidate.last_inspection) for sample in series.samples]
    seen = [(base, candidate) for base, candidate in pairs if base and candidate]
    if seen and all(candidate.same_object and not base.same_object for base, candidate in seen):
        return seen[0][1].result.kind
    return ""
