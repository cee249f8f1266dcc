"""Each ordinary change gets its right verdict under default settings, for the right reason."""

import pytest

from validation_harness.ordinary_changes import results, set_ups, start_up, sustained

CASES = {
    f"{module.__name__.rpartition('.')[2]}: {name}": case
    for module in (set_ups, sustained, start_up, results)
    for name, case in module.CASES.items()
}
LENGTHY = ("every 3rd call of 100 ms", "every 11th of 12 pedantic rounds", "a cost that grows over 20,000 rounds")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.lengthy] * name.endswith(LENGTHY)) for name in CASES]
)
def test_the_verdict_is_right(repo, name):
    CASES[name].check(CASES[name].judge(repo))
