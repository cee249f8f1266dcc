"""The order for a profile, and its answer."""

from dataclasses import dataclass, field
from typing import Literal

from .call_tree import Stacks

# Tracing sees every call, and slows it several times over. Sampling suits a call that is too long for that.
StackMethod = Literal["", "traced", "sampled"]


@dataclass(frozen=True)
class Explain:
    capture: str
    # If not 0, profile this many calls together, since rare ones matter. Otherwise a typical call.
    calls: int
    # Show the lines whose memory stays, in place of those at the peak.
    kept: bool
    # Also find each function's calls, callers and hot lines.
    detailed: bool = False
    # The call stacks to take for a flame graph.
    time_stacks: StackMethod = ""
    memory_stacks: bool = False


@dataclass(frozen=True)
class FunctionDetail:
    """For one call of the benchmark."""

    cumulative: float
    calls: float
    callers: dict[str, float]
    # "path:number `source`", and that line's share of the function's own time.
    lines: dict[str, float]


@dataclass(frozen=True)
class Explanation:
    """Seconds in each function, and bytes from each line."""

    functions: dict[str, float] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    helpers: bool = False
    details: dict[str, FunctionDetail] = field(default_factory=dict)
    time_stacks: Stacks = field(default_factory=list)
    memory_stacks: Stacks = field(default_factory=list)
