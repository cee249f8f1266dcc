"""What an executor or a proposer says of its work. None of it is trusted to be well formed."""

import json
from pathlib import Path
from typing import NamedTuple

from ..errors import UsageError
from ..files import read_limited
from ..tree.insights import add_note
from ..tree.model import KINDS, Kind, Node, Tree
from .texts import UNDECIDED

MAX_REPLY_MIB = 1
MAX_FIELD = 4000


class Reply(NamedTuple):
    hypothesis: str = ""
    kind: Kind | None = None
    insights: str = ""


def read_reply(path: Path) -> Reply:
    """A broken reply does not cost the patch that came with it."""
    if not path.is_file():
        return Reply()
    try:
        return parse_reply(read_limited(path, MAX_REPLY_MIB))
    except UsageError:
        return Reply(insights=f"The reply was ignored: it is not a JSON object of at most {MAX_REPLY_MIB} MiB.")


def parse_reply(content: bytes) -> Reply:
    try:
        fields = json.loads(content)
    except ValueError, RecursionError:
        fields = None
    if not isinstance(fields, dict):
        raise UsageError("The reply is not a JSON object.")
    kind = next((kind for kind in KINDS if kind == fields.get("kind")), None)
    return Reply(_text(fields.get("hypothesis")), kind, _text(fields.get("insights")))


def _text(value: object) -> str:
    parts = value if isinstance(value, list) else [value]
    return "\n".join(part for part in parts if isinstance(part, str)).strip()[:MAX_FIELD]


def take_reply(tree: Tree, node: Node, reply: Reply) -> None:
    if reply.hypothesis and node.hypothesis == UNDECIDED:
        node.hypothesis = reply.hypothesis
    elif reply.hypothesis and reply.hypothesis != node.hypothesis:
        add_note(tree, node, f"Carried out as: {reply.hypothesis}")
    if reply.insights:
        add_note(tree, node, reply.insights)
    node.kind = reply.kind or node.kind
