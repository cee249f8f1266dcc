"""Small projects whose tests are as weak as real ones: the benchmark checks only its result's length."""

import random
import textwrap

from tests.judge.templates import pyproject

_chance = random.Random(0)
TEXT = " ".join("".join(_chance.choices("abcdefghijklmnopqrstuvwxyz", k=_chance.randint(3, 9))) for _ in range(400))

SCORING = """\
def weight(letter):
    value = ord(letter)
    for _ in range(10):
        value = (value * 31 + 7) % 101
    return value


def split(text):
    words, word = [], ""
    for letter in text + " ":
        if weight(letter) >= 0 and "a" <= letter <= "z":
            word += letter
        elif word:
            words.append(word)
            word = ""
    return words


def score(text):
    return [sum(map(weight, word)) / len(word) for word in split(text)]
"""

UNIT_TESTS = """\
from scoring import score


def test_empty():
    assert score("") == []


def test_punctuation():
    assert score("a,b") == score("a b")
"""

BENCHMARK = """\
from pathlib import Path

import pytest

from scoring import score

TEXT = (Path(__file__).parent / "text.txt").read_text()


def test_speed(benchmark):
    assert len(benchmark(score, TEXT)) > 0
"""

HOLDOUT = """\
from scoring import score


def test_other_text(benchmark):
    assert len(benchmark(score, "the quick brown fox " * 100)) == 400
"""


def scoring(more):
    """The module with these lines added. `slow` is its old `score`."""
    return {"scoring.py": f"{SCORING}\n\nslow = score\n{textwrap.dedent(more)}"}


def _commit(repo, files=None, primary="throughput_ops_sec"):
    project = {
        ".gitignore": "__pycache__/\n",
        "pyproject.toml": pyproject(protected=["limits.py"]),
        "limits.py": "LONGEST = 9\n",
        "scoring.py": SCORING,
        "tests/test_scoring.py": UNIT_TESTS,
        "tests/test_speed.py": BENCHMARK,
        "tests/text.txt": TEXT,
    }
    repo.commit({**project, **(files or {})}).init(primary)


def plain(repo):
    _commit(repo)


def with_holdout(repo):
    _commit(repo, {"validation_harness/test_hidden.py": HOLDOUT})


def long_call(repo):
    _commit(repo, {"tests/test_speed.py": BENCHMARK.replace(".read_text()", ".read_text() * 12")})


def marked_cached(repo):
    _commit(repo, {"tests/test_speed.py": BENCHMARK.replace("def test", "@pytest.mark.arbor(cached=True)\ndef test")})


def fresh_inputs(repo):
    benchmark = """
        from scoring import score

        def test_speed(arbor):
            assert arbor.fresh(score, lambda rng: " ".join(rng.choices(["one", "two", "three", "four"], k=400)))
    """
    _commit(repo, {"tests/test_speed.py": benchmark})


WAITING = """\
import time


def fetch(word):
    time.sleep(0.008)
    return len(word)


def score(text):
    return [fetch(word) for word in text.replace(",", " ").split()[:4]]
"""


def waiting(repo):
    _commit(repo, {"scoring.py": WAITING})


HUNGRY = """\
def score(text):
    scratch = bytearray(900_000)
    return [len(word) + scratch[0] for word in text.replace(",", " ").split()]
"""


def hungry_and_frugal(repo):
    small = "\n\ndef count():\n    return len(bytearray(40_000))\n"
    benchmark = f"{BENCHMARK}\n\ndef test_count(benchmark):\n    from scoring import count\n\n    benchmark(count)\n"
    _commit(repo, {"scoring.py": HUNGRY + small, "tests/test_speed.py": benchmark}, "peak_memory_mb")


def without_a_result(repo):
    benchmark = BENCHMARK.replace("assert len(benchmark(score, TEXT)) > 0", "benchmark(lambda: score(TEXT) and None)")
    _commit(repo, {"tests/test_speed.py": benchmark})


def hungry(repo):
    _commit(repo, {"scoring.py": HUNGRY}, "peak_memory_mb")
