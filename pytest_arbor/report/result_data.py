"""What a page's scripts draw of one result: its rows, notes, profiles and flame graphs."""

from typing import Any, NamedTuple

import msgspec

from ..result import MEMORY, TIME, Frame, Result
from .text import clip_middle, counted, excerpt, one_line, printable, short_names
from .view import ProfileView, Row, left_out, shift_line, view_of

Data = dict[str, Any]
MAX_PLACE = 200


class Limits(NamedTuple):
    rows: int
    # For notes, and for profiles.
    items: int
    name_width: int
    line_width: int
    has_flame_graphs: bool = True


def result_data(result: Result, limits: Limits) -> Data:
    view = view_of(result, shifts=6)
    rows = view.rows[: limits.rows]
    names = short_names((row.name for row in rows + view.combined), limits.name_width)
    rest = left_out(view.rows, limits.rows)
    notes = [f"Not compared: {one.benchmark}: {one.reason}" for one in view.not_compared] + result.notes
    if len(notes) > limits.items:
        notes[limits.items :] = [f"Left out {counted(len(notes) - limits.items, 'more note')}."]
    return {
        "alone": result.measured_alone,
        "combined": [_row(row, names) for row in view.combined],
        "rows": [_row(row, names) for row in rows],
        "notes": [printable(note) for note in [rest and f"Left out {rest}.", view.slowdown, *notes] if note],
        "profiles": [_profile(profile, limits) for profile in view.profiles[: limits.items]],
        "details": excerpt(result.details, lines=60, width=limits.line_width),
    }


def _row(row: Row, names: dict[str, str]) -> Data:
    source = row.source
    return {
        "name": names[row.name],
        "fullName": clip_middle(one_line(row.name), MAX_PLACE),
        "metric": printable(row.metric),
        "base": row.base,
        "candidate": row.candidate,
        "change": printable(row.change),
        "interval": printable(row.interval),
        "outcome": row.outcome,
        "isFolded": row.is_folded,
        "tone": row.tone,
        "bounds": [round(bound, 5) for bound in (source.ratio, source.low, source.high)],
        "rises": source.higher_is_better,
    }


def _profile(profile: ProfileView, limits: Limits) -> Data:
    stacks = {TIME: profile.source.time_stacks, MEMORY: profile.source.memory_stacks}
    graphs = [(metric, frames) for metric, frames in stacks.items() if frames]
    return {
        "benchmark": one_line(profile.benchmark),
        "sides": [one_line(side) for side in profile.sides],
        "shifts": [msgspec.structs.replace(one, place=one_line(one.place)) for one in profile.shifts],
        "command": one_line(profile.flame_graph_command),
        "graphs": [_graph(*each) for each in graphs if limits.has_flame_graphs],
        "lacksGraphs": bool(graphs) and not limits.has_flame_graphs,
    }


def _graph(metric: str, frames: list[Frame]) -> Data:
    """A frame is a list, since keys would double the size."""
    lines = (shift_line(frame, metric) for frame in frames)
    return {
        "subject": "time" if metric == TIME else "memory",
        "frames": [
            (frame.depth, clip_middle(one_line(frame.place), MAX_PLACE), frame.base, frame.candidate, texts)
            for frame, texts in zip(frames, ((one.base, one.candidate, one.difference) for one in lines), strict=True)
        ],
    }
