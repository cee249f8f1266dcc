"""The readings of one comparison between two sides, and how failures are dealt with."""

from dataclasses import dataclass, field

from ..worker.messages import Audit, Collected
from ..workspace.sides import Side
from .harness import Scope
from .series import Series
from .worker import Worker, WorkerFailed


@dataclass
class Measurement:
    # The base and the candidate, or one side that is measured alone.
    sides: list[Side]
    series: list[Series]
    holdout: bool
    import_seconds: list[tuple[float, float]] = field(default_factory=list)
    import_bytes: tuple[int, int] | None = None
    audits: dict[Side, list[Audit]] = field(default_factory=dict)
    out_of_time: bool = False

    @property
    def comparable(self) -> list[Series]:
        return [series for series in self.series if series.is_comparable]

    def scope_of(self, chosen: list[Series]) -> Scope:
        paths = list(dict.fromkeys(series.test.path for series in chosen))
        return Scope(paths, only=[series.test.id for series in chosen], holdout=self.holdout)

    def keep_audits(self, worker: Worker) -> None:
        self.audits.setdefault(worker.side, []).extend(worker.audits)

    def note_failure(self, series: Series, failure: WorkerFailed) -> None:
        """One failure may be the machine's, or a clash between two live sides. The next try has them take turns.

        That also runs a side to its end where the other one skips. A pedantic test is first given all of its rounds.
        """
        if series.pedantic and not series.all_rounds and failure.cause.startswith("failed"):
            series.all_rounds = True
            return
        series.failures.append(failure)
        if series.exclusive and (failure.skipped or any(each.side is failure.side for each in series.failures[:-1])):
            series.failure = failure
        series.exclusive = True

    def drop_missing(self, chosen: list[Series], worker: Worker, collected: Collected) -> list[Series]:
        """Those of `chosen` that the worker has. The others count as failed."""
        found = {test.id for test in collected.tests}
        for series in chosen:
            if series.test.id not in found:
                errors = [text for place, text in collected.errors.items() if series.test.id.startswith(place)]
                cause = "does not import" if errors else "is no longer collected"
                self.note_failure(series, WorkerFailed(worker.side, cause, "\n".join(errors), skipped=not errors))
        return [series for series in chosen if series.test.id in found]
