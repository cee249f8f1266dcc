"""The tree as bytes: refuses what is broken, keeps what it does not know."""

import json
import math
import re
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

import msgspec

from ..errors import UsageError
from ..result import BUILT_IN_METRICS
from ..settings import suggestion
from .model import ROOT, SCHEMA_VERSION, Node, Tree

MAX_NODES = 100_000
MAX_NESTING = 64
_NODE_ID = re.compile(r"\w[\w.\-]{0,99}")
_CONFLICT_MARKER = re.compile(r"^(<{7}|={7}|>{7})", re.MULTILINE)

Document = dict[str, Any]


class _Broken(Exception):
    pass


def check_node_id(node_id: str) -> None:
    """Ids become file names, so one must not be able to name a path."""
    if not _NODE_ID.fullmatch(node_id):
        raise UsageError(f"{node_id!r} is not a node id: use up to 100 letters, digits, '_', '-' and '.'.")


def check_metric_name(metric: str) -> None:
    """Any name may be a recorded metric, except one that is nearly a built-in."""
    for known in BUILT_IN_METRICS:
        misspelt = suggestion(metric.lower(), [known], cutoff=0.86) or known.startswith(f"{metric}_")
        if misspelt and metric not in BUILT_IN_METRICS:
            raise UsageError(f"Unknown metric {metric!r}. Did you mean {known!r}?")


def decode(content: bytes, place: str) -> tuple[Tree, Document]:
    """The typed tree, and the document that `encode` needs to keep unknown keys and their order."""
    try:
        document = _parse(content)
        tree = _convert(document)
        _check_links(tree)
        _check_metrics(tree)
    except (_Broken, UsageError) as error:
        raise UsageError(f"{place}: {error}") from None
    return tree, document


def encode(tree: Tree, document: Document | None = None) -> bytes:
    tree.schema_version = tree.schema_version or SCHEMA_VERSION
    old = document or {}
    new = msgspec.to_builtins(tree)
    old_nodes = old.get("nodes", {})
    new["nodes"] = {key: _merged(old_nodes.get(key), fields, tree.nodes[key]) for key, fields in new["nodes"].items()}
    new["metrics_definition"] = _merged(
        old.get("metrics_definition"), new["metrics_definition"], tree.metrics_definition
    )
    merged = {"schema_version": SCHEMA_VERSION, **_merged(old, new, tree)}
    merged["nodes"] = merged.pop("nodes")
    # A lone surrogate, which JSON allows and UTF-8 does not, goes back as the escape that it came from.
    return json.dumps(merged, ensure_ascii=False, indent=2).encode(errors="backslashreplace") + b"\n"


# Scripts read these without asking whether they are there.
_ALWAYS_WRITTEN = ("metrics", "code_patch", "insights", "children", "baseline", "best_candidate")


def _merged(old: Document | None, new: Document, typed: msgspec.Struct) -> Document:
    if not old:
        return {
            key: new.get(key, getattr(typed, key))
            for key in typed.__struct_fields__
            if key in new or key in _ALWAYS_WRITTEN
        }
    back_to_default = {key: getattr(typed, key) for key in old.keys() - new.keys() if key in typed.__struct_fields__}
    return {**old, **back_to_default, **new}


def _parse(content: bytes) -> Document:
    try:
        document = json.loads(content, object_pairs_hook=_without_duplicates)
    except json.JSONDecodeError as error:
        if marker := _CONFLICT_MARKER.search(error.doc):
            line = error.doc.count("\n", 0, marker.start()) + 1
            raise _Broken(f"line {line} holds a merge conflict marker. Resolve the conflict.") from None
        cut_off = not error.doc[error.pos :].strip() or error.msg.startswith("Unterminated")
        cause = "the file is truncated" if cut_off else f"not valid JSON ({error.msg})"
        raise _Broken(f"line {error.lineno}, column {error.colno}: {cause}.") from None
    except UnicodeDecodeError as error:
        raise _Broken(f"byte {error.start} is not UTF-8. Save the file as UTF-8.") from None
    except RecursionError:
        raise _Broken(f"values are nested deeper than the limit of {MAX_NESTING}.") from None
    except ValueError as error:
        raise _Broken(f"{error}.") from None
    if not isinstance(document, dict):
        raise _Broken("the top level must be a JSON object.")
    _check_values(document, ())
    return document


def _without_duplicates(pairs: list[tuple[str, Any]]) -> Document:
    document = dict(pairs)
    if len(document) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise _Broken(f"duplicate id or key {key!r}. Rename or remove one of the two.")
            seen.add(key)
    return document


def _check_values(container: Document | list[Any], path: tuple[str | int, ...]) -> None:
    if len(path) > MAX_NESTING:
        raise _Broken(f"{path[0]} is nested deeper than the limit of {MAX_NESTING}.")
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        kind = type(value)
        if kind is dict or kind is list:
            _check_values(value, (*path, key))
        elif kind is float and not math.isfinite(value):
            raise _Broken(f"{'.'.join(map(str, (*path, key)))} is {json.dumps(value)}, not a finite number.")


def _convert(document: Document) -> Tree:
    version = document.get("schema_version", 0)
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise _Broken(
            f"schema_version {version} is newer than this release reads ({SCHEMA_VERSION}). Upgrade pytest-arbor."
        )
    nodes = document.get("nodes")
    if not isinstance(nodes, dict):
        raise _Broken("`nodes` must be an object that maps ids to nodes.")
    if len(nodes) > MAX_NODES:
        raise _Broken(f"{len(nodes):,} nodes are more than the limit of {MAX_NODES:,}.")
    try:
        tree = msgspec.convert({**document, "nodes": {}}, Tree)
    except msgspec.ValidationError as error:
        raise _Broken(f"{error}.") from None
    for key, fields in nodes.items():
        try:
            tree.nodes[key] = msgspec.convert(fields, Node)
        except msgspec.ValidationError as error:
            raise _Broken(f"node {key!r}: {error}.") from None
    return tree


def _check_links(tree: Tree) -> None:
    if ROOT not in tree.nodes or tree.nodes[ROOT].parent is not None:
        raise _Broken(f"there must be a node {ROOT!r} whose parent is null; with a parent it forms a cycle.")
    lister: dict[str, str] = {}
    for key, node in tree.nodes.items():
        check_node_id(key)
        if node.id != key:
            cause = "a duplicate id" if node.id in tree.nodes else "another id"
            raise _Broken(f"node {key!r} has {cause}, {node.id!r}.")
        if key != ROOT and node.parent not in tree.nodes:
            raise _Broken(f"node {key!r} has the parent {node.parent!r}, which does not exist.")
        for other in (*node.sources, *filter(None, [node.disproved_by])):
            if other not in tree.nodes:
                raise _Broken(f"node {key!r} names {other!r}, which does not exist.")
        if node.code_patch and _leaves_folder(node.code_patch):
            raise _Broken(f"node {key!r}: code_patch {node.code_patch!r} points outside the repository.")
        for child in node.children:
            check_node_id(child)
            if child in lister:
                raise _Broken(f"duplicate id {child!r} in the children of {lister[child]!r} and {key!r}.")
            lister[child] = key
    for key, node in tree.nodes.items():
        if key in lister and lister[key] != node.parent:
            raise _Broken(
                f"{lister[key]!r} lists {key!r} as a child, but its parent is {node.parent!r}: a cycle or a wrong link."
            )
        if key not in lister and node.parent is not None:
            tree.nodes[node.parent].children.append(key)
    if unreachable := tree.nodes.keys() - {node.id for node, _ in tree.walk()}:
        raise _Broken(f"the parents of {min(unreachable)!r} form a cycle that never reaches {ROOT!r}.")
    if tree.best_candidate is not None and tree.best_candidate not in tree.nodes:
        raise _Broken(f"best_candidate {tree.best_candidate!r} is not a node.")


def _leaves_folder(path: str) -> bool:
    if ".." not in path and ":" not in path and path[0] not in "/\\":
        return False
    return bool(PureWindowsPath(path).anchor) or ".." in PurePosixPath(path.replace("\\", "/")).parts


def _check_metrics(tree: Tree) -> None:
    definition = tree.metrics_definition
    holders = [
        ("baseline", tree.baseline),
        *((f"node {key!r}", node.metrics) for key, node in tree.nodes.items()),
    ]
    for metric in filter(None, (definition.primary, definition.secondary)):
        check_metric_name(metric)
        for place, metrics in holders:
            if metrics and type(metrics.get(metric)) not in (int, float, type(None)):
                raise _Broken(f"{place}: {metric} is {metrics[metric]!r}, not a number.")
