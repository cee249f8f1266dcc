import pytest

from pytest_arbor.judge.remembering import Remembering, Signs, find_remembering, read_signs
from pytest_arbor.measure.evidence import Block, BlockPlan, Reading, Sample
from pytest_arbor.worker.messages import MAX_STEPS, FirstCall, Footprint, Inspection, Observed, Ready, Timing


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
    assert find_remembering(candidate, {"table.json"}) is expected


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
    assert find_remembering(candidate, ()) is expected


def reading(first, later):
    """From milliseconds. Both calls run more lines than are counted, so only time can tell what a cache spares."""
    first, later = (Timing(1, each / 1e3, each / 1e3) for each in (first, later))
    call = FirstCall(first, Footprint(first.seconds), observed=Observed(0, MAX_STEPS))
    return Reading(Ready(), Footprint(), call, batches=(later,), inspection=Inspection({}, steps=MAX_STEPS))


@pytest.mark.parametrize(
    ("base_firsts", "firsts", "expected"),
    [
        pytest.param([100, 130, 140, 150], [30, 30, 30, 30], Remembering.POSSIBLE, id="hides no cache"),
        pytest.param([100, 100, 100, 100], [10, 30, 40, 50], Remembering.NO, id="invents no cache"),
        pytest.param([120, 120, 125, 120], [30, 50, 50, 50], Remembering.NO, id="both warm up alike"),
    ],
)
def test_slow_moments_in_first_calls(base_firsts, firsts, expected):
    block = Block(BlockPlan(0, (), (), 0), {})
    samples = [Sample(block, None, reading(a, 100), reading(b, 10)) for a, b in zip(base_firsts, firsts, strict=True)]
    assert find_remembering(read_signs(samples), (), skips_work_on_input=True) is expected


def test_an_import_that_was_slow_by_chance_does_not_explain_a_cache():
    assert find_remembering(signs(10, 0.01, on_import=10), ()) is Remembering.CERTAIN
