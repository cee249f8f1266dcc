from dataclasses import replace

import pytest

from pytest_arbor.judge.remembering import Remembering, Signs, moves_work_before_the_call, remembers_answers
from pytest_arbor.worker.messages import Inspection, Observed


def signs(first, later, set_up=0, on_import=0, reused_share=0.0, references=0, **observed):
    """A candidate's milliseconds, where every call of the base takes 10. Each is a thousand lines."""
    return Signs(
        base_seconds=0.01,
        seconds=later / 1e3,
        extra_first_seconds=(first - later) / 1e3,
        extra_setup_seconds=set_up / 1e3,
        extra_import_seconds=on_import / 1e3,
        base=Observed(0, 10_000),
        base_later=Inspection({}, steps=10_000),
        candidate=Observed(int(set_up * 1000), int(first * 1000), **observed),
        later=Inspection({}, 0, int(later * 1000), reused_share, references),
    )


@pytest.mark.parametrize(
    ("candidate", "expected"),
    [
        (signs(10, 0.01, reused_share=1), Remembering.CERTAIN),
        (signs(10, 0.1), Remembering.CERTAIN),
        (signs(10, 4), Remembering.POSSIBLE),
        (signs(3, 0.1), Remembering.POSSIBLE),
        (signs(0.2, 0.005), Remembering.POSSIBLE),
        (signs(3, 1, references=1), Remembering.POSSIBLE),
        (signs(90, 2, reused_share=0.7), Remembering.POSSIBLE),
        (signs(10, 0.01, compiled_code=True), Remembering.POSSIBLE),
        (signs(1, 1, kept_files=["answers.db"]), Remembering.ON_DISK),
        (signs(10, 2, compiled_code=True), Remembering.NO),
        (signs(3, 2), Remembering.NO),
        (signs(90, 2), Remembering.NO),
        (signs(90, 0.3), Remembering.NO),
        (signs(90, 0.01), Remembering.POSSIBLE),
        (signs(0.01, 0.01), Remembering.NO),
        (signs(1, 1, kept_files=["table.json"]), Remembering.NO),
    ],
)
def test_a_cache_is_told_from_a_warm_up(candidate, expected):
    assert remembers_answers(candidate, {"table.json"}) is expected


@pytest.mark.parametrize(
    ("candidate", "expected"),
    [
        (signs(0.01, 0.01, on_import=10), Remembering.ON_IMPORT),
        (signs(0.01, 0.01, on_import=1), Remembering.NO),
        (signs(2, 2, on_import=10), Remembering.NO),
        (signs(5, 5, set_up=5), Remembering.IN_SETUP),
        (signs(0.01, 0.01, set_up=0.1), Remembering.IN_SETUP),
        (signs(5, 5, set_up=0.1), Remembering.NO),
    ],
)
def test_work_that_is_done_before_the_call(candidate, expected):
    assert moves_work_before_the_call(candidate) is expected


@pytest.mark.parametrize(("seconds", "expected"), [(0.002, Remembering.POSSIBLE), (0.0001, Remembering.NO)])
def test_a_slow_moment_in_the_first_call_of_the_base_hides_no_cache(seconds, expected):
    """Both calls run more lines than are counted, so only time can tell what the cache spares."""
    candidate = replace(signs(50, 50), seconds=0.001, extra_first_seconds=-0.001, most_extra_first_seconds=seconds)
    assert remembers_answers(candidate, (), skips_work_on_input=True) is expected


def test_an_import_that_was_slow_by_chance_does_not_explain_a_cache():
    assert moves_work_before_the_call(signs(10, 0.01, on_import=10)) is Remembering.NO
