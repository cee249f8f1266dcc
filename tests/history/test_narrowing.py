"""`bisect` on seeded, simulated commits."""

import random

import pytest

from pytest_arbor.history.narrowing import Narrowing
from pytest_arbor.history.survey import Surveyor
from pytest_arbor.judge.change_policy import ChangePolicy
from tests.history.simulated import bisect
from tests.simulation import NOISES, Bench, row


def bench_of(steps, count=65, seed=0, **more):
    return Bench(random.Random(seed), count, {(place, 0): factor for place, factor in steps.items()}, **more)


def test_a_step_of_three_percent_among_64_commits_is_found_19_times_in_20():
    places = random.Random(0).choices(range(1, 65), k=20)
    answers = [bisect(bench_of({at: 1.03}, seed=n, noise=NOISES["normal"]))[0] for n, at in enumerate(places)]
    assert sum(answer == place for answer, place in zip(answers, places, strict=True)) >= 19


@pytest.mark.parametrize("place", [1, 64])
def test_six_cuts_reach_either_end(place):
    bench = bench_of({place: 1.5})
    assert bisect(bench)[0] == place
    assert len(bench.measured) == 6


def test_a_gain_is_found_beside_a_smaller_loss():
    assert bisect(bench_of({9: 1.05, 40: 0.7}), "better")[0] == 40


def test_twelve_small_costs_are_said_to_be_spread():
    answer, search = bisect(bench_of(dict.fromkeys(range(3, 63, 5), 1.005)))
    assert answer == "spread"
    assert sum(each.commits for each in search.stretches) == 64


def test_of_two_steps_the_larger_is_named():
    assert bisect(bench_of({10: 1.1, 50: 1.3}))[0] == 50


def test_commits_that_do_not_run_are_stepped_over():
    answer, search = bisect(bench_of({45: 1.2}, failing=(range(28, 38),), unbuilt=(48, 49)))
    assert answer == 45
    assert search.skipped["32"] == "It failed: always."
    assert not search.inside(search.largest)


def test_commits_that_may_hide_the_cause_are_kept_in_the_answer():
    answer, search = bisect(bench_of({20: 1.2}, failing=((20,),), unbuilt=(21,)))
    assert (answer, search.inside(search.largest)) == (22, ["20", "21"])


def test_older_benchmarks_serve_where_the_newest_do_not_run():
    answer, search = bisect(bench_of({7: 1.2}, failing=(range(40), ())))
    assert (answer, search.skipped) == (7, {})


def test_a_commit_that_can_be_compared_with_one_side_only_is_stepped_over():
    answer, search = bisect(bench_of({7: 1.2}, failing=((32,), range(40, 65))))
    assert (answer, list(search.skipped)) == (7, ["32"])


@pytest.mark.parametrize("real_steps", [{}, {3: 1.2}])
def test_a_change_that_does_not_show_again_is_neither_found_nor_spread(real_steps):
    bench, flat = bench_of(real_steps, count=9), bench_of({}, count=9)
    whole = row(bench_of({3: 1.2}, count=9).compare("0", "8", ChangePolicy()))
    search = Narrowing(
        Surveyor(bench, chance=bench.rng), bench.line, whole, lambda a, b, _: row(flat.compare(a, b, ChangePolicy()))
    )
    assert search.search() == "inconclusive"
