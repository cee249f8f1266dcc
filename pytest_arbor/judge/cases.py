"""What the judgements of a search share: their turn, their case, and the unit gate alone."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..measure.cores import Cores
from ..measure.evidence import BASE, CANDIDATE
from ..measure.harness import Selection
from ..result import Result
from ..tree.model import Tree
from ..workspace.later_holdout import later_holdout_files
from ..workspace.project import Project
from .node_policy import UnitPolicy
from .objective import Objective
from .pipeline import Case, judge
from .request import Options
from .verdict import Policy


@contextlib.contextmanager
def turn_to_judge(project: Project, subject: str, options: Options) -> Iterator[Cores]:
    """One node of a tree at a time, since each must meet the best so far."""
    cores = Cores(f"{subject} in {project.root}", options.on_progress)
    # The cores are given back first, so that the next node finds them free and does not queue again.
    with cores.holding(project.store.lock("judge")), contextlib.closing(cores):
        yield cores


def case_of(project: Project, policy: Policy, commit: str, trees: Mapping[str, str], paths: Sequence[str] = ()) -> Case:
    selection = Selection(project.root, tuple(paths))
    return Case(project, policy, trees, project.settings, selection, later_holdout_files(project, commit))


def objective_of(tree: Tree) -> Objective:
    return Objective(tree.metrics_definition.primary, tree.metrics_definition.secondary)


def run_unit_tests(
    project: Project,
    commit: str,
    versions: tuple[str, str],
    options: Options,
    cores: Cores,
    paths: Sequence[str] = (),
) -> Result:
    """`unchanged` if the second version passes what the first does. Added gates have no say."""
    case = case_of(project, UnitPolicy(), commit, dict(zip((BASE, CANDIDATE), versions, strict=True)), paths)
    return judge(case, Result(base_commit=commit, candidate_tree=versions[1]), replace(options, hooks=None), cores)
