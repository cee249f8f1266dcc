"""False alarms, detections and wall time on patches of known effect: ours and the peers'."""

import math
import random
import statistics
from collections import Counter

from pytest_arbor.stats.sequential import direction
from tests.stats.test_sequential import NOISES, THRESHOLD, measure

from . import workloads
from .lab import timed
from .load import machine
from .peers import PEERS

# Benchmarks, load, percent more work in one of them, trials.
OUR_TRIALS = (
    (5, "quiet", 0, 150),
    (5, "loaded", 0, 120),
    (60, "quiet", 0, 18),
    (60, "loaded", 0, 12),
    (5, "quiet", 3, 40),
    (5, "loaded", 3, 40),
    (5, "quiet", 2, 20),
    (5, "loaded", 2, 20),
)
PEER_TRIALS = {"pyperf": 2, "asv": 5}
DEFAULT_PEER_TRIALS = 8


def _case(lab, count, number):
    """Every tool gets the same project and patches for one trial number."""
    rng = random.Random(f"{lab.seed} {count} {number}")
    benchmarks = workloads.choose(count, rng)
    slower, shuffle = rng.choice(sorted(benchmarks)), rng.random()

    def patched(percent):
        return {"library.py": workloads.module(benchmarks, random.Random(shuffle), slower, percent)}

    return lab.repo().commit(workloads.project(benchmarks)), benchmarks, slower, patched


def ours(lab):
    for count, load, percent, trials in OUR_TRIALS:
        verdicts, seconds, hits, covered, intervals = Counter(), [], 0, 0, 0
        with machine(load):
            for number in range(lab.scaled(trials)):
                repo, _, slower, patched = _case(lab, count, number)
                took, run = timed(repo.write(patched(percent)).judge, "--arbor")
                verdicts[run.verdict] += 1
                seconds.append(took)
                hits += run.row(slower)["change"] == "worse" if percent else run.verdict in ("regressed", "improved")
                for row in run.result["comparisons"]:
                    if row["metric"] == "throughput_ops_sec":
                        truth = 100 / (100 + percent) if row["benchmark"].endswith(f"test_{slower}") else 1
                        covered += row["low"] <= truth <= row["high"]
                        intervals += 1
        what = f"{percent}% caught" if percent else "false alarms"
        yield (
            f"pytest-arbor, {count} benchmarks, {load}: {what} {hits} of {len(seconds)}; "
            f"median {statistics.median(seconds):.1f} s, mean {statistics.mean(seconds):.1f} s; "
            f"intervals held the truth {covered} of {intervals}; verdicts {dict(verdicts)}"
        )


def simulation(lab):
    """The stopping rule alone, on seeded samples, with far more trials than real runs allow."""
    trials = lab.scaled(10_000)
    for noise in NOISES:
        rng = random.Random(f"{lab.seed} {noise}")

        def result(effect, rng=rng, noise=noise):
            return direction(measure(rng, noise, -math.log1p(effect), 5), THRESHOLD)

        alarms = sum(any(result(0) in ("higher", "lower") for _ in range(5)) for _ in range(trials))
        three, two = (sum(result(effect) == "lower" for _ in range(trials)) / trials for effect in (0.03, 0.02))
        yield (
            f"simulation, 5 benchmarks, {noise}: false alarms {alarms / trials:.2%}; "
            f"3% caught {three:.1%}; 2% caught {two:.1%}; {trials} trials each"
        )


def peers(lab):
    for peer in PEERS:
        for load in ("quiet", "loaded"):
            alarms, caught, seconds = Counter(), Counter(), []
            trials = lab.scaled(PEER_TRIALS.get(peer.name, DEFAULT_PEER_TRIALS))
            with machine(load):
                for number in range(trials):
                    repo, benchmarks, slower, patched = _case(lab, 5, number)
                    base_seconds, base = timed(peer.run, repo, benchmarks, "base")
                    for percent in (0, 3):
                        took, new = timed(peer.run, repo.write(patched(percent)), benchmarks, f"patched{percent}")
                        seconds.append(base_seconds + took)
                        for setting, changes in peer.changes(repo, base, new).items():
                            alarms[setting] += bool(changes) and not percent
                            caught[setting] += bool(percent) and changes.get(slower) == "worse"
            best = max(caught, key=lambda setting: (caught[setting] - alarms[setting], -alarms[setting]))
            yield (
                f"{peer.name}, 5 benchmarks, {load}: false alarms {alarms[best]} of {trials}; "
                f"3% caught {caught[best]} of {trials}; median {statistics.median(seconds):.1f} s; best setting: {best}"
            )
