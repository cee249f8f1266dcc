"""Proof that each side ran its own code. Without it there is no verdict."""

import os
import posixpath
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..errors import NothingMeasured
from ..worker.imports import Checkout
from ..worker.messages import Audit
from ..workspace.layout import importable_names, is_native_source
from ..workspace.project import Project
from ..workspace.sides import EXTENSION_SUFFIXES, Side
from ..workspace.versions import differences, read_entry
from .series import Series

_PYTHON = re.compile(r"\bpython[\d.]*(\.exe)?[\"']?(\s|$)")
_ISOLATED_PYTHON = re.compile(_PYTHON.pattern + r"(-[^cm\s]+\s+)*-[^cmWX\s]*[IE]")
_FIND_ANY = "import importlib.util, sys; print(any(map(importlib.util.find_spec, sys.argv[1:])))"


def changed_paths(project: Project, versions: Sequence[str]) -> list[str]:
    return [each.path for each in differences(project.top, versions[0], versions[-1])]


def prove_origins(project: Project, sides: Sequence[Side], audits: Mapping[Side, Sequence[Audit]]) -> None:
    changed = changed_paths(project, [side.version for side in sides])
    checkout = Checkout(str(project.top))
    as_modules = _as_modules(changed, {*sides[0].files, *sides[-1].files})
    for side, found in audits.items():
        foreign = {name: file for audit in found for name, file in audit.foreign.items()}
        own = {path for audit in found for path in audit.own}
        ours = {path.split("/")[-2] for path in own if path.endswith("/__init__.py")}
        shared_extensions = [path for path in own.intersection(side.carried) if path.endswith(EXTENSION_SUFFIXES)]
        # A symbolic link in the side may lead back out of it.
        foreign |= {
            path: real for path in own if checkout.relative(real := os.path.realpath(side.top / path)) in changed
        }
        for name, file in foreign.items():
            in_checkout = checkout.relative(file)
            if file.endswith(EXTENSION_SUFFIXES):
                if in_checkout or name.partition(".")[0] in ours:
                    shared_extensions.append(in_checkout or file)
            elif in_checkout in side.files or in_checkout in changed:
                raise NothingMeasured(
                    f"There is no verdict: the module {name} was loaded straight from your checkout ({in_checkout}), "
                    "so both sides ran the same code. Import it by name, or through a path relative to the test."
                )
            elif (path := as_modules.get(name)) and ("." in name or _is_same_module(project, sides, path, file)):
                raise NothingMeasured(
                    f"There is no verdict: {path} changed, but the module {name} was loaded from {file}. "
                    "Name the folder that holds the package in the `import_roots` setting."
                )
        _refuse_stale_extensions(shared_extensions, changed)


def prove_children(project: Project, sides: Sequence[Side], measured: Iterable[Series]) -> None:
    """A Python that is started without our PYTHONPATH imports the installed project on both sides."""
    astray = [
        (series.test.id, command)
        for series in measured
        for probe in (series.probes[0] if series.probes else ())
        for command, is_led in probe.commands
        if _ISOLATED_PYTHON.search(command) or (not is_led and _starts_python(command))
    ]
    if astray and sides[0].version != sides[-1].version and _is_installed(project, sides):
        raise NothingMeasured(
            f"There is no verdict: {astray[0][0]} starts `{astray[0][1][:200]}`, which would import the installed "
            "project on both sides. Pass PYTHONPATH on to it, as with env={**os.environ, ...}, and use no -I or -E."
        )


def _starts_python(command: str) -> bool:
    scripts = (Path(sysconfig.get_path("scripts"), os.path.basename(word)) for word in command.split())
    return bool(_PYTHON.search(command)) or any(map(_is_python_script, scripts))


def _is_python_script(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(1000)
    except OSError:
        return False
    return start.startswith(b"#!") and b"python" in start


def _is_installed(project: Project, sides: Sequence[Side]) -> bool:
    changed = _as_modules(changed_paths(project, [side.version for side in sides]), set(sides[-1].files))
    names = importable_names(sides[0].files, sides[0].import_roots) | {name.partition(".")[0] for name in changed}
    names = {name for name in names - sys.stdlib_module_names if name.isidentifier()} - {"__main__"}
    search = subprocess.run([sys.executable, "-E", "-c", _FIND_ANY, *names], cwd=sys.prefix, capture_output=True)
    return search.stdout.strip() != b"False"


def _as_modules(changed: list[str], files: set[str]) -> dict[str, str]:
    """The names that changed files would be imported by, from the nearest folder that is no package."""
    names = {}
    for path in changed:
        if not path.endswith(".py"):
            continue
        folder, name = posixpath.split(path.removesuffix(".py").removesuffix("/__init__"))
        while folder and f"{folder}/__init__.py" in files:
            folder, package = posixpath.split(folder)
            name = f"{package}.{name}"
        names[name] = path
        while folder:  # Each folder above may be a namespace package.
            folder, package = posixpath.split(folder)
            name = f"{package}.{name}"
            names.setdefault(name, path)
    return names


def _is_same_module(project: Project, sides: Sequence[Side], path: str, file: str) -> bool:
    """A lone script may share its name with any library, so only its content tells."""
    if path.endswith("/__init__.py"):
        return True
    entries = [side.files[path] for side in sides if path in side.files]
    return os.path.isfile(file) and Path(file).read_bytes() in [read_entry(project.top, each) for each in entries]


def _refuse_stale_extensions(extensions: list[str], changed: list[str]) -> None:
    for extension in extensions:
        stem = os.path.basename(extension).partition(".")[0]
        compiled_python = posixpath.join(posixpath.dirname(extension), f"{stem}.py")
        for path in changed:
            if is_native_source(path) or path == compiled_python:
                raise NothingMeasured(
                    f"There is no verdict: {path} changed, but both sides would use the one built copy of "
                    f"{os.path.basename(extension)}. Set `build` in [tool.pytest-arbor] to the command that builds "
                    'it in place, such as "python setup.py build_ext --inplace".'
                )
