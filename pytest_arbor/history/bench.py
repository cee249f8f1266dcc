"""Builds commits and runs their blocks. A commit is built once, however many comparisons it is in."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ..judge.discovery import Discovery
from ..judge.scopes import import_failure
from ..judge.versions import may_run_unbuilt
from ..judge.wording import sentence
from ..measure.evidence import Block, BlockPlan
from ..measure.harness import Harness, open_harness
from ..measure.outside_use import refuse_outside_use
from ..measure.provenance import prove_origins
from ..measure.runner import ProcessRunner
from ..result import Progress
from ..worker.messages import Test
from ..workspace.environments import share_native_files
from ..workspace.sides import BuildFailed, Side
from ..workspace.versions import version_of
from .session import Session
from .survey import Source

# As many commits stay on the disk, beside those being measured.
MOST_KEPT = 8


@dataclass
class _Built:
    side: Side
    problem: str = ""
    # With the tests of other commits, by version.
    variants: dict[str, Side] = field(default_factory=dict)


class ProcessBench:
    def __init__(self, session: Session, harness: Harness, newest: Sequence[str]) -> None:
        """The benchmarks of the `newest` commits are tried before those of the commits being measured."""
        self._session, self._harness, self._newest = session, harness, newest
        self.settings = harness.settings
        self.announce = session.announce
        # The one that was needed last comes last.
        self._built: dict[str, _Built] = {}
        self._sources: dict[object, Source] = {}
        self._own: dict[tuple[Source, ...], Source] = {}
        # Why a commit's benchmarks did not load.
        self.load_errors: dict[str, str] = {}

    def prepare(self, commits: Sequence[str]) -> dict[str, str]:
        for commit in [each for each in self._built if each not in commits][:-MOST_KEPT]:
            old = self._built.pop(commit)
            for side in (old.side, *old.variants.values()):
                side.remove()
        return {commit: problem for commit in commits if (problem := self._build(commit).problem)}

    def sources(self, commits: Sequence[str]) -> Iterator[Source]:
        found: list[Source] = []
        for commit in dict.fromkeys((*self._newest, *reversed(commits))):
            if (source := self._source(commit)) and source.tests and source not in found:
                found.append(source)
                yield source
        if len(found) > 1:
            tests = {test.id: test for source in reversed(found) for test in source.tests}
            yield self._own.setdefault(tuple(found), Source(None, tuple(tests.values())))

    def runner(self, source: Source, commits: Mapping[str, str]) -> ProcessRunner:
        sides = {name: self._with_tests(commit, source) for name, commit in commits.items()}
        if environments := [side.environment for side in sides.values() if side.environment]:
            share_native_files(environments)
        return _CheckedRunner(self._harness, sides)

    def _build(self, commit: str) -> _Built:
        if not (built := self._built.pop(commit, None)):
            self._harness.on_progress(Progress("Preparing"))
            [side] = self._harness.create_sides(commit, version_of(self._harness.project.top, commit))
            built = _Built(side)
            try:
                side.install()
                self._build_in_place(side)
            except BuildFailed as failure:
                built.problem = sentence(str(failure))
                self.load_errors[commit] = f"{failure}:\n{failure.output}"
        self._built[commit] = built
        return built

    def _build_in_place(self, side: Side) -> None:
        try:
            side.build()
        except BuildFailed:
            if not may_run_unbuilt(side.files, self._session.benchmark_files(self._newest[0]).files):
                raise

    def _source(self, commit: str) -> Source | None:
        files = self._session.benchmark_files(commit)
        if known := self._sources.get(files.identity) or self._sources.get(commit):
            return known
        if (built := self._build(commit)).problem:
            return None
        self._harness.on_progress(Progress("Collecting"))
        run = Discovery(self._harness, built.side).run_suite(None)
        source = Source(commit, tuple(filter(_is_measured, run.tests)))
        prefix = self._harness.project.prefix
        # The commit's code may be to blame, so the next commit with the same files is asked too.
        if errors := {at: text for at, text in run.errors.items() if prefix + at in files.modules or not run.tests}:
            self.load_errors[commit] = import_failure(errors)[0]
        self._sources[commit if errors else files.identity] = source
        return source

    def _with_tests(self, commit: str, source: Source) -> Side:
        built = self._build(commit)
        if not source.commit:
            return built.side
        version = self._session.benchmark_files(source.commit).laid_over(built.side.version)
        if version != built.side.version and version not in built.variants:
            built.variants[version] = built.side.variant(version)
        return built.variants.get(version, built.side)


def _is_measured(test: Test) -> bool:
    return test.benchmark and not test.holdout


class _CheckedRunner(ProcessRunner):
    """Gives no block without the proof that each commit ran its own code."""

    def __init__(self, harness: Harness, sides: Mapping[str, Side]) -> None:
        super().__init__(harness, lambda _, name: sides[name])
        self._sides = sides

    def run(self, plans: Sequence[BlockPlan], budget_ends: float, cap_ends: float) -> list[Block]:
        blocks, project = super().run(plans, budget_ends, cap_ends), self._harness.project
        for block in (each for each in blocks if each.plan.observed):
            for pair in pairwise(self._sides):
                sides = [self._sides[name] for name in pair]
                prove_origins(project, sides, {self._sides[name]: block.audits.get(name, []) for name in pair})
                seen = ((each.test.id, block.observed(each, name)) for each in block.readings for name in pair)
                refuse_outside_use(project, sides, [(name, observed) for name, observed in seen if observed])
        return blocks


@contextlib.contextmanager
def open_bench(session: Session, newest: Sequence[str]) -> Iterator[ProcessBench]:
    project = session.project
    with open_harness(project, project.settings, session.selection, session.report, session.cores) as harness:
        yield ProcessBench(session, harness, newest)
