"""Runs the demo or the tests in `.venv`, which it sets up first. Needs only Python and git.

Usage: python .ci/dev.py demo [DIR] | test [PYTEST ARGUMENTS] | setup [EXTRA]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extra: str = "") -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / f"installed-{extra}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    print(f"Installing into {ENVIRONMENT} ...", flush=True)
    target = f".[{extra}]" if extra else "."
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", target], cwd=ROOT):
        sys.exit("The installation failed.")
    stamp.write_text(wanted)


def main(command: str = "", *arguments: str) -> int:
    if command == "demo":
        install()
        return subprocess.call([PYTHON, "-m", "pytest_arbor", "demo", *arguments])
    if command == "test":
        install("test")
        return subprocess.call([PYTHON, "-m", "pytest", "--numprocesses=2", "--dist=worksteal", *arguments], cwd=ROOT)
    if command == "setup":
        install(*arguments)
        return 0
    sys.exit(__doc__)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
