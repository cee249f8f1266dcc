import random

import pytest

from pytest_arbor.errors import UsageError
from pytest_arbor.tree import codec
from pytest_arbor.tree.combining import merge_base, next_merge
from pytest_arbor.tree.pruning import prune, revive
from pytest_arbor.tree.selection import scores
from tests.tree.growing import SETTINGS, add_merge, grow, judge, new_tree


def suggested(tree, conflicting=()):
    merge = next_merge(tree, SETTINGS, lambda nodes: ["a.py"] * (nodes[-1] in conflicting))
    return merge and merge.sources


def test_the_largest_winner_outside_the_best_line_is_merged_first_and_each_only_once():
    tree = new_tree()
    former, best = grow(tree, "root", "accepted", 0.8), grow(tree, "root", "accepted", 0.5)
    small = grow(tree, "root", "improved", 0.9)
    grow(tree, "root", "tradeoff", 0.1, broken_guards=["speed"])
    assert suggested(tree) == [best, former]
    merged = judge(tree, add_merge(tree, [best, former]), "accepted", 0.4)
    assert suggested(tree) == [merged, small]
    judge(tree, add_merge(tree, [merged, small]), "failed")
    assert suggested(tree) is None
    assert tree.steps([merged]) == [former, best]


def test_a_conflict_waits_for_the_clean_merges_and_fruitless_work_gets_no_second_executor():
    tree = new_tree()
    best, large, small = (
        grow(tree, "root", *each) for each in (("accepted", 0.5), ("improved", 0.6), ("improved", 0.9))
    )
    assert suggested(tree, [large]) == [best, small]
    pending = add_merge(tree, [best, small])
    assert suggested(tree, [large]) == [best, large]
    judge(tree, pending, "unchanged", 0.5)
    judge(tree, add_merge(tree, [best, large]), "regressed", 0.6)
    child = grow(tree, large.id, "improved", 0.55)
    assert (suggested(tree), suggested(tree, [child])) == ([best, child], None)


def test_small_gains_are_bundled_once_they_promise_enough():
    tree = new_tree()
    first, _, _ = (grow(tree, "root", "unchanged", ratio) for ratio in (0.992, 0.999, 1.008))
    clashing = grow(tree, "root", "unchanged", 0.9915)
    assert suggested(tree, [clashing]) is None
    second = grow(tree, "root", "unchanged", 0.991)
    assert suggested(tree, [clashing]) == [tree.best, second, first]


def test_an_unproven_gain_that_is_large_enough_alone_is_tried_on_the_next_best_node():
    tree = new_tree()
    unproven = grow(tree, "root", "unchanged", 0.98)
    assert suggested(tree) is None
    best = grow(tree, "root", "accepted", 0.5)
    assert suggested(tree) == [best, unproven]


def test_merges_make_no_parent_stale_and_the_parts_of_the_best_node_do_not_compete():
    tree = new_tree()
    first, other = grow(tree, "root", "accepted", 0.9), grow(tree, "root", "improved", 0.95)
    second = grow(tree, first.id, "accepted", 0.7)
    best = judge(tree, add_merge(tree, [second, other]), "accepted", 0.6)
    for _ in range(3):
        judge(tree, add_merge(tree, [best, grow(tree, "root", "improved", 0.9)]), "unchanged", 0.6)
    found = scores(tree, SETTINGS)
    assert (best.status, max(found, key=found.get)) == ("evaluated", best.id)
    assert found.keys().isdisjoint([first.id, second.id, other.id])


def test_pruning_a_source_by_hand_closes_the_merge_that_holds_it():
    tree = new_tree()
    kept, unwanted = grow(tree, "root", "accepted", 0.5), grow(tree, "root", "improved", 0.8)
    merged = judge(tree, add_merge(tree, [kept, unwanted]), "accepted", 0.4)
    prune(tree, unwanted)
    assert (tree.best, suggested(tree)) == (kept, None)
    revive(tree, unwanted)
    assert tree.best is merged


def test_a_source_that_does_not_exist_is_refused():
    tree = new_tree()
    grow(tree, "root", "accepted", 0.5).sources = ["root", "gone"]
    with pytest.raises(UsageError, match="names 'gone'"):
        codec.decode(codec.encode(tree), "the tree")


@pytest.mark.parametrize("seed", range(20))
def test_merging_ends_whatever_the_verdicts_and_brings_only_new_work(seed):
    rng, tree = random.Random(seed), new_tree()

    def settle(node):
        judge(tree, node, rng.choice(["accepted", "improved", "unchanged", "failed", "failed"]), rng.uniform(0.5, 1))

    for _ in range(15):
        grow(tree, rng.choice(list(tree.nodes)), rng.choice(["accepted", "improved", "unchanged"]), rng.uniform(0.5, 1))
        while sources := suggested(tree):
            assert len(tree.nodes) < 1000
            held = tree.lineage(sources[:1])
            assert sources[0] is tree.best
            assert all(each.id not in held and merge_base(tree, sources[:1], each).id in held for each in sources[1:])
            settle(add_merge(tree, sources))
    assert codec.decode(codec.encode(tree), "the tree")[0].nodes == tree.nodes
