"""What the comparisons of one command share: the selection, the cores and the display of progress."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import msgspec

from ..judge.benchmark_files import BenchmarkFiles
from ..judge.change_policy import ChangePolicy
from ..judge.pipeline import Case, judge
from ..judge.request import Options
from ..measure.cores import Cores
from ..measure.evidence import BASE, CANDIDATE
from ..measure.harness import Selection
from ..result import Progress, Result
from ..workspace.project import Project
from ..workspace.versions import version_of
from .commits import fork_point


@dataclass
class Session:
    project: Project
    selection: Selection
    options: Options
    cores: Cores
    _stage: str = ""
    _files: dict[str, BenchmarkFiles] = field(default_factory=dict)

    def announce(self, stage: str) -> None:
        self._stage = stage

    def report(self, progress: Progress) -> None:
        if self._stage:
            detail = ": ".join(filter(None, (progress.stage, progress.detail)))
            progress = msgspec.structs.replace(progress, stage=self._stage, detail=detail)
        self.options.on_progress(progress)

    def benchmark_files(self, commit: str) -> BenchmarkFiles:
        if commit not in self._files:
            self._files[commit] = BenchmarkFiles(self.project, version_of(self.project.top, commit))
        return self._files[commit]

    def newest(self, *commits: str) -> str:
        """Whose benchmarks come first: the last commit's, or those of a descendant among the others and HEAD."""
        newest = commits[-1]
        for later in (*commits[:-1], self.project.commit_of("HEAD")):
            if later != newest and fork_point(self.project, newest, later) == newest:
                newest = later
        return newest

    def compare(
        self,
        old: str,
        new: str,
        policy: ChangePolicy,
        *,
        newest: str | None = None,
        only: frozenset[str] = frozenset(),
        pythons: tuple[str, ...] = (),
    ) -> Result:
        """Judges two commits by the settings of the checkout. `newest` is the commit whose benchmarks come first."""
        project, newest = self.project, newest or self.newest(old, new)
        if self.benchmark_files(newest).identity == self.benchmark_files(new).identity:
            newest = new
        trees = {BASE: version_of(project.top, old), CANDIDATE: version_of(project.top, new)}
        settings = msgspec.structs.replace(project.settings, install=None) if pythons else project.settings
        case = Case(
            project,
            policy,
            trees,
            settings,
            self.selection,
            runs_unit_tests=policy.runs_unit_tests,
            newest=self.benchmark_files(newest),
            only=only,
            pythons=pythons,
        )
        result = Result(base_commit=old, candidate_tree=trees[CANDIDATE])
        result = judge(case, result, replace(self.options, on_progress=self.report), self.cores)
        if newest != new and result.comparisons:
            result.notes.append(f"The benchmarks of {newest[:10]} were used wherever they run on both sides.")
        return result


@contextlib.contextmanager
def open_session(project: Project, selection: Selection, options: Options) -> Iterator[Session]:
    with contextlib.closing(Cores(f"the history of {project.root}", options.on_progress)) as cores:
        yield Session(project, selection, options, cores)
