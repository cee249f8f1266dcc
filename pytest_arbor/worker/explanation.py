"""The order for a profile, and its answer."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Explain:
    capture: str
    # If not 0, profile this many calls together, since rare ones matter. Otherwise a typical call.
    calls: int
    # Show the lines whose memory stays, in place of those at the peak.
    kept: bool


@dataclass(frozen=True)
class Explanation:
    """Seconds in each function, and bytes from each line."""

    functions: dict[str, float] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    helpers: bool = False
