"""Judges a change without a tree: `--arbor` and `--arbor-gate`."""

import contextlib
from typing import NoReturn

import msgspec

from ..errors import MachineFault, NothingMeasured, UsageError
from ..files import read_limited
from ..measure.harness import Stopwatch, open_harness
from ..result import Result
from ..settings import Settings, parse_settings
from ..tree.store import MAX_PATCH_MIB
from ..workspace.layout import is_native_source
from ..workspace.patches import DoesNotApply, apply_patch
from ..workspace.project import Project
from ..workspace.versions import read_path, snapshot, version_of, without_bookkeeping
from .change_benchmarks import ChangeBenchmarks
from .change_gates import pass_holdout_tests, pass_unit_gate
from .change_sides import Change, ChangeSides
from .change_verdict import give_verdict
from .conduct import Decided, announce, build_candidate, build_trusted, conclude, pass_added_gates, require_named_tests
from .request import Options


def judge_change(project: Project, change: Change, options: Options) -> Result:
    watch = Stopwatch()
    commit = (
        project.merge_base(change.ref) if change.ref and not change.patch else project.commit_of(change.ref or "HEAD")
    )
    base, result = version_of(project.top, commit), Result(base_commit=commit)
    try:
        if change.patch:
            patch = read_limited(change.patch, MAX_PATCH_MIB)
            result.candidate_tree = apply_patch(project, base, patch, str(change.patch))
        else:
            result.candidate_tree = without_bookkeeping(project, snapshot(project.top), base)
    except DoesNotApply as error:
        result.gates.unit, result.unbuildable = "failed", True
        conclude(result, Decided("failed", f"the patch {error}"), watch, gain_required=False)
    else:
        settings = _settings_for(project, change, base)
        with open_harness(project, settings, change.selection, options.on_progress, options.budget) as harness:
            sides = ChangeSides(harness, result, base)
            benchmarks = ChangeBenchmarks(sides, change, result)
            try:
                _decide(sides, benchmarks, change, options, result)
            except Decided as decision:
                conclude(result, decision, watch, gain_required=change.gain_required)
            if result.verdict != "failed":
                with contextlib.suppress(MachineFault, OSError):  # The verdict stands without its profile.
                    benchmarks.profile_largest_change()
    result.seconds = watch.seconds
    announce(result, options)
    return result


def _settings_for(project: Project, change: Change, base: str) -> Settings:
    """A gate takes the base's, so that a change can't loosen it. Both say how to find and build the code."""
    path, new = f"{project.prefix}pyproject.toml", project.settings
    try:
        old = parse_settings(read_path(project.top, base, path), f"{path} of the base commit")
    except UsageError:
        if change.ref:
            raise
        old = new
    return msgspec.structs.replace(
        old if change.ref else new,
        build=old.build or new.build,
        benchmarks=tuple(dict.fromkeys(old.benchmarks + new.benchmarks)),
        import_roots=tuple(dict.fromkeys(old.import_roots + new.import_roots)),
        linked=new.linked,
    )


def _build_base(sides: ChangeSides, result: Result) -> None:
    try:
        build_trusted(sides.harness, sides.base, "the base commit")
    except NothingMeasured:
        # A change may bring the project's first native code, and the command that builds it.
        if any(map(is_native_source, sides.base.files)) or not any(map(is_native_source, sides.candidate.files)):
            raise
        result.notes.append("The build command fails on the base, which has no native source and so ran unbuilt.")


def _decide(
    sides: ChangeSides, benchmarks: ChangeBenchmarks, change: Change, options: Options, result: Result
) -> NoReturn:
    if not result.measured_alone:
        _build_base(sides, result)
    build_candidate(sides.harness, sides.candidate, result)
    old_tests, new_tests = pass_unit_gate(sides, result)
    pass_added_gates(options, sides.base, sides.candidate, result)
    if change.ref:
        old_tests, new_tests = pass_holdout_tests(sides, result, old_tests, new_tests)
    require_named_tests(sides.harness, old_tests + new_tests)
    benchmarks.measure(old_tests, new_tests)
    give_verdict(benchmarks, change, result)
