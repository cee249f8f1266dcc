import json
from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from pytest_arbor.report import page_data
from pytest_arbor.report.html import render_html
from pytest_arbor.report.text import printable
from pytest_arbor.result import MEMORY, THROUGHPUT, Frame
from tests.report.samples import (
    ODD,
    QUICK,
    grown_tree,
    hand_written_tree,
    many_benchmarks,
    result,
    store_in,
    tree_saying,
    with_evidence,
)


class Page(HTMLParser):
    def __init__(self, tree, store):
        super().__init__()
        self.tags = []
        self.text = render_html(tree, store)
        self.feed(self.text)
        self.nodes = {node["id"]: node for node in self.data["nodes"]}

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes).get("id")))

    def handle_data(self, text):
        if text.strip() and self.tags[-1] == ("script", "data"):
            self.data = json.loads(text)


def test_a_tree_written_by_hand_needs_no_patches_or_evidence(tmp_path):
    page = Page(hand_written_tree(), store_in(tmp_path))
    assert page.data["history"] == ["node_01", "node_02"]
    assert page.data["tradeoffs"]["front"] == ["node_01", "node_02"]
    assert page.nodes["node_02"]["gainText"] == "57% less memory"
    assert "No patch" in page.nodes["node_02"]["patch"]["note"]
    assert list(tmp_path.iterdir()) == []


def test_no_text_becomes_an_element(tmp_path):
    odd, plain = (Page(tree_saying(text), store_in(tmp_path)) for text in (ODD, "x"))
    assert odd.tags == plain.tags
    assert odd.nodes["root"]["hypothesis"] == printable(ODD)


def test_patches_and_evidence_are_bounded_and_the_best_node_is_served_first(tmp_path):
    tree = grown_tree(80, chain=30)
    nodes = [node for node in tree.nodes.values() if node.parent]
    evidence = many_benchmarks()
    page = Page(tree, with_evidence(tree, tmp_path, nodes, lambda: evidence, b"+line\n" * 25_000))
    best = page.nodes[tree.best.id]
    assert best["patch"]["note"] == "Left out the last 50,000 bytes."
    assert len(best["evidence"]["rows"]) == 40
    assert best["evidence"]["notes"][0].startswith("Left out 960 more rows")
    assert sum(len(node.get("patch", {}).get("text", "")) for node in page.nodes.values()) == 5_000_000
    assert sum("evidence" in node for node in page.nodes.values()) == 20


def test_flame_graphs_are_bounded_and_the_best_node_is_served_first(tmp_path):
    tree, evidence = grown_tree(60, chain=30), result()
    evidence.profiles[0].time_stacks = [Frame("f" * 200, 1, 2, depth) for depth in range(300)]
    data = page_data.page_data(tree, with_evidence(tree, tmp_path, list(tree.nodes.values())[1:], lambda: evidence))
    profiles = {node["id"]: node["evidence"]["profiles"][0] for node in data["nodes"][1:]}
    assert len(profiles[tree.best.id]["graphs"][0]["frames"]) == 300
    assert all(bool(each["graphs"]) != each["lacksGraphs"] for each in profiles.values())
    assert 3_000_000 < sum(len(json.dumps(each["graphs"])) for each in profiles.values()) < 3_300_000


def test_a_deep_chain_needs_no_recursion(tmp_path):
    assert len(Page(grown_tree(2100, chain=2000), store_in(tmp_path)).nodes) == 2100


def test_history_follows_the_verdicts_not_the_file():
    tree = grown_tree(4, chain=3)
    tree.nodes["node_01"].judged_order = 9
    assert [node.id for node in page_data.history(tree)] == ["node_02", "node_03", "node_01"]


def test_an_overfit_node_is_drawn_but_not_on_the_front():
    tree = hand_written_tree()
    tree.nodes["node_01"].verdict = "overfit"
    tradeoffs = page_data.tradeoffs(tree)
    assert ["node_01", 42.0, 8500.0] in tradeoffs["points"]
    assert tradeoffs["front"] == ["node_02"]


def test_without_memory_the_trees_own_metrics_are_set_against_each_other():
    tree = hand_written_tree()
    tree.metrics_definition.primary = "queries"
    tree.baseline = {}
    for number, node in enumerate(tree.nodes.values()):
        node.metrics = {"queries": 9 - number, THROUGHPUT: 100, MEMORY: None}
    tradeoffs = page_data.tradeoffs(tree)
    assert (tradeoffs["y"]["name"], tradeoffs["front"]) == ("queries", ["node_04"])


@QUICK
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))))
def test_the_front_is_what_nothing_dominates(places):
    points = {str(number): place for number, place in enumerate(places)}
    undominated = {
        key for key, (x, y) in points.items() if not any(a <= x and b >= y and (a, b) != (x, y) for a, b in places)
    }
    assert set(page_data.pareto_front(points, x_rises=False, y_rises=True)) == undominated


def test_a_merge_names_its_other_source(tmp_path):
    tree = hand_written_tree()
    tree.nodes["node_04"].sources = ["node_01", "node_02"]
    assert Page(tree, store_in(tmp_path)).nodes["node_04"]["mergedIn"] == ["node_02"]
