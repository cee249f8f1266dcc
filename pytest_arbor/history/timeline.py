"""`history`: every benchmark over a range of commits."""

from ..errors import MachineFault, NothingMeasured, UsageError
from ..history_result import History
from ..judge.scopes import NO_BENCHMARKS
from ..result import NotCompared
from .bench import open_bench
from .charting import chart, evenly_spaced
from .commits import line_of_range
from .session import Session
from .survey import OUT_OF_BUDGET, Surveyor


def chart_history(session: Session, range_: str, most: int) -> History:
    started = session.cores.clock()
    line = {commit.id: commit for commit in line_of_range(session.project, range_)}
    if len(line) < 2:
        raise UsageError(f"{range_} holds no two commits to compare. Name the older end first, as in v1.0..HEAD.")
    commits = evenly_spaced(list(line), most)
    found = History(range=range_, commits=[line[each] for each in commits], commits_in_range=len(line))
    with open_bench(session, [session.newest(commits[-1]), commits[-1]]) as bench:
        surveyor = Surveyor(bench, session.options.budget)
        found.lines = chart(surveyor, list(line), commits)
    drawn = {(each.benchmark, point.commit) for each in found.lines for point in each.points}
    for commit in commits:
        problems = ((name, own.get(commit)) for name, own in surveyor.problems.items() if (name, commit) not in drawn)
        if skipped := [NotCompared(name, reason) for name, reason in problems if reason]:
            found.skipped[commit] = skipped
    if not found.lines:
        for commit, [first, *_] in reversed(found.skipped.items()):
            error = MachineFault if first.reason == OUT_OF_BUDGET else NothingMeasured
            raise error(f"No benchmark could be compared. {first.benchmark} on {commit[:10]}: {first.reason}")
        causes = (f"No benchmark loads. On {commit[:10]}, {text}" for commit, text in bench.load_errors.items())
        raise NothingMeasured(next(causes, NO_BENCHMARKS))
    found.seconds = session.cores.clock() - started
    return found
