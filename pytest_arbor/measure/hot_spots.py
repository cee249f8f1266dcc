"""Profiles in words, for whoever writes the next patch. Pure.

A line that starts with a space is a detail, which the result keeps and the tree does not.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping

from ..worker.explanation import Explanation
from ..worker.messages import Test
from .series import LEAST_MEMORY_CHANGE

MAX_IN_SUMMARY = 3
# Functions and lines are listed until they cover this share of the time, or are this many.
FUNCTIONS_COVER, MAX_FUNCTIONS = 0.95, 50
LINES_COVER, MAX_LINES = 0.9, 110
# A function that does little itself is still listed if this share of the time is spent under it.
LARGE_CUMULATIVE, MAX_OUTER_FUNCTIONS = 0.1, 12
MAX_CALLERS = 3


def shares(sizes: Mapping[str, float]) -> dict[str, float]:
    total = sum(sizes.values()) or 1
    return {place: size / total for place, size in sizes.items()}


def summary(test: Test, found: Explanation, *, is_startup: bool) -> list[str]:
    phrases = []
    for what, sizes in (("time", found.functions), ("peak memory", found.lines)):
        largest = [(place, share) for place, share in shares(sizes).items() if share >= 0.05][:MAX_IN_SUMMARY]
        largest = largest or list(shares(sizes).items())[:1]
        if largest and (what == "time" or sum(sizes.values()) > LEAST_MEMORY_CHANGE):
            places = ", ".join(f"{share:.0%} {place}" for place, share in largest)
            phrases.append(f"{'start-up ' * is_startup}{what} of {_name(test)}: {places}")
    return phrases


def details(profiles: list[tuple[Test, Explanation]]) -> list[str]:
    """One table for all the benchmarks. Its shares are their weighted mean, as a node's gain is."""
    profiles = [(test, found) for test, found in profiles if found.details and test.weight]
    own: dict[str, float] = defaultdict(float)
    cumulative: dict[str, float] = defaultdict(float)
    calls: dict[str, float] = defaultdict(float)
    lines: dict[tuple[str, str], float] = defaultdict(float)
    callers: dict[str, Counter[str]] = defaultdict(Counter)
    for test, found in profiles:
        scale = test.weight / sum(each.weight for each, _ in profiles) / (sum(found.functions.values()) or 1)
        for name, detail in found.details.items():
            seconds = found.functions.get(name, 0.0)
            own[name] += seconds * scale
            cumulative[name] += detail.cumulative * scale
            calls[name] += detail.calls
            callers[name].update(detail.callers)
            for line, share in detail.lines.items():
                lines[name, line] += share * seconds * scale
    hot_lines = _covering(lines, LINES_COVER, MAX_LINES)
    outer = sorted((name for name in own if cumulative[name] >= LARGE_CUMULATIVE), key=lambda name: -cumulative[name])
    hot = _covering(own, FUNCTIONS_COVER, MAX_FUNCTIONS)
    listed = [*hot, *[name for name in outer if name not in hot][:MAX_OUTER_FUNCTIONS]]
    table = []
    for name in listed:
        origins = ", ".join(each.partition(" (")[0] for each, _ in callers[name].most_common(MAX_CALLERS))
        table.append(
            f"  {name}: own {own[name]:.1%}, cumulative {min(1, cumulative[name]):.0%}, {_count(calls[name])}"
            + (origins and f" from {origins}")
        )
        table += [f"    {lines[key]:.1%} {key[1]}" for key in hot_lines if key[0] == name]
    covered = sum(own[name] for name in listed), sum(lines[key] for key in hot_lines if key[0] in listed)
    heading = (
        f" Time by function and by line, over one call each of {', '.join(_name(test) for test, _ in profiles)}. "
        f"The functions cover {covered[0]:.0%} of it, and the lines {covered[1]:.0%}. Own time includes built-ins."
    )
    return [heading, *table] if table else []


def _covering[Key](sizes: Mapping[Key, float], share: float, most: int) -> list[Key]:
    found = []
    for key in sorted(sizes, key=lambda key: -sizes[key])[:most]:
        if share > 0:
            found.append(key)
            share -= sizes[key]
    return found


def _count(calls: float) -> str:
    return "1 call" if calls == 1 else f"{calls:,.0f} calls" if calls >= 10 else f"{calls:.2g} calls"


def _name(test: Test) -> str:
    return test.id.rpartition("::")[2][:80]
