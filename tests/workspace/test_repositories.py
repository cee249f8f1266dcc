"""Repositories as people have them: read-only, sparse, partial, encrypted, or under an old git."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.judge.change_projects import FAST, LOOSE, SLOW, benchmark_of, changes
from tests.support import Repo

FILES = {".gitignore": "__pycache__/\n", "pyproject.toml": LOOSE, "tests/test_work.py": benchmark_of("work")}
# Root writes anywhere, unless it gives up CAP_DAC_OVERRIDE for the programs that it starts.
BOUND_BY_PERMISSIONS = """
import ctypes, os, sys
if not os.geteuid():
    ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It uses Linux's capabilities.")
def test_an_edit_in_a_read_only_checkout(tmp_path):
    repo = Repo.create(tmp_path / "read:only").commit({**FILES, "work.py": FAST}).write({"work.py": SLOW})
    subprocess.run(["chmod", "-R", "a-w", repo.path], check=True)
    if repo.run("-c", BOUND_BY_PERMISSIONS, "-c", "open('.git/probe', 'w')").code == 0:
        pytest.skip("Permissions do not bind this user.")
    run = repo.run("-c", BOUND_BY_PERMISSIONS, "-m", "pytest", "--arbor")
    assert (run.code, "regressed" in run.output.lower()) == (1, True), run.output


def test_a_sparse_and_partial_clone_fetches_only_what_it_checks_out(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit({**FILES, "work.py": FAST, "big/kept": "1", "big/edited": "2", "big/gone/test_a.py": "3"})
    edited_test = f"import os\nassert not os.path.exists('big')\n{benchmark_of('work')}"
    repo.commit({"work.py": SLOW, "tests/test_work.py": edited_test, "big/edited": "4", "big/gone/test_a.py": None})
    repo.git("clone", "-q", "--filter=blob:none", "--sparse", repo.path.as_uri(), "../clone")
    clone = Repo(tmp_path / "clone")
    clone.git("sparse-checkout", "init", "--cone", "--sparse-index")
    clone.git("sparse-checkout", "set", "tests")
    assert changes(clone.judge("--arbor-gate=HEAD~1")) == {"speed": "worse"}
    assert clone.git("rev-list", "--objects", "--missing=print", "HEAD").count("?") == 4


def test_a_filter_that_keeps_its_key_in_the_git_folder(repo):
    """As git-crypt does. This one turns each letter round by 13."""
    turn = 'test -e "$(git rev-parse --git-dir)/git-crypt/key" && tr a-z n-za-m'
    for name, value in {"clean": turn, "smudge": turn, "required": "true"}.items():
        repo.git("config", f"filter.secret.{name}", value)
    asks_git = "import subprocess\nsubprocess.check_call(['git', 'hash-object', 'work.py'])\n"
    files = {".git/git-crypt/key": "", ".gitattributes": "work.py filter=secret\n", "conftest.py": asks_git}
    repo.commit({**FILES, **files, "work.py": FAST})
    assert changes(repo.write({"work.py": SLOW}).judge("--arbor")) == {"speed": "worse"}


def test_an_old_git_is_refused(repo, tmp_path):
    script = f'#!/bin/sh\ncase "$*" in *--version) echo git version 2.30.2;; *) exec {shutil.which("git")} "$@";; esac'
    repo.commit().write({"../bin/git": script})
    (tmp_path / "bin/git").chmod(0o755)
    run = repo.pytest("--arbor", env={"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"})
    assert run.code == 4
    assert "Git 2.32 or newer is needed, and the one on PATH is git version 2.30.2" in run.output
