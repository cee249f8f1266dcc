"""Traces allocations with memray, or with tracemalloc where memray has no build."""

import collections
import contextlib
import gc
import importlib.util
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

Frames = list[tuple[str, int]]


class Trace:
    """Read it once its block has ended."""

    tracer = ""

    def peak(self) -> int:
        raise NotImplementedError

    def retained(self) -> int:
        raise NotImplementedError

    def allocations_at_peak(self) -> Iterator[tuple[Frames, int]]:
        """Each with its files and lines, innermost first."""
        return iter(())

    def lines_at_peak(self, name_of: Callable[[Frames], str]) -> dict[str, int]:
        lines: collections.Counter[str] = collections.Counter()
        for frames, size in self.allocations_at_peak():
            lines[name_of(frames)] += size
        lines.pop("", None)
        return dict(lines)


class _MemrayTrace(Trace):
    tracer = "memray"

    def __init__(self, capture: str) -> None:
        import memray

        self._read = partial(memray.FileReader, capture)
        self.tracker = memray.Tracker(
            destination=memray.FileDestination(capture, overwrite=True, compress_on_exit=False),
            # Without this, small objects are seen only as whole arenas, or not at all.
            trace_python_allocators=True,
            file_format=memray.FileFormat.AGGREGATED_ALLOCATIONS,
        )

    def peak(self) -> int:
        return int(self._read().metadata.peak_memory)

    def retained(self) -> int:
        return sum(record.size for record in self._read().get_leaked_allocation_records())

    def allocations_at_peak(self) -> Iterator[tuple[Frames, int]]:
        for record in self._read().get_high_watermark_allocation_records():
            yield [(file, line) for _, file, line in record.stack_trace()], record.size


class _TracemallocTrace(Trace):
    tracer = "tracemalloc"
    sizes = (0, 0)

    def peak(self) -> int:
        return self.sizes[1]

    def retained(self) -> int:
        return self.sizes[0]


def has_memray() -> bool:
    return importlib.util.find_spec("memray") is not None


@contextlib.contextmanager
def tracing(capture: str) -> Iterator[Trace]:
    # Free lists and old garbage would hand out memory that the trace never sees allocated.
    gc.collect()
    if has_memray():
        trace = _MemrayTrace(capture)
        with trace.tracker:
            yield trace
        return
    fallback = _TracemallocTrace()
    tracemalloc.start()
    try:
        yield fallback
        fallback.sizes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
