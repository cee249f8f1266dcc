import pytest

from pytest_arbor.errors import UsageError
from pytest_arbor.search.constants import Constant

SOURCE = """\ufeffé = 'ü'; SIZE: int = 8  # bytes\r
RATE = 0.5\r
FAST = False\r
LIMIT = (8 *\r
  1024)\r
TWICE = 1\r
TWICE = 2\r
class Reader:\r
    MODE = "r"\r
"""


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        ("SIZE", "0x10", "= 8 ", "= 16 "),
        ("RATE", "-2", "0.5", "-2.0"),
        ("FAST", "true", "False", "True"),
        ("LIMIT", "4_096", "8 *\r\n  1024", "4096"),
        ("Reader.MODE", "1", '"r"', "'1'"),
        ("Reader.MODE", "'; exit() #\n", '"r"', '"\'; exit() #\\n"'),
    ],
)
def test_only_the_value_changes_and_text_stays_text(name, text, old, new):
    constant = Constant(SOURCE.encode(), "a.py", name)
    assert constant.source_with(constant.parse(text)).decode() == SOURCE.replace(old, new)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("SIZES", "1", "Did you mean 'SIZE'"),
        ("TWICE", "1", "2 times"),
        ("SIZE", "big", "a finite number"),
        ("RATE", "1e999", "a finite number"),
        ("FAST", "1", "true or false"),
    ],
)
def test_bad_input_is_refused(name, text, message):
    with pytest.raises(UsageError, match=message):
        Constant(SOURCE.encode(), "a.py", name).parse(text)
