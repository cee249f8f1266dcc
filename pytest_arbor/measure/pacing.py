"""How far batches have come, counted so that no stall, other load or slow core cuts them short. Pure."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..worker.messages import Timing

# Equal numbers of calls keep inputs and state alike on all sides. They differ only where costs differ this much.
UNEQUAL_FROM = 2
# On a slow machine the long run lasts longer, up to this many times, so that it sees as many calls.
MOST_SLOWNESS = 4.0
# The pace is that of this many of the latest turns.
PACE_TURNS = 200
# It takes this many stalls to use up the time of the short batches. Their median would follow one stall among two.
MOST_STALLS = 8

# One batch of each version.
Turn = dict[str, Timing]


@dataclass(frozen=True)
class Tally:
    """All the rounds of one version so far."""

    rounds: int = 0
    seconds: float = 0.0
    # The least that a round has taken.
    best: float = math.inf

    def plus(self, rounds: int, seconds: float) -> Tally:
        return Tally(self.rounds + rounds, self.seconds + seconds, min(self.best, max(seconds / rounds, 1e-9)))


def have_lasted(seconds: float, tallies: Mapping[str, Tally], turns: Sequence[Turn], rounds: Mapping[str, int]) -> bool:
    """Whether any version's batches have. One that took over twice its best time counts only in part."""

    def counted(version: str) -> float:
        most = max(2 * rounds[version] * tallies[version].best, seconds / MOST_STALLS)
        return math.fsum(min(turn[version].effort, most) for turn in turns)

    return max(map(counted, tallies)) >= seconds


def seconds_filled(tallies: Mapping[str, Tally], turns: Sequence[Turn], rounds: Mapping[str, int]) -> float:
    """What the calls so far would have taken on a usual core. Each of the `turns` had so many `rounds`."""
    paces, slowness = {version: tally.best for version, tally in tallies.items()}, 1.0
    if turns := turns[-PACE_TURNS:]:
        usual_slowness = statistics.median(timing.slowness for turn in turns for timing in turn.values())
        slowness = min(max(1.0, usual_slowness), MOST_SLOWNESS)
        for version, tally in tallies.items():
            # Each batch against its own moment, since the core may be quick for an instant and slow for the rest.
            usual = statistics.median(each[version].effort / each[version].slowness for each in turns)
            paces[version] = min(tally.best, max(usual / rounds[version], tally.best / MOST_SLOWNESS))
    at_best = min(tally.rounds * paces[version] for version, tally in tallies.items())
    return max(at_best, max(tally.seconds for tally in tallies.values()) / UNEQUAL_FROM / slowness)
