"""What more a contrast needs before it can be relied on. Pure."""

import math
from collections.abc import Sequence

from ..result import BUILT_IN_METRICS, MEMORY, SIDE_COSTS
from ..stats.sequential import LOOKS, next_look
from .analysis import Analysis
from .contrast import Contrast
from .evidence import Benchmark, Pair
from .planner import Need, Question, Urgency
from .rare_costs import CLEAR_DISAGREEMENT

# Code allocates alike from run to run, so this many readings can show that nothing changed. So can they give the
# scale of a version that is measured alone. Neither can raise an alarm.
FEW_BLOCKS = 3
# While a regression this large is possible, there is no verdict.
OPEN_REGRESSION = 0.10


def more_samples(
    analysis: Analysis,
    benchmarks: Sequence[Benchmark],
    metric: str,
    pair: Pair,
    blocks: int,
    urgency: Urgency = Urgency.ESSENTIAL,
) -> list[Question]:
    questions = [Question(tuple(benchmarks), pair, Need.MEMORY if metric == MEMORY else Need.TIME, blocks, urgency)]
    for benchmark in benchmarks:
        if seconds := analysis.reader(benchmark, pair).series(metric).long_seconds:
            questions.append(Question((benchmark,), pair, Need.LONG_RUN, blocks, urgency, seconds))
    return questions


def go_on_with(analysis: Analysis, contrast: Contrast, *, decisive: bool = False) -> list[Question]:
    """The blocks that bring it to its next look."""
    have = len(contrast.samples)
    if not (wanted := next_look(have)):
        return []
    decisive |= may_hide_a_regression(contrast) or (contrast.is_overall and contrast.change == "unresolved")
    urgency = Urgency.ESSENTIAL if have < LOOKS[0] else Urgency.DECISIVE if decisive else Urgency.OPTIONAL
    return more_samples(analysis, contrast.benchmarks, contrast.metric, contrast.pair, wanted - have, urgency)


def to_settle(
    analysis: Analysis, benchmarks: Sequence[Benchmark], metric: str, pair: Pair, contrast: Contrast | None
) -> list[Question]:
    """For one benchmark's contrast, or for the mean of several."""
    have = len(contrast.samples) if contrast else 0
    if not contrast and metric not in BUILT_IN_METRICS and all(analysis.reader(b, pair).samples for b in benchmarks):
        return []  # None of them records it.
    looks_alike = not contrast or abs(contrast.estimate.center) < math.log1p(contrast.threshold)
    least = FEW_BLOCKS if pair[0] == pair[1] or (metric == MEMORY and looks_alike) else LOOKS[0]
    if contrast and any(_is_in_doubt(analysis, each, metric, pair) for each in benchmarks):
        least = have + 1
    if have < least:
        return more_samples(analysis, benchmarks, metric, pair, least - have)
    return [] if not contrast or contrast.is_settled else go_on_with(analysis, contrast)


def _is_in_doubt(analysis: Analysis, benchmark: Benchmark, metric: str, pair: Pair) -> bool:
    """Long runs are dear, and the next may show that the short batches were right. So they come one at a time."""
    series = analysis.reader(benchmark, pair).series(metric)
    return bool(series.long_seconds) and len(series.values) < 3 and abs(series.long_run_gap) < CLEAR_DISAGREEMENT


def is_suspicious(contrast: Contrast) -> bool:
    """For a side cost. Most are nowhere near their allowance, and get neither blocks of their own nor a row."""
    return abs(contrast.estimate.center) > math.log1p(contrast.threshold) / 2


def may_hide_a_regression(contrast: Contrast) -> bool:
    if contrast.change in ("better", "worse"):
        return False
    if contrast.metric in SIDE_COSTS:
        return contrast.estimate.center > math.log1p(contrast.threshold) and not contrast.is_settled
    return contrast.change == "unresolved" and contrast.cost.high > math.log1p(OPEN_REGRESSION)
