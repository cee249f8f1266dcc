"""One version's benchmarks and all that they need, to be laid over the code of another."""

import functools
import posixpath
from pathlib import Path

from ..workspace.git import GitError, git_records
from ..workspace.layout import TestFiles, is_test_module
from ..workspace.project import PYTEST_CONFIG_FILES, Project
from ..workspace.versions import Entry, list_files, read_entry, with_paths_from
from .discovery import holds_benchmarks


class BenchmarkFiles:
    def __init__(self, project: Project, version: str) -> None:
        self._project = project
        self.version = version
        self.files = list_files(project.top, version)
        self.modules = [path for path in self._mentions() if _holds_benchmarks(project.top, self.files[path])]

    @functools.cached_property
    def identity(self) -> frozenset[tuple[str, Entry]]:
        """Alike for versions that differ only in their code, their unit tests and their settings."""
        tests = self._test_files(self.version)
        return frozenset(
            (path, entry)
            for path, entry in self.files.items()
            if tests.surely_holds(path)
            and (path in self.modules or path.endswith("conftest.py") or not is_test_module(path))
        )

    def laid_over(self, version: str) -> str:
        tests = self._test_files(version)
        return with_paths_from(self._project.top, version, self.version, lambda path: is_test_or_setting(tests, path))

    def _test_files(self, other: str) -> TestFiles:
        project = self._project
        paths = {*self.files, *list_files(project.top, other)}
        return TestFiles(paths, self.modules, project.prefix, project.settings.benchmarks)

    def _mentions(self) -> list[str]:
        search = ("grep", "-z", "-l", "-F", "-e", "benchmark", "-e", "arbor", self.version, "--", "*.py")
        try:
            return [each.partition(":")[2] for each in git_records(self._project.top, *search)]
        except GitError as error:
            if error.stderr:  # Without a word, it has found nothing.
                raise
            return []


def is_test_or_setting(tests: TestFiles, path: str) -> bool:
    return tests.surely_holds(path) or posixpath.basename(path) in PYTEST_CONFIG_FILES


@functools.lru_cache(maxsize=4096)
def _holds_benchmarks(repository: Path, entry: Entry) -> bool:
    return holds_benchmarks(read_entry(repository, entry))
