"""One view of a result, ordered and worded, which every format lays out in its own way."""

import math
import shlex
from collections import Counter
from collections.abc import Iterable
from typing import Literal

import msgspec

from .. import units
from ..result import (
    MEMORY,
    SIDE_COSTS,
    THROUGHPUT,
    TIME,
    Comparison,
    Gate,
    NotCompared,
    Profile,
    Result,
    Shift,
    Verdict,
)
from .text import counted

Tone = Literal["good", "bad", "warn", "quiet", "plain"]

VERDICT_TONES: dict[Verdict, Tone] = {
    "accepted": "good",
    "improved": "good",
    "unchanged": "plain",
    "tradeoff": "warn",
    "inconclusive": "warn",
    "regressed": "bad",
    "overfit": "bad",
    "failed": "bad",
    "invalid": "bad",
}
# In the order in which rows are shown.
_OUTCOME_TONES: dict[str, Tone] = {
    "worse": "bad",
    "waived": "warn",
    "repaid": "warn",
    "better": "good",
    "unresolved": "warn",
    "same": "quiet",
    "measured": "plain",
}
_RANKS = {outcome: rank for rank, outcome in enumerate(_OUTCOME_TONES)}
_GATES: dict[Gate, tuple[str, Tone]] = {
    "passed": ("passed", "good"),
    "failed": ("failed", "bad"),
    "absent": ("absent", "warn"),
    "not_run": ("not run", "quiet"),
}

ALL_ROWS_UP_TO = 24
LEADING_ROWS = 10
# A benchmark's slowest calls are shown if it changed, and one of them took this many times as long as the mean.
STANDS_OUT = 5


class Row(msgspec.Struct):
    """One metric of one benchmark, in words. `outcome` is the judge's, never worked out here."""

    name: str
    metric: str
    base: str
    candidate: str
    change: str
    interval: str
    outcome: str
    tone: Tone
    source: Comparison

    @property
    def is_folded(self) -> bool:
        """Nothing changed, or nothing that could matter."""
        return self.outcome == "same" or (self.outcome == "unresolved" and self.source.tolerated)

    @property
    def sentence(self) -> str:
        if self.outcome == "measured":
            return f"{self.metric} {self.candidate}"
        values = f"{self.base} -> {self.candidate}"
        return f"{self.metric} {self.change} ({self.interval}), {values}: {self.outcome}"


class GateLine(msgspec.Struct):
    name: str
    state: str
    tone: Tone


class ShiftLine(msgspec.Struct):
    place: str
    base: str
    candidate: str
    difference: str
    tone: Tone


class ProfileView(msgspec.Struct):
    benchmark: str
    shifts: list[ShiftLine]
    flame_graph_command: str
    # The names of the two versions. A node is profiled against its parent, which may not be the base.
    sides: tuple[str, str]
    source: Profile


class View(msgspec.Struct, kw_only=True):
    # What changed first, worst first.
    rows: list[Row]
    # All benchmarks combined: against the base, then head to head.
    combined: list[Row]
    slowdown: str
    gates: list[GateLine]
    tone: Tone
    profiles: list[ProfileView]
    timing: str
    # Such as "shard 2/4", for a result that covers a part of a gate.
    part: str
    # Those that fail the change first.
    not_compared: list[NotCompared]

    @property
    def leading_rows(self) -> list[Row]:
        """Those that say something, as many as fit a screen."""
        rows = [row for row in self.rows if not row.is_folded]
        return rows if len(rows) <= ALL_ROWS_UP_TO else rows[:LEADING_ROWS]


def view_of(result: Result, shifts: int = 3) -> View:
    """`shifts` is how many functions, and how many lines, to keep of each profile."""
    alone = result.measured_alone
    shown = [row for row in result.comparisons if not _is_side_cost(row) or row.change in ("better", "worse")]
    rows = [_row(row, _name(row), result) for row in shown]
    combined = []
    if result.node is not None and not alone:
        combined = [_row(row, "overall", result) for row in result.overall]
        for rival, against in result.head_to_head.items():
            combined += [_row(row, f"against {rival}", result) for row in against]
    failing = result.failing_omissions
    # Only a search needs a hold-out. A change hears of one only if it has one that judged it.
    has_holdout = result.node is not None or result.gates.holdout in ("passed", "failed")
    return View(
        rows=sorted(rows, key=_order),
        combined=combined,
        slowdown="" if alone else _slowdown(result),
        gates=gate_lines(result.gates.unit, result.gates.holdout)[: 2 if has_holdout else 1],
        tone=VERDICT_TONES[result.verdict],
        profiles=[_profile(one, result.node, shifts) for one in result.profiles if one.functions or one.lines],
        timing=_timing(result),
        part=f"shard {result.shard.index}/{result.shard.count}" if result.shard else "",
        not_compared=failing + [each for each in result.not_compared if each not in failing],
    )


def gate_lines(unit: Gate, holdout: Gate) -> list[GateLine]:
    return [GateLine("unit tests", *_GATES[unit]), GateLine("hold-out", *_GATES[holdout])]


def left_out(rows: list[Row], shown: int) -> str:
    """Says what follows the first `shown` rows, or nothing if those are all."""
    rest = rows[shown:]
    if not rest:
        return ""
    benchmarks = counted(len({row.name for row in rest}), "benchmark")
    outcomes = ("under the limit" if row.is_folded and row.source.tolerated else row.outcome for row in rest)
    return f"{counted(len(rest), 'more row' if shown else 'row')} of {benchmarks}: {tally(outcomes)}"


def tally(words: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {word}" for word, count in Counter(words).items())


def _is_side_cost(row: Comparison) -> bool:
    return row.metric in SIDE_COSTS or row.suite == "import"


def _name(row: Comparison) -> str:
    return row.benchmark + " (hold-out)" * (row.suite == "holdout") + " (each side's own)" * row.each_its_own


def _row(row: Comparison, name: str, result: Result) -> Row:
    metric, base, candidate, alone = row.metric, row.base, row.candidate, result.measured_alone
    if alone and metric == THROUGHPUT and base > 0 and candidate > 0:
        metric, base, candidate = TIME, 1000 / base, 1000 / candidate
    label = units.metric_label(metric)
    outcome: str = "waived" if row.waived and row.change in ("worse", "unresolved") else row.change
    outcome = "repaid" if row.repaid_after_calls else outcome
    change, interval = units.change(row.ratio), units.interval(row.low, row.high)
    if metric in SIDE_COSTS:  # The base may have next to none, which makes a ratio meaningless.
        change, low, high = (
            _signed(candidate * end / row.ratio - base, metric) for end in (row.ratio, row.low, row.high)
        )
        interval = f"{low} to {high}" if row.high <= row.low * units.WIDEST_INTERVAL else interval
    elif result.node and min(base, candidate) > 0:  # In the words of the tree, less the metric, which has a column.
        texts = units.gain(row.ratio, metric), units.gain_interval(row.low, row.high, metric)
        change, interval = (each.replace(f" the {label}", "").replace(f" {label}", "") for each in texts)
    if alone:
        outcome, label = "measured", {TIME: "time a call", MEMORY: "peak memory"}.get(metric, label)
    return Row(
        name,
        label,
        units.amount(base, metric),
        units.amount(candidate, metric),
        change,
        interval,
        outcome,
        "warn" if row.tolerated else _OUTCOME_TONES[outcome],
        row,
    )


def _order(row: Row) -> tuple[int, bool, float, str]:
    """The largest losses, the largest gains, the widest doubts, and then the rest by name."""
    source = row.source
    if row.outcome in ("same", "measured"):
        size = 0.0
    elif row.outcome == "unresolved":
        size = max(_distance(source.low), _distance(source.high))
    else:
        size = _distance(source.ratio)
    return _RANKS[row.outcome], source.tolerated, -size, row.name


def _distance(ratio: float) -> float:
    return abs(math.log(ratio)) if ratio > 0 else math.inf


def _slowdown(result: Result) -> str:
    """What the verdict does not rule out, and how far it looked."""
    fraction = result.largest_possible_slowdown
    if fraction is None:
        return ""
    size = "none" if fraction <= 0 else units.change(1 + fraction).lstrip("+")
    text = f"Largest slowdown not ruled out: {size if fraction < units.WIDEST_INTERVAL else 'any'}"
    if result.long_runs:
        fewest = min(min(run.calls) for run in result.long_runs)
        text += f", within {counted(fewest, 'call')}{' or more' * (len(result.long_runs) > 1)}"
    changed = {
        row.benchmark: row
        for row in result.comparisons
        if row.metric == THROUGHPUT and row.change in ("better", "worse")
    }
    for run in result.long_runs:
        row = changed.get(run.benchmark)
        if row and max(run.slowest_ms[0] * row.base, run.slowest_ms[1] * row.candidate) > STANDS_OUT * 1e3:
            base, candidate = (units.amount(each, TIME) for each in run.slowest_ms)
            return f"{text}. Slowest call of {run.benchmark.rpartition('::')[2][:80]}: {base} -> {candidate}"
    return text


def _profile(profile: Profile, node: str | None, count: int) -> ProfileView:
    shifts = [shift_line(shift, TIME) for shift in profile.functions[:count]]
    shifts += [shift_line(shift, MEMORY) for shift in profile.lines[:count]]
    capture = profile.captures.get("candidate", "")
    command = capture and f"memray flamegraph {shlex.quote(capture)}"
    sides = profile.versions or (("parent", node) if node else ("base", "candidate"))
    return ProfileView(profile.benchmark, shifts, command, sides, profile)


def shift_line(shift: Shift, metric: str) -> ShiftLine:
    difference = shift.candidate - shift.base
    return ShiftLine(
        shift.place,
        units.amount(shift.base, metric),
        units.amount(shift.candidate, metric),
        _signed(difference, metric),
        "bad" if difference > 0 else "good",
    )


def _signed(amount: float, metric: str) -> str:
    return ("+" if amount > 0 else "") + units.amount(amount, metric)


def _timing(result: Result) -> str:
    if not result.seconds:
        return ""
    tests = f", {result.test_seconds:.1f} s of it in tests" if result.test_seconds >= 0.05 else ""
    return f"{result.seconds:.1f} s{tests}"
