"""What a project's files ask of its dependencies: requirements, constraints, project metadata and lock files."""

import ast
import configparser
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from ..errors import UsageError
from ..settings import parse_toml
from .layout import is_not_shipped

_INCLUDE = re.compile(r"^\s*(?:-r|-c|--requirement|--constraint)[=\s]*(\S+)", re.M)
_COMMENT_OR_OPTIONS = re.compile(r"(^|\s)#.*|\s--[a-z].*")
# A line may name its distribution only inside an address: after `egg=`, or as an archive's or a repository's name.
_NAME_IN_ADDRESS = re.compile(r"[#&]egg=([\w.-]+)|/([\w.-]+?)-\d[^/]*\.(?:whl|tar\.gz|zip)|/([\w-]+)(?:\.git)?@[^@]*$")
_CONDA_LINE = re.compile(r"^\s*-\s*[\"']?(?:[\w-]+::)?([^\n\"']+)", re.M)
# `=1.2`, `=1.2.*` or `=1.2=build`.
_CONDA_VERSION = re.compile(r"(?<=\w)=(\d[\w.]*?)(\.\*)?(=\S+)?(\s|$)")
# The keys by which a lock file says that a package is a folder of the project itself.
_OWN_SOURCES = {"editable", "virtual", "directory"}


@dataclass(frozen=True)
class Pin:
    """One demand on a distribution. How and where it is written makes no difference."""

    name: str
    versions: SpecifierSet = field(default_factory=SpecifierSet)
    # Whatever else decides what is installed: extras, an address, a commit, or versions in a tool's own notation.
    rest: str = ""
    file: str = field(default="", compare=False)


def differing_pins(old: Path, new: Path, paths: Iterable[str], prefix: str) -> tuple[set[Pin], set[Pin]]:
    """Each folder's pins of the distributions on which they differ. `paths` are the files of both."""
    before: set[Pin] = set()
    after: set[Pin] = set()
    for path in sorted(paths):
        read = next((reader for pattern, reader in _READERS.items() if pattern.search(path)), None)
        if read and not is_not_shipped(path.removeprefix(prefix)):
            texts = _text_of(old / path), _text_of(new / path)
            if texts[0] != texts[1]:
                before |= _pins_in(path, texts[0], read)
                after |= _pins_in(path, texts[1], read)
    names = {pin.name for pin in before ^ after}
    return {pin for pin in before if pin.name in names}, {pin for pin in after if pin.name in names}


def _text_of(path: Path, including: frozenset[Path] = frozenset()) -> str:
    """With the files that it includes."""
    if not path.is_file() or path.resolve() in including:
        return ""
    content = path.read_bytes()
    text = content.decode(json.detect_encoding(content), errors="replace")  # PowerShell's `>` writes UTF-16.
    included = (_text_of(path.parent / name, including | {path.resolve()}) for name in _INCLUDE.findall(text))
    return "\n".join((*text.splitlines(), *included))


def _pins_in(path: str, text: str, read: Callable[[str], Iterable[Pin]]) -> set[Pin]:
    try:
        return {replace(pin, name=canonicalize_name(pin.name), file=path) for pin in read(text)}
    except UsageError, ValueError, SyntaxError, configparser.Error, AttributeError, LookupError, TypeError:
        return set()  # No installer can read it either, so every pin of the other version counts as changed.


def _requirements(lines: Iterable[object]) -> Iterator[Pin]:
    for line in (_COMMENT_OR_OPTIONS.sub("", each).strip() for each in lines if isinstance(each, str)):
        try:
            wanted = Requirement(line)
        except InvalidRequirement:
            if found := _NAME_IN_ADDRESS.search(line):
                yield Pin("".join(found.groups("")), rest=line)
        else:
            if _applies(str(wanted.marker or "")):
                yield Pin(wanted.name, wanted.specifier, " ".join((*sorted(wanted.extras), wanted.url or "")).strip())


def _requirements_file(text: str) -> Iterator[Pin]:
    return _requirements(text.replace("\\\n", " ").splitlines())


def _table(entries: Mapping[str, Any]) -> Iterator[Pin]:
    """Poetry's, Pipenv's and uv's way: each name has its versions, or a table of details, or a list of those."""
    for name, entry in entries.items():
        for details in entry if isinstance(entry, list) else [entry]:
            details = {"version": details} if isinstance(details, str) else details
            rest = {key: details[key] for key in sorted(details) if key not in ("version", "hashes", "index")}
            if _applies(rest.pop("markers", None)):
                yield _pin(name, details.get("version", ""), rest)


def _pin(name: str, versions: str, rest: object = None) -> Pin:
    described = json.dumps(rest, sort_keys=True, default=str) if rest else ""
    versions = versions.replace(" ", "").removeprefix("*")
    try:
        return Pin(name, SpecifierSet(f"=={versions}" if versions[:1].isdigit() else versions), described)
    except InvalidSpecifier:
        return Pin(name, rest=versions + described)


def _applies(marker: object) -> bool:
    """Yes, unless it is sure to be for another platform or Python. Any extra or group may be installed."""
    try:
        return not isinstance(marker, str) or "extra" in marker or "_groups" in marker or Marker(marker).evaluate()
    except ValueError, KeyError:
        return True


def _pyproject(text: str) -> Iterator[Pin]:
    document = parse_toml(text.encode(), "pyproject.toml")
    project, tools = document.get("project", {}), document.get("tool", {})
    uv, poetry = tools.get("uv", {}), tools.get("poetry", {})
    lists = (
        project.get("dependencies", []),
        *project.get("optional-dependencies", {}).values(),
        *document.get("dependency-groups", {}).values(),
        *tools.get("pdm", {}).get("dev-dependencies", {}).values(),
        *(uv.get(f"{kind}-dependencies", []) for kind in ("dev", "constraint", "override")),
        *(each.get("dependencies", []) for each in tools.get("hatch", {}).get("envs", {}).values()),
    )
    tables = (
        uv.get("sources", {}),
        poetry.get("dev-dependencies", {}),
        *(group.get("dependencies", {}) for group in (poetry, *poetry.get("group", {}).values())),
    )
    yield from _requirements(line for each in lists for line in each)
    yield from (pin for each in tables for pin in _table(each))


def _lock_file(text: str) -> Iterator[Pin]:
    """Of uv, Poetry and PDM, and the standard pylock.toml."""
    document = parse_toml(text.encode(), "the lock file")
    for package in (*document.get("package", []), *document.get("packages", [])):
        source = package.get("source", {})
        markers = package.get("resolution-markers") or [package.get("marker", package.get("markers"))]
        if _OWN_SOURCES.isdisjoint((*package, *source, source.get("type"))) and any(map(_applies, markers)):
            origins = [each.get(key) for each in (package, source) for key in ("git", "vcs", "archive", "path")]
            origins += [package.get("revision"), source.get("resolved_reference")]
            yield _pin(package["name"], package.get("version", ""), list(filter(None, origins)))


def _pipfile(text: str) -> Iterator[Pin]:
    document = parse_toml(text.encode(), "Pipfile")
    return (pin for section in ("packages", "dev-packages") for pin in _table(document.get(section, {})))


def _pipfile_lock(text: str) -> Iterator[Pin]:
    return (pin for section, entries in json.loads(text).items() if section != "_meta" for pin in _table(entries))


def _setup_cfg(text: str) -> Iterator[Pin]:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_dict({"options": {}, "options.extras_require": {}})
    parser.read_string(text)
    values = (parser["options"].get("install_requires", ""), *parser["options.extras_require"].values())
    return _requirements_file("\n".join(values))


def _setup_py(text: str) -> Iterator[Pin]:
    """It is never run. A bare name counts in an argument such as `install_requires`, and one with versions anywhere."""

    def pins_under(top: ast.AST) -> Iterator[Pin]:
        constants = (node.value for node in ast.walk(top) if isinstance(node, ast.Constant))
        return _requirements_file("\n".join(each for each in constants if isinstance(each, str)))

    tree = ast.parse(text)
    yield from (pin for pin in pins_under(tree) if pin.versions)
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg in ("install_requires", "extras_require"):
            yield from pins_under(node)


def _conda_environment(text: str) -> Iterator[Pin]:
    return _requirements(_CONDA_VERSION.sub(r"==\1.* ", line) for line in _CONDA_LINE.findall(text))


_READERS: dict[re.Pattern[str], Callable[[str], Iterable[Pin]]] = {
    re.compile(rf"(^|/)({names})$"): reader
    for names, reader in {
        r"[^/]*(requirements|constraints)[^/]*(/[^/]+)?\.(txt|in|lock|pip)": _requirements_file,
        r"pyproject\.toml": _pyproject,
        r"(uv|poetry|pdm)\.lock|pylock(\.[^./]+)?\.toml": _lock_file,
        r"Pipfile": _pipfile,
        r"Pipfile\.lock": _pipfile_lock,
        r"setup\.cfg": _setup_cfg,
        r"setup\.py": _setup_py,
        r"environment[^/]*\.ya?ml": _conda_environment,
    }.items()
}
