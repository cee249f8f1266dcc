"""Runs the examples of docs/measuring.md, docs/ci.md and docs/benchmarks.md, and lints every GitHub workflow."""

import json
import shutil
import subprocess

import pytest

from tests.judge.change_projects import FAST, LOOSE, SLOW, benchmark_of, changes
from tests.search.pages import DOCS, blocks, shell
from tests.support import Repo

yaml = pytest.importorskip("yaml")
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
    [settings] = blocks("measuring.md", "toml")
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
    gate, waiver = blocks("ci.md", "sh")
    github, gitlab = map(yaml.safe_load, blocks("ci.md", "yaml"))
    [github_step] = [step["run"] for step in github["jobs"]["gate"]["steps"] if step.get("name") == "Gate"]
    variables = {
        "BASE": "main",
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": repo.git("rev-parse", "HEAD").strip(),
    }
    for command in (gate.strip(), github_step, *gitlab["performance"]["script"]):
        assert shell(clone, f'{command} || echo "exit $?"', **variables).endswith("exit 1\n")
    assert (tmp_path / "summary").read_text("utf-8").lower().count("regressed") >= 3
    assert "<failure" in (clone.path / gitlab["performance"]["artifacts"]["reports"]["junit"]).read_text("utf-8")
    assert "waived" in shell(clone, waiver)


def test_the_benchmarks(repo):
    examples = {f"tests/test_{number}.py": text for number, text in enumerate(blocks("benchmarks.md", "python"))}
    repo.with_benchmark({"pyproject.toml": LOOSE, "work.py": SLOW, **examples})
    assert "10 passed, 2 deselected" in repo.pytest("--benchmark-disable").output
    assert "2 passed, 10 deselected" in shell(repo, "".join(blocks("benchmarks.md", "sh")))
    run = repo.write({"work.py": FAST}).judge("--arbor-gate=main")
    assert list(changes(run).values()) == ["better"] * 10
    assert (run.verdict, run.result["gates"]["holdout"]) == ("improved", "passed")
