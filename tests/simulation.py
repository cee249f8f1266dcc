"""A fake runner, so that the real planner, analysis and verdict can give thousands of verdicts on known effects."""

import math
import random
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from pytest_arbor.history.survey import Source
from pytest_arbor.judge.change_policy import ChangePolicy
from pytest_arbor.judge.node_policy import NodePolicy
from pytest_arbor.judge.objective import Objective
from pytest_arbor.judge.verdict import Facts, Review
from pytest_arbor.measure.evidence import BASE, CANDIDATE, Benchmark, Block, LongRun, Reading
from pytest_arbor.measure.sampler import Sampler
from pytest_arbor.result import MEMORY, THROUGHPUT, Result
from pytest_arbor.settings import Settings
from pytest_arbor.worker import messages
from pytest_arbor.worker.messages import Cause, Failure, FirstCall, Footprint, Peak, Ready, Timing

# The log of one process's speed.
NOISES = {
    "normal": lambda rng: rng.gauss(0, 0.01),
    "heavy tails": lambda rng: rng.gauss(0, 0.007) / math.sqrt(rng.gammavariate(1.5, 2) / 3),
    "bad layouts": lambda rng: rng.gauss(0, 0.007) + 0.22 * (rng.random() < 0.04),
    "two speeds": lambda rng: rng.gauss(0, 0.001) + 0.1 * (rng.random() < 0.5),
    "very noisy": lambda rng: rng.gauss(0, 0.028),
}


def quiet(rng):
    return rng.gauss(0, 0.002)


@dataclass
class Machine:
    """Every call takes 1 ms and peaks at 1 MB, but for these fields. Dicts are by (version, benchmark number)."""

    rng: random.Random
    noise: Callable = quiet
    time: dict = field(default_factory=dict)
    memory: dict = field(default_factory=dict)
    # Factors that show only in the total of a long run; seconds more on import; bytes kept by each call.
    rare_calls: dict = field(default_factory=dict)
    import_seconds: dict = field(default_factory=dict)
    leaks: dict = field(default_factory=dict)
    recorded: dict = field(default_factory=dict)
    peak: Callable = lambda rng: 1e6
    # How far the hash seed moves each version, and how much slower the process is that starts first.
    seed_effect: float = 0.0
    first_starter_effect: float = 0.0
    failure_rate: float = 0.0
    # The error of one reading in one process, of the short batches and of the long run alike.
    reading_noise: float = 0.0
    # The versions on which every benchmark fails.
    broken: Collection = ()
    lanes: int = 2
    seconds: float = 0.0

    def __post_init__(self):
        # A seed has another effect on other code.
        self._code = self.rng.random() if self.seed_effect else None

    def clock(self):
        return self.seconds

    def run(self, plans, budget_ends, cap_ends):
        blocks = []
        for plan in plans:
            if self.seconds < (cap_ends if plan.essential else budget_ends):
                blocks.append(self._block(plan))
                self.seconds += (0.3 + sum(0.03 + 2 * task.long_seconds for task in plan.tasks)) / self.lanes
        return blocks

    def _block(self, plan):
        loading = {
            version: Footprint(0.2 * math.exp(self.rng.gauss(0, 0.05)) + self.import_seconds.get(version, 0))
            for version in plan.versions
        }
        readings = {}
        for task in plan.tasks:
            if broken := [each for each in plan.versions if each in self.broken]:
                readings[task.benchmark] = dict.fromkeys(broken, Failure(Cause.FAILED, "failed: always"))
            elif self.rng.random() < self.failure_rate:
                readings[task.benchmark] = {self.rng.choice(plan.versions): Failure(Cause.FAILED, "failed: at random")}
            else:
                readings[task.benchmark] = {each: self._read(plan, task, each, loading[each]) for each in plan.versions}
        return Block(plan, readings)

    def _misread(self, parts):
        return math.exp(self.rng.gauss(0, self.reading_noise * math.sqrt(parts))) if self.reading_noise else 1

    def _read(self, plan, task, version, loading):
        key = version, int(task.benchmark.test.id.rpartition("_")[2])
        log = self.noise(self.rng) + self.first_starter_effect * (version == plan.versions[0])
        if self.seed_effect:
            log += random.Random(f"{self._code} {plan.seed} {key}").gauss(0, self.seed_effect)
        seconds = 1e-3 * self.time.get(key, 1) * math.exp(log)
        read = seconds * self._misread(1)
        timing, long_run = Timing(1, read, read, read), None
        if task.long_seconds:
            calls = round(task.long_seconds / 1e-3)
            total = calls * seconds * self.rare_calls.get(key, 1) * math.exp(self.rng.gauss(0, 0.003))
            leak = self.leaks.get(key, 0) * (calls + timing.calls)
            kept = [Footprint(heap=round(leak * part / 4)) for part in (1, 2, 3, 4)]
            parts = 10 if self.reading_noise else 1
            times = (total / parts * self._misread(parts) for _ in range(parts))
            batches = tuple(Timing(calls // parts, each, each, each) for each in times)
            long_run = LongRun(batches, tuple(kept), kept[-1])
        return Reading(
            Ready(),
            loading,
            FirstCall(timing, Footprint(seconds)),
            batches=(timing,),
            long_run=long_run,
            peak=Peak(round(self.peak(self.rng) * self.memory.get(key, 1))) if task.traced else None,
            recorded={"queries": (self.recorded[key], False)} if key in self.recorded else {},
        )


def benchmarks(count, **markers):
    """`markers` give the marker's argument of that name for each of the first benchmarks."""
    tests = (
        messages.Test(f"test_{n}", "test.py", True, False, True, **{k: v[n] for k, v in markers.items() if n < len(v)})
        for n in range(count)
    )
    return tuple(map(Benchmark, tests))


def node_policy(primary=THROUGHPUT, secondary=MEMORY, parent=BASE, rival=BASE):
    return NodePolicy(Objective(primary, secondary), parent, rival, parent_needs_repair=True)


def judge(machine, suite, policy=None, cap=None, **settings):
    """The review that gives the verdict."""
    sampler, result = Sampler(machine, cap, machine.rng), Result()
    result.gates.holdout = "absent"
    while True:
        facts = Facts(
            Settings(**settings), result, suite, sampler.evidence, sampler.closed, True, changed_sources=("a",)
        )
        if (review := Review(facts, policy or ChangePolicy())).decision:
            return review
        sampler.pursue(review.questions)


def verdicts(trials, suite, seed, policy=None, **machine):
    rng = random.Random(seed)
    return [judge(Machine(rng, **machine), suite, policy) for _ in range(trials)]


def is_alarm(review):
    return any(row.change in ("better", "worse") for row in review.result.comparisons + review.result.overall)


def slower(factor, number=0):
    return {(CANDIDATE, number): factor}


def row(review, metric=THROUGHPUT, number=0):
    [found] = [
        each for each in review.result.comparisons if (each.benchmark, each.metric) == (f"test_{number}", metric)
    ]
    return found


@dataclass
class Bench:
    """Commits "0", "1" and so on. `steps` has, by (commit number, benchmark number), a factor on time from there on."""

    rng: random.Random
    count: int
    steps: dict = field(default_factory=dict)
    noise: Callable = quiet
    benchmark_count: int = 1
    # For each version of the benchmarks, newest first: the numbers of the commits on which it fails.
    failing: tuple = ((),)
    unbuilt: tuple = ()
    settings: Settings = field(default_factory=Settings)
    # The commits of each set of shared blocks so far.
    measured: list = field(default_factory=list)

    def __post_init__(self):
        self.line = [str(number) for number in range(self.count)]
        self._suite = benchmarks(self.benchmark_count)
        tests = tuple(each.test for each in self._suite)
        self._sources = {Source(f"edition {place}", tests): broken for place, broken in enumerate(self.failing)}

    def announce(self, stage):
        pass

    def prepare(self, commits):
        return {each: "It does not build." for each in commits if int(each) in self.unbuilt}

    def sources(self, commits):
        return self._sources

    def runner(self, source, commits):
        self.measured.append(list(commits.values()))
        broken = [name for name, commit in commits.items() if int(commit) in self._sources[source]]
        return Machine(self.rng, self.noise, self._times(commits), broken=broken)

    def compare(self, old, new, policy):
        machine = Machine(self.rng, self.noise, self._times({BASE: old, CANDIDATE: new}))
        return judge(machine, self._suite, policy)

    def _times(self, commits):
        return {
            (name, number): math.prod(f for (at, own), f in self.steps.items() if own == number and at <= int(commit))
            for name, commit in commits.items()
            for number in range(self.benchmark_count)
        }
