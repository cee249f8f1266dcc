"""Seeded models of what an executor's ideas do to a program. They know nothing of the policy that searches them.

Code is a set of edits. Gains are logs of a speed-up, so they add. Each call of an executor takes the next idea, unless
it is asked to repair a guard or to resolve a conflict, which uses the call up.
"""

import math
import random
from collections import defaultdict
from dataclasses import dataclass

CALLS = 40
# Of the log of one measured ratio.
NOISE = 0.002
PLACES = 10
REPAIRS_THAT_WORK, RESOLUTIONS_THAT_WORK = 0.6, 0.8
GIVEN_BACK_BY_A_REPAIR = 0.25


@dataclass(frozen=True)
class Edit:
    name: str
    gain: float = 0.0
    # Two edits of one place conflict in a merge. Of their gains, the largest counts whole and the others half.
    place: int | None = None
    fails_tests: bool = False
    breaks_guard: bool = False
    repairs: Edit | None = None


def _between(rng, low, high):
    return math.log1p(rng.uniform(low, high))


def independent(rng):
    """A third of the ideas gain 3 to 15%, a third cost up to 10%, and a third fail the tests."""
    return rng.choice([{"gain": _between(rng, 0.03, 0.15)}, {"gain": -_between(rng, 0, 0.1)}, {"fails_tests": True}])


def conflicting(rng):
    """The same, and each idea edits one of ten places."""
    return {**independent(rng), "place": rng.randrange(PLACES)}


def trade_offs(rng):
    """The same, but two in three of the ideas that gain do so by 10 to 30%, and break a guard."""
    idea = independent(rng)
    if idea.get("gain", 0) > 0 and rng.random() < 2 / 3:
        return {"gain": _between(rng, 0.1, 0.3), "breaks_guard": True}
    return idea


def small_gains(rng):
    """60% gain 0.3 to 0.9%, 20% cost as much, 15% fail the tests, and 5% gain 2 to 5%."""
    small = _between(rng, 0.003, 0.009)
    ideas = [{"gain": small}, {"gain": -small}, {"fails_tests": True}, {"gain": _between(rng, 0.02, 0.05)}]
    return rng.choices(ideas, [60, 20, 15, 5])[0]


LANDSCAPES = {
    "Independent gains": independent,
    "Gains that conflict": conflicting,
    "Trade-offs that a child repairs": trade_offs,
    "Gains under the threshold": small_gains,
}


def true_gain(code):
    by_place = defaultdict(list)
    for edit in code:
        by_place[edit.name if edit.place is None or edit.gain <= 0 else edit.place].append(edit.gain)
    return math.fsum((math.fsum(gains) + max(gains)) / 2 for gains in by_place.values())


def broken_guards(code):
    repaired = {edit.repairs for edit in code}
    return sorted((edit for edit in code if edit.breaks_guard and edit not in repaired), key=lambda edit: edit.name)


def fails_tests(code):
    return any(edit.fails_tests for edit in code)


def conflict(ours, theirs):
    return bool(({edit.place for edit in ours - theirs} & {edit.place for edit in theirs - ours}) - {None})


class World:
    """An executor and a stopwatch. With one seed, every policy is offered the same ideas in the same order."""

    def __init__(self, landscape, seed):
        ideas = random.Random(f"ideas {seed}")
        self._ideas = iter([Edit(f"idea {number}", **landscape(ideas)) for number in range(CALLS)])
        self._luck = random.Random(f"luck {seed}")
        self.calls = 0

    def try_idea(self, code):
        return self._call(code, next(self._ideas))

    def repair(self, code):
        broken = broken_guards(code)[0]
        if self._luck.random() >= REPAIRS_THAT_WORK:
            return self._call(code, Edit(f"vain repair {self.calls}"))
        # Two repairs of one edit are the same change, so they give back its share once.
        return self._call(code, Edit(f"repair of {broken.name}", -GIVEN_BACK_BY_A_REPAIR * broken.gain, repairs=broken))

    def resolve(self, ours, theirs):
        botched = self._luck.random() >= RESOLUTIONS_THAT_WORK
        return self._call(ours | theirs, Edit(f"resolution {self.calls}", fails_tests=botched))

    def measure(self, old, new):
        return true_gain(new) - true_gain(old) + self._luck.gauss(0, NOISE)

    def _call(self, code, edit):
        self.calls += 1
        return code | {edit}
