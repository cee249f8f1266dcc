"""Fixtures for tests/ and validation_harness/: real repositories and real processes."""

import pytest

from tests.support import Repo


@pytest.fixture
def repo(tmp_path):
    """An empty git repository."""
    return Repo.create(tmp_path / "project")
