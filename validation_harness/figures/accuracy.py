"""False alarms, detections and wall time on patches of known effect: ours and the peers'."""

import random
import statistics
from collections import Counter

from tests import simulation as fake

from .. import real_projects
from ..scratch_environments import create_environment
from . import workloads
from .lab import timed
from .load import machine
from .peers import PEERS

# Benchmarks, percent more work in one of them, trials.
OUR_TRIALS = {
    "quiet": ((5, 0, 150), (5, 3, 40), (5, 2, 20), (60, 0, 18)),
    "loaded": ((5, 0, 120), (5, 3, 40), (5, 2, 20), (60, 0, 12)),
}
PEER_TRIALS = {"pyperf": 2, "asv": 5, "asv continuous": 5, "pytest-codspeed": 4}
DEFAULT_PEER_TRIALS = 8
ESCAPE = """
import markupsafe, markupsafe._speedups

def test_escape(benchmark):
    benchmark(markupsafe.escape, "<b>Tom & Jerry</b>")
"""


def _case(lab, count, number):
    """Every tool gets the same project and patches for one trial number."""
    rng = random.Random(f"{lab.seed} {count} {number}")
    benchmarks = workloads.choose(count, rng)
    slower, shuffle = rng.choice(sorted(benchmarks)), rng.random()

    def patched(percent):
        return {"library.py": workloads.module(benchmarks, random.Random(shuffle), [slower], percent)}

    return lab.repo().commit(workloads.project(benchmarks)), benchmarks, slower, patched


def ours(lab):
    for load, count, percent, trials in lab.series(OUR_TRIALS):
        verdicts, seconds, hits, covered, intervals = Counter(), [], 0, 0, 0
        with machine(load):
            for number in range(lab.scaled(trials)):
                repo, _, slower, patched = _case(lab, count, number)
                took, run = timed(repo.write(patched(percent)).judge, "--arbor", "--arbor-measure-all")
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


def native(lab):
    """A comment in an extension's C source, so that each side builds and loads a copy of its own."""
    repo, _ = real_projects.set_up(real_projects.MARKUPSAFE, lab.new_folder())
    settings = (
        repo.path / "pyproject.toml"
    ).read_text() + '[tool.pytest-arbor]\nbuild = "python setup.py build_ext -i"\n'
    repo.commit({"pyproject.toml": settings, "bench/test_speed.py": ESCAPE})
    source, verdicts, blocks = (repo.path / real_projects.MARKUPSAFE.module).read_bytes(), Counter(), []
    for number in range(lab.scaled(100)):
        repo.write({real_projects.MARKUPSAFE.module: source + b"/* A comment. */\n" * (number + 1)})
        run = repo.judge("--arbor", "--arbor-measure-all", "bench/test_speed.py")
        verdicts[run.verdict] += 1
        blocks.append(run.row("test_escape")["pairs"])
    yield f"markupsafe, a comment in its C source: verdicts {dict(verdicts)}; median {statistics.median(blocks)} blocks"


def _in_every_call(factor):
    return {"time": fake.slower(factor)}


def _mostly_in_rare_calls(factor):
    return {"time": fake.slower(factor**0.2), "rare_calls": fake.slower(factor**0.8)}


def simulation(lab):
    """The planner, the analysis and the verdict on a fake runner, with far more trials than real runs allow."""
    machines = {name: {"noise": noise} for name, noise in fake.NOISES.items()}
    machines["two-valued peaks"] = {"noise": fake.NOISES["normal"], "peak": lambda rng: rng.choice((1e6, 1.05e6))}
    machines["failed blocks"] = {"noise": fake.NOISES["normal"], "failure_rate": 0.02}
    effects = dict.fromkeys(machines, _in_every_call)
    for process, reading in ((0.002, 0.003), (0.004, 0.005), (0.008, 0.007)):
        name = f"rare calls, noise of {process:.1%} in a process and {reading:.1%} in a reading"
        machines[name] = {"noise": lambda rng, sigma=process: rng.gauss(0, sigma), "reading_noise": reading}
        effects[name] = _mostly_in_rare_calls
    trials = lab.scaled(1000)
    for name, traits in machines.items():
        rng = random.Random(f"{lab.seed} {name}")

        def reviews(factor, rng=rng, traits=traits, effect=effects[name]):
            simulated = (fake.Machine(rng, **effect(factor), **traits) for _ in range(trials))
            return (fake.judge(each, fake.benchmarks(5)) for each in simulated)

        alarms = sum(map(fake.is_alarm, reviews(1)))
        three, two = (sum(each.decision.verdict == "regressed" for each in reviews(factor)) for factor in (1.03, 1.02))
        yield f"simulation, {name}: false alarms {alarms}; 3% caught {three}; 2% caught {two}; of {trials} each"


def peers(lab):
    for peer in PEERS:
        # In an environment of its own, so that no peer's plugin slows another's runs.
        python = create_environment(lab.new_folder() / "venv", "--compile-bytecode", source=peer.requirements)
        for load in lab.loads:
            alarms, caught, seconds = Counter(), Counter(), []
            trials = lab.scaled(PEER_TRIALS.get(peer.name, DEFAULT_PEER_TRIALS))
            with machine(load):
                for number in range(trials):
                    repo, benchmarks, slower, patched = _case(lab, 5, number)
                    repo.python = python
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
