import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_arbor.report.terminal import print_result
from pytest_arbor.report.text import width_of
from pytest_arbor.result import MEMORY, Gates, NotCompared, Result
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
        "test_large throughput 1.00k/s 900/s 1.11x slower 1.10x to 1.12x slower worse",
        "test_large memory 12.0 MB 6.00 MB 50% less 50% to 50% less better",
        "overall throughput",
        "against node_01 memory",
        "Not compared: test_new: new API",
        "Note: Noisy.",
        "Largest slowdown not ruled out: 12.2%",
        "unit tests passed, hold-out absent",
        "Verdict tradeoff",
        judged.reason,
        "test_large (node_01 -> node_03)",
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
    [worse] = [number for number, line in enumerate(lines) if line.endswith("worse")]
    assert "Left out 999 more rows of 500 benchmarks: 999 same." in lines[worse + 1]


def test_a_change_that_changes_nothing_says_little():
    rows = [row("test_a"), row("test_b", change="unresolved", tolerated=True)]
    quiet = Result(verdict="unchanged", reason="Fine.", comparisons=rows, gates=Gates("passed", "absent"))
    assert words(printed(print_result, quiet)) == (
        "Left out 2 rows of 2 benchmarks: 1 under the limit, 1 same. --arbor-json has them all. "
        "Gates unit tests passed Verdict unchanged Reason Fine."
    )


def test_a_name_that_does_not_fit_its_column_gets_a_line():
    names = [f"test_structure_attrs_primitives[UnstructureStrategy.AS_DICT-{kind}Converter]" for kind in ("", "Base")]
    judged = result(node=None, comparisons=[row(f"bench/test_attrs.py::{name}", 0.5, "worse") for name in names])
    lines = printed(print_result, judged).splitlines()
    assert sorted(lines[1:5:2]) == sorted(names)
    assert words(lines[2]) == "throughput 1.00k/s 500/s -50.0% -50.5% to -49.5% worse"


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
