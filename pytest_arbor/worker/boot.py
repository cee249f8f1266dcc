"""The script that starts a worker, or a warm process that forks them.

It loads the controller's copy of this package under another name. The project being measured may be
pytest-arbor itself, and both sides must still be measured by the same code.
"""

import importlib
import os
import sys
import types

ALIAS = "_pytest_arbor"

if __name__ == "__main__":
    if sys.path and sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]
    # Compiling the project anew in every process would take longer than measuring it.
    sys.dont_write_bytecode = False
    package = sys.modules[ALIAS] = types.ModuleType(ALIAS)
    package.__path__ = [os.path.dirname(os.path.dirname(__file__))]
    importlib.import_module(f"{ALIAS}.worker.start").main(*sys.argv[1:])
