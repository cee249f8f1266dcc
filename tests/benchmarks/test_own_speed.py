"""The benchmarks on which this project gates itself."""

import random

from pytest_arbor.stats.sequential import estimate
from pytest_arbor.tree import codec
from pytest_arbor.tree.model import MetricsDefinition, Node, Tree
from pytest_arbor.worker.structure import describe


def tree_of(size):
    rng = random.Random(0)
    nodes = {"root": Node(id="root", hypothesis="The code as it stands.", parent=None, status="evaluated")}
    for number in range(1, size):
        parent = nodes[rng.choice(list(nodes))]
        parent.children.append(name := f"node_{number}")
        metrics = {"throughput_ops_sec": rng.uniform(1, 2), "test_suite_passed": True}
        nodes[name] = Node(id=name, hypothesis="Hold less at once.", parent=parent.id, status="pruned", metrics=metrics)
    return Tree(objective="Go faster.", metrics_definition=MetricsDefinition(primary="throughput_ops_sec"), nodes=nodes)


def test_read_a_tree(benchmark):
    tree, _ = benchmark(codec.decode, codec.encode(tree_of(200)), "tree")
    assert len(tree.nodes) == 200


def test_write_a_tree(benchmark):
    assert benchmark(codec.encode, *codec.decode(codec.encode(tree_of(200)), "tree")).endswith(b"}\n")


def test_estimate_a_ratio(benchmark):
    rng = random.Random(0)
    assert benchmark(estimate, [rng.gauss(0.1, 0.01) for _ in range(60)], 5).low > 0


def test_describe_a_result(benchmark):
    result = [
        {"id": number, "name": f"item {number}", "tags": ["a", "b"], "price": number / 3} for number in range(200)
    ]
    assert len(benchmark(describe, result, "result", 200_000)) > 1000
