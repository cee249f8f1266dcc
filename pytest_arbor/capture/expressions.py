"""Turns a recorded expression, such as `package.parse('text', strict=True)`, into a call that is ready to be made."""

import ast
import builtins
import functools
import importlib
import sys
from collections.abc import Callable, Collection, Iterator
from typing import Any


def after(value: Any, *steps: Callable[[Any], object]) -> Any:
    """An object as the calls of its methods have left it."""
    for step in steps:
        step(value)
    return value


def rebuild(make: Callable[..., Any], args: tuple[Any, ...], state: Any, items: list[Any], pairs: list[Any]) -> Any:
    """An object as `pickle` would make it."""
    from copy import _reconstruct  # type: ignore[attr-defined]

    return _reconstruct(None, None, make, args, state, items, pairs)


class Call:
    def __init__(self, expression: str, root: str) -> None:
        node = ast.parse(expression, mode="eval").body
        if not isinstance(node, ast.Call):
            raise ValueError(f"{expression} is not a call")
        self._names = {"PROJECT": root, "after": after, "rebuild": rebuild, "__partial__": functools.partial}
        names = list(_dotted_names(node))
        # Whether making its arguments changes an object.
        self.has_steps = "after" in names
        for top, *parts in (name.split(".") for name in names):
            if top not in ("it", "PROJECT", "after", "rebuild") and not hasattr(builtins, top):
                found = self._names[top] = importlib.import_module(top)
                for part in parts:
                    if hasattr(found, "__path__") and not hasattr(found, part):
                        importlib.import_module(f"{found.__name__}.{part}")
                    found = getattr(found, part, None)  # type: ignore[assignment]
        prepared = ast.Call(ast.Name("__partial__", ast.Load()), [node.func, *node.args], node.keywords)
        self._code = compile(ast.fix_missing_locations(ast.Expression(prepared)), "<recorded call>", "eval")

    def prepare(self) -> functools.partial[Any]:
        """With new arguments each time."""
        prepared: functools.partial[Any] = eval(self._code, self._names)
        return prepared


def _dotted_names(node: ast.AST) -> Iterator[str]:
    inner = node
    while isinstance(inner, ast.Attribute):
        inner = inner.value
    if isinstance(inner, ast.Name):
        yield ast.unparse(node)
    else:
        for child in ast.iter_child_nodes(node):
            yield from _dotted_names(child)


def caches(packages: Collection[str]) -> list[Any]:
    """The `functools` caches in the loaded modules of these packages, and in their classes."""
    modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] in packages]
    members = [member for module in modules for member in getattr(module, "__dict__", {}).values()]
    members += [member for each in members if issubclass(type(each), type) for member in vars(each).values()]
    members += [each.__func__ for each in members if type(each) in (classmethod, staticmethod)]
    return list({id(each): each for each in members if type(each) is type(_A_CACHE)}.values())


_A_CACHE = functools.cache(id)
