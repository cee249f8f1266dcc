"""Writing a result into the tree."""

from collections.abc import Mapping
from typing import Any

from ..result import FIRST_CALL_MEMORY, MEMORY, Result, overall_row
from ..settings import Settings
from .codec import check_node_id
from .insights import pass_up, shorten, write_from_evidence
from .model import FIRST_CALL_VERSION, ROOT, SCHEMA_VERSION, STATUS_OF_VERDICT, WINNING, Node, Tree, default_patch_path
from .pruning import apply_rules, call_contender, cut_off, fall_back

SUITE_PASSED = "test_suite_passed"
MAX_HOT_SPOTS = 8
MAX_REASON = 1000
# JSON has no infinity, which is where an interval with too few pairs ends.
_LARGEST = 1e300


def adopt_listed(tree: Tree, node_id: str) -> Node:
    """The node, made pending first if its id is only listed in a parent's `children`."""
    check_node_id(node_id)
    if node_id not in tree.nodes:
        for parent in [node for node in tree.nodes.values() if node_id in node.children]:
            path = default_patch_path(node_id)
            tree.nodes[node_id] = Node(
                id=node_id,
                hypothesis=f"The change in {path}.",
                parent=parent.id,
                status="pending",
                code_patch=path,
            )
    return tree.node(node_id)


def record_result(tree: Tree, result: Result, settings: Settings) -> None:
    definition = tree.metrics_definition
    for row in result.overall:
        if row.higher_is_better and not definition.rises_when_better(row.metric):
            definition.higher_is_better.append(row.metric)
    if result.node == ROOT:
        _record_baseline(tree, result)
        return
    node = adopt_listed(tree, str(result.node))
    # Others may have lost to what this node was.
    upset = node.verdict in WINNING and (
        result.verdict not in WINNING or result.candidate_tree != (node.candidate_tree or "")
    )
    upset |= node is tree.best and result.verdict != "accepted"
    _record_measurements(tree, node, result)
    status = STATUS_OF_VERDICT[result.verdict]
    if not (node.status == "harvested" and status == "evaluated"):
        node.status = status
    node.verdict, node.reason, node.gates = result.verdict, shorten(result.reason, MAX_REASON), result.gates
    node.candidate_tree = result.candidate_tree or None
    node.code_patch = node.code_patch or default_patch_path(node.id)
    node.evaluations += 1
    node.judged_order = tree.latest_order + 1
    node.abandoned, node.cut = False, None if node.cut == "by_hand" else node.cut
    tree.holdout_consultations += result.gates.holdout in ("passed", "failed")
    if result.verdict != "inconclusive":
        _settle_best(tree, node)
        apply_rules(tree, node, settings, unbuildable=result.unbuildable)
        if upset:
            call_contender(tree, but=node)
    write_from_evidence(node, result)
    pass_up(tree, node)


def record_disproofs(tree: Tree, witness: str, results: list[Result], settings: Settings) -> None:
    # All fall at once, so that none of them is called up to replace another.
    for result in results:
        node = tree.nodes[str(result.node)]
        node.status, node.disproved_by = "pruned", witness
    for result in results:
        record_result(tree, result, settings)


def start_over(tree: Tree, versions: Mapping[str, str]) -> list[Node]:
    """Forget what was measured, because other tests judge from now on. `versions` has the code of each node.

    Returns the nodes that wait for a new verdict, in the order of their old ones and parents first.
    """
    closed, measured = cut_off(tree, by_hand_only=True), set(tree.baseline or ())
    places, again = {ROOT: 0}, []
    for node, _ in tree.walk():
        node.metrics = {key: value for key, value in (node.metrics or {}).items() if key not in measured} or None
        node.ratios, node.step_gain, node.holdout_ratio, node.replaced = {}, None, None, None
        node.cut = None if node.cut == "plateau" else node.cut
        if node.parent and node.candidate_tree:
            node.candidate_tree = versions.get(node.id)
        places[node.id] = max(node.judged_order, places[node.parent or ROOT])
        was_judged = node.is_standing or (node.is_open and node.verdict)
        if was_judged and node.status != "harvested":
            node.status = "pending"
        if was_judged and node.id in versions and node.id not in closed:
            again.append(node)
    tree.baseline, tree.best_candidate = None, ROOT
    return sorted(again, key=lambda node: places[node.id])


def _record_baseline(tree: Tree, result: Result) -> None:
    if not result.overall:  # A refused base leaves the tree as it was.
        return
    if tree.schema_version == FIRST_CALL_VERSION:
        _set_first_call_memory_aside(tree)
    old = tree.baseline or {}
    measured = {row.metric: _rounded(row.candidate) for row in result.overall}
    root = tree.nodes[ROOT]
    for node in tree.nodes.values():
        if node is not root and node.metrics:
            node.metrics = {**node.metrics, **_rescaled(node, old, measured)}
    tree.baseline = {**old, **measured, SUITE_PASSED: True}
    tree.base_commit = result.base_commit or tree.base_commit
    tree.best_candidate = tree.best.id
    root.metrics = {**(root.metrics or {}), **tree.baseline}
    root.hot_spots = _summary(result.hot_spots)
    root.candidate_tree = result.candidate_tree or None
    if root.is_open:
        root.status = "evaluated"


def _set_first_call_memory_aside(tree: Tree) -> None:
    """Under a name of their own, old peaks are kept but decide nothing."""
    tables: list[dict[str, Any] | None] = [tree.baseline]
    for node in tree.nodes.values():
        tables += (node.metrics, node.ratios)
    for table in tables:
        if table and MEMORY in table:
            table[FIRST_CALL_MEMORY] = table.pop(MEMORY)
    tree.schema_version = SCHEMA_VERSION


def _rescaled(node: Node, old: dict[str, Any], new: dict[str, float]) -> dict[str, float]:
    scaled = {}
    for metric, value in new.items():
        own, reference = (node.metrics or {}).get(metric), old.get(metric)
        if metric in node.ratios:
            scaled[metric] = _rounded(value * node.ratios[metric][0])
        elif isinstance(own, int | float) and isinstance(reference, int | float) and reference:
            scaled[metric] = _rounded(value * own / reference)
    return scaled


def _record_measurements(tree: Tree, node: Node, result: Result) -> None:
    same_code = result.candidate_tree == node.candidate_tree
    if result.verdict == "inconclusive" and not result.overall and same_code:
        return
    baseline, primary = tree.baseline or {}, tree.metrics_definition.primary
    # Keys of the user's own stay. Ours go, so that no number outlives the verdict that it belonged to.
    metrics = {key: value for key, value in (node.metrics or {}).items() if key not in baseline}
    for row in result.overall:
        reference = baseline.get(row.metric)
        scaled = (
            reference * row.ratio
            if isinstance(reference, int | float) and reference and row.candidate
            else row.candidate
        )
        metrics[row.metric] = _rounded(scaled)
    if result.gates.unit in ("passed", "failed") or result.verdict == "failed":
        metrics[SUITE_PASSED] = result.gates.unit == "passed"
    node.metrics = metrics or None
    node.ratios = {row.metric: (_rounded(row.ratio), _rounded(row.low), _rounded(row.high)) for row in result.overall}
    rows = result.overall if node.parent == ROOT else result.head_to_head.get(str(node.parent), [])
    step = overall_row(rows, primary)
    node.step_gain = _rounded(1 - step.estimated_cost) if step and step.ratio else None
    node.broken_guards = list(result.broken_guards)
    node.hot_spots = _summary(result.hot_spots)
    node.holdout_ratio = None if result.holdout_ratio is None else _rounded(result.holdout_ratio)


def _summary(hot_spots: list[str]) -> list[str]:
    """The details, which are indented, stay in the result."""
    return [spot for spot in hot_spots if not spot.startswith(" ")][:MAX_HOT_SPOTS]


def _settle_best(tree: Tree, node: Node) -> None:
    if node.verdict == "accepted" and node is not tree.best:
        node.replaced, tree.best_candidate = tree.best.id, node.id
    elif node.verdict != "accepted" and node is tree.best:
        fall_back(tree)


def _rounded(value: float) -> float:
    return float(f"{max(-_LARGEST, min(_LARGEST, value)):.6g}")
