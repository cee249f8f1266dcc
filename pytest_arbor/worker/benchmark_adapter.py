"""Every use of a private part of pytest-benchmark or pytest."""

import inspect
from collections.abc import Callable
from typing import Any

import pytest
import pytest_benchmark.plugin
from pytest_benchmark.fixture import BenchmarkFixture

from .target import Arguments, Target

_DEFAULT_MAX_TIME = 1.0


class TimingLoop:
    """pytest-benchmark's own loop, with the timer and the `disable_gc` that the test chose."""

    def __init__(self, fixture: Any, item: pytest.Item) -> None:
        self._fixture = fixture
        marker = item.get_closest_marker("benchmark")
        asked = marker.kwargs if marker else {}
        self.own_timer = "timer" in asked or "perf_counter" not in str(item.config.getoption("benchmark_timer"))
        self.min_rounds: int = fixture._min_rounds
        max_time: float = fixture._max_time
        self.max_time = max_time if "max_time" in asked or max_time != _DEFAULT_MAX_TIME else 0.0

    def seconds(self, function: Callable[..., Any], arguments: Arguments, calls: int) -> float:
        return float(self._fixture._make_runner(function, *arguments)(range(calls)))

    def publish(self, seconds: float) -> None:
        """The test finds `stats`, and a second use of the fixture is refused, as usual."""
        self._fixture._mode = "benchmark(...)"
        self._fixture._add_stats = id  # pytest-benchmark would keep them for a table that nobody sees.
        self._fixture._make_stats(1).update(seconds)


class _DrivenFixture(BenchmarkFixture):  # type: ignore[misc,unused-ignore]
    arbor_driver: Callable[[Target], Any]

    def __call__(self, function_to_benchmark: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return self.arbor_measure(Target(function_to_benchmark, args, kwargs))

    def pedantic(
        self,
        target: Callable[..., Any],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
        setup: Callable[[], Any] | None = None,
        teardown: Callable[..., Any] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        if min(rounds, iterations, warmup_rounds + 1) < 1 or (setup and iterations > 1):
            raise ValueError("`rounds` and `iterations` must be positive, and `setup` allows only one iteration.")
        limit = rounds + warmup_rounds
        return self.arbor_measure(Target(target, tuple(args), kwargs or {}, setup, teardown, iterations, limit))

    def arbor_measure(self, target: Target) -> Any:
        self.__class__ = BenchmarkFixture  # type: ignore[assignment,unused-ignore]
        return vars(self).pop("arbor_driver")(target)


def take_over(fixture: Any, driver: Callable[[Target], Any]) -> None:
    fixture.__class__ = _DrivenFixture
    fixture.arbor_driver, fixture._mode = driver, None


def is_fixture(value: object) -> bool:
    return issubclass(type(value), BenchmarkFixture)


def keep_from_running_git() -> None:
    """It runs `git describe --dirty` to name results that we never save, which is slow in a large repository."""
    vars(pytest_benchmark.plugin)["get_tag"] = str


def default_plugins() -> list[str]:
    from _pytest.config import default_plugins

    return [f"_pytest.{name}" for name in default_plugins]


def arguments_of(item: pytest.Function) -> dict[str, object]:
    return {name: item.funcargs[name] for name in item._fixtureinfo.argnames}


def _function_fixtures(item: pytest.Function) -> dict[str, Callable[..., object]]:
    """Without plain parameters, which pytest passes as fixtures too."""
    definitions = item._fixtureinfo.name2fixturedefs
    found = {name: each[-1].func for name, each in definitions.items() if each[-1].scope == "function"}
    return {name: each for name, each in found.items() if each.__name__ != "get_direct_param_fixture_func"}


def has_function_fixtures(item: pytest.Function) -> bool:
    """Whether a new run would give the test anything new, plugins' automatic fixtures apart."""
    return any(
        name in item._fixtureinfo.argnames
        or name.startswith("_xunit_setup")
        or inspect.getfile(function).startswith(str(item.config.rootpath))
        for name, function in _function_fixtures(item).items()
    )


def needs_no_new_fixtures(item: pytest.Function) -> bool:
    """With `request`, it could fetch any."""
    return [*_function_fixtures(item)] == ["benchmark"] and "request" not in item._fixtureinfo.argnames


def tear_down_for(item: pytest.Item, following: pytest.Item | None) -> None:
    """End the class, module and session fixtures that the following test does not share."""
    item.session._setupstate.teardown_exact(following)
