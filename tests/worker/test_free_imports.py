import builtins
import runpy
import sys

import pytest

from pytest_arbor.worker.free_imports import FreeImports


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import pluggy, json", ("pluggy",)),
        ("def load():\n    from pluggy import _hooks, HookImpl\nload()", ("pluggy", "pluggy._hooks")),
        ("def never_called():\n    import pluggy", ()),
        ("from importlib import import_module\nimport_module('pluggy')", ("pluggy",)),
        ("import library", ("pluggy",)),
    ],
)
def test_an_import_counts_wherever_it_runs(tmp_path, monkeypatch, source, expected):
    (tmp_path / "library.py").write_text("import pluggy, warnings\nwarnings.warn('old', stacklevel=2)")
    (tmp_path / "side").mkdir()
    (tmp_path / "side/work.py").write_text(
        f"import warnings\nwarnings.filterwarnings('ignore', module='work')\n{source}"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("warnings.filters", [("error", None, Warning, None, 0)])
    original, imports = builtins.__import__, FreeImports(str(tmp_path / "side"))
    imports.side_begins()
    try:
        runpy.run_path(str(tmp_path / "side/work.py"), run_name="work")
    finally:
        found = imports.stop()
        sys.modules.pop("library", None)
    assert found == expected
    assert builtins.__import__ is original
