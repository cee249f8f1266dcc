"""Which files of a project are tests, and which folders it is imported from."""

import fnmatch
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from ..settings import Settings

_TEST_FOLDER = re.compile(r"(\w+_)?(tests?|testing|bench|benches|benchmarks?)|perf|validation_harness")
_TEST_MODULE = re.compile(r"(tests?_.*|.*_tests?|tests|conftest)\.py")
_BENCHMARK_MODULE = re.compile(r"(bench(mark)?s?_.*|.*_bench(mark)?s?)\.py")
_NEVER_SOURCE = ("tests", "validation_harness")
_SOURCE_FOLDERS = ("src", "lib", "python", "source")
_NOT_SHIPPED = re.compile(r"(^|/)(docs?|examples?|samples?|_?vendor(ed)?|third_?party|templates?|fixtures)/")
_NATIVE_SOURCE = re.compile(
    r"\.(c|cc|cpp|cxx|h|hh|hpp|pyx|pxd|pxi|rs|f|f90|cu|zig|go|i)$|(^|/)(meson\.build|CMakeLists\.txt|Cargo\.(toml|lock))$"
)
_NATIVE_FILE = re.compile(r"\.(so(\.\d+)*|pyd|dylib|dll)$")
_TEMPLATE = re.compile(r"\.(proto|fbs|capnp|thrift|g4|peg|asdl|ui|xsd)$|\.py\.\w+$")


def is_test_module(path: str) -> bool:
    return bool(_TEST_MODULE.fullmatch(posixpath.basename(path)))


def is_asv_config(path: str) -> bool:
    return posixpath.basename(path) in ("asv.conf.json", "asv.conf.jsonc")


def is_native_source(path: str) -> bool:
    return bool(_NATIVE_SOURCE.search(path))


def is_native_file(path: Path) -> bool:
    return bool(_NATIVE_FILE.search(path.name)) and path.is_file() and not path.is_symlink()


def is_not_shipped(path: str) -> bool:
    """Whether it belongs to documentation, examples, vendored code or the like."""
    return bool(_NOT_SHIPPED.search(path))


def is_template(path: str) -> bool:
    """Whether Python modules are usually generated from such a file."""
    return bool(_TEMPLATE.search(path))


def folders_above(path: str) -> Iterable[str]:
    """Nearest first, without the top."""
    while path := posixpath.dirname(path):
        yield path


def matches(path: str, pattern: str) -> bool:
    """Whether `pattern`, a glob, names the path or a folder above it."""
    pattern = posixpath.normpath(pattern)
    return any(fnmatch.fnmatchcase(each, pattern) or each == pattern for each in (path, *folders_above(path)))


def _is_library_module(path: str, paths: set[str]) -> bool:
    """A module of a package that holds its tests inline."""
    return (
        f"{posixpath.dirname(path)}/__init__.py" in paths
        and not _BENCHMARK_MODULE.fullmatch(posixpath.basename(path))
        and not any(_TEST_FOLDER.fullmatch(part) for part in path.split("/")[:-1])
    )


class TestFiles:
    """The code that judges, as against the code that is judged.

    Taking source for a test would lay one side's code over the other's. So a folder counts only if it
    has a test-like name and is the nearest such folder to a test, whatever `testpaths` says, or if it is
    `declared` in the `benchmarks` setting, or holds one of the `asv` suites.
    """

    __test__ = False

    def __init__(
        self,
        paths: Iterable[str],
        collected: Iterable[str],
        prefix: str,
        declared: Iterable[str] = (),
        asv: Iterable[str] = (),
    ) -> None:
        paths = set(paths)
        self._paths = paths
        self._collected = {path for path in collected if is_test_module(path) or not _is_library_module(path, paths)}
        named = {
            path for path in paths if is_test_module(path) or _BENCHMARK_MODULE.fullmatch(posixpath.basename(path))
        }
        self._folders = _test_folders(self._collected | named, prefix)
        self._sure_folders = _test_folders(filter(self._is_surely_a_test, self._collected | named), prefix)
        # The base's hold-out must count before it has been collected.
        self._sure_folders |= {each for each in self._folders if posixpath.basename(each) in _NEVER_SOURCE}
        declared = (posixpath.normpath(prefix + each) for each in declared)
        for folder in (*asv, *(each for each in declared if not _may_be_source(each, paths, prefix))):
            self._folders.add(folder)
            self._sure_folders.add(folder)

    def __contains__(self, path: str) -> bool:
        return path in self._collected or is_test_module(path) or not self._folders.isdisjoint(folders_above(path))

    def surely_holds(self, path: str) -> bool:
        """Leaves out source that only has a test's name, such as `stats/t_test.py` or `load_bench/run_bench.py`."""
        return self._is_surely_a_test(path) or not self._sure_folders.isdisjoint(folders_above(path))

    def _is_surely_a_test(self, path: str) -> bool:
        name = posixpath.basename(path)
        return (
            path in self._collected
            or name == "conftest.py"
            or is_asv_config(path)
            or (name.startswith("test_") and is_test_module(path) and not _is_library_module(path, self._paths))
        )


def _may_be_source(folder: str, paths: set[str], prefix: str) -> bool:
    is_package = f"{folder}/__init__.py" in paths
    return is_package or prefix.startswith(f"{folder}/") or posixpath.basename(folder) in _SOURCE_FOLDERS


def _test_folders(modules: Iterable[str], prefix: str) -> set[str]:
    folders: set[str] = set()
    for path in modules:
        named = [
            folder
            for folder in folders_above(path)
            if _TEST_FOLDER.fullmatch(posixpath.basename(folder)) and not prefix.startswith(f"{folder}/")
        ]
        folders.update(named[:1], (folder for folder in named if posixpath.basename(folder) == "tests"))
    return folders


def import_roots(paths: Iterable[str], prefix: str, settings: Settings) -> list[str]:
    """Folders of the repository that hold top-level packages, most likely first."""
    paths = set(paths)
    with_python = {folder for path in paths if path.endswith(".py") for folder in folders_above(path)}
    others = sorted(
        posixpath.dirname(path)
        for path in paths
        if posixpath.basename(path) in ("pyproject.toml", "setup.py")
        and not is_not_shipped(path)
        and not any(_TEST_FOLDER.fullmatch(part) for part in path.split("/")[:-1])
    )
    roots = [posixpath.normpath(prefix + root) for root in settings.import_roots]
    for project in (prefix.rstrip("/"), *others):
        sources = (posixpath.join(project, name) for name in _SOURCE_FOLDERS)
        roots += [folder for folder in sources if folder in with_python and f"{folder}/__init__.py" not in paths]
        roots.append(project or ".")
    return list(dict.fromkeys(roots))


def importable_names(paths: Iterable[str], roots: Iterable[str]) -> set[str]:
    """The top-level modules and regular packages that these roots offer."""
    roots = set(roots)
    modules = (path.removesuffix("/__init__.py").removesuffix(".py") for path in paths if path.endswith(".py"))
    return {name for folder, _, name in (path.rpartition("/") for path in modules) if (folder or ".") in roots}
