"""Gives every version the same free memory to start its timed calls from.

Start-up leaves holes in the heap. A call that fits into them can be twice as fast as one that must ask the system for
pages each time. Any change to start-up moves the holes, alike in every process, so that would read as a real change.
"""

import itertools
import os
import random
import re
import sys

_HOLES = re.compile(rb"^ *\d+ +(\d+) +\d+ +\d+ +(\d+)$", re.MULTILINE)
_UNUSED_POOLS = re.compile(rb"(\d+) unused pools \* (\d+) bytes")
_ARENA = re.compile(rb"(\d+) bytes/arena")
_LARGEST_SMALL_OBJECT = 512
_LARGEST_BLOCK_THAT_GLIBC_ADAPTS_TO = 31 << 20
_EMPTY_BYTES = sys.getsizeof(b"")


def allocator_report() -> bytes:
    """Python's own allocator tells its state only in a report, which it prints to standard error."""
    if sys.platform != "linux":
        return b""
    errors, (reading, writing) = os.dup(2), os.pipe()
    os.set_blocking(writing, False)  # Nobody reads until it is all written.
    os.dup2(writing, 2)
    sys._debugmallocstats()
    os.dup2(errors, 2)
    os.close(errors)
    os.close(writing)
    with open(reading, "rb", buffering=0) as report:
        return report.read(1 << 16)


def fill_holes(seed: str) -> list[object]:
    """Returns the filling, which must be kept. The seed decides how much of the last arena stays free."""
    # glibc keeps twice as much free memory as the largest block ever freed, so every version frees the largest.
    bytes(_LARGEST_BLOCK_THAT_GLIBC_ADAPTS_TO)
    report = allocator_report()
    unused, arena = _UNUSED_POOLS.search(report), _ARENA.search(report)
    if not (unused and arena):
        return []
    pool = int(unused[2])
    pools = int(unused[1]) + random.Random(seed).randrange(int(arena[1]) // pool)
    wanted = [(int(size), int(count)) for size, count in _HOLES.findall(report)]
    # A pool's header takes the place of one object.
    wanted.append((_LARGEST_SMALL_OBJECT, pools * (pool // _LARGEST_SMALL_OBJECT - 1)))
    return list(itertools.starmap(_objects, wanted))


def _objects(size: int, count: int) -> tuple[object, ...]:
    """In a tuple, which the garbage collector stops visiting once it has seen what is in it."""
    if size > _EMPTY_BYTES:
        return tuple(map(bytes, itertools.repeat(size - _EMPTY_BYTES, count)))
    if size >= sys.getsizeof(0.0):
        return tuple(map(float, range(count)))
    return tuple(object() for _ in range(count))
