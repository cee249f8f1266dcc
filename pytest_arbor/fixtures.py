"""The `arbor` and `arbor_rng` fixtures. They work in a plain pytest run too."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

import pytest

if TYPE_CHECKING:
    from .worker.command import Command, Word
    from .worker.command_log import Run
    from .worker.target import Target

# Set only in a worker. Both sides of one evaluation get the same seed.
INPUT_SEED = pytest.StashKey[int]()
# Set only in a worker: what `arbor.command` has run since the last audit.
COMMAND_RUNS: pytest.StashKey[set[Run]] = pytest.StashKey()
_RECORDED = pytest.StashKey[dict[str, tuple[list[float], bool]]]()
_BUILT_IN_METRICS = ("throughput_ops_sec", "peak_memory_mb", "time_ms", "cpu_time_ms", "test_suite_passed")
PLAIN_RUN_FRESH_ROUNDS = 20


class Arbor:
    def __init__(self, benchmark: Any, item: pytest.Item) -> None:
        from .worker.target import Completer

        self._benchmark = benchmark
        self._item = item
        self._completer = Completer()

    def __call__(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Measure `function(*args, **kwargs)`, awaiting a coroutine and draining a generator into a list."""
        target = self._target(function)
        target.args, target.kwargs = args, kwargs
        return self._measure(target)

    def fresh(self, function: Callable[[Any], Any], make_input: Callable[[random.Random], Any]) -> Any:
        """Measure `function(make_input(rng))` with a new input each time, which is built off the clock."""
        rng = _rng_for(self._item, "fresh")
        target = self._target(function)
        target.setup, target.fresh = (lambda: ((make_input(rng),), {})), True
        return self._measure(target)

    def command(
        self,
        program: Word,
        /,
        *arguments: Word,
        input: str | bytes = b"",
        cwd: Word = ".",
        env: Mapping[str, str] | None = None,
        status: int = 0,
        setup: Callable[[], object] | None = None,
    ) -> str:
        """Measure a whole command, which must exit with `status`, and return its standard output.

        It runs without a shell in `cwd`, which is relative to pytest's rootdir. `env` is added to its environment.
        `setup` is called before each run, off the clock.
        """
        from .worker.command import Command

        folder = self._item.config.rootpath / cwd
        return self._run(Command([program, *arguments], input=input, cwd=folder, env=env, status=status), setup)

    def record(self, name: str, value: float, better: Literal["lower", "higher"] = "lower") -> None:
        """Report a metric of your own. Several values under one name are averaged."""
        if better not in ("lower", "higher"):
            raise ValueError(f"`better` must be 'lower' or 'higher', not {better!r}")
        if name in _BUILT_IN_METRICS:
            raise ValueError(f"{name!r} is a built-in metric; choose another name")
        if not math.isfinite(value):
            raise ValueError(f"{name} is {value}, not a finite number")
        values, _ = self._item.stash.setdefault(_RECORDED, {}).setdefault(name, ([], better == "higher"))
        values.append(float(value))
        self._benchmark.extra_info[name] = value

    def _run(self, command: Command, setup: Callable[[], object] | None = None) -> str:
        target = command.target(self._item.config.stash.get(COMMAND_RUNS, None), self._item.config.rootpath)

        def prepare() -> None:
            """What a target's set-up returns would be taken for arguments."""
            assert setup
            setup()

        target.setup = prepare if setup else None
        return "\n".join(self._measure(target))

    def _measure(self, target: Target) -> Any:
        if hasattr(self._benchmark, "arbor_measure"):
            return self._benchmark.arbor_measure(target)
        if target.setup:
            return self._benchmark.pedantic(target.function, setup=target.prepare, rounds=PLAIN_RUN_FRESH_ROUNDS)
        return self._benchmark(target.function, *target.args, **target.kwargs)

    def _target(self, function: Callable[..., Any]) -> Target:
        from .worker.target import Target

        completer = self._completer
        return Target(completer.keeping(function), discarding=completer.discarding(function), original=function)


def recorded_by(item: pytest.Item) -> dict[str, tuple[float, bool]]:
    recorded = item.stash.get(_RECORDED, {})
    return {name: (math.fsum(values) / len(values), higher) for name, (values, higher) in recorded.items()}


def _rng_for(item: pytest.Item, purpose: str) -> random.Random:
    # Without the parameters' ids, which may hold the side's own path.
    return random.Random(f"{item.config.stash.get(INPUT_SEED, 0)} {item.nodeid.partition('[')[0]} {purpose}")


@pytest.fixture
def arbor(benchmark: Any, request: pytest.FixtureRequest) -> Iterator[Arbor]:
    """Like `benchmark`, and also awaits, drains, makes fresh inputs and records metrics."""
    fixture = Arbor(benchmark, request.node)
    yield fixture
    fixture._completer.close()


@pytest.fixture
def arbor_rng(request: pytest.FixtureRequest) -> random.Random:
    """A `random.Random` that is seeded alike on both sides, and anew for each evaluation."""
    return _rng_for(request.node, "fixture")
