"""Runs git so that the user's configuration and hooks cannot change what it does."""

import functools
import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

from ..errors import MachineFault, UsageError
from .temporary import lasting_folder

# The first in which `git apply --3way` can merge into an index alone.
LEAST_VERSION = (2, 32)
_OVERRIDES = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.sparseCheckout": "false",
    "index.sparse": "false",
    "core.splitIndex": "false",
    "core.safecrlf": "false",
    "core.quotePath": "false",
    "color.ui": "false",
    "apply.whitespace": "nowarn",
    "apply.ignoreWhitespace": "no",
    "diff.suppressBlankEmpty": "false",
    "submodule.recurse": "false",
    "checkout.workers": "0",
    "gc.auto": "0",
}
# A git hook that runs us exports these, and they would point every call at the user's own index.
REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
_OUT_OF_ROOM = ("No space left", "quota exceeded", "unable to write", "File too large", "Out of memory")
# For commits that only we see.
IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "pytest-arbor"), ("EMAIL", "pytest-arbor@localhost"))
}


class GitError(UsageError):
    def __init__(self, command: str, stderr: str) -> None:
        super().__init__(f"git {command} failed: {stderr}")
        self.stderr = stderr


def git_bytes(folder: Path, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
    _require_least_version()
    return _run(folder, *args, stdin=stdin, env={**_object_store(folder), **(env or {})})


def writable_git_dir(git_dir: Path) -> Path:
    """Where we keep what belongs to a repository: in it, or in the temporary folder if it is read-only."""
    if os.access(git_dir, os.W_OK):
        return git_dir
    return lasting_folder(f"repository-{hashlib.sha256(os.fsencode(git_dir)).hexdigest()[:16]}")


def _object_store(folder: Path) -> dict[str, str]:
    """The variables with which git writes new objects elsewhere, if the repository can't take them."""
    try:
        git_dir = _git_dir_of(folder)
    except GitError:  # Some commands need no repository, and the others say so themselves.
        return {}
    if (stand_in := writable_git_dir(git_dir)) == git_dir:
        return {}
    (stand_in / "objects").mkdir(exist_ok=True)
    quoted = json.dumps(str(git_dir / "objects"), ensure_ascii=False)  # or a colon would split it
    return {"GIT_OBJECT_DIRECTORY": str(stand_in / "objects"), "GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted}


@functools.lru_cache
def _git_dir_of(folder: Path) -> Path:
    return Path(folder, os.fsdecode(_run(folder, "rev-parse", "--git-common-dir")).removesuffix("\n")).resolve()


@functools.cache
def _require_least_version() -> None:
    found = _run(Path(os.sep), "--version").decode(errors="replace").strip()
    if tuple(map(int, re.findall(r"\d+", found)[:2])) < LEAST_VERSION:
        least = ".".join(map(str, LEAST_VERSION))
        raise UsageError(f"Git {least} or newer is needed, and the one on PATH is {found}. Upgrade it.")


def _run(folder: Path, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
    inherited = {key: value for key, value in os.environ.items() if key not in (*REPOSITORY_VARIABLES, "GIT_DIFF_OPTS")}
    overrides = [word for key, value in _OVERRIDES.items() for word in ("-c", f"{key}={value}")]
    try:
        done = subprocess.run(
            ["git", *overrides, *args],
            cwd=folder,
            input=stdin,
            capture_output=True,
            env={**inherited, "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **(env or {})},
            check=False,
        )
    except FileNotFoundError as error:
        raise UsageError(f"Cannot run git: {error.filename} was not found.") from None
    # `git apply` exits with 0 after it has dropped a damaged binary file and all that follows it.
    if done.returncode or b"corrupt binary patch" in done.stderr:
        stderr = done.stderr.decode(errors="replace").strip()
        if done.returncode < 0 or any(cause in stderr for cause in _OUT_OF_ROOM):
            raise MachineFault(f"git {args[0]} failed: {stderr or 'it was killed'}")
        raise GitError(args[0], stderr)
    return done.stdout


def git(folder: Path, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> str:
    return os.fsdecode(git_bytes(folder, *args, stdin=stdin, env=env)).removesuffix("\n")


def git_records(folder: Path, *args: str, env: dict[str, str] | None = None) -> list[str]:
    """The output of a command that was given `-z`."""
    return git(folder, *args, env=env).split("\0")[:-1]
