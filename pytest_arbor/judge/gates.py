"""The two gates' tests: the unit suite, and the hold-out."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NoReturn

from ..errors import NothingMeasured
from ..measure.evidence import BASE, CANDIDATE, Edition
from ..measure.harness import Harness, Scope
from ..measure.provenance import prove_origins
from ..measure.suite import WHOLE_PROJECT, SuiteRun, run_suite
from ..result import NotCompared, Progress, Result
from ..worker.kinds import HOLDOUT_FOLDERS
from ..worker.messages import Test
from ..workspace.later_holdout import count_marks, holdout_was_edited
from ..workspace.layout import is_test_module
from . import protection
from .base_runs import base_run
from .discovery import Discovery, files_used
from .retries import Retries
from .scopes import (
    NO_BENCHMARKS,
    FailingBase,
    NoBenchmarksOnBase,
    dev_scope,
    holdout_scope,
    import_failure,
    listed,
    require_named_tests,
)
from .verdict import Decided
from .versions import Versions
from .wording import and_more, sentence


class GateKeeper:
    """Where tests are protected, the base's judge. Otherwise the candidate may edit them, and must pass its own."""

    def __init__(self, harness: Harness, versions: Versions, result: Result, *, protects_tests: bool) -> None:
        self._harness, self._versions, self._result = harness, versions, result
        self._base, self._candidate = versions.base, versions.candidate
        self._protects_tests = protects_tests
        self.base_tests: list[Test] = []
        self.candidate_tests: list[Test] = []

    def pass_unit(self, *, run_tests: bool = True) -> None:
        self._versions.build(BASE)
        if self._protects_tests:
            self._pass_base_unit_suite()
        elif not self._pass_own_unit_suite("Unit tests" if run_tests else None):
            self._result.notes.append("Neither commit has a benchmark of its own, and no unit test was run.")
            return
        if run_tests:
            self._result.gates.unit = "passed"
        else:
            self._result.notes.append("The unit tests were not run, as --arbor-no-tests asks.")

    def _pass_base_unit_suite(self) -> None:
        harness, is_alone = self._harness, self._base is self._candidate
        base = self._run_on_base(dev_scope(harness, self._base), "Unit tests on the base", reuse=not is_alone)
        if base.errors:
            raise FailingBase(*import_failure(base.errors))
        for name, failure in base.failed.items():
            raise FailingBase(f"{name}{and_more(len(base.failed))} {failure.text}".rstrip("."), failure.details)
        discovery = Discovery(harness, self._base)
        if not (harness.selection.paths or discovery.may_have_benchmarks(base.tests)):
            raise NoBenchmarksOnBase(self._result.base_commit)
        self._name_found_files(base)
        if not is_alone:
            protection.refuse_edits(harness, self._versions, base.tests)
            self._versions.build(CANDIDATE)
            scope = discovery.scope_with(base.found)
            # New test modules run apart, where they can't reach into the tests that judge.
            added = [path for path in self._candidate.files.keys() - self._base.files.keys() if is_test_module(path)]
            self._pass_base_tests(replace(scope, ignored=added), base, "Unit tests")
            if added:
                self._pass_base_tests(
                    replace(scope, paths=added, more_paths=()), SuiteRun(audits=base.audits), "New tests"
                )

    def _pass_own_unit_suite(self, stage: str | None) -> bool:
        """With no `stage`, the suite must only load. False if it has no benchmark, and so was only loaded."""
        harness, base = self._harness, None
        if self._base is not self._candidate:
            self._versions.build(CANDIDATE)
            harness.on_progress(Progress("Collecting"))
            base = Discovery(harness, self._base).run_suite(None)
        discovery = Discovery(harness, self._candidate)
        run = discovery.run_suite(stage, base)
        base = base or run
        self._require_own_passed(discovery.scope_with(run.found), base, run, stage or "")
        tests = self.base_tests + self.candidate_tests
        self._versions.collect_later_benchmarks()
        has_benchmarks = discovery.may_have_benchmarks(tests)
        if not (has_benchmarks or self._versions.later_benchmarks):
            require_named_tests(harness, tests)
            cause = (
                f"No benchmark could be collected. On both sides, {import_failure(run.errors)[0]}" if run.errors else ""
            )
            raise NothingMeasured(cause or NO_BENCHMARKS)
        self._name_found_files(base, run)
        self._result.not_compared += [
            NotCompared(place, "This file of benchmarks imports on neither side.")
            for place in run.errors
            if harness.project.prefix + place in discovery.benchmark_files
        ]
        self._versions.find_edited_tests(tests)
        return has_benchmarks

    def _name_found_files(self, *runs: SuiteRun) -> None:
        if files := sorted({path for run in runs for path in files_used(run)}):
            self._result.notes.append(
                f"pytest collects no benchmark by default, so those in {listed(files)} were used."
            )

    def pass_holdout(self) -> None:
        harness, result = self._harness, self._result
        scope = holdout_scope(harness, self._base, self.base_tests)
        own_scope = None if self._protects_tests else holdout_scope(harness, self._candidate, self.candidate_tests)
        run = SuiteRun()
        if scope and self._protects_tests:
            base = self._run_on_base(scope, "Hold-out on the base", reuse=True)
            if base.errors or base.failed:
                failures = [*base.errors.values(), *(f"{name}\n{each.details}" for name, each in base.failed.items())]
                reason = "the hold-out fails on the base commit too, so it can't judge anything"
                raise Decided("inconclusive", reason, secret="\n".join(failures))
            run = self._pass_base_tests(scope, base, "Hold-out") if base.ended else run
        elif scope or own_scope:
            nothing = Scope([], holdout=True)
            run = self._pass_own_holdout(scope or nothing, own_scope or nothing)
            self._versions.find_edited_tests(self.base_tests + self.candidate_tests)
            result.not_compared += self._outdated_holdout_tests(scope, run) if scope else []
        tests = [test for test in (*self.base_tests, *self.candidate_tests) if test.holdout]
        has_benchmarks = any(test.benchmark for test in tests)
        # Under protection, the benchmarks have yet to pass.
        is_passed = run.passed or (has_benchmarks and not self._protects_tests)
        result.gates.holdout = "passed" if is_passed else "not_run" if has_benchmarks else "absent"
        result.notes += self._holdout_notes(tests)

    def _run_on_base(self, scope: Scope, stage: str, *, reuse: bool) -> SuiteRun:
        run = base_run(self._harness, self._base, scope, stage, reuse=reuse)
        self._result.test_seconds += run.seconds
        self.base_tests = _merged(self.base_tests, run.tests, scope)
        return run

    def _pass_base_tests(self, scope: Scope, base: SuiteRun, stage: str) -> SuiteRun:
        run = run_suite(self._harness, self._candidate, scope, stage, base.slowest or None)
        protection.refuse_changed_suite(self.base_tests, base, run, is_secret=scope.holdout)
        self._require_passed(scope, base, run, stage)
        return run

    def _pass_own_holdout(self, base_scope: Scope, scope: Scope) -> SuiteRun:
        actions = [partial(run_suite, self._harness, self._candidate, scope, "Hold-out")]
        if self._base is not self._candidate:
            actions.append(partial(run_suite, self._harness, self._base, base_scope, None))
        run, base = (self._harness.together(*actions) * 2)[:2]
        self._require_own_passed(scope, base, run, "Hold-out")
        return run

    def _require_own_passed(self, scope: Scope, base: SuiteRun, run: SuiteRun, stage: str) -> None:
        """The base's suite has only been collected, unless it is the candidate's."""
        base.learn_benchmarks_from(run)
        self.base_tests = _merged(self.base_tests, base.tests, scope)
        self.candidate_tests = _merged(self.candidate_tests, run.tests, scope)
        if base.errors:
            is_older = base.errors.keys() <= run.errors.keys()
            hint = " The fault is older than the change: is a dependency missing?" if is_older else ""
            cause = f"on the base, {import_failure(base.errors)[0]}{and_more(len(base.errors))}"
            self._result.notes.append(sentence(cause) + hint)
        if WHOLE_PROJECT in base.errors.keys() & run.errors.keys():
            suite = "hold-out" if scope.holdout else "suite"
            raise NothingMeasured(f"The {suite} loads on neither side: {import_failure(run.errors)[0]}")
        self._require_passed(scope, SuiteRun(base.tests, errors=base.errors), run, stage)

    def _require_passed(self, scope: Scope, base: SuiteRun, run: SuiteRun, stage: str) -> None:
        harness, result = self._harness, self._result
        result.test_seconds += run.seconds
        prove_origins(harness.project, [self._base, self._candidate], {self._candidate: run.audits})
        if errors := {place: text for place, text in run.errors.items() if place not in base.errors}:
            result.unbuildable = not scope.holdout
            self._reject(scope, *import_failure(errors), certain=True)
        retries = Retries(harness, (self._base, self._candidate), scope, base, stage)
        if problem := retries.find_problem(run):
            reason = f"{problem.tests[0]}{and_more(len(problem.tests))} {problem.failure.text}"
            self._reject(scope, reason, problem.failure.details, certain=problem.certain)
        if (excused := retries.excused) and not (scope.holdout and self._protects_tests):
            fail, are = ("fails", "is") if len(excused) == 1 else ("fail", "are")
            result.notes.append(f"{listed(excused)} {fail} on the base too, and {are} not held against the change.")

    def _reject(self, scope: Scope, reason: str, details: str, *, certain: bool) -> NoReturn:
        setattr(self._result.gates, "holdout" if scope.holdout else "unit", "failed" if certain else "not_run")
        if scope.holdout and self._protects_tests:
            secret = f"{reason}\n{details}"
            raise Decided(
                "overfit" if certain else "inconclusive",
                f"a hold-out test {'fails' if certain else 'is flaky'}",
                secret=secret,
            )
        if certain:
            raise Decided("failed", reason, details)
        raise Decided("inconclusive", f"a flaky test or the machine may be to blame: {reason}", details)

    def _outdated_holdout_tests(self, scope: Scope, own: SuiteRun) -> Iterator[NotCompared]:
        """The base's hold-out tests that fail on a candidate that has edited tests."""
        ids = [test.id for test in self.base_tests if test.holdout and not test.benchmark]
        if not (ids and self._versions.edited_tests):
            return
        run = run_suite(self._harness, self._versions.side(Edition.BASE, CANDIDATE), scope, "The base's hold-out")
        self._result.test_seconds += run.seconds
        failed, passed = run.failed, own.passed
        for name in (each for each in ids if each in failed or each not in run.ended):
            fate = "its own version passes" if name in passed else "the change removes or skips it"
            how = failed[name].text if name in failed else "does not load"
            yield NotCompared(name, f"The base's version of this hold-out test {how}, and {fate}.")

    def _holdout_notes(self, tests: list[Test]) -> Iterator[str]:
        """Why a hold-out that the user may count on did not judge. No note names a test."""
        project, selection = self._harness.project, self._harness.selection
        advice = "`pytest-arbor recheck` moves the tree onto HEAD."
        if tests and self._result.gates.holdout == "absent":
            yield "Every test of the hold-out was skipped."
        elif not self._protects_tests:
            for name in HOLDOUT_FOLDERS if not tests and (selection.paths or selection.arguments) else ():
                if any((self._candidate.root / name).rglob("test*.py")):
                    yield f"The selection leaves out the hold-out in {name}/."
        elif not tests and count_marks(project):
            yield (
                "Your checkout marks hold-out tests, but pytest collects none on the base commit. "
                f"They must be committed there, and lie within `testpaths`. {advice}"
            )
        elif tests and holdout_was_edited(project, self._base.version):
            yield f"The hold-out of the base commit judged, and your checkout's differs from it. {advice}"


def _merged(known: list[Test], found: list[Test], scope: Scope) -> list[Test]:
    """The dev scope also finds marked hold-out tests, which the hold-out's own scope then finds again."""
    return [test for test in known if not test.holdout] + [t for t in found if t.holdout] if scope.holdout else found
