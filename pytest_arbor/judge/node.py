"""Judges nodes of the tree, and records their verdicts."""

import contextlib
import shlex
from collections.abc import Iterator

from ..errors import MachineFault, NothingMeasured, UsageError
from ..measure.cores import Cores
from ..measure.evidence import BASE, CANDIDATE
from ..result import Result
from ..tree.model import ROOT, Node, Tree
from ..tree.recording import adopt_listed, record_disproofs, record_result
from ..workspace.layout import is_test_module
from ..workspace.patches import DoesNotApply, base_commit, node_version
from ..workspace.project import TREE_FILE, Project
from ..workspace.versions import differences, version_of
from .cases import case_of, objective_of, turn_to_judge
from .disproof import Disproofs
from .node_policy import BaselinePolicy, HarvestPolicy, NodePolicy
from .pipeline import Case, announce, conclude, judge
from .request import Options
from .scopes import FailingBase
from .verdict import Decided

# Code that was rejected outright is no yardstick for the child that repairs it.
_NO_YARDSTICK = ("failed", "invalid", "overfit")


def take_baseline(project: Project, options: Options) -> Result:
    """Test and measure the base commit, and record it as the root. A failing base is not recorded."""
    project.store.load()
    with turn_to_judge(project, ROOT, options) as cores:
        return _take_baseline(project, options, cores)


def evaluate_node(project: Project, node_id: str, options: Options) -> Result:
    if node_id == ROOT:
        return take_baseline(project, options)
    store = project.store
    store.read_patch(adopt_listed(store.load(), node_id))  # Bad input is refused before anything is waited for.
    with store.claim(node_id), turn_to_judge(project, node_id, options) as cores:
        tree, started = store.load(), cores.clock()
        result = Result(node=node_id, base_commit=base_commit(project, tree))
        refusal = _apply(project, tree, result)
        if not tree.has_baseline:
            baseline = _take_baseline(project, options, cores)
            if baseline.exit_code:
                raise (MachineFault if baseline.verdict == "inconclusive" else NothingMeasured)(baseline.reason)
            result.test_seconds = baseline.test_seconds
        if not refusal:
            refusal, result.notes = _settle_disproofs(project, node_id, options, cores)
        result.notes += _newer_tests(project, result.base_commit)
        if refusal:
            result.gates.unit = "failed" if refusal.verdict == "failed" else "not_run"
            conclude(result, refusal, gain_required=True)
        else:
            with _running(project, node_id) as tree:
                result = judge(_contest(project, tree, result), result, options, cores)
        result.seconds = cores.clock() - started
        _record(project, result)
    announce(result, options)
    return result


def check_version(project: Project, commit: str, version: str, options: Options) -> Result:
    """Run both gates on a version, measuring nothing and waiting for nobody. `unchanged` if both pass."""
    result = Result(base_commit=commit, candidate_tree=version)
    case = case_of(project, HarvestPolicy(), commit, {BASE: version_of(project.top, commit), CANDIDATE: version})
    try:
        with contextlib.closing(Cores(f"the harvest in {project.root}", options.on_progress)) as cores:
            return judge(case, result, options, cores)
    except FailingBase as failure:
        return _refused(result, f"on the current branch, without the patch, {failure.cause}", failure)


def _contest(project: Project, tree: Tree, result: Result) -> Case:
    """A node meets the base, its parent and the best node."""
    node, root = tree.nodes[str(result.node)], tree.nodes[ROOT]
    parent = next(each for each in tree.ancestors(node) if each.verdict not in _NO_YARDSTICK)
    rival = tree.nodes.get(node.replaced or ROOT, root) if node is tree.best else tree.best
    result.rival = rival.id

    def name(other: Node) -> str:
        return BASE if other is root else other.id

    trees = {name(each): node_version(project, tree, each) for each in (root, parent, rival)}
    if rival is tree.best and rival.parent and rival.candidate_tree not in (None, trees[rival.id]):
        raise UsageError(
            f"The patch of the best node changed after its verdict. Run `pytest --arbor-evaluate {rival.id}`."
        )
    policy = NodePolicy(objective_of(tree), name(parent), name(rival), bool(parent.broken_guards or not parent.ratios))
    return case_of(project, policy, result.base_commit, {**trees, CANDIDATE: result.candidate_tree})


def _apply(project: Project, tree: Tree, result: Result) -> Decided | None:
    try:
        result.candidate_tree = node_version(project, tree, adopt_listed(tree, str(result.node)))
    except DoesNotApply as error:
        result.unbuildable = True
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


def _take_baseline(project: Project, options: Options, cores: Cores) -> Result:
    tree = project.store.load()
    result = measure_baseline(project, tree, base_commit(project, tree), options, cores)
    result.notes += _newer_tests(project, result.base_commit)
    if not result.exit_code:
        _record(project, result)
    return result


def measure_baseline(project: Project, tree: Tree, commit: str, options: Options, cores: Cores) -> Result:
    """Records nothing."""
    result = Result(node=ROOT, base_commit=commit, candidate_tree=version_of(project.top, commit))
    case = case_of(project, BaselinePolicy(objective_of(tree)), commit, {BASE: result.candidate_tree})
    try:
        return judge(case, result, options, cores)
    except FailingBase as failure:
        return _refused(result, str(failure), failure)


def _newer_tests(project: Project, commit: str) -> list[str]:
    changes = differences(project.top, commit, project.commit_of("HEAD"))
    if not any(is_test_module(each.path) and each.path.startswith(project.prefix) for each in changes):
        return []
    return [f"The tests of commit {commit[:10]} judged, and HEAD has others. `pytest-arbor recheck` moves to those."]


def _settle_disproofs(
    project: Project, node_id: str, options: Options, cores: Cores
) -> tuple[Decided | None, list[str]]:
    """Before it is measured, since a parent that is proved wrong is no yardstick. Returns its refusal, and notes."""
    tree = project.store.load()
    node, disproofs = adopt_listed(tree, node_id), Disproofs(project, tree, options, cores)
    try:
        if (refusal := disproofs.held_against(node)) or not (results := disproofs.made_by(node)):
            return refusal, []
    except Decided as no_answer:
        return no_answer, []
    with project.store.edit() as tree:
        adopt_listed(tree, node_id)
        record_disproofs(tree, node_id, results, project.settings)
        for result in results:
            project.store.save_evidence(result)
    for result in results:
        announce(result, options)
    return None, [f"Its new tests prove {', '.join(str(each.node) for each in results)} wrong: now pruned."]


def _refused(result: Result, reason: str, failure: FailingBase) -> Result:
    result.gates.unit = "failed"
    return conclude(result, Decided("failed", reason, failure.details), gain_required=False)


def _record(project: Project, result: Result) -> None:
    with project.store.edit() as tree:
        record_result(tree, result, project.settings)
        result.next_command = _next_command(project, result, dead_end=tree.nodes[str(result.node)].dead_end)
        project.store.save_evidence(result)


def _next_command(project: Project, result: Result, *, dead_end: bool) -> str:
    node = shlex.quote(str(result.node))
    tree = "" if project.tree_path == project.root / TREE_FILE else shlex.quote(str(project.tree_path))
    if result.verdict == "inconclusive":
        budget = f" --arbor-budget {seconds:.0f}" if (seconds := result.larger_budget) else ""
        return f"pytest --arbor-evaluate {node}{budget}" + (tree and f" --arbor-tree={tree}")
    commands = {
        "accepted": "harvest",
        "tradeoff": "next" if dead_end else f'propose "<a repair>" --parent {node} --kind corrective',
    }
    return f"pytest-arbor {commands.get(result.verdict, 'next')}" + (tree and f" --tree {tree}")
