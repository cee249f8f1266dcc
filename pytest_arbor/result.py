"""What a judgement found: the document that `--arbor-json` writes and every report shows."""

from typing import Annotated, Literal

import msgspec

SCHEMA_VERSION = 2

THROUGHPUT = "throughput_ops_sec"
MEMORY = "peak_memory_mb"
TIME = "time_ms"
CPU_TIME = "cpu_time_ms"
BUILT_IN_METRICS = (THROUGHPUT, MEMORY, TIME, CPU_TIME)
# Costs that are paid once or that build up. They have a row only where they came near their allowance.
STARTUP_TIME = "startup_time_ms"
STARTUP_MEMORY = "startup_memory_mb"
FIRST_CALL = "first_call_ms"
KEPT_MEMORY = "kept_memory_mb"
LONG_RUN_PEAK = "long_run_memory_mb"
SIDE_COSTS = (KEPT_MEMORY, FIRST_CALL, STARTUP_TIME, STARTUP_MEMORY, LONG_RUN_PEAK)
# What version 1 of the tree and of the result called `peak_memory_mb`.
FIRST_CALL_MEMORY = "first_call_memory_mb"

# The name of a row that combines all benchmarks.
OVERALL = "(overall)"

Verdict = Literal[
    "accepted",
    "improved",
    "unchanged",
    "tradeoff",
    "regressed",
    "overfit",
    "failed",
    "invalid",
    "inconclusive",
]
Change = Literal["better", "worse", "same", "unresolved"]
Gate = Literal["passed", "failed", "absent", "not_run"]
# Only results of version 1 have rows of the last kind.
Suite = Literal["dev", "holdout", "import"]
# Why a benchmark was not compared. `lost`: the candidate skips it, or leaves its work undone. `over_limit`: it hangs
# or uses too much memory there. `removed`, `added`: only the base, or only the candidate, has it and can run it.
Omission = Literal["lost", "over_limit", "removed", "added", "budget", "other"]
MOST_SHARDS = 1000


class Comparison(msgspec.Struct, kw_only=True):
    """One metric of one benchmark. `ratio` is candidate over base, within `low` to `high`."""

    benchmark: str
    suite: Suite
    metric: str
    base: float
    candidate: float
    ratio: float
    low: float
    high: float
    change: Change
    higher_is_better: bool
    pairs: int
    waived: bool = False
    # For memory that grows with every call: the number of calls that it grew over.
    grown_over_calls: int | None = None
    # For a one-off cost in time: the number of faster later calls that repay it, if they do so soon.
    repaid_after_calls: int | None = None
    # Its cost lies under `fail_over`: the estimate if it is worse, and the whole interval if it is unresolved.
    tolerated: bool = False
    # A cost that would fail the change could not be ruled out.
    undecided: bool = False
    # No version of the benchmark ran on both sides.
    each_its_own: bool = False

    @property
    def fails(self) -> bool:
        return self.change == "worse" and not (self.waived or self.tolerated or self.repaid_after_calls)

    def cost(self, ratio: float) -> float:
        """A ratio of this metric turned so that above 1 is always worse."""
        return 1 / ratio if self.higher_is_better else ratio

    @property
    def estimated_cost(self) -> float:
        return self.cost(self.ratio)

    @property
    def worst_cost(self) -> float:
        return max(self.cost(self.low), self.cost(self.high))

    @property
    def best_cost(self) -> float:
        return min(self.cost(self.low), self.cost(self.high))


class Gates(msgspec.Struct):
    unit: Gate = "not_run"
    holdout: Gate = "not_run"


class NotCompared(msgspec.Struct):
    benchmark: str
    reason: str
    kind: Omission = "other"
    waived: bool = False


class Shard(msgspec.Struct):
    """Which part of a gate a result covers, and all that `merge` needs beside its rows."""

    index: int
    count: Annotated[int, msgspec.Meta(ge=1, le=MOST_SHARDS)]
    # Digests, alike in all shards of one gate. `benchmarks` is empty if it ended before it had its rows.
    code: str = ""
    policy: str = ""
    benchmarks: str = ""
    gain_required: bool = False
    # Caveats for the reason: that its benchmarks do not reach the change, and that both sides shared a module.
    unreached: str = ""
    shared: str = ""
    # pytest's arguments for the whole gate.
    arguments: list[str] = []


class LongRunSummary(msgspec.Struct):
    """How far one benchmark was followed. Each pair of values is the base's and the candidate's."""

    benchmark: str
    calls: tuple[int, int]
    slowest_ms: tuple[float, float]


class Shift(msgspec.Struct):
    """A function's milliseconds a call, or a line's MB at the peak, on each side."""

    place: str
    base: float
    candidate: float


class Frame(Shift):
    """A call stack: its innermost function, and all that is spent under it. Depth 0 is the whole, and has no name."""

    depth: int


class Profile(msgspec.Struct, kw_only=True):
    """Where one benchmark changed, largest shift first."""

    benchmark: str
    functions: list[Shift] = []
    lines: list[Shift] = []
    # Side ("base" or "candidate") to a file that `memray flamegraph` opens.
    captures: dict[str, str] = {}
    # The names of those two sides: for a node, ids of the tree.
    versions: tuple[str, str] | None = None
    # For flame graphs, in the units of `functions` and of `lines`. Each stack is followed by those under it.
    time_stacks: list[Frame] = []
    memory_stacks: list[Frame] = []


class Result(msgspec.Struct, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    # None for `--arbor` and `--arbor-gate`; "root" for the baseline.
    node: str | None = None
    verdict: Verdict = "inconclusive"
    reason: str = ""
    exit_code: int = 7
    gates: Gates = msgspec.field(default_factory=Gates)
    # Against the base commit. A node's result never holds the hold-out's rows.
    comparisons: list[Comparison] = []
    # One OVERALL row for each metric: the weighted geometric mean of the dev benchmarks.
    overall: list[Comparison] = []
    # OVERALL rows against the parent and the best node, by their id.
    head_to_head: dict[str, list[Comparison]] = {}
    # The largest slowdown of any benchmark that could not be ruled out: 0.02 is 2% more time.
    largest_possible_slowdown: float | None = None
    long_runs: list[LongRunSummary] = []
    not_compared: list[NotCompared] = []
    # Benchmarks that run none of the change and so have no rows, and changed functions that none was seen to call.
    not_reached: list[str] = []
    functions_not_run: list[str] = []
    # For each benchmark, the parts of its result that could not be compared.
    unchecked: dict[str, list[str]] = {}
    notes: list[str] = []
    # A traceback or a build's output. Never from a node's hold-out.
    details: str = ""
    profiles: list[Profile] = []
    # Where the candidate's time and memory go, a phrase each.
    hot_spots: list[str] = []
    # True when one version was measured against itself: the baseline, or `--arbor` with no edit.
    measured_alone: bool = False
    fail_over: float | None = None
    shard: Shard | None = None

    base_commit: str = ""
    # Git's id for the candidate's files: the same for one change however its patch was saved.
    candidate_tree: str = ""
    # The best node that this one had to beat.
    rival: str | None = None
    # "<metric> of <benchmark>" for each guard that is broken against the baseline.
    broken_guards: list[str] = []
    # The patch does not apply, build or import.
    unbuildable: bool = False
    # All that a node's result says of the hold-out: its primary metric, over the rival's.
    holdout_ratio: float | None = None

    # Some question got no more blocks.
    budget_ended: bool = False
    next_command: str = ""
    seconds: float = 0.0
    # The part of `seconds` that the project's own tests took.
    test_seconds: float = 0.0
    machine: dict[str, str] = {}

    @property
    def larger_budget(self) -> float | None:
        """Seconds that may settle a verdict for which the budget was too small."""
        return max(60, round(self.seconds * 3, -1)) if self.budget_ended and self.verdict == "inconclusive" else None

    @property
    def failing_omissions(self) -> list[NotCompared]:
        """One benchmark removed and another added may be one that was renamed, and so escaped being measured."""
        may_be_renamed = any(each.kind == "added" for each in self.not_compared)
        kinds = ("lost", "over_limit", *["removed"] * may_be_renamed)
        return [each for each in self.not_compared if each.kind in kinds and not each.waived]


class Progress(msgspec.Struct, frozen=True):
    """What a judgement is doing now. `done` of `total` counts tests or decided benchmarks."""

    stage: str
    done: int = 0
    total: int = 0
    detail: str = ""


def exit_code_of(verdict: Verdict, *, gain_required: bool) -> int:
    if verdict == "inconclusive":
        return 7
    passes = verdict in ("accepted", "improved") or (verdict == "unchanged" and not gain_required)
    return 0 if passes else 1


def overall_row(rows: list[Comparison], metric: str | None) -> Comparison | None:
    return next((row for row in rows if row.metric == metric), None)
