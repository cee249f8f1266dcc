"""The subcommands that run tests: `run`, `record`, `sweep`, `recheck` and `harvest`."""

import json
import sys
from argparse import Namespace
from typing import TextIO

import msgspec
from pluggy import HookRelay
from rich.console import Console
from rich.text import Text

from .. import units
from ..errors import MachineFault, NothingMeasured, UsageError
from ..judge.request import Options
from ..report.progress import progress_display
from ..report.terminal import make_console
from ..search import harvest as harvesting
from ..search import merging
from ..search import recheck as rechecking
from ..search import sweep as sweeping
from ..search.combine import suggested_merge
from ..search.executors import Commands, FailedTry, log_path
from ..search.loop import Listener, Plan, run_search
from ..search.texts import describe_gain
from ..search.views import View, node_view
from ..tree.model import ROOT, Tree
from ..workspace.project import Project
from .hooks import with_hooks

EXECUTOR_TIMEOUT_FACTOR = 6


class _Output:
    """Under `--json`, standard output holds one document and the commentary goes to standard error."""

    def __init__(self, args: Namespace, stdout: TextIO) -> None:
        self.stdout, self.as_json = stdout, args.json
        self.console: Console = make_console(sys.stderr if args.json else stdout)

    def say(self, line: str) -> None:
        printable = "".join(each if each.isprintable() else " " for each in line)
        self.console.print(Text(printable), soft_wrap=True)

    def close(self, view: View, *lines: str) -> None:
        for line in filter(None, lines):
            self.say(line)
        if self.as_json:
            print(json.dumps(view), file=self.stdout)


def run(project: Project, args: Namespace) -> int:
    if not args.executor.strip():
        raise UsageError("--executor is empty.")
    timeout = args.executor_timeout or project.settings.timeout * EXECUTOR_TIMEOUT_FACTOR
    plan = Plan(Commands(args.executor, args.proposer, timeout), args.max_nodes, args.max_time, args.jobs)

    def action(hooks: HookRelay, stdout: TextIO) -> int:
        output = _Output(args, stdout)
        listener = Listener(output.say, lambda: progress_display(output.console))
        try:
            summary = run_search(project, plan, Options(args.budget, hooks=hooks), listener)
        except KeyboardInterrupt:
            output.say("The same command goes on from here.")
            raise
        stopped, reason, tree, nodes, failed_tries = summary
        best, merge = tree.best, suggested_merge(project, tree)
        view = {
            "stopped": stopped,
            "reason": reason,
            "best_candidate": best.id,
            "gain": tree.gain(best),
            "nodes": [node_view(node) for node in nodes],
        }
        logs = log_path(project, ROOT, "executor").parent
        has_logs = failed_tries or any(each.abandoned for each in nodes)
        pending = ", ".join(each.id for each in nodes if each.is_open)
        output.close(
            view,
            reason,
            *(_last_try(failed_tries[-1]) if stopped == "executor_failed" else ()),
            f"What the executors printed is in {logs}." if has_logs else "",
            f"Left pending: {pending}." if pending else "",
            _best_line(tree),
            f"Not merged yet: pytest-arbor combine {' '.join(each.id for each in merge.sources)}" if merge else "",
            "Next: pytest-arbor harvest" if best.parent and best.status != "harvested" else "",
        )
        if not any(node.verdict for node in nodes):
            raise NothingMeasured("No node of this run was judged.")
        return 0

    return with_hooks(project, action)


def _last_try(failure: FailedTry) -> list[str]:
    printed = [f"  {line}" for line in failure.output.splitlines()]
    heading = "It printed:" if printed else "It printed nothing."
    return [f"The last try: {failure.reason}", heading, *printed]


def _best_line(tree: Tree) -> str:
    best = tree.best
    return f"Best: {best.id}{describe_gain(tree, best, ', ')}." if best.parent else "No node has beaten the baseline."


def sweep(project: Project, args: Namespace) -> int:
    def action(hooks: HookRelay, stdout: TextIO) -> int:
        output = _Output(args, stdout)
        with progress_display(output.console) as on_progress:
            options = Options(args.budget, on_progress, hooks)
            done = sweeping.sweep(project, args.target, args.values, args.parent, options)
        output.say(f"Against {done.parent}:")
        for line in _sweep_table(done):
            output.say(line)
        result = done.result
        ending = f"{result.node}: {result.verdict}. {result.reason}" if result else f"No value beats {done.parent}."
        output.close(sweep_view(done), ending, f"Next: {result.next_command}" if result else "")
        return result.exit_code if result else 1

    return with_hooks(project, action)


def _sweep_table(done: sweeping.Sweep) -> list[str]:
    rows = [("  value", "outcome", "interval")]
    for trial in done.trials:
        bounds = [units.gain_interval(row.low, row.high, row.metric) for row in trial.rows[:1]]
        rows.append((f"{'*' if trial is done.winner else ' '} {trial.value!r}", trial.outcome, "".join(bounds)))
    # A long reason must not push every interval off the screen.
    widths = [min(40, max(len(row[column]) for row in rows)) for column in (0, 1)]
    return [f"{value:{widths[0]}}  {outcome:{widths[1]}}  {bounds}".rstrip() for value, outcome, bounds in rows]


def sweep_view(done: sweeping.Sweep) -> View:
    values = [
        {
            "value": trial.value,
            "current": trial.is_current,
            "gain": 1 - trial.rows[0].estimated_cost if trial.rows else 0.0 if trial.is_current else None,
            "overall": msgspec.to_builtins(trial.rows),
            "problem": trial.problem,
        }
        for trial in done.trials
    ]
    return {
        "parent": done.parent,
        "values": values,
        "winner": done.winner and done.winner.value,
        "id": done.result and done.result.node,
        "verdict": done.result and done.result.verdict,
        "reason": done.result and done.result.reason,
    }


def recheck(project: Project, args: Namespace) -> int:
    def action(hooks: HookRelay, stdout: TextIO) -> int:
        output = _Output(args, stdout)
        with progress_display(output.console) as on_progress:
            done = rechecking.recheck(project, Options(args.budget, on_progress, hooks))
        nodes = [done.tree.nodes[each] for each in done.before]
        output.close(
            recheck_view(done),
            f"The tree now stands on commit {str(done.tree.base_commit)[:12]}.",
            *(
                f"{each.id}: {each.verdict}, was {done.before[each.id] or 'not judged'}. {each.reason}"
                for each in nodes
            ),
            _best_line(done.tree),
        )
        return MachineFault.exit_code if any(each.is_open for each in nodes) else 0

    return with_hooks(project, action)


def recheck_view(done: rechecking.Recheck) -> View:
    tree = done.tree
    nodes = [{**node_view(tree.nodes[key]), "verdict_before": verdict} for key, verdict in done.before.items()]
    return {"base_commit": tree.base_commit, "best_candidate": tree.best.id, "nodes": nodes}


def record(project: Project, args: Namespace) -> int:
    def action(hooks: HookRelay, stdout: TextIO) -> int:
        output = _Output(args, stdout)
        with progress_display(output.console) as on_progress:
            done = list(merging.record(project, args.files, Options(args.budget, on_progress, hooks)))
        tree = project.store.load()
        rows = [{**node_view(tree.nodes[node_id]), "action": what} for node_id, what in done]
        output.close(
            {"best_candidate": tree.best.id, "nodes": rows},
            *(f"{row['id']}: {row['verdict'] or 'baseline'} ({row['action']}). {row['reason']}" for row in rows),
            f"Best: {tree.best.id}{describe_gain(tree, tree.best, ', ')}.",
        )
        return 0

    return with_hooks(project, action)


def harvest(project: Project, args: Namespace) -> int:
    def action(hooks: HookRelay, stdout: TextIO) -> int:
        output = _Output(args, stdout)
        with progress_display(output.console) as on_progress:
            done = harvesting.harvest(project, args.id, Options(None, on_progress, hooks), commit=args.commit)
        where = f"Committed as {done.commit[:12]}" if done.commit else "Staged"
        first = "git commit, then " if done.files and not done.commit else ""
        output.close(
            harvest_view(done),
            f"Harvested {done.node.id}{f': {done.gain}' if done.gain else ''}.",
            f"Unit gate {done.gates.unit}, hold-out {done.gates.holdout}.",
            *(f"It breaks a guard: {guard}." for guard in done.node.broken_guards[:3]),
            f"{where}: {', '.join(done.files)}." if done.files else "This branch held the change already.",
            f"Next: {first}pytest-arbor init --new-round",
        )
        return 0

    return with_hooks(project, action)


def harvest_view(done: harvesting.Harvest) -> View:
    return {
        "id": done.node.id,
        "files": done.files,
        "gates": msgspec.to_builtins(done.gates),
        "commit": done.commit,
    }
