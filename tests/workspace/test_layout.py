import pytest

from pytest_arbor.settings import Settings
from pytest_arbor.workspace.layout import TestFiles, import_roots

COLLECTED = ["tests/unit/test_a.py", "pkg/test_inline.py", "pkg/mixed.py", "timings.py"]
TESTS = ["tests/data/big.json", "tests/unit/test_a.py", "pkg/test_inline.py", "pkg/conftest.py", "timings.py"]
TESTS += ["validation_harness/held_test.py", "validation_harness/data.json"]
SOURCE = ["pkg/__init__.py", "pkg/t_test.py", "pkg/mixed.py", "pkg/testing/tools.py", "ab_test.py"]
SOURCE += ["load_bench/__init__.py", "load_bench/run_bench.py"]


def test_source_is_never_taken_for_a_test():
    files = TestFiles(TESTS + SOURCE, COLLECTED, "")
    assert [path for path in TESTS + SOURCE if files.surely_holds(path)] == TESTS


def test_a_project_inside_a_folder_named_like_tests_keeps_its_source():
    files = TestFiles(["benchmarks/app/work.py", "benchmarks/app/test_work.py"], [], "benchmarks/app/")
    assert "benchmarks/app/work.py" not in files


@pytest.mark.parametrize(
    ("paths", "prefix", "roots"),
    [
        (["src/pkg/__init__.py"], "", ["src", "."]),
        (["src/__init__.py", "src/work.py"], "", ["."]),
        (["app/src/ns/pkg/a.py", "lib2/pyproject.toml", "docs/x/setup.py"], "app/", ["app/src", "app", "lib2"]),
    ],
)
def test_import_roots(paths, prefix, roots):
    assert import_roots(paths, prefix, Settings()) == roots
