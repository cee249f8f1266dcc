"""The process of one long MCP call. It prints its progress and then its outcome, as lines of JSON."""

import json
import os
import signal
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

import msgspec
from pluggy import HookRelay

from ..capture.command import capture
from ..errors import ArborError
from ..judge.node import evaluate_node, take_baseline
from ..judge.request import Options
from ..result import Progress
from ..search.harvest import harvest
from ..search.recheck import recheck
from ..search.sweep import sweep
from ..search.views import without_stacks
from ..workspace.project import Project
from .exits import guarded
from .hooks import with_hooks
from .judging import harvest_view, recheck_view, sweep_view


def _perform(project: Project, tool: str, given: dict[str, Any], options: Options) -> object:
    match tool:
        case "baseline":
            return msgspec.to_builtins(take_baseline(project, options))
        case "evaluate":
            return without_stacks(msgspec.to_builtins(evaluate_node(project, given["id"], options)))
        case "sweep":
            return sweep_view(sweep(project, given["target"], given["values"], given["parent"], options))
        case "recheck":
            return recheck_view(recheck(project, options))
        case "capture":
            return asdict(capture(project, given["targets"], given["command"], options.on_progress))
    return harvest_view(harvest(project, given["id"], options, commit=given["commit"]))


def _send(stream: TextIO, **message: object) -> None:
    stream.write(f"{json.dumps(message)}\n")
    stream.flush()


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Cancelling is Ctrl-C.
    request = json.loads(sys.argv[1])
    project = Project(Path(request["root"]), Path(request["tree"]))
    os.chdir(project.root)

    def action(hooks: HookRelay, stdout: TextIO) -> object:
        def on_progress(step: Progress) -> None:
            _send(stdout, stage=step.stage + (f" {step.done}/{step.total}" if step.total else ""))

        return _perform(project, request["tool"], request["arguments"], Options(None, on_progress, hooks))

    try:
        _send(sys.stdout, state="done", result=with_hooks(project, action))
    except (ArborError, OSError) as error:
        _send(sys.stdout, state="failed", error=str(error))
    return 0


if __name__ == "__main__":
    sys.exit(guarded(main))
