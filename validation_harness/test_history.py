"""`bisect` and `history` on real commits."""

import pytest

from tests.history.real import BROKEN, FAST, NEW_BENCHMARK, OLD_BENCHMARK, SLOW, ask, commit

pytestmark = pytest.mark.arbor_holdout


@pytest.mark.parametrize("is_merged", [False, pytest.param(True, marks=pytest.mark.lengthy)])
def test_bisect_passes_a_broken_commit_with_a_benchmark_that_came_later(repo, is_merged):
    good = commit(repo, {"work.py": FAST})
    repo.git("checkout", "-q", "-b", "topic")
    culprit = commit(repo, {"work.py": SLOW})
    broken = commit(repo, {"work.py": BROKEN})
    commit(repo, {"work.py": f"{SLOW}# Mended.\n"})
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff" if is_merged else "--ff-only", "topic", "-m", "Merge")
    bad = repo.git("rev-parse", "HEAD").strip()
    commit(repo, {"tests/test_work.py": OLD_BENCHMARK})
    repo.write({"work.py": BROKEN, "conftest.py": BROKEN})

    found, printed = ask(repo, "bisect", good, bad)
    assert (found["commit"], found["merged_by"], found["untested"]) == (culprit, bad if is_merged else None, [])
    assert found["skipped"] == {broken: "It does not import."}
    assert found["confirmation"]["base_commit"] == good
    assert "total (work.py)" in printed
    assert "Narrowing down" in printed


def test_history_gives_each_commit_the_newest_benchmark_that_runs_on_it(repo, tmp_path):
    first = commit(repo, {"work.py": FAST, "tests/test_work.py": OLD_BENCHMARK})
    slower = commit(repo, {"work.py": SLOW})
    # It renames the function, and shrinks the benchmark, which is no gain.
    commit(repo, {"work.py": f"{SLOW}add_up = total\n", "tests/test_work.py": NEW_BENCHMARK.replace("500", "50")})
    commit(repo, {"work.py": SLOW.replace("total", "add_up")})

    found, _ = ask(repo, "history", f"{first}..", "--html", tmp_path / "history.html")
    time, memory = found["lines"]
    assert [point["joined"] for point in time["points"]] == [False, True, True, True]
    assert [(step["commit"], step["row"]["change"]) for step in time["steps"]] == [(slower, "worse")]
    assert (memory["steps"], found["skipped"]) == ([], {})
    assert slower[:10] in (tmp_path / "history.html").read_text("utf-8")
