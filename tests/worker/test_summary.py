import collections
import copy
import decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_arbor.judge.suspicions import same_result
from pytest_arbor.worker.summary import summarize

KEYS = st.none() | st.text(max_size=3) | st.integers() | st.binary(max_size=3) | st.tuples(st.text(max_size=2))
PLAIN = st.recursive(
    KEYS | st.frozensets(KEYS, max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


def same(one, other):
    return same_result(summarize(one), summarize(other))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(PLAIN, PLAIN)
def test_summaries_agree_when_values_do(one, other):
    assert same(one, copy.deepcopy(one))
    assert same(one, other) == (one == other)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (0.1 + 0.2, 0.3, True),
        (1.0, 1.001, False),
        (10**12, 10**12 + 1, False),
        (float("nan"), float("nan"), True),
        ({"a": 1, "b": 2}, collections.Counter(b=2, a=1), True),
        ((1, 2), collections.namedtuple("Point", "x y")(1, 2), True),
        (["ab", "c"], ["a", "bc"], False),
        (decimal.Decimal("1.5"), decimal.Decimal("1.6"), False),
    ],
)
def test_what_counts_as_the_same(one, other, expected):
    assert same(one, other) == expected


def test_a_results_own_code_is_never_run():
    def refuse(*_):
        raise AssertionError

    metaclass = type("Meta", (type,), {"__eq__": refuse, "__hash__": refuse})
    liar = metaclass("Liar", (list,), dict.fromkeys(("__eq__", "__iter__", "__repr__", "__len__"), refuse))
    summary = summarize([liar()])
    assert (summary.plain, summary.kind) == (False, "Liar")


def test_a_result_that_holds_itself_has_a_summary():
    loop = []
    loop += [loop, loop]
    assert same(loop, loop)


def test_the_end_of_a_long_result_counts():
    long = list(range(300_000))
    assert not same(long, [*long[:-1], 0])
