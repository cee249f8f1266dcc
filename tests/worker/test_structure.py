import array
import collections
import copy
import dataclasses
import decimal
import enum
import fractions
import io

import numpy
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_arbor.judge.results import is_same
from pytest_arbor.worker.structure import MAX_PARTS, describe

KEYS = st.none() | st.text(max_size=3) | st.integers() | st.binary(max_size=3) | st.tuples(st.text(max_size=2))
PLAIN = st.recursive(
    KEYS | st.frozensets(KEYS, max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
Point = dataclasses.make_dataclass("Point", ["x", "y"])
SlottedPoint = dataclasses.make_dataclass("Point", ["x", "y"], slots=True)
Colour = enum.Enum("Colour", "RED BLUE")
MANY = [number / 7 for number in range(50_000)]


def differences(one, other, **options):
    ours, theirs = (describe(each, "result", 200_000, **options) for each in (one, other))
    return [path for path, part in ours.items() if not is_same(part, theirs.get(path, part), 1e-6)]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(PLAIN, PLAIN, st.sampled_from([1, MAX_PARTS + 1]))
def test_descriptions_agree_when_values_do(one, other, padding):
    """Also where the value is one of so many that only a digest of it is kept."""
    before = [0] * padding
    assert not differences([*before, one], [*before, copy.deepcopy(one)])
    assert (not differences([*before, one], [*before, other])) == (one == other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (0.1 + 0.2, 0.3),
        (3, 3.0),
        (float("nan"), float("nan")),
        ({"a": 1, "b": 2}, collections.Counter(b=2, a=1)),
        ({"a": 1, "b": 2}, frozendict(b=2, a=1)),
        ((1, 2), collections.namedtuple("Point", "x y")(1, 2)),
        (0.5, numpy.float64(0.5)),
        ([1, True], [numpy.int32(1), numpy.True_]),
        (Point(1, 2), SlottedPoint(1, 2)),
        (MANY, [value * (1 + 1e-9) for value in MANY]),
        (b"ab", memoryview(b"ab")),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_counts_as_the_same(one, other):
    assert differences(one, other) == []


@pytest.mark.parametrize(
    ("one", "other", "path"),
    [
        (1.0, 1.001, "result"),
        (10**12, 10**12 + 1, "result"),
        (["ab", "c"], ["a", "bc"], "result[0]"),
        (decimal.Decimal("1.5"), decimal.Decimal("1.6"), "result"),
        (fractions.Fraction(1, 3), fractions.Fraction(1, 4), "result"),
        ({"colour": Colour.RED}, {"colour": Colour.BLUE}, "result['colour']"),
        (frozendict(a=1), frozendict(a=2), "result['a']"),
        ([Point(1, 2)], [SlottedPoint(1, 3)], "result[0].y"),
        (array.array("i", [1, 2]), array.array("i", [1, 3]), "result[1]"),
        (io.StringIO("a"), io.StringIO("b"), "result"),
        (numpy.zeros((2, 3)), numpy.zeros((3, 2)), "result"),
        (pandas.Series([1, 2], ["a", "b"]), pandas.Series([1, 2], ["a", "c"]), "result['index'][1]"),
        (pandas.Series(pandas.Categorical(["a"])), pandas.Series(pandas.Categorical(["b"])), "result['values'][0]"),
        (MANY, [*MANY[:-1], 0.0], "result[46875:50000]"),
        (MANY, [MANY[2000], *MANY[1:2000], MANY[0], *MANY[2001:]], "result[0:3125]"),
        ([str(n) for n in range(900_000)], [*map(str, range(899_999)), ""], "result[843750:900000]"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_difference_is_found_at_its_path(one, other, path):
    assert differences(one, other)[0] == path


class Private:
    def __init__(self, *items):
        self._items = items

    def __len__(self):
        return len(self._items)

    def __iter__(self):
        return iter(self._items)

    @property
    def first(self):
        return self._items[0]

    @property
    def rest(self):
        return Private(*self._items[1:])


def test_a_result_is_asked_for_its_properties_and_items():
    assert differences(Private(1, 2), Private(3, 4), asks=lambda value: True) == [
        "result.first",
        "result[*][0]",
        "result[*][1]",
    ]
    assert differences(Private(), Private(), asks=lambda value: True) == []


def test_order_can_be_ignored():
    assert differences([[2, 1], [3]], [[3], [1, 2]])
    assert not differences([[2, 1], [3]], [[3], [1, 2]], sort=True)


def test_an_arguments_own_code_is_never_run():
    def refuse(*_):
        raise AssertionError

    metaclass = type("Meta", (type,), {"__eq__": refuse, "__hash__": refuse})
    members = dict.fromkeys(("__eq__", "__iter__", "__repr__", "__len__", "__getattribute__"), refuse)
    liars = [metaclass("Liar", (base,), {**members, "size": property(refuse)})() for base in (list, object)]
    assert [part.shown for part in describe(liars, "result", 100).values()] == [
        "a list of 2",
        "a list of 0",
        "an object",
    ]


def test_a_result_that_holds_itself_has_a_bounded_description():
    loop = []
    loop += [loop, loop]
    assert len(describe(loop, "result", 1000)) < 2 * MAX_PARTS
    assert not differences(loop, loop)
