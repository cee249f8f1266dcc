"""`bisect`: from a change between two commits to the commit that brought it."""

from collections.abc import Sequence
from dataclasses import replace

from ..errors import NothingMeasured, UsageError
from ..history_result import Bisection, Commit
from ..judge.change_verdict import DECIDING_METRICS
from ..judge.wording import and_more, most_telling, movement, sentence, short, still_open
from ..result import Change, Comparison, Result
from .bench import open_bench
from .commits import fork_point, line_between, read_commit
from .narrowing import Narrowing
from .seeking_policy import SeekingPolicy
from .session import Session
from .survey import Source, Surveyor

_EXIT_CODES = {"found": 0, "spread": 0, "nothing_to_find": 1, "inconclusive": 7}


def bisect(session: Session, good: str, bad: str, wanted: Change) -> Bisection:
    started, line = session.cores.clock(), _line(session, good, bad)
    found = Bisection(good=line[0].id, bad=line[-1].id)
    session.announce("Comparing the ends")
    found.ends = ends = session.compare(found.good, found.bad, _policy(session, wanted))
    if moved := [row for row in ends.comparisons if row.metric in DECIDING_METRICS and row.change == wanted]:
        _Search(session, found, moved).run(line)
    elif not ends.comparisons and ends.verdict != "inconclusive":
        raise NothingMeasured(f"{good} and {bad} can't be compared. {ends.reason}\n{ends.details}".rstrip())
    elif ends.verdict == "inconclusive" or ends.failing_omissions:
        found.reason = ends.reason
    elif unsure := [row for row in ends.comparisons if row.metric in DECIDING_METRICS and row.change == "unresolved"]:
        found.reason = f"The budget ended before the two ends could be told apart: {still_open(unsure[0])}."
    else:
        found.outcome = "nothing_to_find"
        found.reason = f"No benchmark is measurably {wanted} on {bad} than on {good}."
        found.reason += f" {ends.reason}" * (ends.verdict != "unchanged")
    found.exit_code, found.seconds = _EXIT_CODES[found.outcome], session.cores.clock() - started
    return found


def _line(session: Session, good: str, bad: str) -> list[Commit]:
    old, new = (read_commit(session.project, each) for each in (good, bad))
    fork = fork_point(session.project, old.id, new.id)
    if old == new:
        raise UsageError(f"{good} and {bad} are the same commit.")
    if fork == new.id:
        raise UsageError(f"{good} is newer than {bad}. Name the older commit first, and add --gain to find a gain.")
    if fork != old.id:
        advice = f"Start from {fork[:10]}, the last commit that both have" if fork else "If the clone is shallow, fetch"
        raise UsageError(f"{good} is no ancestor of {bad}. {advice}.")
    return line_between(session.project, old, new)


def _policy(session: Session, wanted: Change, followed: Comparison | None = None) -> SeekingPolicy:
    """Any change that passes the threshold is worth finding, whatever the gate would tolerate."""
    threshold = session.project.settings.threshold
    return SeekingPolicy(fail_over=threshold, runs_unit_tests=False, wanted=wanted, followed=followed)


class _Search:
    def __init__(self, session: Session, found: Bisection, moved: Sequence[Comparison]) -> None:
        self._found, self._moved = found, moved
        found.followed = self._followed = most_telling(moved)
        self._newest = [session.newest(found.good, found.bad), found.bad]
        modules = dict.fromkeys(session.project.prefix + row.benchmark.partition("::")[0] for row in moved)
        self._session = replace(session, selection=replace(session.selection, paths=tuple(modules)))
        self._verdicts: dict[str, Result] = {}

    def run(self, line: Sequence[Commit]) -> None:
        found, project = self._found, self._session.project
        with open_bench(self._session, self._newest) as bench:
            surveyor = Surveyor(bench, self._session.options.budget)
            main = narrowing = Narrowing(surveyor, [each.id for each in line], self._followed, self._confirm)
            found.outcome = outcome = main.search()
            found.stretches, found.skipped = main.stretches, main.skipped
            while outcome == "found":
                answer = narrowing.largest
                self._accept(narrowing, commit := read_commit(project, answer.commit))
                if found.untested or not (branch := self._merged_branch(answer.after, commit)):
                    break
                narrowing = Narrowing(surveyor, branch, answer.row, self._confirm)
                if (outcome := narrowing.search()) == "found":
                    found.merged_by = found.merged_by or commit.id
                else:
                    found.reason += " It is a merge, and no single commit of its branch is seen to bring that."
                found.skipped |= narrowing.skipped
        if found.outcome != "found":
            found.reason = self._why_no_commit(main)

    def _merged_branch(self, before: str, merge: Commit) -> list[str]:
        project = self._session.project
        others = [each for each in merge.parents if each != before]
        fork = fork_point(project, before, others[0]) if len(others) == 1 else None
        if not fork or fork == others[0]:
            return []
        return [each.id for each in line_between(project, read_commit(project, fork), read_commit(project, others[0]))]

    def _confirm(self, old: str, new: str, source: Source | None) -> Comparison | None:
        session, followed = self._session, self._followed
        session.announce(f"Confirming {new[:10]}")
        newest = (source.commit or new) if source else self._newest[0]
        policy = _policy(session, followed.change, followed)
        # Another of the benchmarks may fail on this commit, which leaves a verdict without rows.
        for only in dict.fromkeys((frozenset(row.benchmark for row in self._moved), frozenset([followed.benchmark]))):
            try:
                result = session.compare(old, new, policy, newest=newest, only=only)
            except NothingMeasured:
                continue
            if row := _same_row(result, followed):
                self._verdicts[new] = result
                return row
        return None

    def _accept(self, narrowing: Narrowing, commit: Commit) -> None:
        found, answer, whole = self._found, narrowing.largest, self._followed
        found.commit, found.subject, found.untested = commit.id, commit.subject, list(narrowing.inside(answer))
        found.confirmation = verdict = self._verdicts[commit.id]
        found.unexplained = [
            row for row in self._moved if not (own := _same_row(verdict, row)) or own.change != row.change
        ]
        parent = f"{answer.after[:10]}, the last commit before it that runs" if found.untested else "its parent"
        found.reason = f"Against {parent}, {movement(answer.row)}."
        if found.untested:
            first = f"{found.untested[0][:10]}{and_more(len(found.untested))}"
            found.reason += f" The cause may also be {first}, which could not be measured."
        if answer.row.worst_cost < whole.best_cost or answer.row.best_cost > whole.worst_cost:
            rest = "brought the rest" if abs(narrowing.share(answer.row)) < 1 else "undid a part of that"
            found.reason += f" From end to end, {movement(whole)}, so other commits {rest}."

    def _why_no_commit(self, narrowing: Narrowing) -> str:
        whole, name = sentence(movement(self._followed)), short(self._followed.benchmark)
        if self._found.outcome == "spread":
            what = "cost" if self._followed.change == "worse" else "gain"
            return f"{whole} That {what} is spread over many commits: none of them brought half of it."
        return (
            f"{whole} No commit could be confirmed: the machine is too noisy, the budget too small, "
            f"or no version of {name} runs on both sides of the change."
        )


def _same_row(result: Result, like: Comparison) -> Comparison | None:
    return next(
        (row for row in result.comparisons if (row.benchmark, row.metric) == (like.benchmark, like.metric)), None
    )
