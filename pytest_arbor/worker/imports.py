"""Makes a process import the project from one side, however the project is installed."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from types import ModuleType

from .boot import ALIAS
from .import_log import LOG_VARIABLE

_SIDE_VARIABLE = "PYTEST_ARBOR_SIDE"
# In a copy of a side: the folder in which `install` ran, to which an editable install of its making leads.
INSTALLED_FROM_VARIABLE = "PYTEST_ARBOR_INSTALLED_FROM"


def _folder(path: str) -> str:
    return os.path.join(os.path.realpath(path), "")


class Checkout:
    """The user's own folder, or several that mirror it, less any Python environment that lives in them."""

    def __init__(self, *paths: str) -> None:
        self._paths = tuple(map(_folder, paths))
        environments = {_folder(sys.prefix), _folder(sys.base_prefix)}.difference(self._paths)
        self._environments = tuple(each for each in environments if each.startswith(self._paths))
        self._folders: dict[str, str] = {}

    def relative(self, path: str) -> str | None:
        """Where a file or folder lies in the checkout, or None if it does not."""
        folder, name = (path, "") if os.path.isdir(path) else os.path.split(path)
        if folder not in self._folders:
            self._folders[folder] = _folder(folder)
        real = self._folders[folder] + name
        if real.startswith(self._environments) or "site-packages" in real:
            return None
        return next((real[len(each) :] for each in self._paths if real.startswith(each)), None)


def _places_to_leave(checkout: str) -> Checkout:
    return Checkout(*filter(None, (os.environ.get(INSTALLED_FROM_VARIABLE), checkout)))


def _other_specs(own: object, name: str, path: Sequence[str] | None) -> Iterator[ModuleSpec]:
    for finder in sys.meta_path:
        if finder is not own and hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path)):
            yield spec


def _is_exempt(name: str) -> bool:
    top = name.partition(".")[0]
    return top == ALIAS or top in sys.stdlib_module_names


class SideFinder:
    """Goes before the finders of editable installs, which all lead to the checkout."""

    def __init__(self, checkout: Checkout, top: str, built: bool) -> None:
        self._built = built
        self._checkout = checkout
        self._top = _folder(top)
        self._searching: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if _is_exempt(name) or name in self._searching:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and spec.origin.startswith(self._top):
            return spec
        self._searching.add(name)  # another finder may ask all finders in turn, as this one does
        try:
            namespace = None
            for spec in _other_specs(self, name, path):
                if spec.origin not in (None, "namespace"):
                    return self._moved(spec)
                namespace = namespace or spec
        finally:
            self._searching.discard(name)
        return namespace or self._installed_extension(name, path)

    def _installed_extension(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        """After `pip install .`, a package's extensions exist only in the installed copy."""
        if self._built or not any(os.path.realpath(entry).startswith(self._top) for entry in path or ()):
            return None
        packages = name.split(".")[:-1]
        installed = [os.path.join(entry, *packages) for entry in sys.path if entry.endswith("-packages")]
        spec = PathFinder.find_spec(name, installed)
        return spec if spec and str(spec.origin).endswith(tuple(EXTENSION_SUFFIXES)) else None

    def _moved(self, spec: ModuleSpec) -> ModuleSpec | None:
        relative = self._checkout.relative(spec.origin) if spec.origin and os.path.isabs(spec.origin) else None
        if relative is None:
            return spec
        if os.path.exists(self._top + relative):
            return importlib.util.spec_from_file_location(spec.name, self._top + relative)
        if relative.endswith(tuple(EXTENSION_SUFFIXES)) or relative.startswith(("build", "_skbuild")):
            return spec  # built out of place; the controller decides whether it may be shared
        raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)


def redirect(checkout_path: str, top: str, roots: list[str], built: bool) -> None:
    checkout = _places_to_leave(checkout_path)
    moved = [
        entry if (relative := checkout.relative(entry)) is None else os.path.normpath(os.path.join(top, relative))
        for entry in sys.path
    ]
    # After the standard library, where an installed project would be.
    first_installed = next((i for i, entry in enumerate(moved) if entry.endswith("-packages")), len(moved))
    sys.path[:] = dict.fromkeys([*moved[:first_installed], *roots, *moved[first_installed:]])
    _lead_children(checkout_path, top, [*roots, *(entry for entry in moved if entry.startswith(top))], built)
    # A .pth file may have loaded a namespace package from the checkout already.
    for name, module in list(sys.modules.items()):
        if not _is_exempt(name) and name != "__main__" and type(module) is ModuleType:
            places = [vars(module).get("__file__"), *vars(module).get("__path__", ())]
            if any(place and checkout.relative(place) is not None for place in places):
                del sys.modules[name]
    sys.meta_path.insert(0, SideFinder(checkout, top, built))


def _lead_children(checkout: str, top: str, paths: list[str], built: bool) -> None:
    """Processes that the code starts would follow an editable install to the checkout."""
    if LOG_VARIABLE in os.environ or any("editable" in getattr(finder, "__module__", "") for finder in sys.meta_path):
        os.environ[_SIDE_VARIABLE] = "\n".join((checkout, top, "built" * built))
        paths = [os.path.join(os.path.dirname(__file__), "children"), *paths]
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, (*paths, *inherited))))


def follow_parent() -> None:
    if side := os.environ.get(_SIDE_VARIABLE):
        checkout, top, built = side.split("\n")
        sys.meta_path.insert(0, SideFinder(_places_to_leave(checkout), top, bool(built)))


class _NeedsProject(BaseException):
    """Not an ImportError, which the importing module might catch and then run without."""


class ProjectBarrier:
    """Keeps the project out of the warm process that both sides are forked from."""

    def __init__(self, checkout: str, names: set[str]) -> None:
        self._checkout = Checkout(checkout)
        self._names = names

    def __enter__(self) -> "ProjectBarrier":
        sys.meta_path.insert(0, self)
        return self

    def __exit__(self, *error: object) -> None:
        sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if _is_exempt(name):
            return None
        if name in self._names:
            raise _NeedsProject
        spec = next(_other_specs(self, name, path), None)
        if spec and spec.has_location and self._checkout.relative(str(spec.origin)) is not None:
            raise _NeedsProject
        return spec

    def try_import(self, name: str) -> bool:
        before = set(sys.modules)
        try:
            importlib.import_module(name)
        except (_NeedsProject, Exception):
            for loaded in sys.modules.keys() - before:
                if loaded.partition(".")[0] not in sys.stdlib_module_names:
                    del sys.modules[loaded]
            return False
        return True
