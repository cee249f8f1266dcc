"""What a test asked to have measured, in whichever form it asked."""

import collections
import inspect
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


@dataclass
class Target:
    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    setup: Callable[[], Any] | None = None
    teardown: Callable[..., Any] | None = None
    iterations: int = 1
    # How many rounds one run of the test allows, if it counts them.
    limit: int | None = None
    fresh: bool = False
    # The same call for when nobody wants its result, if that is leaner.
    discarding: Callable[..., Any] | None = None
    # What the test handed in, where `function` wraps it.
    original: Callable[..., Any] | None = None
    # A whole test, which nobody wrote to be run twice on the same fixtures.
    whole_test: bool = False
    # Makes the call in other processes, and returns their peak memory in bytes and their number.
    weigh: Callable[[], tuple[int, int]] | None = None

    @property
    def has_round_setup(self) -> bool:
        return bool(self.setup or self.teardown)

    def prepare(self) -> Arguments:
        made = self.setup() if self.setup else None
        if not made:
            return self.args, self.kwargs
        if self.args or self.kwargs:
            raise TypeError("Can't use `args` or `kwargs` if `setup` returns the arguments.")
        return made[0], made[1]

    def clean_up(self, arguments: Arguments) -> None:
        if self.teardown:
            self.teardown(*arguments[0], **arguments[1])


class Completer:
    """Makes a call do all of its work: awaits coroutines and drains generators."""

    def __init__(self) -> None:
        self._loop: Any = None

    def keeping(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A generator's items come back as a list."""
        return self._completing(function, keep=True)

    def discarding(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A generator's items are dropped as they come, so that streaming shows as the saving it is."""
        return self._completing(function, keep=False)

    def close(self) -> None:
        if self._loop:
            self._loop.close()

    def _completing(self, function: Callable[..., Any], keep: bool) -> Callable[..., Any]:
        finished: set[type] = set()

        def complete(*args: Any, **kwargs: Any) -> Any:
            result = function(*args, **kwargs)
            if type(result) in finished:
                return result
            if inspect.isawaitable(result):
                result = self._await(result)
            elif not isinstance(result, Iterator | AsyncIterator):
                finished.add(type(result))
            if isinstance(result, AsyncIterator):
                return self._await(_drain(result, keep))
            if isinstance(result, Iterator) and not hasattr(result, "read"):
                return list(result) if keep else collections.deque(result, maxlen=0)
            return result

        return complete

    def _await(self, awaitable: Awaitable[Any]) -> Any:
        import asyncio

        self._loop = self._loop or asyncio.new_event_loop()
        # An async test's own loop is suspended in this very call, and asyncio would refuse a second one.
        outer = asyncio._get_running_loop()
        task = asyncio.current_task(outer) if outer else None
        if outer and task:
            asyncio._leave_task(outer, task)  # type: ignore[attr-defined,unused-ignore]
        asyncio._set_running_loop(None)
        try:
            return self._loop.run_until_complete(awaitable)
        finally:
            asyncio._set_running_loop(outer)
            if outer and task:
                asyncio._enter_task(outer, task)  # type: ignore[attr-defined,unused-ignore]


def is_drained(result: object) -> bool:
    """Whether this may be the empty remains of a generator whose items were discarded."""
    return (type(result) is collections.deque or type(result) is list) and not result


async def _drain(items: AsyncIterator[Any], keep: bool) -> list[Any]:
    return [item async for item in items if keep]


def call_traced(tracer: Callable[..., Any], function: Callable[..., Any], arguments: Arguments) -> Any:
    sys.settrace(tracer)
    try:
        return function(*arguments[0], **arguments[1])
    finally:
        sys.settrace(None)
