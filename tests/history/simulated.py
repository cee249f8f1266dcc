"""`bisect` and `history` on the fake runner, with the real planner, analysis and verdicts."""

from pytest_arbor.history.charting import chart
from pytest_arbor.history.narrowing import Narrowing
from pytest_arbor.history.seeking_policy import SeekingPolicy
from pytest_arbor.history.survey import Surveyor
from tests.simulation import row


def bisect(bench, wanted="worse"):
    """The number of the commit that was found, or else the outcome. Then the search, if there was one."""
    whole = row(bench.compare(bench.line[0], bench.line[-1], SeekingPolicy(wanted=wanted)))
    if whole.change != wanted:
        return "no change", None

    def confirm(old, new, source):
        return row(bench.compare(old, new, SeekingPolicy(wanted=wanted, followed=whole)))

    narrowing = Narrowing(Surveyor(bench, chance=bench.rng), bench.line, whole, confirm)
    outcome = narrowing.search()
    return int(narrowing.largest.commit) if outcome == "found" else outcome, narrowing


def history(bench, commits=None):
    return chart(Surveyor(bench, chance=bench.rng), bench.line, commits or bench.line)


def steps_of(lines):
    return [(int(step.after), int(step.commit), step.row.change) for line in lines for step in line.steps]
