"""The report: one page that holds its own data, styles and scripts."""

import base64
import hashlib
from importlib import resources

import jinja2
import msgspec

from ..tree.model import Tree
from ..tree.store import TreeStore
from .page_data import page_data
from .text import clip, one_line, printable
from .tree_view import best_path, census, goal, primary_values

_SCRIPTS = ("elements.js", "tree.js", "charts.js", "patch.js", "detail.js", "main.js")


def render_html(tree: Tree, store: TreeStore) -> str:
    script = "\n".join(map(_read, _SCRIPTS))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(_read("page.html")).render(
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
        # Without "<", no text can end the script element or open a comment in it.
        data=msgspec.json.encode(page_data(tree, store)).decode().replace("<", "\\u003c"),
        style=_read("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _read(name: str) -> str:
    return (resources.files(__package__) / "page" / name).read_text(encoding="utf-8")
