"""`history` on seeded, simulated commits."""

import itertools
import random
import statistics

import pytest

from pytest_arbor.history.charting import MOST_IN_A_BLOCK, evenly_spaced, windows
from pytest_arbor.report.history_text import drift_of
from tests.history.simulated import history, steps_of
from tests.simulation import NOISES, Bench, Machine


def test_windows_hold_every_pair_of_neighbours_once():
    for count in range(2, 80):
        commits = list(range(count))
        groups = windows(commits)
        assert [pair for group in groups for pair in itertools.pairwise(group)] == list(itertools.pairwise(commits))
        assert max(map(len, groups)) <= MOST_IN_A_BLOCK


def test_a_long_range_keeps_its_ends_and_repeats_no_commit():
    for count, most in itertools.product(range(2, 40), repeat=2):
        chosen = evenly_spaced(range(count), most)
        assert (chosen[0], chosen[-1], len(set(chosen))) == (0, count - 1, min(count, most))


@pytest.mark.parametrize("noise", ["normal", "heavy tails", "bad layouts"])
def test_30_unchanged_commits_show_no_step(noise):
    lines = history(Bench(random.Random(noise), 31, noise=NOISES[noise]))
    assert steps_of(lines) == []
    assert [len(line.points) for line in lines] == [31, 31]


def test_steps_are_marked_and_the_band_holds_the_truth():
    lines = history(Bench(random.Random(0), 25, {(8, 0): 1.03, (17, 0): 0.8}, NOISES["normal"]))
    assert steps_of(lines) == [(7, 8, "worse"), (16, 17, "better")]
    for place, point in enumerate(lines[0].points):
        assert point.low <= 1 / (1.03 if place >= 8 else 1) / (0.8 if place >= 17 else 1) <= point.high


def test_twelve_small_costs_are_a_drift_beside_a_step():
    steps = {(place, 0): 1.005 for place in range(1, 13)} | {(13, 0): 1.2}
    lines = history(Bench(random.Random(0), 14, steps))
    assert steps_of(lines) == [(12, 13, "worse")]
    assert drift_of(lines[0], *lines[0].drift).endswith("and 1.06x slower without its steps")


def test_the_line_passes_over_a_broken_commit_that_two_windows_share():
    lines = history(Bench(random.Random(0), 17, {(8, 0): 1.2}, failing=((8,),)))
    assert steps_of(lines) == [(7, 9, "worse")]
    assert [point.commit for point in lines[0].points if not point.joined] == ["0"]


def test_the_line_breaks_where_no_benchmark_runs_on_both_neighbours():
    lines = history(Bench(random.Random(0), 8, {(4, 0): 2}, failing=(range(4), range(4, 8))))
    assert steps_of(lines) == []
    assert [point.commit for point in lines[0].points if not point.joined] == ["0", "4"]
    assert [(each.after, each.commit) for each in lines[0].drift] == [("0", "3"), ("4", "7")]


def test_a_step_between_sampled_commits_counts_those_that_were_left_out():
    bench = Bench(random.Random(0), 41, {(13, 0): 1.2})
    [step] = history(bench, evenly_spaced(bench.line, 5))[0].steps
    assert (step.after, step.commit, step.commits) == ("10", "20", 10)


class Recording(Machine):
    # How many commits each long run had.
    long_runs = ()

    def run(self, plans, *limits):
        self.long_runs += tuple(len(each.versions) for each in plans if each.tasks[0].long_seconds)
        return super().run(plans, *limits)


def test_a_slightly_disturbed_long_run_is_repeated_only_once_on_each_lane():
    class Disturbed(Recording):
        def run(self, plans, *limits):
            self.rare_calls = {} if self.long_runs else {("commit 008", 0): 1.02}
            return super().run(plans, *limits)

    class OneMachine(Bench):
        def runner(self, source, commits):
            return machines[-1]

    machines = []
    for seed in range(9):
        machines.append(Disturbed(random.Random(seed)))
        assert steps_of(history(OneMachine(machines[-1].rng, 9))) == []
    # The window's, one on each lane, and the closer look for drift.
    assert statistics.mode(each.long_runs for each in machines) == (9, 2, 2, 2)


def test_a_long_run_is_repeated_only_around_a_step_in_rare_calls():
    machines = []

    class RareStep(Bench):
        def runner(self, source, commits):
            slower = {(name, 0): 1.5 for name, commit in commits.items() if int(commit) >= 4}
            machines.append(Recording(self.rng, rare_calls=slower))
            return machines[-1]

    lines = history(RareStep(random.Random(0), 9))
    assert steps_of(lines) == [(3, 4, "worse")]
    assert machines[0].long_runs.count(9) == 1
    assert all(point.high < 1.1 * point.low for point in lines[0].points)
    assert lines[0].points[-1].ratio == pytest.approx(1 / 1.5, rel=0.03)
