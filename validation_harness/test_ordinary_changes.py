"""Each ordinary change gets its right verdict under default settings, for the right reason."""

import pytest

from validation_harness.ordinary_changes import results, set_ups, start_up, sustained

CASES = {
    f"{module.__name__.rpartition('.')[2]}: {name}": case
    for module in (set_ups, sustained, start_up, results)
    for name, case in module.CASES.items()
}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_is_right(repo, name):
    CASES[name].check(CASES[name].judge(repo))
