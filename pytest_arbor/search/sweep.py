"""`sweep`: the best of several values for one constant."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .. import units
from ..errors import UsageError
from ..judge.node import evaluate_node
from ..judge.request import Options
from ..judge.sweep import rank_values
from ..result import Comparison, Result
from ..tree.insights import add_note, shorten
from ..tree.model import ROOT
from ..workspace.patches import node_version
from ..workspace.project import Project
from ..workspace.protected import foresee_offence
from ..workspace.versions import Entry, list_files, read_entry, store_blob, with_entries
from .baseline import require_baseline
from .constants import Constant, Value
from .proposals import add_child, store_patch

# Each is a process of its own in every block.
MAX_VALUES = 16


class Trial(NamedTuple):
    value: Value
    is_current: bool
    # The mean of each of the tree's metrics, against the parent.
    rows: list[Comparison]
    # Why it can't win.
    problem: str

    @property
    def outcome(self) -> str:
        gains = ", ".join(units.gain(row.ratio, row.metric) for row in self.rows)
        return "the parent's value" if self.is_current else ". ".join(filter(None, (gains, self.problem)))


class Sweep(NamedTuple):
    parent: str
    trials: list[Trial]
    winner: Trial | None = None
    # Of the winner's node.
    result: Result | None = None


def sweep(project: Project, target: str, texts: Sequence[str], parent_id: str | None, options: Options) -> Sweep:
    tree = project.store.load()
    parent = tree.node(parent_id) if parent_id else tree.best
    file, _, name = target.rpartition(":")
    if not (file and name):
        raise UsageError(f"{target!r} should be FILE:NAME, such as reader.py:BLOCK_SIZE.")
    code = node_version(project, tree, parent)
    path, entry = _find_file(project, code, file, parent.id)
    constant = Constant(read_entry(project.top, entry), path, name)
    values = {repr(each): each for each in map(constant.parse, texts)}
    if len(values) > MAX_VALUES:
        raise UsageError(f"{len(values)} values are more than the limit of {MAX_VALUES}. Sweep coarsely first.")
    versions = {
        key: with_entries(
            project.top, code, {path: Entry(entry.mode, store_blob(project.top, constant.source_with(each)))}
        )
        for key, each in values.items()
        if not constant.has(each)
    }
    if not versions:
        raise UsageError(f"Give a value for {name} that {parent.id} does not have already.")
    if offence := foresee_offence(
        project, node_version(project, tree, tree.nodes[ROOT]), next(iter(versions.values()))
    ):
        raise UsageError(f"Every value would be `invalid`: it {offence}.")
    if not tree.has_baseline:
        require_baseline(project, options)

    rows, problems, winner = rank_values(project, tree, code, versions, options)
    trials = {
        key: Trial(each, key not in versions, rows.get(key, []), problems.get(key, "")) for key, each in values.items()
    }
    findings = "; ".join(f"{shorten(key, 40)}: {shorten(each.outcome, 120)}" for key, each in trials.items())
    with project.store.edit() as tree:
        node = parent = tree.node(parent.id)
        if winner:
            node = add_child(project, tree, parent, f"Set {name} in {path} to {shorten(winner, 200)}.", "refinement")
            store_patch(project, tree, node, versions[winner])
        add_note(tree, node, f"A sweep of {name} in {path}, against {parent.id}, found: {findings}")
    if not winner:
        return Sweep(parent.id, list(trials.values()))
    # On blocks of its own: the best of many owes some of its lead to luck.
    return Sweep(parent.id, list(trials.values()), trials[winner], evaluate_node(project, node.id, options))


def _find_file(project: Project, version: str, file: str, node_id: str) -> tuple[str, Entry]:
    """From the current folder, or else from the project's."""
    files = list_files(project.top, version)
    for folder in (Path.cwd().resolve(), project.root):
        path = Path(os.path.relpath(folder / file, project.top)).as_posix()
        if path in files and files[path].mode.startswith("100"):
            return path, files[path]
    raise UsageError(f"The code of {node_id} has no file {file!r}.")
