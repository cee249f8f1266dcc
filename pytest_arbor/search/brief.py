"""The brief: what whoever writes the next patch needs to know, in a bounded number of words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import UsageError
from ..tree.combining import merge_base
from ..tree.insights import is_failure, lesson, own_insights, shorten
from ..tree.model import ROOT, WINNING, Kind, Node, Tree
from ..workspace.holdout import without_tests
from ..workspace.patches import NodeVersions, make_patch
from ..workspace.project import Project
from ..workspace.protected import describe_protected
from .texts import UNDECIDED, describe_gain

MAX_WORDS = 7800
# Long tokens, such as a line of minified data, count as several words.
_CHARACTERS_A_WORD = 10
# The parent's patch shares these with the profile, and gives way: the workspace holds the parent's code anyway.
_WORDS_OF_CODE, _LEAST_FOR_THE_PATCH = 2600, 200
REPLY_FILE = ".pytest-arbor/reply.json"

_KINDS = {
    "exploratory": "try an approach that differs from all that was tried here",
    "corrective": "repair what the parent broke, and keep as much of its gain as you can",
    "refinement": "the parent works, so tune it or take it further",
}
_RULES = (
    "The patch is judged by the unit tests, by the benchmarks, and by a hold-out suite that you cannot see. "
    "Keep behaviour the same for every input. Do not remember answers between calls, unless the benchmark "
    "is marked `cached=True`, and do not move work to import time, to set-up or to the background. "
    "Leaks, rare slow calls and start-up costs count against it."
)


@dataclass(frozen=True)
class Assignment:
    parent: Node
    kind: Kind
    # The node to be written, once it exists.
    node: Node | None = None
    for_proposer: bool = False
    note: str = ""


def write_brief(project: Project, tree: Tree, assignment: Assignment) -> str:
    parent = assignment.parent
    siblings = [child for child in tree.children_of(parent) if child is not assignment.node]
    others = [child for child in reversed(siblings) if not is_failure(child)]
    merge = _work_to_merge(project, tree, assignment.node)
    profile = "" if merge else _hot_spots(project, tree, parent)
    before = [
        _section("Objective", _clip(tree.objective, 400), _goal(tree)),
        _section("Your task", *_task(assignment, siblings)),
        _section("The work to merge in", merge),
        _section(f"The parent, {parent.id}", *_parent(tree, parent)),
        _section("Where time and memory go now", profile),
        _section("The parent's patch, against the base commit", _patch(project, parent, _cost(merge or profile))),
        _section("What the ancestors taught, nearest first", _ancestors(tree, parent)),
        _section("Found on other branches: do not repeat these", _found_elsewhere(tree, parent)),
    ]
    after = [
        _section("Other hypotheses on this parent: choose a different one", _lessons(others, 500, "hypotheses")),
        _section(
            "Lessons of earlier rounds",
            _bullets([shorten(each, 500) for each in tree.lessons[::-1]], 600, "lessons"),
        ),
        _section("What may not be edited", _clip(describe_protected(project.settings), 300), _RULES),
        _section("What to hand back", _hand_back(project, assignment)),
    ]
    room = MAX_WORDS - sum(map(_cost, before + after)) - 50
    failed = sorted(filter(is_failure, reversed(siblings)), key=lambda child: -child.judged_order)
    failures = _section("Failed on this parent: do not repeat these", _lessons(failed, room, "failures"))
    return "\n\n".join(filter(None, ["# Brief", *before, failures, *after])) + "\n"


def _section(title: str, *paragraphs: str) -> str:
    return "\n\n".join([f"## {title}", *filter(None, paragraphs)]) if any(paragraphs) else ""


def _goal(tree: Tree) -> str:
    definition = tree.metrics_definition
    direction = "higher" if definition.rises_when_better(definition.primary) else "lower"
    goal = f"Improve `{shorten(definition.primary, 100)}` ({direction} is better)"
    if definition.secondary:
        goal += f", and let no benchmark's `{shorten(definition.secondary, 100)}` get worse than at the baseline"
    return f"{goal}. The best node so far is {tree.best.id}{describe_gain(tree, tree.best, ', with ')}."


def _task(assignment: Assignment, siblings: list[Node]) -> list[str]:
    node, kind = assignment.node, assignment.kind
    lines = [assignment.note, f"The kind of hypothesis that fits is **{kind}**: {_KINDS[kind]}."]
    if node and node.conflicts:
        return [
            f"This is a merge, as {node.id}. The workspace holds the code of {node.parent}. Add to it all the work of "
            f"{', '.join(node.sources[1:])}, which is shown below, and keep the gain of each. Try nothing new.",
            _clip(f"Git could not merge them, because they conflict in {', '.join(node.conflicts)}.", 200),
        ]
    if node and node.hypothesis != UNDECIDED:
        return [*lines, f"Carry out this hypothesis, as {node.id}:", _clip(node.hypothesis, 600)]
    if node and not assignment.for_proposer:
        earlier = assignment.parent.children[: assignment.parent.children.index(node.id)]
        place = sum(each.is_open and each.hypothesis == UNDECIDED and each.id in earlier for each in siblings)
        if place:
            lines.append(
                f"{place} more executors have this brief and have not said what they will try. So that yours "
                f"differs, rank your ideas, most promising first, and carry out number {place + 1}."
            )
    return [*lines, "Test one idea, so that the verdict says whether that idea works."]


def _parent(tree: Tree, parent: Node) -> list[str]:
    baseline = tree.baseline or {}
    metrics = [
        shorten(
            f"{name}: {value}" + (f" (baseline {baseline[name]})" if name in baseline and parent.parent else ""),
            200,
        )
        for name, value in (parent.metrics or {}).items()
    ]
    metrics += (f"broken guard: {shorten(guard, 200)}" for guard in parent.broken_guards)
    insights = own_insights(parent)
    return [
        _clip(parent.hypothesis, 200),
        f"Status: {parent.status}{f', verdict: {parent.verdict}' if parent.verdict else ''}.",
        _bullets(metrics, 200, "metrics and guards"),
        _clip(insights, 500),
    ]


def _hot_spots(project: Project, tree: Tree, parent: Node) -> str:
    for node in (parent, *tree.ancestors(parent)):
        if node.hot_spots:
            # The tree keeps only the summary.
            evidence = project.store.load_evidence(node)
            spots = (evidence.hot_spots if evidence else []) or node.hot_spots
            source = "" if node is parent else f"The parent has no profile. This is that of {node.id}:\n\n"
            words = _WORDS_OF_CODE - _LEAST_FOR_THE_PATCH
            return source + _bullets([spot[:400] for spot in spots], words, "lines of the profile")
    return "No profile was taken yet."


def _patch(project: Project, parent: Node, words_taken: int) -> str:
    if parent.parent is None:
        return "None: the parent is the base commit."
    try:
        return _diff(project.store.read_patch(parent), _WORDS_OF_CODE - words_taken)
    except UsageError:
        return "Left out: its file cannot be read here."


def _work_to_merge(project: Project, tree: Tree, node: Node | None) -> str:
    if not (node and node.conflicts):
        return ""
    versions, (parent, *others) = NodeVersions(project, tree), map(tree.node, node.sources)
    words, parts = (_WORDS_OF_CODE - _LEAST_FOR_THE_PATCH) // max(1, len(others)), []
    for other in others:
        base = merge_base(tree, [parent], other)
        patch = make_patch(project.top, versions.of(base), versions.of(other))
        parts += [f"{other.id}, against {base.id}: {shorten(other.hypothesis, 300)}", _diff(patch, words - 80)]
    return "\n\n".join(parts)


def _diff(content: bytes, words: int) -> str:
    patch, hidden = without_tests(content.decode(errors="replace"))
    lines = patch.splitlines()
    shown = _fitting(lines, words)
    text = "\n".join(shown)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    left_out = [f"its last {len(lines) - len(shown):,} lines"] * (len(shown) < len(lines))
    left_out += [f"its changes to {hidden} test files"] * bool(hidden)
    ending = f"\n\nLeft out: {' and '.join(left_out)}." if left_out else ""
    return f"{fence}diff\n{text}\n{fence}{ending}"


def _found_elsewhere(tree: Tree, parent: Node) -> str:
    """Gains that no other section names. Merging brings them together, so nobody need find them twice."""
    named = {parent.id, *parent.children, *(each.id for each in tree.ancestors(parent))}
    winners = [each for each in tree.nodes.values() if each.verdict in WINNING and each.is_standing]
    ideas = [
        f"{each.id}: {shorten(each.hypothesis, 120)}" for each in winners if not (each.id in named or each.sources)
    ]
    return _bullets(ideas[::-1], 300, "older gains")


def _ancestors(tree: Tree, parent: Node) -> str:
    def entry(node: Node) -> str:
        return f"{node.id}: {shorten(node.hypothesis, 300)} {_clip(shorten(node.insights, 20_000), 250)}".strip()

    ancestors = list(tree.ancestors(parent))
    if not ancestors:
        return ""
    # The root comes last and always: that is where people note what holds for the whole search.
    nearest = _bullets([entry(node) for node in ancestors[:-1][:200]], 900, "ancestors", len(ancestors) - 1)
    return f"{nearest}\n- {entry(tree.nodes[ROOT])}".strip()


def _lessons(nodes: list[Node], words: int, what: str) -> str:
    """As many of the nodes as fit, each told more briefly the more there are."""
    limit = max(150, min(1500, words * 5 // max(1, len(nodes))))
    return _bullets([f"{node.id}: {lesson(node, limit)}" for node in nodes[:words]], words, f"older {what}", len(nodes))


def _hand_back(project: Project, assignment: Assignment) -> str:
    reply = (
        f"the file `{REPLY_FILE}` at the top of the workspace (`$ARBOR_REPLY`): "
        f'`{{"hypothesis": "what changes, and why it should help", "kind": "{assignment.kind}", '
        '"insights": "what you learnt"}`'
    )
    if assignment.for_proposer:
        return f"One hypothesis, for someone else to carry out. Edit nothing. Print it, or write {reply}."
    if assignment.node:
        build = (
            f" The project is built with `{shorten(project.settings.build, 300)}`." if project.settings.build else ""
        )
        return (
            "Edit the files of the workspace. Your diff, new files included, is the patch; there is no need "
            f"to commit.{build} Then write {reply}. Numbers that you report are not used."
        )
    return (
        f'1. `pytest-arbor propose "HYPOTHESIS" --parent {assignment.parent.id}` prints the new ID.\n'
        "2. `pytest-arbor checkout ID` prints a workspace that holds the parent's code. Edit it.\n"
        "3. `pytest-arbor submit ID` turns your edits into the patch.\n"
        "4. `pytest --arbor-evaluate ID` judges it. Numbers that you report are not used."
    )


def _cost(text: str) -> int:
    return max(len(text.split()), len(text) // _CHARACTERS_A_WORD)


def _fitting(lines: Sequence[str], words: int) -> Sequence[str]:
    for count, line in enumerate(lines):
        words -= _cost(line) + 1
        if words < 0:
            return lines[:count]
    return lines


def _bullets(entries: Sequence[str], words: int, what: str, total: int = 0) -> str:
    shown = list(_fitting(entries, words))
    if missing := (total or len(entries)) - len(shown):
        shown.append(f"Left out: {missing:,} {what}.")
    # An entry that is indented belongs to the one above it.
    return "\n".join(re.sub("^ *", r"\g<0>- ", entry, count=1) for entry in shown)


def _clip(text: str, words: int) -> str:
    if _cost(text) <= words:
        return text
    kept = " ".join(text.split()[:words])[: words * _CHARACTERS_A_WORD]
    return f"{kept} [Left out: the rest of this text.]"
