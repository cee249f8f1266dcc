import re

import pytest
from hypothesis import given

from pytest_arbor.report.mermaid import render_mermaid
from tests.report.samples import QUICK, grown_tree, hand_written_tree, odd_text, tree_saying


def test_a_small_tree_is_whole_with_a_thick_path_to_the_best():
    source = render_mermaid(hand_written_tree())
    assert source.startswith("flowchart LR\n")
    best = "<b>node#95;02</b><br/>Give records #95;#95;slots#95;#95;.<br/><i>evaluated, 57#37; less memory, best</i>"
    assert f'n1("{best}")' in source
    assert re.findall(r"n\d \S+ n\d", source) == ["n0 ==> n1", "n0 --> n2", "n2 --> n3"]
    assert "Left out" not in source


@pytest.mark.parametrize("text", ["An idea", "\U000e0100" * 500, "<" * 500], ids=["plain", "wide", "escaped"])
@pytest.mark.parametrize("chain", [0, 2000])
def test_a_big_tree_keeps_the_best_within_the_limits_and_counts_the_rest(text, chain):
    tree = tree_saying(text, 3000, chain)
    source = render_mermaid(tree)
    boxes = re.findall(r'^  (n\d+)\("', source, re.MULTILINE)
    edges = re.findall(r"^  (n\d+) (?:-->|==>|-\.->\|.*\|) (n\d+)$", source, re.MULTILINE)
    assert len(source) < 50_000
    assert len(edges) == len(boxes) - 1 < 500
    assert {box for edge in edges for box in edge} == set(boxes)
    assert f"Left out {3000 - len(boxes):,} nodes" in source
    assert ", best</i>" in source


def test_a_long_path_says_how_much_it_skips():
    tree = grown_tree(101, chain=100)
    tree.best_candidate = "node_100"
    assert '-.->|"through 77 nodes"|' in render_mermaid(tree)


@QUICK
@given(odd_text)
def test_no_text_becomes_syntax(text):
    source = render_mermaid(tree_saying("direction TB " + text))
    hypotheses = re.findall(r"</b><br/>(.*)<br/><i>", source)
    assert len(hypotheses) == 6
    assert all(re.fullmatch(r"direction#32;TB([A-Za-z0-9 ,.+-]|#\d+;)*", one) for one in hypotheses)
