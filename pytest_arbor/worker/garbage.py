"""Collects garbage seldom while nothing is measured. Set-up is repeated in every process, and is most of its cost."""

import gc

_RELAXED = (200_003, 20, 100)
_usual = gc.get_threshold()


def relax() -> None:
    global _usual
    if gc.get_threshold()[0] != _RELAXED[0]:
        _usual = gc.get_threshold()
        gc.set_threshold(*_RELAXED)


def restore() -> None:
    """Thresholds that the project chose in the meantime stay."""
    if gc.get_threshold()[0] == _RELAXED[0]:
        gc.set_threshold(*_usual)
