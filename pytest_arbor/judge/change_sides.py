"""A change without a tree, and its two sides, which can be made to hold the same tests."""

import fnmatch
import posixpath
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ..measure.harness import Harness, Selection
from ..measure.proof import changed_paths
from ..result import Result
from ..worker.messages import Test
from ..workspace.project import PYTEST_CONFIG_FILES
from ..workspace.sides import Side
from ..workspace.versions import with_paths_from


@dataclass(frozen=True)
class Change:
    selection: Selection
    # What `--arbor-gate` names. Without it the base is HEAD, and there is no hold-out.
    ref: str | None = None
    patch: Path | None = None
    allowed: tuple[str, ...] = ()
    gain_required: bool = False

    def waivers_of(self, benchmark: str) -> list[str]:
        return [each for each in self.allowed if each in benchmark or fnmatch.fnmatchcase(benchmark, f"*{each}")]


class ChangeSides:
    """With nothing changed there is one side, which is both the base and the candidate."""

    def __init__(self, harness: Harness, result: Result, base: str) -> None:
        self.harness = harness
        self.own_versions = list(dict.fromkeys((base, result.candidate_tree)))
        result.measured_alone = len(self.own_versions) == 1
        self.both = harness.create_sides(result.base_commit, *self.own_versions)
        self.base, self.candidate = self.both[0], self.both[-1]
        own_build = harness.project.settings.build or harness.settings.build
        self.candidate.settings = msgspec.structs.replace(harness.settings, build=own_build)

    def switch_to(self, versions: list[str]) -> None:
        for side, version in zip(self.both, versions, strict=True):
            side.switch_to(version)

    def with_tests_of(self, source: Side, tests: list[Test]) -> list[str]:
        """Both sides' versions, each with the tests and pytest settings of `source`."""
        project = self.harness.project
        test_files = self.harness.test_files(self.both, tests)

        def judges(path: str) -> bool:
            return test_files.surely_holds(path) or posixpath.basename(path) in PYTEST_CONFIG_FILES

        original = self.own_versions[self.both.index(source)]
        return [with_paths_from(project.top, version, original, judges) for version in self.own_versions]

    def replaced_in_candidate(self, versions: list[str]) -> list[str]:
        return changed_paths(self.harness.project, [self.own_versions[-1], versions[-1]])
