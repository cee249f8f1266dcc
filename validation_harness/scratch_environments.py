"""Virtual environments that hold this project and whatever else a test needs."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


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
