"""Files that git ignores, and that a copy of the project may need all the same."""

import os
import re
import shutil
from pathlib import Path

from .git import git_records
from .project import Project
from .versions import is_bookkeeping

EXTENSION_SUFFIXES = (".so", ".pyd", ".dylib", ".dll")
MAX_IGNORED_BYTES = 256 << 20
MAX_IGNORED_FILES = 5_000
_NEVER_CARRIED = re.compile(
    r"(^|/)(\.[^/]*|__pycache__|build|dist|target|htmlcov|node_modules|site|_build|[^/]*\.egg-info)/$"
    r"|(\.py[co]|\.log|\.o|\.coverage[^/]*)$"
)


def carry_ignored_files(project: Project, target: Path, *, extensions: bool) -> tuple[list[str], set[str]]:
    """Copy what git ignores but the code may need: generated modules, built extensions, data.

    Returns the files that were copied, and the paths that were too large.
    """
    carried, too_large = [], set()
    for path in _ignored_paths(project.top):
        if not (target / path).parent.is_dir() or (target / path).is_symlink():
            continue
        files = _files_worth_carrying(project.top, path)
        if files is None:
            too_large.add(path.rstrip("/"))
            if path.endswith("/"):  # Empty, so that code which looks into it is seen to.
                (target / path).mkdir(exist_ok=True)
        for file in files or ():
            unwanted = is_bookkeeping(project, file) or (file.endswith(EXTENSION_SUFFIXES) and not extensions)
            if not unwanted and not os.path.lexists(target / file):
                copy_file(project.top / file, target / file)
                carried.append(file)
    return carried, too_large


def ignored_files(top: Path) -> list[str]:
    return [file for path in _ignored_paths(top) for file in _files_worth_carrying(top, path) or ()]


def copy_file(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)  # It may be a link that leads elsewhere.
    shutil.copy2(source, target, follow_symlinks=False)


def _ignored_paths(top: Path) -> list[str]:
    return git_records(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


def _files_worth_carrying(top: Path, ignored: str) -> list[str] | None:
    """The files at or under one ignored path; None if they pass the limits."""
    files, size, pending = [], 0, [ignored]
    while pending:
        path = pending.pop()
        source = top / path
        if _NEVER_CARRIED.search(path):
            continue
        if source.is_symlink() or source.is_file():
            files.append(path.rstrip("/"))
            size += source.lstat().st_size
        elif source.is_dir() and not any((source / sign).exists() for sign in ("pyvenv.cfg", "conda-meta", ".git")):
            pending += (f"{path}{child.name}{'/' * child.is_dir()}" for child in source.iterdir())
        if size > MAX_IGNORED_BYTES or len(files) > MAX_IGNORED_FILES:
            return None
    return files
