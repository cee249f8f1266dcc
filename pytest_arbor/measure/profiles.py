"""Where time and memory go, and where they moved. Taken after the verdict, so it can't affect it."""

import difflib
import functools
import hashlib
import math
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..result import MEMORY, Comparison, Profile, Progress, Shift
from ..worker.messages import Probe
from ..workspace.sides import Side
from .harness import Harness
from .measurement import Measurement
from .probes import capture_path, open_probes
from .rows import LEAST_MEMORY_CHANGE, MEGABYTE
from .series import Series

MAX_PROFILES = 3
MAX_SHIFTS = 5
MAX_HOT_SPOTS = 3
MAX_CAPTURE_BYTES = 200 * MEGABYTE
MAX_CAPTURES = 200


def take_profiles(
    harness: Harness, measurement: Measurement, rows: list[Comparison], *, hot_spots_wanted: bool
) -> tuple[list[Profile], list[str]]:
    """Profiles of the largest changes, and the candidate's hot spots in the benchmarks profiled."""
    changed = sorted(
        (row for row in rows if row.change in ("better", "worse")), key=lambda row: -abs(math.log(row.ratio))
    )
    # Copies, so that a failure under the profiler is not held against the benchmark.
    by_id = {series.test.id: replace(series, failures=[]) for series in measurement.comparable if series.samples}
    chosen = list(dict.fromkeys(row.benchmark for row in changed if row.benchmark in by_id))[:MAX_PROFILES]
    wanted = chosen or (_heaviest(by_id) if hot_spots_wanted else [])
    if not wanted:
        return [], []
    harness.on_progress(Progress("Profiling"))
    profiles, hot_spots = [], []
    captures = harness.project.state_dir / "captures"
    with open_probes(harness, measurement, [by_id[name] for name in wanted]) as probes:
        for name in wanted:
            folder = captures / f"{time.strftime('%Y%m%d-%H%M%S')}-{_digest(harness, name)}"
            folder.mkdir(parents=True, exist_ok=True)
            reading = probes.read(by_id[name], profile_into=folder)
            if reading is None:
                continue
            hot_spots += _hot_spots(name, reading[1])
            if name in chosen:
                metrics = {row.metric for row in changed if row.benchmark == name}
                profile = _profile(by_id[name], reading, metrics, measurement.sides)
                files = {capture_path(folder, measurement, side) for side in measurement.sides}
                profile.captures = {file.stem: str(file) for file in sorted(files) if file.exists()}
                profiles.append(profile)
    _trim(captures)
    return profiles, hot_spots


def _digest(harness: Harness, name: str) -> str:
    return hashlib.sha256(f"{harness.input_seed} {name}".encode(errors="replace")).hexdigest()[:6]


def _heaviest(by_id: Mapping[str, Series]) -> list[str]:
    return sorted(by_id, key=lambda name: (-by_id[name].test.weight, -by_id[name].samples[0].seconds[1]))[:MAX_PROFILES]


def _profile(series: Series, reading: tuple[Probe, Probe], metrics: set[str], sides: list[Side]) -> Profile:
    profile = Profile(benchmark=series.test.id)
    if metrics - {MEMORY}:
        # The profiler slows calls down unevenly, so only its shares are used, of the time as measured.
        count = len(series.samples)
        base, candidate = (
            _scaled(probe.functions, sorted(sample.seconds[side] for sample in series.samples)[count // 2] * 1e3)
            for side, probe in enumerate(reading)
        )
        profile.functions = _shifts(base, candidate, least=0.0)
    base, candidate = (_scaled(probe.lines, sum(probe.lines.values()) / MEGABYTE) for probe in reading)
    if MEMORY in metrics:
        base = {_renumbered(place, sides): size for place, size in base.items()}
        profile.lines = _shifts(base, candidate, least=LEAST_MEMORY_CHANGE / MEGABYTE / 4)
    return profile


def _renumbered(place: str, sides: list[Side]) -> str:
    """A line of the base under its number in the candidate, so that a line that only moved shows no shift."""
    path, _, number = place.rpartition(":")
    old, new = (side.top / path for side in (sides[0], sides[-1]))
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


def _scaled(sizes: Mapping[str, float], total: float) -> dict[str, float]:
    whole = sum(sizes.values()) or 1
    return {place: size / whole * total for place, size in sizes.items()}


def _shifts(base: dict[str, float], candidate: dict[str, float], least: float) -> list[Shift]:
    shifts = [Shift(place, base.get(place, 0.0), candidate.get(place, 0.0)) for place in sorted({*base, *candidate})]
    shifts.sort(key=lambda shift: -abs(shift.candidate - shift.base))
    least = max(least, abs(shifts[0].candidate - shifts[0].base) / 20) if shifts else 0
    return [shift for shift in shifts[:MAX_SHIFTS] if abs(shift.candidate - shift.base) > least]


def _hot_spots(name: str, probe: Probe) -> list[str]:
    phrases = []
    for what, sizes in (("time", probe.functions), ("peak memory", probe.lines)):
        shares = [(place, share) for place, share in _scaled(sizes, 1).items() if share >= 0.05][:MAX_HOT_SPOTS]
        if shares and (what == "time" or probe.peak_bytes > LEAST_MEMORY_CHANGE):
            places = ", ".join(f"{share:.0%} {place}" for place, share in shares)
            phrases.append(f"{what} of {name.rpartition('::')[2][:80]}: {places}")
    return phrases


def _trim(captures: Path) -> None:
    used = 0
    for count, folder in enumerate(sorted(captures.iterdir(), reverse=True)):
        used += sum(file.stat().st_size for file in folder.glob("*"))
        if count >= MAX_CAPTURES or (used > MAX_CAPTURE_BYTES and count >= MAX_PROFILES):
            shutil.rmtree(folder, ignore_errors=True)
