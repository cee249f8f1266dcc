"""What it costs to import libraries that pytest's plugins have loaded already, and that a worker so gets for free."""

import functools
import subprocess
import sys
from collections.abc import Callable

from ..worker.messages import Footprint
from .evidence import Block

_TRIES = 3
_SCRIPT = """
import contextlib, importlib, psutil, pytest, sys, time
process = psutil.Process()
def used():
    memory = process.memory_info()
    return time.process_time(), memory.rss - getattr(memory, "shared", 0)
before = used()
for name in sys.argv[1:]:
    with contextlib.suppress(BaseException):
        importlib.import_module(name)
print(*(new - old for old, new in zip(before, used())), file=sys.__stdout__)
"""


def cost_of_free_imports(block: Block, python_of: Callable[[str], str]) -> dict[str, Footprint]:
    names = {}
    for version in block.plan.versions:
        seen = filter(None, (block.observed(benchmark, version) for benchmark in block.readings))
        names[version] = tuple(sorted({name for each in seen for name in each.preloaded_imports}))
    differ = len({*names.values()}) > 1
    return {version: _import_cost(python_of(version), each) for version, each in names.items()} if differ else {}


@functools.cache
def _import_cost(python: str, names: tuple[str, ...]) -> Footprint:
    """In an interpreter that has loaded pytest, but no plugin."""
    if not names:
        return Footprint()
    command = [python, "-c", _SCRIPT, *names]
    runs = [subprocess.run(command, cwd=sys.prefix, capture_output=True, check=True) for _ in range(_TRIES)]
    seconds, size = min(tuple(map(float, run.stdout.split()[-2:])) for run in runs)
    return Footprint(seconds, round(size), round(size))
