"""One function for each subcommand: arguments in, one call, output.

Each imports what it needs when it runs, because start-up is most of a command's time.
"""

import json
import sys
from argparse import Namespace
from pathlib import Path

from ..errors import UsageError
from ..workspace.project import Project


def _project(args: Namespace) -> Project:
    return Project.find(Path.cwd(), args.tree)


def _answer(args: Namespace, data: object, text: str) -> int:
    print(json.dumps(data) if args.json else text)
    return 0


def _remark(*lines: str) -> None:
    for line in filter(None, lines):
        print(line, file=sys.stderr)


def do_init(args: Namespace) -> int:
    from ..search import start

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
    from ..files import read_limited
    from ..search.proposals import Change, propose, worktree_change
    from ..tree.store import MAX_PATCH_MIB

    project = _project(args)
    change = worktree_change(project) if args.from_worktree else None
    if args.patch:
        change = Change(read_limited(args.patch, MAX_PATCH_MIB), str(args.patch), args.patch)
    if args.parent is None:
        from .hooks import with_hooks

        node, notes = with_hooks(
            project, lambda hooks, _: propose(project, args.text, None, args.kind, change, hooks)
        )
    else:
        node, notes = propose(project, args.text, args.parent, args.kind, change)
    _remark(*notes)
    return _answer(args, {"id": node.id, "parent": node.parent, "kind": node.kind, "notes": notes}, node.id)


def do_doctor(args: Namespace) -> int:
    from .doctor import run_doctor

    return run_doctor(_project(args), args.json)


def do_demo(args: Namespace) -> int:
    from .demo import run_demo

    return run_demo(args.folder)
