from math import log, sqrt
from pathlib import Path

import pytest

from pytest_arbor.result import THROUGHPUT
from pytest_arbor.search.choice import choose
from pytest_arbor.settings import Settings
from pytest_arbor.tree import codec
from pytest_arbor.tree.selection import fitting_kind, scores
from tests.tree.growing import SETTINGS, add, grow, new_tree, row

SAMPLE = Path(__file__).parents[1] / "data" / "hand_written_tree.json"


def test_scores_of_a_tree_written_by_hand():
    tree, _ = codec.decode(SAMPLE.read_bytes(), "sample")
    assert scores(tree, SETTINGS) == pytest.approx(
        {
            "root": 0.5 * sqrt(log(2) / 3),
            "node_01": 1 + 0.5 * sqrt(log(2) / 2) - 0.05,
            "node_02": log(256 / 110) / log(256 / 42) + 0.5 * sqrt(log(2) / 2) - 0.05,
        }
    )
    assert [fitting_kind(tree, tree.nodes[key], SETTINGS) for key in ("root", "node_01", "node_02")] == [
        "exploratory",
        "corrective",
        "refinement",
    ]


@pytest.mark.parametrize("ratio", [1.05, 20])
def test_the_largest_gain_counts_one_whatever_its_size_and_the_weights_are_settings(ratio):
    tree = new_tree(THROUGHPUT, None)
    node = grow(tree, "root", "accepted", overall=[row(ratio, THROUGHPUT)])
    grow(tree, "root", "failed")
    grow(tree, "root", "unchanged", overall=[row(1, THROUGHPUT)])
    add(tree, node.id)
    found = scores(tree, Settings(exploration=2, depth_penalty=0.1))
    assert found == pytest.approx({"root": 2 * sqrt(log(3) / 4), node.id: 0.9 + 2 * sqrt(log(3) / 2)})


def test_with_no_competitor_the_best_node_is_offered_for_a_new_approach():
    tree = new_tree()
    best = grow(tree, "root", "accepted", 0.5)
    for parent in ("root", best.id) * 3:
        grow(tree, parent, "failed")
    choice = choose(tree, SETTINGS, None)
    assert (choice.parent, choice.kind, choice.scores) == (best, "exploratory", {})
    assert "No node is left to compete" in choice.note
