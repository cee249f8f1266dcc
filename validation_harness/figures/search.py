"""The real selection, pruning and merging against a keep-if-better loop, on landscapes with a fake judge."""

import functools
import math
import statistics
from collections import deque

from pytest_arbor.result import THROUGHPUT
from pytest_arbor.search.choice import choose
from pytest_arbor.tree.combining import next_merge
from pytest_arbor.tree.selection import waiting
from tests.tree.growing import SETTINGS, add, add_merge, judge, new_tree, row

from .landscapes import CALLS, LANDSCAPES, World, broken_guards, conflict, fails_tests, true_gain

SEEDS = 200
EXECUTORS = (1, 4, 8)
THRESHOLD = math.log1p(SETTINGS.threshold)


def keep_if_better(world, executors):
    """Each executor starts from the best code so far, and its work is kept if it beats the best when it is done."""
    best, under_way = frozenset(), deque()
    while under_way or world.calls < CALLS:
        while len(under_way) < executors and world.calls < CALLS:
            under_way.append(world.try_idea(best))
        code = under_way.popleft()
        if not (fails_tests(code) or broken_guards(code)) and world.measure(best, code) > THRESHOLD:
            best = code
    return best


class TreeSearch:
    """The order of `run`: merges, then waiting nodes, then new ones. Executors end in the order that they began."""

    def __init__(self, world, executors):
        self.world, self.executors = world, executors
        self.tree = new_tree(THROUGHPUT, None)
        self.code = {"root": frozenset()}

    def run(self):
        under_way = deque()
        while under_way or self.world.calls < CALLS:
            while len(under_way) < self.executors and self.world.calls < CALLS:
                under_way.append(self._execute())
            self._judge(under_way.popleft())
            while merge := next_merge(self.tree, SETTINGS, self._conflicts):
                node = add_merge(self.tree, merge.sources)
                if not merge.conflicts:
                    self.code[node.id] = self._union(merge.sources)
                    self._judge(node)
        return self.code[self.tree.best.id]

    def _union(self, nodes):
        return frozenset().union(*(self.code[each.id] for each in nodes))

    def _conflicts(self, nodes):
        return ["a file"] * conflict(self._union(nodes[:-1]), self.code[nodes[-1].id])

    def _execute(self):
        if pending := waiting(self.tree):
            node = pending[0]
            code = self.world.resolve(*map(self.code.get, node.sources))
        else:
            parent, kind, *_ = choose(self.tree, SETTINGS, None)
            node = add(self.tree, parent.id)
            code = (self.world.repair if kind == "corrective" else self.world.try_idea)(self.code[parent.id])
        node.status, self.code[node.id] = "running", code
        return node

    def _judge(self, node):
        code, parent = self.code[node.id], self.code[node.parent]
        if fails_tests(code):
            judge(self.tree, node, "failed")
            return
        against = functools.cache(lambda other: self.world.measure(other, code))
        broken = broken_guards(code)
        if against(parent) <= THRESHOLD and not set(broken_guards(parent)) - set(broken):
            verdict = "regressed" if against(parent) < -THRESHOLD else "unchanged"
        elif broken:
            verdict = "tradeoff"
        else:
            verdict = "accepted" if against(self.code[self.tree.best.id]) > THRESHOLD else "improved"
        overall, step = ([row(math.exp(against(other)), THROUGHPUT)] for other in (frozenset(), parent))
        guards = [each.name for each in broken]
        judge(self.tree, node, verdict, overall=overall, head_to_head={node.parent: step}, broken_guards=guards)


def mean_log_gains(landscape, executors, seeds):
    """The true gain of the code that the tree ends with, and of the loop's."""
    tree = statistics.fmean(true_gain(TreeSearch(World(landscape, seed), executors).run()) for seed in seeds)
    loop = statistics.fmean(true_gain(keep_if_better(World(landscape, seed), executors)) for seed in seeds)
    return tree, loop


def target(landscape, executors):
    return 2 if landscape in list(LANDSCAPES.values())[-2:] else 1.5 if executors == 8 else 0.95


def landscapes(lab):
    seeds = [f"{lab.seed} {number}" for number in range(lab.scaled(SEEDS))]
    yield f"{len(seeds)} searches of {CALLS} executor calls for each row."
    yield "| Landscape | Executors | Tree | Loop | Ratio of mean log gains | Target |"
    yield "|---|---|---|---|---|---|"
    for name, landscape in LANDSCAPES.items():
        for executors in EXECUTORS:
            tree, loop = mean_log_gains(landscape, executors, seeds)
            least = target(landscape, executors)
            figures = f"{math.exp(tree):.2f}x | {math.exp(loop):.2f}x | {tree / loop:.2f}"
            yield f"| {name} | {executors} | {figures} | {least:g}, {'met' if tree >= least * loop else '**missed**'} |"
