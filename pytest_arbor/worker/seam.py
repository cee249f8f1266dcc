"""Takes over pytest-benchmark's fixture, and runs each batch through its own loop on a pristine copy."""

import copy
from collections.abc import Callable
from typing import Any

from pytest_benchmark.fixture import BenchmarkFixture

from . import garbage
from .inputs import rewinding
from .target import Arguments, Target


class Loop:
    """pytest-benchmark's `pedantic`, as often as we like."""

    def __init__(self, fixture: Any) -> None:
        self._pristine = copy.copy(fixture)
        self._pristine.cprofile = False
        self.last: Any = None

    def run(self, function: Callable[..., Any], arguments: Arguments, rounds: int = 1, iterations: int = 1) -> Any:
        self.last = copy.copy(self._pristine)
        return self.last.pedantic(
            function, args=arguments[0], kwargs=arguments[1], rounds=rounds, iterations=iterations
        )

    @property
    def seconds(self) -> float:
        """What the last run's timed calls took together."""
        return float(sum(self.last.stats.stats.data) * self.last.stats.iterations)


Driver = Callable[[Target, Loop], Any]


class DrivenFixture(BenchmarkFixture):  # type: ignore[misc,unused-ignore]
    arbor_driver: Driver | None = None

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
        driver, self.arbor_driver = self.arbor_driver, None
        self.__class__ = BenchmarkFixture  # type: ignore[assignment,unused-ignore]
        assert driver
        garbage.restore()
        loop = Loop(self)
        try:
            return driver(rewinding(target), loop)
        finally:
            if loop.last:  # The test finds `stats`, and a second use is refused, as usual.
                vars(self).update(vars(loop.last))


def take_over(fixture: Any, driver: Driver) -> None:
    fixture.__class__ = DrivenFixture
    fixture.arbor_driver = driver
