"""The `[tool.pytest-arbor]` table of pyproject.toml."""

import difflib
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from .errors import UsageError
from .files import read_limited

TABLE = "pytest-arbor"
MAX_PYPROJECT_MIB = 4
_PATH_LISTS = ("benchmarks", "import_roots", "linked", "protected")

Fraction = Annotated[float, Meta(gt=0, lt=1)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Weight = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=1)]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    threshold: Fraction = 0.01
    fail_over: Fraction | None = None
    budget: Positive | None = None
    long_run: Positive = 0.5
    startup_ms: Positive = 100.0
    startup_mb: Positive = 10.0
    timeout: Positive = 300.0
    memory_limit_mb: Positive | None = None
    build: str | None = None
    install: str | None = None
    benchmarks: tuple[str, ...] = ()
    import_roots: tuple[str, ...] = ()
    linked: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    guard_primary: Weight = 0.05
    guard_secondary: Weight = 0.0
    guard_memory_mb: Weight = 0.0
    guard_startup_ms: Positive = 50.0
    guard_startup_mb: Positive = 1.048576
    exploration: Weight = 0.5
    depth_penalty: Weight = 0.05
    stale_after: Count = 3
    prune_worse_than: Positive = 0.5
    plateau_gain: Fraction = 0.01
    plateau_generations: Count = 2
    patience: Count = 10


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    close = difflib.get_close_matches(word, list(known), n=1, cutoff=cutoff)
    return f" Did you mean {close[0]!r}?" if close else ""


def parse_toml(content: bytes, place: str) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UsageError(f"{place} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
    except RecursionError:
        raise UsageError(f"{place} is nested too deeply.") from None
    except ValueError as error:
        if marker := re.search(rb"^<{7}", content, re.MULTILINE):
            line = content.count(b"\n", 0, marker.start()) + 1
            raise UsageError(f"{place}: line {line} holds a merge conflict marker. Resolve the conflict.") from None
        raise UsageError(f"{place} is not valid TOML: {error}.") from None


def parse_settings(content: bytes, place: str) -> Settings:
    document = parse_toml(content, place)
    if TABLE in document:
        raise UsageError(f"{place}: [{TABLE}] should be spelt [tool.{TABLE}].")
    tools = document.get("tool", {})
    if not isinstance(tools, dict):
        raise UsageError(f"{place}: `tool` must be a table.")
    for name in tools:
        if name != TABLE and difflib.get_close_matches(name.lower(), [TABLE], cutoff=0.88):
            raise UsageError(f"{place}: [tool.{name}] should be spelt [tool.{TABLE}].")
    table = tools.get(TABLE, {})
    place = f"{place}, [tool.{TABLE}]"
    if not isinstance(table, dict):
        raise UsageError(f"{place} must be a table.")
    for key in table.keys() - set(Settings.__struct_fields__):
        raise UsageError(f"{place}: unknown setting {key!r}.{suggestion(key, Settings.__struct_fields__)}")
    for key in _PATH_LISTS:
        if isinstance(table.get(key), str):
            table[key] = [table[key]]
    try:
        settings = msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        hint = " It is a fraction: 0.01 means 1%." if re.search("threshold|fail_over", str(error)) else ""
        raise UsageError(f"{place}: {error}.{hint}") from None
    # A path that can match nothing would protect nothing, and nobody would know.
    paths = {key: tuple(path.replace("\\", "/") for path in getattr(settings, key)) for key in _PATH_LISTS}
    for path in (path for each in paths.values() for path in each):
        if PureWindowsPath(path).anchor:
            raise UsageError(f"{place}: {path!r} must be relative to the folder of pyproject.toml.")
    return msgspec.structs.replace(settings, **paths)


def load_settings(project_root: Path) -> Settings:
    path = project_root / "pyproject.toml"
    return parse_settings(read_limited(path, MAX_PYPROJECT_MIB), str(path)) if path.exists() else Settings()
