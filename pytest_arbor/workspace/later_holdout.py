"""The hold-out in the user's checkout, which may be newer than the base commit's."""

import contextlib

from ..worker.kinds import HOLDOUT_FOLDERS, HOLDOUT_MARKER
from .git import GitError, git, git_records
from .project import Project


def later_holdout_files(project: Project, commit: str) -> list[str]:
    """The files of each hold-out folder that the checkout has and `commit` lacks."""
    folders = [project.prefix + name for name in HOLDOUT_FOLDERS if (project.root / name).is_dir()]
    missing = [folder for folder in folders if not git(project.top, "ls-tree", commit, "--", folder)]
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *missing)
    return [path for path in git_records(project.top, *listing) if (project.top / path).is_file()] if missing else []


def holdout_was_edited(project: Project, version: str) -> bool:
    folders = [name for name in HOLDOUT_FOLDERS if git(project.top, "ls-tree", version, "--", project.prefix + name)]
    listings = (("diff", "--name-only", version), ("ls-files", "--others", "--exclude-standard"))
    return bool(folders) and any(git(project.root, *listing, "--", *folders) for listing in listings)


def marks_a_holdout(project: Project) -> bool:
    with contextlib.suppress(GitError):  # which is how it says that nothing was found
        return bool(git(project.root, "grep", "--untracked", "-lF", f"mark.{HOLDOUT_MARKER}", "--", "*.py"))
    return False
