"""Compares the values of a sweep: each passes the unit gate, and those that do share their blocks."""

from collections.abc import Mapping
from typing import NamedTuple

from ..errors import MachineFault
from ..measure.evidence import BASE, CANDIDATE
from ..result import Comparison, Result
from ..tree.model import Tree
from ..workspace.patches import base_commit
from ..workspace.project import Project
from ..workspace.versions import version_of
from .cases import case_of, objective_of, run_unit_tests, turn_to_judge
from .pipeline import judge
from .request import Options
from .sweep_policy import SweepPolicy


class Ranking(NamedTuple):
    # By value: the mean of each of the tree's metrics against the parent, and why the value can't win.
    rows: dict[str, list[Comparison]]
    problems: dict[str, str]
    winner: str | None


def rank_values(project: Project, tree: Tree, parent: str, versions: Mapping[str, str], options: Options) -> Ranking:
    """`parent` is the parent's code, and `versions` has the code of each value."""
    commit, problems = base_commit(project, tree), {}
    base = version_of(project.top, commit)
    others = {BASE: base, BASE if parent == base else "the parent": parent}
    with turn_to_judge(project, "a sweep", options) as cores:
        for value, version in versions.items():
            result = run_unit_tests(project, commit, (base, version), options, cores)
            if result.verdict != "unchanged":
                problems[value] = result.reason
        while values := [each for each in versions if each not in problems]:
            # The pipeline wants one of them to be the candidate.
            named = {f"value {place}" if place else CANDIDATE: value for place, value in enumerate(values)}
            policy = SweepPolicy(objective_of(tree), list(others)[-1], tuple(named))
            case = case_of(project, policy, commit, {**others, **{key: versions[each] for key, each in named.items()}})
            result = judge(case, Result(base_commit=commit, candidate_tree=versions[values[0]]), options, cores)
            if result.verdict == "inconclusive":
                raise MachineFault(f"The sweep has no answer. {result.reason}")
            found = {named[each.benchmark]: each.reason for each in result.not_compared}
            if result.verdict == "unchanged":
                rows = {named[key]: each for key, each in result.head_to_head.items()}
                return Ranking(rows, problems | found, named.get(result.rival or ""))
            problems |= found or {values[0]: result.reason}
    return Ranking({}, problems, None)
