"""The tree and its nodes, as `arbor_tree.json` holds them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, get_args

import msgspec

from .. import units
from ..errors import UsageError
from ..result import THROUGHPUT, Gates, Verdict
from ..settings import suggestion

SCHEMA_VERSION = 2
# In this version `peak_memory_mb` is that of a first call. A tree keeps it until its baseline is taken again.
FIRST_CALL_VERSION = 1
ROOT = "root"

Status = Literal["pending", "running", "evaluated", "pruned", "stale", "harvested"]
Kind = Literal["exploratory", "corrective", "refinement"]
KINDS: tuple[Kind, ...] = get_args(Kind)

STATUS_OF_VERDICT: dict[Verdict, Status] = {
    "accepted": "evaluated",
    "improved": "evaluated",
    "unchanged": "evaluated",
    "tradeoff": "evaluated",
    "regressed": "pruned",
    "overfit": "pruned",
    "failed": "pruned",
    "invalid": "pruned",
    "inconclusive": "pending",
}
WINNING: tuple[Verdict, ...] = ("accepted", "improved")


class Node(msgspec.Struct, kw_only=True, omit_defaults=True):
    id: str
    hypothesis: str
    parent: str | None
    status: Status
    kind: Kind | None = None
    metrics: dict[str, Any] | None = None
    code_patch: str | None = None
    insights: str = ""
    children: list[str] = []
    # For a merge: the nodes whose work it holds, its parent first, and the files in which they conflicted.
    sources: list[str] = []
    conflicts: list[str] = []
    verdict: Verdict | None = None
    reason: str = ""
    gates: Gates | None = None
    # Metric to (ratio, low, high) over the baseline, all benchmarks combined.
    ratios: dict[str, tuple[float, float, float]] = {}
    holdout_ratio: float | None = None
    broken_guards: list[str] = []
    hot_spots: list[str] = []
    candidate_tree: str | None = None
    # How often it was judged.
    evaluations: int = 0
    # The best node that it replaced, which it meets when it is judged again.
    replaced: str | None = None
    # The place of its last verdict among all the tree's verdicts, from 1. 0 if it was never judged.
    judged_order: int = 0
    # Its gain over its parent on the primary metric, measured head to head.
    step_gain: float | None = None
    # It does not build or is far worse, so it takes no corrective child.
    dead_end: bool = False
    # Why the subtree that starts here no longer competes.
    cut: Literal["plateau", "by_hand"] | None = None
    # Its executor handed back nothing to judge, which says nothing about its parent.
    abandoned: bool = False
    # The latest `judged_order` when it was revived. Earlier verdicts no longer count against it.
    revived_after: int | None = None
    # The node whose new test passes on the base and fails on this one.
    disproved_by: str | None = None
    # A digest of the last result that `record` merged, so that merging it again changes nothing.
    recorded: str | None = None

    @property
    def is_open(self) -> bool:
        """It still waits for a verdict."""
        return self.status in ("pending", "running")

    @property
    def is_standing(self) -> bool:
        """It was judged, and has not been pruned."""
        return self.status in ("evaluated", "stale", "harvested")

    @property
    def built_on(self) -> list[str]:
        return [self.parent, *self.sources] if self.parent else []


class MetricsDefinition(msgspec.Struct, kw_only=True, omit_defaults=True):
    primary: str
    secondary: str | None = None
    validation: str | None = None
    # The recorded metrics with `better="higher"`.
    higher_is_better: list[str] = []

    def rises_when_better(self, metric: str) -> bool:
        return metric == THROUGHPUT or metric in self.higher_is_better

    def gain(self, metric: str, new: dict[str, Any] | None, old: dict[str, Any] | None) -> float | None:
        value, reference = (new or {}).get(metric), (old or {}).get(metric)
        if value is None or reference is None:
            return None
        if self.rises_when_better(metric):
            value, reference = reference, value
        return float(1 - value / reference) if reference else None


class Tree(msgspec.Struct, kw_only=True, omit_defaults=True):
    schema_version: int = 0
    objective: str
    metrics_definition: MetricsDefinition
    base_commit: str | None = None
    baseline: dict[str, Any] | None = None
    best_candidate: str | None = None
    holdout_consultations: int = 0
    round: int = 1
    # What earlier rounds found, oldest first.
    lessons: list[str] = []
    nodes: dict[str, Node]

    def node(self, node_id: str) -> Node:
        if node_id not in self.nodes:
            raise UsageError(f"The tree has no node {node_id!r}.{suggestion(node_id, self.nodes)}")
        return self.nodes[node_id]

    @property
    def best(self) -> Node:
        return self.nodes[self.best_candidate or ROOT]

    @property
    def has_baseline(self) -> bool:
        """Numbers written by hand are none: nobody has seen that commit pass its tests."""
        is_measured = bool(self.baseline and self.base_commit and self.nodes[ROOT].candidate_tree)
        return is_measured and self.schema_version != FIRST_CALL_VERSION

    @property
    def latest_order(self) -> int:
        return max(node.judged_order for node in self.nodes.values())

    def children_of(self, node: Node) -> list[Node]:
        """The children that exist: an id may be listed before its node is written."""
        return [self.nodes[child] for child in node.children if child in self.nodes]

    def ancestors(self, node: Node) -> Iterator[Node]:
        """From the parent up to the root."""
        while node.parent is not None:
            node = self.nodes[node.parent]
            yield node

    def lineage(self, nodes: Iterable[Node]) -> dict[str, Node]:
        """The nodes, and all whose work they hold by descent or by a merge."""
        return self._reachable(nodes, lambda node: node.built_on)

    def holders(self, nodes: Iterable[Node]) -> dict[str, Node]:
        """The nodes, and all that hold their work."""
        merged_into: dict[str, list[str]] = {}
        for node in self.nodes.values():
            for source in node.sources:
                merged_into.setdefault(source, []).append(node.id)
        return self._reachable(nodes, lambda node: node.children + merged_into.get(node.id, []))

    def _reachable(self, nodes: Iterable[Node], links: Callable[[Node], list[str]]) -> dict[str, Node]:
        found: dict[str, Node] = {}
        stack = list(nodes)
        while stack:
            node = stack.pop()
            if node.id not in found:
                found[node.id] = node
                stack.extend(self.nodes[each] for each in links(node) if each in self.nodes)
        return found

    def steps(self, nodes: Iterable[Node]) -> list[Node]:
        """The hypotheses that the nodes' patches hold, oldest first. A merge brings no idea of its own."""
        held = self.lineage(nodes)
        return [each for each in self.nodes.values() if each.id in held and each.parent and not each.sources]

    def walk(self, start: str = ROOT) -> Iterator[tuple[Node, int]]:
        """Each node with its depth below `start`, parents first. No recursion: chains run deep."""
        stack = [(self.nodes[start], 0)]
        while stack:
            node, depth = stack.pop()
            yield node, depth
            stack.extend((child, depth + 1) for child in reversed(self.children_of(node)))

    def gain(self, node: Node) -> float | None:
        """The gain over the baseline on the primary metric. Twice as good is 0.5."""
        return self.metrics_definition.gain(self.metrics_definition.primary, node.metrics, self.baseline)

    def gain_text(self, node: Node) -> str:
        """The same as people read it, or nothing for the root and for a node without numbers."""
        metric = self.metrics_definition.primary
        value, baseline = (node.metrics or {}).get(metric), (self.baseline or {}).get(metric)
        return units.gain(value / baseline, metric) if node.parent and value is not None and baseline else ""


def default_patch_path(node_id: str) -> str:
    return f"patches/{node_id}.patch"
