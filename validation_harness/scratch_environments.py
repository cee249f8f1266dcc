"""Virtual environments that hold this project and whatever else a test needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
# The oldest on which a worker runs, if this machine has it.
OLDEST_PYTHON = shutil.which("python3.11")


def uv(*arguments, cwd=None):
    environment = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    command = [sys.executable, "-m", "uv", "--quiet", *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def install(python, *requirements):
    uv("pip", "install", "--python", python, *requirements)


def create_environment(folder, *requirements, python=sys.executable, source=("--editable", ROOT)):
    """Returns its Python. `source` is how this project gets into it."""
    uv("venv", "--python", python, folder)
    python = str(folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
    install(python, *source, *requirements)
    return python


def create_older_environment(folder, *requirements):
    """For `compare --python`. It lacks this project, which needs a newer Python."""
    needed = ("pytest", "pytest-benchmark", "psutil", "memray")
    return create_environment(folder, *requirements, python=OLDEST_PYTHON, source=needed)
