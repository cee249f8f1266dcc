"""The time that a busy machine takes from a profile. It would land whole on whatever code was running."""

from . import usage
from .usage import Clocks


class Pauses:
    def __init__(self) -> None:
        self._last = self._read()
        # The thread has waited of its own accord, so its CPU time is not all of its cost.
        self.has_blocked = False

    def since_last_asked(self) -> float:
        """Seconds for which the thread was ready to run, and did not."""
        before, self._last = self._last, self._read()
        off_cpu, queued, waits = (new - old for new, old in zip(self._last, before, strict=True))
        self.has_blocked |= waits > 0
        return queued if waits else off_cpu

    @staticmethod
    def _read() -> tuple[float, float, int]:
        return Clocks.wall() - Clocks.thread(), usage.seconds_queued(), usage.waits()
