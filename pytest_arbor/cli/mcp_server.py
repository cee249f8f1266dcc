"""`pytest-arbor mcp`: the subcommands as tools, over standard input and output."""

import asyncio
import contextlib
import functools
import os
from collections.abc import Callable
from typing import ParamSpec, TextIO, TypeVar

import msgspec
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pluggy import HookRelay

from ..errors import ArborError
from ..judge.node import evaluate_node, take_baseline
from ..judge.request import Options
from ..result import Progress, Result
from ..search import handover, proposals, start, tending
from ..search.harvest import harvest as harvest_node
from ..search.views import View, next_view, node_in_full, node_view, tree_view, workspace_view
from ..tree.insights import shorten
from ..tree.model import Kind, Tree
from ..workspace.project import Project
from .judging import harvest_view

P = ParamSpec("P")
T = TypeVar("T")

MAX_NODES_SHOWN = 100
HEARTBEAT_SECONDS = 5.0
_INSTRUCTIONS = (
    "Searches for a faster or leaner version of this project. Repeat: `next` for a brief, `propose` one "
    "hypothesis, `checkout` its workspace and edit there, `submit`, `evaluate`. "
    "`harvest` applies the best node."
)


def serve(project: Project, hooks: HookRelay, stdout: TextIO) -> None:
    # The SDK takes the wire from descriptor 1, and itself keeps stray output off it.
    os.dup2(stdout.fileno(), 1)
    try:
        _build(project, hooks).run("stdio")
    finally:
        os.dup2(2, 1)


def _build(location: Project, hooks: HookRelay) -> MCPServer[None]:
    server: MCPServer[None] = MCPServer("pytest-arbor", instructions=_INSTRUCTIONS, log_level="WARNING")

    def project() -> Project:
        """A new one for each call, because the settings may change while the server runs."""
        return Project(location.root, location.tree_path)

    def tool(function: Callable[P, T]) -> None:
        server.add_tool(_explaining(function))

    @tool
    def init(objective: str, primary: str, secondary: str | None = None) -> View:
        """Create the tree. A metric is throughput_ops_sec, peak_memory_mb, time_ms or a recorded one."""
        return _overview(project(), start.init(project(), objective, primary, secondary))

    @tool
    def show(id: str | None = None) -> View:
        """The tree with its latest nodes, or one node in full with its last result."""
        return node_in_full(project(), id) if id else _overview(project(), project().store.load())

    @tool
    def next() -> View:
        """Pick the parent to extend, and return its brief."""
        return next_view(project(), hooks)

    @tool
    def propose(hypothesis: str, parent: str | None = None, kind: Kind | None = None, patch: str | None = None) -> View:
        """Add a pending node. Give `patch`, a unified diff on top of the parent, or `checkout` later."""
        change = None if patch is None else proposals.Change(patch.encode(), "The patch")
        node, notes = proposals.propose(project(), hypothesis, parent, kind, change, hooks)
        return {**node_view(node), "notes": notes}

    @tool
    def checkout(id: str) -> View:
        """Make a folder with the parent's code, in which to edit."""
        return workspace_view(*handover.checkout(project(), id))

    @tool
    def submit(id: str) -> View:
        """Turn the edits in the node's workspace into its patch, and remove the workspace."""
        return node_view(handover.submit(project(), id))

    @tool
    def note(id: str, text: str) -> View:
        """Add an insight to a node, for later briefs."""
        return node_view(tending.note(project(), id, text))

    @tool
    def prune(id: str) -> View:
        """Close the branch that starts at this node."""
        return node_view(tending.prune(project(), id))

    @tool
    def revive(id: str) -> View:
        """Reopen a pruned or stale branch."""
        return node_view(tending.revive(project(), id))

    @server.tool()
    async def baseline(context: Context[None]) -> View:
        """Test and measure the base commit. Slow; reports progress."""
        return _result_view(await _reporting(context, hooks, lambda options: take_baseline(project(), options)))

    @server.tool()
    async def evaluate(id: str, context: Context[None]) -> View:
        """Judge a node through both gates and record the verdict. Slow; reports progress."""
        return _result_view(await _reporting(context, hooks, lambda options: evaluate_node(project(), id, options)))

    @server.tool()
    async def harvest(context: Context[None], id: str | None = None, commit: bool = False) -> View:
        """Apply the best node's patch to the current branch, after running both gates on the result."""
        return harvest_view(
            await _reporting(context, hooks, lambda options: harvest_node(project(), id, options, commit=commit))
        )

    return server


def _explaining(function: Callable[P, T]) -> Callable[P, T]:
    """The SDK hides the message of every error but its own."""

    @functools.wraps(function)
    def explained(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except (ArborError, OSError) as error:
            raise ToolError(str(error)) from None

    return explained


async def _reporting(context: Context[None], hooks: HookRelay, work: Callable[[Options], T]) -> T:
    """Do slow work in a thread. Report each step, and repeat the last so that the client waits."""
    loop = asyncio.get_running_loop()
    steps: asyncio.Queue[Progress | None] = asyncio.Queue()
    abandoned = False

    def on_progress(progress: Progress) -> None:
        if not abandoned:
            loop.call_soon_threadsafe(steps.put_nowait, progress)

    outcome = loop.run_in_executor(None, _explaining(work), Options(on_progress=on_progress, hooks=hooks))
    outcome.add_done_callback(lambda _: steps.put_nowait(None))
    step: Progress | None = Progress("Starting")
    reports = 0
    try:
        while step:
            reports += 1  # The protocol wants a number that only rises, and each stage counts from 0.
            count = f" {step.done}/{step.total}" if step.total else ""
            await context.report_progress(reports, message=step.stage + count)
            with contextlib.suppress(asyncio.TimeoutError):
                step = await asyncio.wait_for(steps.get(), HEARTBEAT_SECONDS)
        return await outcome
    finally:
        abandoned = True


def _result_view(result: Result) -> View:
    view: View = msgspec.to_builtins(result)
    return view


def _overview(project: Project, tree: Tree) -> View:
    view = tree_view(project, tree)
    shown = {tree.best.id, *list(tree.nodes)[-MAX_NODES_SHOWN:]}
    view["nodes"] = {
        key: {
            "hypothesis": shorten(node["hypothesis"], 200),
            **{field: node[field] for field in ("parent", "status", "verdict", "gain")},
        }
        for key, node in view["nodes"].items()
        if key in shown
    }
    return {**view, "nodes_left_out": len(tree.nodes) - len(shown)}
