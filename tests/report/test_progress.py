import io
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_arbor.report import progress
from pytest_arbor.report.terminal import make_console
from pytest_arbor.result import Progress
from tests.report.samples import ODD, assert_inert_in_a_log


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.counted = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if "/5000" in text:
            self.counted.set()
        return super().write(text)


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for name in ("CI", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)


def test_a_log_gets_each_stage_and_a_line_every_ten_seconds(monkeypatch):
    log, now = io.StringIO(), 0
    monkeypatch.setattr(progress, "REFRESHES_A_SECOND", 1e-3)  # Only updates print.
    monkeypatch.setattr(progress, "monotonic", lambda: now)
    with progress.progress_display(make_console(log)) as update:
        update(Progress("Testing"))
        for now in range(25):
            update(Progress("Measuring", now, 30, "pair 2"))
    assert log.getvalue().splitlines() == [
        "[0:00] Testing",
        "[0:00] Measuring 0/30 (pair 2)",
        "[0:10] Measuring 10/30 (pair 2)",
        "[0:20] Measuring 20/30 (pair 2)",
    ]


def test_a_log_names_a_slow_call_that_began_just_after_a_line(monkeypatch):
    log, now = Terminal(), 0
    monkeypatch.setenv("CI", "1")
    monkeypatch.setattr(progress, "monotonic", lambda: now)
    with progress.progress_display(make_console(log)) as update:
        update(Progress("Measuring", detail="test_quick"))
        update(Progress("Measuring", 2, 5000, "test_slow"))
        now = 10
        assert log.counted.wait(30)
    assert "test_slow" in log.getvalue()


def test_threads_share_one_line_of_inert_text():
    log = io.StringIO()
    with progress.progress_display(make_console(log)) as update, ThreadPoolExecutor(8) as pool:
        list(pool.map(update, [Progress(ODD, n, 500, ODD) for n in range(500)]))
    assert log.getvalue().count("\n") == 1
    assert_inert_in_a_log(log.getvalue())


def test_a_terminal_is_redrawn_by_the_clock_and_restored_after_an_interrupt():
    terminal = Terminal()

    def interrupted():
        with progress.progress_display(make_console(terminal)) as update:
            for done in range(5001):
                update(Progress("Measuring", done, 5000, "[red]\x1b]0;x"))
            assert terminal.counted.wait(30)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    output = terminal.getvalue()
    assert "5000/5000 ([red]\\x1b]0;x)" in output
    assert output.count("Measuring") < 100
    assert output.rindex("\x1b[?25h") > output.rindex("\x1b[?25l")


@pytest.mark.parametrize(("variable", "stream"), [("CI", Terminal), ("FORCE_COLOR", io.StringIO)])
def test_ci_gets_plain_lines_even_when_it_looks_like_a_terminal(monkeypatch, variable, stream):
    monkeypatch.setenv(variable, "1")
    log = stream()
    with progress.progress_display(make_console(log)) as update:
        update(Progress("Testing"))
    assert log.getvalue().endswith("Testing\n")
    assert "\x1b[?25l" not in log.getvalue()
