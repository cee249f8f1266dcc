"""A pytest plugin that writes where the marked tests are, for marks that reading the source cannot find."""

import json
import os
from collections.abc import Generator
from pathlib import Path

import pytest

from ..worker.kinds import is_marked_holdout

PLACES_VARIABLE = "PYTEST_ARBOR_HOLDOUT_PLACES"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> Generator[None]:
    before_deselection = list(items)
    yield
    places: dict[str, list[int]] = {}
    for path, line, _ in (item.reportinfo() for item in before_deselection if is_marked_holdout(item)):
        places.setdefault(os.fspath(path), []).append((line or 0) + 1)
    Path(os.environ[PLACES_VARIABLE]).write_text(json.dumps(places))
