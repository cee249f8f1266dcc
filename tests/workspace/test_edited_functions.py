import ast

import pytest

from pytest_arbor.workspace.edited_functions import edited_functions

MODULE = '''
"""A module."""
from tools import first, shared

LIMIT = 10
TABLE = {"key": lambda: shared()}

def plain(value, size=1):
    """Its manual."""
    return first(value)

@register
def decorated(value: int):
    return value

class Thing(Base):
    kind = "one"

    def method(self):
        def inner():
            return 1
        return inner()

    @property
    def size(self):
        return 2

    @size.setter
    def size(self, value):
        self.stored = 3

if LIMIT:
    def conditional():
        return 4
'''
PLAIN, CLASS, METHOD = "def plain(", "class Thing", "    def method"


def edited(*replacements):
    new = MODULE
    for old, text in zip(replacements[::2], replacements[1::2], strict=True):
        assert new.count(old) == 1
        new = new.replace(old, text)
    keys = edited_functions(ast.parse(MODULE), ast.parse(new))
    return keys and [name + "'" * place for name, place in keys]


@pytest.mark.parametrize(
    ("replacements", "names"),
    [
        (("LIMIT = 10", "# Why.\n\nLIMIT = (10)"), []),
        (("first(value)", "first(value) + 1"), ["plain"]),
        (("size=1)", "size: int = LIMIT, *more) -> int"), ["plain"]),
        (("    return value", "    return -value"), ["decorated"]),
        (("return 1", "return 0"), ["Thing.method"]),
        (("stored = 3", "stored = 0"), ["Thing.size'"]),
        (("return 4", "return 0"), ["conditional"]),
        ((CLASS, f"def helper(): pass\n{CLASS}"), ["helper"]),
        ((METHOD, f"    def _helper(self): pass\n{METHOD}"), ["Thing._helper"]),
        (("first(value)", "second(value)", "first, shared", "second, shared"), ["plain"]),
        (("first(value)", "math.sqrt(first(value))", "LIMIT = ", "import math\nLIMIT = "), ["plain"]),
    ],
)
def test_an_edit_that_acts_only_in_a_call_names_its_functions(replacements, names):
    assert edited(*replacements) == names


@pytest.mark.parametrize(
    "replacements",
    [
        ("LIMIT = 10", "LIMIT = 11"),
        ("LIMIT = 10", "LIMIT = 10\nDEBUG = True"),
        ("lambda: shared()", "lambda: shared() + 1"),
        ('"one"', '"two"'),
        ("(Base)", "(Other)"),
        ("A module.", "Usage: tool [-v]"),
        ("Its manual.", "[0-9]+"),
        ("size=1", "size=build()"),
        ("size=1", "size=[0] * 10_000_000"),
        ("return first(value)", "yield first(value)"),
        (PLAIN, f"async {PLAIN}"),
        (PLAIN, f"@cache\n{PLAIN}"),
        (PLAIN, "def renamed("),
        ("value: int", "value: str"),
        (CLASS, f"@register\ndef added(): pass\n{CLASS}"),
        (CLASS, f"def __getattr__(name): pass\n{CLASS}"),
        (METHOD, f"    def __eq__(self, other): pass\n{METHOD}"),
        (METHOD, f"    def read(self): pass\n{METHOD}"),
        ("LIMIT = ", "import plugins\nLIMIT = "),
        ("LIMIT = ", "from fast import *\nLIMIT = "),
        ("first(value)", "first(value) + 1", "from tools import first,", "from slow import first\nfrom tools import"),
        ("first(value)", "first(len(value))", "return 4", "return 4\nsize = len('')\nfrom slow import len"),
    ],
)
def test_any_other_edit_may_act_on_import(replacements):
    assert edited(*replacements) is None
