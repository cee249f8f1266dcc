"""Runs the examples of docs/measuring.md, docs/ci.md and docs/benchmarks.md, and lints every GitHub workflow."""

import json
import re
import shutil
import subprocess

import pytest
import yaml

from tests.judge.change_projects import FAST, LOOSE, SLOW, benchmark_of, changes
from tests.search.pages import DOCS, blocks, shell
from tests.support import Repo
from validation_harness.github_stand_in import ACTION

WORKFLOWS = [(page.name, text) for page in sorted(DOCS.glob("*.md")) for text in blocks(page.name, "yaml")]
GITHUB_WORKFLOWS = [pytest.param(text, id=name) for name, text in WORKFLOWS if "jobs" in yaml.safe_load(text)]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
@pytest.mark.parametrize("workflow", GITHUB_WORKFLOWS)
def test_actionlint_accepts(workflow):
    done = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_commands_for_measuring(repo):
    repo.with_benchmark({"pyproject.toml": LOOSE, "work.py": SLOW}).write({"work.py": FAST})
    printed = shell(repo, "".join(blocks("measuring.md", "sh")))
    assert json.loads((repo.path / "result.json").read_bytes())["verdict"] == "improved"
    assert "can resolve a change" in " ".join(printed.split())


def test_the_settings(repo):
    settings = blocks("measuring.md", "toml")[0]
    repo.commit(
        {
            "pyproject.toml": settings,
            "generate.py": "import shutil\nshutil.copy('work.in', 'code/work.py')",
            "code/readme.txt": "",
            "work.in": FAST,
            "bench/timings.py": benchmark_of("work"),
        }
    )
    assert changes(repo.write({"work.in": SLOW}).judge("--arbor")) == {"speed": "worse"}


def test_the_gates_stop_a_slowdown_unless_it_is_waived(repo, tmp_path):
    repo.with_benchmark({"pyproject.toml": LOOSE, "work.py": FAST}).git("clone", "-q", ".", "../clone")
    clone = Repo.create(tmp_path / "clone").commit({"work.py": SLOW})
    gate, waiver, shards = blocks("ci.md", "sh")
    for commands, codes in ((gate, ["1"]), (shards, ["1", "7", "1"])):
        printed = shell(clone, "\n".join(f'{line} || echo "exit $?"' for line in commands.splitlines()))
        assert re.findall(r"^exit (\d)$", printed, re.MULTILINE) == codes
    assert "waived" in shell(clone, waiver)


@pytest.mark.parametrize(("is_merged_result", "code"), [(False, 1), (True, 0)])
def test_gitlab_blames_a_request_only_for_its_own_commits(repo, is_merged_result, code):
    fork = repo.with_benchmark({"pyproject.toml": LOOSE, "work.py": FAST}).git("rev-parse", "HEAD").strip()
    # Someone else's commit on the target branch, or else the request's own.
    slow = repo.commit({"work.py": SLOW}).git("rev-parse", "HEAD").strip()
    repo.commit({"notes.txt": "Harmless."})
    job = yaml.safe_load(blocks("ci.md", "yaml")[-1])["performance"]
    variables = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": fork, "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": slow * is_merged_result}
    printed = shell(repo, f'{"; ".join(job["script"])} && echo "exit 0" || echo "exit $?"', **variables)
    assert printed.endswith(f"exit {code}\n")
    assert ("<failure" in (repo.path / job["artifacts"]["reports"]["junit"]).read_text("utf-8")) == bool(code)


def test_the_page_and_its_workflows_know_the_actions_inputs():
    page = (DOCS / "ci.md").read_text("utf-8")
    assert [name for name in (*ACTION["inputs"], *ACTION["outputs"]) if f"`{name}`" not in page] == []
    jobs = [job for text in blocks("ci.md", "yaml") for job in yaml.safe_load(text).get("jobs", {}).values()]
    ours = [step for job in jobs for step in job["steps"] if "/pytest-arbor@" in step.get("uses", "")]
    assert set() < {name for step in ours for name in step.get("with", {})} <= ACTION["inputs"].keys()


def test_the_benchmarks(repo):
    examples = {f"tests/test_{number}.py": text for number, text in enumerate(blocks("benchmarks.md", "python"))}
    repo.with_benchmark({"pyproject.toml": LOOSE, "work.py": SLOW, **examples})
    assert "11 passed, 2 deselected" in repo.pytest("--benchmark-disable").output
    assert "2 passed, 11 deselected" in shell(repo, "".join(blocks("benchmarks.md", "sh")))
    run = repo.write({"work.py": FAST}).judge("--arbor-gate=main")
    assert list(changes(run).values()) == ["better"] * 11
    assert (run.verdict, run.result["gates"]["holdout"]) == ("improved", "passed")
