"""Measures a change that may edit its benchmarks.

The base's benchmarks run on both sides first, and the candidate's only where the base has none that can.
"""

from dataclasses import replace

from ..errors import NothingMeasured
from ..measure.engine import Goal
from ..measure.profiles import take_profiles
from ..measure.proof import changed_paths
from ..result import Result
from ..worker.messages import Test
from .change_sides import Change, ChangeSides
from .conduct import NO_BENCHMARKS, Decided
from .trial import Trial, run_trial
from .wording import and_more, short

# How the watchdog's causes begin. Such a failure is a cost, and no sign of a changed API.
_OVER_A_LIMIT = ("hung", "used more memory")


class ChangeBenchmarks:
    def __init__(self, sides: ChangeSides, change: Change, result: Result) -> None:
        self._sides = sides
        self.candidate = sides.candidate
        self._harness = sides.harness
        self._change = change
        self._result = result
        self._total = self._waiting = 0
        # Each with the versions that the sides held for it.
        self._measured: list[tuple[Trial, list[str]]] = []
        # Why each of these benchmarks did not run on both sides.
        self.left_over: dict[str, str] = {}
        # What differed between the sides while they held the same tests.
        self.changed_sources: list[str] = []

    @property
    def trials(self) -> list[Trial]:
        return [trial for trial, _ in self._measured]

    @property
    def is_built(self) -> bool:
        return bool(self._harness.settings.build)

    def measure(self, old_tests: list[Test], new_tests: list[Test]) -> None:
        sides = self._sides
        old, new = (
            {test.id: test for test in tests if test.benchmark and (self._change.ref or not test.holdout)}
            for tests in (old_tests, new_tests)
        )
        if not old and not new:
            raise NothingMeasured(NO_BENCHMARKS)
        self._total = self._waiting = len(old.keys() | new.keys())
        with_old, with_new = (
            sides.with_tests_of(side, old_tests + new_tests) for side in (sides.base, sides.candidate)
        )
        self.changed_sources = changed_paths(self._harness.project, with_old)
        edited = sides.replaced_in_candidate(with_old)
        self._note_edited_tests(edited)

        self._compare(with_old, list(old.values()), own_version=not edited)
        outdated = [name for name in self.left_over if name in new and edited]
        # With the base's threshold, which a change can't loosen by altering an API either.
        second_choice = [replace(new[name], threshold=old[name].threshold) for name in outdated]
        self._waiting += len(second_choice)
        self._compare(with_new, second_choice + [new[name] for name in new if name not in old], own_version=True)
        if replaced := [name for name in outdated if name not in self.left_over]:
            self._result.notes.append(
                f"The base's version of {short(replaced[0])}{and_more(len(replaced))} does not run on both sides, "
                "so the candidate's version was measured."
            )

        # A conftest or a helper may be behind any benchmark, a test module only behind its own.
        reaches_all = bool(set(edited) - {test.path for test in old_tests + new_tests})
        unproven = [name for name in new if name in old and name not in outdated]
        self._try_own_versions([new[name] for name in unproven if reaches_all or new[name].path in edited])

    def profile_largest_change(self) -> None:
        def largest_change(entry: tuple[Trial, list[str]]) -> float:
            moved = [row.ratio for row in entry[0].rows if row.change in ("better", "worse") and row.suite != "import"]
            return max((max(ratio, 1 / ratio) for ratio in moved), default=0.0)

        if self._measured and largest_change(entry := max(self._measured, key=largest_change)):
            trial, versions = entry
            self._sides.switch_to(versions)
            self._result.profiles, _ = take_profiles(
                self._harness, trial.measurement, trial.rows, hot_spots_wanted=False
            )

    def _note_edited_tests(self, edited: list[str]) -> None:
        if edited:
            self._result.notes.append(
                f"{edited[0]}{and_more(len(edited))} changed, but counts as tests or their settings, which both sides "
                "take from one version."
            )

    def _compare(self, versions: list[str], tests: list[Test], *, own_version: bool) -> None:
        for chosen in _by_suite(tests):
            self._sides.switch_to(versions)
            trial = self._run_within_its_share(chosen)
            self._measured.append((trial, versions))
            if own_version:
                self._refuse_failure(trial)
            else:
                self._refuse_runaway(trial)
            for series in trial.measurement.series:
                self.left_over.pop(series.test.id, None)
                if series.failure:
                    side = "base" if series.failure.side is self._sides.base else "candidate"
                    self.left_over[series.test.id] = f"On the {side}, it {series.failure.cause}."

    def _run_within_its_share(self, chosen: list[Test]) -> Trial:
        """One noisy benchmark must not use up a budget that the hold-out and the added ones need too."""
        harness = self._harness
        reserve = max(harness.budget or 0.0, 0.0) * (1 - len(chosen) / self._waiting)
        self._waiting -= len(chosen)
        if harness.budget is not None:
            harness.budget -= reserve
        stage = "Measuring the hold-out" if chosen[0].holdout else "Measuring"
        trial = run_trial(harness, self._sides.both, chosen, Goal(stage, others=self._total - len(chosen)))
        if harness.budget is not None:
            harness.budget += reserve
        return trial

    def _try_own_versions(self, tests: list[Test]) -> None:
        """Edited benchmarks were measured in the base's version, and must still run in their own."""
        candidate = self._sides.candidate
        self._harness.budget = None  # This is testing, which a spent budget must not skip.
        for chosen in _by_suite(tests):
            candidate.switch_to(self._sides.own_versions[-1])
            goal = Goal("Trying edited benchmarks", once=True)
            self._refuse_failure(run_trial(self._harness, [candidate], chosen, goal))

    def _refuse_failure(self, trial: Trial) -> None:
        for series in trial.failed:
            failure = series.failure_on(self._sides.candidate)
            if failure and not failure.skipped:
                setattr(self._result.gates, "holdout" if series.test.holdout else "unit", "failed")
                raise Decided("failed", f"the benchmark {series.test.id} {failure.cause}", failure.details)

    def _refuse_runaway(self, trial: Trial) -> None:
        for series in trial.failed:
            failure = series.failure_on(self._sides.candidate)
            is_alone = not series.failure_on(self._sides.base)
            waived = self._change.waivers_of(series.test.id)
            if failure and failure.cause.startswith(_OVER_A_LIMIT) and is_alone and not waived:
                raise Decided("regressed", f"on the candidate, the base's {series.test.id} {failure.cause}")


def _by_suite(tests: list[Test]) -> list[list[Test]]:
    suites = ([test for test in tests if test.holdout == holdout] for holdout in (False, True))
    return [suite for suite in suites if suite]
