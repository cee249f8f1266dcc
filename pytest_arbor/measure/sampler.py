"""Gathers evidence for open questions, within the budget."""

import math
import random
from collections.abc import Sequence
from typing import Protocol

from .evidence import Block, BlockPlan, Evidence
from .planner import Kind, Need, Question, Urgency, plan

SECONDS_A_BENCHMARK = 4.0
LEAST_BUDGET = 20.0
# Time that ends in no verdict is wasted, so a question that decides it gets this many times the default budget.
DECISIVE_FACTOR = 3


def default_budget(benchmarks: int) -> float:
    """For one suite, beyond the blocks that every verdict needs."""
    return max(LEAST_BUDGET, SECONDS_A_BENCHMARK * benchmarks)


class Runner(Protocol):
    lanes: int

    def clock(self) -> float:
        """Seconds, without those spent waiting for a core."""

    def run(self, plans: Sequence[BlockPlan], budget_ends: float, cap_ends: float) -> list[Block]:
        """Starts no optional block after `budget_ends`, and measures nothing after `cap_ends`."""


class Sampler:
    def __init__(self, runner: Runner, cap: float | None, chance: random.Random) -> None:
        self._runner = runner
        self._chance = chance
        self._is_capped = cap is not None
        self._cap_left = math.inf if cap is None else cap
        # By whether the suite is the hold-out.
        self._spent = {False: 0.0, True: 0.0}
        self._ids: dict[bool, set[str]] = {False: set(), True: set()}
        self.evidence = Evidence()
        # The questions that get no more blocks.
        self.closed: frozenset[Kind] = frozenset()

    def pursue(self, questions: Sequence[Question]) -> None:
        """Runs one round of blocks, or closes the questions for which the budget has none."""
        affordable = [question for question in questions if self._can_afford(question)]
        plans = plan(self.evidence, affordable, self._runner.lanes, self._chance)
        if not plans:
            self.closed |= {question.kind for question in questions}
            return
        started = self._runner.clock()
        budget = min(self._budget_left(question.kind) for question in affordable)
        blocks = self._runner.run(plans, started + budget, started + self._cap_left)
        seconds = self._runner.clock() - started
        self._cap_left -= seconds
        for block in plans:
            if not block.essential:
                self._spent[block.tasks[0].benchmark.test.holdout] += seconds / len(plans)
        self.evidence = Evidence((*self.evidence.blocks, *blocks))

    def _can_afford(self, question: Question) -> bool:
        self._ids[question.kind.holdout].update(benchmark.test.id for benchmark in question.benchmarks)
        # Running a benchmark once is testing, which a spent budget must not skip.
        return question.need is Need.RUN or self._budget_left(question.kind) > 0

    def _budget_left(self, kind: Kind) -> float:
        if self._is_capped or kind.urgency is Urgency.ESSENTIAL:
            return self._cap_left
        factor = DECISIVE_FACTOR if kind.urgency is Urgency.DECISIVE else 1
        return factor * default_budget(len(self._ids[kind.holdout])) - self._spent[kind.holdout]
