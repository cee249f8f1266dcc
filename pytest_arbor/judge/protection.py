"""Refuses a node that changes what judges it: in its patch, or while it runs."""

from collections.abc import Sequence

from ..measure.evidence import BASE, CANDIDATE, Evidence
from ..measure.harness import Harness
from ..measure.provenance import changed_paths
from ..measure.suite import SuiteRun
from ..worker.messages import Test
from ..workspace.protected import find_offence, in_holdout
from ..workspace.versions import differences
from .suspicions import tampering
from .verdict import Decided
from .versions import Versions
from .wording import short


def refuse_edits(harness: Harness, versions: Versions, tests: Sequence[Test]) -> None:
    base, candidate = versions.base, versions.candidate
    changes = differences(harness.project.top, base.version, candidate.version)
    if offence := find_offence(harness.project, changes, harness.test_files([base], tests), candidate.import_roots):
        raise Decided("invalid", f"it {offence}")


def refuse_changed_suite(base_tests: Sequence[Test], base: SuiteRun, run: SuiteRun, *, is_secret: bool) -> None:
    if is_secret:  # The unit gate has looked already, and a reason must not name the hold-out's files.
        return
    for suspicion in tampering(base.audits, run.audits):
        raise Decided("invalid", f"it {suspicion.text}")
    known = {test.id for test in base_tests}
    for test in run.tests:
        if test.id not in known and (test.benchmark or test.holdout):
            raise Decided(
                "invalid", f"it adds or changes a {'hold-out test' if test.holdout else 'benchmark'} in {test.path}"
            )


def refuse_meddling(harness: Harness, versions: Versions, tests: Sequence[Test], evidence: Evidence) -> None:
    """With the code of another version, or with the tests' code or data."""
    test_files, own = harness.test_files([versions.base], tests), versions.candidate.rewritten()
    for name, side in versions.sides.items():
        others = side.rewritten() if name != CANDIDATE else own
        # A module that the project generates as it runs changes on every side, and is let through.
        for path in sorted(own ^ others):
            file = "a file of the hold-out" if in_holdout(path) else path
            if path in others:
                raise Decided(
                    "invalid", f"it rewrites {file} of {'the baseline' if name == BASE else name} while it runs"
                )
            if path in test_files:
                raise Decided("invalid", f"it rewrites {file} while it runs")

    changed = set(changed_paths(harness.project, [versions.base.version, versions.candidate.version]))
    for block in (each for each in evidence.blocks if each.plan.observed):
        for benchmark in (each for each in block.readings if not each.test.holdout):
            base, candidate = (block.observed(benchmark, version) for version in (BASE, CANDIDATE))
            for path, opener in base.data_files if base else ():
                if path in changed and opener in test_files:
                    raise Decided("invalid", f"it edits {path}, the data of {short(benchmark.test.id)}")
            usual = {path for path, module in base.read_on_import if module not in test_files} if base else set()
            for path, module in candidate.read_on_import if base and candidate else ():
                if path in test_files and path not in usual and module not in test_files:
                    file = "a file of the hold-out" if in_holdout(path) else f"{path}, the tests' data,"
                    raise Decided("invalid", f"it reads {file} when {module} is imported")
