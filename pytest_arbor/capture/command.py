"""`capture` from start to end: record, choose the targets, study each, and write the files."""

import ast
import contextlib
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import asdict, replace

from ..errors import NothingMeasured, UsageError
from ..judge.scopes import listed
from ..result import Progress
from ..workspace.git import git_records
from ..workspace.project import Project
from ..workspace.scratch import scratch_space
from .generated import Generated
from .guard import landlock_version
from .recording import Case, Recording, describe_change
from .replay import Order, replay
from .source import is_name
from .study import Student, Study, merged_attributes
from .survey import costliest
from .variants import constants_in
from .watching import Code, Seen, watch

MAX_CHOSEN, MAX_NAMED = 6, 50
# CPU time for all targets together, and for one at least.
STUDY_SECONDS, LEAST_SECONDS = 24.0, 1.0


@dataclass
class TargetReport:
    """Counts only, since an agent may read it and must not see the hold-out."""

    target: str
    recorded: int
    variants: int
    benchmark_calls: int
    holdout_benchmark_calls: int
    # How many recorded calls were not kept, by the reason.
    left_out: dict[str, int]
    notes: list[str]


@dataclass
class Report:
    targets: list[TargetReport] = field(default_factory=list)
    # Entry points that were called, and are cheaper.
    others: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def capture(
    project: Project, targets: Sequence[str], command: Sequence[str], on_progress: Callable[[Progress], None]
) -> Report:
    code, targets = Code.of(project), list(dict.fromkeys(targets))
    order, files, report = Order(str(code.root), code.import_roots, code.packages), Generated(code), Report()
    _require_callable(order, targets)
    for recording in _stored(files, targets):
        if count := len(recording.changes()):
            raise UsageError(
                f"{count} stored call(s) to {recording.header.target} now give something else, and capturing again "
                "would hide that. `pytest --arbor-holdout` shows them, and `pytest-arbor capture --accept` takes them."
            )
    with scratch_space() as scratch:
        seen, status = watch(code, targets, command, scratch)
        if status:
            report.notes.append(f"The command exited with status {status}. The calls that it made were still used.")
        ranked = targets or costliest(order, seen)
        elsewhere = scratch.folder / "another path" if os.name == "posix" else code.root
        if elsewhere != code.root:
            elsewhere.symlink_to(project.top)
            elsewhere /= project.prefix
        wanted = len(targets) or min(MAX_CHOSEN, len(ranked))
        constants, seconds = list(_constants(code)), STUDY_SECONDS
        studies: list[Study] = []
        for target in ranked[: 2 * wanted]:
            if (done := sum(bool(each.holdout) for each in studies)) < wanted:
                on_progress(Progress(f"Varying the calls to {target}", done, wanted))
                # The first are the costliest, and get more. What a target does not need is left to the next.
                share = max(LEAST_SECONDS, seconds * (1 if targets else 2) / (wanted - done + (not targets)))
                student = Student(order, str(elsewhere), constants, share)
                studies.append(student.study(target, seen.get(target, Seen())))
                seconds -= student.spent
    report.others = ranked[len(studies) :]
    studies += [Study(name, left_out=seen[name].left_out) for name in sorted(seen) if name not in ranked]
    report.targets = list(map(_summary, studies))
    if not any(each.holdout for each in studies):
        raise NothingMeasured(_why_nothing(report))
    for study in studies:
        files.add(study)
    files.write_tests()
    report.files = _relative(files.written, code)
    report.notes += _notes(project, code, files)
    return report


def accept(project: Project, targets: Sequence[str]) -> tuple[list[str], list[str]]:
    """Stores what the stored calls give now. Returns the changes, and the files."""
    code = Code.of(project)
    files, changes = Generated(code), []
    recordings = _stored(files, targets)
    missing = sorted(set(targets) - {each.path.stem for each in recordings})
    if missing or not recordings:
        what = listed(missing) or "anything"
        raise UsageError(f"There is no recording of {what} to accept. `pytest-arbor capture` makes one.")
    revised = []
    for recording in recordings:
        if found := recording.changes():
            outcomes = recording.replay(as_recorded=False)
            pairs = list(zip(recording.cases, outcomes, strict=False))
            if broken := [describe_change(case, outcome) for case, outcome in pairs if outcome.problem]:
                raise UsageError(
                    f"Nothing was accepted, because {len(broken)} call(s) can't be stored any more, such as "
                    f"{broken[0]}. Mend that, or delete the files of {recording.header.target} and capture it again."
                )
            cases = [Case(case.call, case.timed, **asdict(outcome.behaviour)) for case, outcome in pairs]
            revised.append((recording, replace(recording.header, attributes=merged_attributes(outcomes)), cases))
            changes += found
    for each in revised:
        files.revise(*each)
    return changes, _relative(files.written, code)


def _stored(files: Generated, targets: Sequence[str]) -> list[Recording]:
    return [each for each in files.recordings(files.holdout) if not targets or each.path.stem in targets]


def _require_callable(order: Order, targets: Sequence[str]) -> None:
    if len(targets) > MAX_NAMED:
        raise UsageError(f"{len(targets)} targets are more than the limit of {MAX_NAMED}.")
    for target in targets:
        if not is_name(target) or "." not in target:
            raise UsageError(f"{target!r} is not a dotted name, such as package.function or package.Class.method.")
        if target.partition(".")[0] not in order.packages:
            raise UsageError(f"{target} is no part of this project, whose packages are: {listed(order.packages)}.")
    calls = [f"callable({target})" for target in targets]
    for target, outcome in zip(targets, replay(replace(order, calls=calls, imports=calls)), strict=False):
        if outcome.behaviour.shown != "True":
            cause = outcome.problem.partition(" (")[2].removesuffix(")") or "it is not a function, a method or a class"
            raise UsageError(f"Cannot record {target}: {cause}.")


def _constants(code: Code) -> Iterator[object]:
    for file in code.files:
        with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield from constants_in(ast.parse(file.read_bytes()))


def _summary(study: Study) -> TargetReport:
    left_out = dict((+study.left_out).most_common())
    notes = study.notes if study.holdout or left_out else ["The command never called it."]
    timed = sum(each.timed for each in study.holdout)
    variants = len(study.holdout) - study.recorded
    return TargetReport(study.target, study.recorded, variants, len(study.benchmark), timed, left_out, notes)


def _why_nothing(report: Report) -> str:
    lines = [f"{each.target}: {'; '.join([*each.left_out, *each.notes])}" for each in report.targets]
    unseen = (
        "The command called no public function of the project from outside it. Name a TARGET, or a command that "
        "uses it: `pytest-arbor capture package.function -- python script.py`."
    )
    return "\n  ".join(["No call could be recorded.", *(lines or [unseen]), *report.notes])


def _relative(paths: list[Path], code: Code) -> list[str]:
    return sorted(path.relative_to(code.root).as_posix() for path in paths)


def _notes(project: Project, code: Code, files: Generated) -> Iterator[str]:
    for path in _relative(files.edited, code):
        yield f"{path} was edited, so it is left as it is. Delete it to have it written again."
    folders = [str(files.benchmarks), str(files.holdout)]
    ignored = git_records(code.root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *folders)
    if ignored := sorted(set(ignored) & set(_relative(files.written, code))):
        yield f"Git ignores {listed(ignored)}. Add them with `git add --force`."
    changed = git_records(project.top, "diff", "--name-only", "-z", "--cached")
    changed += git_records(project.top, "diff", "--name-only", "-z")
    if changed := sorted({path for path in changed if project.top / path in code.files}):
        yield f"What is stored is the behaviour with your uncommitted changes to {listed(changed)}."
    if not landlock_version():
        yield "This system has no Landlock, so only Python code is kept from deleting, spawning and connecting."
