"""The tree, and one node of it, for a terminal."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import Console

from .. import units
from ..result import Result
from ..tree.insights import beside_reason
from ..tree.model import Node, Tree
from .sheet import GAP, Sheet, pad
from .terminal import add_explanations, add_gates, add_measurements
from .text import clip, width_of
from .tree_view import (
    SCALED,
    best_summary,
    census,
    goal,
    holdout_pointer,
    merged_in,
    metric_text,
    own_metrics,
    standings,
    verdict_of,
)
from .view import gate_lines, view_of

# Deeper nodes name their parent instead, so that the output grows no faster than the tree.
MAX_INDENT = 8
MAX_ID_COLUMN = 44
# A pipe has no edge to stop at.
PIPED_HYPOTHESIS_WIDTH = 160
LABEL_WIDTH = 12


def print_tree(console: Console, tree: Tree) -> None:
    sheet = Sheet(console)
    sheet.field("Objective", tree.objective, indent=LABEL_WIDTH)
    sheet.field("Goal", goal(tree), indent=LABEL_WIDTH)
    sheet.gap()
    rows = [
        (
            node,
            branch,
            sheet.spell(" + ".join([name, *merged_in(node)])),
            verdict_of(node),
            sheet.spell(tree.gain_text(node)),
        )
        for node, branch, name in _outline(tree, console.options.ascii_only)
    ]
    id_width = min(max(len(branch) + width_of(name) for _, branch, name, _, _ in rows), MAX_ID_COLUMN)
    verdict_width = max(len(verdict) for _, _, _, verdict, _ in rows)
    gain_width = max(len("gain"), *(len(gain) for *_, gain in rows))

    def columns(name: str, indent: int, status: str, verdict: str, gain: str) -> str:
        standing = f"{status:9}{GAP}{verdict:{verdict_width}}{GAP}{gain:>{gain_width}}"
        return f"{pad(name, id_width - indent)}{GAP}{standing}{GAP}"

    heading = "  " + columns("node", 0, "status", "verdict", "gain")
    sheet.line((heading + "hypothesis", "quiet"))
    room = max(sheet.width - len(heading), 16) if console.is_terminal else PIPED_HYPOTHESIS_WIDTH
    best, standing = tree.best, standings(tree)
    for node, branch, name, verdict, gain in rows:
        sheet.line(
            ("* " + branch, "strong") if node is best else ("  " + branch, "quiet"),
            (columns(name, len(branch), standing[node.id].status, verdict, gain), standing[node.id].tone),
            (clip(sheet.spell(node.hypothesis), room), "strong" if node is best else "plain"),
        )
    sheet.gap()
    sheet.field("", census(tree), "quiet", indent=0)
    sheet.field("* Best: ", best_summary(tree), indent=len("* Best: "))
    sheet.print()


def _outline(tree: Tree, ascii_only: bool) -> Iterator[tuple[Node, str, str]]:
    """Each node, parents first, with the lines that lead to it and its name."""
    fork, last, trunk, deep = ("|-", "`-", "| ", "..") if ascii_only else ("├─", "└─", "│ ", "┆ ")
    trunks = [""] * (MAX_INDENT + 1)
    last_children = set()
    for node, depth in tree.walk():
        if children := tree.children_of(node):
            last_children.add(children[-1].id)
        if depth == 0:
            yield node, "", node.id
        elif depth > MAX_INDENT:
            yield node, trunks[MAX_INDENT] + deep, f"{node.id} (of {node.parent})"
        else:
            ends = node.id in last_children
            trunks[depth] = trunks[depth - 1] + ("  " if ends else trunk)
            yield node, trunks[depth - 1] + (last if ends else fork), node.id


def print_node(console: Console, tree: Tree, node: Node, evidence: Result | None, log: Path | None = None) -> None:
    sheet, standing = Sheet(console), standings(tree)[node.id]

    def field(label: str, text: str | None, style: str = "plain") -> None:
        sheet.field(label, text or "", style, LABEL_WIDTH)

    field("Node", node.id + (" (the best)" if node is tree.best else ""), "strong")
    field("Hypothesis", node.hypothesis)
    field("Kind", node.kind)
    field("Parent", node.parent)
    field("Merges", ", ".join(node.sources))
    field("Conflicts", ", ".join(node.conflicts))
    field("Children", ", ".join(node.children))
    field("Patch", node.code_patch)
    field("Status", standing.status + (f" (cut: {node.cut.replace('_', ' ')})" if node.cut else ""))
    field("Verdict", verdict_of(node), standing.tone)
    field("Reason", node.reason)
    field("", holdout_pointer(node, log) if log else "", "quiet")
    if node.gates:
        add_gates(sheet, gate_lines(node.gates.unit, node.gates.holdout), LABEL_WIDTH)
    gain = tree.gain_text(node)
    field("Gain", f"{gain}, which does not count" if gain and standing.is_void else gain)
    field("Metrics", "\n".join(_metrics(node)))
    field("Guards", "\n".join(f"broken: {guard}" for guard in node.broken_guards), "bad")
    field("Hot spots", "\n".join(node.hot_spots))
    field("Insights", beside_reason(node))
    if node.parent is None:
        field("Lessons", "\n".join(tree.lessons))
    if evidence:
        view = view_of(evidence)
        sheet.gap()
        if node.parent and node.ratios:
            sheet.field("", SCALED, "quiet", indent=0)
        add_measurements(sheet, evidence, view)
        add_explanations(sheet, evidence, view)
    sheet.print()


def _metrics(node: Node) -> Iterator[str]:
    values = own_metrics(node)
    for metric in {**values, **node.ratios}:
        words = [units.metric_label(metric)]
        if metric in values:
            words.append(metric_text(values[metric], metric))
        if metric in node.ratios and node.parent is not None:
            ratio, low, high = node.ratios[metric]
            words.append(f"({units.gain(ratio, metric)}, within {units.gain_interval(low, high, metric)})")
        yield " ".join(words)
