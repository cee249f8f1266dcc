import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_arbor.report.terminal import print_result
from pytest_arbor.report.text import width_of
from pytest_arbor.result import MEMORY, NotCompared, Result
from tests.report.samples import (
    QUICK,
    assert_inert_in_a_log,
    many_benchmarks,
    odd_text,
    printed,
    result,
    result_saying,
    row,
)


def words(text):
    return " ".join(text.split())


def test_everything_is_there_in_order():
    judged = result(not_compared=[NotCompared("test_new", "new API")], notes=["Noisy."], details="Traceback")
    output = words(printed(print_result, judged, width=120))
    parts = [
        "test_large throughput 1.00k/s 900/s -10.0% -10.9% to -9.1% worse",
        "test_large memory 12.0 MB 6.00 MB -50.0% -50.5% to -49.5% better",
        "overall throughput",
        "against node_01 memory",
        "Not compared: test_new: new API",
        "Note: Noisy.",
        "Largest slowdown not ruled out: 12.2%",
        "unit tests passed, hold-out absent",
        "Verdict tradeoff",
        judged.reason,
        "+110 us 200 us -> 310 us reader.py:10 read",
        "-6.00 MB 6.50 MB -> 500 kB reader.py:13",
        "memray flamegraph 'captures/large one.bin'",
        "Traceback",
        "Next pytest-arbor next",
    ]
    places = [output.index(part) for part in parts]
    assert places == sorted(places)


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "cp1252"])
@pytest.mark.parametrize("name", ["test_a.py::test_case[{}]", "t[" + "日本é" * 300 + "{}" + "x" * 900 + "]"])
def test_500_benchmarks_fit_a_screen(name, encoding):
    lines = printed(print_result, many_benchmarks(name=name), encoding=encoding).splitlines()
    assert len(lines) <= 24
    assert max(map(width_of, lines)) <= 80
    assert lines[1].endswith("worse")
    assert "Left out 990 more rows of 496 benchmarks: 990 same." in lines[11]


def test_one_version_alone_shows_values_and_no_changes():
    rows = [row("test_a", base=250), row("test_a", metric=MEMORY)]
    output = words(printed(print_result, result(measured_alone=True, comparisons=rows, reason="Measured.")))
    assert "test_a time a call 4.00 ms test_a peak memory 12.0 MB" in output
    assert "%" not in output


def test_the_next_command_is_never_wrapped():
    command = "pytest --arbor-allow " + " ".join(f"'tests/a.py::test[{n}  x]'" for n in range(30))
    assert printed(print_result, Result(next_command=command), width=50).endswith(f" {command}\n")


@QUICK
@given(odd_text, st.sampled_from(["utf-8", "ascii"]))
def test_any_text_stays_text(text, encoding):
    assert_inert_in_a_log(printed(print_result, result_saying(text), encoding=encoding))


def test_markup_and_emoji_codes_are_printed_as_written():
    assert "[bold]x[/] :smile:" in printed(print_result, result(reason="[bold]x[/] :smile:"))
