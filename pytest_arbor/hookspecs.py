"""Hooks that a conftest.py or a plugin may implement."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .result import Result
    from .tree.model import Tree


@pytest.hookspec
def pytest_arbor_gate(base: Path, candidate: Path, node: str | None) -> str | None:
    """Add a gate, which runs after the unit suite and before anything is measured.

    `base` and `candidate` are the project's folder on each side. Return why the candidate fails, or None.
    """


@pytest.hookspec(firstresult=True)
def pytest_arbor_select(tree: Tree, scores: dict[str, float]) -> str | None:
    """Replace the selection policy: return the id of the parent to extend, or None for the highest score."""


@pytest.hookspec
def pytest_arbor_verdict(result: Result) -> None:
    """Hear of each verdict, after the tree has recorded it."""
