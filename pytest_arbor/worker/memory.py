"""Traces allocations with memray, or with tracemalloc where memray has no build."""

import contextlib
import importlib.util
import linecache
import mmap
import os
import sys
import threading
import traceback
import tracemalloc
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .footprint import Gauge

# Functions, files and lines, innermost first.
Frames = list[tuple[str, str, int]]
# Without a limit, memray drops as many outer frames as there were when it started, and with them the call's own.
MAX_FRAMES = 1000


class Allocations:
    """Read it once its trace has ended."""

    tracer = "tracemalloc"
    peak = 0

    def stacks(self, *, kept: bool) -> Iterator[tuple[Frames, int]]:
        """The bytes that each stack held at the peak, or still held at the end."""
        return iter(())


class _MemrayAllocations(Allocations):
    tracer = "memray"

    def __init__(self, capture: str) -> None:
        self.capture = capture

    def stacks(self, *, kept: bool) -> Iterator[tuple[Frames, int]]:
        import memray

        reader = memray.FileReader(self.capture)
        for record in (
            reader.get_leaked_allocation_records() if kept else reader.get_high_watermark_allocation_records()
        ):
            yield list(record.stack_trace(max_stacks=MAX_FRAMES)), record.size


def has_memray() -> bool:
    return importlib.util.find_spec("memray") is not None


@contextlib.contextmanager
def tracing(capture: str, is_test_file: Callable[[str], bool]) -> Iterator[Allocations]:
    """Collect garbage first: it and the free lists would hand out memory that the trace never sees allocated."""
    if not has_memray():
        found = Allocations()
        tracemalloc.start()
        try:
            yield found
            found.peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        return
    import memray

    bystanders = _functions_of_fixture_threads(is_test_file)
    formats, found, gauge = memray.FileFormat, _MemrayAllocations(capture), Gauge()
    with memray.Tracker(
        destination=memray.FileDestination(capture, overwrite=True, compress_on_exit=False),
        # Without this, small objects are seen only as whole arenas, or not at all.
        trace_python_allocators=True,
        # A peak without some threads can only be found by replaying every allocation, which is far slower.
        file_format=formats.ALL_ALLOCATIONS if bystanders else formats.AGGREGATED_ALLOCATIONS,
    ):
        yield found
    touched, reader = gauge.read().resident_peak, memray.FileReader(capture)
    if bystanders:
        found.peak = _peak_without(bystanders, reader.get_allocation_records())
        return
    mapped = sum(record.size for record in reader.get_high_watermark_allocation_records() if _is_mapping(record))
    # memray counts a mapping in full. Only its touched pages cost anything.
    whole = reader.metadata.peak_memory
    found.peak = max(whole - mapped, min(whole, touched))


def _is_mapping(record: Any) -> bool:
    """memray merges all that one line allocates under one allocator's name, so the line itself must tell too."""
    import memray

    if record.size < mmap.PAGESIZE:
        return False
    lines = (linecache.getline(file, line) for _, file, line in record.stack_trace(max_stacks=1))
    return bool(record.allocator == memray.AllocatorType.MMAP or "mmap" in "".join(lines))


def _functions_of_fixture_threads(is_test_file: Callable[[str], bool]) -> set[tuple[str, str]]:
    """The name and file of each function of the tests that another thread is in before the call."""
    frames = (frame for thread, frame in sys._current_frames().items() if thread != threading.get_ident())
    codes = (frame.f_code for top in frames for frame, _ in traceback.walk_stack(top))
    return {(code.co_name, code.co_filename) for code in codes if is_test_file(os.path.abspath(code.co_filename))}


def _peak_without(bystanders: set[tuple[str, str]], records: Iterable[Any]) -> int:
    import memray

    kinds = memray.AllocatorType
    frees = (kinds.FREE, kinds.PYMALLOC_FREE, kinds.MUNMAP)
    counts: dict[int, bool] = {}
    live: dict[int, int] = {}
    size = peak = 0
    for record in records:
        size -= live.pop(record.address, 0)
        if record.allocator in frees:
            continue
        if record.tid not in counts and (stack := record.stack_trace()):
            counts[record.tid] = bystanders.isdisjoint(frame[:2] for frame in stack)
        if counts.get(record.tid, True):
            live[record.address] = record.size
            size += record.size
            peak = max(peak, size)
    return peak
