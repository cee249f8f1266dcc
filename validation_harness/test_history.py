"""`compare`, `bisect` and `history` on real commits, with effects too large to miss."""

import json
import site
import sys
import venv
from pathlib import Path

import pytest
import yaml

from tests.search.pages import blocks, shell
from tests.support import work

pytestmark = pytest.mark.arbor_holdout

SETTINGS = "[tool.pytest-arbor]\nthreshold = 0.4\nlong_run = 0.02\n"
FAST, SLOW, BROKEN = work(1), work(8), "def total(:\n"
OLD_BENCHMARK = "from work import total\n\ndef test_speed(benchmark):\n    benchmark(total, 500)\n"
NEW_BENCHMARK = OLD_BENCHMARK.replace("total", "add_up")


def commit(repo, files):
    return repo.commit({"pyproject.toml": SETTINGS, **files}).git("rev-parse", "HEAD").strip()


def ask(repo, *arguments, code=0):
    """Also holds that the checkout, its index and its refs are as they were."""

    def state():
        files = {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}
        return {path: data for path, data in files.items() if not {"objects", "pytest-arbor"} & {*path.parts[-5:]}}

    before, run = state(), repo.cli(*arguments, "--json")
    assert run.code == code, run.output
    assert state() == before
    return json.loads(run.stdout), run.output


def test_bisect_enters_a_merge_and_passes_a_broken_commit_with_a_benchmark_that_came_later(repo):
    good = commit(repo, {"work.py": FAST})
    repo.git("checkout", "-q", "-b", "topic")
    culprit = commit(repo, {"work.py": SLOW})
    broken = commit(repo, {"work.py": BROKEN})
    commit(repo, {"work.py": f"{SLOW}# Mended.\n"})
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "topic", "-m", "Merge")
    merge = repo.git("rev-parse", "HEAD").strip()
    commit(repo, {"tests/test_work.py": OLD_BENCHMARK})
    repo.write({"work.py": BROKEN, "conftest.py": BROKEN})

    found, printed = ask(repo, "bisect", good, merge)
    assert (found["commit"], found["merged_by"], found["untested"]) == (culprit, merge, [])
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


def test_compare_runs_one_commit_under_two_interpreters(repo, tmp_path):
    venv.create(tmp_path / "other", symlinks=True)
    [packages] = (tmp_path / "other").glob("lib/*/site-packages")
    other = tmp_path / "other/bin/python"
    code = f"import sys\n{work('8 if sys.prefix.endswith(NAME) else 1')}NAME = 'other'\n"
    commit(repo, {"work.py": code, "tests/test_work.py": OLD_BENCHMARK})
    assert "lacks pytest, pytest-benchmark" in repo.cli("compare", "--python", sys.executable, "--python", other).output

    Path(packages, "shared.pth").write_text("\n".join(site.getsitepackages()))
    result, _ = ask(repo, "compare", "--python", other, "--python", sys.executable)
    assert result["verdict"] == "improved"
    assert "same code" not in result["reason"]


def test_the_nightly_job_fails_on_a_cost_since_the_last_tag(repo):
    commit(repo, {"work.py": FAST, "tests/test_work.py": OLD_BENCHMARK})
    repo.git("tag", "v1")
    commit(repo, {"work.py": SLOW})
    [job] = yaml.safe_load(blocks("history.md", "yaml")[0])["jobs"].values()
    [script] = [step["run"] for step in job["steps"] if "pytest-arbor compare" in step.get("run", "")]
    printed = " ".join(shell(repo, f'{script.strip()} || echo "exit $?"').split())
    assert "Verdict regressed" in printed
    assert printed.endswith("Next pytest-arbor bisect v1 HEAD exit 1")
