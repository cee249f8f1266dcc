"""Trees of many nodes, and the commands that must cope with them."""

from pytest_arbor.tree import codec
from tests.tree.growing import add, grow, new_tree

COMMANDS = (
    ("next",),
    ("show",),
    ("note", "root", "A note."),
    ("propose", "An idea."),
    ("report", "--html", "page.html"),
)


def large_tree(size):
    """A chain of a fifth of the nodes, with the others hanging off it. Each is as large as a judged one."""
    tree = new_tree()
    model = grow(tree, "root", "accepted", 0.5, hot_spots=["reader.py:12 holds 40 MB of the peak"] * 3)
    chain = [model]
    while len(tree.nodes) < size:
        deepens = len(chain) < size // 5
        node = add(tree, chain[-1 if deepens else len(tree.nodes) % len(chain)].id, "Read one record at a time.")
        for field in ("status", "verdict", "reason", "metrics", "ratios", "insights", "hot_spots", "gates"):
            setattr(node, field, getattr(model, field))
        node.judged_order = len(tree.nodes)
        chain += [node] * deepens
    tree.best_candidate = chain[-1].id
    return codec.encode(tree)
