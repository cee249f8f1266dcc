"""What the report's scripts draw: every node in words and numbers, and evidence within a budget."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from .. import units
from ..errors import UsageError
from ..result import MEMORY, THROUGHPUT
from ..tree.insights import beside_reason
from ..tree.model import Node, Tree
from ..tree.store import TreeStore
from .result_data import Data, Limits, result_data
from .text import counted, printable
from .tree_view import (
    SCALED,
    Standing,
    best_path,
    holdout_pointer,
    is_number,
    merged_in,
    metric_text,
    own_metrics,
    standings,
)
from .view import gate_lines

MAX_DETAILED_NODES = 1000
MAX_PATCH_BYTES = 100_000
MAX_ALL_PATCH_BYTES = 5_000_000
MAX_ALL_ROWS = 20_000
# For flame graphs and long tracebacks.
MAX_BYTES_IN_FULL = 3_000_000
_IN_FULL = Limits(rows=40, items=20, name_width=26, line_width=4000)
_IN_BRIEF = _IN_FULL._replace(line_width=300, has_flame_graphs=False)


def page_data(tree: Tree, store: TreeStore) -> Data:
    standing = standings(tree)
    nodes = {node.id: _node(tree, node, standing[node.id], store.holdout_log) for node, _ in tree.walk()}
    detailed = list({node.id: node for node in _by_interest(tree)}.values())[:MAX_DETAILED_NODES]
    _attach_patches(nodes, detailed, store)
    _attach_evidence(nodes, detailed, store)
    return {
        "nodes": list(nodes.values()),
        "best": tree.best.id,
        "primary": printable(units.metric_label(tree.metrics_definition.primary)),
        "isSpeed": units.is_speed(tree.metrics_definition.primary),
        "history": [node.id for node in history(tree)],
        "scaled": SCALED,
        "tradeoffs": tradeoffs(tree),
    }


def history(tree: Tree) -> list[Node]:
    """The judged nodes in the order of their verdicts. Those written by hand come first, as filed."""
    judged = [node for node in tree.nodes.values() if node.parent and (node.verdict or node.metrics)]
    return sorted(judged, key=lambda node: node.judged_order)


def tradeoffs(tree: Tree) -> Data | None:
    """Throughput against memory, or else the tree's own two metrics, with the Pareto front."""
    definition = tree.metrics_definition
    for x, y in ((MEMORY, THROUGHPUT), (definition.secondary or MEMORY, definition.primary)):
        points = {}
        for node in tree.nodes.values():
            metrics = node.metrics or (tree.baseline if node.parent is None else None) or {}
            if x != y and is_number(metrics.get(x)) and is_number(metrics.get(y)):
                points[node.id] = (metrics[x], metrics[y])
        if points:
            rising = definition.rises_when_better(x), definition.rises_when_better(y)
            standing = standings(tree)
            sound = {key: at for key, at in points.items() if not standing[key].is_void}
            return {
                "x": _axis(x, rising[0]),
                "y": _axis(y, rising[1]),
                "points": [[key, *at] for key, at in points.items()],
                "front": pareto_front(sound, *rising),
            }
    return None


def pareto_front(points: dict[str, tuple[float, float]], x_rises: bool, y_rises: bool) -> list[str]:
    """The points that no other beats on one axis without losing on the other, best x first."""
    costs = sorted((-x if x_rises else x, -y if y_rises else y, key) for key, (x, y) in points.items())
    front: list[tuple[float, float, str]] = []
    for x, y, key in costs:
        if not front or y < front[-1][1] or (x, y) == front[-1][:2]:
            front.append((x, y, key))
    return [key for _, _, key in front]


def _axis(metric: str, rises: bool) -> Data:
    unit = {MEMORY: ", MB", THROUGHPUT: ", calls a second"}.get(metric, "")
    label = units.metric_label(metric)
    return {"name": printable(label), "title": printable(label + unit if unit else metric), "rises": rises}


def _node(tree: Tree, node: Node, standing: Standing, holdout_log: Path) -> Data:
    is_root = node.parent is None
    fields = {
        "id": node.id,
        "parent": node.parent,
        "hypothesis": printable(node.hypothesis),
        "status": standing.status,
        "kind": node.kind,
        "verdict": not is_root and node.verdict,
        "standing": standing.word,
        "tone": standing.tone,
        "isVoid": standing.is_void,
        "gainText": printable(tree.gain_text(node)),
        "mergedIn": merged_in(node),
        "reason": printable(node.reason),
        "insights": printable(beside_reason(node)),
        "logPointer": printable(holdout_pointer(node, holdout_log)),
        "gates": node.gates and gate_lines(node.gates.unit, node.gates.holdout),
        "metrics": [
            (printable(units.metric_label(metric)), printable(metric_text(value, metric)))
            for metric, value in own_metrics(node).items()
        ],
        "ratios": not is_root and [_stored_ratio(tree, *item) for item in node.ratios.items()],
        "guards": [printable(guard) for guard in node.broken_guards],
        "lessons": is_root and [printable(lesson) for lesson in tree.lessons],
        "hotSpots": [printable(spot) for spot in node.hot_spots],
    }
    return {"gain": tree.gain(node), **{key: value for key, value in fields.items() if value}}


def _stored_ratio(tree: Tree, metric: str, bounds: tuple[float, float, float]) -> Data:
    """The tree keeps no word on whether the change is real, so none is shown."""
    return {
        "name": "overall",
        "metric": printable(units.metric_label(metric)),
        "change": printable(units.gain(bounds[0], metric)),
        "interval": printable(units.gain_interval(bounds[1], bounds[2], metric)),
        "bounds": [round(bound, 5) for bound in bounds],
        "rises": tree.metrics_definition.rises_when_better(metric),
    }


def _by_interest(tree: Tree) -> Iterator[Node]:
    """The best node and its nearest ancestors, then the latest."""
    path = best_path(tree)
    yield from path[: -MAX_DETAILED_NODES // 10 : -1]
    yield path[0]
    yield from reversed(history(tree))
    yield from reversed(tree.nodes.values())


def _attach_patches(nodes: dict[str, Data], detailed: list[Node], store: TreeStore) -> None:
    room = MAX_ALL_PATCH_BYTES
    for node in detailed:
        if room <= 0:
            return
        try:
            patch = store.read_patch(node)
        except UsageError:
            nodes[node.id]["patch"] = {"note": "No patch could be read when this page was made."}
            continue
        kept = patch[:MAX_PATCH_BYTES]
        room -= len(kept)
        nodes[node.id]["patch"] = {
            "text": printable(kept.decode(errors="backslashreplace")),
            "note": f"Left out the last {counted(len(patch) - len(kept), 'byte')}." if patch != kept else "",
        }


def _attach_evidence(nodes: dict[str, Data], detailed: list[Node], store: TreeStore) -> None:
    rows, room = MAX_ALL_ROWS, MAX_BYTES_IN_FULL
    for node in detailed:
        if rows <= 0:
            return
        if result := store.load_evidence(node):
            nodes[node.id]["evidence"] = evidence = result_data(result, _IN_FULL if room > 0 else _IN_BRIEF)
            rows -= len(result.comparisons)
            room -= len(msgspec.json.encode([evidence["profiles"], evidence["details"]]))
