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
_NO_CHANGE, _TOO_WIDE = "no change", "too wide to tell"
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


def is_speed(metric: str) -> bool:
    return metric in (THROUGHPUT, TIME, CPU_TIME)


def gain(ratio: float, metric: str) -> str:
    """New over old, as people are shown every gain and loss: "1.71x faster", "96% less memory"."""
    if is_speed(metric) and 0 < ratio < math.inf:
        factor, is_faster = max(ratio, 1 / ratio), (ratio > 1) == (metric == THROUGHPUT)
        digits = 3 if factor < 1.01 else 2 if factor < 10 else 1 if factor < 100 else 0
        text = f"{factor:,.{digits}f}x {'faster' if is_faster else 'slower'}"
    elif ratio >= 10:
        text = f"{change(ratio)} the {metric_label(metric)}"
    else:
        # What is left must not be rounded away: 99.8% less is not 100% less.
        digits = 2 if 0 < ratio < 0.001 else 1 if 0 < ratio < 0.02 or abs(ratio - 1) < 0.1 else 0
        share = 1 - max(ratio, 0.0001) if 0 < ratio < 1 else abs(ratio - 1)
        text = f"{share:.{digits}%} {'more' if ratio > 1 else 'less'} {metric_label(metric)}"
    return _NO_CHANGE if text.startswith(("1.000x", "0.0%")) else text


def gain_interval(low: float, high: float, metric: str) -> str:
    """Such as "1.65x to 1.78x faster"."""
    start, end = (gain(each, metric) for each in ((high, low) if high < 1 else (low, high)))
    figure, _, words = start.partition(" ")
    is_alike = start != _NO_CHANGE and words == end.partition(" ")[2]
    text = start if start == end == _NO_CHANGE else f"{figure if is_alike else start} to {end}"
    return text if high <= low * WIDEST_INTERVAL else _TOO_WIDE


def than(gain_text: str, other: str) -> str:
    joint = "from" if gain_text == _NO_CHANGE else "of" if "x the " in gain_text else "than"
    return f"{gain_text} {joint} {other}"


def interval(low: float, high: float) -> str:
    return f"{change(low)} to {change(high)}" if high <= low * WIDEST_INTERVAL else _TOO_WIDE
