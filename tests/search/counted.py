"""A project whose cost is a recorded number, so that no verdict depends on a clock."""

from tests.judge.templates import pyproject

PARTS = "abcdef"
TESTS = """
import work

def test_answer():
    assert work.answer(2) == 4
"""
BENCHMARK = """
import work

def test_cost(arbor):
    arbor.record("steps", work.steps())
    arbor(work.total, 20_000)
"""


def module(answer="2 * n", **costs):
    """Each part's cost stands far enough from the others for git to merge them."""
    parts = "".join(f"{name.upper()} = {costs.get(name, 10)}\n\n\n\n" for name in PARTS)
    product = " * ".join(PARTS.upper())
    functions = {"steps()": product, "answer(n)": answer, "total(n)": "sum(range(n))"}
    return {"work.py": parts + "\n\n".join(f"def {head}:\n    return {body}\n" for head, body in functions.items())}


def counted(repo, files=None):
    tests = {"tests/test_work.py": TESTS, "tests/test_cost.py": BENCHMARK}
    settings = {".gitignore": "__pycache__/\n", "pyproject.toml": pyproject(long_run=0.01)}
    return repo.commit({**settings, **module(), **tests, **(files or {})}).init("steps")
