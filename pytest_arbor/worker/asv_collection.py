"""Collects an asv suite as pytest benchmarks. Only workers load it, so a plain pytest run never sees the suite."""

import importlib
import importlib.util
import inspect
import itertools
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from . import kinds
from .asv_benchmarks import Definition, ignoring_warnings, is_benchmark_name

_MAX_LABEL = 40


class AsvCollector:
    def __init__(self, folders: Iterable[str]) -> None:
        self._folders = [Path(each) for each in folders]

    def pytest_configure(self, config: pytest.Config) -> None:
        # Before the files that a job names are added to it.
        self._test_names: list[str] = [*config.getini("python_files")]

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(self, module_path: Path, parent: pytest.Collector) -> "AsvModule | None":
        if not (folder := self._folder_of(module_path)):
            return None
        module = AsvModule.from_parent(parent, path=module_path)
        module.folder, module.may_hold_tests = folder, self._may_hold_tests(module_path)
        return module

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """A helper of the suite is no unit test, even if its name starts with `test`."""
        helpers = {path for path in {item.path for item in items} if not self._may_hold_tests(path)}
        items[:] = [item for item in items if item.path not in helpers or kinds.is_benchmark(item)]

    def _folder_of(self, path: Path) -> Path | None:
        return next(filter(path.is_relative_to, self._folders), None)

    def _may_hold_tests(self, path: Path) -> bool:
        return not self._folder_of(path) or any(map(path.match, self._test_names))


class AsvModule(pytest.Module):
    folder: Path
    may_hold_tests: bool

    def _getobj(self) -> Any:
        if self.may_hold_tests:
            return super()._getobj()  # type: ignore[no-untyped-call]
        return _import(self.folder, self.path)

    def collect(self) -> list[pytest.Item | pytest.Collector]:
        with ignoring_warnings():
            return [*(item for each in _definitions(self.obj) for item in self._items(each)), *super().collect()]

    def _items(self, definition: Definition) -> Iterator[pytest.Function]:
        labelled = (zip(_labels(name, values), values, strict=True) for name, values in definition.parameters())
        for choice in itertools.product(*labelled):
            name = definition.name + (f"[{'-'.join(label for label, _ in choice)}]" if choice else "")
            item = pytest.Function.from_parent(self, name=name, callobj=_as_test(definition, [v for _, v in choice]))
            item.stash[kinds.FROM_ASV] = True
            yield item


def _as_test(definition: Definition, values: list[object]) -> Any:
    def test(arbor: Any) -> None:
        definition.run(arbor, values)

    return test


def _import(folder: Path, path: Path) -> ModuleType:
    """As asv does: the folder is a top-level package, whatever lies around it."""
    name, start = folder.name, str(folder / "__init__.py")
    while name in sys.modules and getattr(sys.modules[name], "__file__", None) != start:
        name += "_"  # Another suite or a library has that name.
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, start)
        assert spec
        assert spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    parts = path.relative_to(folder).with_suffix("").parts
    return importlib.import_module(".".join((name, *parts)).removesuffix(".__init__"))


def _definitions(module: ModuleType) -> Iterator[Definition]:
    """asv-runner's own search drops skipped benchmarks and unknown kinds in silence, and we must name them."""
    for name, value in [*vars(module).items()]:
        if name.startswith("_"):
            continue
        if inspect.isclass(value) and not inspect.isabstract(value):
            members, define = inspect.getmembers(value), partial(Definition, module, value)
        else:
            members, define = [(name, value)], partial(Definition, module, None)
        for attribute, member in members:
            if inspect.isfunction(member) or (inspect.ismethod(member) and member is not value):
                own_name = getattr(member, "benchmark_name", attribute).rpartition(".")[2]
                if is_benchmark_name(own_name):
                    yield define(attribute, own_name)


def _labels(name: str, values: list[object]) -> list[str]:
    """Not by `repr`, as asv does: that may differ between processes, or between versions of the project."""
    plain = (str, int, float, bool, type(None))

    def label(value: object) -> str:
        if type(value) is tuple and all(type(each) in plain for each in value):
            return repr(value)
        if inspect.isclass(value) or inspect.isroutine(value):
            return getattr(value, "__name__", "")
        return str(value) if type(value) in plain else ""

    labels = list(map(label, values))
    return [
        each if 0 < len(each) <= _MAX_LABEL and each.isprintable() and labels.count(each) == 1 else f"{name}#{index}"
        for index, each in enumerate(labels)
    ]
