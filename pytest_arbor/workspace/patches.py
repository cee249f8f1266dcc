"""Patches as people save them, to versions and back."""

import codecs
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import UsageError
from ..tree.combining import merge_base
from ..tree.model import Node, Tree
from .git import GitError, git, git_bytes
from .project import Project
from .protected import own_test_modules
from .three_way import Merged, merge_versions
from .versions import private_index, version_of

_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_COLOURED_HEADER = re.compile(rb"^\x1b\[[0-9;]*m(diff|---) ", re.M)
_CRLF_HEADER = re.compile(rb"^(diff --git |@@ -\d[^\n@]*@@$|--- ).*\r$", re.M)
_WITHOUT_PREFIX = re.compile(rb"^diff --git (.{1,4096}) (\1|.*\n(.*\n){1,3}(rename|copy) from \1)\r?$", re.M)
_HUNK_LINE = re.compile(rb"^((?!--- |\+\+\+ )[-+ ][^\r\n]*)\n(?!\\)", re.M)
# Git would drop the first part of such a path, and change another file.
_OUTSIDE_TARGET = re.compile(rb"^--- .*\n\+\+\+ ((?:\.\./|/(?!dev/null))[^\t\r\n]*).*\n@@ ", re.M)
_HUNK_LINE_END = re.compile(rb"^((?![-+ ])[^\n]*|(?:---|\+\+\+) [^\n]*)\r\n", re.M)


class DoesNotApply(UsageError):
    """A well-formed patch that was written for other code."""


def make_patch(repository: Path, old: str, new: str) -> bytes:
    return git_bytes(repository, "diff-tree", "-r", "-p", "--binary", "-M", "--no-ext-diff", "--no-textconv", old, new)


def apply_patch(project: Project, version: str, patch: bytes, name: str) -> str:
    """The version that results. `name` is what error messages call the patch."""
    patch = patch.removeprefix(codecs.BOM_UTF8)
    if not patch.strip():
        return version
    if b"diff --git " not in patch and (outside := _OUTSIDE_TARGET.search(patch)):
        raise UsageError(f"{name} points outside the repository: {outside[1].decode(errors='replace')}")
    errors = []
    for content in _spellings(patch):
        for options in _path_options(project, content):
            with private_index(project.top, version) as env:
                try:
                    git(project.top, "apply", "--cached", *options, "-", stdin=content, env=env)
                except GitError as error:
                    errors.append(error.stderr.replace("error: ", "").replace("\n", "; "))
                    if "invalid path" in errors[0] or re.search(r"(^|[ /])\.\./", errors[0]):
                        raise UsageError(f"{name} points outside the repository: {errors[0]}") from None
                else:
                    return git(project.top, "write-tree", env=env)
    if "No valid patches" in errors[0] or "unrecognized input" in errors[0]:
        raise UsageError(f"{name} holds no diff. It must be a unified diff in UTF-8, as `git diff --output` writes.")
    if "corrupt" in errors[0] or "without header" in errors[0]:
        raise UsageError(f"{name} is damaged or truncated: {errors[0]}")
    raise DoesNotApply(f"{name} does not apply: {errors[0]}")


def _spellings(patch: bytes) -> Iterator[bytes]:
    if _COLOURED_HEADER.search(patch):
        patch = _COLOUR.sub(b"", patch)
    saved_with_crlf = _CRLF_HEADER.search(patch)
    if not patch.endswith(b"\n"):
        patch += b"\r\n" if saved_with_crlf else b"\n"
    with_lf = patch.replace(b"\r\n", b"\n")
    # The files that it changes may have other line ends than the patch was saved with.
    if saved_with_crlf:
        spellings = [with_lf, _HUNK_LINE_END.sub(rb"\1\n", patch)]
    else:
        spellings = [patch, with_lf, _HUNK_LINE.sub(rb"\1\r\n", patch)]
    for spelling in dict.fromkeys(spellings):
        yield spelling
        yield spelling + b"\n"  # an editor cut a last empty line of context, or the one that ends binary data


def _path_options(project: Project, patch: bytes) -> Iterator[tuple[str, ...]]:
    strips = ["-p0"] if _WITHOUT_PREFIX.search(patch) else ["-p1"] if b"diff --git " in patch else ["-p1", "-p0"]
    for strip in strips:
        yield (strip,)
        if project.prefix:
            yield strip, f"--directory={project.prefix}"


def base_commit(project: Project, tree: Tree) -> str:
    """A tree written by hand names no base commit, and then stands on HEAD."""
    return project.commit_of(tree.base_commit or "HEAD")


def node_version(project: Project, tree: Tree, node: Node) -> str:
    base = version_of(project.top, base_commit(project, tree))
    return apply_patch(project, base, project.store.read_patch(node), f"The patch of {node.id}")


def merge_code(project: Project, base: str, ours: str, theirs: str) -> Merged:
    """Two nodes may each append a test to one file. That holds up no merge: our side of the file stands."""
    version, conflicts = merge_versions(project.top, base, ours, theirs)
    tests = own_test_modules(project, base, conflicts)
    return Merged(version, [path for path in conflicts if path not in tests])


class NodeVersions:
    """The code of a tree's nodes and of their merges, each worked out once."""

    def __init__(self, project: Project, tree: Tree) -> None:
        self._project, self._tree = project, tree
        self._known: dict[tuple[str, ...], Merged] = {}

    def of(self, node: Node) -> str:
        return self.merged([node]).version

    def merged(self, nodes: Sequence[Node]) -> Merged:
        key = tuple(each.id for each in nodes)
        if key not in self._known:
            *earlier, last = nodes
            if earlier:
                ours, base = self.merged(earlier), self.of(merge_base(self._tree, earlier, last))
                version, conflicts = merge_code(self._project, base, ours.version, self.of(last))
                self._known[key] = Merged(version, sorted({*ours.conflicts, *conflicts}))
            else:
                self._known[key] = Merged(node_version(self._project, self._tree, last), [])
        return self._known[key]
