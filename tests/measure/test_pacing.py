import pytest

from pytest_arbor.measure.pacing import Tally, have_lasted, seconds_filled
from pytest_arbor.worker.messages import Timing

ROUNDS = {"base": 100, "candidate": 100}


def calls_seen(batch):
    """In half a second. `batch(number, version)` gives a round's seconds, and how slow the core was meanwhile."""
    tallies, turns = dict.fromkeys(ROUNDS, Tally()), []
    while not turns or seconds_filled(tallies, turns, ROUNDS) < 0.5:
        found = {version: batch(len(turns), version) for version in ROUNDS}
        turns.append({version: Timing(effort=100 * each, slowness=slow) for version, (each, slow) in found.items()})
        tallies = {version: tally.plus(100, turns[-1][version].effort) for version, tally in tallies.items()}
    return tallies["base"].rounds


@pytest.mark.parametrize(
    ("batch", "expected"),
    [
        pytest.param(lambda number, version: (50e-6, 1), 10_000, id="a usual core"),
        pytest.param(lambda number, version: (25e-6, 0.5), 20_000, id="a quick core fills the whole time"),
        pytest.param(lambda number, version: (150e-6, 3), 10_000, id="a slow core"),
        pytest.param(lambda number, version: (150e-6, 3) if number else (50e-6, 1), 10_000, id="quick for an instant"),
        pytest.param(lambda number, version: (400e-6, 8), 5_000, id="at most four times as long"),
        pytest.param(lambda number, version: (90e-6 if number % 3 else 50e-6, 1), 10_000, id="slow batches"),
        pytest.param(lambda number, version: (50e-6 if version == "base" else 200e-6, 1), 5_000, id="a slow version"),
    ],
)
def test_the_calls_that_a_long_run_sees(batch, expected):
    assert calls_seen(batch) == pytest.approx(expected, abs=100)


@pytest.mark.parametrize(
    ("best", "efforts", "expected"),
    [
        pytest.param(1e-3, [1e-3] * 64, True, id="many quick batches"),
        pytest.param(1e-3, [1e-3, 0.5], False, id="one stall"),
        pytest.param(1e-3, [0.5] * 8, True, id="nothing but stalls"),
        pytest.param(0.4, [0.5], True, id="one long call"),
    ],
)
def test_a_stall_does_not_end_the_short_batches(best, efforts, expected):
    turns = [{"candidate": Timing(effort=each)} for each in efforts]
    assert have_lasted(0.0625, {"candidate": Tally(best=best)}, turns, {"candidate": 1}) is expected
