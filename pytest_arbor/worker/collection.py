"""Collects the tests that a job names, and describes them."""

import glob
import os
import re
import sys
from collections.abc import Generator
from pathlib import Path

import pytest

from . import kinds
from .messages import BAD_MARKER, Job, Test

_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]+")
_MARKER_TYPES: dict[str, tuple[type, ...]] = {
    "threshold": (float,),
    "weight": (int, float),
    "exclusive": (bool,),
    "cached": (bool,),
    "ordered": (bool,),
    "tolerance": (int, float),
}


class Collector:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._top, self._root = Path(job.top), Path(job.root)
        self._ignored = {self._top / path for path in job.ignored}
        self._named = {place for path in map(Path, job.more_paths) for place in (path, *path.parents)}
        self.errors: dict[str, str] = {}
        self.tests: list[Test] = []
        self.items: dict[str, pytest.Item] = {}

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", kinds.WANTED_MARKER)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        config = session.config
        paths = list(config.args if self._job.paths is None else self._job.paths)
        # Given a folder and a file in it, pytest 8 drops the folder's other tests. So such a file goes by its name.
        given = {Path(os.path.abspath(path)) for path in paths}
        for path in self._job.more_paths:
            config.addinivalue_line("python_files", glob.escape(path))
            paths += [path] if given.isdisjoint(Path(path).parents) else []
        config.args[:] = dict.fromkeys(path for path in paths if not self._is_left_out(Path(path).absolute()))

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if self._is_left_out(collection_path):
            return True
        return False if collection_path in self._named else None

    def _is_left_out(self, path: Path) -> bool:
        # Not even imported, so that an error in the hold-out cannot show in the unit gate's output.
        return path in self._ignored or (not self._job.holdout and kinds.in_holdout_folder(path, self._root))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        for item in filter(kinds.is_benchmark, items):
            if self._job.mode == "measure" or item.path in self._named:
                item.add_marker(kinds.WANTED_MARKER)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, object, object]:
        """A file that the project never collects with its tests may share a name with one of them."""
        name = collector.path.stem
        is_added = isinstance(collector, pytest.Module) and collector.path in self._named
        is_added = is_added and not collector.path.with_name("__init__.py").exists()  # Its package sets it apart.
        file = getattr(sys.modules.get(name), "__file__", None) if is_added else None
        namesakes = {name: sys.modules.pop(name)} if file and Path(file) != collector.path else {}
        try:
            return (yield)
        finally:
            sys.modules.update(namesakes)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.errors[report.nodeid] = report.longreprtext

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        only = self._job.only
        exact = set(only or ())
        beginnings = tuple(f"{each}{separator}" for each in only or () for separator in ("::", "[", "/"))
        for item in session.items:
            test = self.describe(item)
            if test.id not in self.items and (only is None or test.id in exact or test.id.startswith(beginnings)):
                self.tests.append(test)
                self.items[test.id] = item

    def id_of(self, nodeid: str) -> str:
        """Ids must be the same in every process, and parameters may spell out a path or an address."""
        return _ADDRESS.sub("0x", nodeid.replace(self._job.top + os.sep, ""))

    def describe(self, item: pytest.Item) -> Test:
        test = Test(
            id=self.id_of(item.nodeid),
            path=os.path.relpath(item.path, self._top).replace(os.sep, "/"),
            is_function=isinstance(item, pytest.Function),
            benchmark=kinds.is_benchmark(item),
            holdout=kinds.is_marked_holdout(item) or kinds.in_holdout_folder(item.path, self._root),
            from_asv=kinds.FROM_ASV in item.stash,
        )
        for marker in reversed(list(item.iter_markers("arbor"))):
            for name, value in (*enumerate(marker.args), *marker.kwargs.items()):
                if _is_valid(str(name), value):
                    setattr(test, str(name), value)
                else:
                    self.errors[BAD_MARKER] = (
                        f"{test.id}: @pytest.mark.arbor takes threshold (a fraction: 0.05 is 5%), weight and "
                        f"tolerance (0 or more), exclusive, cached and ordered (True or False), not {name}={value!r}."
                    )
        return test


def _is_valid(name: str, value: float) -> bool:
    if type(value) not in _MARKER_TYPES.get(name, ()):
        return False
    return 0 < value < 1 if name == "threshold" else 0 <= value < float("inf")
