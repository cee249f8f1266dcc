"""`compare` on real commits."""

import re
import site
import sys
import venv
from pathlib import Path

from tests.history.real import FAST, OLD_BENCHMARK, SLOW, ask, commit
from tests.search.pages import blocks, shell
from tests.support import work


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
    [script] = re.findall(r"run: (pytest-arbor compare .*)", blocks("history.md", "yaml")[0])
    printed = " ".join(shell(repo, f'{script} || echo "exit $?"').split())
    assert "Verdict regressed" in printed
    assert printed.endswith("Next pytest-arbor bisect v1 HEAD exit 1")
