"""`pytest-arbor mcp`: the subcommands as tools, over standard input and output."""

import asyncio
import functools
import itertools
import math
import os
import time
from collections.abc import Callable
from typing import TextIO

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pluggy import HookRelay

from ..errors import ArborError
from ..search import handover, proposals, start, tending
from ..search.combine import combine as combine_nodes
from ..search.views import View, next_view, node_in_full, node_view, tree_view, without_stacks, workspace_view
from ..tree.insights import shorten
from ..tree.model import Kind, Tree
from ..workspace.project import Project
from .mcp_calls import LongCall

# By name, the latest last, each with its arguments.
Calls = dict[str, tuple[LongCall, object]]

MAX_NODES_SHOWN = 100
HEARTBEAT_SECONDS, POLL_SECONDS = 4.0, 0.05
_INSTRUCTIONS = (
    "Searches for a faster or leaner version of this project. If it has no benchmarks, `capture` writes them: have "
    "them committed before `init`. Repeat: `next` for a brief, `propose` one "
    "hypothesis, `checkout` its workspace and edit there, `submit`, `evaluate`. "
    "`combine` the nodes that `next` suggests, so that gains add up. `harvest` applies the best node."
)


def serve(project: Project, hooks: HookRelay, stdout: TextIO) -> None:
    # The SDK takes the wire from descriptor 1, and itself keeps stray output off it.
    os.dup2(stdout.fileno(), 1)
    calls: Calls = {}
    try:
        _build(project, hooks, calls).run("stdio")
    finally:
        for call, _ in calls.values():
            call.cancel()
        os.dup2(2, 1)


def _build(location: Project, hooks: HookRelay, calls: Calls) -> MCPServer[None]:
    server: MCPServer[None] = MCPServer("pytest-arbor", instructions=_INSTRUCTIONS, log_level="WARNING")

    def project() -> Project:
        """A new one for each call, because the settings may change while the server runs."""
        return Project(location.root, location.tree_path)

    def tool[**P, T](function: Callable[P, T]) -> None:
        server.add_tool(_explaining(function))

    @tool
    def init(objective: str, primary: str, secondary: str | None = None) -> View:
        """Create the tree. A metric is throughput_ops_sec, peak_memory_mb, time_ms or a recorded one."""
        return _overview(project(), start.init(project(), objective, primary, secondary))

    @tool
    def show(id: str | None = None) -> View:
        """The tree with its latest nodes, or one node in full with its last result."""
        if not id:
            return _overview(project(), project().store.load())
        node = node_in_full(project(), id)
        return {**node, "result": node["result"] and without_stacks(node["result"])}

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
    def combine(ids: list[str]) -> View:
        """Add a pending node that merges two or more. Evaluate it, or `checkout` it if it has `conflicts`."""
        node, notes = combine_nodes(project(), ids)
        return {**node_view(node), "notes": notes}

    @tool
    def checkout(id: str) -> View:
        """Make a folder with the parent's code, in which to edit."""
        return workspace_view(*handover.checkout(project(), id))

    @tool
    def submit(id: str) -> View:
        """Turn the edits in the node's workspace into its patch, and remove it unless there is a `warning`."""
        node, warning = handover.submit(project(), id)
        return {**node_view(node), "warning": warning}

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

    async def long_call(context: Context[None], tool: str, subject: str = "", **arguments: object) -> View:
        """Asking again for what is under way waits for that, and does not start it twice."""
        name = f"{tool} {subject}".strip()
        call, asked = calls.pop(name, (None, None))
        if call and not call.outcome and asked != arguments:
            calls[name] = call, asked
            raise ToolError(f"`{name}` is under way with other arguments. Wait for its `result`, or `cancel` it.")
        if not call or call.outcome:
            call = LongCall(project(), tool, arguments)
        calls[name] = call, arguments
        outcome = await _follow(context, call, math.inf)
        if outcome["state"] != "done":
            raise ToolError(outcome.get("error", "The call was cancelled."))
        view: View = outcome["result"]
        return view

    def find(name: str | None) -> tuple[str, LongCall]:
        name = name or "".join(list(calls)[-1:])
        if name not in calls:
            raise ToolError(f"There is no such call. This server has had: {', '.join(calls) or 'none'}.")
        return name, calls[name][0]

    @server.tool()
    async def capture(
        context: Context[None], targets: list[str] | None = None, command: list[str] | None = None
    ) -> View:
        """Write benchmarks and a hold-out from the calls that `command`, or else the unit suite, makes to `targets`.

        Targets are dotted names, by default the costliest entry points. The files must be committed before `init`.
        Slow: after a time-out, call `result`.
        """
        return await long_call(context, "capture", targets=targets or [], command=command or [])

    @server.tool()
    async def baseline(context: Context[None]) -> View:
        """Test and measure the base commit. Slow: after a time-out, call `result`."""
        return await long_call(context, "baseline")

    @server.tool()
    async def evaluate(id: str, context: Context[None]) -> View:
        """Judge a node through both gates and record the verdict. Slow: after a time-out, call `result`."""
        return await long_call(context, "evaluate", id, id=id)

    @server.tool()
    async def sweep(
        target: str, values: list[bool | int | float | str], context: Context[None], parent: str | None = None
    ) -> View:
        """Compare values of the constant FILE:NAME, and judge the best. Slow: after a time-out, call `result`."""
        return await long_call(context, "sweep", target, target=target, values=list(map(str, values)), parent=parent)

    @server.tool()
    async def recheck(context: Context[None]) -> View:
        """Move the tree onto HEAD's tests, and judge its nodes again. Slow: after a time-out, call `result`."""
        return await long_call(context, "recheck")

    @server.tool()
    async def harvest(context: Context[None], id: str | None = None, commit: bool = False) -> View:
        """Run both gates on the best node's patch, and apply it to the branch. After a time-out, call `result`."""
        return await long_call(context, "harvest", id=id, commit=commit)

    @server.tool()
    async def result(context: Context[None], call: str | None = None, wait_seconds: float = 20) -> View:
        """The state of a slow call, and its result once it is done. `call` is as "evaluate node_01", or the latest."""
        name, found = find(call)
        return {"call": name, **await _follow(context, found, wait_seconds)}

    @server.tool()
    async def cancel(call: str | None = None) -> View:
        """End a slow call, as Ctrl-C would. `call` is as "evaluate node_01", or the latest."""
        name, found = find(call)
        await asyncio.to_thread(found.cancel)
        return {"call": name, **(found.outcome or {})}

    return server


def _explaining[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """The SDK hides the message of every error but its own."""

    @functools.wraps(function)
    def explained(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except (ArborError, OSError) as error:
            raise ToolError(str(error)) from None

    return explained


async def _follow(context: Context[None], call: LongCall, seconds: float) -> View:
    """Report each stage, and repeat the last so that the client waits.

    A client cancels its request when it times out, so that ends only this wait.
    """
    deadline, heartbeat = time.monotonic() + seconds, 0.0
    seen, reports = len(call.stages) - 1, itertools.count(1)  # The protocol wants a number that only rises.
    while not call.outcome and time.monotonic() < deadline:
        news = call.stages[seen:]
        seen += len(news)
        for stage in news or call.stages[-1:] * (time.monotonic() > heartbeat):
            await context.report_progress(next(reports), message=stage)
            heartbeat = time.monotonic() + HEARTBEAT_SECONDS
        await asyncio.sleep(POLL_SECONDS)
    return call.outcome or {"state": "running", "stage": call.stages[-1]}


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
