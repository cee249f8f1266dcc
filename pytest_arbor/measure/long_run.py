"""How far a long run has come, counted so that neither other load nor a slow core cuts it short. Pure."""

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

# One batch of each version.
Turn = dict[str, Timing]


@dataclass(frozen=True)
class Tally:
    """All the rounds of one version so far."""

    rounds: int = 0
    seconds: float = 0.0
    # The least that a round has taken.
    best: float = float("inf")

    def plus(self, rounds: int, seconds: float) -> Tally:
        return Tally(self.rounds + rounds, self.seconds + seconds, min(self.best, max(seconds / rounds, 1e-9)))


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
