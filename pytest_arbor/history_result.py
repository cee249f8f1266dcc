"""What `bisect` and `history` found: the documents that their `--json` prints."""

from typing import Literal

import msgspec

from .result import Comparison, NotCompared, Result


class Commit(msgspec.Struct, frozen=True):
    id: str
    subject: str = ""
    date: str = ""
    tags: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()

    @property
    def short(self) -> str:
        return self.id[:10]

    @property
    def label(self) -> str:
        return f"{self.short} {self.subject}".rstrip()


class Stretch(msgspec.Struct):
    """What the commits from `after`, which is not one of them, up to `commit` did to one metric of one benchmark."""

    after: str
    commit: str
    commits: int
    row: Comparison


class Bisection(msgspec.Struct, kw_only=True):
    outcome: Literal["found", "spread", "nothing_to_find", "inconclusive"] = "inconclusive"
    reason: str = ""
    exit_code: int = 7
    good: str
    bad: str
    # The first commit that is known to have the change.
    commit: str | None = None
    subject: str = ""
    # The commits just before it that do not run, and may have brought the change instead.
    untested: list[str] = []
    # The merge that brought it to the line between the two ends.
    merged_by: str | None = None
    # The row that was followed, between the two ends.
    followed: Comparison | None = None
    # The parts into which the search cut the line.
    stretches: list[Stretch] = []
    # Rows that moved the same way between the two ends, and are not seen to move at `commit`.
    unexplained: list[Comparison] = []
    # Why each commit that was stepped over does not run.
    skipped: dict[str, str] = {}
    # The two ends compared, and `commit` against the last commit before it that runs.
    ends: Result | None = None
    confirmation: Result | None = None
    next_command: str = ""
    seconds: float = 0.0


class Point(msgspec.Struct):
    """A commit's value over that of the commit at which its line begins, within `low` to `high`."""

    commit: str
    ratio: float
    low: float
    high: float
    # False where a line begins. Nothing compares such a point with those before it.
    joined: bool = True


class Line(msgspec.Struct, kw_only=True):
    """One metric of one benchmark over the commits."""

    benchmark: str
    metric: str
    points: list[Point]
    steps: list[Stretch] = []
    # Where a step could be neither shown nor ruled out.
    unresolved: list[Stretch] = []
    # The last commit against the first, for each unbroken part of the line.
    drift: list[Stretch] = []


class History(msgspec.Struct, kw_only=True):
    range: str
    # Those that were measured, oldest first, and how many the range has.
    commits: list[Commit]
    commits_in_range: int
    lines: list[Line] = []
    # For each commit, the benchmarks that do not run on it.
    skipped: dict[str, list[NotCompared]] = {}
    next_command: str = ""
    seconds: float = 0.0
