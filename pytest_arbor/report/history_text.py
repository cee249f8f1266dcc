"""What `bisect` and `history` print, and the words that the history's page shares."""

import math
from collections import defaultdict

from rich.console import Console

from .. import units
from ..history_result import Bisection, Commit, History, Line, Point, Stretch
from ..result import SIDE_COSTS, Comparison, Result
from .sheet import LABEL_WIDTH, Sheet, Span
from .terminal import MAX_SENTENCE, add_explanations, add_measurements
from .text import clip, counted, short_names
from .view import Tone, view_of

MOST_LISTED = 8
TONES: dict[str, Tone] = {"worse": "bad", "better": "good", "unresolved": "warn", "same": "quiet"}
_OUTCOME_TONES = {"found": "good", "spread": "warn", "nothing_to_find": "plain", "inconclusive": "warn"}


def with_interval(found: Comparison | Point, metric: str) -> str:
    """Such as "1.20x slower (1.18x to 1.22x slower)"."""
    return f"{units.gain(found.ratio, metric)} ({units.gain_interval(found.low, found.high, metric)})"


def change_of(row: Comparison) -> str:
    if row.metric in SIDE_COSTS:
        return f"{units.amount(row.base, row.metric)} -> {units.amount(row.candidate, row.metric)}"
    return with_interval(row, row.metric) + ", each commit with its own benchmark" * row.each_its_own


def place_of(step: Stretch, commit: Commit) -> str:
    return commit.label if step.commits == 1 else f"one of the {step.commits} commits up to {commit.label}"


def drift_of(line: Line, drift: Stretch) -> str:
    """The change from end to end, and how much of it lies in no step."""
    order = [point.commit for point in line.points]
    inside = order[order.index(drift.after) + 1 : order.index(drift.commit) + 1]
    steps, row = [step.row for step in line.steps if step.commit in inside], drift.row
    if row.change not in ("better", "worse"):
        return f"{'no change' if row.change == 'same' else 'unresolved'} ({units.interval(row.low, row.high)})"
    if not steps:
        return f"{change_of(row)}, with no step found"
    is_explained = row.low <= math.prod(each.high for each in steps) and math.prod(e.low for e in steps) <= row.high
    rest = units.gain(row.ratio / math.prod(each.ratio for each in steps), row.metric)
    return change_of(row) + f", and {rest} without its steps" * (not is_explained)


def summary_of(found: History) -> str:
    commits = counted(len(found.commits), "commit")
    if found.commits_in_range > len(found.commits):
        commits += f", evenly spaced among {found.commits_in_range:,}"
    return f"{counted(len({line.benchmark for line in found.lines}), 'benchmark')} over {commits}"


def print_bisection(console: Console, found: Bisection) -> None:
    sheet = Sheet(console)
    shown: Result | None = found.confirmation or found.ends
    if shown:
        add_measurements(sheet, shown, view_of(shown))
    sheet.gap()
    if found.outcome in ("spread", "inconclusive") and len(found.stretches) > 1:
        sheet.table(
            [
                [
                    (f"{each.after[:10]}..{each.commit[:10]}", "plain"),
                    (counted(each.commits, "commit"), "quiet"),
                    (change_of(each.row), TONES[each.row.change]),
                ]
                for each in found.stretches
            ],
            "<><",
        )
        sheet.gap()
    _add_list(sheet, "Skipped", [f"{commit[:10]}: {reason}" for commit, reason in found.skipped.items()])
    outcome = found.outcome.replace("_", " "), f"loud {_OUTCOME_TONES[found.outcome]}"
    sheet.line(("Outcome".ljust(LABEL_WIDTH), "strong"), outcome, (f"  ({found.seconds:.1f} s)", "quiet"))
    if found.commit:
        merge = f" (merged by {found.merged_by[:10]})" if found.merged_by else ""
        sheet.field("Commit", f"{found.commit} {clip(found.subject, MAX_SENTENCE)}{merge}", "strong")
    sheet.field("Reason", clip(found.reason, MAX_SENTENCE))
    others = [f"{row.benchmark}: {units.metric_label(row.metric)}, {change_of(row)}" for row in found.unexplained]
    _add_list(sheet, "Not here", others)
    if shown:
        add_explanations(sheet, shown, view_of(shown))
    _finish(sheet, found.next_command)


def print_history(console: Console, found: History) -> None:
    sheet, commits = Sheet(console), {commit.id: commit for commit in found.commits}
    names = short_names((line.benchmark for line in found.lines), sheet.width // 3, sheet.spell)
    rows: list[list[Span]] = [[(heading, "quiet") for heading in ("benchmark", "metric", "from first to last")]]
    steps: dict[str, list[Stretch]] = defaultdict(list)
    for line in found.lines:
        label: list[Span] = [(names[line.benchmark], "plain"), (units.metric_label(line.metric), "plain")]
        for drift in line.drift:
            is_whole = (drift.after, drift.commit) == (found.commits[0].id, found.commits[-1].id)
            part = "" if is_whole else f"{drift.after[:10]}..{drift.commit[:10]}: "
            rows.append([*label, (part + drift_of(line, drift), TONES[drift.row.change])])
        for step in line.steps:
            steps[step.commit].append(step)
    sheet.table(rows, "<<<")
    sheet.gap()
    for commit in (each for each in found.commits if each.id in steps):
        own = steps[commit.id]
        sheet.field("Step", clip(place_of(max(own, key=lambda step: step.commits), commit), MAX_SENTENCE), "strong")
        cells = [[(names[s.row.benchmark], "plain"), (change_of(s.row), TONES[s.row.change])] for s in own]
        sheet.table(cells, "<<", LABEL_WIDTH)
    unresolved = [
        f"{names[line.benchmark]} at {commits[each.commit].short}: {change_of(each.row)}"
        for line in found.lines
        for each in line.unresolved
    ]
    _add_list(sheet, "Unsure", unresolved)
    skipped = [
        f"{commit[:10]}: {first.benchmark}{f' (and {len(others)} more)' * bool(others)}. {first.reason}"
        for commit, (first, *others) in found.skipped.items()
    ]
    _add_list(sheet, "Skipped", skipped)
    sheet.gap()
    outcome = f"steps at {counted(len(steps), 'commit')}" if steps else "no step"
    sheet.field("History", f"{summary_of(found)}: {outcome}  ({found.seconds:.1f} s)")
    _finish(sheet, found.next_command)


def _add_list(sheet: Sheet, label: str, items: list[str]) -> None:
    rest = [f"{len(items) - MOST_LISTED:,} more. --json has them all."] * (len(items) > MOST_LISTED)
    sheet.field(label, "\n".join(clip(sheet.spell(each), MAX_SENTENCE) for each in (*items[:MOST_LISTED], *rest)))


def _finish(sheet: Sheet, next_command: str) -> None:
    if next_command:
        sheet.line(("Next".ljust(LABEL_WIDTH), "strong"), (sheet.spell(next_command), "command"))
    sheet.print()
