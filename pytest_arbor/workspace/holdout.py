"""Keeps the hold-out from whoever writes patches: out of their workspace, and out of their brief."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

import pytest

from ..errors import UsageError
from ..worker.kinds import HOLDOUT_FOLDERS, HOLDOUT_MARKER
from .holdout_probe import PLACES_VARIABLE
from .layout import is_test_module
from .marked_tests import without_marked
from .temporary import temporary_folder

_TEST_NAME = re.compile(rb"test\w+")
_TEST_DEFINITION = re.compile(rb"def (test\w+)")
_FILE_START = re.compile(r"^(?:diff --git .*\n(?:(?!--- |diff --git ).*\n)*)?--- .*\n\+\+\+ |^diff --git ", re.M)
_PATH_IN_HEADER = re.compile(r'^(?:diff --git|---|\+\+\+|rename \w+|copy \w+) (.*?)"?(?:\t.*)?\r?$', re.M)


def cut_holdout(top: Path, root: Path, carried: list[str], environment: dict[str, str], timeout: float) -> None:
    """Remove the hold-out from the copy of a repository at `top`, whose project is at `root`.

    Of the ignored files that were `carried` there, backups and reports of test runs may show it too.
    """
    names = _test_names(top) if carried else set()
    for folder in (root / name for name in HOLDOUT_FOLDERS):
        # A link inside the copy takes its target along. One that leads out of it is only unlinked.
        if folder.is_dir() and folder.resolve().is_relative_to(top.resolve()):
            shutil.rmtree(folder.resolve())
        if folder.is_symlink() and folder.parent.resolve().is_relative_to(top.resolve()):
            folder.unlink()
    _cut_marked(top, root, environment, timeout)
    signs = {HOLDOUT_MARKER.encode(), HOLDOUT_FOLDERS[0].encode()}
    hidden = names - _test_names(top) if carried else set()
    for file in (top / path for path in carried if not path.endswith(".py")):
        content = file.read_bytes() if file.is_file() else b""
        if any(sign in content for sign in signs) or not hidden.isdisjoint(_TEST_NAME.findall(content)):
            file.unlink()


def _test_names(top: Path) -> set[bytes]:
    sources = (path.read_bytes() for path in top.rglob("*.py") if path.is_file())
    return {name for source in sources for name in _TEST_DEFINITION.findall(source)}


def _cut_marked(top: Path, root: Path, environment: dict[str, str], timeout: float) -> None:
    marker = HOLDOUT_MARKER.encode()
    sources = {
        path: source
        for path in top.resolve().rglob("*.py")
        if path.is_file() and not path.is_symlink()
        if marker in (source := path.read_bytes()) or "test" in str(path.relative_to(top.resolve()))
    }
    for path in [path for path, source in sources.items() if marker in source]:
        _cut(path, (), sources)
    # A conftest or an alias in another module may mark more, which only pytest can tell.
    if any(marker in source for source in sources.values()):
        before = set(top.rglob("*"))
        places = _ask_pytest(root, environment, timeout)
        # Bytecode and the caches of plugins would keep what is about to be cut.
        for litter in sorted(set(top.rglob("*")) - before, reverse=True):
            remove = Path.rmdir if litter.is_dir() and not litter.is_symlink() else Path.unlink
            remove(litter)
        for name, lines in places.items():
            if (path := Path(name).resolve()).is_relative_to(top.resolve()):
                _cut(path, lines, sources)


def _cut(path: Path, lines: Collection[int], sources: dict[Path, bytes]) -> None:
    def is_shared(name: str) -> bool:
        words = (name.encode(), b"" if path.name == "conftest.py" else path.stem.encode())
        return any(all(word in source for word in words) for other, source in sources.items() if other != path)

    try:
        rest = without_marked(path.read_bytes(), lines, is_shared) if path.suffix == ".py" else None
    except SyntaxError, ValueError:
        rest = None
    if rest is None:
        path.unlink()
        sources.pop(path, None)
    else:
        path.write_bytes(rest)
        sources[path] = rest


def _ask_pytest(root: Path, environment: dict[str, str], timeout: float) -> dict[str, list[int]]:
    with temporary_folder() as folder:
        places = Path(folder, "places.json")
        plugin = f"{__package__}.holdout_probe"
        command = [
            sys.executable,
            "-m",
            "pytest",
            "--collect-only",
            "-p",
            plugin,
            "-o",
            f"cache_dir={folder}",
        ]
        try:
            code = subprocess.run(
                command,
                cwd=root,
                env={**environment, PLACES_VARIABLE: str(places)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=timeout,
                check=False,
            ).returncode
        except subprocess.TimeoutExpired:
            code = pytest.ExitCode.INTERRUPTED
        if code not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED) or not places.exists():
            raise UsageError(
                "`pytest --collect-only` fails on the parent's code, so its hold-out tests cannot be told "
                "from the others and no workspace was made."
            )
        found: dict[str, list[int]] = json.loads(places.read_bytes())
        return found


def without_tests(patch: str) -> tuple[str, int]:
    """A patch without its changes to test files, which may show the hold-out, and the number of those."""
    starts = [match.start() for match in _FILE_START.finditer(patch)] or [0]
    parts = [patch[start:end] for start, end in zip(starts, [*starts[1:], len(patch)], strict=True)]
    kept = [part for part in parts if not _may_show_holdout(part)]
    return "".join(kept), len(parts) - len(kept)


def _may_show_holdout(part: str) -> bool:
    paths = _PATH_IN_HEADER.findall(part.partition("\n@@")[0])
    return HOLDOUT_MARKER in part or any(is_test_module(path) or HOLDOUT_FOLDERS[0] in path for path in paths)
