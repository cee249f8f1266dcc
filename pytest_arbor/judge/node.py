"""Judges nodes of the tree, and records their verdicts."""

import contextlib
import shlex
from collections.abc import Iterator

from ..errors import MachineFault, NothingMeasured
from ..measure.engine import Goal
from ..measure.harness import Harness, Selection, Stopwatch, open_harness
from ..measure.profiles import take_profiles
from ..measure.worker import blames_the_machine
from ..result import NotCompared, Result
from ..tree.model import ROOT, Tree
from ..tree.recording import adopt_listed, record_result
from ..workspace.later_holdout import later_holdout_files
from ..workspace.patches import DoesNotApply, base_commit, node_version
from ..workspace.project import TREE_FILE, Project
from ..workspace.versions import version_of
from .conduct import (
    NO_BENCHMARKS,
    Decided,
    announce,
    build_candidate,
    build_trusted,
    conclude,
    dev_benchmarks,
    pass_added_gates,
)
from .contest import Contest, objective_of, require_metrics
from .gates import FailingBase, Gates
from .request import Options
from .trial import run_trial


def take_baseline(project: Project, options: Options) -> Result:
    """Test and measure the base commit, and record it as the root. A failing base is not recorded."""
    project.store.load()
    with project.store.lock("judge"):
        return _take_baseline(project, options)


def evaluate_node(project: Project, node_id: str, options: Options) -> Result:
    if node_id == ROOT:
        return take_baseline(project, options)
    store = project.store
    tree = store.load()
    store.read_patch(adopt_listed(tree, node_id))  # Bad input is refused before anything is waited for or written.
    with store.claim(node_id), store.lock("judge"):
        tree = store.load()
        watch, result = Stopwatch(), Result(node=node_id, base_commit=base_commit(project, tree))
        decision = _apply(project, tree, result)
        if not tree.has_baseline:
            baseline = _take_baseline(project, options)
            if baseline.exit_code:
                raise (MachineFault if baseline.verdict == "inconclusive" else NothingMeasured)(baseline.reason)
            result.test_seconds = baseline.test_seconds
        if decision:
            conclude(result, decision, watch, gain_required=True)
        else:
            with _running(project, node_id) as tree:
                _judge(project, tree, result, options, watch)
        _record(project, result)
    announce(result, options)
    return result


def check_version(project: Project, commit: str, version: str, options: Options) -> Result:
    """Run the unit suite and the hold-out's tests on a version, measuring nothing. `unchanged` if both pass."""
    watch, result = Stopwatch(), Result(base_commit=commit, candidate_tree=version)
    with _harness(project, commit, options) as harness:
        base, candidate = harness.create_sides(commit, version_of(project.top, commit), version)
        build_trusted(harness, base, "the current branch")
        try:
            build_candidate(harness, candidate, result)
            gates = Gates(harness, base, result)
            gates.refuse_failing_base()
            gates.pass_unit(candidate)
            pass_added_gates(options, base, candidate, result)
            gates.try_holdout_benchmarks(candidate, gates.pass_holdout_tests(candidate))
            decision = Decided("unchanged", "both gates pass")
        except FailingBase as failure:
            result.gates.unit = "failed"
            decision = Decided("failed", f"on the current branch, without the patch, {failure.cause}", failure.details)
        except Decided as decided:
            decision = decided
    conclude(result, decision, watch, gain_required=False)
    return result


@contextlib.contextmanager
def _harness(project: Project, commit: str, options: Options) -> Iterator[Harness]:
    with open_harness(
        project, project.settings, Selection(project.root), options.on_progress, options.budget
    ) as harness:
        harness.borrowed = later_holdout_files(project, commit)
        yield harness


def _apply(project: Project, tree: Tree, result: Result) -> Decided | None:
    try:
        result.candidate_tree = node_version(project, tree, adopt_listed(tree, str(result.node)))
    except DoesNotApply as error:
        result.gates.unit, result.unbuildable = "failed", True
        return Decided("failed", str(error))
    return None


@contextlib.contextmanager
def _running(project: Project, node_id: str) -> Iterator[Tree]:
    """A node that has a verdict keeps its status until it has a new one, so that a kill loses nothing."""
    with project.store.edit() as tree:
        node = adopt_listed(tree, node_id)
        if node.is_open:
            node.status = "running"
    try:
        yield tree
    except BaseException:
        if node.is_open:
            with project.store.edit() as current:
                adopt_listed(current, node_id).status = "pending"
        raise


def _judge(project: Project, tree: Tree, result: Result, options: Options, watch: Stopwatch) -> None:
    try:
        with _harness(project, result.base_commit, options) as harness:
            contest = Contest(harness, options, tree, tree.nodes[str(result.node)], result)
            try:
                contest.decide()
            except Decided as decision:
                if decision.verdict == "failed" and blames_the_machine(decision.reason):
                    result.gates.unit, result.unbuildable = "not_run", False
                    raise MachineFault(decision.reason) from None
                conclude(result, decision, watch, gain_required=True)
            with contextlib.suppress(MachineFault, OSError):  # The verdict stands without its profile.
                contest.explain()
    except (MachineFault, OSError) as fault:
        conclude(result, Decided("inconclusive", f"the machine failed: {fault}"), watch, gain_required=True)
    result.seconds = watch.seconds


def _take_baseline(project: Project, options: Options) -> Result:
    tree, watch = project.store.load(), Stopwatch()
    commit = base_commit(project, tree)
    result = Result(node=ROOT, base_commit=commit, candidate_tree=version_of(project.top, commit), measured_alone=True)
    with _harness(project, commit, options) as harness:
        try:
            decision = _measure_base(harness, tree, result)
        except FailingBase as failure:
            result.gates.unit = "failed"
            decision = Decided("failed", str(failure), failure.details)
    conclude(result, decision, watch, gain_required=False)
    if not result.exit_code:
        _record(project, result)
    return result


def _measure_base(harness: Harness, tree: Tree, result: Result) -> Decided:
    [base] = harness.create_sides(result.base_commit, result.candidate_tree)
    build_trusted(harness, base, "the base commit")
    gates = Gates(harness, base, result, reuse=False)
    gates.refuse_failing_base()
    tests = dev_benchmarks(gates.base_tests.tests)
    if not tests:
        raise NothingMeasured(NO_BENCHMARKS)
    objective = objective_of(tree)
    trial = run_trial(harness, [base], tests, Goal("Measuring the baseline", objective.metrics))
    for series in trial.failed:
        assert series.failure
        if not series.failure.skipped:
            raise FailingBase(f"the benchmark {series.test.id} {series.failure.cause}", series.failure.details)
        result.not_compared.append(NotCompared(series.test.id, f"It {series.failure.cause}."))
    require_metrics(objective, trial)
    result.gates.unit = "passed"
    if trial.unmeasured:
        return Decided("inconclusive", "the budget ended before the baseline was measured")
    result.comparisons, result.overall = trial.rows, trial.overall
    result.not_compared += trial.not_compared()
    result.notes += trial.notes()
    _, result.hot_spots = take_profiles(harness, trial.measurement, [], hot_spots_wanted=True)
    return Decided("unchanged", f"commit {result.base_commit[:10]} passes its tests, and is recorded as the baseline")


def _record(project: Project, result: Result) -> None:
    with project.store.edit() as tree:
        record_result(tree, result, project.settings)
        result.next_command = _next_command(project, result, dead_end=tree.nodes[str(result.node)].dead_end)
        project.store.save_evidence(result)


def _next_command(project: Project, result: Result, *, dead_end: bool) -> str:
    node = shlex.quote(str(result.node))
    tree = "" if project.tree_path == project.root / TREE_FILE else shlex.quote(str(project.tree_path))
    if result.verdict == "inconclusive":
        budget = f" --arbor-budget {max(60, round(result.seconds * 3, -1)):.0f}" if "budget" in result.reason else ""
        return f"pytest --arbor-evaluate {node}{budget}" + (tree and f" --arbor-tree={tree}")
    commands = {
        "accepted": "harvest",
        "tradeoff": "next" if dead_end else f'propose "<a repair>" --parent {node} --kind corrective',
    }
    return f"pytest-arbor {commands.get(result.verdict, 'next')}" + (tree and f" --tree {tree}")
