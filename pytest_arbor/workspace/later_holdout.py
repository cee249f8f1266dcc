"""The hold-out in the user's checkout, which may be newer than the base commit's."""

import contextlib

from ..worker.kinds import HOLDOUT_FOLDERS, HOLDOUT_MARKER
from .git import GitError, git, git_records
from .project import Project


def later_holdout_files(project: Project, version: str) -> list[str]:
    """The files of each hold-out folder of the checkout in which `version` has no Python file."""
    folders = [project.prefix + name for name in HOLDOUT_FOLDERS if (project.root / name).is_dir()]
    known = {folder: _files_in(project, version, folder) for folder in folders}
    missing = [folder for folder in folders if not any(path.endswith(".py") for path in known[folder])]
    if not missing:
        return []
    listed = git_records(project.top, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *missing)
    new = set(listed).difference(*known.values())
    return sorted(path for path in new if (project.top / path).is_file())


def holdout_was_edited(project: Project, version: str) -> bool:
    folders = [project.prefix + name for name in HOLDOUT_FOLDERS if _files_in(project, version, project.prefix + name)]
    listings = (("diff", "--name-only", version), ("ls-files", "--others", "--exclude-standard"))
    edited = {path for each in listings if folders for path in git_records(project.top, *each, "-z", "--", *folders)}
    if edited.difference(later_holdout_files(project, version)):
        return True
    return count_marks(project) != count_marks(project, version)


def count_marks(project: Project, version: str = "--untracked") -> int:
    """In the checkout, unless a version is given. Those in the hold-out's folders make no difference."""
    places = ("*.py", *(f":!{name}" for name in HOLDOUT_FOLDERS))
    with contextlib.suppress(GitError):  # which is how it says that nothing was found
        return len(git(project.root, "grep", "-F", "-e", f"mark.{HOLDOUT_MARKER}", version, "--", *places).split("\n"))
    return 0


def _files_in(project: Project, version: str, folder: str) -> list[str]:
    return git_records(project.top, "ls-tree", "-r", "-z", "--name-only", version, "--", folder)
