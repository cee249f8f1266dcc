"""What a node may not change: anything that judges it."""

import ast
import configparser
import posixpath
import sys
from collections.abc import Iterable, Sequence

from ..errors import UsageError
from ..settings import TABLE, Settings, parse_toml
from ..worker.kinds import HOLDOUT_MARKER
from .asv_suites import asv_suites
from .layout import TestFiles, import_roots, importable_names, is_asv_config, is_test_module, matches
from .project import PYTEST_CONFIG_FILES, Project
from .versions import Difference, differences, is_bookkeeping, list_files, read_entry

_START_UP_HOOKS = ("sitecustomize", "usercustomize")
_CALLED_BY_PYTEST = ("pytest_", "pytestmark", "setup", "teardown", "setUp", "tearDown", "__")
_JUDGING_MODULES = ("pytest", "_pytest", "pluggy", "pytest_benchmark", "pytest_arbor", "memray")


def describe_protected(settings: Settings) -> str:
    more = f", or {', '.join(settings.protected)}" if settings.protected else ""
    return (
        "Do not edit or remove tests, benchmarks, their data, the hold-out, pytest's or pytest-arbor's settings, "
        f"the tree or its patches{more}. Do not add a conftest.py, a pytest plugin, a benchmark or a start-up hook. "
        "New plain unit tests are welcome."
    )


def in_holdout(path: str) -> bool:
    return "validation_harness" in path.split("/")


def own_test_modules(project: Project, version: str, paths: Sequence[str]) -> list[str]:
    """Those of the paths in which a node may have added tests."""
    named = [path for path in paths if is_test_module(path) and not in_holdout(path)]
    return list(filter(_tests_by_name(project, version).surely_holds, named)) if named else []


def foresee_offence(project: Project, base: str, version: str) -> str | None:
    """What the judge is sure to refuse, as far as that shows without collecting the tests."""
    changes = differences(project.top, base, version)
    roots = import_roots(list_files(project.top, version), project.prefix, project.settings)
    if offence := find_offence(project, changes, _tests_by_name(project, base), roots):
        return offence
    tests = own_test_modules(project, base, [each.path for each in changes])
    for path, old, new in (each for each in changes if each.path in tests):
        if _judging_tests(read_entry(project.top, new)) - _judging_tests(read_entry(project.top, old)):
            return f"adds a benchmark or a hold-out test in {path}"
    return None


def _tests_by_name(project: Project, version: str) -> TestFiles:
    asv = asv_suites(project, version).folders
    return TestFiles(list_files(project.top, version), (), project.prefix, project.settings.benchmarks, asv)


def _judging_tests(source: bytes) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError, ValueError:
        return set()
    return {
        node.name
        for node in nodes
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test")
        if {"benchmark", "arbor"} & {each.arg for each in node.args.args}
        or any(HOLDOUT_MARKER in ast.unparse(each) for each in node.decorator_list)
    }


def find_offence(project: Project, changes: Iterable[Difference], tests: TestFiles, roots: list[str]) -> str | None:
    """What the change does that it may not, as the end of a sentence that starts with "It"."""
    for change in changes:
        if offence := _offence(project, change, tests, roots):
            return offence
    return None


def _offence(project: Project, change: Difference, tests: TestFiles, roots: list[str]) -> str | None:
    path, name = change.path, posixpath.basename(change.path)
    verb = "adds" if change.old is None else "removes" if change.new is None else "edits"
    settings = project.settings
    if is_bookkeeping(project, path):
        return f"{verb} {path}, which belongs to the tree"
    if any(matches(path, project.prefix + pattern) for pattern in settings.protected):
        return f"{verb} {path}, which the `protected` setting names"
    if name == "conftest.py":
        return f"{verb} {path}, a conftest that could change how tests run"
    if is_asv_config(path):
        return f"{verb} {path}, which says where the benchmarks are"
    if name.endswith(".pth") or any(hook in path.removesuffix(".py").split("/") for hook in _START_UP_HOOKS):
        return f"{verb} {path}, a start-up hook"
    if name == "entry_points.txt" or name.endswith(".pyc"):
        return f"{verb} {path}, which could load a plugin or code that nobody can review"
    if name in PYTEST_CONFIG_FILES:
        old, new = (_judging_settings(name, read_entry(project.top, entry)) for entry in (change.old, change.new))
        return (
            f"{verb} pytest's or pytest-arbor's settings or plugins in {path}"
            if old != new or "pytest" in name
            else None
        )
    if name == "setup.py":
        before, after = (read_entry(project.top, entry).count(b"pytest11") for entry in (change.old, change.new))
        if before != after:
            return f"{verb} pytest's plugins in {path}"
    if change.old is None:
        for module in importable_names([path], roots) & {*_JUDGING_MODULES, *sys.stdlib_module_names}:
            return f"adds {path}, which would stand in for the module {module}"
    if path in tests and not _only_adds_tests(project, change):
        if in_holdout(path):
            return f"{verb} a file of the hold-out"
        return f"{verb} {path}, which is a test, a benchmark or their data"
    return None


def _judging_settings(name: str, content: bytes) -> object:
    try:
        if name.endswith(".toml"):
            document = parse_toml(content, name)
            tools = document.get("tool", {})
            plugins = document.get("project", {}).get("entry-points", {}).get("pytest11")
            return tools.get("pytest"), tools.get(TABLE), plugins, tools.get("poetry", {}).get("plugins")
        parser = configparser.RawConfigParser(strict=False)
        parser.read_string(content.decode("utf-8-sig"))
        return {each: dict(parser[each]) for each in parser.sections() if "pytest" in each or "entry_points" in each}
    except UsageError, configparser.Error, UnicodeDecodeError, AttributeError:
        return content


def _only_adds_tests(project: Project, change: Difference) -> bool:
    """A new test module, or new test functions, their helpers and their imports in an old one."""
    if change.new is None or in_holdout(change.path):
        return False
    new_text = read_entry(project.top, change.new)
    if not is_test_module(change.path):
        return change.old is None and change.path.endswith("/__init__.py") and not new_text.strip()
    if change.old is None:
        return b"pytest_plugins" not in new_text
    try:
        old, new = ast.parse(read_entry(project.top, change.old)), ast.parse(new_text)
    except SyntaxError, ValueError:
        return False
    taken = {name for node in ast.walk(old) for name in _names(node)}
    expected = [ast.dump(statement) for statement in _one_name_each(old.body)]
    for statement in _one_name_each(new.body):
        if expected and ast.dump(statement) == expected[0]:
            del expected[0]
        elif not _is_harmless(statement) or taken.intersection(_names(statement)):
            return False
    return not expected and ast.dump(old) != ast.dump(new)


def _one_name_each(statements: list[ast.stmt]) -> Iterable[ast.stmt]:
    for statement in statements:
        if isinstance(statement, ast.ImportFrom):
            yield from (ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names)
        else:
            yield statement


def _names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [(alias.asname or alias.name).partition(".")[0] for alias in node.names]
    return [getattr(node, field) for field in ("id", "name", "arg") if isinstance(getattr(node, field, None), str)]


def _is_harmless(statement: ast.stmt) -> bool:
    """It does nothing until its own test runs."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return not any(name == "*" or name.startswith(_CALLED_BY_PYTEST) for name in _names(statement))
    evaluated: list[ast.AST]
    if isinstance(statement, ast.ClassDef) and statement.name.startswith("Test"):
        body = statement.body[ast.get_docstring(statement) is not None :]
        if statement.keywords or not all(map(_is_harmless, body)):
            return False
        evaluated = [*statement.bases]
    elif isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef) and not statement.name.startswith(
        _CALLED_BY_PYTEST
    ):
        evaluated = [statement.args, *filter(None, [statement.returns])]
    else:
        return False
    nodes = [node for part in (*statement.decorator_list, *evaluated) for node in ast.walk(part)]
    if any(isinstance(node, ast.NamedExpr) for node in nodes) or ast.Global in map(type, ast.walk(statement)):
        return False
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    return all(
        ast.unparse(each).startswith(("pytest.mark.", "pytest.param", "range("))
        for each in (*statement.decorator_list, *calls)
    )
