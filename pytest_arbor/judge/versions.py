"""The versions of one judgement, built and on disk, and the editions of the benchmarks that they are given."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import msgspec

from ..errors import NothingMeasured
from ..measure.evidence import BASE, CANDIDATE, WIRED, Benchmark, Edition, Evidence
from ..measure.harness import Harness
from ..measure.provenance import changed_paths
from ..result import Progress, Result
from ..worker.messages import Test
from ..workspace.environments import share_native_files
from ..workspace.layout import is_native_source
from ..workspace.pins import differing_pins
from ..workspace.sides import BuildFailed, Side
from ..workspace.tripwires import Edits, read_edits
from ..workspace.versions import with_paths_from
from .benchmark_files import BenchmarkFiles, is_test_or_setting
from .discovery import Discovery
from .verdict import Decided


class Versions:
    """With no candidate, the base is measured alone, and stands in for it."""

    def __init__(
        self,
        harness: Harness,
        trees: Mapping[str, str],
        result: Result,
        *,
        sealed: bool,
        newest: BenchmarkFiles | None = None,
        pythons: Sequence[str] = (),
    ) -> None:
        self._harness, self._trees, self._result, self._sealed = harness, trees, result, sealed
        names = [name for name in (BASE, CANDIDATE) if name in trees]
        self.sides = dict(
            zip(names, harness.create_sides(result.base_commit, *map(trees.__getitem__, names)), strict=True)
        )
        self.base, self.candidate = self.sides[BASE], self.sides[names[-1]]
        for side, python in zip(self.sides.values(), pythons, strict=False):
            side.interpreter = python
        own, usual = harness.project.settings, harness.settings
        self.candidate.settings = msgspec.structs.replace(
            usual, build=own.build or usual.build, install=None if pythons else own.install or usual.install
        )
        # Now, since an installer may rewrite a lock file.
        self.base.changed_pins, self.candidate.changed_pins = pins = differing_pins(
            self.base.top, self.candidate.top, {*self.base.files, *self.candidate.files}, harness.project.prefix
        )
        harness.logs_imports = any(pins)
        self._variants: dict[tuple[Side, str], Side] = {}
        self._wired: dict[Side, Side] = {}
        self._edits: dict[tuple[str, ...], Edits | None] = {}
        self._benchmarks: dict[tuple[str, Edition], Benchmark] = {}
        # What differs between the base and the candidate: tests and their settings, and all else.
        self.edited_tests: list[str] = []
        self.changed_sources: list[str] = []
        self._with_base_tests, self._with_candidate_tests = self.candidate.version, self.base.version
        self._newest = newest
        self._with_later_tests: dict[str, str] = {}
        self.later_benchmarks: list[Test] = []

    def build(self, name: str) -> None:
        side = self.sides[name]
        try:
            if side.settings.install:
                self._harness.on_progress(Progress("Installing"))
                side.install()
                share_native_files([each.environment for each in self.sides.values() if each.environment])
            if side.settings.build:
                self._harness.on_progress(Progress("Building"))
                self._build_in_place(side)
        except BuildFailed as failure:
            if name == CANDIDATE:
                self._result.gates.unit, self._result.unbuildable = "failed", True
                raise Decided("failed", f"it does not build: {failure}", failure.output) from None
            raise NothingMeasured(
                f"On {'the base commit' if name == BASE else name}, {failure}:\n{failure.output}"
            ) from None
        if self._sealed:
            side.seal()

    def _build_in_place(self, side: Side) -> None:
        try:
            side.build()
        except BuildFailed:
            if not may_run_unbuilt(side.files, self.candidate.files):
                raise
            self._result.notes.append(
                "The build command fails on the base, which has no native source and so ran unbuilt."
            )

    def edits(self) -> Edits | None:
        """None where the sides may differ in more than the changed files: by what is built from them, or installed."""
        sides, paths = (self.base, self.candidate), tuple(self.changed_sources)
        is_made = any(side.settings.build or side.settings.install or side.changed_pins for side in sides)
        if is_made or self.base is self.candidate or self.base.python != self.candidate.python:
            return None
        if paths not in self._edits:
            self._edits[paths] = read_edits(self.base.top, self.candidate.top, paths)
        return self._edits[paths]

    def side(self, edition: Edition, name: str) -> Side:
        if name == WIRED:
            plain = self.side(edition, CANDIDATE)
            if plain not in self._wired:
                self._wired[plain] = plain.variant(plain.version)
                self._wired[plain].wired_for = self.edits()
            return self._wired[plain]
        if name not in self.sides:  # Only now, since a candidate that fails its tests never meets them.
            [self.sides[name]] = self._harness.create_sides(self._result.base_commit, self._trees[name])
            self.build(name)
        side = self.sides[name]
        exchanged = {
            (Edition.BASE, CANDIDATE): self._with_base_tests,
            (Edition.CANDIDATE, BASE): self._with_candidate_tests,
            **{(Edition.LATER, each): tree for each, tree in self._with_later_tests.items()},
        }
        tree = exchanged.get((edition, name), side.version)
        if tree != side.version and (side, tree) not in self._variants:
            self._variants[side, tree] = side.variant(tree)
        return self._variants.get((side, tree), side)

    def collect_later_benchmarks(self) -> None:
        """The newest ones, unless they are the candidate's own."""
        if self._newest and self._newest.version != self.candidate.version:
            self._with_later_tests = {name: self._newest.laid_over(side.version) for name, side in self.sides.items()}
            run = Discovery(self._harness, self.side(Edition.LATER, CANDIDATE)).run_suite(None)
            self.later_benchmarks = [test for test in run.tests if test.benchmark]

    def find_edited_tests(self, tests: Sequence[Test]) -> None:
        project, base, candidate = self._harness.project, self.base.version, self.candidate.version
        judges = partial(is_test_or_setting, self._harness.test_files((self.base, self.candidate), tests))
        changed = changed_paths(project, [base, candidate])
        self.edited_tests = list(filter(judges, changed))
        # Under `install`, a pin makes the sides differ, even one in a file of pytest's settings.
        pinning = {pin.file for side in self.sides.values() if side.environment for pin in side.changed_pins}
        self.changed_sources = [path for path in changed if not judges(path) or path in pinning]
        if self.base.interpreter != self.candidate.interpreter:
            self.changed_sources.append(self.candidate.python)
        if self.edited_tests:
            self._with_base_tests = with_paths_from(project.top, candidate, base, judges)
            self._with_candidate_tests = with_paths_from(project.top, base, candidate, judges)

    def benchmarks(
        self, base_tests: Sequence[Test], candidate_tests: Sequence[Test], evidence: Evidence | None = None
    ) -> tuple[Benchmark, ...]:
        """Every edition of each benchmark, in the order in which they are to be tried."""
        old = {test.id: test for test in base_tests if test.benchmark}
        wanted = [(test, Edition.BASE) for test in old.values()]
        for test in (each for each in candidate_tests if each.benchmark):
            if test.id not in old:
                wanted.append((test, Edition.CANDIDATE))
            elif self.edited_tests:
                # With the base's threshold, which a change can't loosen by altering an API either.
                test = replace(test, threshold=old[test.id].threshold)
                wanted += [(test, Edition.CANDIDATE), (test, Edition.EACH_ITS_OWN)]
        wanted += [(test, Edition.LATER) for test in self.later_benchmarks]
        # Evidence is filed under these very objects.
        found = [self._benchmarks.setdefault((test.id, each), Benchmark(test, each)) for test, each in wanted]
        return tuple(_newest_that_run(found, evidence or Evidence()) if self._newest else found)


def may_run_unbuilt(files: Iterable[str], newer_files: Iterable[str]) -> bool:
    """A change may bring the project's first native code, and the command that builds it."""
    return not any(map(is_native_source, files)) and any(map(is_native_source, newer_files))


def _newest_that_run(benchmarks: Sequence[Benchmark], evidence: Evidence) -> Iterator[Benchmark]:
    """For each id, its newest edition that has not failed. After those, the ones that a gate would choose among."""
    editions: dict[str, dict[Edition, Benchmark]] = defaultdict(dict)
    for benchmark in benchmarks:
        editions[benchmark.test.id][benchmark.edition] = benchmark
    for options in editions.values():
        newer = [options[each] for each in (Edition.LATER, Edition.CANDIDATE) if each in options]
        own = [each for each in options.values() if each.edition is not Edition.LATER]
        yield from [each for each in newer if evidence.of(each).is_comparable][:1] or own or newer
