"""Refuses a verdict where a benchmark imports a dependency whose pin has changed, and a side did not get its own."""

import ast
import contextlib
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ..errors import NothingMeasured
from ..worker import import_log
from ..worker.import_log import Kind
from ..workspace.layout import folders_above, importable_names
from ..workspace.pins import Pin
from ..workspace.sides import Side

_IMPORTING_FUNCTIONS = ("import_module", "importorskip", "__import__")
_INSTALL_IS_UNSET = (
    "both sides would use the one in your environment. Set `install` in [tool.pytest-arbor] to the command that "
    'installs the dependencies, such as "pip install -r requirements.txt" or "uv sync".'
)
_INSTALL_OVERLOOKED_IT = (
    "`install` did not give each side the version that it asks for. Make it install from that file."
)


def refuse_unmeasured_pins(sides: Sequence[Side]) -> None:
    """`sides` are the base and the candidate."""
    if not any(side.changed_pins for side in sides):
        return
    uses = [_Use(side) for side in sides]
    for name in sorted({pin.name for side in sides for pin in side.changed_pins}):
        if _is_unmeasured(name, uses):
            file = min(pin.file for use in uses for pin in use.pins_of(name))
            raise NothingMeasured(
                f"There is no verdict: the pin of {name} changed in {file} and a benchmark imports it, but "
                + (_INSTALL_OVERLOOKED_IT if sides[-1].environment else _INSTALL_IS_UNSET)
            )


def _is_unmeasured(name: str, uses: Sequence[_Use]) -> bool:
    old, new = (use.deciding_pins_of(name) for use in uses)
    importers = [use for use in uses if name in use.imported]
    if old == new:
        return False
    if len(importers) > 1:  # A dependency that only one side imports needs no second copy.
        if any(use.borrows(name) for use in uses):
            return True
        if uses[0].version_of(name) != uses[1].version_of(name):
            return False
    return not all(use.meets(name, pin.versions) for use in importers for pin in use.pins_of(name))


class _Use:
    """The distributions that one side finds, and those of them that its benchmarks import."""

    def __init__(self, side: Side) -> None:
        self._side = side
        self._log = import_log.read(side.import_log.read_bytes() if side.import_log.exists() else b"")
        places = [*filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
        places += [str(side.environment.packages)] if side.environment else []
        self._installed: dict[str, metadata.Distribution] = {}
        for each in metadata.distributions(path=[*places, *sys.path]):
            self._installed.setdefault(canonicalize_name(each.name or ""), each)
        self.imported = self._imported()

    def pins_of(self, name: str) -> list[Pin]:
        """Without those of the repository's other projects, unless a benchmark loads their code."""
        folders = {folder for path in self._log[Kind.OWN_FILE] for folder in ("", *folders_above(path))}
        return [pin for pin in self._side.changed_pins if pin.name == name and self._project_of(pin.file) in folders]

    def deciding_pins_of(self, name: str) -> tuple[SpecifierSet, set[str]]:
        """What they demand together. Installers take the newest version, so a lower bound that it meets is none."""
        pins = self.pins_of(name)
        bounds = (str(bound) for pin in pins for bound in pin.versions)
        deciding = (each for each in bounds if each[0] != ">" or not self.meets(name, SpecifierSet(each)))
        return SpecifierSet(",".join(deciding)), {pin.rest for pin in pins if pin.rest}

    def version_of(self, name: str) -> str | None:
        return self._installed[name].version if name in self._installed else None

    def meets(self, name: str, versions: SpecifierSet) -> bool:
        version = self.version_of(name)
        return version is not None and versions.contains(version, prereleases=True)

    def borrows(self, name: str) -> bool:
        """Whether the side takes it from the user's environment."""
        found, environment = self._installed.get(name), self._side.environment
        return found is not None and not (environment and found.locate_file("") == environment.packages)

    def _project_of(self, path: str) -> str:
        signs = ("pyproject.toml", "setup.py")
        files = self._side.files
        return next((each for each in folders_above(path) if any(f"{each}/{sign}" in files for sign in signs)), "")

    def _imported(self) -> set[str]:
        """A module that pytest or a plugin loaded first is never looked for again. It counts if a loaded file of the
        side names it, or if a distribution that counts requires it.
        """
        side, providers = self._side, defaultdict(set)
        for name, distribution in self._installed.items():
            for module in _modules_of(distribution):
                providers[module].add(name)
        own_modules = importable_names(side.files, side.import_roots)

        def distributions_of(modules: set[str]) -> set[str]:
            names = {name for each in modules - own_modules for name in providers[each] or [canonicalize_name(each)]}
            # They measure, and are not measured.
            return {name for name in names if name.partition("-")[0] != "pytest"}

        named = {module for path in self._log[Kind.OWN_FILE] for module in _imports_in(side.top / path)}
        loaded = distributions_of(self._log[Kind.LOADED])
        found: set[str] = set()
        pending = distributions_of(self._log[Kind.ASKED_FOR] | (named & self._log[Kind.LOADED]))
        while pending:
            found |= pending
            required = {
                each for name in pending & self._installed.keys() for each in _required_by(self._installed[name])
            }
            pending = (required & loaded) - found
        return found


def _modules_of(distribution: metadata.Distribution) -> set[str]:
    """`packages_distributions` would do, but it can't look into another environment."""
    lines = "\n".join(distribution.read_text(name) or "" for name in ("top_level.txt", "RECORD")).splitlines()
    return {line.partition("/")[0].partition(".")[0] for line in lines}


def _required_by(distribution: metadata.Distribution) -> Iterator[str]:
    for line in distribution.requires or ():
        with contextlib.suppress(ValueError, KeyError):  # A line or a marker that can't be read.
            wanted = Requirement(line)
            if not wanted.marker or wanted.marker.evaluate():
                yield canonicalize_name(wanted.name)


def _imports_in(path: Path) -> Iterator[str]:
    """Top-level modules."""
    try:
        tree = ast.parse(path.read_bytes() if path.suffix == ".py" else "")
    except OSError, SyntaxError, ValueError:
        return
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name.partition(".")[0] for alias in aliases)
            case ast.ImportFrom(module=str(module), level=0):
                yield module.partition(".")[0]
            case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called), args=[ast.Constant(str(module)), *_]):
                yield from [module.partition(".")[0]] * (called in _IMPORTING_FUNCTIONS)
