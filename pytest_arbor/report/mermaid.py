"""The tree as the source of a Mermaid flowchart."""

import heapq
import math
import re

from ..tree.model import ROOT, Node, Tree
from .text import clip, counted, one_line
from .tree_view import Standing, best_path, merged_in, standings
from .view import tally

# By default Mermaid refuses over 50,000 characters or 500 edges, and nobody reads that many boxes.
MAX_CHARACTERS = 48_000
MAX_NODES = 100
MAX_PATH = 24
# What a node takes beside its label: its box, class and edge.
_SYNTAX_A_NODE = 50

_CLASSES = {
    "good": "fill:#dafbe1,stroke:#1a7f37,color:#1f2328",
    "bad": "fill:#ffebe9,stroke:#cf222e,color:#1f2328",
    "warn": "fill:#fff8c5,stroke:#9a6700,color:#1f2328",
    "plain": "fill:#f6f8fa,stroke:#59636e,color:#1f2328",
    "quiet": "fill:#ffffff,stroke:#818b98,color:#59636e,stroke-dasharray:4 3",
}
# Mermaid obeys "direction TB" even between quotes.
_NOT_PLAIN = re.compile(r"[^A-Za-z0-9 ,.+\-]|(?<=direction) ")


def render_mermaid(tree: Tree) -> str:
    path = best_path(tree)
    kept_path = path if len(path) <= MAX_PATH else path[: MAX_PATH // 2] + path[-MAX_PATH // 2 :]
    standing = standings(tree)
    labels = _choose(tree, kept_path, standing)
    boxes = {node_id: f"n{index}" for index, node_id in enumerate(labels)}
    on_path = {node.id for node in kept_path}
    lines = []
    for node_id, label in labels.items():
        node, box = tree.nodes[node_id], boxes[node_id]
        lines.append(f'{box}("{label}"):::{standing[node_id].tone}')
        if node.parent in boxes:
            lines.append(f"{boxes[node.parent]} {'==>' if node_id in on_path else '-->'} {box}")
        elif node_id != ROOT:
            between = counted(len(path) - MAX_PATH, "node")
            lines.append(f'{boxes[kept_path[MAX_PATH // 2 - 1].id]} -.->|"through {between}"| {box}')
        lines += [f"{boxes[each]} -.->|merged| {box}" for each in merged_in(node) if each in boxes]
    if rest := [node.status for node in tree.nodes.values() if node.id not in labels]:
        lines.append(f'rest["Left out {counted(len(rest), "node")}<br/>{tally(rest)}"]:::quiet')
    lines += [f"classDef {tone} {style}" for tone, style in _CLASSES.items()]
    lines.append(f"style {boxes[tree.best.id]} stroke-width:4px")
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _choose(tree: Tree, path: list[Node], standing: dict[str, Standing]) -> dict[str, str]:
    """The labels of the path, and then of the branches off it with the largest gains, while they fit."""
    labels = {node.id: _label(tree, node, standing[node.id]) for node in path}
    room = MAX_CHARACTERS - sum(_size(node, labels[node.id]) for node in path)
    waiting: list[tuple[float, str]] = []

    def offer_children(parent: Node) -> None:
        for child in tree.children_of(parent):
            if child.id not in labels and child.id not in ancestors:
                gain = tree.gain(child)
                heapq.heappush(waiting, (math.inf if gain is None else -gain, child.id))

    ancestors = {node.id for node in tree.ancestors(tree.best)}
    for node in path:
        offer_children(node)
    while waiting and len(labels) < MAX_NODES:
        node = tree.nodes[heapq.heappop(waiting)[1]]
        label = _label(tree, node, standing[node.id])
        room -= _size(node, label)
        if room < 0:
            break
        labels[node.id] = label
        offer_children(node)
    return labels


def _size(node: Node, label: str) -> int:
    return len(label) + _SYNTAX_A_NODE * max(1, len(node.sources))


def _label(tree: Tree, node: Node, standing: Standing) -> str:
    status = standing.status if standing.status in ("stale", "harvested") else ""
    words = [
        *dict.fromkeys([standing.word, status]),
        _escaped(tree.gain_text(node)),
        "best" if node is tree.best else "",
    ]
    # The name holds the other sources too, since their boxes may be left out.
    name, hypothesis = (
        _escaped(clip(" + ".join([node.id, *merged_in(node)]), 40)),
        _escaped(clip(one_line(node.hypothesis), 60)),
    )
    return f"<b>{name}</b><br/>{hypothesis}<br/><i>{', '.join(filter(None, words))}</i>"


def _escaped(text: str) -> str:
    # Bounded in characters too, since each may become an entity of nine.
    return _NOT_PLAIN.sub(lambda found: f"#{ord(found[0])};", text[:100])
