import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_arbor.errors import UsageError
from pytest_arbor.result import MEMORY, THROUGHPUT, Gates, Profile, Result, Shift
from pytest_arbor.tree import codec, pruning
from pytest_arbor.tree.insights import MAX_INHERITED, add_note
from pytest_arbor.tree.model import STATUS_OF_VERDICT
from pytest_arbor.tree.recording import adopt_listed, record_result
from pytest_arbor.tree.selection import scores
from tests.tree.growing import SETTINGS, add, grow, judge, measure_baseline, new_tree, row


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [
        (("accepted", "improved", "unchanged", "tradeoff"), "evaluated"),
        (("regressed", "overfit", "failed", "invalid"), "pruned"),
        (("inconclusive",), "pending"),
    ],
)
def test_status_follows_the_verdict_and_only_accepted_moves_the_best(verdicts, status):
    for verdict in verdicts:
        tree = new_tree()
        node = grow(tree, "root", verdict, 0.9)
        assert (node.status, node.verdict, node.evaluations, node.judged_order) == (status, verdict, 1, 1)
        assert tree.best_candidate == (node.id if verdict == "accepted" else "root")


def test_metrics_are_the_baseline_scaled_and_follow_a_new_baseline():
    tree = new_tree()
    node = grow(tree, "root", "accepted", overall=[row(0.5, base=7.0)])
    assert node.metrics == {MEMORY: 50.0, "test_suite_passed": True}
    by_hand = add(tree)
    by_hand.metrics = {MEMORY: 25, "mine": "kept"}
    measure_baseline(tree, memory=40.0, base_commit="abc")
    assert (node.metrics[MEMORY], by_hand.metrics) == (20.0, {MEMORY: 10.0, "mine": "kept"})
    assert (tree.base_commit, tree.best_candidate, tree.gain(node)) == ("abc", node.id, 0.5)


def test_a_refused_base_changes_nothing():
    tree = new_tree()
    before = codec.encode(tree)
    record_result(tree, Result(node="root", verdict="failed", base_commit="abc"), SETTINGS)
    assert codec.encode(tree) == before


def test_a_later_failure_drops_the_earlier_numbers():
    tree = new_tree()
    node = judge(tree, grow(tree, "root", "accepted", 0.5), "failed")
    assert (node.metrics, node.ratios, node.evaluations) == ({"test_suite_passed": False}, {}, 2)


def test_the_best_node_hands_its_title_back_when_it_loses():
    tree = new_tree()
    first, second, third = (grow(tree, "root", "accepted", memory) for memory in (0.9, 0.8, 0.7))
    assert (first.replaced, second.replaced, third.replaced) == ("root", first.id, second.id)
    judge(tree, third, "accepted", 0.7)
    judge(tree, third, "inconclusive")
    assert (tree.best, third.replaced) == (third, second.id)
    judge(tree, second, "failed")
    judge(tree, third, "improved", 0.95)
    assert tree.best is first


def test_consultations_and_the_direction_of_a_recorded_metric():
    tree = new_tree()
    for gate in ("passed", "failed", "absent", "not_run"):
        grow(
            tree,
            "root",
            "improved",
            gates=Gates("passed", gate),
            overall=[row(2, "hits", higher_is_better=True)],
        )
    assert (tree.holdout_consultations, tree.metrics_definition.higher_is_better) == (2, ["hits"])


def test_the_insight_comes_from_the_evidence_and_keeps_what_a_person_wrote():
    tree = new_tree()
    node = add(tree, hypothesis="Stream it.")
    add_note(tree, node, "My own words.\n[measured] also mine")
    evidence = {
        "comparisons": [row(0.8, THROUGHPUT, benchmark="tests/t.py::test_load", change="worse")],
        "profiles": [Profile(benchmark="x", functions=[Shift("reader.py:load", 1.0, 2.5)])],
    }
    judge(tree, node, "failed", reason="First reason.")
    judge(tree, node, "regressed", 1.1, reason="Second reason.", **evidence)
    for text in (
        "My own words.",
        "also mine",
        "Second reason.",
        "1.25x slower in test_load",
        "reader.py:load: 1 to 2.5 ms",
    ):
        assert text in node.insights
        assert text in tree.nodes["root"].insights
    assert "First reason." not in node.insights + tree.nodes["root"].insights
    judge(tree, node, "accepted", 0.5)
    assert tree.nodes["root"].insights == ""


def test_a_parent_keeps_its_notes_and_only_its_latest_failures():
    tree = new_tree()
    root = tree.nodes["root"]
    add_note(tree, root, "Keep me.")
    failures = [grow(tree, "root", "failed") for _ in range(MAX_INHERITED + 5)]
    assert root.insights.startswith("Keep me.\n")
    assert [node for node in failures if node.id in root.insights] == failures[5:]


def test_a_listed_id_is_adopted_and_an_unknown_one_refused():
    tree = new_tree()
    tree.nodes["root"].children.append("node_07")
    node = adopt_listed(tree, "node_07")
    assert (node.parent, node.status, node.code_patch) == ("root", "pending", "patches/node_07.patch")
    for bad, message in (("node_08", "no node"), ("../up", "not a node id")):
        with pytest.raises(UsageError, match=message):
            adopt_listed(tree, bad)


def test_an_endless_interval_still_makes_a_tree_that_loads():
    tree = new_tree()
    wide = row(1.0)
    wide.high = float("inf")
    grow(tree, "root", "inconclusive", overall=[wide])
    assert codec.decode(codec.encode(tree), "tree")[0] == tree


STEPS = st.tuples(
    st.sampled_from(["grow", "grow", "again", "prune", "revive"]),
    st.integers(0, 99),
    st.sampled_from(sorted(STATUS_OF_VERDICT)),
    st.sampled_from([None, 0.5, 0.999, 1.0, 2.0]),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(STEPS, max_size=25))
def test_any_history_leaves_a_sound_tree(steps):
    tree = new_tree()
    for action, pick, verdict, memory in steps:
        node = list(tree.nodes.values())[pick % len(tree.nodes)]
        if action == "grow":
            grow(tree, node.id, verdict, memory)
        elif action == "again" and node.parent:
            judge(tree, node, verdict, memory)
        elif action == "prune" and node.parent:
            pruning.prune(tree, node)
        elif action == "revive" and node.status in ("pruned", "stale") and not any(a.cut for a in tree.ancestors(node)):
            pruning.revive(tree, node)
        assert tree.best.status != "pruned"
        assert tree.best.verdict in (None, "accepted", "inconclusive")
        assert not scores(tree, SETTINGS).keys() & pruning.cut_off(tree)
    assert codec.decode(codec.encode(tree), "tree")[0] == tree
