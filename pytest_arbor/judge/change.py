"""Judges a change without a tree: `--arbor` and `--arbor-gate`.

Here a change may edit its tests. So the base's benchmarks run on both sides first, and the candidate's
only where the base has none that can.
"""

import contextlib
import fnmatch
import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import msgspec

from ..errors import MachineFault, NothingMeasured
from ..files import read_limited
from ..measure.engine import Goal
from ..measure.harness import Harness, Selection, Stopwatch, open_harness
from ..measure.profiles import take_profiles
from ..measure.proof import changed_paths, prove_origins
from ..measure.suite import SuiteRun, run_suite
from ..result import IMPORT, MEMORY, THROUGHPUT, NotCompared, Result
from ..settings import Settings, parse_settings
from ..tree.store import MAX_PATCH_MIB
from ..worker.messages import Test
from ..workspace.layout import TestFiles, is_native_source
from ..workspace.patches import DoesNotApply, apply_patch
from ..workspace.project import PYTEST_CONFIG_FILES, Project
from ..workspace.sides import Side
from ..workspace.versions import read_path, snapshot, version_of, with_paths_from, without_bookkeeping
from .conduct import (
    NO_BENCHMARKS,
    Decided,
    announce,
    build_candidate,
    build_trusted,
    conclude,
    dev_scope,
    holdout_scope,
    import_failure,
    pass_added_gates,
)
from .request import Options
from .rules import open_regressions
from .suites import describe_ending
from .trial import Trial, run_trial
from .wording import and_more, largest_movement, short, still_open

DECIDING_METRICS = (THROUGHPUT, MEMORY)


@dataclass(frozen=True)
class Change:
    selection: Selection
    # What `--arbor-gate` names. Without it the base is HEAD, and there is no hold-out.
    ref: str | None = None
    patch: Path | None = None
    allowed: tuple[str, ...] = ()
    gain_required: bool = False


def judge_change(project: Project, change: Change, options: Options) -> Result:
    watch = Stopwatch()
    commit = (
        project.merge_base(change.ref) if change.ref and not change.patch else project.commit_of(change.ref or "HEAD")
    )
    base, result = version_of(project.top, commit), Result(base_commit=commit)
    try:
        if change.patch:
            patch = read_limited(change.patch, MAX_PATCH_MIB)
            result.candidate_tree = apply_patch(project, base, patch, str(change.patch))
        else:
            result.candidate_tree = without_bookkeeping(project, snapshot(project.top), base)
    except DoesNotApply as error:
        result.gates.unit, result.unbuildable = "failed", True
        conclude(result, Decided("failed", f"the patch {error}"), watch, gain_required=False)
    else:
        settings = _gate_settings(project, base) if change.ref else project.settings
        with open_harness(project, settings, change.selection, options.on_progress, options.budget) as harness:
            review = _Review(harness, change, options, result, base)
            try:
                review.decide()
            except Decided as decision:
                conclude(result, decision, watch, gain_required=change.gain_required)
            with contextlib.suppress(MachineFault, OSError):  # The verdict stands without its profile.
                review.explain()
    result.seconds = watch.seconds
    announce(result, options)
    return result


def _gate_settings(project: Project, base: str) -> Settings:
    """The base's, so that a change can't loosen its own gate. It may still say how to find and build its code."""
    path = f"{project.prefix}pyproject.toml"
    old, new = (
        parse_settings(read_path(project.top, base, path), f"{path} of the base commit"),
        project.settings,
    )
    return msgspec.structs.replace(
        old,
        build=old.build or new.build,
        benchmarks=tuple(dict.fromkeys(old.benchmarks + new.benchmarks)),
        import_roots=tuple(dict.fromkeys(old.import_roots + new.import_roots)),
    )


class _Review:
    def __init__(self, harness: Harness, change: Change, options: Options, result: Result, base: str) -> None:
        self._harness = harness
        self._change = change
        self._options = options
        self._result = result
        self._versions = list(dict.fromkeys((base, result.candidate_tree)))
        result.measured_alone = len(self._versions) == 1
        self._sides = harness.create_sides(result.base_commit, *self._versions)
        self._base, self._candidate = self._sides[0], self._sides[-1]
        own_build = harness.project.settings.build or harness.settings.build
        self._candidate.settings = msgspec.structs.replace(harness.settings, build=own_build)
        # Each with the versions that the sides held for it.
        self._trials: list[tuple[Trial, list[str]]] = []
        self._skipped: dict[str, str] = {}

    def decide(self) -> NoReturn:
        harness, result = self._harness, self._result
        if not result.measured_alone:
            build_trusted(harness, self._base, "the base commit")
        build_candidate(harness, self._candidate, result)
        old_tests, new_tests = self._pass_unit_gate()
        pass_added_gates(self._options, self._base, self._candidate, result)
        if self._change.ref:
            old_tests, new_tests = self._pass_holdout_tests(old_tests, new_tests)
        self._measure(old_tests, new_tests)
        self._gather()
        self._give_verdict()

    def explain(self) -> None:
        def largest_change(entry: tuple[Trial, list[str]]) -> float:
            moved = [row.ratio for row in entry[0].rows if row.change in ("better", "worse") and row.suite != "import"]
            return max((max(ratio, 1 / ratio) for ratio in moved), default=0.0)

        if (
            self._result.verdict != "failed"
            and self._trials
            and largest_change(entry := max(self._trials, key=largest_change))
        ):
            trial, versions = entry
            self._switch(versions)
            self._result.profiles, _ = take_profiles(
                self._harness, trial.measurement, trial.rows, hot_spots_wanted=False
            )

    def _switch(self, versions: list[str]) -> None:
        for side, version in zip(self._sides, versions, strict=True):
            side.switch_to(version)

    def _pass_unit_gate(self) -> tuple[list[Test], list[Test]]:
        harness = self._harness
        actions = [lambda: run_suite(harness, self._candidate, dev_scope(harness, self._candidate), "Unit tests")]
        if not self._result.measured_alone:
            actions.append(lambda: run_suite(harness, self._base, dev_scope(harness, self._base), None))
        runs = harness.together(*actions)
        self._require_passed(runs[0], "unit")
        if runs[-1].errors:
            self._result.notes.append(f"On the base, {import_failure(runs[-1])[0]}")
        return runs[-1].tests, runs[0].tests

    def _require_passed(self, run: SuiteRun, gate: str) -> None:
        result = self._result
        result.test_seconds += run.seconds
        prove_origins(self._harness.project, self._sides, {self._candidate: run.audits})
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

    def _with_tests_of(self, source: Side, tests: list[Test]) -> list[str]:
        """Both sides' versions, each with the tests and pytest settings of `source`."""
        project = self._harness.project
        collected = [test.path for test in tests if test.is_function]
        test_files = TestFiles({*self._base.files, *self._candidate.files}, collected, project.prefix)

        def judges(path: str) -> bool:
            return path in test_files or posixpath.basename(path) in PYTEST_CONFIG_FILES

        original = self._versions[self._sides.index(source)]
        return [with_paths_from(project.top, version, original, judges) for version in self._versions]

    def _pass_holdout_tests(self, old_tests: list[Test], new_tests: list[Test]) -> tuple[list[Test], list[Test]]:
        """Returns both lists of tests with the hold-out's added."""
        harness, result = self._harness, self._result
        old_scope, new_scope = (
            holdout_scope(harness, self._base, old_tests),
            holdout_scope(harness, self._candidate, new_tests),
        )
        new = run_suite(harness, self._candidate, new_scope, "Hold-out") if new_scope else SuiteRun()
        self._require_passed(new, "holdout")
        versions = self._with_tests_of(self._base, old_tests + new_tests + new.tests)
        old = new
        if versions != self._versions:
            old = run_suite(harness, self._base, old_scope, None) if old_scope else SuiteRun()
            if old_scope and any(test.holdout and not test.benchmark for test in old.tests):
                self._switch(versions)
                run = run_suite(harness, self._candidate, old_scope, "The base's hold-out")
                result.test_seconds += run.seconds
                for test in old.tests:
                    ended = run.ended.get(test.id)
                    if test.holdout and not test.benchmark and (ended is None or ended.outcome == "failed"):
                        fate = "its own version passes" if test.id in new.passed else "the change removes or skips it"
                        cause = ended.cause if ended else "it does not load"
                        self._skipped[test.id] = (
                            f"The base's version of this hold-out test fails ({cause}), and {fate}."
                        )
        if not any(test.holdout for test in (*old.tests, *new.tests)):
            result.gates.holdout = "absent"
        return _merged(old_tests, old.tests), _merged(new_tests, new.tests)

    def _measure(self, old_tests: list[Test], new_tests: list[Test]) -> None:
        old, new = (
            {test.id: test for test in tests if test.benchmark and (self._change.ref or not test.holdout)}
            for tests in (old_tests, new_tests)
        )
        if not old and not new:
            raise NothingMeasured(NO_BENCHMARKS)
        total = len(old.keys() | new.keys())
        with_old, with_new = (
            self._with_tests_of(side, old_tests + new_tests) for side in (self._base, self._candidate)
        )
        tests_differ = with_old != self._versions
        if tests_differ and len(set(with_old)) == 1:
            self._result.notes.append("Only tests changed. Both sides run the same tests, so they ran the same code.")

        left_over = self._compare(with_old, list(old.values()), total, own_version=not tests_differ)
        retried = [new[name] for name in new if name not in old or (name in left_over and tests_differ)]
        self._compare(with_new, retried, total, own_version=True)

        # Its edited benchmarks were measured in the base's version, and must still run in their own.
        edited = {each.path for each in new.values()} & set(changed_paths(self._harness.project, self._versions))
        if unproven := [test for test in new.values() if test.path in edited and test not in retried]:
            self._candidate.switch_to(self._versions[-1])
            for tests in _by_suite(unproven):
                self._refuse_failure(
                    run_trial(self._harness, [self._candidate], tests, Goal("Trying edited benchmarks", once=True))
                )

    def _compare(self, versions: list[str], tests: list[Test], total: int, *, own_version: bool) -> set[str]:
        """Returns the benchmarks that did not run on both sides."""
        left_over = set()
        for chosen in _by_suite(tests):
            self._switch(versions)
            stage = "Measuring the hold-out" if chosen[0].holdout else "Measuring"
            trial = run_trial(self._harness, self._sides, chosen, Goal(stage, others=total - len(chosen)))
            self._trials.append((trial, versions))
            if own_version:
                self._refuse_failure(trial)
            for series in trial.measurement.series:
                self._skipped.pop(series.test.id, None)
                if series.failure:
                    side = "base" if series.failure.side is self._base else "candidate"
                    self._skipped[series.test.id] = f"On the {side}, it {series.failure.cause}."
                    left_over.add(series.test.id)
        return left_over

    def _refuse_failure(self, trial: Trial) -> None:
        for series in trial.failed:
            failure = series.failure_on(self._candidate)
            if failure and not failure.skipped:
                setattr(self._result.gates, "holdout" if series.test.holdout else "unit", "failed")
                raise Decided("failed", f"the benchmark {series.test.id} {failure.cause}", failure.details)

    def _gather(self) -> None:
        result, trials = self._result, [trial for trial, _ in self._trials]
        for trial in trials:
            has_import_rows = any(row.benchmark == IMPORT for row in result.comparisons)
            result.comparisons += [row for row in trial.rows if not (row.benchmark == IMPORT and has_import_rows)]
            result.not_compared += trial.not_compared()
            result.notes += trial.notes() + [f"The candidate {each.text}." for each in trial.suspicions]
        result.not_compared += [NotCompared(name, reason) for name, reason in self._skipped.items()]
        for pattern in self._change.allowed:
            named = [row for row in result.comparisons if _matches(row.benchmark, pattern)]
            for row in named:
                row.waived = row.change in ("worse", "unresolved")
            if not named:
                result.notes.append(f"--arbor-allow {pattern} matches no benchmark.")
        if not any(trial.measurement.comparable for trial in trials):
            first = result.not_compared[0]
            raise NothingMeasured(f"No benchmark could be compared. {first.benchmark}: {first.reason}")
        self._check_reach(trials)

    def _check_reach(self, trials: list[Trial]) -> None:
        """A change that no benchmark loads can't have been measured."""
        loaded = {path for trial in trials for path in trial.loaded_files}
        changed = changed_paths(self._harness.project, self._trials[0][1])
        native = [path for path in changed if is_native_source(path)]
        if native and not self._harness.settings.build:
            self._result.notes.append(
                f"{native[0]}{and_more(len(native))} changed, but was not measured: no `build` setting compiles it."
            )
        sources = [path for path in changed if path.endswith(".py")]
        if sources and not loaded.intersection(sources):
            self._result.notes.append(
                f"No benchmark imports {sources[0]}{and_more(len(sources))}, which is what changed."
            )

    def _give_verdict(self) -> NoReturn:
        result, trials = self._result, [trial for trial, _ in self._trials]
        for suspicion in (each for trial in trials for each in trial.suspicions if each.kind == "instruments"):
            raise Decided("failed", f"it {suspicion.text}")
        rows = [row for row in result.comparisons if row.metric in DECIDING_METRICS and row.benchmark != IMPORT]
        if worse := [row for row in rows if row.change == "worse" and not row.waived]:
            raise Decided("regressed", largest_movement(worse))
        for series in (series for trial in trials for series in trial.unmeasured):
            raise Decided("inconclusive", f"the budget ended before {short(series.test.id)} was measured")
        for row in open_regressions(rows, DECIDING_METRICS):
            raise Decided("inconclusive", still_open(row))
        if result.measured_alone:
            raise Decided("unchanged", f"nothing differs from {self._change.ref or 'HEAD'}, so it was measured alone")
        waived = [row for row in rows if row.waived and row.change == "worse"]
        rest = f"; waived: {largest_movement(waived)}" if waived else ""
        rest += f"; {len(result.not_compared)} not compared" if result.not_compared else ""
        if better := [row for row in rows if row.change == "better"]:
            raise Decided(
                "improved",
                f"{largest_movement(better)}, and nothing {'else ' if waived else ''}is worse{rest}",
            )
        rest += ", and a gain was required" if self._change.gain_required else ""
        raise Decided(
            "unchanged", f"no {'other ' if waived else ''}benchmark's throughput or peak memory changed{rest}"
        )


def _merged(dev: list[Test], holdout: list[Test]) -> list[Test]:
    return [test for test in dev if not test.holdout] + [test for test in holdout if test.holdout]


def _by_suite(tests: list[Test]) -> list[list[Test]]:
    suites = ([test for test in tests if test.holdout == holdout] for holdout in (False, True))
    return [suite for suite in suites if suite]


def _matches(benchmark: str, pattern: str) -> bool:
    return pattern in benchmark or fnmatch.fnmatchcase(benchmark, f"*{pattern}")
