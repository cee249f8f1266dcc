"""A result as GitHub-flavoured Markdown, for a pull request or a job's summary."""

import re

from ..result import Result
from .text import clip, clip_middle, counted, excerpt, one_line, short_names, without_ci_commands
from .view import Row, View, left_out, view_of

# GitHub refuses a comment of over 65,536 characters. The rest is room for what a workflow adds.
MAX_BYTES = 60_000
MAX_ITEMS = 10
MAX_PROFILES = 3
NAME_WIDTH = 80

_SIGNS = {"good": "✅", "bad": "❌", "warn": "⚠️", "plain": "⚪", "quiet": "⚪"}
_WORD = re.compile(r"(?<!\S)([(]?)`([^`]+)`([).,;:]*)(?!\S)|\S+")
# Escapes do not stop GitHub from seeing mentions, links and emoji, so any other word is set as code.
_PLAIN_WORD = re.compile(r"""[("']?(?!www\.|gh-\d)[+-]?[^\W_]+([.,'/_-][^\W_]+)*%?[)"']?[.,;:!?]?""", re.I)


def render_markdown(result: Result) -> str:
    view = view_of(result)
    ids = [row.name for row in view.rows + view.combined]
    ids += [one.benchmark for one in result.not_compared] + [one.benchmark for one in view.profiles]
    names = {key: _code(name) for key, name in short_names(ids, NAME_WIDTH).items()}
    alone = result.measured_alone
    subject = f"{_code(clip(result.node, 100))} " if result.node else ""
    gates = " · ".join(
        f"{gate.name} {_SIGNS[gate.tone]} {_stressed(gate.state, gate.tone in ('bad', 'warn'))}" for gate in view.gates
    )
    leading = [_table_row(row, names) for row in view.leading_rows + view.combined]
    skipped = [f"{names[one.benchmark]}: {_prose(one.reason, 300)}" for one in view.not_compared]
    start = [
        f"### {_SIGNS[view.tone]} pytest-arbor: {subject}{result.verdict}{view.part and f' ({view.part})'}",
        _prose(result.reason, 1500),
        f"**Gates:** {gates}",
        _table(leading, alone),
    ]
    optional = [
        _prose(view.slowdown, 400),
        _list("Not compared", skipped),
        _list("Notes", [_prose(note, 500) for note in result.notes]),
        _profiles(view, names),
        result.details.strip() and _folded("Details", _fenced(excerpt(result.details, 60, 200), "text")),
        result.next_command and "**Next:**\n\n" + _fenced(one_line(result.next_command), "sh"),
        view.timing and f"<sub>Took {view.timing}.</sub>",
    ]
    room = MAX_BYTES - 1000 - sum(map(_size, start))
    end = []
    for part in optional:
        fits = _size(part) <= room
        end.append(part if fits else "A section was left out for its size. `--arbor-json` has it.")
        room -= _size(end[-1])
    parts = [*start, _other_rows(view, names, alone, room), *end]
    return without_ci_commands("\n\n".join(filter(None, parts))) + "\n"


def _size(part: str) -> int:
    return len(without_ci_commands(part).encode()) + 2


def _other_rows(view: View, names: dict[str, str], alone: bool, room: int) -> str:
    shown = len(view.leading_rows)
    lines = []
    for row in view.rows[shown:]:
        line = _table_row(row, names)
        room -= _size(line)
        if room < 0:
            break
        lines.append(line)
    rest = left_out(view.rows, shown + len(lines))
    body = [_table(lines, alone), rest and f"Left out {rest}. `--arbor-json` has them all."]
    summary = left_out(view.rows, shown)
    return summary and _folded(summary, "\n\n".join(filter(None, body)))


def _table(lines: list[str], alone: bool) -> str:
    heading = (
        "| Benchmark | Metric | Measured |\n|:--|:--|--:|"
        if alone
        else "| Benchmark | Metric | Base | Candidate | Change | Interval | Result |\n|:--|:--|--:|--:|--:|--:|:--|"
    )
    return "\n".join([heading, *lines]) if lines else ""


def _table_row(row: Row, names: dict[str, str]) -> str:
    cells = [names[row.name], _prose(row.metric, 40)]
    if row.outcome == "measured":
        return _cells(*cells, row.candidate)
    changed = row.tone in ("good", "bad")
    outcome = row.outcome if row.is_folded else f"{_SIGNS[row.tone]} {row.outcome}"
    return _cells(*cells, row.base, row.candidate, _stressed(row.change, changed), row.interval, outcome)


def _profiles(view: View, names: dict[str, str]) -> str:
    sections = []
    for profile in view.profiles[:MAX_PROFILES]:
        sides = (_code(clip(one_line(side), 50)) for side in profile.sides)
        lines = [f"**Profile of** {names[profile.benchmark]}", ""]
        lines += [_cells("Function or line", *sides, "Shift"), "|:--|--:|--:|--:|"]
        for shift in profile.shifts:
            place = _code(clip_middle(one_line(shift.place), 120))
            lines.append(_cells(place, shift.base, shift.candidate, shift.difference))
        sections.append("\n".join(lines))
    return "\n\n".join(sections)


def _cells(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _list(title: str, items: list[str]) -> str:
    lines = [f"- {item}" for item in items[:MAX_ITEMS]]
    if len(items) > MAX_ITEMS:
        lines.append(f"- Left out {counted(len(items) - MAX_ITEMS, 'other')}. `--arbor-json` has them all.")
    return "\n".join([f"**{title}**", "", *lines]) if lines else ""


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _stressed(text: str, stress: bool) -> str:
    return f"**{text}**" if stress else text


def _prose(text: str, width: int) -> str:
    def inert(word: re.Match[str]) -> str:
        if word[2]:
            return word[1] + _code(word[2]) + word[3]
        if _PLAIN_WORD.fullmatch(word[0]):
            return word[0]
        stem = word[0].rstrip(".,;") or word[0]
        return _code(stem) + word[0][len(stem) :]

    line = _WORD.sub(inert, clip(one_line(text), width).strip())
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", line)  # or it would start a numbered list


def _code(text: str) -> str:
    text = one_line(text) or " "
    fence = _fence(text, 1)
    space = " " if "`" in text else ""
    return f"{fence}{space}{text}{space}{fence}"


def _fenced(text: str, language: str) -> str:
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
