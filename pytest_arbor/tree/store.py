"""The tree's file: locked, written atomically, and healed after a kill."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import filelock
import msgspec

from ..errors import UsageError
from ..files import read_limited, write_atomically
from ..result import Result
from . import codec
from .model import Node, Tree, default_patch_path
from .pruning import call_contender, fall_back

MAX_TREE_MIB = 256
MAX_PATCH_MIB = 64


class TreeStore:
    def __init__(self, path: Path, state_dir: Path) -> None:
        self.path = path
        self.state_dir = state_dir
        self.holdout_log = state_dir / "holdout.log"

    def load(self) -> Tree:
        """Needs no lock, because the file is only ever replaced whole."""
        return self._read()[0]

    def create(self, tree: Tree) -> None:
        with self.lock("tree"):
            if self.path.exists():
                raise UsageError(f"{self.path} exists already.")
            write_atomically(self.path, codec.encode(tree))

    @contextlib.contextmanager
    def edit(self) -> Iterator[Tree]:
        """The current tree, saved when the block ends without an error. Blocks must not nest."""
        with self.lock("tree"):
            tree, document = self._read()
            yield tree
            write_atomically(self.path, codec.encode(tree, document))

    @contextlib.contextmanager
    def claim(self, node_id: str) -> Iterator[None]:
        """Hold a node while working on it. A `running` node that nobody holds reads as `pending`."""
        codec.check_node_id(node_id)
        try:
            held = self.lock(f"node-{node_id}").acquire(timeout=2)
        except filelock.Timeout:
            raise UsageError(f"Another process is working on {node_id}.") from None
        with held:
            yield

    def lock(self, name: str) -> filelock.BaseFileLock:
        """A lock that the operating system frees when its holder dies."""
        folder = self.state_dir / "locks"
        folder.mkdir(parents=True, exist_ok=True)
        return filelock.FileLock(folder / f"{name}.lock")

    def patch_path(self, node: Node) -> Path:
        path = self.path.parent / (node.code_patch or default_patch_path(node.id)).replace("\\", "/")
        if not path.resolve().is_relative_to(self.path.parent.resolve()):
            raise UsageError(f"The patch of {node.id}, {path}, is a link that points outside the repository.")
        return path

    def has_patch(self, node: Node) -> bool:
        """Quick enough to ask of every node."""
        path = (node.code_patch or default_patch_path(node.id)).replace("\\", "/")
        return os.path.exists(os.path.join(os.path.dirname(self.path), path))

    def read_patch(self, node: Node) -> bytes:
        """The node's change against the base commit."""
        if node.parent is None:
            return b""
        path = self.patch_path(node)
        if not path.exists():
            raise UsageError(
                f"{node.id} has no patch at {path}. Put one there, or run `pytest-arbor checkout {node.id}`, "
                f"edit, and run `pytest-arbor submit {node.id}`."
            )
        return read_limited(path, MAX_PATCH_MIB)

    def save_evidence(self, result: Result) -> None:
        """Keep a node's whole result, which is too bulky for the tree."""
        write_atomically(self._evidence_path(str(result.node)), msgspec.json.encode(result))

    def load_evidence(self, node: Node) -> Result | None:
        """The node's last result, if this clone holds it."""
        try:
            result = msgspec.json.decode(self._evidence_path(node.id).read_bytes(), type=Result)
        except OSError, msgspec.DecodeError:
            return None
        return result if result.candidate_tree == node.candidate_tree else None

    def _evidence_path(self, node_id: str) -> Path:
        return self.state_dir / "results" / f"{node_id}.json"

    def _read(self) -> tuple[Tree, codec.Document]:
        if not self.path.exists():
            raise UsageError(
                f"There is no tree at {self.path}. Start one with "
                "`pytest-arbor init --objective TEXT --primary METRIC`, "
                "or use `pytest --arbor`, which needs none."
            )
        tree, document = codec.decode(read_limited(self.path, MAX_TREE_MIB), str(self.path))
        for node in tree.nodes.values():
            if node.status == "running" and not self._is_claimed(node.id):
                node.status = "pending"
        if tree.best.parent and tree.best.status == "pruned":  # by an edit of the file
            fall_back(tree)
            call_contender(tree)
        return tree, document

    def _is_claimed(self, node_id: str) -> bool:
        if not (self.state_dir / "locks").exists():
            return False
        try:
            with self.lock(f"node-{node_id}").acquire(timeout=0):
                return False
        except filelock.Timeout:
            return True
