"""Text that goes into the tree or comes out of it."""

from ..errors import UsageError
from ..tree.model import Node, Tree

MAX_TEXT = 20_000
# The hypothesis of a node that `run` has made and whose executor has not replied yet.
UNDECIDED = "(to be chosen by the executor)"


def checked_text(text: str, name: str) -> str:
    if not text.strip():
        raise UsageError(f"{name} is empty.")
    if len(text) > MAX_TEXT:
        raise UsageError(f"{name} has {len(text):,} characters, more than the limit of {MAX_TEXT:,}.")
    return text


def describe_gain(tree: Tree, node: Node, lead: str = "") -> str:
    """Such as "peak_memory_mb -57.0% against the baseline", or nothing for a node without numbers."""
    metric = tree.metrics_definition.primary
    value, baseline = (node.metrics or {}).get(metric), (tree.baseline or {}).get(metric)
    if value is None or not baseline or node.parent is None:
        return ""
    return f"{lead}{metric[:100]} {value / baseline - 1:+.1%} against the baseline"
