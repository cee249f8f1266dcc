"""Runs one asv benchmark through the `arbor` fixture. asv-runner says what its attributes and set-ups mean."""

import contextlib
import math
import numbers
import pickle
import re
import tempfile
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pytest
from asv_runner.benchmarks.mark import SkipNotImplemented
from asv_runner.benchmarks.peakmem import PeakMemBenchmark
from asv_runner.benchmarks.time import TimeBenchmark
from asv_runner.benchmarks.timeraw import TimerawBenchmark
from asv_runner.benchmarks.track import TrackBenchmark

from .command import Command
from .target import Target

if TYPE_CHECKING:
    from ..fixtures import Arbor

_KINDS = (TimeBenchmark, TimerawBenchmark, PeakMemBenchmark, TrackBenchmark)
# The size of the object that it returns. That needs Pympler, and timing its call would mean nothing.
_LEFT_OUT = re.compile(r"Mem[A-Z_].+|mem_.+")
# For each `setup_cache` that has run in this process: the folder that it wrote to, and its pickled value.
_caches: dict[object, tuple[str, bytes]] = {}


def is_benchmark_name(name: str) -> bool:
    return bool(_kind_of(name) or _LEFT_OUT.match(name))


def _kind_of(name: str) -> Any:
    return next((kind for kind in _KINDS if kind.name_regex.match(name)), None)


@dataclass(frozen=True)
class Definition:
    module: ModuleType
    owner: type | None
    attribute: str
    # The name that tells its kind, which `benchmark_name` may set.
    own_name: str

    @property
    def name(self) -> str:
        return f"{self.owner.__name__}::{self.attribute}" if self.owner else self.attribute

    def parameters(self) -> list[tuple[str, list[object]]]:
        """Each one's name and values."""
        if self._why_left_out():
            return []
        benchmark = self._make()
        return list(zip(benchmark.param_names, benchmark._params, strict=True))

    def run(self, arbor: "Arbor", values: list[object]) -> None:
        if reason := self._why_left_out():
            pytest.skip(reason)
        benchmark = self._make()
        for value in reversed(values):
            benchmark.insert_param(value)
        with ignoring_warnings():
            folder, cache = self._cache_for(benchmark)
            benchmark.set_cache(cache)
            with _working_in(folder):
                if benchmark.do_setup():
                    pytest.skip("its `setup` raised NotImplementedError, or its parameters are marked to be skipped")
                try:
                    _measure(benchmark, arbor)
                except SkipNotImplemented:
                    pytest.skip("it raised SkipNotImplemented")
                finally:
                    benchmark.do_teardown()

    def _why_left_out(self) -> str:
        if getattr(getattr(self.owner or self.module, self.attribute), "skip_benchmark", False):
            return "it is marked `skip_benchmark`"
        return "" if _kind_of(self.own_name) else "asv's `mem_` benchmarks are not supported, but `peakmem_` ones are"

    def _make(self) -> Any:
        """On a new instance of its class, as asv gives every benchmark."""
        holders = [self.owner(), self.module] if self.owner else [self.module]
        function = getattr(holders[0], self.attribute)
        return _kind_of(self.own_name)(self.own_name, function, [function, *holders])

    def _cache_for(self, benchmark: Any) -> tuple[str, object]:
        """The folder to run in, and a copy of what `setup_cache` returned."""
        if benchmark.setup_cache_key is None:
            return tempfile.mkdtemp(), None
        key = self.module.__name__.partition(".")[0], benchmark.setup_cache_key
        if key not in _caches:
            with _working_in(folder := tempfile.mkdtemp()):
                _caches[key] = folder, pickle.dumps(self._make().do_setup_cache())
        return _caches[key][0], pickle.loads(_caches[key][1])


@contextlib.contextmanager
def ignoring_warnings() -> Iterator[None]:
    """The project's `filterwarnings` is for its unit tests. asv fails on no warning."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@contextlib.contextmanager
def _working_in(folder: str) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield


def _measure(benchmark: Any, arbor: "Arbor") -> None:
    function, arguments = benchmark.func, benchmark._build_params()
    if isinstance(benchmark, TimerawBenchmark):
        code = function(*arguments)
        source = "\n".join(map(textwrap.dedent, [code] if isinstance(code, str) else reversed(code)))
        command = Command(["python", "-"], input=source, env=benchmark._timeraw_env)
        arbor._run(command)
        return
    # asv calls the other kinds once after a set-up. Without `number`, it chooses how often to call a `time_` one.
    number = benchmark.number if isinstance(benchmark, TimeBenchmark) else 1
    target = Target(function, arguments)
    if benchmark._setups or benchmark._teardowns:
        # If it fails on what an earlier call left, the engine falls back to one call in each process.
        target.whole_test = not number
        if number:
            target.setup, target.iterations = benchmark.redo_setup, number
    if not isinstance(benchmark, TrackBenchmark):
        arbor._measure(target)
        return
    values: list[object] = []

    def track(*arguments: object) -> None:
        """Returns nothing, since the value is meant to change and must not be compared as a result."""
        value = function(*arguments)
        values[:] = values or [value]

    arbor._measure(replace(target, function=track, original=function))
    if not (isinstance(values[0], numbers.Real) and math.isfinite(values[0])):
        pytest.skip(f"it returned {values[0]!r:.40}, not a finite number")
    arbor.record(benchmark.name, float(values[0]))
