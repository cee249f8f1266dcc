"""The pure parts: values as expressions, variants, and outlines."""

import ast
import collections
import dataclasses
import datetime
import decimal
import io
import re
import threading
from http import HTTPStatus
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_arbor.capture.expressions import Call
from pytest_arbor.capture.outline import Outliner
from pytest_arbor.capture.source import Unrecordable, Writer
from pytest_arbor.capture.variants import Varier
from pytest_arbor.cli.arguments import parse

ROOT, TEMPORARY = "/checkouts/one", "/scratch/tmp"
SCALARS = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(st.characters()), st.binary()
)
VALUES = st.recursive(
    SCALARS | st.datetimes() | st.timedeltas() | st.decimals(allow_nan=False) | st.frozensets(SCALARS),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner)
        | st.dictionaries(SCALARS, inner)
        | st.dictionaries(SCALARS, inner).map(frozendict)
    ),
    max_leaves=8,
)
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def written(value):
    return f"id({Writer(ROOT, TEMPORARY, ()).write(value)})"


def made_again(value, root=ROOT):
    return Call(written(value), root).prepare().args[0]


@seeded
@given(VALUES)
def test_a_value_is_made_again(value):
    again = made_again(value)
    assert (again, type(again)) == (value, type(value))


@pytest.mark.parametrize(
    "value",
    [
        "'), __import__('os').abort(), ('\"\"\"\n{{ 1 }}\ud800",
        HTTPStatus.OK,
        re.compile("a+", re.I),
        collections.OrderedDict(a=decimal.Decimal("1.50")),
        collections.deque([1], maxlen=3),
        datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC),
        sorted,
    ],
)
def test_text_stays_text_and_library_objects_are_kept(value):
    assert made_again(value) == value


def test_paths_follow_the_checkout_and_streams_start_afresh():
    assert made_again([f"{ROOT}/data", Path(ROOT, "data")], "/other") == ["/other/data", Path("/other/data")]
    assert made_again(io.StringIO("a\r\nb")).read() == "a\r\nb"


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (threading.Lock(), "a lock"),
        (lambda: 1, "only the tests define"),
        (f"{TEMPORARY}/x", "temporary file"),
        (["x" * 60_000] * 2, "larger than"),
    ],
)
def test_what_cannot_be_stored_is_named(value, reason):
    with pytest.raises(Unrecordable, match=reason):
        written(value)


@seeded
@given(st.lists(VALUES, min_size=1, max_size=3))
def test_variants_are_new_calls_to_the_same_function(values):
    calls = list(map(written, values))
    variants = Varier(calls, [7, "word"]).vary(calls, 5)
    assert variants == Varier(calls, [7, "word"]).vary(calls, 5)
    assert all(ast.parse(each, mode="eval").body.func.id == "id" and each not in calls for each in variants)


def test_variants_cover_case_space_emptiness_boundaries_and_splices_but_no_path():
    calls = ["f('over x', 5, PROJECT + '/data')", "f('a b', 1, PROJECT + '/data')"]
    variants = Varier(calls, [64]).vary(calls, 1500)
    for wanted in ("'Over x'", "'OVER X'", r"'over\tx'", "''", ", 0,", ", 65,", "'over b'"):
        assert any(wanted in each for each in variants), wanted
    assert all(each.endswith("PROJECT + '/data')") for each in variants)


def test_an_outline_holds_what_a_caller_sees_and_not_how_it_is_kept():
    @dataclasses.dataclass
    class Node:
        size: int
        parent: object = None

    base = Outliner(None, ())
    old = Node(1)
    old.parent = old
    expected = base.outline([old, {"b": 1, "a": {2, 3}}])

    def outline(value):
        return Outliner(base.seen, ()).outline([value, {"a": {3, 2}, "b": 1}])

    def rewritten(name, size):
        return type(name, (), {"size": property(lambda _: size), "parent": property(lambda self: self)})()

    new = rewritten("Node", 1)
    new.added = 5
    assert outline(new) == expected
    assert outline(rewritten("Node", 2)) != expected
    assert outline(rewritten("Leaf", 1)) != expected


def test_the_command_is_all_that_follows_the_first_dashes():
    args = parse(["capture", "a.f", "--json", "--", "git", "log", "--json", "--", "x"])
    assert (args.targets, args.json, args.recorded_command) == (["a.f"], True, ["git", "log", "--json", "--", "x"])
    assert parse(["note", "capture", "--", "-text"]).text == "-text"
