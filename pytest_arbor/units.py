"""Numbers as people read them."""

import math

from .result import (
    CPU_TIME,
    FIRST_CALL,
    FIRST_CALL_MEMORY,
    KEPT_MEMORY,
    LONG_RUN_PEAK,
    MEMORY,
    STARTUP_MEMORY,
    STARTUP_TIME,
    THROUGHPUT,
    TIME,
)

_LABELS = {
    THROUGHPUT: "throughput",
    MEMORY: "memory",
    TIME: "time",
    CPU_TIME: "CPU time",
    STARTUP_TIME: "start-up time",
    STARTUP_MEMORY: "start-up memory",
    FIRST_CALL: "first call",
    KEPT_MEMORY: "kept memory",
    LONG_RUN_PEAK: "long-run memory",
    FIRST_CALL_MEMORY: "first-call memory",
}
# An interval whose ends lie further apart than this factor says nothing, and its figures would only mislead.
WIDEST_INTERVAL = 100
_MEMORY_UNITS = ((1e3, " GB"), (1, " MB"), (1e-3, " kB"), (1e-6, " B"))
_TIME_UNITS = ((1e3, " s"), (1, " ms"), (1e-3, " us"), (1e-6, " ns"))
# Largest first: the size of each unit in the metric's own.
_UNITS: dict[str, tuple[tuple[float, str], ...]] = {
    THROUGHPUT: ((1e6, "M/s"), (1e3, "k/s"), (1, "/s")),
    **dict.fromkeys((MEMORY, STARTUP_MEMORY, KEPT_MEMORY, LONG_RUN_PEAK, FIRST_CALL_MEMORY), _MEMORY_UNITS),
    **dict.fromkeys((TIME, CPU_TIME, STARTUP_TIME, FIRST_CALL), _TIME_UNITS),
}


def metric_label(metric: str) -> str:
    return _LABELS.get(metric, metric)


def amount(value: float, metric: str) -> str:
    """Three significant digits, in the unit that suits them."""
    rounded = float(f"{value:.3g}")
    if metric not in _UNITS:
        return f"{value:,.0f}" if 1e3 <= abs(rounded) < 1e12 else f"{value:.4g}"
    units = _UNITS[metric]
    size, unit = next((pair for pair in units if abs(rounded) >= pair[0]), units[-1])
    scaled = rounded / size
    return (f"{scaled:#.3g}".rstrip(".") if 1 <= abs(scaled) < 1e3 else f"{scaled:.5g}") + unit


def percent(fraction: float) -> str:
    if not math.isfinite(fraction):
        return "?"
    text = f"{fraction:+.1%}" if abs(fraction) < 9.9995 else f"{fraction:+,.0%}"
    return "0.0%" if text[1:] == "0.0%" else text


def change(ratio: float) -> str:
    """Candidate over base as a signed percentage, or as a factor once that is easier to read."""
    return f"{float(f'{ratio:.3g}'):,.10g}x" if 10 <= ratio < math.inf else percent(ratio - 1)


def interval(low: float, high: float) -> str:
    return f"{change(low)} to {change(high)}" if high <= low * WIDEST_INTERVAL else "too wide to tell"
