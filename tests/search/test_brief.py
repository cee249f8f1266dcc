import pytest

from pytest_arbor.search.brief import Assignment, write_brief
from pytest_arbor.tree.insights import add_note
from pytest_arbor.workspace.project import Project
from tests.tree.growing import add, grow, judge, new_tree


def brief_of(folder, tree, parent, patch=None):
    if patch:
        (folder / "patches").mkdir()
        (folder / "patches" / f"{parent.id}.patch").write_text(patch)
    return write_brief(Project.find(folder), tree, Assignment(parent, "corrective"))


def test_a_brief_holds_what_the_next_patch_needs(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.pytest-arbor]\nprotected = ["schema/*"]\n')
    tree = new_tree()
    tree.lessons = ["Round 1: threads lost."]
    add_note(tree, tree.nodes["root"], "Records are big.")
    evidence = {"hot_spots": ["reader.py:12 holds 40 MB"], "broken_guards": ["throughput of test_load"]}
    parent = grow(tree, "root", "tradeoff", 0.42, **evidence)
    for number in range(12):
        judge(tree, add(tree, parent.id, f"Idea {number}."), "failed", reason=f"Cause {number}.")
    add(tree, parent.id, "Still under way.")
    brief = brief_of(tmp_path, tree, parent, "--- a/r.py\n+++ b/r.py\n@@ -1 +1 @@\n-old\n+``` new\n")
    expected = [
        "Use less memory.",
        "**corrective**",
        "peak_memory_mb: 42.0 (baseline 100.0)",
        "throughput of test_load",
        "reader.py:12 holds 40 MB",
        "````diff\n--- a/r.py",
        "Records are big.",
        "do not repeat",
        "Still under way.",
        "threads lost",
        "schema/*",
        f"--parent {parent.id}",
        *(f"Idea {number}. (failed) Cause {number}." for number in range(12)),
    ]
    assert [text for text in expected if text not in brief] == []
    assert "Left out" not in brief


@pytest.mark.parametrize("text", ["a " * 10_000, "long" * 5000, "ordinary words here\n" * 1000], ids=len)
def test_a_brief_stays_small_and_says_what_it_left_out(tmp_path, text):
    tree = new_tree()
    tree.objective, tree.lessons = text, [text] * 60
    parent = tree.nodes["root"]
    for _ in range(2000):
        parent.insights = text
        parent = add(tree, parent.id, text)
    parent.hot_spots, parent.broken_guards, parent.insights = [text] * 50, [text] * 500, text
    for number in range(3000):
        add(tree, parent.id, text).status = "pruned" if number % 2 else "pending"
    brief = brief_of(tmp_path, tree, parent, f"+{text[:80].strip()}\n" * 50_000)
    assert len(brief.split()) < 8000
    assert len(brief) < 90_000
    for what in ("ancestors", "older failures", "older hypotheses", "lessons", "lines"):
        assert any("Left out" in line and what in line for line in brief.splitlines()), what
    assert "What to hand back" in brief


def test_a_brief_needs_no_patch_file(tmp_path):
    tree = new_tree()
    assert "cannot be read here" in brief_of(tmp_path, tree, grow(tree, "root", "accepted", 0.5))
