"""Reads a line of commits from git."""

from ..errors import UsageError
from ..history_result import Commit
from ..workspace.git import GitError, git, git_bytes
from ..workspace.project import Project

_LOG = (
    *("log", "-z", "--no-show-signature", "--no-notes", "--encoding=UTF-8"),
    *("--decorate=short", "--decorate-refs=refs/tags/", "--format=%H%n%P%n%cs%n%D%n%s"),
)


def read_commit(project: Project, ref: str) -> Commit:
    return _log(project, "-1", project.commit_of(ref))[0]


def fork_point(project: Project, one: str, other: str) -> str | None:
    try:
        return git(project.top, "merge-base", one, other)
    except GitError:
        return None


def line_between(project: Project, old: Commit, new: Commit) -> list[Commit]:
    """From `old`, an ancestor, to `new`. Each is a parent of the next: its first, wherever that leads to `old`."""
    known = {each.id: each for each in (old, *_log(project, "--ancestry-path", f"{old.id}..{new.id}"))}
    line = [new]
    while line[-1] != old:
        line.append(next(known[parent] for parent in line[-1].parents if parent in known))
    return line[::-1]


def line_of_range(project: Project, text: str) -> list[Commit]:
    """`A..B` starts with the last commit that both have. A lone name stands for its whole history."""
    start, dots, end = text.partition("..")
    if not text or end.startswith(".") or ".." in end:
        raise UsageError(f"{text!r} is not a range such as v1.0..HEAD or HEAD~30..")
    if not dots:
        return _log(project, "--first-parent", "--reverse", project.commit_of(text))
    new = read_commit(project, end or "HEAD")
    fork = fork_point(project, project.commit_of(start or "HEAD"), new.id)
    if not fork:
        raise UsageError(f"The two ends of {text} share no commit in this clone. If it is shallow, fetch the rest.")
    return line_between(project, read_commit(project, fork), new)


def _log(project: Project, *arguments: str) -> list[Commit]:
    commits = []
    for record in git_bytes(project.top, *_LOG, *arguments, "--").decode(errors="replace").split("\0")[:-1]:
        commit, parents, date, refs, subject = record.split("\n", 4)
        tags = tuple(each.removeprefix("tag: ") for each in refs.split(", ") if each.startswith("tag: "))
        commits.append(Commit(commit, subject, date, tags, tuple(parents.split())))
    return commits
