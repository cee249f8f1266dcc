"""The user's project: where it is, its settings, its tree and its commits."""

import hashlib
import os
import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..errors import UsageError
from ..settings import Settings, load_settings
from ..tree.store import TreeStore
from .git import GitError, git, writable_git_dir

TREE_FILE = "arbor_tree.json"
PYTEST_CONFIG_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)


@dataclass(frozen=True)
class Project:
    """Asks git nothing until it must, so that reading a tree works anywhere."""

    root: Path
    tree_path: Path

    @classmethod
    def find(cls, start: Path, tree_path: Path | None = None) -> Project:
        """The nearest folder at or above `start` with a tree, else with a project's file or `.git`."""
        folders = []
        for folder in (start.resolve(), *start.resolve().parents):
            folders.append(folder)
            if (folder / ".git").exists():
                break
        for signs in ((TREE_FILE, "pyproject.toml"), (*PYTEST_CONFIG_FILES, "setup.py", ".git")):
            for folder in folders:
                if any((folder / sign).exists() for sign in signs):
                    return cls(folder, (tree_path or folder / TREE_FILE).absolute())
        return cls(folders[0], (tree_path or folders[0] / TREE_FILE).absolute())

    @cached_property
    def _git_folders(self) -> tuple[Path, Path]:
        try:
            top, common = git(self.root, "rev-parse", "--show-toplevel", "--git-common-dir").split("\n")
        except GitError as error:
            raise UsageError(
                f"{self.root} is not in a git repository that git can open, and versions are compared "
                f"through git. ({error.stderr})"
            ) from None
        return Path(top).resolve(), (self.root / common).resolve()

    @property
    def top(self) -> Path:
        """The top of the repository. Patches and git's paths are relative to it."""
        return self._git_folders[0]

    @property
    def git_dir(self) -> Path:
        return self._git_folders[1]

    @cached_property
    def prefix(self) -> str:
        """The project's folder within the repository: empty, or ending in a slash."""
        return "" if self.root == self.top else f"{self.root.relative_to(self.top).as_posix()}/"

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.root)

    @cached_property
    def state_dir(self) -> Path:
        """Locks, logs and bulky evidence of this tree: never committed, and outside every workspace."""
        try:
            name = os.path.relpath(self.tree_path.resolve(), self.git_dir)
        except UsageError:
            return self.tree_path.parent / ".pytest-arbor"
        return writable_git_dir(self.git_dir) / "pytest-arbor" / hashlib.sha256(os.fsencode(name)).hexdigest()[:8]

    @cached_property
    def store(self) -> TreeStore:
        return TreeStore(self.tree_path, self.state_dir)

    def commit_of(self, ref: str) -> str:
        try:
            return git(self.top, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        except GitError:
            if ref == "HEAD":
                raise UsageError("The repository has no commit yet. Commit the code to compare with.") from None
            raise UsageError(f"This clone has no commit {ref!r}. {self._fetch_advice(ref)}") from None

    def merge_base(self, ref: str) -> str:
        commits = self.commit_of(ref), self.commit_of("HEAD")
        try:
            return git(self.top, "merge-base", *commits)
        except GitError:
            raise UsageError(f"HEAD and {ref!r} share no commit in this clone. {self._fetch_advice(ref)}") from None

    def _fetch_advice(self, ref: str) -> str:
        remotes = git(self.top, "remote").split()
        if not remotes:
            return "Check the name."
        name = re.split(r"[~^]", ref)[0].removeprefix("refs/remotes/").removeprefix("refs/heads/")
        remote, _, branch = name.partition("/")
        tag_hint = ""
        if remote in remotes and branch:
            wanted = [f"{branch}:refs/remotes/{name}"]
        else:
            remote = "origin" if "origin" in remotes else remotes[0]
            if re.fullmatch(r"[0-9a-f]{40,}", name):
                wanted = [name]
            elif re.fullmatch(r"HEAD|@|[0-9a-f]{7,}", name) or name == git(self.top, "branch", "--show-current"):
                wanted = []
            else:
                wanted = [f"{name}:{name if name.startswith('refs/') else f'refs/heads/{name}'}"]
                tag_hint = f" For a tag, end it with `{shlex.join(['tag', name])}` instead."
        if git(self.top, "rev-parse", "--is-shallow-repository") == "true":
            command = shlex.join(["git", "fetch", "--unshallow", remote, *wanted])
            return (
                f"The clone is shallow: run `{command}` "
                f"(`fetch-depth: 0` in GitHub Actions, `GIT_DEPTH: 0` in GitLab).{tag_hint}"
            )
        return f"Check the name, or run `{shlex.join(['git', 'fetch', remote, *wanted])}`.{tag_hint}"
