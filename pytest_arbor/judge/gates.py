"""The two gates for a version that must not change what judges it: a node, or a harvest."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

from ..errors import MachineFault, NothingMeasured
from ..measure.engine import Goal
from ..measure.harness import Harness
from ..measure.proof import prove_origins
from ..measure.suite import SuiteRun, run_suite
from ..measure.worker import blames_the_machine
from ..result import Result
from ..worker.messages import Test
from ..workspace.later_holdout import count_marks, holdout_was_edited
from ..workspace.layout import TestFiles, is_test_module
from ..workspace.protected import find_offence
from ..workspace.sides import Side
from ..workspace.versions import differences
from .conduct import ALL_SKIPPED, Decided, dev_scope, holdout_scope, import_failure
from .suites import base_run, describe_ending, find_problem
from .suspicions import tampering
from .trial import Trial, run_trial
from .wording import and_more

HOLDOUT_LOG = "holdout.log"
MAX_LOG_BYTES = 4 << 20


class FailingBase(NothingMeasured):
    def __init__(self, cause: str, details: str) -> None:
        super().__init__(f"The base commit is refused, because {cause}. Commit a fix, and start the tree there.")
        self.cause = cause
        self.details = details


class Gates:
    def __init__(self, harness: Harness, base: Side, result: Result, *, reuse: bool = True) -> None:
        self._harness = harness
        self._base = base
        self._result = result
        self._scope = dev_scope(harness, base)
        self.base_tests, seconds = base_run(harness, base, self._scope, "Unit tests on the base", reuse=reuse)
        result.test_seconds += seconds

    def refuse_failing_base(self) -> None:
        run = self.base_tests
        if blames_the_machine(run.stopped):
            raise MachineFault(f"A worker for the base commit {run.stopped}.")
        if run.errors:
            raise FailingBase(*import_failure(run))
        if failed := run.failed:
            cause = f"{failed[0].id}{and_more(len(failed))} {describe_ending(run, failed[0])}"
            raise FailingBase(cause.rstrip("."), failed[0].details)

    def test_files(self) -> TestFiles:
        return self._harness.test_files([self._base], self.base_tests.tests)

    def refuse_protected_changes(self, candidate: Side) -> None:
        project = self._harness.project
        changes = differences(project.top, self._base.version, candidate.version)
        if offence := find_offence(project, changes, self.test_files(), candidate.import_roots):
            raise Decided("invalid", f"it {offence}")

    def pass_unit(self, candidate: Side) -> None:
        harness, result, base = self._harness, self._result, self.base_tests
        # New test modules run apart, where they can't reach into the tests that judge.
        added = [path for path in candidate.files.keys() - self._base.files.keys() if is_test_module(path)]
        scope = replace(self._scope, ignored=added)
        run = run_suite(harness, candidate, scope, "Unit tests", base.slowest)
        if run.errors:  # Once more, in case it was the machine.
            run = run_suite(harness, candidate, scope, "Unit tests", base.slowest)
        result.test_seconds += run.seconds
        prove_origins(harness.project, [self._base, candidate], {candidate: run.audits})
        for suspicion in tampering(base.audits, run.audits):
            raise Decided("invalid", f"it {suspicion.text}")
        if run.errors and run.errors.keys() != base.errors.keys():
            result.gates.unit, result.unbuildable = "failed", True
            raise Decided("failed", *import_failure(run))
        if problem := find_problem(harness, (self._base, candidate), scope, base, run, "Unit tests"):
            reason = f"{problem.test}{and_more(problem.count)} {problem.cause}"
            if not problem.certain:
                raise Decided("inconclusive", f"a flaky test or the machine may be to blame: {reason}", problem.details)
            result.gates.unit = "failed"
            raise Decided("failed", reason, problem.details)
        self._pass_new_tests(run)
        if added:
            self._pass_new_tests(
                run_suite(harness, candidate, replace(self._scope, paths=added, more_paths=()), "New tests")
            )
        result.gates.unit = "passed"

    def _pass_new_tests(self, run: SuiteRun) -> None:
        known = {test.id for test in self.base_tests.tests}
        for test in run.tests:
            if test.id not in known and (test.benchmark or test.holdout):
                raise Decided(
                    "invalid",
                    f"it adds or changes a {'hold-out test' if test.holdout else 'benchmark'} in {test.path}",
                )
        if run.errors.keys() - self.base_tests.errors.keys():
            self._result.gates.unit = "failed"
            raise Decided("failed", *import_failure(run))
        for ended in run.failed:
            if ended.id not in known:
                self._result.gates.unit = "failed"
                raise Decided("failed", f"its new test {ended.id} {describe_ending(run, ended)}", ended.details)

    def pass_holdout_tests(self, candidate: Side) -> list[Test]:
        """Returns the hold-out's benchmarks."""
        harness, result = self._harness, self._result
        scope = holdout_scope(harness, self._base, self.base_tests.tests)
        base, seconds = base_run(harness, self._base, scope, "Hold-out on the base") if scope else (SuiteRun(), 0.0)
        if base.errors or base.failed:
            self.log(
                "on the base",
                "\n".join((*base.errors.values(), *(f"{e.id}\n{e.details}" for e in base.failed))),
            )
            raise Decided("inconclusive", "the hold-out fails on the base commit too, so it can't judge anything")
        tests = [test for test in base.tests if test.holdout]
        benchmarks, run = [test for test in tests if test.benchmark], SuiteRun()
        if scope and len(tests) > len(benchmarks):
            run = run_suite(harness, candidate, scope, "Hold-out", base.slowest)
            result.test_seconds += seconds + run.seconds
            prove_origins(harness.project, [self._base, candidate], {candidate: run.audits})
            if problem := find_problem(harness, (self._base, candidate), scope, base, run, "Hold-out"):
                evidence = "\n".join((f"{problem.test} {problem.cause}", problem.details, *run.errors.values()))
                if not problem.certain:
                    self.log("is flaky", evidence)
                    raise Decided("inconclusive", "a hold-out test is flaky")
                self.fail_holdout("a hold-out test fails", evidence)
        result.gates.holdout = "passed" if run.passed else "not_run" if benchmarks else "absent"
        result.notes += self._holdout_notes(tests)
        return benchmarks

    def _holdout_notes(self, tests: list[Test]) -> Iterator[str]:
        """Why a hold-out that the user may count on did not judge. No note names a test."""
        project, advice = self._harness.project, "`pytest-arbor init --new-round` starts from HEAD."
        if tests and self._result.gates.holdout == "absent":
            yield ALL_SKIPPED
        elif not tests and count_marks(project):
            yield (
                "Your checkout marks hold-out tests, but pytest collects none on the base commit. "
                f"They must be committed there, and lie within `testpaths`. {advice}"
            )
        elif tests and holdout_was_edited(project, self._base.version):
            yield f"The hold-out of the base commit judged, and your checkout's differs from it. {advice}"

    def try_holdout_benchmarks(self, candidate: Side, tests: list[Test]) -> None:
        """Where their figures decide nothing, their assertions still do."""
        if tests:
            self._harness.budget = None  # This is testing, which a spent budget must not skip.
            self.holdout_trial([self._base, candidate], "the base", tests, Goal("Trying the hold-out", once=True))

    def holdout_trial(self, sides: list[Side], other_name: str, tests: list[Test], goal: Goal) -> Trial:
        trial, gates = run_trial(self._harness, sides, tests, goal), self._result.gates
        for series in trial.failed:
            others, own = (series.failure_on(side) for side in sides)
            if others and not others.skipped:
                self.log(f"on {other_name}", f"{series.test.id} {others}\n{others.details}")
                gates.holdout = "not_run"
                raise Decided("inconclusive", f"a hold-out benchmark fails on {other_name} too")
            if own and not (others and own.skipped):
                self.fail_holdout("a hold-out benchmark fails", f"{series.test.id} {own}\n{own.details}")
        if gates.holdout != "passed":
            gates.holdout = "passed" if trial.measurement.comparable else "absent"
        return trial

    def fail_holdout(self, kind: str, evidence: str) -> NoReturn:
        """`kind` is all that the result says. The evidence is for a person alone."""
        self.log(kind, evidence)
        if blames_the_machine(evidence.partition("\n")[0]):
            self._result.gates.holdout = "not_run"
            raise MachineFault("a worker for the hold-out was killed, or ran out of disk or memory")
        self._result.gates.holdout = "failed"
        raise Decided("overfit", kind)

    def log(self, kind: str, evidence: str) -> None:
        path = self._harness.project.state_dir / HOLDOUT_LOG
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and path.stat().st_size > MAX_LOG_BYTES:
            path.replace(path.with_suffix(".old"))
        with path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(
                f"== {time.strftime('%Y-%m-%d %H:%M:%S')} {self._result.node or 'harvest'}: {kind}\n{evidence}\n\n"
            )
