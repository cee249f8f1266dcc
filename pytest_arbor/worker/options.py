"""Switches off those of the user's pytest settings that would spoil a run, and keeps the rest."""

import re
from collections.abc import Generator

import pytest

from .kinds import HOLDOUT_MARKER, WANTED_MARKER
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
    # pytest-xdist: other machines do not have the side.
    "tx": [],
    # After a crash our own worker runs the rest, since xdist may wait for ever on the worker that it restarts.
    "maxworkerrestart": "0",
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
    "durations": None,
    "showlocals": False,
    "tbstyle": "short",
    "no_summary": True,
    "no_header": True,
}
_IN_ONE_PROCESS: dict[str, object] = {"numprocesses": 0, "dist": "no", "distload": False}
_WHEN_MEASURING: dict[str, object] = {"reruns": 0, "count": 1, "doctestmodules": False}
_MARK_OPTION = re.compile(r"-[qvsx]*m")

SPOILING_VARIABLES = (
    "PYTEST_XDIST_WORKER",
    "PYTEST_XDIST_TESTRUNUID",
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
        # pytest-benchmark says so under xdist, where no benchmark runs.
        ours += ["-W", "ignore:Benchmarks are automatically disabled"]
    else:
        ours += ["--assert=plain", "-o", "faulthandler_timeout=0"]
    return [*job.arguments, *ours]


class Overrides:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._measuring = job.mode == "measure"

    def _apply(self, options: object) -> None:
        # A whole suite keeps the project's xdist, unless pytest-benchmark would refuse it.
        may_distribute = self._job.mode == "test" and not (self._job.only or getattr(options, "benchmark_only", False))
        values = {
            **_ALWAYS,
            **({} if may_distribute else _IN_ONE_PROCESS),
            **(_WHEN_MEASURING if self._measuring else {}),
        }
        vars(options).update({name: value for name, value in values.items() if hasattr(options, name)})
        if self._measuring and hasattr(options, "randomly_seed"):
            options.randomly_seed = self._job.block_seed

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, None, None]:
        self._apply(early_config.known_args_namespace)  # pytest-cov starts this early
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, object, object]:
        self._apply(config.option)
        if not hasattr(config, "workerinput"):  # xdist gives its workers folders within ours.
            config.option.basetemp = None
        # An `-m` in addopts is for everyday runs, and must not switch the hold-out or a named benchmark off.
        if config.option.markexpr and not any(map(_MARK_OPTION.match, self._job.arguments)):
            widened = f"({config.option.markexpr}) or {HOLDOUT_MARKER} or {WANTED_MARKER}"
            config.option.markexpr = "" if self._job.holdout else widened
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
