"""Where time and memory go, and where they moved. Taken after the verdict, so it can't affect it."""

import contextlib
import difflib
import functools
import hashlib
import math
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..result import (
    FIRST_CALL,
    KEPT_MEMORY,
    MEMORY,
    STARTUP_MEMORY,
    STARTUP_TIME,
    TIME,
    Profile,
    Progress,
    Shift,
)
from ..worker.explanation import Explain, Explanation, StackMethod
from ..worker.messages import Cause, StartupProfile
from ..workspace.sides import Side
from . import costs, flame_graph, hot_spots
from .analysis import Analysis
from .contrast import Contrast
from .evidence import Benchmark, BlockPlan, Pair, Strategy, Task
from .harness import Harness
from .planner import must_run_alone
from .runner import ProcessRunner
from .series import LEAST_MEMORY_CHANGE, MEGABYTE

MAX_PROFILES = 3
MAX_SHIFTS = 5
MAX_HEAVIEST = 6
MAX_CAPTURE_BYTES = 200 * MEGABYTE
MAX_CAPTURES = 200
LONGEST_TRACED_CALL_MS = 200
_MEMORY_METRICS = {MEMORY, KEPT_MEMORY, STARTUP_MEMORY}
_STARTUP_PROFILES: dict[str, StartupProfile] = {STARTUP_TIME: "time", FIRST_CALL: "time", STARTUP_MEMORY: "memory"}


class Profiles:
    def __init__(self, harness: Harness, runner: ProcessRunner, analysis: Analysis) -> None:
        self._harness, self._runner, self._analysis = harness, runner, analysis
        self._captures = harness.project.state_dir / "captures"

    def take(self, changes: Sequence[Contrast], others: Sequence[Contrast]) -> tuple[list[Profile], list[str]]:
        """Profiles of the first benchmarks among `changes`, and the candidate's hot spots in the heaviest `others`."""
        changed = _first_of_each(changes, MAX_PROFILES)
        heaviest = _first_of_each(sorted(others, key=lambda c: (-c.benchmarks[0].test.weight, -c.base)), MAX_HEAVIEST)
        profiles, summaries, detailed = [], [], []
        for benchmark in changed | heaviest:
            contrast = changed.get(benchmark) or heaviest[benchmark]
            self._harness.on_progress(Progress("Profiling"))
            metrics = {
                each.metric for each in changes if each.benchmarks[0] is benchmark and each.pair == contrast.pair
            }
            digest = hashlib.sha256(ascii((self._harness.input_seed, benchmark.test.id)).encode()).hexdigest()[:6]
            folder = self._captures / f"{time.strftime('%Y%m%d-%H%M%S')}-{digest}"
            versions = contrast.pair if benchmark in changed else contrast.pair[1:]
            found = self._explain(benchmark, contrast, metrics, folder, versions, detailed=bool(others))
            if found.keys() == set(versions):
                candidate = found[contrast.pair[1]]
                summaries += hot_spots.summary(
                    benchmark.test, candidate, is_startup=contrast.metric in _STARTUP_PROFILES
                )
                detailed.append((benchmark.test, candidate))
                profiles += [self._profile(benchmark, contrast, metrics, found, folder)] if benchmark in changed else []
        _trim(self._captures)
        return profiles, summaries + hot_spots.details(detailed)

    def _explain(
        self,
        benchmark: Benchmark,
        lead: Contrast,
        metrics: set[str],
        folder: Path,
        wanted: Sequence[str],
        *,
        detailed: bool,
    ) -> dict[str, Explanation]:
        history, reader = self._analysis.evidence.of(benchmark), self._analysis.reader(benchmark, lead.pair)
        startup = _STARTUP_PROFILES.get(lead.metric, "")
        calls = min(costs.later_calls(reader.long_runs[0])) if reader.series(TIME).long_seconds else 0
        method: StackMethod = ""
        if metrics and (timed := self._change_in_time(benchmark, lead.pair)):
            method = "traced" if timed.base + max(0, timed.difference) <= LONGEST_TRACED_CALL_MS else "sampled"
        orders = {
            version: Explain(
                str(file),
                calls,
                kept=KEPT_MEMORY in metrics,
                detailed=detailed and version == lead.pair[1],
                time_stacks=method,
                memory_stacks=bool(metrics & _MEMORY_METRICS),
            )
            for version, file in _files(folder, lead.pair)
            if version in wanted
        }
        folder.mkdir(parents=True, exist_ok=True)
        task = Task(benchmark, Strategy.ALL_CORES, as_written=history.has_met(Cause.CUT_SHORT))
        plan = BlockPlan(0, tuple(orders), (task,), seed=1)
        found: dict[str, Explanation] = {}
        is_exclusive = benchmark.test.exclusive or must_run_alone(history)
        with contextlib.closing(self._harness.launcher(plan.seed)) as launcher:
            for versions in [[each] for each in orders] if is_exclusive else [list(orders)]:
                with self._runner.started(plan, launcher, versions, [task], startup_profile=startup) as group:
                    if not group.failures_to_load(benchmark.test.id):
                        interleaver = self._runner.interleaver(group, task, None)
                        found |= interleaver.explain(group.loading, None if startup else orders)
        return found

    def _change_in_time(self, benchmark: Benchmark, pair: Pair) -> Contrast | None:
        timed = self._analysis.contrast(benchmark, TIME, pair)
        return timed if timed and timed.change in ("better", "worse") else None

    def _profile(
        self, benchmark: Benchmark, lead: Contrast, metrics: set[str], found: Mapping[str, Explanation], folder: Path
    ) -> Profile:
        base, candidate = (found[version] for version in lead.pair)
        profile = Profile(benchmark=benchmark.test.id)
        profile.captures = {file.stem: str(file) for _, file in _files(folder, lead.pair) if file.exists()}
        if lead.metric in _STARTUP_PROFILES:
            profile.functions = _shifts(_scaled(base.functions, 1e3), _scaled(candidate.functions, 1e3), least=0.0)
            profile.time_stacks = flame_graph.frames_of(
                flame_graph.scaled(base.time_stacks, 1e3), flame_graph.scaled(candidate.time_stacks, 1e3)
            )
        elif timed := self._change_in_time(benchmark, lead.pair):
            # The profiler slows calls down unevenly, so only its shares are used, of the time as measured.
            old, new = hot_spots.shares(base.functions), hot_spots.shares(candidate.functions)
            profile.functions = _shifts(
                _scaled(old, timed.base), _scaled(new, timed.base + timed.difference), least=0.0
            )
            if base.time_stacks and candidate.time_stacks:
                profile.time_stacks = flame_graph.frames_of(
                    flame_graph.with_total(base.time_stacks, timed.base),
                    flame_graph.with_total(candidate.time_stacks, timed.base + timed.difference),
                )
        if metrics & _MEMORY_METRICS:
            sides = [self._runner.sides_for(benchmark.edition, version) for version in lead.pair]
            old = {_renumbered(place, sides): size for place, size in _scaled(base.lines, 1 / MEGABYTE).items()}
            least = 0.0 if KEPT_MEMORY in metrics else LEAST_MEMORY_CHANGE / MEGABYTE / 4
            profile.lines = _shifts(old, _scaled(candidate.lines, 1 / MEGABYTE), least)
            stacks = (flame_graph.scaled(each.memory_stacks, 1 / MEGABYTE) for each in (base, candidate))
            profile.memory_stacks = flame_graph.frames_of(*stacks) if profile.lines else []
        return profile


def by_size(changes: Sequence[Contrast]) -> list[Contrast]:
    return sorted(changes, key=lambda each: -abs(math.log(each.as_row().ratio)))


def _first_of_each(contrasts: Sequence[Contrast], benchmarks: int) -> dict[Benchmark, Contrast]:
    first: dict[Benchmark, Contrast] = {}
    for contrast in contrasts:
        first.setdefault(contrast.benchmarks[0], contrast)
    return dict(list(first.items())[:benchmarks])


def _files(folder: Path, pair: Pair) -> Iterator[tuple[str, Path]]:
    return iter({pair[0]: folder / "base.bin", pair[1]: folder / "candidate.bin"}.items())


def _renumbered(place: str, sides: list[Side]) -> str:
    """A line of the base under its number in the candidate, so that a line that only moved shows no shift."""
    path, _, number = place.rpartition(":")
    old, new = (side.top / path for side in sides)
    if not (old.is_file() and new.is_file()) or old.read_bytes() == new.read_bytes():
        return place
    line = int(number) - 1
    for kind, start, end, new_start, new_end in _edits(old.read_bytes(), new.read_bytes()):
        if start <= line < end and (kind == "equal" or end - start == new_end - new_start):
            return f"{path}:{new_start + line - start + 1}"
    return f"{place} (base)"


@functools.lru_cache(maxsize=4)
def _edits(old: bytes, new: bytes) -> Sequence[tuple[str, int, int, int, int]]:
    return difflib.SequenceMatcher(None, old.splitlines(), new.splitlines()).get_opcodes()


def _scaled(sizes: Mapping[str, float], factor: float) -> dict[str, float]:
    return {place: size * factor for place, size in sizes.items()}


def _shifts(base: dict[str, float], candidate: dict[str, float], least: float) -> list[Shift]:
    shifts = [Shift(place, base.get(place, 0.0), candidate.get(place, 0.0)) for place in sorted({*base, *candidate})]
    shifts.sort(key=lambda shift: -abs(shift.candidate - shift.base))
    least = max(least, abs(shifts[0].candidate - shifts[0].base) / 20) if shifts else 0
    return [shift for shift in shifts[:MAX_SHIFTS] if abs(shift.candidate - shift.base) > least]


def _trim(captures: Path) -> None:
    used = 0
    for count, folder in enumerate(sorted(captures.glob("*"), reverse=True)):
        used += sum(file.stat().st_size for file in folder.glob("*"))
        if count >= MAX_CAPTURES or (used > MAX_CAPTURE_BYTES and count >= MAX_PROFILES):
            shutil.rmtree(folder, ignore_errors=True)
