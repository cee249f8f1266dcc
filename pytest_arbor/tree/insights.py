"""A node's `insights`: the lines that people wrote, and tagged lines that are rewritten from evidence."""

import re

from .. import units
from ..result import Comparison, Result
from .model import Node, Tree

# A parent keeps only its latest failures. Each child keeps its own, and a brief reads them there.
MAX_INHERITED = 8
_LONGEST_REASON = 400
_MEASURED = "[measured] "
_INHERITED = re.compile(r"\[from [\w.\-]+\] ")


def shorten(text: str, limit: int) -> str:
    """On one line of at most `limit` characters."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else f"{line[: limit - 3].rstrip()}..."


def own_insights(node: Node) -> str:
    """What the node itself taught, without what its children passed up."""
    return "\n".join(line for line in node.insights.split("\n") if not _INHERITED.match(line)).strip()


def beside_reason(node: Node) -> str:
    """For a reader who is shown the reason too. A brief is not, so the measured line starts with it."""
    lines, repeated = node.insights.split("\n"), _MEASURED + shorten(node.reason, _LONGEST_REASON)
    return "\n".join(
        _MEASURED + line.removeprefix(repeated).lstrip() if line.startswith(repeated) else line
        for line in lines
        if line != repeated
    )


def lesson(node: Node, limit: int) -> str:
    """What was tried and what came of it, on one line."""
    lines = own_insights(node).split("\n")
    measured = " ".join(line.removeprefix(_MEASURED) for line in lines if line.startswith(_MEASURED))
    written = " ".join(line for line in lines if not line.startswith(_MEASURED))
    outcome = f"{shorten(written, limit // 3)} {measured or node.reason}"
    return shorten(f"{shorten(node.hypothesis, limit // 3)} ({node.verdict or node.status}) {outcome}", limit)


def is_failure(node: Node) -> bool:
    failed = node.status == "pruned" or node.verdict in ("unchanged", "tradeoff")
    return failed and not node.abandoned


def add_note(tree: Tree, node: Node, text: str) -> None:
    # The space keeps a line that looks like one of ours from being rewritten.
    lines = (
        f" {line}" if line.startswith(_MEASURED) or _INHERITED.match(line) else line
        for line in text.strip().split("\n")
    )
    node.insights = _joined(node.insights.split("\n"), "\n".join(lines))
    pass_up(tree, node)


def write_from_evidence(node: Node, result: Result) -> None:
    sentences = [shorten(result.reason, _LONGEST_REASON)]
    changed = [row for row in result.comparisons if row.suite == "dev" and row.change in ("better", "worse")]
    if largest := sorted(changed, key=_size, reverse=True)[:3]:
        sentences.append(f"Against the baseline: {'; '.join(map(_describe, largest))}.")
    for profile in result.profiles[:1]:
        moves = [
            f"{what} moved most in {shorten(shift.place, 100)}: {shift.base:.3g} to {shift.candidate:.3g} {unit}"
            for what, unit, shifts in (("time", "ms", profile.functions), ("memory", "MB", profile.lines))
            for shift in shifts[:1]
        ]
        if moves:
            sentences.append(f"Against {profile.versions[0] if profile.versions else node.parent}, {'; '.join(moves)}.")
    kept = [line for line in node.insights.split("\n") if not line.startswith(_MEASURED)]
    node.insights = _joined(kept, _MEASURED + " ".join(sentences))


def pass_up(tree: Tree, node: Node) -> None:
    """Give the parent this node's lesson if it failed, and take it back if it no longer does."""
    if node.parent is None:
        return
    parent, tag = tree.nodes[node.parent], f"[from {node.id}] "
    lines = [line for line in parent.insights.split("\n") if not line.startswith(tag)]
    if not is_failure(node):
        parent.insights = "\n".join(lines)
        return
    inherited = [line for line in lines if _INHERITED.match(line)]
    too_old = set(inherited[: 1 - MAX_INHERITED])
    parent.insights = _joined([line for line in lines if line not in too_old], tag + lesson(node, 420))


def _joined(lines: list[str], last: str) -> str:
    earlier = "\n".join(lines)
    return f"{earlier}\n{last}" if earlier else last


def _size(row: Comparison) -> float:
    return max(row.ratio, 1 / row.ratio) if row.ratio else float("inf")


def _describe(row: Comparison) -> str:
    return f"{units.gain(row.ratio, row.metric)} in {shorten(row.benchmark.rpartition('::')[2], 60)}"
