"""Refuses a verdict where a benchmark reaches for code or data that its side does not give it."""

import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from ..errors import NothingMeasured
from ..worker.messages import Observed
from ..workspace.ignored import MAX_IGNORED_BYTES, MAX_IGNORED_FILES
from ..workspace.layout import folders_above, importable_names
from ..workspace.project import Project
from ..workspace.sides import Side
from .dependencies import refuse_unmeasured_pins
from .provenance import as_modules, changed_paths

_PYTHON = re.compile(r"\bpython[\d.]*(\.exe)?[\"']?(\s|$)")
_ISOLATED_PYTHON = re.compile(_PYTHON.pattern + r"(-[^cm\s]+\s+)*-[^cmWX\s]*[IE]")
_FIND_ANY = "import importlib.util, sys; print(any(map(importlib.util.find_spec, sys.argv[1:])))"


def refuse_outside_use(project: Project, sides: Sequence[Side], observations: list[tuple[str, Observed]]) -> None:
    """`sides` are the base and the candidate. Each observation comes with its benchmark's id."""
    _refuse_missing_data(sides[-1], observations)
    _refuse_stray_children(project, sides, observations)
    refuse_unmeasured_pins(sides)


def _refuse_missing_data(side: Side, observations: list[tuple[str, Observed]]) -> None:
    for _, seen in observations if side.too_large else ():
        for path in (*seen.listed, *(path for path, _ in seen.data_files)):
            for place in side.too_large.intersection((path, *folders_above(path))):
                raise NothingMeasured(
                    f"There is no verdict: the benchmarks read {place}, which git ignores and which is too large to "
                    f"copy (over {MAX_IGNORED_FILES:,} files or {MAX_IGNORED_BYTES >> 20} MiB). Name it in the "
                    "`linked` setting, and both sides use it where it is."
                )


def _refuse_stray_children(project: Project, sides: Sequence[Side], observations: list[tuple[str, Observed]]) -> None:
    """A Python that is started without our PYTHONPATH imports the installed project on both sides.

    Nor can we see which dependencies it imports.
    """
    astray = [
        (name, command)
        for name, seen in observations
        for command, is_led in seen.commands
        if _ISOLATED_PYTHON.search(command) or (not is_led and _starts_python(command))
    ]
    if not astray or sides[0].version == sides[-1].version:
        return
    if _is_installed(project, sides):
        danger = "would import the installed project on both sides"
    elif pinned := [pin.name for side in sides for pin in side.changed_pins]:
        danger = f"may import {min(pinned)}, whose pin changed"
    else:
        return
    raise NothingMeasured(
        f"There is no verdict: {astray[0][0]} starts `{astray[0][1][:200]}`, which {danger}. "
        "Pass PYTHONPATH on to it, as with env={**os.environ, ...}, and use no -I or -E."
    )


def _starts_python(command: str) -> bool:
    scripts = (Path(sysconfig.get_path("scripts"), os.path.basename(word)) for word in command.split())
    return bool(_PYTHON.search(command)) or any(map(_is_python_script, scripts))


def _is_python_script(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(1000)
    except OSError:
        return False
    return start.startswith(b"#!") and b"python" in start


def _is_installed(project: Project, sides: Sequence[Side]) -> bool:
    changed = as_modules(changed_paths(project, [side.version for side in sides]), set(sides[-1].files))
    names = importable_names(sides[0].files, sides[0].import_roots) | {name.partition(".")[0] for name in changed}
    names = {name for name in names - sys.stdlib_module_names if name.isidentifier()} - {"__main__"}
    search = subprocess.run([sys.executable, "-E", "-c", _FIND_ANY, *names], cwd=sys.prefix, capture_output=True)
    return search.stdout.strip() != b"False"
