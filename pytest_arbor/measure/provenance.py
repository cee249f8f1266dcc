"""Proof that each side ran its own code. Without it there is no verdict."""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..errors import NothingMeasured
from ..worker.imports import Checkout
from ..worker.messages import Audit, Program
from ..workspace.ignored import EXTENSION_SUFFIXES
from ..workspace.layout import is_native_source, is_template
from ..workspace.project import Project
from ..workspace.protected import in_holdout
from ..workspace.sides import Side
from ..workspace.versions import differences, read_entry

_PACKAGING_FILES = ("pyproject.toml", "setup.cfg", "setup.py")


def changed_paths(project: Project, versions: Sequence[str]) -> list[str]:
    return [each.path for each in differences(project.top, versions[0], versions[-1])]


def prove_origins(project: Project, sides: Sequence[Side], audits: Mapping[Side, Sequence[Audit]]) -> None:
    """`sides` are the base and the candidate."""
    changed = changed_paths(project, [side.version for side in sides])
    checkout = Checkout(str(project.top))
    changed_modules = as_modules(changed, {*sides[0].files, *sides[-1].files})
    for side, found in audits.items():
        foreign = {name: file for audit in found for name, file in audit.foreign.items()}
        if side.environment:  # What `install` put there, it made from this side.
            installed = os.path.join(side.environment.folder, "")
            foreign = {name: file for name, file in foreign.items() if not file.startswith(installed)}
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
            elif (path := changed_modules.get(name)) and ("." in name or _is_same_module(project, sides, path, file)):
                raise NothingMeasured(
                    f"There is no verdict: {path} changed, but the module {name} was loaded from {file}. "
                    "Name the folder that holds the package in the `import_roots` setting."
                )
        programs = {program for audit in found for program in audit.programs}
        for program in (each for each in programs if changed and not _was_installed_from(side, each)):
            _refuse_shared_program(project, sides, program, changed)
        if not side.settings.build:
            shared_extensions += [program.path for program in programs if program.path in side.carried]
        _refuse_stale_extensions(shared_extensions, changed)
        if (generated := shared_modules(side, own)) and (template := next(filter(is_template, changed), None)):
            raise NothingMeasured(
                f"There is no verdict: {template} changed, but both sides would use your copy of {generated[0]}. "
                "Set `build` in [tool.pytest-arbor] to the command that generates it."
            )


def _was_installed_from(side: Side, program: Program) -> bool:
    return bool(side.environment and Path(program.path).is_relative_to(side.environment.folder))


def _refuse_shared_program(project: Project, sides: Sequence[Side], program: Program, changed: list[str]) -> None:
    """One that lies outside the side is the same on both. It may only lead to the side's own Python code."""
    if not os.path.isabs(program.path):
        return
    if not program.reported:
        raise NothingMeasured(
            f"There is no verdict: nothing shows that `{program.command}` runs each side's own code. {program.path} "
            "is no file of the project, and starts no Python that follows PYTHONPATH. Give the program's path within "
            "the project, use `python -m` without -I, -E or -S, or set `install` in [tool.pytest-arbor]."
        )
    name = os.path.basename(program.path).removesuffix(".exe")
    entry_point = re.compile(rf"""(?<![\w-]){re.escape(name)}["']?\s*=\s*["']?([\w.]+\s*:\s*[\w.]+)""".encode())
    for path in changed:
        texts = (read_entry(project.top, side.files.get(path)) for side in (sides[0], sides[-1]))
        targets = map(entry_point.findall, texts) if posixpath.basename(path) in _PACKAGING_FILES else ()
        if posixpath.basename(path) == name or len(set(map(tuple, targets))) > 1:
            raise NothingMeasured(
                f"There is no verdict: {path} changes the program {name}, but both sides ran {program.path}. Set "
                '`install` in [tool.pytest-arbor] to the command that installs it, such as "pip install ."'
            )


def shared_modules(side: Side, loaded: Iterable[str]) -> list[str]:
    """Loaded Python files that came from the user's checkout, version files apart, and that no build renews."""
    carried = set() if side.settings.build else set(side.carried).intersection(loaded)
    modules = (path for path in carried if path.endswith(".py") and not in_holdout(path))
    return sorted(path for path in modules if "version" not in posixpath.basename(path))


def as_modules(changed: list[str], files: set[str]) -> dict[str, str]:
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
