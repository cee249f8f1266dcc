import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_arbor.report.text import clip, excerpt, printable, short_names, width_of, without_ci_commands
from tests.report.samples import QUICK, odd_text


def test_controls_are_spelt_out():
    assert printable("a\x1b[2J\r\n\tb\r\u202e\ud800é") == "a\\x1b[2J\n\tb\\r\\u202e\\ud800é"


def test_only_what_a_runner_would_obey_is_changed():
    assert without_ci_commands("a::b ## c\n  ::error::x ##[group]") == "a::b ## c\n  :\\:error::x ##\\[group]"


def test_clipping_counts_cells():
    assert clip("日本語日本語", 8) == "日本..."
    assert clip("日本語日", 8) == "日本語日"


def test_an_excerpt_keeps_both_ends_and_counts_the_rest():
    lines = excerpt("\n".join(map(str, range(100))), lines=6, width=80).split("\n")
    assert lines == ["0", "1", "... 94 lines left out ...", "96", "97", "98", "99"]


@pytest.mark.parametrize(
    ("ids", "names"),
    [
        (["a.py::test_x", "b.py::test_y"], ["a.py::test_x", "b.py::test_y"]),
        (["tests/deep/down/a.py::test_x", "b.py::test_y"], ["test_x", "test_y"]),
        (["tests/deep/down/a.py::test_x", "b.py::test_x"], ["tests/deep/down/a....x", "b.py::test_x"]),
        (
            [f"t[{'x' * 50}{size}{'y' * 50}]" for size in ("big", "small")],
            ["t[xxxxxx...xxxxbigyyy...", "t[xxxxxx...xxxxsmally..."],
        ),
    ],
)
def test_names_keep_what_tells_them_apart(ids, names):
    assert list(short_names(ids, 24).values()) == names


def test_a_long_name_gives_up_the_words_that_it_shares_first():
    ways = [(a, b, c) for a in ("structure", "unstructure") for b in ("DICT", "TUPLE") for c in ("Converter", "Base")]
    ids = [f"bench/a.py::test_{a}_attrs_primitives[UnstructureStrategy.AS_{b}-{c}]" for a, b, c in ways]
    for words, name in zip(ways, short_names(ids, 40).values(), strict=True):
        assert set(words) <= set(re.findall("[A-Za-z]+", name))


@QUICK
@given(st.sets(odd_text, max_size=12), st.sampled_from(["", "x" * 90]), st.integers(16, 60))
def test_names_fit_and_differ(middles, padding, width):
    names = short_names([f"a.py::t[{padding}{middle}{padding}]" for middle in middles], width).values()
    assert len(set(names)) == len(middles)
    assert all(width_of(name) <= width for name in names)
