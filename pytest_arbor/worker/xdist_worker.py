"""Makes one of pytest-xdist's workers import the side's code, and run the tests that our own worker would."""

import json
import random
from collections.abc import Generator
from dataclasses import asdict
from typing import Any, cast

import _pytest.config
import pytest

from . import imports
from .channel import Channel
from .distribution import ATTACHMENT
from .messages import Ended, Job
from .session import NEVER_REPORTED, WorkerSession

_TEST_ID = pytest.StashKey[str]()


def prepare(fields: dict[str, Any]) -> None:
    """xdist replaces `sys.path` and then makes pytest's configuration, with no hook in between."""
    job, make_config = Job(**fields), _pytest.config._prepareconfig

    def make_our_config(arguments: list[str], plugins: object) -> pytest.Config:
        vars(_pytest.config)["_prepareconfig"] = make_config
        imports.redirect(job.checkout, job.top, job.import_roots, job.built)
        random.seed(0)
        # It speaks only through xdist, so it has no channel.
        return make_config(arguments, _XdistSession(job, cast(Channel, None)).plugins())

    vars(_pytest.config)["_prepareconfig"] = make_our_config


class _XdistSession(WorkerSession):
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        random.seed()
        return None

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        item.stash[_TEST_ID] = self.collector.id_of(item.nodeid)  # Before xdist adds to it.

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        yield
        items[:] = [item for item in items if self.is_to_run(self.collector.describe(item))]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._ended = Ended(item.stash.get(_TEST_ID, item.nodeid), NEVER_REPORTED)
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        super().pytest_runtest_logreport(report)
        # Through JSON, since xdist can send no enum.
        setattr(report, ATTACHMENT, json.loads(json.dumps(asdict(self._ended))))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        vars(session.config)["workeroutput"][ATTACHMENT] = asdict(self.auditor.audit(session.config))
