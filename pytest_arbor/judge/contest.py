"""A node against its parent, the baseline and the best node: the first line that fits is its verdict."""

import math
from dataclasses import replace
from typing import NoReturn

from ..errors import NothingMeasured, UsageError
from ..measure.engine import Goal
from ..measure.harness import Harness
from ..measure.profiles import take_profiles
from ..measure.proof import changed_paths
from ..result import BUILT_IN_METRICS, MEMORY, Comparison, NotCompared, Result, overall_row
from ..settings import suggestion
from ..tree.model import ROOT, Node, Tree
from ..worker.messages import Test
from ..workspace.patches import node_version
from ..workspace.protected import in_holdout
from ..workspace.rewrites import Seal
from ..workspace.sides import Side
from .conduct import NO_BENCHMARKS, Decided, build_candidate, build_trusted, dev_benchmarks, pass_added_gates
from .gates import Gates
from .request import Options
from .rules import Objective, guard_name, open_regressions
from .trial import Trial, run_trial
from .wording import largest_movement, metric_name, movement, short, still_open

# Code that was rejected outright is no yardstick for the child that repairs it.
_NO_YARDSTICK = ("failed", "invalid", "overfit")


def objective_of(tree: Tree) -> Objective:
    return Objective(tree.metrics_definition.primary, tree.metrics_definition.secondary)


def require_metrics(objective: Objective, trial: Trial) -> None:
    measured = [row.metric for row in trial.overall]
    if not trial.measurement.comparable:
        reasons = [each.reason for each in trial.not_compared()] + [f"{s.test.id} {s.failure}." for s in trial.failed]
        raise NothingMeasured(f"No benchmark could be measured. {reasons[0]}")
    for metric in objective.metrics:
        if metric not in (*measured, *BUILT_IN_METRICS) and not trial.unmeasured:
            hint = suggestion(metric, (*measured, *BUILT_IN_METRICS))
            raise UsageError(f"The tree's metric {metric!r} is not built in, and no benchmark records it.{hint}")


class Contest:
    def __init__(self, harness: Harness, options: Options, tree: Tree, node: Node, result: Result) -> None:
        self._harness = harness
        self._options = options
        self._tree = tree
        self._result = result
        self._objective = objective_of(tree)
        self._parent = next(each for each in tree.ancestors(node) if each.verdict not in _NO_YARDSTICK)
        self._rival = tree.nodes.get(node.replaced or ROOT, tree.nodes[ROOT]) if node is tree.best else tree.best
        result.rival = self._rival.id
        self._versions = {
            each.id: node_version(harness.project, tree, each) for each in (tree.nodes[ROOT], self._parent, self._rival)
        }
        is_edited = self._rival.candidate_tree not in (None, self._versions[self._rival.id])
        if is_edited and self._rival is tree.best and self._rival.parent:
            raise UsageError(
                f"The patch of the best node changed after its verdict. Run `pytest --arbor-evaluate {self._rival.id}`."
            )
        base, self._candidate = harness.create_sides(result.base_commit, self._versions[ROOT], result.candidate_tree)
        self._sides = {ROOT: base}
        self._trials: dict[str, Trial] = {}
        build_trusted(harness, base, "the base commit")
        self._gates = Gates(harness, base, result)
        self._seals = {base: Seal(base)}

    def decide(self) -> NoReturn:
        result = self._result
        self._gates.refuse_failing_base()
        if not dev_benchmarks(self._gates.base_tests.tests):
            raise NothingMeasured(NO_BENCHMARKS)
        self._gates.refuse_protected_changes(self._candidate)
        build_candidate(self._harness, self._candidate, result)
        self._seals[self._candidate] = Seal(self._candidate)
        self._gates.pass_unit(self._candidate)
        pass_added_gates(self._options, self._sides[ROOT], self._candidate, result)

        baseline = self._against(ROOT)
        broken = self._objective.broken_guards(baseline.rows)
        result.broken_guards = [guard_name(row) for row in broken]
        progress = self._advance_over_parent()
        holdout_benchmarks = self._gates.pass_holdout_tests(self._candidate)
        if broken:
            self._gates.try_holdout_benchmarks(self._candidate, holdout_benchmarks)
            raise Decided("tradeoff", f"{progress}, but it breaks a guard: {largest_movement(broken)}")
        self._require_answer(baseline)
        for doubt in (each for each in baseline.suspicions if not each.certain):
            raise Decided("inconclusive", f"it {doubt.text}")

        rival = self._against(self._rival.id)
        win = self._objective.winning_row(rival.overall)
        if win is None:
            self._require_answer(rival, only_overall=True)
            self._gates.try_holdout_benchmarks(self._candidate, holdout_benchmarks)
            raise Decided("improved", f"{progress}, but it does not beat the best node, {self._rival.id}")
        agreement = "the hold-out agrees"
        if holdout_benchmarks and not self._confirm_on_holdout(holdout_benchmarks, win):
            agreement = f"the hold-out passes, though its benchmarks do not measure {metric_name(win.metric)}"
        if result.gates.holdout == "absent":
            agreement = "there is no hold-out to confirm it"
        raise Decided(
            "accepted",
            f"{movement(win)} against {_name(self._rival.id)}, no guard is broken, and {agreement}",
        )

    def explain(self) -> None:
        """Where the change happened. Only after the verdict."""
        trial = self._trials.get(self._parent.id)
        if trial and self._result.verdict not in ("invalid", "failed", "inconclusive"):
            may_be_extended = self._result.verdict != "unchanged"
            self._result.profiles, self._result.hot_spots = take_profiles(
                self._harness, trial.measurement, trial.rows, hot_spots_wanted=may_be_extended
            )

    def _side(self, node_id: str) -> Side:
        if node_id not in self._sides:
            [self._sides[node_id]] = self._harness.create_sides(self._result.base_commit, self._versions[node_id])
            build_trusted(self._harness, self._sides[node_id], node_id)
            self._seals[self._sides[node_id]] = Seal(self._sides[node_id])
        return self._sides[node_id]

    def _goal(self, stage: str) -> Goal:
        return Goal(stage, self._objective.metrics, combined=True)

    def _against(self, node_id: str) -> Trial:
        if node_id in self._trials:
            return self._trials[node_id]
        tests, result = dev_benchmarks(self._gates.base_tests.tests), self._result
        sides = [self._side(node_id), self._candidate]
        trial = run_trial(self._harness, sides, tests, self._goal(f"Measuring against {_name(node_id)}"))
        self._refuse_rewrites(node_id)
        if node_id == ROOT:
            self._refuse_borrowed_data(trial)
            self._refuse_gaming(trial)
        self._refuse_failures(trial, node_id)
        require_metrics(self._objective, trial)
        if node_id == ROOT:
            result.comparisons, result.overall = trial.rows, trial.overall
            result.not_compared += trial.not_compared()
            result.notes += trial.notes()
        else:
            result.head_to_head[node_id] = trial.overall
        self._trials[node_id] = trial
        return trial

    def _refuse_rewrites(self, other_id: str) -> None:
        """A module that the project generates as it runs changes on both sides, and is let through."""
        own, others = (self._seals[side].broken() for side in (self._candidate, self._sides[other_id]))
        for path in sorted(own ^ others):
            name = "a file of the hold-out" if in_holdout(path) else path
            if path in others:
                raise Decided("invalid", f"it rewrites {name} of {_name(other_id)} while it runs")
            if path in self._gates.test_files():
                raise Decided("invalid", f"it rewrites {name} while it runs")

    def _refuse_borrowed_data(self, trial: Trial) -> None:
        tests = self._gates.test_files()
        changed = set(changed_paths(self._harness.project, [self._versions[ROOT], self._candidate.version]))
        for series in (each for each in trial.measurement.series if each.probes):
            base, candidate = series.probes[0]
            for path, opener in base.data_files:
                if path in changed and opener in tests:
                    raise Decided("invalid", f"it edits {path}, the data of {short(series.test.id)}")
            usual = {path for path, module in base.read_on_import if module not in tests}
            for path, module in candidate.read_on_import:
                if path in tests and path not in usual and module not in tests:
                    name = "a file of the hold-out" if in_holdout(path) else f"{path}, the tests' data,"
                    raise Decided("invalid", f"it reads {name} when {module} is imported")

    def _refuse_gaming(self, trial: Trial) -> None:
        for suspicion in trial.suspicions:
            if suspicion.kind == "memory" and self._objective.primary != MEMORY:
                self._result.notes.append(f"It {suspicion.text}.")
            elif suspicion.certain:
                raise Decided("invalid", f"it {suspicion.text}")

    def _refuse_failures(self, trial: Trial, other_id: str) -> None:
        other = trial.measurement.sides[0]
        for series in trial.failed:
            own, others = series.failure_on(self._candidate), series.failure_on(other)
            if others and others.skipped and (own is None or own.skipped):
                if other_id == ROOT:
                    self._result.not_compared.append(NotCompared(series.test.id, f"It {others.cause}."))
            elif others and not others.skipped:
                reason = f"the candidate is not to blame: on {_name(other_id)}, {series.test.id} {others.cause}"
                raise Decided("inconclusive", reason, others.details)
            elif own:
                self._result.gates.unit = "failed"
                raise Decided("failed", f"the benchmark {series.test.id} {own.cause}", own.details)

    def _advance_over_parent(self) -> str:
        """How it beats or repairs its parent. If it does neither, that is its verdict."""
        step, name = self._against(self._parent.id), _name(self._parent.id)
        if win := self._objective.winning_row(step.overall):
            return f"{movement(win)} against {name}"
        inherited, broken = self._parent_guards(), set(self._result.broken_guards)
        for row in step.rows:
            if row.change == "better" and guard_name(row) in inherited - broken:
                return f"it repairs {name}: {movement(row)}"
        primary = overall_row(step.overall, self._objective.primary)
        if primary and primary.change == "worse":
            raise Decided("regressed", f"{movement(primary)} against {name}")
        if newly := [row for row in step.rows if row.change == "worse" and guard_name(row) in broken - inherited]:
            raise Decided("regressed", f"it gains nothing, and {largest_movement(newly)} against {name}")
        self._require_answer(step)
        raise Decided(
            "unchanged",
            f"it does not beat {name} on {' or '.join(map(metric_name, self._objective.metrics))}",
        )

    def _parent_guards(self) -> set[str]:
        if self._parent.id == ROOT or self._parent.ratios:
            return set(self._parent.broken_guards)
        # Written by hand or not judged yet, so nobody has held it against the baseline.
        sides = [self._sides[ROOT], self._side(self._parent.id)]
        tests = dev_benchmarks(self._gates.base_tests.tests)
        trial = run_trial(self._harness, sides, tests, self._goal(f"Measuring {self._parent.id} against the baseline"))
        return {guard_name(row) for row in self._objective.broken_guards(trial.rows)}

    def _require_answer(self, trial: Trial, *, only_overall: bool = False) -> None:
        if trial.unmeasured:
            raise Decided("inconclusive", f"the budget ended before {short(trial.unmeasured[0].test.id)} was measured")
        for row in open_regressions(trial.overall + ([] if only_overall else trial.rows), self._objective.metrics):
            raise Decided("inconclusive", still_open(row))

    def _confirm_on_holdout(self, tests: list[Test], win: Comparison) -> bool:
        """Returns whether its benchmarks measure the metric that was won."""
        result, gates = self._result, self._gates
        half_gain = -math.log(win.estimated_cost) / 2
        goal = replace(self._goal("Measuring the hold-out"), gain_in_question=(win.metric, half_gain))
        rival = self._holdout_trial(self._rival.id, tests, goal)
        primary = overall_row(rival.overall, self._objective.primary)
        result.holdout_ratio = primary.ratio if primary else None
        baseline = rival if self._rival.id == ROOT else self._holdout_trial(ROOT, tests, self._goal(goal.stage))
        for suspicion in baseline.suspicions:
            if suspicion.certain and suspicion.kind != "memory":
                what = "returns something else" if suspicion.kind == "result" else "games the measurement"
                gates.fail_holdout(f"it {what} on the hold-out", suspicion.text)
        if broken := self._objective.broken_guards(baseline.rows):
            gates.fail_holdout("a guard breaks on the hold-out's benchmarks", "\n".join(map(movement, broken)))
        gain = overall_row(rival.overall, win.metric)
        if gain and gain.change != "better" and -math.log(gain.best_cost) < half_gain:
            evidence = "\n".join(map(movement, rival.rows))
            gates.fail_holdout(
                "the hold-out's benchmarks show no gain, and rule out half of the one measured", evidence
            )
        undecided = baseline.unmeasured or rival.unmeasured or open_regressions(baseline.rows, self._objective.metrics)
        if undecided or (gain and gain.change != "better"):
            result.gates.holdout = "not_run"
            raise Decided("inconclusive", "the budget ended before the hold-out showed or ruled out the gain")
        return gain is not None

    def _holdout_trial(self, node_id: str, tests: list[Test], goal: Goal) -> Trial:
        return self._gates.holdout_trial([self._side(node_id), self._candidate], _name(node_id), tests, goal)


def _name(node_id: str) -> str:
    return "the baseline" if node_id == ROOT else node_id
