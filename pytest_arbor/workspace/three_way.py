"""Merging two versions that share a base, with neither checked out."""

from pathlib import Path
from typing import NamedTuple

from .git import GitError, git_bytes
from .layout import folders_above
from .temporary import temporary_folder
from .versions import Difference, Entry, differences, read_entry, store_blob, with_entries

_REGULAR_FILE = ("100644", "100755")


class Merged(NamedTuple):
    # Our side stands in each file that conflicts.
    version: str
    conflicts: list[str]


def merge_versions(repository: Path, base: str, ours: str, theirs: str, *, theirs_wins: bool = False) -> Merged:
    """A rename counts as a removal and an addition. With `theirs_wins`, nothing conflicts."""
    own = {each.path: each.new for each in differences(repository, base, ours)}
    own_files = {path for path, entry in own.items() if entry}
    own_folders = {folder for path in own_files for folder in folders_above(path)}
    entries: dict[str, Entry | None] = {}
    conflicts = []
    for change in differences(repository, base, theirs):
        path, entry = change.path, change.new
        if path in own:
            if own[path] == entry:
                continue
            entry = _merged_file(repository, change, own[path], theirs_wins)
            is_conflict = entry is None
        else:  # Git would silently drop a file that is in the way of a folder, and the other way round.
            is_conflict = bool(entry) and (path in own_folders or not own_files.isdisjoint(folders_above(path)))
        if is_conflict and not theirs_wins:
            conflicts.append(path)
        else:
            entries[path] = entry or change.new
    return Merged(with_entries(repository, ours, entries), conflicts)


def _merged_file(repository: Path, change: Difference, ours: Entry | None, theirs_wins: bool) -> Entry | None:
    _, base, theirs = change
    if not (base and ours and theirs) or any(each.mode not in _REGULAR_FILE for each in (base, ours, theirs)):
        return None
    try:
        content = merge_file(repository, ours, base, theirs, *["--theirs"] * theirs_wins)
    except GitError:  # which is how it reports a conflict, or a binary file
        return None
    return Entry(theirs.mode if ours.mode == base.mode else ours.mode, store_blob(repository, content))


def merge_file(repository: Path, ours: Entry, base: Entry, theirs: Entry, *options: str) -> bytes:
    sides = {"ours": ours, "base": base, "theirs": theirs}
    with temporary_folder() as folder:
        for name, entry in sides.items():
            Path(folder, name).write_bytes(read_entry(repository, entry))
        return git_bytes(Path(folder), "merge-file", "--stdout", *options, *sides)
