"""Chooses the commits that `history` measures together, and finds each benchmark's steps and drift. Pure."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from ..history_result import Line, Point, Stretch
from ..measure.contrast import Contrast
from ..result import MEMORY, THROUGHPUT
from ..stats.sequential import LOOKS, STOP_WITHIN_THRESHOLDS, may_agree_by_chance
from .survey import Aim, Link, Surveyor

METRICS = (THROUGHPUT, MEMORY)
# All the processes of a block are alive at once, and the batches of the first and the last lie far apart.
MOST_IN_A_BLOCK = 9

Span = tuple[str, str]


def evenly_spaced(line: Sequence[str], most: int) -> list[str]:
    """With both ends."""
    count = min(len(line), most)
    return [line[round(number * (len(line) - 1) / (count - 1))] for number in range(count)]


def windows(commits: Sequence[str]) -> list[Sequence[str]]:
    """Of about one size. Each begins with the last commit of the one before."""
    borders = evenly_spaced(commits, math.ceil((len(commits) - 1) / (MOST_IN_A_BLOCK - 1)) + 1)
    return [commits[commits.index(old) : commits.index(new) + 1] for old, new in itertools.pairwise(borders)]


def chart(surveyor: Surveyor, line: Sequence[str], commits: Sequence[str]) -> list[Line]:
    """`commits` are those of the line to measure.

    The windows only raise suspicions. Each is then judged on fresh blocks, and all of these share one rate of false
    alarms. So a step's size is not flattered by having been picked, and a long history makes no more false steps.
    """
    links = _links(surveyor, commits)
    wanted: dict[Span, set[str]] = defaultdict(set)
    for name, own in links.items():
        for span in (*_suspects(own, METRICS), *_unbroken_parts(own)):
            wanted[span].add(name)
    is_sure = _guard_against_jumps(links, wanted)
    aim = Aim(METRICS, lambda each: each.is_settled and is_sure(each), family=sum(map(len, wanted.values())))
    judged: dict[str, dict[Span, Link]] = defaultdict(dict)
    for number, span in enumerate(sorted(wanted, key=lambda span: line.index(span[1])), 1):
        surveyor.bench.announce(f"Closer look {number} of {len(wanted)}")
        for name, [link] in surveyor.survey(span, aim, wanted[span]).items():
            sure = {metric: contrast for metric, contrast in link.contrasts.items() if is_sure(contrast)}
            judged[name][span] = replace(link, contrasts=sure)
    lines = (_line(line, name, metric, own, judged[name]) for name, own in links.items() for metric in METRICS)
    return [each for each in lines if each.points]


def _links(surveyor: Surveyor, commits: Sequence[str]) -> dict[str, list[Link]]:
    aim = Aim(METRICS, lambda contrast: contrast.estimate.margin <= contrast.threshold, decisive=False)
    links: dict[str, list[Link]] = defaultdict(list)

    def measure(group: Sequence[str], only: Collection[str] = ()) -> None:
        first, last = (commits.index(group[end]) + 1 for end in (0, -1))
        surveyor.bench.announce(f"Commits {first} to {last} of {len(commits)}")
        for name, own in surveyor.survey(group, aim, only).items():
            links[name] = sorted(links[name] + own, key=lambda link: commits.index(link.new))

    groups = windows(commits)
    for group in groups:
        measure(group)
    # Where the commit that two windows share does not run, its neighbours have not met yet.
    gaps: dict[Span, set[str]] = defaultdict(set)
    for name, own in links.items():
        for (_, old), (new, _) in itertools.pairwise(_unbroken_parts(own)):
            if not any(old in group and new in group for group in groups):
                gaps[old, new].add(name)
    for span, names in gaps.items():
        measure(span, names)
    return links


def _guard_against_jumps(
    links: Mapping[str, list[Link]], wanted: Mapping[Span, set[str]]
) -> Callable[[Contrast], bool]:
    """Where a speed takes one of two values, a few blocks can agree by chance, and each closer look has that chance.

    A verdict counts such rows among its own. These are judged apart, so they are counted from the windows.
    """
    suspects = (link for name, own in links.items() for link in own if name in wanted.get((link.old, link.new), ()))
    samples = [contrast.samples.values() for link in suspects for contrast in link.contrasts.values()]
    jumps = [max(each) - min(each) for each in samples]

    def is_sure(contrast: Contrast) -> bool:
        erratic = sum(jump >= abs(contrast.estimate.center) for jump in jumps)
        return contrast.change not in ("better", "worse") or not may_agree_by_chance(len(contrast.samples), erratic)

    return is_sure


def _may_be_a_step(contrast: Contrast) -> bool:
    distance, threshold = abs(contrast.estimate.center), math.log1p(contrast.threshold)
    return distance > threshold or distance + contrast.estimate.margin > STOP_WITHIN_THRESHOLDS * threshold


def _suspects(links: Sequence[Link], metrics: Collection[str]) -> Iterator[Span]:
    for link in links:
        if any(_may_be_a_step(contrast) for metric, contrast in link.contrasts.items() if metric in metrics):
            yield link.old, link.new


def _unbroken_parts(links: Sequence[Link]) -> list[Span]:
    parts: list[Span] = []
    for link in links:
        is_joined = parts and parts[-1][1] == link.old
        parts.append((parts.pop()[0] if is_joined else link.old, link.new))
    return parts


def _line(line: Sequence[str], name: str, metric: str, links: Sequence[Link], judged: Mapping[Span, Link]) -> Line:
    links = [link for link in links if metric in link.contrasts]
    judged = {span: link for span, link in judged.items() if metric in link.contrasts}
    found = Line(benchmark=name, metric=metric, points=_points(links, metric))

    def stretch(link: Link) -> Stretch:
        return Stretch(link.old, link.new, line.index(link.new) - line.index(link.old), link.row(metric))

    suspects = set(_suspects(links, [metric]))
    for link in links:
        span = link.old, link.new
        closer = stretch(judged.get(span, link))
        if span in judged and closer.row.change in ("better", "worse"):
            found.steps.append(closer)
        elif span in suspects and (span not in judged or closer.row.change == "unresolved"):
            closer.row.change = "unresolved"
            found.unresolved.append(closer)
    found.drift = [stretch(judged[span]) for span in _unbroken_parts(links) if span in judged]
    return found


def _points(links: Sequence[Link], metric: str) -> list[Point]:
    """Each commit against the first of its blocks, and so back to the start. Those errors are independent."""
    points: dict[str, Point] = {}
    for link in links:
        if link.old not in points:
            points[link.old] = Point(link.old, 1.0, 1.0, 1.0, joined=False)
        start, row = points.get(link.start), link.from_start[metric].as_row()
        # Where only long runs count, the two may have met in too few of them.
        if start is None or len(link.from_start[metric].samples) < min(LOOKS[0], len(link.contrasts[metric].samples)):
            start, row = points[link.old], link.row(metric)
        level = start.ratio * row.ratio
        below = math.hypot(math.log(start.low / start.ratio), math.log(row.low / row.ratio))
        above = math.hypot(math.log(start.high / start.ratio), math.log(row.high / row.ratio))
        points[link.new] = Point(link.new, level, level * math.exp(-below), level * math.exp(above))
    return list(points.values())
