from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from pytest_arbor.measure.flame_graph import MAX_FRAMES, frames_of
from pytest_arbor.worker.call_tree import MAX_REPORTED, MAX_STACKS, CallTree
from tests.report.samples import QUICK


def stacks_of(amounts):
    tree, own = CallTree(), Counter()
    for names, amount in amounts.items():
        own[tree.stack_of(names)] += amount
    return tree.report(own)


def by_path(frames):
    path, found = [], {}
    for frame in frames:
        assert frame.depth <= len(path)
        path[frame.depth :] = [frame.place]
        found["".join(path)] = (frame.base, frame.candidate)
    return found


paths = st.from_regex(r"[ab][cd]?[ab]?", fullmatch=True).filter(lambda path: path not in ("aa", "bb"))
sides = st.dictionaries(paths, st.integers(1, 20))


@QUICK
@given(sides, sides)
def test_every_stack_of_either_side_has_all_that_was_spent_under_it(base, candidate):
    starts = {path[:end] for path in (*base, *candidate) for end in range(4)}
    assert by_path(frames_of(stacks_of(base), stacks_of(candidate))) == {
        start: tuple(sum(side[path] for path in side if path.startswith(start)) for side in (base, candidate))
        for start in starts
    }


def test_a_function_that_calls_itself_is_one_frame():
    assert by_path(frames_of(stacks_of({"aaab": 1}), stacks_of({"ab": 2}))) == dict.fromkeys(["", "a", "ab"], (1, 2))


def test_a_huge_tree_keeps_its_total_and_its_widest_stacks():
    crowd = {("main", f"f{number}"): 1 for number in range(MAX_STACKS + 10)}
    wide = stacks_of({("main", "hot"): 9000, **crowd})
    deep = stacks_of({"ab" * 2000: 5000})
    assert len(wide) == len(deep) == MAX_REPORTED
    frames = frames_of(wide, deep)
    assert len(frames) == MAX_FRAMES
    assert by_path(frames)[""] == (9000 + len(crowd), 5000)
    assert by_path(frames)["mainhot"] == (9000, 0)
