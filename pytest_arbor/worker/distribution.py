"""Hands a side's ordinary tests to pytest-xdist, where the project asks for it, and passes on how each one ended."""

import os
from dataclasses import asdict
from typing import Any

import pytest

from .boot import ALIAS
from .channel import Channel
from .collection import Collector
from .messages import Audit, Cause, Ended, Failure, Job, Started

# Under this name an xdist worker adds to each report how its test stands, and to its last words its audit.
ATTACHMENT = "pytest_arbor"


class Distribution:
    def __init__(self, job: Job, channel: Channel, collector: Collector) -> None:
        self._job, self._channel, self._collector = job, channel, collector
        self._ended: set[str] = set()

    def run(self, config: pytest.Config) -> set[str]:
        """The ids of the tests that xdist saw to their end."""
        try:
            config.pluginmanager.getplugin("dsession").pytest_runtestloop()
        except Exception as error:  # The caller runs whatever is left, so xdist's trouble decides nothing.
            print(f"xdist stopped: {error}")
        config.pluginmanager.unregister(self)
        return self._ended

    def pytest_collection(self, session: pytest.Session) -> None:
        """xdist would collect only in its workers."""
        session.perform_collect()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        folder = os.path.dirname(os.path.dirname(__file__))
        gateway.remote_exec(_enter_xdist_worker, package=ALIAS, folder=folder, job=asdict(self._job)).waitclose()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        test_id = self._collector.id_of(nodeid)
        # Under `--dist loadgroup`, xdist may add "@group" to the id.
        self._channel.send(Started(test_id if test_id in self._collector.items else test_id.rpartition("@")[0]))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown" and (fields := getattr(report, ATTACHMENT, None)):
            ended = Ended(**fields)
            if failure := fields["failure"]:
                ended.failure = Failure(**{**failure, "cause": Cause(failure["cause"])})
            self._ended.add(ended.id)
            self._channel.send(ended)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if fields := getattr(node, "workeroutput", {}).get(ATTACHMENT):
            self._channel.send(Audit(**fields))


def _enter_xdist_worker(channel: object, package: str, folder: str, job: object) -> None:
    """Its source runs in a new process, which must load the controller's copy of this package too."""
    import importlib
    import sys
    import types

    sys.modules[package] = types.ModuleType(package)
    sys.modules[package].__path__ = [folder]
    importlib.import_module(f"{package}.worker.xdist_worker").prepare(job)
