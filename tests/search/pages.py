"""The examples in the manual's pages, for tests that run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)


def shell_environment(repo, **more):
    return repo.environment({"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", **more})


def shell(repo, script, **more):
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=repo.path,
        env=shell_environment(repo, **more),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
