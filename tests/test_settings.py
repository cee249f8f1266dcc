import contextlib
import re

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_arbor.errors import UsageError
from pytest_arbor.settings import MAX_PYPROJECT_MIB, Settings, load_settings, parse_settings

TABLE = "[tool.pytest-arbor]\n"


def test_a_file_as_windows_saves_it():
    text = f"\ufeff{TABLE}threshold = 0.05\nprotected = \"données\"\nbenchmarks = ['perf\\io']\n".replace("\n", "\r\n")
    assert parse_settings(text.encode(), "it") == Settings(
        threshold=0.05, protected=("données",), benchmarks=("perf/io",)
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{TABLE}treshold = 0.1", "Did you mean 'threshold'?"),
        (f"{TABLE}memory-limit-mb = 9", "Did you mean 'memory_limit_mb'?"),
        (f"{TABLE}threshold = 5", "0.01 means 1%"),
        (f"{TABLE}timeout = nan", "timeout"),
        (f"{TABLE}budget = inf", "budget"),
        (f"{TABLE}patience = true", "patience"),
        (f"{TABLE}patience = {'9' * 5000}", "not valid TOML"),
        (f"{TABLE}protected = ['/golden']", "must be relative"),
        (f"{TABLE}benchmarks = ['/perf']", "must be relative"),
        (f"{TABLE}<<<<<<< HEAD\n", "line 2 holds a merge conflict marker"),
        (f"{TABLE}build = {'[' * 5000}", "nested too deeply"),
        ("[tool.pytest_arbor]", "should be spelt [tool.pytest-arbor]"),
        ("[pytest-arbor]", "should be spelt [tool.pytest-arbor]"),
    ],
    ids=lambda value: value[-30:],
)
def test_mistakes_are_named(text, cause):
    with pytest.raises(UsageError, match=f"^pyproject.toml.*{re.escape(cause)}"):
        parse_settings(text.encode(), "pyproject.toml")


def test_a_huge_file_is_refused(tmp_path):
    (tmp_path / "pyproject.toml").write_bytes(b"#" * (MAX_PYPROJECT_MIB << 20) + b"\n")
    with pytest.raises(UsageError, match="limit of 4 MiB"):
        load_settings(tmp_path)


VALUES = st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.lists(st.text(max_size=4), max_size=2)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(Settings.__struct_fields__), VALUES, max_size=2))
def test_any_table_is_refused_or_usable(table):
    with contextlib.suppress(UsageError):
        found = parse_settings(tomli_w.dumps({"tool": {"pytest-arbor": table}}).encode(), "it")
        assert 0 < found.threshold < 1
        assert 0 < found.timeout < float("inf")
        assert found.patience >= 1
