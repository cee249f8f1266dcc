"""The rates of `bisect` and `history` under each simulated noise."""

import argparse
import random
from collections import Counter

from tests.history.simulated import bisect, history, steps_of
from tests.simulation import NOISES, Bench


def step(rng, noise):
    place = rng.randint(1, 64)
    answer, _ = bisect(Bench(rng, 65, {(place, 0): 1.03}, noise))
    return "right" if answer == place else "wrong commit" if isinstance(answer, int) else answer


def spread(rng, noise):
    answer, _ = bisect(Bench(rng, 65, {(place, 0): 1.005 for place in rng.sample(range(1, 65), 12)}, noise))
    return "wrong commit" if isinstance(answer, int) else answer


def unchanged(rng, noise):
    lines = history(Bench(rng, 31, noise=noise))
    has_drift = any(each.row.change in ("better", "worse") for line in lines for each in line.drift)
    return "a step" if steps_of(lines) else "a drift" if has_drift else "no step"


def charted_step(rng, noise):
    place = rng.randint(1, 30)
    steps = steps_of(history(Bench(rng, 31, {(place, 0): 1.03}, noise)))
    return "right" if steps == [(place - 1, place, "worse")] else "a false step" if steps else "missed"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m validation_harness.figures.simulated_history", description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    trials = parser.parse_args().trials
    for part in (step, spread, unchanged, charted_step):
        for name, noise in NOISES.items():
            rng = random.Random(f"{part.__name__} {name}")
            print(f"{part.__name__}, {name}:", dict(Counter(part(rng, noise) for _ in range(trials))), flush=True)
