"""The JSON that `--json` prints and that the MCP server returns."""

import os
from typing import TYPE_CHECKING, Any

import msgspec

from ..tree.model import Node, Tree, default_patch_path
from ..tree.pruning import cut_off
from ..tree.selection import waiting
from ..workspace.project import Project
lazy from .brief import Assignment, write_brief
lazy from .choice import choose
lazy from .combine import suggested_merge

if TYPE_CHECKING:
    from pluggy import HookRelay

    from .executor_workspace import Workspace

View = dict[str, Any]
_ALWAYS_SHOWN = ("kind", "metrics", "code_patch", "insights", "children", "verdict", "reason")


def node_view(node: Node) -> View:
    fields: View = msgspec.to_builtins(node)
    return {**fields, **{key: getattr(node, key) for key in _ALWAYS_SHOWN}}


def node_in_full(project: Project, node_id: str) -> View:
    tree = project.store.load()
    node = tree.node(node_id)
    evidence = msgspec.to_builtins(project.store.load_evidence(node))
    return {**node_view(node), "gain": tree.gain(node), "best": node is tree.best, "result": evidence}


def without_stacks(result: View) -> View:
    """They are for drawing, and would fill a model's context."""
    return {**result, "profiles": [{**each, "time_stacks": [], "memory_stacks": []} for each in result["profiles"]]}


def tree_view(project: Project, tree: Tree) -> View:
    view: View = {key: msgspec.to_builtins(getattr(tree, key)) for key in Tree.__struct_fields__ if key != "nodes"}
    closed = cut_off(tree, by_hand_only=True)
    patches = {node.id: node.code_patch for node in waiting(tree)}
    for node in tree.nodes.values():
        if node.id not in closed:
            patches.update((child, None) for child in node.children if child not in tree.nodes)
    folder = project.tree_path.parent
    ready = {
        key for key, path in patches.items() if os.path.exists(os.path.join(folder, path or default_patch_path(key)))
    }
    view["pending"] = [key for key in patches if key in ready]
    view["awaiting_patch"] = [key for key in patches if key not in ready]
    view["nodes"] = {key: {**node_view(node), "gain": tree.gain(node)} for key, node in tree.nodes.items()}
    return view


def next_view(project: Project, hooks: HookRelay | None) -> View:
    tree = project.store.load()
    parent, kind, scores, note = choose(tree, project.settings, hooks)
    merge = suggested_merge(project, tree)
    sources = [each.id for each in merge.sources] if merge else []
    if merge:
        advice = (
            f"First run `pytest-arbor combine {' '.join(sources)}` and evaluate its node, so that these gains add up."
        )
        note = f"{advice} {note}".strip()
    brief = write_brief(project, tree, Assignment(parent, kind, note=note))
    return {"parent": parent.id, "kind": kind, "scores": scores, "combine": sources, "note": note, "brief": brief}


def workspace_view(node: Node, workspace: Workspace) -> View:
    inherited = {"PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    return {
        "id": node.id,
        "parent": node.parent,
        "workspace": str(workspace.root),
        "environment": workspace.environment(inherited, node),
        "brief": workspace.brief_file.read_bytes().decode(),
    }
