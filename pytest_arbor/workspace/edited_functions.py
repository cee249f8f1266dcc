"""Tells an edit that acts only when a function is called from one that acts on import. Pure."""

import ast
import copy
from collections import Counter
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
# A function's name within its classes, and its place among those of that name.
Key = tuple[str, int]


def functions_in(module: ast.Module) -> dict[Key, Function]:
    """Functions and methods. One that lies inside another counts as a part of it."""

    def walk(node: ast.AST, prefix: str) -> Iterator[tuple[str, Function]]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, Function):
                yield prefix + child.name, child
            elif not isinstance(child, ast.expr):
                yield from walk(child, f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix)

    found, seen = {}, Counter[str]()
    for name, function in walk(module, ""):
        found[name, seen[name]] = function
        seen[name] += 1
    return found


def edited_functions(old: ast.Module, new: ast.Module) -> list[Key] | None:
    """Those that are new or differ. None if anything else does, apart from comments and layout."""
    before, after = ({key: ast.dump(each) for key, each in functions_in(tree).items()} for tree in (old, new))
    edited = [key for key in after if after[key] != before.get(key)]
    return edited if _as_imported(old, new, edited) == _as_imported(new, old, edited) else None


def imports_differ(old: ast.Module, new: ast.Module) -> bool:
    return [*map(ast.dump, _imports(old))] != [*map(ast.dump, _imports(new))]


def _as_imported(module: ast.Module, other: ast.Module, edited: list[Key]) -> str:
    """All of the module that can act while no edited function is called."""
    module, others = copy.deepcopy(module), functions_in(other)
    functions = {key: each for key, each in functions_in(module).items() if key in edited}
    used_by_edits = {name for each in functions.values() for name in _names(each)}
    helpers = [each for key, each in functions.items() if key not in others and _is_plain_helper(each, key[0])]
    for function in functions.values():
        _hollow_out(function)
    # A name that only this version binds, and only edited functions use, is a part of their edit.
    used_by_edits -= _names(module) | {_bound_name(alias) for each in _imports(other) for alias in each.names}
    for statement in _imports(module):
        statement.names = [alias for alias in statement.names if _bound_name(alias) not in used_by_edits]
    dropped = {*helpers, *(each for each in _imports(module) if not each.names)}
    for node in ast.walk(module):
        if isinstance(node, ast.Module | ast.ClassDef):
            node.body = [each for each in node.body if each not in dropped]
    return ast.dump(module)


def _hollow_out(function: Function) -> None:
    """Leaves what a `def` works out, and what can be read from the function without calling it."""
    is_generator = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(function))
    function.body = [ast.Expr(ast.Constant((ast.get_docstring(function), is_generator)))]  # type: ignore[arg-type]
    if _is_plain(function):
        function.args, function.returns = ast.arguments([], [], None, [], [], None, []), None


def _is_plain(function: Function) -> bool:
    """Defining it costs nothing, and hands it to no decorator that might read its signature."""
    signature = (node for part in (function.args, function.returns) if part for node in ast.walk(part))
    computes = any(isinstance(each, ast.Call | ast.comprehension | ast.Mult | ast.Pow) for each in signature)
    return not (function.decorator_list or computes)


def _is_plain_helper(function: Function, name: str) -> bool:
    """A public or special method can change what a class does just by being there."""
    is_private = function.name.startswith("_") and not function.name.endswith("_")
    return _is_plain(function) and (is_private or ("." not in name and not name.startswith("__")))


def _imports(module: ast.Module) -> list[ast.Import | ast.ImportFrom]:
    return [each for each in module.body if isinstance(each, ast.Import | ast.ImportFrom)]


def _bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
