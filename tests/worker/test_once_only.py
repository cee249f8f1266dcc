import os

import pytest

from pytest_arbor.worker.once_only import Path, skips_work_on_input

CACHES = [
    "def run(text):\n key = hash(text)\n if key not in KEPT:\n  KEPT[key] = len(text)\n return KEPT[key]",
    "def run(text):\n a, words = 1, text.split()\n if not KEPT:\n  KEPT[0] = len(\n   words)\n return KEPT[0]",
    "def run(text):\n for word in text.split():\n  if word not in KEPT:\n   KEPT[word] = word.upper()",
    "@functools.cache\ndef size(text):\n return len(text)\ndef run(text):\n return size(text)",
    "class A:\n @functools.cached_property\n def n(self):\n  return 1\n def go(self):\n  return self.n\n"
    "a = A()\nrun = lambda text: a.go()",
]
TABLES = [
    "def run(text):\n return len(text)",
    "def run(text):\n size = len(text)\n table = KEPT\n if not table:\n  table[0] = sum(range(9))\n return size",
    "def f(i):\n return i\ndef run(text):\n if not KEPT:\n  KEPT.update((i, f(i)) for i in range(9))\n return text",
    "@functools.cache\ndef table():\n return [1]\ndef run(text):\n return table()[0] + len(text)",
    "class A:\n @functools.cached_property\n def n(self):\n  return 1\n def go(self, text):\n  return self.n\n"
    "run = A().go",
    "class A:\n n = 0\n def go(self):\n  if not self.n:\n   self.n = sum(range(9))\na = A()\nrun = lambda text: a.go()",
]


@pytest.mark.parametrize("source", CACHES + TABLES)
def test_a_cache_is_filled_from_the_input_and_a_table_is_not(source):
    names, paths = {}, (Path("side"), Path("side"))
    exec(compile(f"import functools\nKEPT = {{}}\n{source}", os.path.join("side", "work.py"), "exec"), names)
    for path in paths:
        path.follow(names["run"], (("some words",), {}))
    assert skips_work_on_input(*paths) == (source in CACHES)
