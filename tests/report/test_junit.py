from typing import get_args
from xml.etree import ElementTree

import pytest
from hypothesis import given

from pytest_arbor.report.junit import render_junit
from pytest_arbor.result import Gates, NotCompared, Result, Verdict, exit_code_of
from tests.report.samples import QUICK, odd_text, result, result_saying, row


def suite_of(judged):
    return ElementTree.fromstring(render_junit(judged)).find("testsuite")


def outcomes(judged):
    return {
        case.get("name"): next((part.tag for part in case if part.tag != "system-out"), "passed")
        for case in suite_of(judged)
    }


def test_a_case_for_the_verdict_each_gate_and_each_benchmark():
    rows = [row("slow", 0.5, "worse"), row("waived", 0.5, "worse", waived=True), row("same")]
    judged = result(comparisons=rows, not_compared=[NotCompared("new", "new API")])
    assert outcomes(judged) == {
        "verdict": "failure",
        "unit tests": "passed",
        "hold-out": "skipped",
        "slow": "failure",
        "waived": "passed",
        "same": "passed",
        "new": "skipped",
    }
    totals = suite_of(judged).attrib
    assert [totals[key] for key in ("tests", "failures", "errors", "skipped")] == ["7", "2", "0", "2"]


def test_a_small_cost_passes_and_a_benchmark_that_was_lost_fails():
    rows, lost = [row("small", 0.97, "worse", tolerated=True)], [NotCompared("lost", "It skips.", "lost")]
    found = outcomes(result(comparisons=rows, not_compared=lost))
    assert (found["small"], found["lost"]) == ("passed", "failure")


def test_a_failed_gate_fails_its_case():
    judged = Result(verdict="failed", exit_code=1, gates=Gates("failed"), details="Traceback")
    assert outcomes(judged) == {"verdict": "failure", "unit tests": "failure", "hold-out": "skipped"}
    assert suite_of(judged).find("testcase/failure").text == "Traceback"


@pytest.mark.parametrize("gain_required", [True, False])
@pytest.mark.parametrize("verdict", get_args(Verdict))
def test_it_fails_exactly_when_the_command_does(verdict, gain_required):
    code = exit_code_of(verdict, gain_required=gain_required)
    for judged in (result(verdict=verdict, exit_code=code), Result(verdict=verdict, exit_code=code)):
        assert bool({"failure", "error"} & set(outcomes(judged).values())) == (code != 0)


@QUICK
@given(odd_text)
def test_any_text_gives_the_same_cases(text):
    suite = suite_of(result_saying(text))
    assert len(suite) == 6
    assert {element.tag for element in suite.iter()} <= {
        "testsuite",
        "testcase",
        "failure",
        "skipped",
        "system-out",
    }
