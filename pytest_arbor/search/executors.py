"""Has the proposer and the executor write one node's patch."""

import contextlib
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import UsageError
from ..files import write_atomically
from ..tree.insights import shorten
from ..workspace.project import Project
from ..workspace.scratch import Scratch
from .executor_workspace import Workspace, edited_version, make_workspace
from .handover import accept_work, brief_for
from .replies import MAX_FIELD, Reply, parse_reply, read_reply, take_reply
from .shell import run_shell
from .texts import UNDECIDED

SHOWN_LINES = 10
# What a POSIX shell and cmd.exe return for a command that is missing or cannot be run.
_CANNOT_RUN = (126, 127, 9009)
# How Python, sh, Node.js and Ruby say that the script which they were to run is missing.
_NO_SCRIPT = re.compile(
    rb"\A\S+: (can't open file|No module named|\d+: cannot open|No such file .* -- )|requireStack: \[\]"
)


class CannotStart(UsageError):
    """Every further node would go the same way."""


class _NothingToJudge(Exception):
    pass


class _Cancelled(Exception):
    pass


@dataclass(frozen=True)
class Commands:
    executor: str
    proposer: str | None
    timeout: float


class FailedTry(NamedTuple):
    reason: str
    # The end of what the command printed.
    output: str


class Executors:
    """One for a run. `write_patch` may be called from several threads."""

    def __init__(self, project: Project, commands: Commands, scratch: Scratch, deadline: float) -> None:
        self.project = project
        self.commands = commands
        self.scratch = scratch
        self.deadline = deadline
        self.cancelled = threading.Event()
        self._proposing = threading.Lock()
        self._has_started: set[str] = set()
        self._last_output: dict[str, str] = {}

    def write_patch(self, node_id: str) -> FailedTry | None:
        """Leaves the node pending with its patch, or abandoned, or else as if it had never started."""
        store = self.project.store
        with store.claim(node_id), contextlib.suppress(_Cancelled):
            with store.edit() as tree:
                node = tree.node(node_id)
                if not node.is_open:  # pruned by hand in the meantime
                    return None
                node.status = "running"
            was_given = node.hypothesis != UNDECIDED
            try:
                if self.commands.proposer and node.hypothesis == UNDECIDED:
                    self._propose(node_id, self.commands.proposer)
                self._execute(node_id)
            except _NothingToJudge as cause:
                if was_given:  # The executor's failure says nothing against someone else's hypothesis.
                    self._withdraw(node_id)
                else:
                    abandon(self.project, node_id, str(cause))
                return FailedTry(str(cause), self._last_output.pop(node_id, ""))
            except Exception:
                self._withdraw(node_id)
                raise
        return None

    def _propose(self, node_id: str, command: str) -> None:
        # In turn, so that each brief names the hypotheses that the others are working on.
        with self._workspace(node_id) as workspace, self._proposing:
            printed = self._run("proposer", command, node_id, workspace)
            reply = read_reply(workspace.reply_file)
            if not reply.hypothesis:
                try:
                    reply = parse_reply(printed)
                except UsageError:
                    reply = Reply(printed.decode(errors="replace").strip()[:MAX_FIELD])
            if not reply.hypothesis:
                raise _NothingToJudge("The proposer gave no hypothesis.")
            with self.project.store.edit() as tree:
                node = tree.nodes[node_id]
                siblings = tree.children_of(tree.nodes[str(node.parent)])
                twins = [each.id for each in siblings if each.is_open and each.hypothesis == reply.hypothesis]
                take_reply(tree, node, reply)
        if twins:
            raise _NothingToJudge(f"The proposer repeated the hypothesis of {twins[0]}, which is under way.")

    def _execute(self, node_id: str) -> None:
        with self._workspace(node_id) as workspace:
            try:
                self._run("executor", self.commands.executor, node_id, workspace)
                version = self._edits(workspace)
            except _NothingToJudge:
                with self.project.store.edit() as tree:
                    take_reply(tree, tree.nodes[node_id], read_reply(workspace.reply_file))
                raise
            accept_work(self.project, node_id, workspace, version, read_reply(workspace.reply_file))

    def _edits(self, workspace: Workspace) -> str:
        try:
            version = edited_version(self.project, workspace)
        except UsageError as error:
            raise _NothingToJudge(f"The executor's edits cannot be read: {error}") from None
        if version == workspace.parent_version:
            raise _NothingToJudge("The executor changed nothing.")
        return version

    @contextlib.contextmanager
    def _workspace(self, node_id: str) -> Iterator[Workspace]:
        tree = self.project.store.load()
        parent = tree.nodes[str(tree.nodes[node_id].parent)]
        top = Path(tempfile.mkdtemp(prefix=f"{node_id}-", dir=self.scratch.folder))
        try:
            yield make_workspace(self.project, tree, parent, top, self.scratch.environment())
        finally:
            shutil.rmtree(top, ignore_errors=True)

    def _run(self, role: str, command: str, node_id: str, workspace: Workspace) -> bytes:
        if self.cancelled.is_set():
            raise _Cancelled
        tree = self.project.store.load()
        node = tree.nodes[node_id]
        workspace.hand_over(brief_for(self.project, tree, node, for_proposer=role == "proposer"))
        environment = workspace.environment(self.scratch.environment(), node)
        environment.update(PWD=str(workspace.root), OLDPWD=str(workspace.root))
        timeout = min(self.commands.timeout, self.deadline - time.monotonic())
        status, stdout, stderr = run_shell(
            command, workspace.root, environment, workspace.brief_file, timeout, self.cancelled.is_set
        )
        write_atomically(log_path(self.project, node_id, role), stdout + stderr)
        self._last_output[node_id] = "\n".join(filter(None, map(_last_lines, (stdout, stderr))))
        if status is None and self.cancelled.is_set():
            raise _Cancelled
        last_words = shorten("".join(stderr.decode(errors="replace").strip().splitlines()[-1:]), 200)
        if (status in _CANNOT_RUN or (status and _NO_SCRIPT.search(stderr))) and role not in self._has_started:
            raise CannotStart(
                f"The {role} cannot start (status {status}): {last_words or command}. "
                "It runs in a workspace, so name a script that is not committed by its absolute path."
            )
        self._has_started.add(role)
        if status is None and timeout < self.commands.timeout and node.hypothesis != UNDECIDED:
            self._withdraw(node_id)  # The run's time ended, which says nothing against the hypothesis.
            raise _Cancelled
        if status is None:
            limit = f"{timeout:.0f} s" if timeout == self.commands.timeout else "the run's time"
            raise _NothingToJudge(f"The {role} did not end within {limit}.")
        if status:
            how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            raise _NothingToJudge(f"The {role} {how}{f': {last_words}' if last_words else '.'}")
        return stdout

    def _withdraw(self, node_id: str) -> None:
        with self.project.store.edit() as tree:
            node = tree.nodes[node_id]
            node.status = "pending"
            if node.hypothesis == UNDECIDED and not node.children and not node.insights:
                tree.nodes[str(node.parent)].children.remove(node_id)
                del tree.nodes[node_id]


def _last_lines(output: bytes) -> str:
    lines = output.decode(errors="replace").strip().splitlines()[-SHOWN_LINES:]
    return "\n".join(shorten(line, 300) for line in lines)


def log_path(project: Project, node_id: str, role: str) -> Path:
    return project.state_dir / "executors" / f"{node_id}-{role}.log"


def abandon(project: Project, node_id: str, reason: str) -> None:
    with project.store.edit() as tree:
        node = tree.nodes[node_id]
        node.status, node.abandoned, node.reason = "pruned", True, reason
