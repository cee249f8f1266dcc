"""`compare`: a verdict on two commits, or on two interpreters."""

import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from ..errors import UsageError
from ..judge.change_policy import ChangePolicy
from ..result import Result
from ..workspace.ignored import EXTENSION_SUFFIXES, ignored_files
from .session import Session

LEAST_PYTHON = (3, 11)
SECONDS_TO_ANSWER = 60
# What a worker imports, and how pip spells it.
_NEEDED = {"pytest": "pytest", "pytest_benchmark": "pytest-benchmark", "psutil": "psutil"}
# Old Pythons must be able to run it, so that they can be refused by their version.
_DESCRIBE = """
import json, platform, sys
def has(name):
    import importlib.util
    return importlib.util.find_spec(name)
found = [name for name in sys.argv[1:] if sys.version_info[0] > 2 and has(name)]
print(json.dumps([platform.python_implementation(), sys.version_info[:3], found]))
"""


class Interpreter(NamedTuple):
    path: str
    name: str


def compare(session: Session, old: str, new: str, policy: ChangePolicy, pythons: Sequence[str]) -> Result:
    """One interpreter serves both sides. Of two, the first runs `old`."""
    project = session.project
    commits = project.commit_of(old), project.commit_of(new)
    if len(pythons) > 2:
        raise UsageError("--python can be given twice at most: for the base, and for the candidate.")
    interpreters = ([find_interpreter(each) for each in pythons] * 2)[:2]
    result = session.compare(*commits, policy, pythons=tuple(each.path for each in interpreters))
    if interpreters:
        base, candidate = interpreters
        result.machine["python"] = " -> ".join(dict.fromkeys((base.name, candidate.name)))
        result.notes.insert(
            0, f"The base ran on {base.name} ({base.path}), and the candidate on {candidate.name} ({candidate.path})."
        )
        if project.settings.install:
            result.notes.append("The `install` setting was not used, since each interpreter has its own packages.")
        built = [] if project.settings.build else ignored_files(project.top)
        result.notes += [
            f"Without a `build` setting, an interpreter that can't load your {path} ran without it."
            for path in [each for each in built if each.endswith(EXTENSION_SUFFIXES)][:1]
        ]
    return result


def find_interpreter(command: str) -> Interpreter:
    if not (found := shutil.which(command)):
        raise UsageError(f"--python {command!r} is no program that can be run.")
    path = os.path.abspath(found)  # With its links resolved, it would leave its virtual environment.
    # Peaks from memray and from tracemalloc can't be compared.
    needed = _NEEDED | ({"memray": "memray"} if importlib.util.find_spec("memray") else {})
    try:
        answer = subprocess.run(
            [path, "-c", _DESCRIBE, *needed],
            cwd=sys.prefix,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS_TO_ANSWER,
        )
        last_line = answer.stdout.strip().rpartition(b"\n")[2]
        kind, version, modules = msgspec.json.decode(last_line, type=tuple[str, tuple[int, ...], list[str]])
    except msgspec.DecodeError, subprocess.TimeoutExpired, OSError:
        raise UsageError(f"--python {command!r} does not run as a Python interpreter.") from None
    name = f"{kind} {'.'.join(map(str, version))}"
    if version < LEAST_PYTHON:
        raise UsageError(f"{path} is {name}, and Python {'.'.join(map(str, LEAST_PYTHON))} or newer is needed.")
    if missing := [package for module, package in needed.items() if module not in modules]:
        raise UsageError(f"{path} lacks {', '.join(missing)}. Install that and your tests' dependencies there.")
    return Interpreter(path, name)
