"""The tree's commands on 1,000 and 10,000 nodes. Run with -s to see the times."""

import time

import pytest

from pytest_arbor.tree import codec
from tests.support import ALL_PLUGINS, Repo
from tests.tree.growing import add, grow, new_tree

TRIALS = 3
LOAD_AND_DUMP = "import json; json.dumps(json.load(open('arbor_tree.json')))"
COMMANDS = {
    "next": ["next"],
    "show": ["show"],
    "show --json": ["show", "--json"],
    "note": ["note", "root", "A note."],
    "propose": ["propose", "An idea."],
    "report": ["report", "--html", "page.html"],
}


def large_tree(size):
    """A chain of a fifth of the nodes, with the others hanging off it. Each is as large as a judged one."""
    tree = new_tree()
    model = grow(tree, "root", "accepted", 0.5, hot_spots=["reader.py:12 holds 40 MB of the peak"] * 3)
    chain = [model]
    while len(tree.nodes) < size:
        deepens = len(chain) < size // 5
        node = add(tree, chain[-1 if deepens else len(tree.nodes) % len(chain)].id, "Read one record at a time.")
        for field in ("status", "verdict", "reason", "metrics", "ratios", "insights", "hot_spots", "gates"):
            setattr(node, field, getattr(model, field))
        node.judged_order = len(tree.nodes)
        chain += [node] * deepens
    tree.best_candidate = chain[-1].id
    return codec.encode(tree)


@pytest.fixture(scope="module")
def repos(tmp_path_factory):
    return [
        Repo.create(tmp_path_factory.mktemp("scale") / "project", env=ALL_PLUGINS).commit(
            {"arbor_tree.json": large_tree(size)}
        )
        for size in (1000, 10_000)
    ]


def seconds(repo, *arguments):
    start = time.perf_counter()
    run = repo.run(*arguments)
    assert run.code == 0, run.stderr
    return time.perf_counter() - start


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_on_10_000_nodes(repos, name):
    trials = [
        [
            *(seconds(repo, "-m", "pytest_arbor", *COMMANDS[name]) for repo in repos),
            seconds(repos[1], "-c", LOAD_AND_DUMP),
        ]
        for _ in range(TRIALS)
    ]
    small, large, plain = map(min, zip(*trials, strict=True))
    print(f"\n{name}: {small:.2f} s, {large:.2f} s; load and dump {plain:.2f} s ({large / plain:.1f}x)")
    assert large <= 11 * small
    assert large <= 10 * plain
