import textwrap

import pytest

from pytest_arbor.workspace.holdout import without_tests
from pytest_arbor.workspace.marked_tests import without_marked

OPEN = "import pytest\n\n\ndef test_open():\n    assert 'é'\n"


def cut(source, shared=()):
    rest = without_marked(source.encode(), (), shared.__contains__)
    return rest and rest.decode()


@pytest.mark.parametrize(
    "hidden",
    [
        "# about the secret\n@pytest.mark.arbor_holdout\ndef test_secret():\n    pass",
        "@pytest.mark.parametrize('x', [\n    'secret',\n])\n@pytest.mark.arbor_holdout()\nasync def test_x(x): pass",
        "@pytest.mark.arbor_holdout\nclass TestSecret:\n    def test_a(self): pass",
        "class TestSecret:\n    pytestmark = [pytest.mark.arbor_holdout]\n    def test_a(self): pass",
        "hidden = pytest.mark.arbor_holdout\n\n@hidden\ndef test_secret(): pass",
        "@pytest.mark.arbor_holdout\nclass Base: pass\n\nclass TestSecret(Base):\n    def test_a(self): pass",
        "SECRET = 7\n\n@pytest.fixture\ndef data(): return SECRET\n\n"
        "@pytest.mark.arbor_holdout\ndef test_x(data): pass",
        "TEST_CASES = [7]\nTEST_CASES.append(8)\nfor n in (1, 2):\n    TEST_CASES.append(n)\n"
        "TABLE = {}\nTABLE['k'] = 9\nLOW, HIGH = 1, 2\n"
        "@pytest.mark.arbor_holdout\ndef test_x(): return TEST_CASES, TABLE, LOW, HIGH",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_hold_out_goes(hidden, newline):
    assert cut(f"{OPEN}\n\n{hidden}\n".replace("\n", newline)) == OPEN.replace("\n", newline)


def test_a_marked_module_goes_whole():
    assert cut(f"{OPEN}pytestmark = pytest.mark.arbor_holdout\n") is None


def test_class_members_and_parameter_ids_go_with_their_tests():
    source = """
        import pytest, sys
        sys.path.append("kept")
        CASES = [1, pytest.param(2, marks=pytest.mark.arbor_holdout), 3]
        class TestMixed:
            SIZE = "secret"
            @pytest.fixture
            def data(self): return "secret"
            @pytest.mark.arbor_holdout
            def test_x(self, data): return self.SIZE, sys
            @pytest.mark.parametrize("n", CASES, ids=["one", "secret", "three"])
            def test_open(self, n): pass
    """
    rest = cut(textwrap.dedent(source))
    assert "secret" not in rest
    assert 'ids=["one", "three"]' in rest
    assert 'sys.path.append("kept")' in rest


def test_what_is_left_still_runs():
    source = """
        import pytest
        BOTH, SHARED = 1, 2
        EXPORTED = 3
        LISTED = ["é", pytest.param("secret", marks=pytest.mark.arbor_holdout),  # secret
            "b"]
        PAIR = (pytest.param("secret", marks=[pytest.mark.arbor_holdout]), "kept")
        class TestMixed:
            @pytest.mark.arbor_holdout
            def test_secret(self): return BOTH, EXPORTED
        if True:
            @pytest.mark.arbor_holdout
            def test_secret_too(): pass
        def test_open(): return BOTH
    """
    rest, names = cut(textwrap.dedent(source), shared=["EXPORTED"]), {}
    exec(rest, names)
    assert "secret" not in rest
    assert (names["LISTED"], names["PAIR"], names["EXPORTED"], names["test_open"]()) == (
        ["é", "b"],
        ("kept",),
        3,
        1,
    )


@pytest.mark.parametrize("header", ["diff --git a/{0} b/{0}\nindex 1..2 100644\n", ""])
def test_a_brief_gets_a_patch_without_its_test_files(header):
    def part(path):
        return (header + "--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-a\n+b\n").format(path)

    paths = ("work.py", "tests/test_work.py", "validation_harness/cases.json", "more.py")
    assert without_tests("".join(map(part, paths))) == (part("work.py") + part("more.py"), 2)
