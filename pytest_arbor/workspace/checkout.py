"""Writes a version's files into a folder, and nothing into the user's repository."""

import os
from collections.abc import Collection
from pathlib import Path

from ..errors import UsageError
from .git import GitError, git
from .project import Project
from .versions import SUBMODULE_MODE, Entry, list_files, outside_sparse_checkout, private_index, read_version


def files_to_write(repository: Path, version: str) -> dict[str, Entry]:
    """A copy is as sparse as the user's checkout."""
    left_out = outside_sparse_checkout(repository, version)
    return {path: entry for path, entry in list_files(repository, version).items() if path not in left_out}


def write_files(repository: Path, version: str, target: Path) -> None:
    """A plain copy of a version, with its submodules."""
    with private_index(repository, None) as env:
        _write_version(repository, version, target, env)


def write_some_files(repository: Path, version: str, paths: Collection[str], target: Path) -> None:
    files = {path: entry for path, entry in files_to_write(repository, version).items() if path in paths}
    with private_index(repository, version) as env:
        listing = os.fsencode("".join(f"{path}\0" for path in files))
        git(repository, "checkout-index", "--force", "-z", "--stdin", stdin=listing, env=_writing_to(target, env))
    _write_submodules(repository, files, target)


def write_worktree(project: Project, commit: str, version: str, target: Path) -> None:
    """A copy in which code can ask git for its version.

    It is a worktree as gitrepository-layout(5) describes, but its record lies beside it, so that the repository
    holds nothing that a kill could leave behind.
    """
    record = target.with_name(f"{target.name}.git")
    (record / "reftable").mkdir(parents=True)
    (record / "commondir").write_bytes(os.fsencode(project.git_dir))
    (record / "HEAD").write_text(commit)
    if (keys := project.top / git(project.top, "rev-parse", "--git-path", "git-crypt")).exists():
        (record / keys.name).symlink_to(keys, target_is_directory=True)  # git-crypt looks for them in each worktree.
    _write_version(project.top, version, target, {"GIT_INDEX_FILE": str(record / "index")})
    (target / ".git").write_bytes(os.fsencode(f"gitdir: {record}"))
    git(target, "update-ref", "--no-deref", "HEAD", commit)  # Where refs are kept in tables, the file is not read.


def _write_version(repository: Path, version: str, target: Path, env: dict[str, str]) -> None:
    target.mkdir(parents=True, exist_ok=True)
    read_version(repository, version, _writing_to(target, env), "-u")
    _write_submodules(repository, list_files(repository, version), target)


def _writing_to(target: Path, env: dict[str, str]) -> dict[str, str]:
    """Not `--prefix`, with which a git that outlives us would make the folder again once it is removed."""
    return {**env, "GIT_WORK_TREE": str(target)}


def _write_submodules(repository: Path, files: dict[str, Entry], target: Path) -> None:
    for path, entry in files.items():
        # One that the user never checked out is as empty here as it is for them.
        if entry.mode == SUBMODULE_MODE and (repository / path / ".git").exists():
            try:
                write_files(repository / path, entry.object_id, target / path)
            except GitError:
                raise UsageError(
                    f"The submodule {path} lacks commit {entry.object_id[:12]}. "
                    f"Run `git -C {path} fetch origin {entry.object_id}`."
                ) from None
