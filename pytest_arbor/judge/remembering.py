"""Tells a benchmark that got faster by doing its work once from one that honestly warms up. Pure.

Remembering has a signature: the first call, the set-up or the import costs what every call of the base does, and later
calls save just that. A lookup table or generated code is paid for once too, but seldom at that price.
"""

import enum
import statistics
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ..measure import costs
from ..measure.evidence import Reading, Sample
from ..worker.messages import MAX_STEPS, Inspection, Observed

# Below these savings, in seconds and as a share of the call, one cold call is too noisy to time. Lines are counted.
TIMEABLE_SAVING, TIMEABLE_SHARE = 2e-4, 0.2
FIRST_CALL_NOISE = 0.05
# Imports vary by a few milliseconds, which hides any shorter call that was moved there.
VISIBLE_IN_IMPORT = 0.005
# A call that keeps less than this share of the base's time has next to no work left.
COLLAPSED = 0.05
# A call that runs more lines than this still works through its input, as it does with a table.
LOOK_UP_STEPS = 100
# The one-off cost, in units of what each later call saves.
LEAST_PRICE, MOST_PRICE = 0.5, 2.0


class Remembering(enum.Enum):
    NO = enum.auto()
    POSSIBLE = enum.auto()
    CERTAIN = enum.auto()
    ON_DISK = enum.auto()
    IN_SETUP = enum.auto()
    ON_IMPORT = enum.auto()


@dataclass(frozen=True)
class Signs:
    """Of a benchmark that is faster. Seconds are a call's, and each `extra` is the candidate's beyond the base's."""

    base_seconds: float
    seconds: float
    extra_first_seconds: float
    extra_setup_seconds: float
    extra_import_seconds: float
    base: Observed
    base_later: Inspection
    candidate: Observed
    later: Inspection

    @property
    def saving(self) -> float:
        return self.base_seconds - self.seconds

    def price(self, seconds: float, steps: int) -> float:
        if self.saving >= max(TIMEABLE_SAVING, TIMEABLE_SHARE * self.base_seconds):
            return seconds / self.saving
        saved_steps = self.base_later.steps - self.later.steps
        return steps / saved_steps if saved_steps > 0 and self.base_later.steps < MAX_STEPS else 0.0

    @property
    def is_tiny(self) -> bool:
        return self.saving < TIMEABLE_SAVING and self.base_later.steps <= 2 * LOOK_UP_STEPS

    @property
    def only_looks_up(self) -> bool:
        return self.seconds < COLLAPSED * self.base_seconds and self.later.steps <= LOOK_UP_STEPS


def read_signs(samples: Sequence[Sample]) -> Signs | None:
    first, timed = samples[0], [each for each in samples if costs.first_seconds(each)]
    base, candidate = (each.first and each.first.observed for each in (first.base, first.candidate))
    typical = [seconds for each in samples if (seconds := costs.typical_seconds(each))]
    if not (base and candidate and first.base.inspection and first.candidate.inspection and timed and typical):
        return None
    base_seconds, seconds = map(statistics.median, zip(*typical, strict=True))

    def extra(cost: Callable[[Reading], float]) -> float:
        return statistics.median(cost(each.candidate) - cost(each.base) for each in timed)

    base_warm_up, warm_up = _warm_ups(timed)
    return Signs(
        base_seconds,
        seconds,
        warm_up - base_warm_up,
        extra(lambda each: each.first.footprint.seconds - each.first.timing.undisturbed if each.first else 0),
        extra(lambda each: each.loading.seconds),
        base,
        first.base.inspection,
        candidate,
        first.candidate.inspection,
    )


def _warm_ups(samples: Sequence[Sample]) -> costs.Values:
    """How much longer each side's first call takes than a later one, as far as every block shows it.

    A single call that meets a slow moment only ever reads too long, so the least reading is the steady one.
    """
    both = ((costs.first_seconds(each), costs.typical_seconds(each)) for each in samples)
    found = [(first[0] - later[0], first[1] - later[1]) for first, later in both if first and later]
    base, candidate = (max(0.0, min((each[side] for each in found), default=0.0)) for side in (0, 1))
    return base, candidate


def find_remembering(
    signs: Signs, own_files: Collection[str], *, fresh_input: bool = False, skips_work_on_input: bool = False
) -> Remembering:
    """The places where the saving may have been paid for, with the one that is timed least exactly last."""
    if _is_paid_in_setup(signs):
        return Remembering.IN_SETUP
    if fresh_input:
        return Remembering.NO
    found = _remembers_answers(signs, own_files, skips_work_on_input)
    return Remembering.ON_IMPORT if found is Remembering.NO and _is_paid_on_import(signs) else found


def _is_paid_in_setup(signs: Signs) -> bool:
    extra_steps = signs.candidate.setup_steps - signs.base.setup_steps
    if extra_steps <= 0 and signs.candidate.setup_steps < MAX_STEPS:
        return False
    at_the_price = LEAST_PRICE <= signs.price(signs.extra_setup_seconds, extra_steps) <= 2 * MOST_PRICE
    # A few more lines in a constructor are ordinary, and would match a tiny call's saving by chance.
    return (at_the_price and not signs.is_tiny) or (signs.only_looks_up and extra_steps > 0)


def _is_paid_on_import(signs: Signs) -> bool:
    at_the_price = LEAST_PRICE <= signs.extra_import_seconds / signs.saving <= MOST_PRICE
    return at_the_price and signs.only_looks_up and signs.base_seconds >= VISIBLE_IN_IMPORT


def _remembers_answers(signs: Signs, own_files: Collection[str], skips_work_on_input: bool) -> Remembering:
    base_files, files = (set(each.kept_files).difference(own_files) for each in (signs.base, signs.candidate))
    if files and not base_files and signs.base_seconds > 1.5 * signs.seconds:
        return Remembering.ON_DISK
    first, later = signs.candidate.first_steps, signs.later.steps
    once_only_steps = (first - later) - max(0, signs.base.first_steps - signs.base_later.steps)
    price = signs.price(signs.extra_first_seconds, once_only_steps)
    at_the_price, collapsed = LEAST_PRICE <= price <= MOST_PRICE, signs.seconds < COLLAPSED * signs.base_seconds
    # It hands out objects that an earlier call made, or has kept an argument, as the key of a cache is kept.
    reuses = signs.later.reused_share - signs.base_later.reused_share
    has_kept = reuses > 0.25 or signs.later.argument_references > signs.base_later.argument_references

    if has_kept and at_the_price and signs.later.reused_share == 1:
        return Remembering.CERTAIN
    # Whatever the price, a cache that spares half of the candidate's own work would inflate its gain.
    # A first call is known only to within a share of the base's, whose own warm-up is taken off it.
    least_seconds = max(TIMEABLE_SAVING, signs.seconds / 2, FIRST_CALL_NOISE * signs.base_seconds)
    spares_much = once_only_steps > later / 2 or signs.extra_first_seconds > least_seconds
    if has_kept and (spares_much or at_the_price):
        return Remembering.POSSIBLE
    if once_only_steps <= 0 and first < MAX_STEPS:  # Both calls ran the same lines, so any cache is in native code.
        return Remembering.POSSIBLE if at_the_price and collapsed else Remembering.NO
    if signs.candidate.compiled_code:
        return Remembering.POSSIBLE if signs.only_looks_up and price >= LEAST_PRICE and later <= 10 else Remembering.NO
    if at_the_price:
        return Remembering.CERTAIN if collapsed else Remembering.POSSIBLE
    if skips_work_on_input and (spares_much or price > MOST_PRICE):
        return Remembering.POSSIBLE
    return Remembering.POSSIBLE if signs.only_looks_up and spares_much else Remembering.NO
