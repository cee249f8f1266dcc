"""Grows trees from made-up results, for the rules that need no measurement."""

from pytest_arbor.result import MEMORY, OVERALL, THROUGHPUT, Comparison, Gates, Result
from pytest_arbor.settings import Settings
from pytest_arbor.tree.model import MetricsDefinition, Node, Tree
from pytest_arbor.tree.recording import record_result

SETTINGS = Settings()


def row(ratio, metric=MEMORY, base=100.0, benchmark=OVERALL, **more):
    fields = {"change": "same", "higher_is_better": metric == THROUGHPUT, **more}
    return Comparison(
        benchmark=benchmark,
        suite="dev",
        metric=metric,
        base=base,
        candidate=base * ratio,
        ratio=ratio,
        low=ratio * 0.99,
        high=ratio * 1.01,
        pairs=10,
        **fields,
    )


def measure_baseline(tree, memory=100.0, **more):
    rows = [row(1, base=memory), row(1, THROUGHPUT, base=1000.0)]
    record_result(tree, Result(node="root", verdict="unchanged", overall=rows, **more), SETTINGS)


def new_tree(primary=MEMORY, secondary=THROUGHPUT):
    root = Node(id="root", hypothesis="As it is.", parent=None, status="pending")
    definition = MetricsDefinition(primary=primary, secondary=secondary)
    tree = Tree(objective="Use less memory.", metrics_definition=definition, nodes={"root": root})
    measure_baseline(tree)
    return tree


def add(tree, parent="root", hypothesis="An idea."):
    node = Node(id=f"node_{len(tree.nodes):02}", hypothesis=hypothesis, parent=parent, status="pending")
    tree.nodes[node.id] = node
    tree.nodes[parent].children.append(node.id)
    return node


def judge(tree, node, verdict, memory=None, **more):
    """Record a verdict. `memory` is the node's ratio over the baseline."""
    fields = {
        "reason": f"It is {verdict}.",
        "gates": Gates("failed" if verdict == "failed" else "passed"),
        **more,
    }
    if memory:
        step = memory / tree.nodes[node.parent].ratios.get(MEMORY, [1])[0]
        fields = {
            "overall": [row(memory), row(1, THROUGHPUT)],
            "head_to_head": {node.parent: [row(step)]},
            **fields,
        }
    record_result(tree, Result(node=node.id, verdict=verdict, **fields), SETTINGS)
    return node


def grow(tree, parent, verdict, memory=None, **more):
    return judge(tree, add(tree, parent), verdict, memory, **more)


def add_merge(tree, sources):
    node = add(tree, sources[0].id, "A merge.")
    node.sources = [each.id for each in sources]
    return node
