"""`record`: merging the results that other machines wrote."""

import codecs
import copy
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from ..errors import UsageError
from ..files import read_limited
from ..judge.node import evaluate_node
from ..judge.request import Options
from ..result import FIRST_CALL_MEMORY, MEMORY, SCHEMA_VERSION, Result, exit_code_of, overall_row
from ..tree.model import ROOT, WINNING, Node, Tree
from ..tree.pruning import cut_off
from ..tree.recording import adopt_listed, record_result
from ..workspace.patches import DoesNotApply, base_commit, node_version
from ..workspace.project import Project
from .baseline import require_baseline

MAX_RESULT_MIB = 64


def record(project: Project, paths: Sequence[Path], options: Options) -> Iterator[tuple[str, str]]:
    """Yields each node's id and what was done. If one file is refused, none is merged."""
    tree = project.store.load()
    results = [_checked(project, tree, path) for path in paths]
    primary = tree.metrics_definition.primary
    # The baseline first, then the most promising: whoever comes after it has to beat it.
    results.sort(key=lambda result: (result.node != ROOT, _cost(result, primary)))
    for result in results:
        if result.node != ROOT and not project.store.load().has_baseline:
            require_baseline(project, options)
        yield str(result.node), _merge(project, result, options)


def _cost(result: Result, metric: str) -> float:
    row = overall_row(result.overall, metric)
    return row.estimated_cost if row and row.ratio else float("inf")


def _checked(project: Project, tree: Tree, path: Path) -> Result:
    content = read_limited(path, MAX_RESULT_MIB).removeprefix(codecs.BOM_UTF8)
    try:
        result = msgspec.json.decode(content, type=Result)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not a result that `--arbor-json` wrote: {error}.") from None
    if result.schema_version > SCHEMA_VERSION:
        raise UsageError(f"{path} has schema_version {result.schema_version}. Upgrade pytest-arbor.")
    if result.node is None:
        raise UsageError(f"{path} is no node's result. `pytest --arbor-evaluate NODE --arbor-json PATH` writes one.")
    try:
        _require_same_code(project, tree, adopt_listed(tree, result.node), result)
    except UsageError as error:
        raise UsageError(f"{path} is refused. {error}") from None
    return result


def _require_same_code(project: Project, tree: Tree, node: Node, result: Result) -> None:
    base = base_commit(project, tree)
    if result.base_commit != base:
        raise UsageError(f"It is for another base commit, {result.base_commit[:12]!r}, not {base[:12]}.")
    try:
        version = node_version(project, tree, node)
    except DoesNotApply:
        version = ""
    if result.candidate_tree != version or (not version and result.verdict != "failed"):
        raise UsageError(f"It is for another patch than the one that {node.id} has here.")
    if result.verdict == "accepted" and not overall_row(result.overall, tree.metrics_definition.primary):
        raise UsageError(f"It did not measure {tree.metrics_definition.primary}, this tree's primary metric.")


def _merge(project: Project, result: Result, options: Options) -> str:
    store, node_id = project.store, str(result.node)
    digest = hashlib.sha256(msgspec.json.encode(result)).hexdigest()[:12]
    with store.claim(node_id), store.lock("judge"), store.edit() as tree:
        node = adopt_listed(tree, node_id)
        if node_id in cut_off(tree, by_hand_only=True):
            return "not recorded, since its branch was pruned by hand"
        rival = (node.replaced or ROOT) if node is tree.best else tree.best.id
        unsettled = node_id != ROOT and _met_another_rival(tree, result, rival)
        reason = f"It met {result.rival} on another machine, and has yet to meet {rival}."
        if result.schema_version < SCHEMA_VERSION:
            result = _with_first_call_memory(result)
            if node_id == ROOT or MEMORY in (tree.metrics_definition.primary, tree.metrics_definition.secondary):
                unsettled, reason = True, "It was judged by the memory of a first call, and has yet to be judged anew."
        repeated = node.recorded == digest
        if repeated and not (unsettled and node.is_open):
            return "recorded already"
        if unsettled:
            # Times from two machines say nothing about each other. If we are killed, it stays pending.
            code = exit_code_of("inconclusive", gain_required=True)
            result = msgspec.structs.replace(result, verdict="inconclusive", reason=reason, exit_code=code)
        if not repeated:
            record_result(tree, result, project.settings)
            node.recorded = digest
            store.save_evidence(result)
    if unsettled:
        evaluate_node(project, node_id, options)
        return f"judged here, head to head with {rival}"
    if options.hooks:
        options.hooks.pytest_arbor_verdict(result=result)
    return "recorded"


def _with_first_call_memory(result: Result) -> Result:
    """A result of version 1, with its peaks under the name that keeps them apart from those of warm calls."""
    result = copy.deepcopy(result)
    for row in itertools.chain(result.comparisons, result.overall, *result.head_to_head.values()):
        row.metric = FIRST_CALL_MEMORY if row.metric == MEMORY else row.metric
    return result


def _met_another_rival(tree: Tree, result: Result, rival: str) -> bool:
    met = result.rival or ROOT
    if result.verdict not in WINNING or met == rival:
        return False
    if result.verdict == "accepted":
        return True
    # Losing settles it, if the winner is one whose title has since come down to the best node here.
    line = {rival}
    while rival in tree.nodes and (rival := tree.nodes[rival].replaced or ROOT) not in line:
        line.add(rival)
    return met not in line
