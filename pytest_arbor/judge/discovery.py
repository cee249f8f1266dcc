"""Finds a side's benchmarks, before any test runs, also where pytest does not collect them by default."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ..measure.harness import Harness, Scope
from ..measure.suite import SuiteRun, run_suite
from ..worker.messages import Test
from ..workspace.asv_suites import asv_suites
from ..workspace.protected import in_holdout
from ..workspace.sides import Side
from .scopes import dev_scope, is_within

_MENTION = re.compile(rb"benchmark|\barbor\b")
# Also a project's own fixture around one of the two, such as `aio_benchmark`.
_FIXTURE = re.compile(r"\w*benchmark\w*|arbor")
_TEST_NAME = re.compile(r"test|bench|perf|time")
_ASKING_BY_NAME = re.compile(rb"""getfixturevalue.*["'](benchmark|arbor)["']""", re.DOTALL)


class Discovery:
    """Reads the side's files without importing them, since importing a script would run it."""

    def __init__(self, harness: Harness, side: Side) -> None:
        self._harness, self._side = harness, side
        self._scope = dev_scope(harness, side)
        self._asv = asv_suites(harness.project, side.version)

    def run_suite(self, stage: str | None, base: SuiteRun | None = None) -> SuiteRun:
        """The dev suite, with the files that hold benchmarks if pytest collects none, or collected none on the `base`.

        With no `stage` it is only collected. So it is if neither side can have a benchmark.
        """
        run = self._search(stage, base)
        if not stage:
            self._find_late_benchmarks(run)
        if not _has_dev_benchmark(run.tests):
            run.errors |= self._asv.problems
        return run

    def _search(self, stage: str | None, base: SuiteRun | None) -> SuiteRun:
        harness, side = self._harness, self._side
        if not (base and base.found):
            run = run_suite(harness, side, self._scope, stage, only_if=_has_dev_benchmark)
            if _has_dev_benchmark(run.tests) or not (self._unseen_files or stage):
                return run

        def is_worth_it(tests: list[Test]) -> bool:
            return self.may_have_benchmarks([*tests, *(base.tests if base else ())])

        run = run_suite(harness, side, self.scope_with(self._unseen_files), stage, only_if=is_worth_it)
        run.found = self._unseen_files
        return run

    def scope_with(self, files: Sequence[str]) -> Scope:
        return replace(self._scope, more_paths=[*self._scope.more_paths, *files])

    def may_have_benchmarks(self, tests: Iterable[Test]) -> bool:
        """Those of the hold-out's folder, and those that ask for the fixture by name, show only later."""
        return any(test.benchmark for test in tests) or bool(
            self._asking_by_name or any(map(in_holdout, self.benchmark_files))
        )

    def _find_late_benchmarks(self, run: SuiteRun) -> None:
        """Runs the few tests that may ask for the fixture by name."""
        modules = {test.path for test in run.tests}
        places = [path if path in modules else posixpath.dirname(path) or "." for path in self._asking_by_name]
        tests = [test for test in run.tests if any(is_within(test.path, place) for place in places)]
        if tests := [test for test in tests if not (test.benchmark or test.holdout)]:
            scope = Scope(sorted({test.path for test in tests}), only=[test.id for test in tests])
            run.learn_benchmarks_from(run_suite(self._harness, self._side, scope, "Looking for benchmarks"))

    @cached_property
    def _unseen_files(self) -> list[str]:
        selected = self._scope.paths or [self._harness.project.prefix or "."]
        files = (path for path in self.benchmark_files if not in_holdout(path) and path not in self._scope.more_paths)
        return [path for path in files if any(is_within(path, each) for each in selected)]

    @cached_property
    def benchmark_files(self) -> list[str]:
        modules = ((path, source) for path, source in self._sources if posixpath.basename(path) != "conftest.py")
        found = [path for path, source in modules if holds_benchmarks(source)]
        return sorted({*found, *(path for path in self._asv.modules if not in_holdout(path))})

    @cached_property
    def _asking_by_name(self) -> list[str]:
        return [path for path, source in self._sources if _ASKING_BY_NAME.search(source)]

    @cached_property
    def _sources(self) -> list[tuple[str, bytes]]:
        files = ((path, self._side.top / path) for path in sorted(self._side.files) if path.endswith(".py"))
        sources = ((path, file.read_bytes()) for path, file in files if file.is_file())
        return [(path, source) for path, source in sources if _MENTION.search(source)]


def holds_benchmarks(source: bytes) -> bool:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError, ValueError, RecursionError:
        return False
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    tests = [function for function in functions if _TEST_NAME.match(function.name)]
    is_marked = any(isinstance(node, ast.Attribute) and ast.unparse(node).endswith("mark.benchmark") for node in nodes)
    return bool(tests) and (
        is_marked or any(map(_FIXTURE.fullmatch, _parameters(tests))) or bool(_ASKING_BY_NAME.search(source))
    )


def _parameters(functions: Iterable[ast.FunctionDef | ast.AsyncFunctionDef]) -> Iterator[str]:
    return (each.arg for function in functions for each in (*function.args.args, *function.args.kwonlyargs))


def files_used(run: SuiteRun) -> list[str]:
    """Those of the files that were searched for in which pytest then found a benchmark."""
    holders = {test.path for test in run.tests if test.benchmark}
    return [path for path in run.found if path in holders]


def _has_dev_benchmark(tests: list[Test]) -> bool:
    return any(test.benchmark and not test.holdout for test in tests)
