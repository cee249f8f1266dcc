"""The table that closes a judgement."""

import os
from collections import defaultdict
from typing import IO

from rich.console import Console

from ..result import Result
from .sheet import GAP, LABEL_WIDTH, Sheet, Span, column_widths
from .text import clip, clip_middle, counted, excerpt, short_names, width_of
from .view import LEADING_ROWS, GateLine, Row, View, left_out, view_of

MAX_NOT_COMPARED = 5
MAX_NOTES = 6
MAX_PROFILES = 2
MAX_SENTENCE = 2000
MAX_METRIC_WIDTH = 16
MIN_NAME_WIDTH = 16
# A log has no width of its own.
LOG_WIDTH = 120
_SEE_ALL = "--arbor-json has them all."


def make_console(file: IO[str] | None = None) -> Console:
    console = Console(file=file, markup=False, emoji=False, highlight=False)
    if not (console.file.isatty() or os.environ.get("COLUMNS")):
        console.width = LOG_WIDTH
    return console


def print_result(console: Console, result: Result) -> None:
    view = view_of(result)
    sheet = Sheet(console)
    add_measurements(sheet, result, view)
    sheet.gap()
    add_gates(sheet, view.gates)
    about = ", ".join(filter(None, [result.node, view.part, view.timing]))
    sheet.line(
        ("Verdict".ljust(LABEL_WIDTH), "strong"),
        (result.verdict, f"loud {view.tone}"),
        (f"  ({sheet.spell(about)})" if about else "", "quiet"),
    )
    sheet.field("Reason", clip(result.reason, MAX_SENTENCE))
    add_explanations(sheet, result, view)
    if result.next_command:
        sheet.line(("Next".ljust(LABEL_WIDTH), "strong"), (sheet.spell(result.next_command), "command"))
    sheet.print()


def add_measurements(sheet: Sheet, result: Result, view: View) -> None:
    """The table of benchmarks, and all that qualifies it."""
    _add_rows(sheet, view, result.measured_alone)
    if rest := left_out(view.rows, len(view.leading_rows)):
        sheet.field("", f"Left out {rest}. {_SEE_ALL}", "quiet", indent=0)
    sheet.gap()
    label = "Not compared: "
    names = short_names((one.benchmark for one in view.not_compared), sheet.width - len(label) - 2, sheet.spell)
    by_reason = defaultdict(list)
    for one in view.not_compared:
        by_reason[one.reason].append(names[one.benchmark])
    skipped = [
        f"{first}{f' (and {len(others):,} more)' * bool(others)}: {reason}"
        for reason, (first, *others) in by_reason.items()
    ]
    _add_list(sheet, label, skipped, MAX_NOT_COMPARED, "reason")
    _add_list(sheet, "Note: ", result.notes, MAX_NOTES, "note")
    sheet.field("", view.slowdown, indent=0)


def add_gates(sheet: Sheet, gates: list[GateLine], indent: int = LABEL_WIDTH) -> None:
    spans = [("Gates".ljust(indent), "strong")]
    for gate in gates:
        style = "loud warn" if gate.state == "absent" else gate.tone
        spans += [(f"{gate.name} ", "plain"), (gate.state, style), (", ", "plain")]
    sheet.line(*spans[:-1])


def add_explanations(sheet: Sheet, result: Result, view: View) -> None:
    """Where time and memory moved, and the traceback of a failure."""
    profiles = view.profiles[: MAX_PROFILES if len(view.leading_rows) < LEADING_ROWS else 1]
    room = sheet.width - LABEL_WIDTH
    versions = [f"  ({clip(sheet.spell(' -> '.join(each.sides)), room // 2)})" for each in profiles]
    name_width = max(room - max(map(width_of, versions), default=0), MIN_NAME_WIDTH)
    names = short_names((profile.benchmark for profile in profiles), name_width, sheet.spell)
    for profile, compared in zip(profiles, versions, strict=True):
        sheet.line(("Profile".ljust(LABEL_WIDTH), "strong"), (names[profile.benchmark], "plain"), (compared, "quiet"))
        rows: list[list[Span]] = [
            [(shift.difference, shift.tone), (f"{shift.base} -> {shift.candidate}", "quiet")]
            for shift in profile.shifts
        ]
        place_width = max(room - sum(column_widths(rows)) - 2 * len(GAP), MIN_NAME_WIDTH)
        for row, shift in zip(rows, profile.shifts, strict=True):
            row.append((clip_middle(sheet.spell(shift.place), place_width), "plain"))
        sheet.table(rows, ">><", LABEL_WIDTH)
        if profile.flame_graph_command:
            sheet.line((" " * LABEL_WIDTH + sheet.spell(profile.flame_graph_command), "quiet"))
    if result.details.strip():
        sheet.gap()
        sheet.block(excerpt(result.details, lines=60, width=500))
        sheet.gap()


def _add_rows(sheet: Sheet, view: View, alone: bool) -> None:
    rows = view.leading_rows + view.combined
    if not rows:
        return
    headings = ["metric", "measured"] if alone else ["metric", "base", "candidate", "change", "interval", "result"]
    full = [[(heading, "quiet") for heading in headings], *(_cells(sheet, row) for row in rows)]
    # Without the values of both sides, if that leaves room for the names.
    layouts = [(full, "<>")] if alone else [(full, "<>>>><"), ([[cells[0], *cells[3:]] for cells in full], "<>><")]
    ids = {row.name for row in view.rows + view.combined}
    styles = ["plain"] * len(view.leading_rows) + ["strong"] * len(view.combined)
    for table, align in layouts:
        room = _room_for_names(sheet, table)
        names = short_names(ids, max(room, MIN_NAME_WIDTH), sheet.spell)
        if room >= MIN_NAME_WIDTH and all(sheet.spell(row.name).endswith(names[row.name]) for row in rows):
            column = [
                ("benchmark", "quiet"),
                *((names[row.name], style) for row, style in zip(rows, styles, strict=True)),
            ]
            sheet.table([[name, *cells] for name, cells in zip(column, table, strict=True)], f"<{align}")
            return
    # A name that would be cut gets a line of its own.
    names = short_names(ids, sheet.width, sheet.spell)
    titles = {
        index + 1: (names[row.name], styles[index])
        for index, row in enumerate(rows)
        if not index or row.name != rows[index - 1].name
    }
    table, align = next((each for each in layouts if _room_for_names(sheet, each[0]) >= 0), layouts[-1])
    sheet.table(table, align, len(GAP), titles)


def _cells(sheet: Sheet, row: Row) -> list[Span]:
    metric = (clip_middle(sheet.spell(row.metric), MAX_METRIC_WIDTH), "plain")
    if row.outcome == "measured":
        return [metric, (row.candidate, "plain")]
    values: list[Span] = [(row.base, "quiet"), (row.candidate, "quiet")]
    return [metric, *values, (row.change, row.tone), (row.interval, "quiet"), (row.outcome, row.tone)]


def _room_for_names(sheet: Sheet, table: list[list[Span]]) -> int:
    return sheet.width - sum(width + len(GAP) for width in column_widths(table))


def _add_list(sheet: Sheet, label: str, items: list[str], limit: int, noun: str) -> None:
    for item in items[:limit]:
        sheet.field(label, clip(item, MAX_SENTENCE), indent=len(label))
    if len(items) > limit:
        rest = counted(len(items) - limit, f"more {noun}")
        sheet.field(label, f"{rest}. {_SEE_ALL}", "quiet", indent=len(label))
