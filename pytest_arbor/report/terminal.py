"""The table that closes a judgement."""

from typing import IO

from rich.console import Console

from ..result import Result
from .sheet import GAP, LABEL_WIDTH, Sheet, Span, column_widths
from .text import clip, clip_middle, counted, excerpt, short_names, width_of
from .view import GateLine, Row, View, left_out, view_of

MAX_NOT_COMPARED = 5
MAX_NOTES = 6
MAX_PROFILES = 2
MAX_SENTENCE = 2000
MAX_METRIC_WIDTH = 16
MIN_NAME_WIDTH = 16
# Names get this much room before the values of both sides get any.
ROOMY_NAME_WIDTH = 32
_SEE_ALL = "--arbor-json has them all."


def make_console(file: IO[str] | None = None) -> Console:
    return Console(file=file, markup=False, emoji=False, highlight=False)


def print_result(console: Console, result: Result) -> None:
    view = view_of(result)
    sheet = Sheet(console)
    add_measurements(sheet, result, view)
    sheet.gap()
    add_gates(sheet, view.gates)
    about = ", ".join(filter(None, [result.node, view.timing]))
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
    sheet.gap()
    names = short_names((one.benchmark for one in result.not_compared), sheet.width // 2, sheet.spell)
    skipped = [f"{names[one.benchmark]}: {one.reason}" for one in result.not_compared]
    _add_list(sheet, "Not compared: ", skipped, MAX_NOT_COMPARED, "benchmark")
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
    profiles = view.profiles[: MAX_PROFILES if view.leading_rows == view.rows else 1]
    room = sheet.width - LABEL_WIDTH
    names = short_names((profile.benchmark for profile in profiles), room, sheet.spell)
    for profile in profiles:
        sheet.line(("Profile".ljust(LABEL_WIDTH), "strong"), (names[profile.benchmark], "plain"))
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
    align = "<<>" if alone else "<<>>>><"
    table = [[(heading, "quiet") for heading in headings], *(_cells(sheet, row) for row in rows)]
    ids = {row.name for row in view.rows + view.combined}
    wanted = min(max(width_of(sheet.spell(name).split("::", 1)[-1]) for name in ids), ROOMY_NAME_WIDTH)
    if not alone and _room_for_names(sheet, table) < wanted:
        table, align = [[cells[0], *cells[3:]] for cells in table], "<<>><"
    names = short_names(ids, max(_room_for_names(sheet, table), MIN_NAME_WIDTH), sheet.spell)
    table[0].insert(0, ("benchmark", "quiet"))
    for index, row in enumerate(rows, 1):
        table[index].insert(0, (names[row.name], "plain" if index <= len(view.leading_rows) else "strong"))
    sheet.table(table, align)
    if rest := left_out(view.rows, len(view.leading_rows)):
        sheet.field("", f"Left out {rest}. {_SEE_ALL}", "quiet", indent=0)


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
