"""Text that goes into the tree or comes out of it."""

from .. import units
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
    """Such as "57% less memory than the baseline", or nothing for a node without numbers."""
    gain = tree.gain_text(node)
    return gain and lead + units.than(gain, "the baseline")
