"""Finds the asv suites of a version, through their configuration files."""

import functools
import posixpath
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import json5
import msgspec

from .layout import folders_above, is_asv_config, is_not_shipped
from .project import Project
from .versions import list_files, read_entry

# json5 reads about 100 kB a second, and asv's own template has 8.
MAX_CONFIG_BYTES = 200_000


class _Config(msgspec.Struct):
    project: str = ""
    benchmark_dir: str = "benchmarks"


@dataclass(frozen=True)
class AsvSuites:
    """Paths are relative to the repository's top."""

    folders: list[str] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    # For each configuration file that leads to no suite, why.
    problems: dict[str, str] = field(default_factory=dict)


def asv_suites(project: Project, version: str) -> AsvSuites:
    return _find(project.top, project.prefix, version)


@functools.lru_cache(maxsize=64)
def _find(repository: Path, prefix: str, version: str) -> AsvSuites:
    files, found = list_files(repository, version), AsvSuites()
    for path in filter(is_asv_config, files):
        if path.startswith(prefix) and not is_not_shipped(path.removeprefix(prefix)):
            try:
                found.folders.append(_folder_of(path, read_entry(repository, files[path]), files, prefix))
            except (ValueError, RecursionError, msgspec.ValidationError) as error:
                found.problems[path] = str(error).replace("<string>:", "line ")
    found.modules.extend(path for folder in found.folders for path in files if _is_module_of(folder, path, files))
    return found


def _folder_of(path: str, content: bytes, files: Collection[str], prefix: str) -> str:
    if len(content) > MAX_CONFIG_BYTES:
        raise ValueError(f"it has more than {MAX_CONFIG_BYTES:,} bytes.")
    config = msgspec.convert(json5.loads(content.decode("utf-8-sig")), _Config)
    folder = posixpath.normpath(posixpath.join(posixpath.dirname(path), config.benchmark_dir))
    if not folder.startswith(prefix) or f"{folder}/__init__.py" not in files:
        raise ValueError(f"its `benchmark_dir` is {folder}, and the project has no {folder}/__init__.py.")
    # Both sides take the suite from one version, which would hide every change to the library.
    if posixpath.basename(folder).lower() == config.project.lower().replace("-", "_"):
        raise ValueError(f"its `benchmark_dir` is {folder}, the project's own package. Give the suite its own folder.")
    return folder


def _is_module_of(folder: str, path: str, files: Collection[str]) -> bool:
    """asv imports the package and those within it. Any other file may be a script."""
    if not (path.startswith(f"{folder}/") and path.endswith(".py")):
        return False
    name = posixpath.basename(path).removesuffix(".py")
    packages = (each for each in folders_above(path) if each.startswith(folder))
    return name != "conftest" and "." not in name and all(f"{each}/__init__.py" in files for each in packages)
