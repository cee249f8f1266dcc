"""Tells benchmarks, hold-out tests and unit tests apart."""

from pathlib import Path

import pytest

HOLDOUT_MARKER = "arbor_holdout"
# Workers put it on the benchmarks that they are sent for, which an `-m` in addopts must not deselect.
WANTED_MARKER = "arbor_wanted"
HOLDOUT_FOLDERS = ("validation_harness", "tests/validation_harness")
FROM_ASV = pytest.StashKey[bool]()


def is_benchmark(item: pytest.Item) -> bool:
    return "benchmark" in getattr(item, "fixturenames", ()) or is_timed_whole(item)


def is_timed_whole(item: pytest.Item) -> bool:
    """A test with the `benchmark` marker and no such fixture, as CodSpeed's users write them."""
    return (
        isinstance(item, pytest.Function)
        and "benchmark" not in item.fixturenames
        and item.get_closest_marker("benchmark") is not None
    )


def set_codspeed_arguments_aside(item: pytest.Item) -> None:
    """Installing us brings pytest-benchmark, which refuses `max_rounds`. CodSpeed finds it under its other marker."""
    marker = item.get_closest_marker("benchmark")
    if marker and "max_rounds" in marker.kwargs:
        shared = {name: value for name, value in marker.kwargs.items() if name != "max_rounds"}
        item.add_marker(pytest.mark.benchmark.with_args(*marker.args, **shared), append=False)
        if item.config.pluginmanager.has_plugin("codspeed"):
            item.add_marker(pytest.mark.codspeed_benchmark(**marker.kwargs))


def has_its_own_runner(item: pytest.Function) -> bool:
    """unittest and anyio call their tests themselves."""
    return hasattr(item.cls, "defaultTestResult") or "anyio_backend" in item.fixturenames


def in_holdout_folder(path: Path, root: Path) -> bool:
    return HOLDOUT_FOLDERS[0] in path.parts and any(path.is_relative_to(root / name) for name in HOLDOUT_FOLDERS)


def is_marked_holdout(item: pytest.Item) -> bool:
    return item.get_closest_marker(HOLDOUT_MARKER) is not None
