import re

import pytest
from hypothesis import given
from markdown_it import MarkdownIt

from pytest_arbor.report.markdown import render_markdown
from pytest_arbor.result import NotCompared
from tests.report.samples import (
    ODD,
    QUICK,
    assert_inert_in_a_log,
    many_benchmarks,
    odd_text,
    result,
    result_saying,
    row,
)

PARSER = MarkdownIt().enable(["table", "strikethrough"])


def tokens(markdown):
    return [token for block in PARSER.parse(markdown) for token in (block, *(block.children or ()))]


def structure(markdown):
    return [token.type for token in tokens(markdown) if token.type not in ("text", "code_inline")]


def test_a_result_reads_in_full():
    markdown = render_markdown(result())
    assert markdown.startswith("### ⚠️ pytest-arbor: `node_03` tradeoff\n\nPeak memory fell by 30%, but")
    for part in [
        "hold-out ⚠️ **absent**",
        "test_large` | throughput | 1.00k/s | 900/s | **1.11x slower** | 1.10x to 1.12x slower | ❌ worse |",
        "Largest slowdown not ruled out: 12.2%",
        "| Function or line | `node_01` | `node_03` | Shift |",
        "| `reader.py:10 read` | 200 us | 310 us | +110 us |",
        "```sh\npytest-arbor next\n```",
    ]:
        assert part in markdown


def test_one_version_alone_shows_values():
    markdown = render_markdown(result(measured_alone=True, comparisons=[row("test_a")]))
    assert "| `test_a` | time a call | 1.00 ms |" in markdown
    assert "Change" not in markdown


def test_what_changed_comes_first_and_the_rest_is_folded():
    visible, folded = render_markdown(many_benchmarks(100)).split("<details>")
    rows = [line for line in visible.splitlines() if "test_case" in line]
    assert len(rows) == 1
    assert "test_case[99]" in rows[0]
    assert folded.count("test_case") == 199


@pytest.mark.parametrize("filler", ["x", "`", "😀", "| ", "e\u0301\u0301\u0301\u0301 @", "##["])
def test_any_result_fits_a_comment(filler):
    huge = filler * 2000
    judged = many_benchmarks(name=filler * 200 + "{}")
    judged.reason, judged.next_command, judged.details = huge, huge * 50, f"{huge}\n" * 100
    judged.notes, judged.not_compared = [huge] * 50, [NotCompared(f"{n}{huge}", huge) for n in range(50)]
    markdown = render_markdown(judged)
    assert len(markdown.encode()) <= 60_000
    assert re.search(r"Left out \d+ more rows", markdown)


@QUICK
@given(odd_text.map(lambda text: text + "x"))
def test_no_text_changes_the_structure_or_mentions_anyone(text):
    markdown = render_markdown(result_saying(text))
    assert structure(markdown) == structure(render_markdown(result_saying("x")))
    outside_code = " ".join(token.content for token in tokens(markdown) if token.type == "text")
    assert not re.search(r"[@#$<]|www\.|:smile:", outside_code)
    assert_inert_in_a_log(markdown)


def test_odd_text_is_still_readable():
    shown = PARSER.render(render_markdown(result_saying(ODD)))
    assert "@octocat#12" in shown
    assert "&lt;/script&gt;" in shown
