"""Cuts marked hold-out tests out of a module's source, and leaves every other line as it is."""

import ast
import codecs
import re
from collections.abc import Callable, Collection, Iterator

from ..worker.kinds import HOLDOUT_MARKER

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_REST_OF_ELEMENT = re.compile(rb"\s*,?[ \t]*(#[^\r\n]*)?")


def without_marked(source: bytes, lines: Collection[int], is_shared: Callable[[str], bool]) -> bytes | None:
    """The source without its hold-out, or None if all of it is hold-out.

    The functions that hold one of `lines` go too. So do the helpers and constants that only the
    hold-out used, unless another module needs them.
    """
    source = source.removeprefix(codecs.BOM_UTF8)
    module = ast.parse(source)
    used_before = _used_names(module)
    if lines:
        source = _without(source, module, lambda statement: _holds_line(statement, lines))
    source = _without_marked_parameters(source)
    module = ast.parse(source)
    marks = _names_for_the_mark(module)
    if _marks_its_whole_body(module, marks):
        return None
    source = _without(source, module, lambda statement: _is_marked(statement, marks))
    while True:
        module = ast.parse(source)
        unused = used_before - _used_names(module)
        constants = _constants(module)
        members = [
            member for each in module.body if _is_test(each) and isinstance(each, ast.ClassDef) for member in each.body
        ]
        orphans = [
            statement
            for statement in (*module.body, *members)
            if (names := _bound_names(statement) or _filled_names(statement, constants))
            and not _is_test(statement)
            and all(name in unused and not is_shared(name) for name in names)
        ]
        if not orphans:
            return source
        source = _without(source, module, orphans.__contains__)


def _mentions(node: ast.AST, marks: Collection[str]) -> bool:
    return any(
        (isinstance(each, ast.Attribute) and each.attr == HOLDOUT_MARKER)
        or (isinstance(each, ast.Name) and each.id in marks)
        for each in ast.walk(node)
    )


def _names_for_the_mark(module: ast.Module) -> set[str]:
    """Aliases of the marker, and marked classes, which pass it on to their subclasses."""
    marks: set[str] = set()
    for statement in module.body:
        is_alias = isinstance(statement, ast.Assign | ast.AnnAssign) and _mentions(statement, marks)
        if is_alias or (isinstance(statement, ast.ClassDef) and _is_marked(statement, marks)):
            marks.update(_bound_names(statement))
    return marks


def _is_marked(statement: ast.stmt, marks: Collection[str]) -> bool:
    if isinstance(statement, ast.ClassDef):
        heading = (*statement.decorator_list, *statement.bases)
        return any(_mentions(each, marks) for each in heading) or _marks_its_whole_body(statement, marks)
    return isinstance(statement, _DEFINITIONS) and any(_mentions(each, marks) for each in statement.decorator_list)


def _marks_its_whole_body(holder: ast.Module | ast.ClassDef, marks: Collection[str]) -> bool:
    return any("pytestmark" in _bound_names(each) and _mentions(each, marks) for each in holder.body)


def _holds_line(statement: ast.stmt, lines: Collection[int]) -> bool:
    return isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef) and any(
        _first_line(statement) <= line <= (statement.end_lineno or 0) for line in lines
    )


def _bound_names(statement: ast.stmt) -> list[str]:
    if isinstance(statement, _DEFINITIONS):
        return [statement.name]
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    else:
        targets = [statement.target] if isinstance(statement, ast.AnnAssign | ast.AugAssign) else []
    parts = (part for target in targets for part in (target.elts if isinstance(target, ast.Tuple) else [target]))
    return [part.id for part in parts if isinstance(part, ast.Name)]


def _is_test(statement: ast.stmt) -> bool:
    return isinstance(statement, _DEFINITIONS) and statement.name.lower().startswith("test")


def _constants(module: ast.Module) -> set[str]:
    """Names that the module binds to a container of its own making, so that filling one affects nothing else."""
    literals = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp
    assignments = (each for each in module.body if isinstance(each, ast.Assign | ast.AnnAssign))
    return {name for each in assignments if isinstance(each.value, literals) for name in _bound_names(each)}


def _filled_names(statement: ast.stmt, constants: set[str]) -> list[str]:
    """`CASES` in `CASES.append(...)`, in `CASES[key] = ...`, and in a loop that does no more than that."""
    if isinstance(statement, ast.For):
        filled = [_filled_names(each, constants) for each in statement.body]
        return [name for names in filled for name in names] if all(filled) else []
    subject: ast.expr | None = None
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        subject = statement.value.func
    elif isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Subscript):
        subject = statement.targets[0]
    while isinstance(subject, ast.Attribute | ast.Subscript):
        subject = subject.value
    return [subject.id] if isinstance(subject, ast.Name) and subject.id in constants else []


def _used_names(module: ast.Module) -> set[str]:
    """Arguments and strings count, because that is how tests ask for fixtures."""
    constants = _constants(module)
    return {name for each in module.body for name in set(_names_in(each)) - set(_filled_names(each, constants))}


def _names_in(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def _without_marked_parameters(source: bytes) -> bytes:
    """Drops each `pytest.param(..., marks=...)` that a list spells out, and keeps its neighbours."""
    module = ast.parse(source)
    marks = {name for each in module.body if _is_plain_alias(each) for name in _bound_names(each)}
    starts = [0]
    for line in source.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))

    def span(node: ast.expr) -> tuple[int, int]:
        end = starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        return starts[node.lineno - 1] + node.col_offset, end

    edits = []
    for elements, marked in _marked_elements(module, marks):
        edits += [(*span(each), b"") for each in marked]
        if marked and len(elements) == len(marked) + 1 and elements[-1] not in marked:
            end = span(elements[-1])[1]
            edits.append((end, end, b","))  # or a tuple of one would stop being a tuple
    for start, end, filler in sorted(edits, reverse=True):
        source = source[:start] + filler + _REST_OF_ELEMENT.sub(b"", source[end:], count=1)
    return source


def _marked_elements(module: ast.Module, marks: set[str]) -> Iterator[tuple[list[ast.expr], list[ast.expr]]]:
    """The elements of each list, and those of them that go: marked parameters, and their entries in `ids`."""
    named = {name: each.value for each in module.body if isinstance(each, ast.Assign) for name in _bound_names(each)}

    def elements_of(node: ast.AST | None) -> list[ast.expr]:
        node = named.get(node.id) if isinstance(node, ast.Name) else node
        return node.elts if isinstance(node, ast.List | ast.Tuple) else []

    def is_marked(each: ast.expr) -> bool:
        return isinstance(each, ast.Call) and any(key.arg == "marks" and _mentions(key, marks) for key in each.keywords)

    seen: set[ast.expr] = set()
    for node in ast.walk(module):
        if isinstance(node, ast.List | ast.Tuple):
            yield node.elts, list(filter(is_marked, node.elts))
        elif isinstance(node, ast.Call):
            ids = elements_of(next((key.value for key in node.keywords if key.arg == "ids"), None))
            for values in map(elements_of, (*node.args, *(key.value for key in node.keywords))):
                if ids and len(ids) == len(values) and any(map(is_marked, values)) and ids[0] not in seen:
                    seen.add(ids[0])
                    yield ids, [name for name, value in zip(ids, values, strict=True) if is_marked(value)]


def _is_plain_alias(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and _mentions(statement.value, ())


def _without(source: bytes, module: ast.Module, unwanted: Callable[[ast.stmt], bool]) -> bytes:
    lines = source.splitlines(keepends=True)
    for block in _blocks(module, unwanted):
        doomed = [statement for statement in block if unwanted(statement)]
        for statement in doomed:
            first, last = _first_line(statement) - 1, statement.end_lineno or 0
            # The comment above it and the blank lines before that, but nothing of the statement before.
            earlier = max((each.end_lineno or 0 for each in block if each.lineno < statement.lineno), default=0)
            while first > earlier and lines[first - 1].lstrip().startswith(b"#"):
                first -= 1
            while first > earlier and not lines[first - 1].strip():
                first -= 1
            indent = lines[statement.lineno - 1][: statement.col_offset]
            lines[first:last] = [b""] * (last - first)
            if len(doomed) == len(block) and statement is doomed[-1] and block is not module.body:
                lines[last - 1] = indent + b"pass\n"
    return b"".join(lines)


def _blocks(module: ast.Module, unwanted: Callable[[ast.stmt], bool]) -> Iterator[list[ast.stmt]]:
    """Each list of statements that is not itself inside an unwanted one."""
    pending: list[ast.AST] = [module]
    while pending:
        for _, value in ast.iter_fields(pending.pop()):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                yield value
                pending += (statement for statement in value if not unwanted(statement))
            elif isinstance(value, list):
                pending += (each for each in value if isinstance(each, ast.ExceptHandler | ast.match_case))


def _first_line(statement: ast.stmt) -> int:
    return min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
