import codecs
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_arbor.errors import UsageError
from pytest_arbor.tree import codec

TEXT = (Path(__file__).parents[1] / "data" / "hand_written_tree.json").read_text("utf-8")


def saved_again(content):
    return codec.encode(*codec.decode(content, "tree"))


def test_a_bom_and_crlf_change_nothing_and_saving_is_stable():
    saved = saved_again(TEXT.encode())
    assert saved_again(codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode()) == saved == saved_again(saved)
    assert json.loads(saved) == {"schema_version": 2, **json.loads(TEXT)}
    assert "Réduire".encode() in saved


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(VALUES)
def test_unknown_keys_survive_at_every_level(value):
    document = json.loads(TEXT)
    for holder in (document, document["metrics_definition"], document["nodes"]["node_01"]):
        holder["mine"] = value
    content = json.dumps(document).encode()
    assert json.loads(saved_again(content)) == {"schema_version": 2, **json.loads(content)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT[:700], "truncated"),
        (TEXT.replace('  "best_', '<<<<<<< HEAD\n  "best_'), "line 9 holds a merge conflict"),
        (TEXT.replace('"node_04": {', '"node_02": {'), "duplicate id"),
        (TEXT.replace('"parent": "root"', '"parent": "node_04"', 1), "cycle"),
        (TEXT.replace("42.0", "NaN"), r"node_01\.metrics\.peak_memory_mb is NaN"),
        (TEXT.replace('"primary": "peak_memory_mb"', '"primary": "peak_memroy_mb"'), "Did you mean"),
        (TEXT.replace("{", '{"schema_version": 99,', 1), "newer"),
        (TEXT.replace("patches/node_01", "../node_01"), "outside the repository"),
        (TEXT.replace('["node_03"]', '["../x"]'), "not a node id"),
        (TEXT.replace("{", '{"x": ' + "[" * 100_000, 1), "nested deeper"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_tree_is_refused_with_its_cause(text, message):
    with pytest.raises(UsageError, match=message):
        codec.decode(text.encode(), "tree")
