"""Pages that hold their own data, styles and scripts: the tree's, and that of one verdict."""

import base64
import hashlib
from collections.abc import Sequence
from importlib import resources

import jinja2
import msgspec

from ..result import Result
from ..tree.model import Tree
from ..tree.store import TreeStore
from .page_data import page_data
from .result_data import Limits, result_data
from .text import clip, one_line, printable
from .tree_view import best_path, census, goal, primary_values
from .view import view_of

_FOR_A_RESULT = ("elements.js", "controls.js", "flame.js", "evidence.js")
_ONE_RESULT = Limits(rows=2000, items=200, name_width=70, line_width=4000)


def render_html(tree: Tree, store: TreeStore) -> str:
    return render_page(
        "page.html",
        (*_FOR_A_RESULT, "tree.js", "charts.js", "patch.js", "detail.js", "filters.js", "main.js"),
        page_data(tree, store),
        title=clip(one_line(tree.objective), 80),
        objective=printable(tree.objective),
        goal=printable(goal(tree)),
        base_commit=one_line(tree.base_commit or "")[:10],
        best=tree.best.id,
        steps=len(best_path(tree)) - 1,
        gain=one_line(tree.gain_text(tree.best)),
        values=one_line(primary_values(tree)),
        census=census(tree),
        consultations=tree.holdout_consultations,
    )


def render_result_html(result: Result) -> str:
    view = view_of(result)
    about = [result.node, view.part, result.base_commit and f"base {result.base_commit[:10]}", view.timing]
    return render_page(
        "result.html",
        (*_FOR_A_RESULT, "result.js"),
        {
            "gates": view.gates,
            "evidence": result_data(result, _ONE_RESULT),
            "next": printable(result.next_command),
        },
        title=result.verdict,
        tone=view.tone,
        reason=printable(result.reason),
        about=one_line(" · ".join(filter(None, [*about, result.machine.get("python"), result.machine.get("system")]))),
    )


def render_page(template: str, scripts: Sequence[str], data: object, **values: object) -> str:
    """`template` extends layout.html, and takes `title` among its `values`. The files are those of page/."""
    script = "\n".join(map(_read, scripts))
    loader = jinja2.FunctionLoader(_read)
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.get_template(template).render(
        values,
        # Without "<", no text can end the script element or open a comment in it.
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
        style=_read("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _read(name: str) -> str:
    return (resources.files(__package__) / "page" / name).read_text(encoding="utf-8")
