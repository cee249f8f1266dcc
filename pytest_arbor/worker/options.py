"""Switches off those of the user's pytest settings that would spoil a run, and keeps the rest."""

import re
from collections.abc import Generator

import pytest

from .kinds import HOLDOUT_MARKER
from .messages import Job

# By each option's `dest`, so that every spelling and every source (addopts, environment) is covered.
_ALWAYS: dict[str, object] = {
    # pytest-benchmark
    "benchmark_disable": False,
    "benchmark_skip": False,
    "benchmark_save": None,
    "benchmark_autosave": None,
    "benchmark_json": None,
    "benchmark_compare": [],
    "benchmark_compare_fail": None,
    "benchmark_histogram": [],
    "benchmark_cprofile": None,
    # pytest-xdist: its workers would import the project without our finder.
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "looponfail": False,
    "forked": False,
    # Coverage and other instruments
    "cov_source": [],
    "codspeed": False,
    "memray": False,
    "testmon": False,
    # Order
    "randomly_reorganize": False,
    "random_order_enabled": False,
    "random_order_bucket": "none",
    # pytest: every test is reported, nothing is written, and nothing waits for a person.
    "maxfail": 0,
    "continue_on_collection_errors": True,
    "collectonly": False,
    "lf": False,
    "failedfirst": False,
    "newfirst": False,
    "stepwise": False,
    "usepdb": False,
    "trace": False,
    "xmlpath": None,
    "htmlpath": None,
    "basetemp": None,
    "durations": None,
    "showlocals": False,
    "tbstyle": "short",
    "no_summary": True,
    "no_header": True,
}
_WHEN_MEASURING: dict[str, object] = {"reruns": 0, "count": 1, "doctestmodules": False}
_MARK_OPTION = re.compile(r"-[qvsx]*m")

SPOILING_VARIABLES = (
    "PYTEST_XDIST_",
    "COV_CORE_",
    "COVERAGE_PROCESS_",
    "CODSPEED_",
    "PYTHONTRACEMALLOC",
    "PYTEST_CURRENT_TEST",
)


def arguments_for(job: Job) -> list[str]:
    ours = ["-p", "no:pytest_arbor.plugin", "-p", "benchmark", f"--rootdir={job.root}"]
    ours += ["--capture=no", "--color=no", "-o", "required_plugins="]
    if job.mode == "test":
        # The warm process has imported the plugins already.
        ours += ["-W", "ignore::pytest.PytestAssertRewriteWarning"]
    else:
        ours += ["--assert=plain", "-o", "faulthandler_timeout=0"]
    return [*job.arguments, *ours]


class Overrides:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._measuring = job.mode == "measure"
        self._values = {**_ALWAYS, **(_WHEN_MEASURING if self._measuring else {})}

    def _apply(self, options: object) -> None:
        vars(options).update({name: value for name, value in self._values.items() if hasattr(options, name)})
        if self._measuring and hasattr(options, "randomly_seed"):
            options.randomly_seed = self._job.block_seed

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, None, None]:
        self._apply(early_config.known_args_namespace)  # pytest-cov starts this early
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, object, object]:
        self._apply(config.option)
        # An `-m` in addopts is for everyday runs, and must not switch the hold-out off.
        if config.option.markexpr and not any(map(_MARK_OPTION.match, self._job.arguments)):
            config.option.markexpr = "" if self._job.holdout else f"({config.option.markexpr}) or {HOLDOUT_MARKER}"
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        manager = session.config.pluginmanager
        # The option stays for any conftest that asks for it, but must not skip the unit tests.
        if benchmarks := manager.getplugin("pytest-benchmark"):
            benchmarks.only = False
        # pytest-memray's markers start a tracker even without --memray, and a process can have only one.
        if self._measuring and manager.has_plugin("memray_manager"):
            manager.unregister(name="memray_manager")

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self) -> bool | None:
        """A side spends half of its time waiting. The controller watches for hangs instead."""
        return self._measuring or None
