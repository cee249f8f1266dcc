"""What a caller may ask of a judgement."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pluggy

from ..result import Progress


@dataclass(frozen=True)
class Options:
    # A cap on measuring time, in seconds. None takes the setting, or else the default.
    budget: float | None = None
    # Called from any thread.
    on_progress: Callable[[Progress], None] = field(default=lambda progress: None)
    # pytest's `config.hook`, for the `pytest_arbor_*` hooks.
    hooks: pluggy.HookRelay | None = None
