"""The page of `history --html`, used as a reader would use it, in headless Chromium."""

import pytest

from pytest_arbor.report.history_page import render_history
from tests.history.simulated import sample_history
from validation_harness.test_report_page import browser, expect  # noqa: F401

pytestmark = pytest.mark.arbor_holdout
MARKUP = "</script><img src=x onerror=alert(1)>{{ 7 * 7 }}"


@pytest.fixture
def open_history(browser, tmp_path):  # noqa: F811
    """Fails the test on any error, dialog or request that the page causes."""
    faults, path = [], tmp_path / "history.html"
    context = browser.new_context(offline=True)

    def open_page(found, width=1440):
        path.write_text(render_history(found), encoding="utf-8")
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda fault: faults.append(str(fault)))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert faults == []


def test_each_line_has_its_band_and_its_steps_name_their_commits(open_history):
    page = open_history(sample_history())
    cards = page.locator("main .card")
    expect(cards.locator("h2")).to_have_text(
        ["test_0 throughput", "test_1 throughput", "test_0 memory", "test_1 memory"]
    )
    expect(cards.locator(".band")).to_have_count(4)
    expect(cards.first.locator(".named")).to_have_text(["12", "30"])
    expect(cards.first.locator("li")).to_contain_text(["slower) · 12 Cache", "faster) · 30 Cache", "· 20 Cache"])
    expect(cards.nth(1)).to_contain_text("with no step found")
    loss, gain = (cards.first.locator(f".chart .mark.{tone}").bounding_box() for tone in ("bad", "good"))
    assert loss["x"] < gain["x"]
    assert loss["y"] > gain["y"]

    page.mouse.move(loss["x"] + loss["width"] / 2, loss["y"])
    tip = cards.first.locator(".tip")
    expect(tip).to_contain_text("12 Cache the tokens 12")
    cards.first.locator(".chart").press("End")
    expect(tip).to_contain_text("39 Cache the tokens 39")

    page.fill("#search", "test_1 memory")
    expect(page.locator("main .card:visible h2")).to_have_text(["test_1 memory"])


def test_a_commits_words_stay_text_and_fit_a_phone(open_history):
    page = open_history(sample_history(MARKUP + "w" * 100), width=390)
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator("li").first).to_contain_text(MARKUP)
    page.locator(".chart").first.press("End")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
