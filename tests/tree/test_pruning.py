import pytest

from pytest_arbor.errors import UsageError
from pytest_arbor.result import THROUGHPUT
from pytest_arbor.tree.pruning import prune, revive
from pytest_arbor.tree.selection import scores, waiting
from tests.tree.growing import SETTINGS, add, grow, judge, new_tree, row

GUARD = {"broken_guards": ["throughput_ops_sec of test_load"]}


def test_three_fruitless_children_make_the_parent_stale_and_it_stays_best():
    tree = new_tree()
    parent = grow(tree, "root", "accepted", 0.5)
    grow(tree, parent.id, "failed")
    grow(tree, parent.id, "unchanged", 0.5)
    assert parent.status == "evaluated"
    grow(tree, parent.id, "regressed", 0.6)
    assert (parent.status, tree.best) == ("stale", parent)
    assert judge(tree, parent, "accepted", 0.5).status == "stale"


def test_in_a_row_means_in_the_order_judged():
    tree = new_tree()
    first, second, third, fourth = (add(tree) for _ in range(4))
    for node, verdict in ((first, "failed"), (fourth, "accepted"), (second, "failed"), (third, "failed")):
        judge(tree, node, verdict, 0.5)
    assert tree.nodes["root"].status == "evaluated"


def test_leaving_the_parents_guard_broken_is_fruitless():
    tree = new_tree()
    parent = grow(tree, "root", "tradeoff", 0.5, **GUARD)
    children = [grow(tree, parent.id, "tradeoff", memory, **GUARD) for memory in (0.4, 0.3, 0.2)]
    assert parent.status == "stale"
    assert set(scores(tree, SETTINGS)) == {"root", *(child.id for child in children)}


def test_an_abandoned_node_does_not_count_against_its_parent():
    tree = new_tree()
    grow(tree, "root", "failed")
    grow(tree, "root", "inconclusive")
    before = scores(tree, SETTINGS)
    for _ in range(3):
        node = add(tree)
        node.status, node.abandoned = "pruned", True
    assert scores(tree, SETTINGS) == before
    grow(tree, "root", "failed")
    assert tree.nodes["root"].status == "evaluated"


@pytest.mark.parametrize(
    ("verdict", "evidence", "dead_end"),
    [
        ("failed", {"unbuildable": True}, True),
        ("failed", {}, False),
        ("regressed", {"memory": 1.51}, True),
        ("regressed", {"memory": 1.49}, False),
        ("tradeoff", {"memory": 1.6}, True),
    ],
)
def test_dead_ends(verdict, evidence, dead_end):
    node = grow(new_tree(), "root", verdict, **evidence)
    assert (node.status, node.dead_end) == ("pruned", dead_end)


def test_half_again_as_much_time_is_a_dead_end_for_throughput():
    tree = new_tree(THROUGHPUT, None)
    ends = [grow(tree, "root", "regressed", overall=[row(ratio, THROUGHPUT)]).dead_end for ratio in (0.7, 0.6)]
    assert ends == [False, True]


def test_a_plateau_cuts_the_subtree_from_its_first_generation_until_revived():
    tree = new_tree()
    good = grow(tree, "root", "accepted", 0.5)
    first = grow(tree, good.id, "improved", 0.497)
    cousin, late = grow(tree, first.id, "improved", 0.4), add(tree, first.id)
    assert first.status == "evaluated"
    second = grow(tree, first.id, "unchanged", 0.495)
    judge(tree, late, "improved", 0.3)
    assert [node.status for node in (first, cousin, second, late)] == ["stale"] * 4
    assert set(scores(tree, SETTINGS)) == {"root", good.id}
    with pytest.raises(UsageError, match=f"cut at {first.id}"):
        revive(tree, cousin)
    revive(tree, first)
    grow(tree, first.id, "unchanged", 0.497)
    assert set(scores(tree, SETTINGS)) == {"root", good.id, first.id, cousin.id, late.id}


def test_a_repair_that_gives_back_gain_starts_no_plateau():
    tree = new_tree()
    repair = grow(tree, grow(tree, "root", "tradeoff", 0.2, **GUARD).id, "accepted", 0.4)
    grow(tree, repair.id, "unchanged", 0.4)
    assert repair.status == "evaluated"


def test_a_corrective_child_of_a_pruned_node_competes():
    tree = new_tree()
    assert grow(tree, grow(tree, "root", "failed").id, "accepted", 0.5).id in scores(tree, SETTINGS)


def test_pruning_by_hand_closes_the_branch_and_reviving_undoes_it():
    tree = new_tree()
    other, top = grow(tree, "root", "accepted", 0.9), grow(tree, "root", "accepted", 0.8)
    best, pending = grow(tree, top.id, "accepted", 0.5), add(tree, top.id)
    before = scores(tree, SETTINGS)
    prune(tree, top)
    assert (tree.best, set(scores(tree, SETTINGS)), waiting(tree)) == (other, {"root", other.id}, [])
    revive(tree, top)
    assert (tree.best, scores(tree, SETTINGS), waiting(tree)) == (best, before, [pending])


def test_a_revived_parent_starts_a_new_count_and_a_revived_failure_is_judged_again():
    tree = new_tree()
    root = tree.nodes["root"]
    failures = [grow(tree, "root", "failed") for _ in range(3)]
    revive(tree, root)
    grow(tree, "root", "failed")
    revive(tree, failures[0])
    assert (root.status, failures[0].status) == ("evaluated", "pending")
    with pytest.raises(UsageError, match="cannot be pruned"):
        prune(tree, root)
    with pytest.raises(UsageError, match="Only a pruned or stale"):
        revive(tree, root)


def test_a_node_that_lost_to_a_pruned_best_one_must_meet_the_next():
    tree = new_tree()
    best, second, third = (
        grow(tree, "root", verdict, memory)
        for verdict, memory in (("accepted", 0.1), ("improved", 0.3), ("improved", 0.5))
    )
    prune(tree, best)
    assert (tree.best.id, second.status, third.status) == ("root", "pending", "evaluated")
    judge(tree, second, "overfit", 0.3)
    assert third.status == "pending"
    judge(tree, third, "accepted", 0.5)

    revive(tree, best)
    assert (tree.best, best.status) == (third, "pending")
    judge(tree, best, "improved", 0.4)
    assert [node for node in tree.nodes.values() if node.is_open] == []


def test_a_best_node_with_a_new_patch_must_meet_those_that_lost_to_the_old_one():
    tree = new_tree()
    best = grow(tree, "root", "accepted", 0.1, candidate_tree="old")
    other = grow(tree, "root", "improved", 0.3)
    judge(tree, best, "accepted", 0.1, candidate_tree="old")
    assert other.status == "evaluated"
    judge(tree, best, "accepted", 0.6, candidate_tree="new")
    assert other.status == "pending"
