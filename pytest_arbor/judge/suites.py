"""A node's tests, held against the base's: what passed there must pass here."""

import hashlib
import math
import os
import sys
import sysconfig
from collections import Counter
from dataclasses import dataclass, replace

import msgspec

from ..files import write_atomically
from ..measure.harness import Harness, Scope, Stopwatch
from ..measure.suite import SuiteRun, run_suite
from ..worker.messages import Audit, Ended
from ..workspace.sides import Side

# A test that fails half of the time on both sides passes on one and fails on the other, every time, once in 1,000.
RETRIES = 5
RETRY_SECONDS = 20
RETRIED_FIRST = 10
MAX_STORED_RUNS = 8
_FLAKY = "it is flaky"


@dataclass(frozen=True)
class Problem:
    test: str
    cause: str
    details: str
    # False when the machine or a flaky test may be to blame.
    certain: bool
    count: int


def base_run(harness: Harness, side: Side, scope: Scope, stage: str, *, reuse: bool = True) -> tuple[SuiteRun, float]:
    """The base's tests, from an earlier run if nothing has changed since, and the time that they took now."""
    folder = harness.project.state_dir / "base-tests"
    path = folder / f"{_fingerprint(harness, side, scope)}.json"
    if reuse and path.exists():
        try:
            return msgspec.json.decode(path.read_bytes(), type=SuiteRun), 0.0
        except msgspec.DecodeError:
            path.unlink()
    run = run_suite(harness, side, scope, stage)
    for _ in range(RETRIES):
        if not run.failed or run.stopped:
            break
        # A test that passes on a second try is flaky, and is then asked of no candidate.
        for flaky in _again(harness, side, scope, run, [ended.id for ended in run.failed], stage).passed:
            run.ended[flaky] = Ended(flaky, "skipped", _FLAKY)
    run.audits = [Audit(tampered=sorted({name for audit in run.audits for name in audit.tampered}))]
    if not (run.failed or run.errors or run.stopped):
        write_atomically(path, msgspec.json.encode(run))
        for old in sorted(folder.glob("*.json"), key=os.path.getmtime)[:-MAX_STORED_RUNS]:
            old.unlink(missing_ok=True)
    return run, run.seconds


def _fingerprint(harness: Harness, side: Side, scope: Scope) -> str:
    packages = sysconfig.get_path("purelib")
    installed = sorted(os.listdir(packages)) if os.path.isdir(packages) else []
    variables = sorted((name, value) for name, value in os.environ.items() if name in ("PYTEST_ADDOPTS", "PYTHONPATH"))
    originals = (harness.project.top / path for path in side.carried)
    carried = [(file, file.lstat().st_size, file.lstat().st_mtime_ns) for file in originals if os.path.lexists(file)]
    facts = (side.version, carried, harness.settings, scope, sys.executable, sys.version, installed, variables)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]


def _again(harness: Harness, side: Side, scope: Scope, base: SuiteRun, ids: list[str], stage: str) -> SuiteRun:
    wanted = set(ids)
    paths = list(dict.fromkeys(test.path for test in base.tests if test.id in wanted))
    narrow = Scope(paths, only=ids, holdout=scope.holdout)
    return run_suite(harness, side, narrow, stage, base.slowest)


def find_problem(
    harness: Harness, sides: tuple[Side, Side], scope: Scope, base: SuiteRun, run: SuiteRun, stage: str
) -> Problem | None:
    """The first test that does worse than on the base for the candidate, whose `run` this is."""
    if problem := _fails_where_the_base_skipped(harness, sides, scope, base, run, stage):
        return problem
    passed = run.passed
    missing = [test for test in base.ended if base.ended[test].outcome == "passed" and test not in passed]
    if not missing:
        return None
    if run.stopped:  # The tests after it never had their turn.
        missing = [test for test in missing if test in run.ended] or missing[:1]
    # One test that is surely the candidate's fault settles it, so a few quick ones are tried first.
    quickest = sorted(missing, key=lambda test: base.ended[test].seconds)[:RETRIED_FIRST]
    for tried in [quickest, missing] if len(missing) > RETRIED_FIRST else [missing]:
        base_passes, passes, rounds = _retry(harness, sides, scope, base, tried, stage, hangs=bool(run.stopped))
        if own_fault := [test for test in tried if base_passes[test] == rounds and not passes[test]]:
            return replace(_problem(run, own_fault, certain=True), count=len(missing))
    # Those that fail on the base as well are excused, if the candidate can pass them or both now skip them.
    doubtful = [test for test in missing if base_passes[test] == rounds or not (passes[test] or _skipped(run, test))]
    if not doubtful and not run.stopped:
        return None
    again = run_suite(harness, sides[1], scope, stage, base.slowest)
    excused = set(missing) - set(doubtful)
    still = base.passed - again.passed - excused
    if not still:
        return None if all(passes[test] == rounds for test in doubtful) else _problem(run, doubtful, certain=False)
    # Failing twice in the whole suite, and never alone, is a fault that depends on the order of tests.
    twice = [test for test in doubtful if test in still and base_passes[test] == passes[test] == rounds]
    return _problem(run, twice, certain=True) if twice else _problem(run, doubtful or missing, certain=False)


def _fails_where_the_base_skipped(
    harness: Harness, sides: tuple[Side, Side], scope: Scope, base: SuiteRun, run: SuiteRun, stage: str
) -> Problem | None:
    """The base's run may be an old one, from before a database or a variable that the test needs was there."""
    ids = [each.id for each in run.failed if _skipped(base, each.id) and base.ended[each.id].cause != _FLAKY]
    if not ids:
        return None
    on_base, again = ({each.id for each in _again(harness, side, scope, base, ids, stage).failed} for side in sides)
    own_fault = [test for test in ids if test in again - on_base]
    return _problem(run, own_fault or ids, certain=bool(own_fault))


def _skipped(run: SuiteRun, test: str) -> bool:
    return test in run.ended and run.ended[test].outcome == "skipped"


def _retry(
    harness: Harness, sides: tuple[Side, Side], scope: Scope, base: SuiteRun, ids: list[str], stage: str, *, hangs: bool
) -> tuple[Counter[str], Counter[str], int]:
    """How often each test passes on the base and on the candidate, and in how many rounds."""
    counts: tuple[Counter[str], Counter[str]] = Counter(), Counter()
    watch, rounds = Stopwatch(), 0
    # Only a test that hangs or crashes may cost too much to be given all its tries.
    seconds = min(RETRY_SECONDS, harness.settings.timeout) if hangs else math.inf
    while rounds < RETRIES and (not rounds or watch.seconds < seconds):
        # The order changes, or a test that fails on every second run would always fail on the same side.
        for side, passes in list(zip(sides, counts, strict=True))[:: -1 if rounds % 2 else 1]:
            passes.update(_again(harness, side, scope, base, ids, f"{stage}: checking for flaky tests").passed)
        rounds += 1
    return *counts, rounds


def _problem(run: SuiteRun, tests: list[str], *, certain: bool) -> Problem:
    tests = sorted(tests, key=lambda test: test not in run.ended or run.ended[test].outcome != "failed")
    ended = run.ended.get(tests[0])
    if ended is None:
        cause = f"never reported: the candidate {run.stopped}" if run.stopped else "vanished or was deselected"
        return Problem(tests[0], cause, run.stopped_details, certain, len(tests))
    cause = describe_ending(run, ended)
    return Problem(tests[0], cause, ended.details, certain, len(tests))


def describe_ending(run: SuiteRun, ended: Ended) -> str:
    if ended.outcome == "skipped":
        return f"passed on the base, but {ended.cause}"
    return ended.cause if ended.cause == run.stopped else f"failed: {ended.cause}"
