"""Which tests each suite holds, and what to say when there are none or they do not load."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..errors import NothingMeasured, UsageError
from ..measure.harness import Harness, Scope
from ..measure.suite import WHOLE_PROJECT
from ..worker.kinds import HOLDOUT_FOLDERS
from ..worker.messages import Test
from ..workspace.asv_suites import asv_suites
from ..workspace.layout import is_asv_config, matches
from ..workspace.sides import Side

# The second form is for projects that set `python_functions`.
_TEST_SIGN = re.compile(rb"def test|def \w+\([^)]*\b(benchmark|arbor)\b")
MOST_LISTED = 8
NO_BENCHMARKS = (
    "No benchmark was found, so nothing could be measured. A benchmark is a test that uses the `benchmark` or "
    "`arbor` fixture or has the `benchmark` marker, or part of an asv suite. pytest collects none, and no other file "
    "of the project or of your selection holds one. `pytest-arbor capture` writes some from your unit tests' calls."
)


class FailingBase(NothingMeasured):
    def __init__(self, cause: str, details: str) -> None:
        super().__init__(f"The base commit is refused, because {cause}. Commit a fix, and run `pytest-arbor recheck`.")
        self.cause = cause
        self.details = details


class NoBenchmarksOnBase(NothingMeasured):
    def __init__(self, commit: str) -> None:
        super().__init__(
            f"{NO_BENCHMARKS} This tree is judged by the tests of commit {commit[:10]}. If yours are newer, commit "
            "them and run `pytest-arbor recheck`."
        )


def import_failure(errors: Mapping[str, str]) -> tuple[str, str]:
    """The line that says why the project did not load, and the whole text."""
    place, text = next(iter(errors.items()))
    lines = text.strip().splitlines() or [""]
    cause = next((line[1:].strip() for line in reversed(lines) if line.startswith("E ")), lines[-1])
    verb = "can't be used" if is_asv_config(place) else "does not import"
    return f"{place or WHOLE_PROJECT} {verb}: {cause[:200]}", text


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_LISTED]) + (f" and {len(names) - MOST_LISTED} more" if names[MOST_LISTED:] else "")


def dev_scope(harness: Harness, side: Side) -> Scope:
    """The user's selection, or else what pytest collects together with the `benchmarks` setting."""
    selected, prefix = harness.selection.paths, harness.project.prefix
    if not selected:
        return Scope(more_paths=_configured_benchmarks(harness, side))
    by_id = any("::" in path for path in selected)
    files = [path.partition("::")[0] for path in selected]
    more = [path for path in _configured_benchmarks(harness, side) if any(is_within(path, each) for each in files)]
    return Scope(files, more, only=[path.removeprefix(prefix) for path in selected] if by_id else None)


def require_named_tests(harness: Harness, tests: list[Test]) -> None:
    """Workers collect whole files, so pytest does not notice a mistyped id."""
    for path in (each for each in harness.selection.paths if "::" in each):
        name = path.removeprefix(harness.project.prefix)
        if not any(test.id == name or test.id.startswith((f"{name}::", f"{name}[")) for test in tests):
            raise UsageError(f"{path} names no test on either side, or only one that is skipped or deselected.")


def holdout_scope(harness: Harness, side: Side, tests: Iterable[Test]) -> Scope | None:
    """None if there is no hold-out. `tests` are those that the dev scope found."""
    dev = dev_scope(harness, side)
    paths = [test.path for test in tests if test.holdout]
    for folder in (harness.project.prefix + name for name in HOLDOUT_FOLDERS):
        if (side.top / folder).is_dir():
            for selected in ["."] if dev.paths is None else dev.paths:
                paths += [folder] if is_within(folder, selected) else [selected] if is_within(selected, folder) else []
    return Scope(list(dict.fromkeys(paths)), only=dev.only, holdout=True) if paths else None


def is_within(path: str, folder: str) -> bool:
    return folder == "." or Path(path).is_relative_to(folder)


def _configured_benchmarks(harness: Harness, side: Side) -> list[str]:
    """Named one by one, since pytest takes any file that it is given, whatever its name."""
    found, asv_modules = [], asv_suites(harness.project, side.version).modules
    for pattern in harness.settings.benchmarks:
        named = [
            path for path in side.files if path.endswith(".py") and matches(path, harness.project.prefix + pattern)
        ]
        # The base's setting may name what the change has moved.
        if not named and pattern in harness.project.settings.benchmarks and not any(harness.project.root.glob(pattern)):
            raise UsageError(f"The `benchmarks` setting names {pattern!r}, where there is no Python file.")
        # Importing a script that holds no test would run it.
        found += [
            path
            for path in named
            if (side.top / path).is_file()
            and (path in asv_modules or _TEST_SIGN.search((side.top / path).read_bytes()))
        ]
    return found
