"""The two gates for a change that may edit its tests. Only the candidate's own version failing is a failure."""

from ..measure.proof import prove_origins
from ..measure.suite import SuiteRun, run_suite
from ..result import NotCompared, Result
from ..worker.kinds import HOLDOUT_FOLDERS
from ..worker.messages import Test
from .change_sides import ChangeSides
from .conduct import ALL_SKIPPED, Decided, dev_scope, holdout_scope, import_failure
from .suites import describe_ending
from .wording import and_more, sentence


def pass_unit_gate(sides: ChangeSides, result: Result) -> tuple[list[Test], list[Test]]:
    """Returns the base's tests and the candidate's."""
    harness = sides.harness
    actions = [lambda: run_suite(harness, sides.candidate, dev_scope(harness, sides.candidate), "Unit tests")]
    if not result.measured_alone:
        actions.append(lambda: run_suite(harness, sides.base, dev_scope(harness, sides.base), None))
    runs = harness.together(*actions)
    if runs[-1].errors and not result.measured_alone:
        on_both = runs[0].errors.keys() == runs[-1].errors.keys()
        hint = " The fault is older than the change: is a dependency missing?" if on_both else ""
        result.notes.append(sentence(f"on the base, {import_failure(runs[-1])[0]}") + hint)
    _require_passed(sides, result, runs[0], "unit")
    runs[-1].learn_benchmarks_from(runs[0])
    return runs[-1].tests, runs[0].tests


def pass_holdout_tests(
    sides: ChangeSides, result: Result, old_tests: list[Test], new_tests: list[Test]
) -> tuple[list[Test], list[Test]]:
    """Returns both lists of tests with the hold-out's added."""
    harness = sides.harness
    old_scope = holdout_scope(harness, sides.base, old_tests)
    new_scope = holdout_scope(harness, sides.candidate, new_tests)
    old = new = run_suite(harness, sides.candidate, new_scope, "Hold-out") if new_scope else SuiteRun()
    _require_passed(sides, result, new, "holdout")
    versions = sides.with_tests_of(sides.base, old_tests + new_tests + new.tests)
    if versions != sides.own_versions:
        old = run_suite(harness, sides.base, old_scope, None) if old_scope else SuiteRun()
        old.learn_benchmarks_from(new)
        if old_scope and (wanted := [test.id for test in old.tests if test.holdout and not test.benchmark]):
            sides.switch_to(versions)
            run = run_suite(harness, sides.candidate, old_scope, "The base's hold-out")
            result.test_seconds += run.seconds
            result.not_compared += _outdated(wanted, run, new)
    if not any(test.holdout for test in (*old.tests, *new.tests)):
        result.gates.holdout = "absent"
        if harness.selection.paths or harness.selection.arguments:
            unselected = [name for name in HOLDOUT_FOLDERS if any((sides.candidate.root / name).rglob("test*.py"))]
            result.notes += [f"The selection leaves out the hold-out in {name}/." for name in unselected]
    elif new.ended and not new.passed and not any(test.holdout and test.benchmark for test in new.tests):
        result.gates.holdout = "absent"
        result.notes.append(ALL_SKIPPED)
    return _merged(old_tests, old.tests), _merged(new_tests, new.tests)


def _outdated(ids: list[str], run: SuiteRun, own: SuiteRun) -> list[NotCompared]:
    """The base's hold-out tests that failed in `run`, which was on the candidate."""
    found, passed = [], own.passed
    for name in ids:
        ended = run.ended.get(name)
        if ended is None or ended.outcome == "failed":
            fate = "its own version passes" if name in passed else "the change removes or skips it"
            cause = ended.cause if ended else "it does not load"
            found.append(NotCompared(name, f"The base's version of this hold-out test fails ({cause}), and {fate}."))
    return found


def _require_passed(sides: ChangeSides, result: Result, run: SuiteRun, gate: str) -> None:
    result.test_seconds += run.seconds
    prove_origins(sides.harness.project, sides.both, {sides.candidate: run.audits})
    setattr(result.gates, gate, "failed")
    if run.errors:
        result.unbuildable = gate == "unit"
        raise Decided("failed", *import_failure(run))
    if failed := run.failed:
        reason = f"the test {failed[0].id}{and_more(len(failed))} {describe_ending(run, failed[0])}"
        raise Decided("failed", reason, failed[0].details)
    if run.stopped:
        raise Decided("failed", f"the tests {run.stopped}", run.stopped_details)
    setattr(result.gates, gate, "passed")


def _merged(dev: list[Test], holdout: list[Test]) -> list[Test]:
    return [test for test in dev if not test.holdout] + [test for test in holdout if test.holdout]
