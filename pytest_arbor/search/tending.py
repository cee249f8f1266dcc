"""`note`, `prune` and `revive`."""

from ..tree import pruning
from ..tree.insights import add_note
from ..tree.model import Node
from ..tree.recording import adopt_listed
from ..workspace.project import Project
from .texts import checked_text


def note(project: Project, node_id: str, text: str) -> Node:
    checked_text(text, "The note")
    with project.store.edit() as tree:
        node = adopt_listed(tree, node_id)
        add_note(tree, node, text)
    return node


def prune(project: Project, node_id: str) -> Node:
    # Like `revive`, it may move the best node, which must stand still during a judgement.
    with project.store.lock("judge"), project.store.edit() as tree:
        node = adopt_listed(tree, node_id)
        pruning.prune(tree, node)
    return node


def revive(project: Project, node_id: str) -> Node:
    with project.store.lock("judge"), project.store.edit() as tree:
        node = tree.node(node_id)
        pruning.revive(tree, node)
    return node
