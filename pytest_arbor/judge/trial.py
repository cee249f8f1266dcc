"""One comparison between two sides, read for the judge."""

from dataclasses import dataclass

from ..measure.engine import Goal, compare
from ..measure.harness import Harness
from ..measure.measurement import Measurement
from ..measure.series import Series
from ..result import BUILT_IN_METRICS, MEMORY, THROUGHPUT, Comparison, NotCompared, Suite
from ..worker.messages import Test
from ..workspace.sides import Side
from .suspicions import Suspicion, find_suspicions
from .wording import and_more, short


@dataclass
class Trial:
    measurement: Measurement
    rows: list[Comparison]
    overall: list[Comparison]
    suspicions: list[Suspicion]

    @property
    def failed(self) -> list[Series]:
        return [series for series in self.measurement.series if series.failure]

    @property
    def unmeasured(self) -> list[Series]:
        """Benchmarks that the budget did not reach."""
        return [series for series in self.measurement.comparable if len(series.samples) < 2 or not series.probes]

    @property
    def loaded_files(self) -> set[str]:
        return {path for audits in self.measurement.audits.values() for audit in audits for path in audit.own}

    def not_compared(self) -> list[NotCompared]:
        """Benchmarks that ran but timed nothing, and those that the budget did not reach."""
        lazy = [
            NotCompared(
                series.test.id,
                f"`benchmark` only creates a {max(series.lazy)} here, which times nothing. "
                "The `arbor` fixture awaits coroutines and drains generators.",
            )
            for series in self.measurement.series
            if any(series.lazy) and not series.failure
        ]
        return lazy + [NotCompared(series.test.id, "The budget ended first.") for series in self.unmeasured]

    def notes(self) -> list[str]:
        comparable, notes = self.measurement.comparable, []
        inspected = [(each, each.samples[0].candidate.first_inspection) for each in comparable if each.samples]
        if mutating := [
            short(series.test.id) for series, found in inspected if found and found.changed_input and not series.spent
        ]:
            notes.append(
                f"{mutating[0]}{and_more(len(mutating))} changes its own input, so calls after the first time other "
                "data. `arbor.fresh(fn, make_input)` gives every call a new input."
            )
        if spent := [short(each.test.id) for each in comparable if each.spent]:
            notes.append(
                f"{spent[0]}{and_more(len(spent))} uses up its input or fails when repeated, so only the first call in "
                "each process was timed. `arbor.fresh(fn, make_input)` is quicker and more exact."
            )
        if clashed := [short(each.test.id) for each in comparable if each.exclusive and not each.test.exclusive]:
            notes.append(
                f"{clashed[0]}{and_more(len(clashed))} failed once, so its sides ran in turn. If it needs a port or "
                "a database to itself, mark it `@pytest.mark.arbor(exclusive=True)`."
            )
        if any(probe.tracer == "tracemalloc" for series in comparable for probe, _ in series.probes):
            notes.append(
                "memray is not available here, so memory is from tracemalloc, which sees no native allocations."
            )
        return notes


def run_trial(harness: Harness, sides: list[Side], tests: list[Test], goal: Goal) -> Trial:
    analysis = compare(harness, sides, tests, goal)
    suite: Suite = "holdout" if analysis.measurement.holdout else "dev"
    wanted = (THROUGHPUT, MEMORY, *(each for each in goal.metrics if each in BUILT_IN_METRICS))
    metrics = list(dict.fromkeys((*wanted, *analysis.recorded_metrics())))
    rows = [
        finding.as_row(suite)
        for series in analysis.measurement.comparable
        for metric in metrics
        if (finding := analysis.finding(series, metric))
    ]
    overall = [finding.as_row(suite) for metric in metrics if (finding := analysis.overall(metric))]
    faster = {row.benchmark for row in rows if row.metric == THROUGHPUT and row.change == "better"}
    if suite == "dev" and rows and len(sides) == 2:
        rows += analysis.import_rows()
    return Trial(analysis.measurement, rows, overall, find_suspicions(analysis, faster))
