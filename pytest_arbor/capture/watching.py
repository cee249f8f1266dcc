"""Runs the command with the recorder in it, and reads what that logged."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ..errors import UsageError
from ..workspace.layout import TestFiles, import_roots, importable_names, is_not_shipped
from ..workspace.project import Project
from ..workspace.scratch import Scratch
from ..workspace.versions import list_files, snapshot
from .recorder import PLAN_VARIABLE

_SECRET_NAME = re.compile(r"SECRET|TOKEN|PASSW|CREDENTIAL|(^|_)KEY($|_)", re.IGNORECASE)
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Code:
    """The project's own code, as against its tests."""

    root: Path
    files: list[Path]
    # Relative to `root`.
    import_roots: list[str]
    packages: list[str]

    @classmethod
    def of(cls, project: Project) -> Code:
        paths = list_files(project.top, snapshot(project.top))
        tests = TestFiles(paths, (), project.prefix, project.settings.benchmarks)
        own = [path for path in paths if path.endswith(".py") and not tests.surely_holds(path)]
        roots = import_roots(paths, project.prefix, project.settings)
        # Namespace packages too, which have no file at their top.
        folders = {
            path.removeprefix(f"{root}/").partition("/")[0]
            for path in own
            for root in roots
            if (root == "." or path.startswith(f"{root}/")) and not is_not_shipped(path)
        }
        packages = {*importable_names(own, roots), *folders}.difference(sys.stdlib_module_names, roots, ["setup"])
        return cls(
            project.root,
            [project.top / path for path in own],
            [Path(os.path.relpath(project.top / root, project.root)).as_posix() for root in roots],
            sorted(filter(str.isidentifier, packages)),
        )


@dataclass
class Seen:
    """What the command did with one target."""

    # In an order that has nothing to do with the tests', so that any stretch of them is a fair sample.
    calls: list[str] = field(default_factory=list)
    # Those with an object of the project that is stored attribute by attribute.
    by_state: set[str] = field(default_factory=set)
    effects: set[str] = field(default_factory=set)
    left_out: Counter[str] = field(default_factory=Counter)


class _Record(msgspec.Struct):
    key: str
    target: str = ""
    call: str = ""
    by_state: bool = False
    problem: str = ""
    effect: str = ""


def watch(code: Code, targets: Sequence[str], command: Sequence[str], scratch: Scratch) -> tuple[dict[str, Seen], int]:
    """Also returns the command's exit status. Its output goes to standard error."""
    plan, log, temporary = (scratch.folder / name for name in ("plan.json", "calls.jsonl", "tmp"))
    log.touch()
    temporary.mkdir()
    places = {"log": str(log), "root": str(code.root), "temporary": str(temporary)}
    names = {"targets": list(targets), "packages": code.packages, "sources": list(map(str, code.files))}
    plan.write_text(json.dumps(places | names))
    paths = [Path(__file__).with_name("startup"), *((code.root / each).resolve() for each in code.import_roots)]
    environment = scratch.environment() | {
        PLAN_VARIABLE: str(plan),
        "PYTHONPATH": os.pathsep.join(filter(None, (*map(str, paths), os.environ.get("PYTHONPATH")))),
        "PYTHONDONTWRITEBYTECODE": "1",
        "TMPDIR": str(temporary),
    }
    unit_suite = [sys.executable, "-m", "pytest", "-q", "--tb=line", "-o", f"cache_dir={temporary / 'cache'}"]
    try:
        folder = None if command else code.root
        status = subprocess.run(command or unit_suite, cwd=folder, env=environment, stdout=2, check=False).returncode
    except OSError as error:
        raise UsageError(f"Cannot run `{shlex.join(command)}`: {error.strerror}.") from None
    return _read(log), status


def holds_secret(text: str) -> bool:
    """Whether it shows the value of an environment variable that is named like one."""
    secrets = (value for name, value in os.environ.items() if _SECRET_NAME.search(name))
    return any(len(each) >= _SHORTEST_SECRET and repr(each)[1:-1] in text for each in secrets)


def _read(log: Path) -> dict[str, Seen]:
    records = [msgspec.json.decode(line, type=_Record) for line in log.read_bytes().split(b"\n")[:-1]]
    effects: dict[str, set[str]] = defaultdict(set)
    for record in (each for each in records if each.effect):
        effects[record.key].add(record.effect)
    found: dict[str, Seen] = defaultdict(Seen)
    for record in (each for each in records if each.target):
        seen = found[record.target]
        seen.effects |= effects[record.key]
        if record.problem:
            seen.left_out[record.problem] += 1
        else:
            seen.calls.append(record.call)
            seen.by_state.update([record.call] * record.by_state)
    for seen in found.values():
        seen.calls = sorted(set(seen.calls), key=lambda call: hashlib.sha256(call.encode()).digest())
        if secret := set(filter(holds_secret, seen.calls)):
            seen.calls = [each for each in seen.calls if each not in secret]
            seen.left_out["an argument holds a secret of the environment"] += len(secret)
    return dict(found)
