"""Makes a copy of the candidate tell when anything that a change touched is run or read.

An edited function sets a byte in a shared file, and any other file shows a read by its time of last access. Both work
at full speed, in threads and child processes, and the second in native code too.
"""

import ast
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .edited_functions import Key, edited_functions, functions_in, imports_differ

# A larger change is simply measured. So is a module that grows by so much that loading it might cost more.
MOST_FILES, MOST_GROWTH_BYTES = 500, 100_000
_DOCUMENTS = (".md", ".rst", ".adoc")
_WIRES = "_arbor_wires"
# Importing has read the file by now, so it is marked as unread again.
_PROLOGUE = """
def {name}():
    import mmap, os
    os.utime({path!r}, ns=(0, os.stat({path!r}).st_mtime_ns))
    with open({wires!r}, "r+b") as file:
        return mmap.mmap(file.fileno(), 0)
{name} = {name}()
"""


@dataclass(frozen=True)
class Edits:
    """What a change touches. Paths are relative to the top of a side."""

    # Modules in which only functions differ, if anything: the candidate's source, and those functions.
    modules: Mapping[str, tuple[bytes, Sequence[Key]]]
    # Any use of one of these reaches the change.
    files: frozenset[str]
    # One of the modules imports something else for its edited functions.
    changes_imports: bool

    @property
    def functions(self) -> list[str]:
        return [function_id(path, key) for path, (_, keys) in self.modules.items() for key in keys]


def function_id(path: str, key: Key) -> str:
    return f"{path}::{key[0]}"


def read_edits(base: Path, candidate: Path, paths: Sequence[str]) -> Edits | None:
    """None if tripwires could miss a use of the change."""
    if len(paths) > MOST_FILES or not _notes_reads(candidate.with_name(f"{candidate.name}-read")):
        return None
    modules, changes_imports = {}, False
    for path in paths:
        found = [each for each in (base / path, candidate / path) if os.path.lexists(each)]
        if not found or any(each.is_symlink() or each.is_dir() for each in found):
            return None
        if _differs_unread(path, [each.stat() for each in found]):
            return None
        if len(found) == 2 and path.endswith(".py"):
            old, new = (each.read_bytes() for each in found)
            if len(new) - len(old) < MOST_GROWTH_BYTES and (keys := _edited_functions(old, new)) is not None:
                modules[path] = new, keys
                changes_imports |= imports_differ(_parse(old), _parse(new))
    return Edits(modules, frozenset(paths).difference(modules), changes_imports)


def _differs_unread(path: str, found: Sequence[os.stat_result]) -> bool:
    """Native code or a child can learn whether a file exists, and its mode and size, and trip nothing.

    It has no cause to ask that of a module or a document, or the size of a tool's settings, such as `.github/ci.yml`.
    """
    is_data = not path.endswith((".py", *_DOCUMENTS))
    if len(found) == 1:
        return is_data
    old, new = found
    return old.st_mode != new.st_mode or (is_data and not path.startswith(".") and old.st_size != new.st_size)


def _edited_functions(old: bytes, new: bytes) -> list[Key] | None:
    try:
        ast.unparse(_parse(new))  # Laying the wires must not fail later.
        return edited_functions(_parse(old), _parse(new))
    except SyntaxError, ValueError, RecursionError:
        return None


def _parse(source: bytes) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)


def _notes_reads(trial: Path) -> bool:
    """A disk may be mounted so that it keeps no times of access."""
    trial.write_bytes(b"\n")
    _mark_unread(trial)
    trial.read_bytes()
    return bool(trial.stat().st_atime_ns)


def _mark_unread(path: Path) -> None:
    os.utime(path, ns=(0, path.stat().st_mtime_ns))


class Tripwires:
    """Lays them in a folder that serves no other purpose."""

    def __init__(self, top: Path, edits: Edits) -> None:
        self._functions = edits.functions
        self._files = {path: top / path for path in (*edits.modules, *edits.files)}
        self._tripped: set[str] = set()
        self._has_tripped = False
        self._wires = top.with_name(f"{top.name}-wires")
        self._wires.write_bytes(bytes(len(self._functions) + 1))
        for path, file in self._files.items():
            if path in edits.modules:
                file.write_bytes(self._wired(path, *edits.modules[path]))
            elif not file.exists():  # The change removed it, so an attempt to read it must show.
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(b"\n")
            for bytecode in (file.parent / "__pycache__").glob("*.pyc") if file.suffix == ".py" else ():
                if bytecode.name.startswith(f"{file.stem}."):
                    bytecode.unlink()
            _mark_unread(file)

    def take_tripped(self) -> frozenset[str]:
        """The functions that were called, and the files that were read, since the last taking."""
        self.has_ever_tripped()
        tripped, self._tripped = frozenset(self._tripped), set()
        return tripped

    def has_ever_tripped(self) -> bool:
        with self._wires.open("r+b") as wires:
            flags = wires.read()
            if any(flags):  # Clearing them at other times could wipe out a thread's only trip.
                wires.seek(0)
                wires.write(bytes(len(flags)))
        called = (name for name, flag in zip(self._functions, flags, strict=False) if flag)
        read = [path for path, file in self._files.items() if not file.exists() or file.stat().st_atime_ns]
        for file in filter(Path.exists, map(self._files.__getitem__, read)):
            _mark_unread(file)
        self._tripped.update(called, read)
        self._has_tripped |= bool(self._tripped)
        return self._has_tripped

    def _wired(self, path: str, source: bytes, keys: Sequence[Key]) -> bytes:
        module = _parse(source)
        functions = functions_in(module)
        for key in keys:
            wire = ast.parse(f"{_WIRES}[{self._functions.index(function_id(path, key))}] = 1")
            _insert_first(functions[key], wire.body)
        prologue = _PROLOGUE.format(name=_WIRES, path=str(self._files[path]), wires=str(self._wires))
        _insert_first(module, ast.parse(prologue).body)
        shebang = source.partition(b"\n")[0] + b"\n" if source.startswith(b"#!") else b""
        return shebang + ast.unparse(module).encode(errors="backslashreplace")


def _insert_first(node: ast.Module | ast.FunctionDef | ast.AsyncFunctionDef, statements: list[ast.stmt]) -> None:
    """After what Python wants at the very start."""
    futures = sum(isinstance(each, ast.ImportFrom) and each.module == "__future__" for each in node.body)
    place = futures + (ast.get_docstring(node) is not None)
    node.body[place:place] = statements
