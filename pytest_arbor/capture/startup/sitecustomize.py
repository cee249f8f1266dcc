"""Starts the recorder in each Python process of the command, which may run in an environment without pytest-arbor."""

import contextlib
import importlib
import os
import sys
import types

_FOLDER = os.path.dirname(__file__)
_PACKAGE = "_pytest_arbor_recorder"

sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]
sys.modules[_PACKAGE] = types.ModuleType(_PACKAGE)
sys.modules[_PACKAGE].__path__ = [os.path.dirname(_FOLDER)]
importlib.import_module(f"{_PACKAGE}.recorder").start()

# The environment's own module of this name still runs.
_this = sys.modules.pop(__name__)
with contextlib.suppress(ImportError):
    importlib.import_module(__name__)
sys.modules.setdefault(__name__, _this)
