"""Notes which libraries the side's code imports for free, because pytest's plugins have loaded them already."""

import builtins
import importlib
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

_ALWAYS_LOADED = {*sys.stdlib_module_names, "pytest", "_pytest", "__main__"}
# Python raises no audit event for a module that it has, so these two are wrapped.
_IMPORTERS = ((builtins, "__import__"), (importlib, "import_module"))


class FreeImports:
    def __init__(self, top: str) -> None:
        self._top = top
        self._preloaded: set[str] | None = None
        self._found: set[str] = set()
        self._replaced: list[tuple[Any, str, Any, Any]] = []
        self.listen()

    def side_begins(self) -> None:
        if self._preloaded is None:
            self._preloaded = {name for name in sys.modules if name.partition(".")[0] not in _ALWAYS_LOADED}

    def listen(self) -> None:
        for module, name in () if self._replaced else _IMPORTERS:
            original = getattr(module, name)
            setattr(module, name, wrapper := self._wrap(original))
            self._replaced.append((module, name, original, wrapper))

    def stop(self) -> tuple[str, ...]:
        """Before any call is timed. Returns the modules that have been imported so far."""
        for module, name, original, wrapper in self._replaced:
            if getattr(module, name) is wrapper:
                setattr(module, name, original)
        self._replaced = []
        return tuple(sorted(self._found))

    def _wrap(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def importer(name: str, *args: Any, **kwargs: Any) -> Any:
            module = original(name, *args, **kwargs)
            if self._replaced and self._preloaded and name in self._preloaded and not (args[3:] and args[3]):
                self._note(sys._getframe(1), {name, *(f"{name}.{each}" for each in (args[2:] and args[2]) or ())})
            return module

        # Warnings skip frames of such a name, and so are still blamed on the module that imports.
        importer.__code__ = importer.__code__.replace(co_filename="<importlib._bootstrap, observed>")
        return importer

    def _note(self, frame: FrameType | None, names: set[str]) -> None:
        """The side's own import counts, and so does one by a library that is being imported for it."""
        in_library_import = frame and frame.f_code.co_name == "<module>"
        while in_library_import and frame and not frame.f_code.co_filename.startswith(self._top):
            frame = frame.f_back
        if frame and frame.f_code.co_filename.startswith(self._top):
            self._found |= names & (self._preloaded or set())
