"""`run`: select, brief, execute, judge and record, until there is a reason to stop."""

import contextlib
import math
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Literal, NamedTuple

import filelock

from ..errors import NothingMeasured, UsageError
from ..judge.node import evaluate_node
from ..judge.request import Options
from ..result import Progress, Result
from ..tree.model import ROOT, WINNING, Node, Tree
from ..tree.selection import waiting
from ..workspace.patches import DoesNotApply, node_version
from ..workspace.project import Project
from ..workspace.scratch import scratch_space
from .baseline import require_baseline
from .combine import add_next_merge
from .executors import Commands, Executors, FailedTry, abandon
from .handover import checked_out
from .journal import Journal
from .proposals import propose
from .texts import UNDECIDED, describe_gain

Stop = Literal["max_nodes", "max_time", "no_gain", "executor_failed"]
# So many tries in a row that hand back nothing show that the executor itself is broken.
MOST_FAILED_TRIES = 3


@dataclass(frozen=True)
class Plan:
    commands: Commands
    max_nodes: int | None = None
    max_time: float | None = None
    jobs: int = 1


class Listener(NamedTuple):
    say: Callable[[str], None]
    # Entered around each judgement. It yields the callback for progress.
    progress: Callable[[], AbstractContextManager[Callable[[Progress], None]]]


class Summary(NamedTuple):
    stopped: Stop
    reason: str
    tree: Tree
    nodes: list[Node]
    # Since the last one that handed back a patch.
    failed_tries: list[FailedTry]


def run_search(project: Project, plan: Plan, options: Options, listener: Listener) -> Summary:
    project.store.load()
    try:
        only_run = project.store.lock("run").acquire(timeout=0)
    except filelock.Timeout:
        raise UsageError("Another `run` is searching this tree. Use -j to work side by side.") from None
    with only_run:
        return _Run(project, plan, options, listener).search()


class _Run:
    """Executors work in threads. Everything else, judging included, takes turns on the calling thread."""

    def __init__(self, project: Project, plan: Plan, options: Options, listener: Listener) -> None:
        self.project, self.plan, self.options, self.listener = project, plan, options, listener
        self.store = project.store
        tree = self.store.load()
        commands = plan.commands
        key = ascii((commands.executor, commands.proposer, plan.max_nodes, plan.max_time, tree.round))
        self.journal_path = project.state_dir / "run.json"
        self.journal = Journal.resume(self.journal_path, key)
        for ids in (self.journal.started, self.journal.finished):
            ids[:] = [node_id for node_id in ids if node_id in tree.nodes]
        self.began = time.monotonic() - self.journal.seconds
        self.deadline = self.began + (plan.max_time or math.inf)
        self.under_way: dict[Future[FailedTry | None], str] = {}
        self.failed_tries: list[FailedTry] = []
        self.judged_unasked: set[tuple[str, int]] = set()

    def search(self) -> Summary:
        if self.journal.started:
            self.listener.say(f"Going on with the interrupted run, after {len(self.journal.finished)} nodes.")
        self._ensure_baseline()
        with scratch_space() as scratch, ThreadPoolExecutor(self.plan.jobs) as pool:
            executors = Executors(self.project, self.plan.commands, scratch, self.deadline)
            try:
                while True:
                    stop = self._fill(pool, executors)
                    if stop and not self.under_way:
                        break
                    done, _ = wait(self.under_way, return_when=FIRST_COMPLETED)
                    first = next(future for future in self.under_way if future in done)
                    failure = first.result()
                    self.failed_tries = [*self.failed_tries, failure] if failure else []
                    self._conclude(self.under_way.pop(first), failure)
            finally:
                executors.cancelled.set()
                self._save()
        self.journal_path.unlink()
        tree = self.store.load()
        nodes = [tree.nodes[each] for each in dict.fromkeys(self.journal.finished)]
        return Summary(stop, self._explain(stop), tree, nodes, self.failed_tries)

    def _ensure_baseline(self) -> None:
        if not self.store.load().has_baseline:
            with self.listener.progress() as on_progress:
                result = require_baseline(self.project, replace(self.options, on_progress=on_progress))
            self.listener.say(f"{ROOT}: {result.reason}")

    def _fill(self, pool: ThreadPoolExecutor, executors: Executors) -> Stop | None:
        """Start work in every free slot, or say why not."""
        journal = self.journal
        while len(self.under_way) < self.plan.jobs:
            self._add_gains_up()
            tree = self.store.load()
            if time.monotonic() >= self.deadline:
                return "max_time"
            # Those under way may fail too, so they count until one of them shows that the executor works.
            if self.failed_tries and len(self.failed_tries) + len(self.under_way) >= MOST_FAILED_TRIES:
                return "executor_failed"
            taken = {*journal.finished, *self.under_way.values()}
            node_id = next((each for each in journal.started if each not in taken), None)
            if node_id is None:
                if len(journal.started) >= (self.plan.max_nodes or math.inf):
                    return "max_nodes"
                if self._nodes_without_gain(tree) >= self.project.settings.patience:
                    return "no_gain"
                node_id = self._waiting_node(tree, taken) or self._new_node()
                journal.started.append(node_id)
                self._save()
            node = self.store.load().nodes[node_id]
            if node.is_open and not self.store.patch_path(node).exists():
                self.listener.say(f"{node_id}: started on {node.parent} ({node.kind or 'no kind'}).")
                self.under_way[pool.submit(executors.write_patch, node_id)] = node_id
            else:
                self._conclude(node_id)
        return None

    def _add_gains_up(self) -> None:
        """Judge all that needs no executor, so that new hypotheses start from the best code there is."""
        while time.monotonic() < self.deadline:
            if node := next(filter(self._is_due, waiting(self.store.load())), None):
                self.judged_unasked.add((node.id, node.evaluations))
                self._conclude(node.id)
            elif merge := add_next_merge(self.project):
                conflict = f" They conflict in {', '.join(merge.conflicts)}." if merge.conflicts else ""
                self.listener.say(f"{merge.id}: merges {' and '.join(merge.sources)}.{conflict}")
            else:
                return

    def _is_due(self, node: Node) -> bool:
        """A clean merge, or a former winner that has to meet a new best node."""
        is_new_merge = node.sources and not node.conflicts and node.id not in self.journal.finished
        is_wanted = is_new_merge or node.verdict in WINNING
        is_taken = (node.id, node.evaluations) in self.judged_unasked or node.id in self.under_way.values()
        return bool(is_wanted) and not is_taken and self.store.has_patch(node)

    def _nodes_without_gain(self, tree: Tree) -> int:
        latest_first = (tree.nodes[each] for each in reversed(self.journal.finished))
        fruitless = takewhile(lambda node: node.verdict != "accepted", latest_first)
        return sum(not node.sources for node in fruitless)

    def _waiting_node(self, tree: Tree, taken: set[str]) -> str | None:
        """A hypothesis that someone proposed comes before a new one, unless they are working on it."""
        for node in waiting(tree):
            parent = tree.nodes[str(node.parent)]
            if node.id not in taken and self._has_code(tree, parent) and not checked_out(self.project, tree, node):
                return node.id
        return None

    def _has_code(self, tree: Tree, node: Node) -> bool:
        if node.parent and not self.store.has_patch(node):
            return False
        try:
            node_version(self.project, tree, node)
        except DoesNotApply:
            return False
        return True

    def _new_node(self) -> str:
        return propose(self.project, UNDECIDED, hooks=self.options.hooks).node.id

    def _conclude(self, node_id: str, failure: FailedTry | None = None) -> None:
        left_pending = ""
        if self.store.load().nodes[node_id].is_open:
            is_late = time.monotonic() >= self.deadline
            left_pending = failure.reason if failure else "The run's time ended." if is_late else self._judge(node_id)
        self.journal.finished.append(node_id)
        self._save()
        tree = self.store.load()
        node = tree.nodes[node_id]
        if left_pending:
            self.listener.say(f"{node_id}: left pending. {left_pending}")
        else:
            outcome = "not judged" if node.abandoned else node.verdict or node.status
            gain = "" if describe_gain(tree, node) in node.reason else describe_gain(tree, node, ", ")
            self.listener.say(f"{node_id}: {outcome}{gain}. {node.reason}")

    def _judge(self, node_id: str) -> str:
        """Returns why the node has no verdict, if it has none. One bad patch does not end the run."""
        try:
            if twin := self._judged_twin(node_id):
                abandon(self.project, node_id, f"The same code as {twin}, which is not judged again.")
                return ""
            result = self._evaluate(node_id, self.options.budget)
            # Nobody is there to ask again, and a gain that stays pending is missing from the harvest.
            seconds, is_capped = result.larger_budget, self.options.budget or self.project.settings.budget
            if seconds and not is_capped and time.monotonic() + seconds < self.deadline:
                self.listener.say(f"{node_id}: {result.reason} Measuring once more, for up to {seconds:.0f} s.")
                self._evaluate(node_id, seconds)
        except UsageError as error:
            return str(error)
        except NothingMeasured:
            # The next nodes would most likely go the same way. If not, the same command goes on.
            self.journal.finished.append(node_id)
            raise
        return ""

    def _evaluate(self, node_id: str, budget: float | None) -> Result:
        with self.listener.progress() as on_progress:
            return evaluate_node(self.project, node_id, replace(self.options, budget=budget, on_progress=on_progress))

    def _judged_twin(self, node_id: str) -> str | None:
        tree = self.store.load()
        with contextlib.suppress(DoesNotApply):
            version = node_version(self.project, tree, tree.nodes[node_id])
            for other in tree.nodes.values():
                if other.candidate_tree == version and other.id != node_id and not other.is_open:
                    return f"{other.id} ({other.verdict})" if other.verdict else other.id
        return None

    def _save(self) -> None:
        self.journal.seconds = time.monotonic() - self.began
        self.journal.save(self.journal_path)

    def _explain(self, stop: Stop) -> str:
        nodes = self.plan.max_nodes
        return {
            "max_nodes": f"Stopped at the budget of {nodes} node{'s' * (nodes != 1)}.",
            "max_time": f"Stopped at the budget of {self.plan.max_time or 0:g} s.",
            "no_gain": f"Stopped after {self.project.settings.patience} nodes in a row with no new best.",
            "executor_failed": f"Stopped after {len(self.failed_tries)} tries in a row that handed back no patch.",
        }[stop]
