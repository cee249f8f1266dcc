"""The subcommands that run tests: `run`, `record` and `harvest`."""

import json
import sys
from argparse import Namespace
from typing import TextIO

import msgspec
from pluggy import HookRelay
from rich.console import Console
from rich.text import Text

from ..errors import NothingMeasured, UsageError
from ..judge.request import Options
from ..report.progress import progress_display
from ..report.terminal import make_console
from ..search import harvest as harvesting
from ..search import merging
from ..search.executors import Commands, log_path
from ..search.loop import Listener, Plan, run_search
from ..search.texts import describe_gain
from ..search.views import View, node_view
from ..tree.model import ROOT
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
            stopped, reason, tree, nodes = run_search(project, plan, Options(args.budget, hooks=hooks), listener)
        except KeyboardInterrupt:
            output.say("The same command goes on from here.")
            raise
        best = tree.best
        view = {
            "stopped": stopped,
            "reason": reason,
            "best_candidate": best.id,
            "gain": tree.gain(best),
            "nodes": [node_view(node) for node in nodes],
        }
        logs = log_path(project, ROOT, "executor").parent
        output.close(
            view,
            reason,
            f"What the executors printed is in {logs}." if any(node.abandoned for node in nodes) else "",
            f"Best: {best.id}{describe_gain(tree, best, ', ')}." if best.parent else "No node has beaten the baseline.",
            "Next: pytest-arbor harvest" if best.parent and best.status != "harvested" else "",
        )
        if not any(node.verdict for node in nodes):
            raise NothingMeasured("No node of this run was judged.")
        return 0

    return with_hooks(project, action)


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
