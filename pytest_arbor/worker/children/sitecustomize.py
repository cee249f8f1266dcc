"""Runs at the start of each Python process that measured code starts, and leads its imports to the side.

This folder is on PYTHONPATH only where an editable install has an import hook, which no path can outrank, or where
imports or the code that a command loads are to be noted.
"""

import contextlib
import importlib
import os
import sys
import types

_FOLDER = os.path.dirname(__file__)
_PACKAGE = "_pytest_arbor_child"

sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]
sys.modules[_PACKAGE] = types.ModuleType(_PACKAGE)
sys.modules[_PACKAGE].__path__ = [os.path.dirname(_FOLDER)]
importlib.import_module(f"{_PACKAGE}.imports").follow_parent()
importlib.import_module(f"{_PACKAGE}.import_log").start(None)
importlib.import_module(f"{_PACKAGE}.command_log").start()

# The environment's own module of this name still runs.
_this = sys.modules.pop(__name__)
with contextlib.suppress(ImportError):
    importlib.import_module(__name__)
sys.modules.setdefault(__name__, _this)
