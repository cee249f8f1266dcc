"""An executor's workspace: a repository of its own with the parent's code and without the hold-out."""

import os
import re
import sys
from pathlib import Path

import msgspec

from ..errors import UsageError
from ..tree.model import Node, Tree
from ..workspace.checkout import write_files
from ..workspace.git import IDENTITY, git
from ..workspace.holdout import cut_holdout
from ..workspace.ignored import carry_ignored_files, ignored_files
from ..workspace.layout import folders_above, import_roots
from ..workspace.patches import node_version
from ..workspace.project import Project
from ..workspace.sides import side_environment
from ..workspace.three_way import merge_file
from ..workspace.versions import (
    SUBMODULE_MODE,
    Difference,
    Entry,
    differences,
    is_bookkeeping,
    list_files,
    read_entry,
    snapshot,
    store_blob,
    version_of,
    with_entries,
)
from .brief import REPLY_FILE

# What tools leave behind, and is no part of a change.
_LITTER = (
    "/.pytest-arbor/",
    "__pycache__/",
    "*.egg-info/",
    ".aider*",
    ".benchmarks/",
    ".coverage",
    ".hypothesis/",
    ".mypy_cache/",
    ".pytest_cache/",
    ".ruff_cache/",
)
_IMPORT = re.compile(rb"^[ \t]*(?:from|import) [^(\n]*(?:\([^)]*\))?", re.MULTILINE)
# Otherwise every file is stored as a second one, which is slow to write and to remove.
_INTO_ONE_PACK = {"GIT_CONFIG_PARAMETERS": "'core.bigFileThreshold=0'"}


class Workspace(msgspec.Struct, frozen=True):
    folder: str
    prefix: str
    # The parent's real version, in the project's repository.
    parent_version: str
    # What the executor was given, in the workspace's repository.
    given: str
    import_roots: list[str]
    # The ignored files that it was given.
    carried: list[str]

    @property
    def top(self) -> Path:
        return Path(self.folder)

    @property
    def root(self) -> Path:
        return self.top / self.prefix

    @property
    def reply_file(self) -> Path:
        # Inside the workspace, which is the only place where a sandboxed agent may write.
        return self.top / REPLY_FILE

    @property
    def brief_file(self) -> Path:
        return self.reply_file.with_name("brief.md")

    def new_ignored_files(self) -> list[str]:
        return sorted(set(ignored_files(self.top)) - set(self.carried))

    def hand_over(self, brief: str) -> None:
        self.brief_file.parent.mkdir(exist_ok=True)
        self.brief_file.write_bytes(brief.encode(errors="backslashreplace"))

    def environment(self, inherited: dict[str, str], node: Node) -> dict[str, str]:
        return {
            **side_environment(inherited, self.top, self.import_roots),
            "ARBOR_BRIEF": str(self.brief_file),
            "ARBOR_REPLY": str(self.reply_file),
            "ARBOR_NODE": node.id,
            "ARBOR_PARENT": str(node.parent),
            "ARBOR_KIND": node.kind or "",
            "ARBOR_PYTHON": sys.executable,
        }


def make_workspace(project: Project, tree: Tree, parent: Node, top: Path, environment: dict[str, str]) -> Workspace:
    version = node_version(project, tree, parent)
    files = list_files(project.top, version)
    roots = import_roots(files, project.prefix, project.settings)

    visible = with_entries(
        project.top,
        version,
        {
            path: None
            for path in files
            if path.endswith((project.tree_path.name, ".patch")) and is_bookkeeping(project, path)
        },
    )
    write_files(project.top, visible, top)
    (top / project.prefix).mkdir(parents=True, exist_ok=True)
    carried, _ = carry_ignored_files(project, top, extensions=True)
    environment = side_environment(environment, top, roots)
    cut_holdout(top, top / project.prefix, carried, environment, project.settings.timeout)

    git(top, "init", "--quiet", "--template=")
    (top / ".git" / "info").mkdir(exist_ok=True)
    ignored = [*_LITTER, *(f"/{path}" for path in carried)]
    (top / ".git" / "info" / "exclude").write_bytes(os.fsencode("\n".join(ignored) + "\n"))
    for key, variable in (("user.name", "GIT_AUTHOR_NAME"), ("user.email", "GIT_AUTHOR_EMAIL")):
        git(top, "config", key, IDENTITY[variable])
    git(top, "add", "--all", env=_INTO_ONE_PACK)
    # By name as well, because a tracked file may match an ignore pattern.
    tracked = [path for path, entry in files.items() if entry.mode != SUBMODULE_MODE and os.path.lexists(top / path)]
    git(top, "update-index", "--add", "-z", "--stdin", stdin=os.fsencode("".join(f"{path}\0" for path in tracked)))
    git(top, "commit", "--quiet", "--allow-empty", "--no-gpg-sign", "-m", f"The code of {parent.id}", env=IDENTITY)
    return Workspace(str(top), project.prefix, version, version_of(top, "HEAD"), roots, carried)


def edited_version(project: Project, workspace: Workspace) -> str:
    """The parent's real version with the executor's edits."""
    if not (workspace.top / ".git").is_dir():
        raise UsageError(f"{workspace.top} is gone, or is no longer a git repository.")
    _track_imported_modules(workspace)
    real = list_files(project.top, workspace.parent_version)
    entries: dict[str, Entry | None] = {}
    for change in differences(workspace.top, workspace.given, snapshot(workspace.top)):
        above = (real.get(folder) for folder in folders_above(change.path))
        if any(entry and entry.mode == SUBMODULE_MODE for entry in (change.new, *above)):
            raise UsageError(f"{change.path} belongs to another git repository, which a patch cannot change.")
        entries[change.path] = _carried_over(project, workspace, change, real.get(change.path))
    return with_entries(project.top, workspace.parent_version, entries)


def _track_imported_modules(workspace: Workspace) -> None:
    """A new module may match an ignore pattern, as `lib/` often does. It counts if the edited code imports it."""
    top = workspace.top
    while ignored := [path for path in workspace.new_ignored_files() if path.endswith(".py")]:
        edited = (each for each in differences(top, workspace.given, snapshot(top)) if each.path.endswith(".py"))
        imports = b" ".join(line for each in edited for line in _IMPORT.findall(read_entry(top, each.new)))
        names = set(re.findall(r"\w+", os.fsdecode(imports)))
        needed = [path for path in ignored if Path(path.removesuffix("/__init__.py")).stem in names]
        if not needed:
            return
        git(top, "update-index", "--add", "-z", "--stdin", stdin=os.fsencode("\0".join(needed)))


def _carried_over(project: Project, workspace: Workspace, change: Difference, real: Entry | None) -> Entry | None:
    if change.new is None:
        return None
    real_content = read_entry(project.top, real)

    def stored(entry: Entry) -> str:
        # Line ends and filters as the project's repository has them, which the workspace's may not share.
        as_it_is = b"\r\n" in real_content or entry.mode == "120000"
        option = "--no-filters" if as_it_is else f"--path={change.path}"
        return git(project.top, "hash-object", "-w", "--stdin", option, stdin=read_entry(workspace.top, entry))

    edited = Entry(change.new.mode, stored(change.new))
    if not (real and change.old and change.path.endswith(".py")):
        return edited
    given = Entry(change.old.mode, stored(change.old))
    if given.object_id == real.object_id:
        return edited
    # Hold-out tests were cut out of this file. They go back in, beside the edits.
    # Without --diff3, git would keep only once a line that both sides happen to add.
    merged = merge_file(project.top, real, given, edited, "--union", "--diff3")
    return Entry(edited.mode, store_blob(project.top, merged))
