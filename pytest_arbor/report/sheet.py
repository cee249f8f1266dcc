"""Lines of styled text for a console. No text is read as markup, and no line as a CI command."""

import textwrap
from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from .text import clip, one_line, printable, width_of, without_ci_commands

# Text and the name of its style.
Span = tuple[str, str]

STYLES = {
    "plain": None,
    "good": Style(color="green"),
    "bad": Style(color="red"),
    "warn": Style(color="yellow"),
    "quiet": Style(dim=True),
    "strong": Style(bold=True),
    "command": Style(color="cyan", bold=True),
    "loud good": Style(color="green", bold=True, reverse=True),
    "loud bad": Style(color="red", bold=True, reverse=True),
    "loud warn": Style(color="yellow", bold=True, reverse=True),
    "loud plain": Style(bold=True, reverse=True),
}
GAP = "  "
LABEL_WIDTH = 9


class Sheet:
    """Collects lines and prints them at once, since rich's own layout is too slow for a big tree."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self.width = max(console.width, 40)
        self._encoding = console.encoding
        self._segments: list[Segment] = []

    def spell(self, text: str) -> str:
        """Text as one line that this console can print, so that its width is final."""
        return self._encodable(one_line(text))

    def _encodable(self, text: str) -> str:
        if text.isascii():
            return text
        return text.encode(self._encoding, "backslashreplace").decode(self._encoding)

    def line(self, *spans: Span) -> None:
        """Adds a line as it is. Its text must have been through `spell`."""
        whole = "".join([text for text, _ in spans])
        if (safe := without_ci_commands(whole)) != whole:
            spans = ((safe, "plain"),)
        self._segments += [Segment(text, STYLES[style]) for text, style in spans]
        self._segments.append(_NEW_LINE)

    def gap(self) -> None:
        if self._segments and self._segments[-2:] != [_NEW_LINE, _NEW_LINE]:
            self.line()

    def field(self, label: str, text: str, style: str = "plain", indent: int = LABEL_WIDTH) -> None:
        """Wraps text beside its label, if there is any text. Words stay whole, so ids can be copied."""
        for paragraph in self._encodable(printable(text)).splitlines():
            # One cell is kept for the backslash that a line which starts like a CI command gets.
            room = (self.width - indent - 1) * len(paragraph) // max(width_of(paragraph), len(paragraph), 1)
            for line in textwrap.wrap(paragraph, max(room, 1), break_long_words=False, break_on_hyphens=False):
                self.line((label.ljust(indent), "strong"), (line, style))
                label = ""

    def block(self, text: str) -> None:
        for line in printable(text).split("\n"):
            self.line((self._encodable(line), "plain"))

    def table(
        self, rows: Sequence[Sequence[Span]], align: str, indent: int = 0, titles: Mapping[int, Span] | None = None
    ) -> None:
        """`align` has "<" or ">" for each column. The last is clipped. `titles` go above the rows that they number."""
        widths = column_widths(rows)
        room = max(self.width - indent - sum(widths[:-1]) - len(GAP) * (len(widths) - 1), 12)
        for number, (*cells, (last, last_style)) in enumerate(rows):
            if titles and number in titles:
                self.line(titles[number])
            spans = [(" " * indent, "plain")]
            for (text, style), width, side in zip(cells, widths, align, strict=False):
                spans.append((pad(text, width, side) + GAP, style))
            last = pad(last, widths[-1], ">") if align[-1] == ">" else clip(last, room)
            self.line(*spans, (last, last_style))

    def print(self) -> None:
        self.console.print(Segments(self._segments), crop=False)


_NEW_LINE = Segment.line()


def column_widths(rows: Sequence[Sequence[Span]]) -> list[int]:
    return [max(width_of(text) for text, _ in column) for column in zip(*rows, strict=True)]


def pad(text: str, width: int, side: str = "<") -> str:
    space = " " * (width - width_of(text))
    return text + space if side == "<" else space + text
