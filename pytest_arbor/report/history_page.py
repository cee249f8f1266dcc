"""The history as one page: a chart of each benchmark over the commits."""

from collections.abc import Mapping

import msgspec

from .. import units
from ..history_result import History, Line, Stretch
from .history_text import TONES, change_of, drift_of, place_of, summary_of, with_interval
from .html import render_page
from .text import clip, one_line

LONGEST_TEXT = 300
_SCRIPTS = ("elements.js", "controls.js", "charts.js", "history.js")


def render_history(found: History) -> str:
    return render_page(
        "history.html",
        _SCRIPTS,
        _data(found),
        title=_text(found.range),
        summary=summary_of(found),
        steps=len({step.commit for line in found.lines for step in line.steps}),
    )


def _text(text: str) -> str:
    return clip(one_line(text), LONGEST_TEXT)


def _data(found: History) -> dict[str, object]:
    places = {commit.id: place for place, commit in enumerate(found.commits)}

    def news_first(line: Line) -> tuple[bool, bool]:
        return not line.steps, all(each.row.change == "same" for each in line.drift)

    return {
        "commits": [
            {
                "label": _text(each.label),
                "short": each.short[:7],
                "tag": _text(", ".join(each.tags)),
                "date": each.date,
            }
            for each in found.commits
        ],
        "lines": [_line(found, line, places) for line in sorted(found.lines, key=news_first)],
    }


def _line(found: History, line: Line, places: Mapping[str, int]) -> dict[str, object]:
    def mark(step: Stretch) -> dict[str, object]:
        x, unsure = places[step.commit], "unresolved: " * (step.row.change == "unresolved")
        return {
            "x": x,
            "tone": TONES[step.row.change],
            "standing": {"worse": "regressed", "better": "improved"}.get(step.row.change, "inconclusive"),
            "text": unsure + change_of(step.row),
            "place": _text(place_of(step, found.commits[x])),
        }

    return {
        "benchmark": _text(line.benchmark),
        "metric": units.metric_label(line.metric),
        "points": [
            {
                **msgspec.structs.asdict(point),
                "x": places[point.commit],
                "text": with_interval(point, line.metric),
            }
            for point in line.points
        ],
        "steps": [mark(step) for step in sorted(line.steps + line.unresolved, key=lambda step: places[step.commit])],
        "drift": [
            {
                "ends": [places[each.after], places[each.commit]],
                "tone": TONES[each.row.change],
                "text": drift_of(line, each),
                "values": " → ".join(units.amount(value, line.metric) for value in (each.row.base, each.row.candidate)),
            }
            for each in line.drift
        ],
        "skipped": [
            {"x": places[commit], "text": _text(each.reason)}
            for commit, own in found.skipped.items()
            for each in own
            if each.benchmark == line.benchmark
        ],
    }
