"""A file of recorded calls, as the generated tests use it. Its first line is a header, and each other one a call."""

import functools
import os
import sys
import weakref
from pathlib import Path
from typing import Any

import msgspec
import pytest

from ..errors import UsageError
from ..files import read_limited
from ..worker.target import Completer
from .expressions import Call, caches
from .outline import Attributes
from .recorder import PLAN_VARIABLE
from .replay import Behaviour, Order, Outcome, replay
lazy from ..judge.results import is_same
lazy from ..worker.messages import Part, Test

FORMAT = 1
MAX_FILE_MIB = 16
_MOST_SHOWN, _LONGEST_SHOWN = 5, 300


class Header(msgspec.Struct, omit_defaults=True):
    format: int
    checksum: str
    target: str
    # The project's folder as seen from the file's, and its packages' folders as seen from there.
    project: str
    import_roots: list[str]
    packages: list[str]
    # Whether a `functools` cache would answer the calls from the second round on.
    is_cached: bool = False
    timeout: float = 10.0
    attributes: Attributes = {}


class Case(Behaviour, omit_defaults=True):
    call: str
    # Whether a benchmark makes it.
    timed: bool = False


Prepared = list["functools.partial[Any]"]


class Recording:
    def __init__(self, path: Path) -> None:
        self.path = path
        completer = Completer()
        self._complete = completer.keeping(lambda call: call())
        weakref.finalize(self, completer.close)

    @functools.cached_property
    def _lines(self) -> list[tuple[int, bytes]]:
        lines = read_limited(self.path, MAX_FILE_MIB).removeprefix(b"\xef\xbb\xbf").splitlines()
        return [(number, line) for number, line in enumerate(lines, 1) if line.strip()] or [(1, b"")]

    def _decode(self, number: int, line: bytes, kind: type) -> Any:
        try:
            return msgspec.json.decode(line, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UsageError(f"Line {number} of {self.path} is damaged: {error}.") from None

    @functools.cached_property
    def header(self) -> Header:
        header: Header = self._decode(*self._lines[0], Header)
        if header.format > FORMAT:
            raise UsageError(f"{self.path} was written by a newer pytest-arbor. Upgrade it.")
        return header

    @functools.cached_property
    def cases(self) -> list[Case]:
        return [self._decode(*line, Case) for line in self._lines[1:]]

    @property
    def root(self) -> str:
        return os.path.abspath(self.path.parent / self.header.project)

    @functools.cached_property
    def _timed(self) -> list[Call]:
        if PLAN_VARIABLE in os.environ:
            pytest.skip("`pytest-arbor capture` does not record its own benchmarks.")
        roots = (os.path.normpath(os.path.join(self.root, each)) for each in self.header.import_roots)
        sys.path += [each for each in roots if each not in sys.path]
        return [Call(each.call, self.root) for each in self.cases if each.timed]

    def prepare(self) -> tuple[tuple[Prepared], dict[str, Any]]:
        """For `benchmark.pedantic`: the calls with new arguments, and no answer left from an earlier round."""
        prepared = [each.prepare() for each in self._timed]
        for cache in caches(self.header.packages) if self.header.is_cached else ():
            cache.cache_clear()
        return (prepared,), {}

    def run(self, prepared: Prepared) -> list[Any]:
        """Makes the calls. Coroutines are awaited, and generators drained."""
        return list(map(self._complete, prepared))

    def replay(self, *, as_recorded: bool = True) -> list[Outcome]:
        """In a process that can't write, delete, spawn or connect. It ends at a call that hangs."""
        header, calls = self.header, [each.call for each in self.cases]
        attributes = header.attributes if as_recorded else None
        order = Order(self.root, header.import_roots, header.packages, calls, calls, attributes, timeout=header.timeout)
        return replay(order)

    def changes(self) -> list[str]:
        """A sentence for each call that no longer returns or raises what it did."""
        pairs = zip(self.cases, self.replay(), strict=False)
        return [change for case, outcome in pairs if (change := describe_change(case, outcome))]

    def assert_unchanged(self) -> None:
        __tracebackhide__ = True
        if changes := self.changes():
            lines = [f"{len(changes)} of {len(self.cases)} calls to {self.header.target} changed:"]
            advice = f"If that is meant, run `pytest-arbor capture --accept {self.header.target}`."
            pytest.fail("\n".join([*lines, *sorted(changes, key=len)[:_MOST_SHOWN], advice]), pytrace=False)


def is_alike(expected: Behaviour, found: Behaviour) -> bool:
    parts = (Part(each.shown, each.digest, each.floats) for each in (expected, found))
    return expected.raises == found.raises and (
        not expected.digest or is_same(next(parts), next(parts), Test.tolerance)
    )


def describe_change(case: Case, outcome: Outcome) -> str:
    call, found = f"{case.call:.{_LONGEST_SHOWN}}{'...' * (len(case.call) > _LONGEST_SHOWN)}", outcome.behaviour
    if outcome.problem:
        return f"{call}: {outcome.problem}"
    if is_alike(case, found):
        return ""
    old, new = (f"{'raises ' * bool(each.raises)}{each.shown or each.raises}" for each in (case, found))
    if old == new:
        return f"{call} differs further on in its result, in its arguments afterwards, or in what it prints"
    return f"{call}\n    before: {old}\n    now:    {new}"
