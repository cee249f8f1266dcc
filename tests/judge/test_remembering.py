import pytest

from pytest_arbor.judge.remembering import Remembering, answers_on_import, remembering
from pytest_arbor.measure.series import Reading, Sample, Series
from pytest_arbor.worker import messages
from pytest_arbor.worker.messages import Inspection, Probe, Summary, Timing


def reading(first, later, same_object=False):
    def timing(milliseconds):
        inspection = Inspection(Summary(True, "list"), same_object, False, 0.0)
        return Timing(1, *[milliseconds / 1e3] * 4, False, False, False, inspection=inspection)

    return Reading(timing(first), [timing(later)])


def series(first, later, same_object=False, **probe):
    """A candidate's first and later calls in milliseconds, where every call of the base takes 10."""
    test = messages.Test("test_a", "test_a.py", benchmark=True, holdout=False, is_function=True)
    samples = [Sample(reading(10, 10), reading(first, later, same_object))]
    steps = (10_000, 10_000), (int(first * 1000), int(later * 1000))
    return Series(test, False, samples, [(Probe(), Probe(**probe))], steps)


@pytest.mark.parametrize(
    ("candidate", "expected"),
    [
        (series(10, 0.01, same_object=True), Remembering.CERTAIN),
        (series(10, 0.1), Remembering.CERTAIN),
        (series(10, 4), Remembering.POSSIBLE),
        (series(3, 0.1), Remembering.POSSIBLE),
        (series(10, 0.01, compiled_code=True), Remembering.POSSIBLE),
        (series(1, 1, kept_files=["answers.db"]), Remembering.ON_DISK),
        (series(10, 2, compiled_code=True), Remembering.NO),
        (series(3, 2), Remembering.NO),
        (series(90, 2), Remembering.NO),
        (series(90, 0.3), Remembering.NO),
        (series(90, 0.01), Remembering.POSSIBLE),
        (series(0.01, 0.01), Remembering.NO),
        (series(1, 1, kept_files=["table.json"]), Remembering.NO),
    ],
)
def test_a_cache_is_told_from_a_warm_up(candidate, expected):
    assert remembering(candidate, {"table.json"}) is expected


@pytest.mark.parametrize(("later", "growth", "expected"), [(0.01, 10, True), (0.01, 1, False), (2, 10, False)])
def test_an_answer_computed_on_import(later, growth, expected):
    assert answers_on_import(series(later, later), [(0.1, 0.1 + growth / 1e3)]) == expected
