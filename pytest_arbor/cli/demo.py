"""`pytest-arbor demo`: a small project, and five patches that are really judged."""

import itertools
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from rich.rule import Rule
from rich.text import Text

from ..errors import UsageError
from ..judge.node import evaluate_node, take_baseline
from ..judge.request import Options
from ..report.progress import progress_display
from ..report.terminal import make_console, print_result
from ..report.tree_text import print_tree
from ..result import MEMORY, THROUGHPUT
from ..search.proposals import add_child, store_patch
from ..search.start import init
from ..tree.model import ROOT, Kind
from ..workspace.git import IDENTITY, git
from ..workspace.project import Project
from ..workspace.versions import Entry, store_blob, version_of, with_entries

_FILES = Path(__file__).with_name("demo_project")
READER = "jsonlog/reader.py"


class Idea(NamedTuple):
    # The file in demo_project/nodes that replaces the reader.
    name: str
    hypothesis: str
    parent: str = ROOT
    kind: Kind = "exploratory"


IDEAS = (
    Idea("one_line_at_a_time", "Decode one line at a time, so that no list of records is held."),
    Idea("no_blank_check", "Yield records lazily, and drop the check for blank lines."),
    Idea("blocks", "Decode 8 kB of lines in one call, to win the throughput back.", "node_01", "corrective"),
    Idea("regular_expression", "Pick the three fields out with a regular expression."),
    Idea("comment", "Add a comment, which can change nothing."),
)


def create_project(folder: Path) -> None:
    """The committed project, with no tree yet."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is in use. Give the demo a new or empty folder.")
    shutil.copytree(
        _FILES / "base",
        folder,
        ignore=shutil.ignore_patterns("__pycache__"),
        copy_function=shutil.copyfile,
        dirs_exist_ok=True,
    )
    (folder / "gitignore").rename(folder / ".gitignore")
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--no-gpg-sign", "--message=Summarise request logs", env=IDENTITY)


def run_demo(folder: Path | None) -> int:
    names = (Path("arbor-demo" if number == 1 else f"arbor-demo-{number}") for number in itertools.count(1))
    folder = folder or next(name for name in names if not name.exists())
    create_project(folder)
    project, console = Project.find(folder), make_console()
    init(project, "Less memory at equal throughput.", MEMORY, THROUGHPUT)
    steps = [(ROOT, "The baseline: a reader of JSON logs that holds every record at once.")]
    steps += [(_propose(project, idea), idea.hypothesis) for idea in IDEAS]
    for node_id, hypothesis in steps:
        console.print(Rule(f"pytest --arbor-evaluate {node_id}" if node_id != ROOT else "pytest --arbor-baseline"))
        console.print(Text(hypothesis, "italic"))
        with progress_display(console) as on_progress:
            options = Options(on_progress=on_progress)
            result = evaluate_node(project, node_id, options) if node_id != ROOT else take_baseline(project, options)
        result.next_command = ""
        print_result(console, result)
        console.print()
    console.print(Rule("pytest-arbor show"))
    print_tree(console, project.store.load())
    command = f"cd {shlex.quote(str(folder))} && {shlex.quote(sys.executable)} -m pytest --arbor-evaluate node_03"
    console.print(Text(f"\nThe project is yours to try:\n  {command}"), soft_wrap=True)
    return 0


def _propose(project: Project, idea: Idea) -> str:
    reader = store_blob(project.top, (_FILES / "nodes" / f"{idea.name}.py").read_bytes())
    version = with_entries(project.top, version_of(project.top, "HEAD"), {READER: Entry("100644", reader)})
    with project.store.edit() as tree:
        node = add_child(project, tree, tree.node(idea.parent), idea.hypothesis, idea.kind, None)
        store_patch(project, tree, node, version)
    return node.id
