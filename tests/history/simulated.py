"""`bisect` and `history` on the fake runner, with the real planner, analysis and verdicts."""

import random

from pytest_arbor.history.charting import chart
from pytest_arbor.history.narrowing import Narrowing
from pytest_arbor.history.seeking_policy import SeekingPolicy
from pytest_arbor.history.survey import Surveyor
from pytest_arbor.history_result import Commit, History
from pytest_arbor.result import NotCompared
from tests.simulation import Bench, row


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


def sample_history(text="Cache the tokens"):
    """Forty commits: a loss at 12, a gain at 30, a broken one at 20, and a second benchmark that drifts."""
    steps = {(12, 0): 1.2, (30, 0): 0.7, **{(place, 1): 1.004 for place in range(1, 40, 2)}}
    bench = Bench(random.Random(1), 40, steps, benchmark_count=2, failing=((20,),))
    commits = [Commit(each, f"{text} {each}", "2025-01-31", (text,) * (each == "25")) for each in bench.line]
    skipped = {"20": [NotCompared("test_0", text)]}
    return History(range=text, commits=commits, commits_in_range=40, lines=history(bench), skipped=skipped)
