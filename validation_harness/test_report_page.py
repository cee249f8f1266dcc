"""The HTML report, used as a reader would use it, in headless Chromium."""

import shutil
from typing import get_args

import pytest

from pytest_arbor.report.html import render_html
from pytest_arbor.report.text import printable
from pytest_arbor.result import Verdict
from tests.report.samples import (
    ODD,
    PATCH,
    grown_tree,
    hand_written_tree,
    result,
    result_saying,
    store_in,
    tree_saying,
    with_evidence,
)

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.arbor_holdout

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on PATH."
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a tree's page, and fails the test on any error, dialog or request that the page causes."""
    faults = []
    path = tmp_path / "report.html"
    context = browser.new_context(offline=True, viewport={"width": 1440, "height": 900})

    def open_page(tree, store=None, address="", scheme="light"):
        path.write_text(render_html(tree, store or store_in(tmp_path)), encoding="utf-8")
        page = context.new_page()
        page.emulate_media(color_scheme=scheme)
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda fault: faults.append(str(fault)))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or faults.append(request.url))
        page.goto(path.as_uri() + address)
        return page

    yield open_page
    context.close()
    assert faults == []


def expect_chosen(page, node_id):
    expect(page.locator("#detail h2")).to_have_text(node_id)
    row = page.locator("[role=treeitem][aria-selected=true]")
    expect(row.locator(".id")).to_have_text(node_id)
    expect(row).to_be_in_viewport()


def test_the_best_node_opens_with_all_its_evidence(open_report, tmp_path):
    tree = grown_tree(24)
    page = open_report(tree, with_evidence(tree, tmp_path, [tree.best]))
    expect_chosen(page, tree.best.id)
    for text in (
        tree.best.hypothesis,
        tree.best.insights,
        "✓ passed",
        "1.10x to 1.12x slower",
        "reader.py:10 read",
    ):
        expect(page.locator("#detail")).to_contain_text(text)
    expect(page.locator(".patch .added .keyword")).to_have_text(["for", "in", "yield"])
    expect(page.locator(".patch .removed")).to_have_attribute("data-line", "13")
    path = [node.id for node in (tree.best, *tree.ancestors(tree.best))]
    expect(page.locator(".on-path .id")).to_have_text(path[::-1])
    middle = page.locator(".plot .axis").first.bounding_box()["x"]
    assert page.locator(".plot .bad circle").first.bounding_box()["x"] < middle
    assert page.locator(".plot .good circle").first.bounding_box()["x"] > middle


def test_without_evidence_the_trees_own_figures_are_shown(open_report):
    page = open_report(grown_tree(24))
    expect(page.locator(".intervals tbody tr")).to_have_count(2)
    expect(page.locator("#detail")).to_contain_text("reader.py:13 holds 61% of the peak")
    expect(page.locator("#detail")).to_contain_text("No patch could be read")


def test_a_new_tree_and_a_measured_baseline(open_report, tmp_path):
    tree = grown_tree(1)
    store = with_evidence(tree, tmp_path, [tree.best], lambda: result(measured_alone=True))
    expect(open_report(tree, store).locator("#detail")).to_contain_text("time a call")
    tree.baseline = tree.best.metrics = tree.best_candidate = None
    page = open_report(tree)
    expect_chosen(page, "root")
    expect(page.locator(".chart .empty")).to_have_count(2)


def test_the_keyboard_reaches_everything(open_report):
    page = open_report(hand_written_tree())
    for _ in range(3):
        page.keyboard.press("Tab")
    expect(page.locator("#progress")).to_be_focused()
    page.keyboard.press("ArrowLeft")
    expect_chosen(page, "node_01")
    page.keyboard.press("/")
    page.keyboard.type("blocks")
    expect(page.locator("#matches")).to_have_text("1 of 4")
    expect(page.locator("#tree .id")).to_have_text(["root", "node_01", "node_04"])
    page.keyboard.press("Enter")
    expect_chosen(page, "node_04")
    page.keyboard.press("/")
    page.keyboard.press("Escape")
    for _ in range(4):
        page.keyboard.press("Tab")
    expect(page.locator("#tree")).to_be_focused()
    steps = {"ArrowLeft": "node_01", "ArrowUp": "root", "ArrowDown": "node_01", "ArrowRight": "node_04"}
    for key, node_id in {**steps, "End": "node_02", "Home": "root", "b": "node_02"}.items():
        page.keyboard.press(key)
        expect_chosen(page, node_id)


def test_links_points_and_addresses_choose_a_node(open_report):
    page = open_report(hand_written_tree(), address="#node_01")
    expect_chosen(page, "node_01")
    point = page.locator("#tradeoffs .ring").bounding_box()
    page.locator("#detail").get_by_role("link", name="node_04").press("Enter")
    expect_chosen(page, "node_04")
    expect(page.locator("#detail")).to_be_focused()
    page.mouse.click(point["x"] + point["width"] / 2, point["y"] + point["height"] / 2)
    expect_chosen(page, "node_01")
    expect(page.locator("#tradeoffs .tip")).to_have_text("node_01 · evaluated · 84% less memory")


@pytest.mark.parametrize(("size", "chain"), [(1000, 0), (10_000, 2000)])
def test_a_big_tree_stays_usable(open_report, size, chain):
    tree = grown_tree(size, chain)
    page = open_report(tree)
    expect(page.locator("[role=treeitem]")).to_have_count(size)
    expect_chosen(page, tree.best.id)
    assert page.locator("#tree").evaluate("tree => tree.scrollWidth <= tree.clientWidth")
    page.locator("#tree").press("Home")
    expect_chosen(page, "root")
    page.locator("#filters button", has_text="failed").click()
    failed = sum(node.verdict == "failed" for node in tree.nodes.values())
    expect(page.locator("[role=treeitem]:not(.context)")).to_have_count(failed)


def test_no_two_verdicts_differ_by_colour_alone(open_report):
    tree = grown_tree(10, chain=9)
    for node, verdict in zip(list(tree.nodes.values())[1:], get_args(Verdict), strict=True):
        node.verdict = verdict
    page = open_report(tree)
    shapes = page.locator("#filters .mark").evaluate_all(
        "marks => marks.map(mark => mark.getAttribute('d') + mark.classList.contains('hollow'))"
    )
    assert len(set(shapes)) == 9
    expect(page.locator("#tree .standing")).to_have_text(["baseline", *get_args(Verdict)])


def luminance(colour):
    digits = colour[1:] if len(colour) == 7 else "".join(2 * digit for digit in colour[1:])
    channels = [value / 255 for value in bytes.fromhex(digits)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_contrast_in_both_themes(open_report, scheme):
    page = open_report(hand_written_tree(), scheme=scheme)

    def brightness(name):
        script = "(body, name) => getComputedStyle(body).getPropertyValue(name)"
        return luminance(page.locator("body").evaluate(script, f"--{name}")) + 0.05

    assert (brightness("page") > 0.5) == (scheme == "light")
    for ink in ("text", "muted", "accent", "good", "bad", "warn", "keyword", "string"):
        for paper in ("page", "card", "inset", "chosen", "added", "removed"):
            darker, lighter = sorted([brightness(ink), brightness(paper)])
            assert lighter / darker >= 4.5, (ink, paper)
    page.locator("#theme").click()
    assert (brightness("page") > 0.5) == (scheme == "dark")


@pytest.mark.parametrize("width", [1440, 400])
def test_odd_text_stays_text_and_inside_the_page(open_report, tmp_path, width):
    text = ODD + "w" * 400
    tree = tree_saying(text)
    patch = PATCH + text.encode(errors="surrogatepass")
    store = with_evidence(tree, tmp_path, [tree.best], lambda: result_saying(text.replace("\ud800", "")), patch)
    page = open_report(tree, store)
    page.set_viewport_size({"width": width, "height": 900})
    for selector in ("h1", ".hypothesis", ".reason"):
        assert page.locator(selector).text_content() == printable(text)
    expect(page.locator(".patch")).to_contain_text("</script><!--<img src=x onerror=alert(1)>")
    expect(page.locator("img")).to_have_count(0)
    for selector in ("html", "#detail"):
        expect(page.locator(selector)).to_have_js_property(
            "scrollWidth", page.locator(selector).evaluate("element => element.clientWidth")
        )


def test_a_merge_is_drawn_from_both_sources(open_report):
    tree = hand_written_tree()
    tree.nodes["node_04"].sources = ["node_01", "node_02"]
    page = open_report(tree, address="#node_04")
    expect(page.locator("#tree .chip.merge")).to_have_text("+ node_02")
    assert page.locator("#tree .edge.merged").get_attribute("d").startswith("M")
    page.locator("#detail .family a", has_text="node_02").click()
    expect(page.locator("#detail h2")).to_have_text("node_02")
