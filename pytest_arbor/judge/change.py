"""Judges a change without a tree: `--arbor` and `--arbor-gate`."""

import contextlib
from dataclasses import replace
from pathlib import Path

import msgspec

from ..errors import UsageError
from ..files import read_limited
from ..measure.cores import Cores
from ..measure.evidence import BASE, CANDIDATE
from ..measure.harness import Selection
from ..result import Result, Shard
from ..settings import Settings, parse_settings
from ..tree.store import MAX_PATCH_MIB
from ..workspace.git import git_records
from ..workspace.layout import is_native_source
from ..workspace.patches import DoesNotApply, apply_patch
from ..workspace.project import Project
from ..workspace.versions import differences, read_path, snapshot, version_of, without_bookkeeping
from .change_policy import ChangePolicy
from .pipeline import Case, announce, conclude, judge
from .request import Options
from .shards import digest
from .verdict import Decided


def judge_change(
    project: Project, policy: ChangePolicy, selection: Selection, patch: Path | None, options: Options
) -> Result:
    """The candidate is the working tree, or else the commit that the policy names with `patch` applied."""
    commit = project.merge_base(policy.ref) if policy.ref and not patch else project.commit_of(policy.ref or "HEAD")
    base, result = version_of(project.top, commit), Result(base_commit=commit)
    settings = _settings_for(project, policy, base)
    try:
        if patch:
            result.candidate_tree = apply_patch(project, base, read_limited(patch, MAX_PATCH_MIB), str(patch))
        else:
            result.candidate_tree = without_bookkeeping(project, snapshot(project.top), base)
    except DoesNotApply as error:
        result.shard = _shard(project, policy, settings, base, base)
        result.gates.unit, result.unbuildable = "failed", True
        conclude(result, Decided("failed", f"the patch {error}"), gain_required=False)
    else:
        trees = {BASE: base} if result.candidate_tree == base else {BASE: base, CANDIDATE: result.candidate_tree}
        result.shard = _shard(project, policy, settings, base, result.candidate_tree)
        policy = replace(policy, shard=result.shard)
        case = Case(project, policy, trees, settings, selection, runs_unit_tests=policy.runs_unit_tests)
        with contextlib.closing(Cores(f"a change in {project.root}", options.on_progress)) as cores:
            result = judge(case, result, options, cores)
    announce(result, options)
    return result


def _shard(project: Project, policy: ChangePolicy, settings: Settings, base: str, candidate: str) -> Shard | None:
    if not policy.shard:
        return None
    # Each job leaves logs and results of its own in the checkout, which do not make it another change.
    untracked = git_records(project.top, "ls-files", "-z", "--others", "--exclude-standard")
    strays = {path for path in untracked if not (path.endswith(".py") or is_native_source(path))}
    return msgspec.structs.replace(
        policy.shard,
        code=digest([each for each in differences(project.top, base, candidate) if each.path not in strays]),
        policy=digest((settings, policy.fail_over, sorted(policy.allowed), policy.gain_required, bool(policy.ref))),
        gain_required=policy.gain_required,
    )


def _settings_for(project: Project, policy: ChangePolicy, base: str) -> Settings:
    """A gate takes the base's, so that a change can't loosen it. Both say how to find and build the code."""
    path, new = f"{project.prefix}pyproject.toml", project.settings
    try:
        old = parse_settings(read_path(project.top, base, path), f"{path} of the base commit")
    except UsageError:
        if policy.ref:
            raise
        old = new
    return msgspec.structs.replace(
        old if policy.ref else new,
        build=old.build or new.build,
        install=old.install or new.install,
        benchmarks=tuple(dict.fromkeys(old.benchmarks + new.benchmarks)),
        import_roots=tuple(dict.fromkeys(old.import_roots + new.import_roots)),
        linked=new.linked,
    )
