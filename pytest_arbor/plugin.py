"""What pytest loads. It imports the rest only once an option is used."""

from __future__ import annotations

import argparse
import os
from collections.abc import Generator
from pathlib import Path

import pytest

from . import hookspecs
from .fixtures import INPUT_SEED, arbor, arbor_rng
from .worker import kinds

__all__ = ["arbor", "arbor_rng"]

_NOTES = pytest.StashKey[list[str]]()
_MARKERS = (
    "arbor(threshold, weight, exclusive, cached, ordered, tolerance): tune how pytest-arbor judges one benchmark.",
    "arbor_holdout: part of the hold-out suite, which only the second gate and --arbor-holdout run.",
)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("arbor", "judge whether a change made the code faster or leaner").addoption
    add("--arbor", action="store_true", help="Compare the working tree with HEAD.")
    add(
        "--arbor-gate",
        metavar="REF",
        help="Compare the checkout with its merge base with REF, through both gates.",
    )
    add("--arbor-patch", metavar="FILE", help="With --arbor-gate: the candidate is REF plus this patch.")
    add(
        "--arbor-allow",
        metavar="PATTERN",
        action="append",
        help="Waive a deliberate cost in matching benchmarks.",
    )
    add("--arbor-require-gain", action="store_true", help="Also fail an unchanged candidate.")
    add("--arbor-fail-over", metavar="FRACTION", type=float, help="Fail only for a cost over this: 0.05 is 5%%.")
    add("--arbor-no-tests", action="store_true", help="Leave the unit suite to the project's own test job.")
    add("--arbor-measure-all", action="store_true", help="Also measure benchmarks that run none of the change.")
    add("--arbor-shard", metavar="I/N", help="Measure the Ith of N parts of the benchmarks, for `pytest-arbor merge`.")
    add("--arbor-baseline", action="store_true", help="Test and measure the tree's base commit.")
    add("--arbor-evaluate", metavar="NODE", help="Judge a node of the tree, and record the verdict.")
    add("--arbor-holdout", action="store_true", help="Run the hold-out tests as ordinary tests.")
    add("--arbor-json", metavar="PATH", help="Write the result as JSON.")
    add("--arbor-markdown", metavar="PATH", help="Write the result as Markdown.")
    add("--arbor-html", metavar="PATH", help="Write the result as one page, with flame graphs of what moved.")
    add("--arbor-tree", metavar="PATH", help="Use this tree file instead of arbor_tree.json.")
    add("--arbor-budget", metavar="SECONDS", type=float, help="A cap on measuring time.")


def _wants_judgement(config: pytest.Config, options: argparse.Namespace) -> bool:
    """Any option of ours but --arbor-holdout, unless this is a worker, which inherits them."""
    given = (value for name, value in vars(options).items() if name.startswith("arbor") and name != "arbor_holdout")
    return any(value is not None and value is not False for value in given) and not _is_worker(config)


def _is_worker(config: pytest.Config) -> bool:
    return INPUT_SEED in config.stash


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    options = early_config.known_args_namespace
    if not _wants_judgement(early_config, options):
        return (yield)
    options.cov_source = []  # pytest-cov would trace the controller, and write its files
    try:
        yield
    except Exception as error:
        # The checkout may be broken or unbuilt. The sides tell, unless that would skip a gate that the file adds.
        conftest = getattr(error, "path", None)
        if type(error).__name__ != "ConftestImportFailure" or b"pytest_arbor_" in Path(str(conftest)).read_bytes():
            raise
        early_config.stash[_NOTES] = [
            f"{os.path.relpath(str(conftest))} does not import in the checkout, so no conftest file after it was "
            "asked for `pytest_arbor_*` hooks."
        ]
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if config.option.help or config.option.version or not _wants_judgement(config, config.option):
        return None
    from .cli.pytest_options import run

    return run(config, config.stash.get(_NOTES, []))


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)
    if config.option.arbor_holdout and config.args_source is not pytest.Config.ArgsSource.ARGS:
        folders = [config.rootpath / name for name in kinds.HOLDOUT_FOLDERS]
        reached = [Path(path).absolute() for path in config.args]
        config.args += [str(f) for f in folders if f.is_dir() and not any(map(f.is_relative_to, reached))]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    for item in items:
        kinds.set_codspeed_arguments_aside(item)
    root = config.rootpath
    in_folder = [item for item in items if kinds.in_holdout_folder(item.path, root)]
    if in_folder and (config.option.arbor_holdout or _is_worker(config) or _uses_arbor(root)):
        for item in in_folder:
            item.add_marker(kinds.HOLDOUT_MARKER)
    if _is_worker(config):
        return
    selected: list[pytest.Item] = []
    deselected: list[pytest.Item] = []
    for item in items:
        (selected if kinds.is_marked_holdout(item) == config.option.arbor_holdout else deselected).append(item)
    if deselected:
        items[:] = selected
        config.hook.pytest_deselected(items=deselected)


def _uses_arbor(root: Path) -> bool:
    pyproject = root / "pyproject.toml"
    return (root / "arbor_tree.json").exists() or (
        pyproject.exists() and b"tool.pytest-arbor" in pyproject.read_bytes()
    )
