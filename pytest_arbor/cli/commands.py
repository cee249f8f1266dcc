"""One function for each subcommand: arguments in, one call, output.

Most imports are lazy, because start-up is most of a command's time.
"""

import json
import shlex
import sys
from argparse import Namespace
from pathlib import Path
lazy from importlib.resources import files
lazy from importlib.util import find_spec

from ..errors import UsageError
from ..tree.model import Node
from ..workspace.project import Project
lazy from ..files import read_limited, write_atomically
lazy from ..report.html import render_html
lazy from ..report.mermaid import render_mermaid
lazy from ..report.terminal import make_console
lazy from ..report.tree_text import print_node, print_tree
lazy from ..search import start
lazy from ..search.combine import combine
lazy from ..search.handover import checkout, left_out_folder, submit
lazy from ..search.proposals import Change, propose, worktree_change
lazy from ..search.tending import note, prune, revive
lazy from ..search.views import next_view, node_in_full, node_view, tree_view, workspace_view
lazy from ..tree.store import MAX_PATCH_MIB
lazy from .capture import run_capture
lazy from .demo import run_demo
lazy from .doctor import run_doctor
lazy from .history import run_bisect, run_compare, run_history
lazy from .hooks import with_hooks
lazy from .judging import harvest, recheck, record, run, sweep
lazy from .mcp_server import serve
lazy from .merge import run_merge


def _project(args: Namespace) -> Project:
    return Project.find(Path.cwd(), args.tree)


def _answer(args: Namespace, data: object, text: str) -> int:
    print(json.dumps(data) if args.json else text)
    return 0


def _answer_node(args: Namespace, node: Node, text: str) -> int:
    return _answer(args, node_view(node), text)


def _tree_option(args: Namespace, option: str) -> str:
    return f" {option}={shlex.quote(str(args.tree))}" if args.tree else ""


def _remark(*lines: str) -> None:
    for line in filter(None, lines):
        print(line, file=sys.stderr)


def do_capture(args: Namespace) -> int:
    return run_capture(_project(args), args)


def do_init(args: Namespace) -> int:
    project = _project(args)
    if args.new_round:
        tree = start.new_round(project, args.objective, args.primary, args.secondary)
    elif args.objective is None or args.primary is None:
        raise UsageError("init needs --objective TEXT and --primary METRIC.")
    else:
        tree = start.init(project, args.objective, args.primary, args.secondary)
    return _answer(
        args,
        {"tree": str(project.tree_path), "base_commit": tree.base_commit, "round": tree.round},
        f"Started round {tree.round} in {project.tree_path.name}, at commit {str(tree.base_commit)[:12]}.\n"
        "Next: pytest --arbor-baseline",
    )


def do_propose(args: Namespace) -> int:
    project = _project(args)
    change = worktree_change(project) if args.from_worktree else None
    if args.patch:
        change = Change(read_limited(args.patch, MAX_PATCH_MIB), str(args.patch), args.patch)
    if args.parent is None:
        node, notes = with_hooks(project, lambda hooks, _: propose(project, args.text, None, args.kind, change, hooks))
    else:
        node, notes = propose(project, args.text, args.parent, args.kind, change)
    _remark(*notes)
    return _answer(args, {"id": node.id, "parent": node.parent, "kind": node.kind, "notes": notes}, node.id)


def do_combine(args: Namespace) -> int:
    node, notes = combine(_project(args), [args.first, *args.others])
    _remark(*notes)
    view = {"id": node.id, "parent": node.parent, "sources": node.sources, "conflicts": node.conflicts}
    return _answer(args, view, node.id)


def do_next(args: Namespace) -> int:
    project = _project(args)
    view = with_hooks(project, lambda hooks, _: next_view(project, hooks))
    return _answer(args, view, view["brief"].rstrip())


def do_checkout(args: Namespace) -> int:
    node, workspace = checkout(_project(args), args.id, args.dir)
    view = workspace_view(node, workspace)
    if not args.json:
        _remark(
            f"The brief is in {workspace.brief_file}.",
            f"To import the workspace's code: PYTHONPATH={shlex.quote(view['environment']['PYTHONPATH'])}",
            f"Next: edit, then pytest-arbor submit {node.id}{_tree_option(args, '--tree')}",
        )
    return _answer(args, view, view["workspace"])


def do_submit(args: Namespace) -> int:
    project = _project(args)
    node, warning = submit(project, args.id)
    _remark(warning)
    if (kept := left_out_folder(project, node.id)).exists():
        _remark(f"New files that git ignores are no part of the patch. They are kept in {kept}.")
    evaluate = f"pytest --arbor-evaluate {node.id}{_tree_option(args, '--arbor-tree')}"
    advice = "" if warning else f"\nNext: {evaluate}"
    return _answer(args, {**node_view(node), "warning": warning}, f"Wrote {node.code_patch}.{advice}")


def do_note(args: Namespace) -> int:
    return _answer_node(args, note(_project(args), args.id, args.text), f"Noted on {args.id}.")


def do_prune(args: Namespace) -> int:
    return _answer_node(args, prune(_project(args), args.id), f"Closed the branch at {args.id}.")


def do_revive(args: Namespace) -> int:
    node = revive(_project(args), args.id)
    return _answer_node(args, node, f"{node.id} is {node.status} again.")


def do_show(args: Namespace) -> int:
    project = _project(args)
    if args.mermaid and (args.json or args.id):
        raise UsageError("--mermaid draws the whole tree. Give it neither an ID nor --json.")
    if args.json:
        return _answer(
            args, node_in_full(project, args.id) if args.id else tree_view(project, project.store.load()), ""
        )
    tree = project.store.load()
    if args.mermaid:
        print(render_mermaid(tree).rstrip("\n"))
        return 0
    if args.id:
        node = tree.node(args.id)
        print_node(make_console(), tree, node, project.store.load_evidence(node), project.store.holdout_log)
    else:
        print_tree(make_console(), tree)
    return 0


def do_report(args: Namespace) -> int:
    project = _project(args)
    page = render_html(project.store.load(), project.store)
    if args.html.resolve() == project.tree_path.resolve():
        raise UsageError(f"{args.html} is the tree itself. Name another file for the page.")
    write_atomically(args.html, page.encode(errors="backslashreplace"))
    _remark(f"Wrote {args.html}.")
    return 0


def do_run(args: Namespace) -> int:
    return run(_project(args), args)


def do_record(args: Namespace) -> int:
    return record(_project(args), args)


def do_sweep(args: Namespace) -> int:
    return sweep(_project(args), args)


def do_recheck(args: Namespace) -> int:
    return recheck(_project(args), args)


def do_merge(args: Namespace) -> int:
    return run_merge(args)


def do_compare(args: Namespace) -> int:
    return run_compare(_project(args), args)


def do_bisect(args: Namespace) -> int:
    return run_bisect(_project(args), args)


def do_history(args: Namespace) -> int:
    return run_history(_project(args), args)


def do_harvest(args: Namespace) -> int:
    return harvest(_project(args), args)


def do_mcp(args: Namespace) -> int:
    if find_spec("mcp") is None:
        raise UsageError("The MCP server needs an extra: pip install 'pytest-arbor[mcp]'.")
    project = _project(args)
    with_hooks(project, lambda hooks, stdout: serve(project, hooks, stdout))
    return 0


def do_skill(args: Namespace) -> int:
    print((files("pytest_arbor") / "skills" / "pytest-arbor" / "SKILL.md").read_text("utf-8"), end="")
    return 0


def do_doctor(args: Namespace) -> int:
    return run_doctor(_project(args), args.json)


def do_demo(args: Namespace) -> int:
    return run_demo(args.folder)
