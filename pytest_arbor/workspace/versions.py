"""Versions of the code as git tree ids. Nothing here touches the user's files or index."""

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import UsageError
from ..settings import TABLE, parse_toml
from .git import IDENTITY, git, git_bytes, git_records
from .layout import folders_above
from .project import Project
from .temporary import temporary_folder

SUBMODULE_MODE = "160000"
_OUR_TABLE = re.compile(rb"(?:^\r?\n)?^\[tool\.[\"']?pytest-arbor\b.*?(?=^\s*\[[^\n,]*\]\s*$|\Z)", re.M | re.S)


class Entry(NamedTuple):
    mode: str
    object_id: str


class Difference(NamedTuple):
    """One path in two versions. None where it does not exist."""

    path: str
    old: Entry | None
    new: Entry | None


@contextlib.contextmanager
def private_index(repository: Path, version: str | None) -> Iterator[dict[str, str]]:
    """The environment in which git uses a throw-away index, holding `version`."""
    with temporary_folder() as folder:
        env = {"GIT_INDEX_FILE": str(folder / "index")}
        if version:
            read_version(repository, version, env)
        yield env


def read_version(repository: Path, version: str, env: dict[str, str], *options: str) -> None:
    """Fill an empty index. Git neither writes nor fetches the files that are marked in it beforehand."""
    if left_out := outside_sparse_checkout(repository, version):
        _set_entries(repository, left_out, env)
        listing = os.fsencode("\0".join(left_out))
        git(repository, "update-index", "--skip-worktree", "-z", "--stdin", stdin=listing, env=env)
    git(repository, "read-tree", "--reset", *options, version, env=env)


def outside_sparse_checkout(repository: Path, version: str) -> dict[str, Entry]:
    """The files of a version that the user's checkout leaves out, or would. It goes by path, alike for all versions."""
    tracked = {each[2:]: each[0] for each in git_records(repository, "ls-files", "-z", "-t")}
    absent = {path for path, tag in tracked.items() if tag == "S" and not os.path.lexists(repository / path)}
    if not absent:
        return {}
    is_absent = {folder: True for path in absent for folder in (path, *folders_above(path))}
    is_absent |= {folder: False for path in tracked.keys() - absent for folder in (path, *folders_above(path))}

    def is_left_out(path: str) -> bool:
        """A file that the index lacks goes with the nearest folder that it has."""
        return next((is_absent[each] for each in (path, *folders_above(path)) if each in is_absent), False)

    return {path: entry for path, entry in list_files(repository, version).items() if is_left_out(path)}


def version_of(repository: Path, commit: str) -> str:
    return git(repository, "rev-parse", f"{commit}^{{tree}}")


def list_files(repository: Path, version: str) -> dict[str, Entry]:
    files = {}
    for record in git_records(repository, "ls-tree", "-r", "-z", "--full-tree", version):
        facts, _, path = record.partition("\t")
        mode, _, object_id = facts.split()
        files[path] = Entry(mode, object_id)
    return files


def read_entry(repository: Path, entry: Entry | None) -> bytes:
    return git_bytes(repository, "cat-file", "blob", entry.object_id) if entry else b""


def read_path(repository: Path, version: str, path: str) -> bytes:
    """A file's content, or nothing if the version has no such file."""
    listed = git(repository, "ls-tree", "--full-tree", version, "--", path)
    return git_bytes(repository, "cat-file", "blob", listed.split()[2]) if listed else b""


def differences(repository: Path, old: str, new: str) -> list[Difference]:
    records = git_records(repository, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
    found = []
    for facts, path in zip(records[::2], records[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, status = facts[1:].split()
        found.append(
            Difference(
                path,
                None if status == "A" else Entry(old_mode, old_id),
                None if status == "D" else Entry(new_mode, new_id),
            )
        )
    return found


def with_entries(repository: Path, version: str, entries: dict[str, Entry | None]) -> str:
    """`version` with these paths replaced, or removed where the entry is None."""
    if not entries:
        return version
    gone = Entry("0", "0" * len(version))
    with private_index(repository, version) as env:
        _set_entries(repository, {path: entry or gone for path, entry in entries.items()}, env)
        return git(repository, "write-tree", "--missing-ok", env=env)  # or a partial clone would fetch them


def _set_entries(repository: Path, entries: dict[str, Entry], env: dict[str, str]) -> None:
    lines = "".join(f"{' '.join(entry)}\t{path}\0" for path, entry in entries.items())
    git(repository, "update-index", "-z", "--index-info", stdin=os.fsencode(lines), env=env)


def with_paths_from(repository: Path, version: str, source: str, wanted: Callable[[str], bool]) -> str:
    """`version`, but as in `source` wherever a path is wanted."""
    entries = {each.path: each.new for each in differences(repository, version, source) if wanted(each.path)}
    return with_entries(repository, version, entries)


def store_blob(repository: Path, content: bytes) -> str:
    return git(repository, "hash-object", "-w", "--stdin", stdin=content)


def snapshot(repository: Path) -> str:
    """The files on disk as a version: staged, unstaged and untracked ones, in submodules too."""
    index = repository / git(repository, "rev-parse", "--git-path", "index")
    with private_index(repository, None) as env:
        if index.exists():  # Its file times spare git from reading every file.
            shutil.copy2(index, env["GIT_INDEX_FILE"])
        _stop_overlooking_edits(repository, env)
        environments = _unignored_environments(repository, env)
        git(
            repository,
            "add",
            "--all",
            "--",
            ".",
            *(f":(exclude,literal){path}" for path in environments),
            env=env,
        )
        version = git(repository, "write-tree", env=env)
    if not (repository / ".gitmodules").exists():
        return version
    edited: dict[str, Entry | None] = {}
    for path, entry in list_files(repository, version).items():
        if entry.mode == SUBMODULE_MODE and (repository / path / ".git").exists():
            inner = snapshot(repository / path)
            if inner != version_of(repository / path, entry.object_id):
                commit = git(repository / path, "commit-tree", "--no-gpg-sign", inner, "-m", "edits", env=IDENTITY)
                edited[path] = Entry(SUBMODULE_MODE, commit)
    return with_entries(repository, version, edited)


def _stop_overlooking_edits(repository: Path, env: dict[str, str]) -> None:
    """Git does not look at files marked assume-unchanged or skip-worktree. Those of a sparse checkout stay marked."""
    listed = git_records(repository, "ls-files", "-z", "-v", env=env)
    marked = [each[2:] for each in listed if each[0] in "hsS" and os.path.lexists(repository / each[2:])]
    for option in ("--no-assume-unchanged", "--no-skip-worktree") if marked else ():
        git(repository, "update-index", option, "-z", "--stdin", stdin=os.fsencode("\0".join(marked)), env=env)


def _unignored_environments(repository: Path, env: dict[str, str]) -> list[str]:
    """Virtual environments, caches and empty repositories that git does not ignore. They are no part of a change."""
    untracked = git_records(repository, "ls-files", "-z", "--others", "--exclude-standard", "--directory", env=env)
    return [path for path in untracked if path.endswith("__pycache__/") or _is_foreign(repository / path)]


def _is_foreign(folder: Path) -> bool:
    if (folder / ".git").exists():
        return not git(folder, "rev-list", "--all", "--max-count=1")
    return (folder / "pyvenv.cfg").exists()


def is_bookkeeping(project: Project, path: str) -> bool:
    """Whether a path of the repository is the tree or one of its patches."""
    folder, _, name = os.path.relpath(project.tree_path.resolve(), project.top).replace(os.sep, "/").rpartition("/")
    prefix = f"{folder}/" if folder else ""
    return path in (prefix + name, f"{prefix}.{name}.tmp") or (
        path.startswith(f"{prefix}patches/") and path.endswith((".patch", ".patch.tmp"))
    )


def without_bookkeeping(project: Project, version: str, base: str) -> str:
    """`version` with the tree, its patches, bytecode and our settings as they are in `base`."""
    entries: dict[str, Entry | None] = {}
    for path, old, new in differences(project.top, base, version):
        if is_bookkeeping(project, path) or "__pycache__/" in path:
            entries[path] = old
        elif path == f"{project.prefix}pyproject.toml" and new:
            entries[path] = _with_base_settings(project.top, old, new)
    return with_entries(project.top, version, entries)


def _with_base_settings(repository: Path, old: Entry | None, new: Entry) -> Entry | None:
    old_text, new_text = read_entry(repository, old), read_entry(repository, new)
    try:
        (old_ours, old_rest), (new_ours, new_rest) = _split_settings(old_text), _split_settings(new_text)
    except UsageError:
        return new
    if old_ours == new_ours:
        return new
    if old_rest == new_rest:
        return old
    restored = _OUR_TABLE.sub(b"", new_text) + b"".join(_OUR_TABLE.findall(old_text))
    return Entry(new.mode, store_blob(repository, restored))


def _split_settings(content: bytes) -> tuple[object, object]:
    document = parse_toml(content, "pyproject.toml")
    return document.setdefault("tool", {}).pop(TABLE, None), document
