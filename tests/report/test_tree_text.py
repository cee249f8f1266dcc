from hypothesis import given

from pytest_arbor.report.mermaid import render_mermaid
from pytest_arbor.report.tree_text import print_node, print_tree
from pytest_arbor.tree.insights import write_from_evidence
from pytest_arbor.tree.pruning import prune
from tests.report.samples import (
    QUICK,
    assert_inert_in_a_log,
    grown_tree,
    hand_written_tree,
    odd_text,
    printed,
    result,
    tree_saying,
)


def test_a_tree_at_a_glance():
    lines = printed(print_tree, hand_written_tree(), encoding="ascii").splitlines()
    assert lines[-8:] == [
        "  node         status     verdict              gain  hypothesis",
        "  root         evaluated  baseline                   The code as it stands.",
        "  |-node_01    evaluated            84% less memory  Read one record at a time.",
        "  | `-node_04  pending                               "
        "Read records in blocks of 500 to win the throughput back.",
        "* `-node_02    evaluated            57% less memory  Give records __slots__.",
        "",
        "4 nodes: 3 evaluated, 1 pending",
        "* Best: node_02, 57% less memory (memory 256 MB -> 110 MB)",
    ]


def test_a_deep_chain_gives_a_short_line_for_each_node():
    lines = printed(print_tree, grown_tree(2500, chain=2000)).splitlines()
    assert sum("node_" in line for line in lines[:-1]) == 2499
    assert max(map(len, lines)) < 160
    assert any("node_2000 (of node_1999)" in line for line in lines)


def test_a_node_with_and_without_evidence():
    tree = grown_tree(20)
    alone, with_evidence = (printed(print_node, tree, tree.best, found) for found in (None, result()))
    for part in (tree.best.hypothesis, tree.best.insights, "accepted", "hold-out passed", ", within"):
        assert part in alone
    assert with_evidence.startswith(alone)
    assert "1.10x to 1.12x slower" in with_evidence
    assert "reader.py:10 read" in with_evidence


def test_an_overfit_node_says_its_reason_once_and_points_to_the_log(tmp_path):
    tree, log = hand_written_tree(), tmp_path / "holdout.log"
    node, found = tree.nodes["node_01"], result(reason="A hold-out test fails.")
    node.verdict, node.reason = "overfit", found.reason
    write_from_evidence(node, found)
    assert "holdout.log, where it was judged" in printed(print_node, tree, node, found, log, width=400)
    log.touch()
    text = printed(print_node, tree, node, found, log, width=400)
    assert text.count(found.reason) == 1
    for part in (str(log), "84% less memory, which does not count", "Against node_01, time moved most"):
        assert part in text


def test_all_of_a_branch_that_was_pruned_by_hand_shows_as_pruned():
    tree = hand_written_tree()
    tree.nodes["node_04"].status, tree.nodes["node_04"].verdict = "evaluated", "accepted"
    prune(tree, tree.nodes["node_01"])
    assert "node_04  pruned" in printed(print_tree, tree)
    assert "accepted" not in render_mermaid(tree)


@QUICK
@given(odd_text)
def test_any_text_stays_text(text):
    tree = tree_saying(text)
    assert_inert_in_a_log(printed(print_tree, tree, encoding="ascii"))
    assert_inert_in_a_log(printed(print_node, tree, tree.best, None))
