"""Shows what a judgement is doing: live on a terminal, in plain lines elsewhere."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from time import monotonic

from rich.console import Console
from rich.live import Live
from rich.text import Text

from ..result import Progress
from .sheet import Sheet
from .text import clip

# The display shares its cores with what is being measured.
REFRESHES_A_SECOND = 4
SECONDS_BETWEEN_LINES = 10
BAR_WIDTH = 20
MAX_LINE = 200


@contextlib.contextmanager
def progress_display(console: Console) -> Iterator[Callable[[Progress], None]]:
    """Yields a function that any thread may call, as often as it likes."""
    # FORCE_COLOR makes a log pass for a terminal, and some CI systems give their jobs a real one.
    if not (console.is_interactive and console.file.isatty()) or os.environ.get("CI"):
        with contextlib.closing(_PlainLines(console)) as lines:
            yield lines.update
        return
    line = _LiveLine(console)
    with Live(
        console=console,
        get_renderable=line.render,
        refresh_per_second=REFRESHES_A_SECOND,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ):
        yield line.update


class _PlainLines:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._lock = threading.Lock()
        self._started = self._printed = monotonic()
        # What is under way, if no line has said so yet.
        self._untold: Progress | None = None
        self._stage: str | None = None
        self._closed = threading.Event()
        threading.Thread(target=self._tell_the_rest, daemon=True).start()

    def update(self, progress: Progress) -> None:
        with self._lock:
            self._untold = progress
            self._print_if_due()

    def close(self) -> None:
        with self._lock:
            self._untold = None
            self._closed.set()

    def _tell_the_rest(self) -> None:
        """A slow call may have begun just after a line, and then no other update comes."""
        while not self._closed.wait(1 / REFRESHES_A_SECOND):
            with self._lock:
                self._print_if_due()

    def _print_if_due(self) -> None:
        progress, now = self._untold, monotonic()
        if progress and (progress.stage != self._stage or now - self._printed >= SECONDS_BETWEEN_LINES):
            self._untold, self._stage, self._printed = None, progress.stage, now
            sheet = Sheet(self._console)
            words = sheet.spell(f"{progress.stage} {_status(progress)}".rstrip())
            sheet.line((f"[{_clock(now - self._started)}] ", "quiet"), (clip(words, MAX_LINE), "plain"))
            sheet.print()


class _LiveLine:
    def __init__(self, console: Console) -> None:
        self._spell = Sheet(console).spell
        self._spinner, self._full, self._empty = (
            ("|/-\\", "#", "-") if console.options.ascii_only else ("⠋⠙⠸⠴⠦⠇", "━", "─")
        )
        self._started = monotonic()
        self._progress = Progress("Starting")

    def update(self, progress: Progress) -> None:
        self._progress = progress  # one assignment of a frozen value, which needs no lock

    def render(self) -> Text:
        progress, seconds = self._progress, monotonic() - self._started
        line = Text(no_wrap=True, overflow="crop")
        line.append(self._spinner[int(seconds * REFRESHES_A_SECOND) % len(self._spinner)], "cyan")
        line.append(f" {_clock(seconds)} ", "dim")
        line.append(clip(self._spell(progress.stage), MAX_LINE) + " ", "bold")
        if progress.total > 0:
            filled = BAR_WIDTH * min(progress.done, progress.total) // progress.total
            line.append(self._full * filled, "cyan")
            line.append(self._empty * (BAR_WIDTH - filled) + " ", "dim")
        line.append(clip(self._spell(_status(progress)), MAX_LINE))
        return line


def _status(progress: Progress) -> str:
    count = f"{progress.done}/{progress.total}" if progress.total else str(progress.done or "")
    return " ".join(filter(None, [count, progress.detail and f"({progress.detail})"]))


def _clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"
