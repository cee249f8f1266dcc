"""Compares what two versions give their caller, part by part. Pure."""

import functools
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..measure.evidence import Reading, Sample
from ..measure.planner import Need
from ..stats.sequential import LOOKS
from ..worker.messages import Part, Parts, Test
from ..worker.outputs import RESULT, RESULT_IN_ANY_ORDER

ABSOLUTE_TOLERANCE = 1e-9
# Where this many like parts vary, such as the items of a random list, one that does not is steady only by luck.
MANY_VARY = 3
_NOTHING = Part("nothing", "nothing")
_LATER = "in a later call, "


class Answer(NamedTuple):
    # Names the path and both values.
    mismatch: str = ""
    # What it would take to tell.
    need: Need | None = None


def is_same(one: Part, other: Part, tolerance: float) -> bool:
    if one.sample and other.sample and one.sample != other.sample:
        return True
    if one.shape != other.shape or not set(one.stored) <= {*other.stored, *other.computed}:
        return False
    if (one.exact and other.exact) or not (one.numbers and other.numbers):
        return one.exact == other.exact
    (value, size), (other_value, _) = one.numbers, other.numbers
    return math.isclose(value, other_value, rel_tol=0, abs_tol=max(ABSOLUTE_TOLERANCE, tolerance * size))


def compare(
    samples: Sequence[Sample], replays: Sequence[Reading] | None, test: Test, excused: Collection[str] = ()
) -> Answer:
    """A part counts if it, or one like it, differs in every block, and the base's own processes agree on it.

    `replays` is None if none can be had. `excused` parts are known to vary.
    """
    views = [_views(each, test) for each in samples if each.base.first and each.base.first.outputs]
    differing = [_differing(base, candidate, test.tolerance) for base, candidate in views]
    kinds = [set(map(_without_indexes, paths)).difference(excused) for paths in differing]
    suspects = [path for path in differing[0] if all(_without_indexes(path) in each for each in kinds)] if views else []
    if not suspects:
        return Answer()
    if len(views) < LOOKS[0]:
        return Answer(need=Need.RESULTS)
    (expected, found), bases = views[0], [base for base, _ in views]
    varying = _varying(expected, bases, test.tolerance)
    counts = Counter(map(_without_indexes, varying))
    for path in suspects:
        if (
            path not in varying
            and counts[_without_indexes(path)] < MANY_VARY
            and all(path in each for each in differing)
        ):
            return Answer(_describe(path, expected[path], found[path]))

    if replays is None:
        return Answer()
    # What varies from block to block may follow from the block's seed, which both versions share.
    seeded = _may_follow_from_the_seed(suspects, samples[0], bases)
    if seeded and not replays:
        return Answer(need=Need.REPLAY)
    again = [_views(samples[0]._replace(base=each), test)[0] for each in replays]
    random_kinds = set(map(_without_indexes, _varying(expected, again, test.tolerance)))
    for path in (each for each in seeded if _without_indexes(each) not in random_kinds):
        return Answer(_describe(path, expected[path], found[path]))
    return Answer()


def _may_follow_from_the_seed(paths: list[str], first: Sample, bases: list[Parts]) -> list[str]:
    outputs = first.base.first and first.base.first.outputs
    if not outputs or outputs.drew_random_numbers:  # Another version is free to draw them otherwise.
        return []
    if not any(RESULT_IN_ANY_ORDER in path for path in paths):  # Only an order differs that was never fixed.
        paths = [path for path in paths if not path.removeprefix(_LATER).startswith(RESULT)]
    # One that changes from call to call, such as the time, can't. One with few values might agree by chance.
    paths = [path for path in paths if _LATER + path in bases[0] or not path.startswith((RESULT, RESULT_IN_ANY_ORDER))]

    @functools.cache
    def is_diverse(kind: str) -> bool:
        values = {repr([part for path, part in base.items() if _without_indexes(path) == kind]) for base in bases}
        return len(values) >= len(bases) - 1

    return [path for path in paths if is_diverse(_without_indexes(path))]


def differing_kinds(samples: Sequence[Sample], test: Test) -> list[str]:
    views = (_views(each, test) for each in samples)
    return [_without_indexes(path) for base, candidate in views for path in _differing(base, candidate, test.tolerance)]


def unchecked_parts(samples: Sequence[Sample], test: Test) -> list[str]:
    """Parts that can't be read, and parts that differed without that counting."""
    parts = next((_views(each, test)[0] for each in samples if each.base.first and each.base.first.outputs), {})
    holders = {match[1] for path in parts if (match := re.fullmatch(r"(.+)(\.\w+|\[[^\[]*\])", path))}
    unread = (
        path for path, part in parts.items() if not part.shape or (part.shape == "object" and path not in holders)
    )
    paths = [path for path in unread if not path.startswith(("argument ", "variable ", "self"))]
    paths += differing_kinds(samples, test)
    shown = (path for path in paths if RESULT_IN_ANY_ORDER not in path or not test.ordered)
    return list(dict.fromkeys(_without_indexes(path.removeprefix(_LATER)) for path in shown))


def put_off_attribute(sample: Sample) -> str:
    """An attribute of the result that the base's call fills in, and that the candidate works out on demand."""
    base, candidate = (each.first and each.first.outputs for each in (sample.base, sample.candidate))
    for path, part in base.result.items() if base and candidate else ():
        other = candidate.result.get(path, part) if candidate else part
        for name in sorted(set(part.stored) - set(other.stored)):
            return f"{path}.{name}"
    return ""


def changes_its_input(reading: Reading) -> bool:
    outputs = reading.first and reading.first.outputs
    if not outputs or reading.ready.has_round_setup or reading.ready.limit == 1:
        return False
    return any(part != outputs.after.get(path) for path, part in outputs.before.items() if "." not in path)


def _views(sample: Sample, test: Test) -> tuple[Parts, Parts]:
    """The parts of each version's outputs that may be held against each other."""
    base, candidate = (each.first and each.first.outputs for each in (sample.base, sample.candidate))
    if not (base and candidate):
        return {}, {}
    wanted = (RESULT, RESULT_IN_ANY_ORDER) if test.ordered else RESULT_IN_ANY_ORDER
    ours, theirs = ({p: part for p, part in each.result.items() if p.startswith(wanted)} for each in (base, candidate))
    if (later := sample.base.inspection) and (other_later := sample.candidate.inspection):
        # The versions have made different numbers of calls by then, so only what is alike in every call counts.
        for path, part in list(ours.items()):
            if is_same(part, later.result.get(path, _NOTHING), test.tolerance) and path in other_later.result:
                ours[_LATER + path], theirs[_LATER + path] = part, other_later.result[path]
    ours |= base.files
    theirs |= {path: _NOTHING for path in base.files if not path.endswith("]")} | candidate.files
    # An object may keep its state another way, so only state that was alike before the call is compared after it.
    unlike = tuple(_differing(base.before, candidate.before, test.tolerance))
    for path, part in base.after.items():
        is_changed = part != base.before.get(path) or "." not in path
        if is_changed and path in candidate.after and not path.startswith(unlike):
            ours[path], theirs[path] = part, candidate.after[path]
    return ours, theirs


def _differing(base: Parts, candidate: Parts, tolerance: float) -> dict[str, None]:
    """In order. A path that the candidate lacks shows as a difference in the part that holds it."""
    pairs = ((path, part, candidate.get(path, part)) for path, part in base.items() if part.shape)
    return {path: None for path, part, other in pairs if not is_same(part, other, tolerance)}


def _varying(expected: Parts, others: Sequence[Parts], tolerance: float) -> set[str]:
    pairs = ((path, part, other.get(path, _NOTHING)) for other in others for path, part in expected.items())
    return {path for path, part, other in pairs if not is_same(part, other, tolerance)}


@functools.lru_cache(maxsize=50_000)
def _without_indexes(path: str) -> str:
    return re.sub(r"\[[\d:]+\]", "[...]", path)


def _describe(path: str, expected: Part, found: Part) -> str:
    if missing := sorted(set(expected.stored) - {*found.stored, *found.computed}) if found.shape == "object" else []:
        return f"{path} has no attribute {missing[0]}"
    if expected.shown == found.shown:
        return f"{path} ({expected.shown}) has other contents"
    return f"{path} is {found.shown} in place of {expected.shown}"
