"""The HTML report, used as a reader would use it, in headless Chromium."""

import shutil
from typing import get_args

import pytest

from pytest_arbor.report.html import render_html, render_result_html
from pytest_arbor.report.text import printable
from pytest_arbor.result import Verdict
from pytest_arbor.tree.insights import write_from_evidence
from pytest_arbor.tree.pruning import prune
from tests.report.samples import (
    ODD,
    PATCH,
    grown_tree,
    hand_written_tree,
    many_benchmarks,
    result,
    result_saying,
    store_in,
    tree_saying,
    with_evidence,
)

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.arbor_holdout

PHONE = (390, 700)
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
def open_html(browser, tmp_path):
    """Opens a page, and fails the test on any error, dialog or request that the page causes."""
    faults = []
    path = tmp_path / "report.html"
    context = browser.new_context(offline=True, viewport={"width": 1440, "height": 900})

    def open_page(text, address="", scheme="light", size=None):
        path.write_text(text, encoding="utf-8")
        page = context.new_page()
        if size:
            page.set_viewport_size({"width": size[0], "height": size[1]})
        page.emulate_media(color_scheme=scheme)
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda fault: faults.append(str(fault)))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or faults.append(request.url))
        page.goto(path.as_uri() + address)
        return page

    yield open_page
    context.close()
    assert faults == []


@pytest.fixture
def open_report(open_html, tmp_path):
    return lambda tree, store=None, **how: open_html(render_html(tree, store or store_in(tmp_path)), **how)


def row_of(page, node_id):
    return page.locator("[role=treeitem]", has=page.locator(".id").get_by_text(node_id, exact=True))


def fits(locator):
    return locator.evaluate("each => each.scrollWidth <= each.clientWidth && each.scrollHeight <= each.clientHeight")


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


def test_a_profile_names_its_sides_and_two_throughputs_are_explained(open_report, tmp_path):
    tree = grown_tree(4, chain=3)
    page = open_report(tree, with_evidence(tree, tmp_path, [tree.nodes["node_03"]]), address="#node_03")
    table = page.locator("table", has_text="reader.py:10 read")
    expect(table.locator("thead th")).to_have_text(["function or line", "node_01", "node_03", "shift"])
    expect(page.locator("#detail")).to_contain_text("the baseline's, scaled by this node's ratios")


def test_a_node_that_a_filter_hides_is_shown_once_it_is_chosen(open_report):
    page = open_report(hand_written_tree())
    page.locator("#filters button", has_text="pending").click()
    expect(row_of(page, "node_02")).to_have_count(0)
    page.keyboard.press("b")
    expect_chosen(page, "node_02")
    page.locator("#search").fill("nothing says this")
    page.locator("#detail .family").get_by_role("link", name="root").click()
    expect_chosen(page, "root")
    page.locator("header").get_by_role("link", name="node_02").click()
    expect_chosen(page, "node_02")


def test_filters_reach_the_charts(open_report):
    page = open_report(hand_written_tree(), address="#node_01")
    point = page.locator("#tradeoffs .ring").bounding_box()
    page.locator("#search").fill("slots")
    for chart in ("#progress", "#tradeoffs"):
        [marks] = page.locator(f"{chart} svg > .mark").all()
        assert marks.get_attribute("d").count("M") == 1
    page.locator("#progress").press("Home")
    expect_chosen(page, "node_02")
    page.mouse.click(point["x"] + point["width"] / 2, point["y"] + point["height"] / 2)
    expect_chosen(page, "node_02")


def test_back_returns_to_the_node_before(open_report):
    page = open_report(hand_written_tree())
    for node_id in ("node_01", "root"):
        row_of(page, node_id).click()
    # A run of keys is one step back.
    for _ in range(2):
        page.keyboard.press("ArrowDown")
    row_of(page, "node_01").click()
    for node_id in ("node_04", "root", "node_01", "node_02"):
        page.evaluate("history.back()")
        expect_chosen(page, node_id)
    page.evaluate("history.forward()")
    expect_chosen(page, "node_01")


def test_an_address_of_an_unknown_node_says_so(open_report):
    page = open_report(hand_written_tree(), address="#<b>node_99")
    expect(page.get_by_role("alert")).to_contain_text("no node “<b>node_99”")
    row_of(page, "node_02").click()
    expect(page.get_by_role("alert")).to_have_count(0)
    assert page.url.endswith("#node_02")


def test_an_exact_id_or_a_verdict_beats_a_mention_of_it(open_report):
    tree = hand_written_tree()
    tree.nodes["root"].insights = "[from node_04] It was overfit."
    tree.nodes["node_01"].verdict, tree.nodes["node_02"].verdict = "overfit", "accepted"
    page = open_report(tree)
    for query, node_id in {"node_04": "node_04", "Overfit": "node_01", "accepted": "node_02"}.items():
        page.locator("#search").fill(query)
        page.keyboard.press("Enter")
        expect_chosen(page, node_id)


def bar_of(page, node_id):
    return row_of(page, node_id).locator(".gain").evaluate("gain => getComputedStyle(gain).getPropertyValue('--bar')")


def test_a_branch_pruned_by_hand_is_neither_accepted_nor_best_so_far(open_report):
    tree = grown_tree(4, chain=3)
    for number, node in enumerate(list(tree.nodes.values())[1:], 1):
        node.verdict, node.replaced, node.metrics["peak_memory_mb"] = "accepted", node.parent, 256 - 60 * number
    tree.best_candidate = "node_03"
    prune(tree, tree.nodes["node_02"])
    page = open_report(tree)
    expect(page.locator("#tree .standing")).to_have_text(["baseline", "accepted", "pruned", "pruned"])
    expect_chosen(page, "node_01")
    line_ends_at = page.locator("#progress .line").get_attribute("d").rpartition("V")[2]
    assert line_ends_at == page.locator("#progress .ring").get_attribute("cy")
    assert bar_of(page, "node_03") != bar_of(page, "node_01")
    row_of(page, "node_03").click()
    expect(page.locator("#detail .title .chip")).to_have_text(["was accepted", "exploratory"])


@pytest.mark.parametrize("size", [(1440, 900), PHONE])
def test_the_end_of_a_long_line_is_in_sight(open_report, tmp_path, size):
    tree, start = grown_tree(2, chain=1), "value = call(" + "argument, " * 60
    patch = f"--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-{start}'old 😀')\n+{start}'new 😁')\n".encode()
    store = with_evidence(tree, tmp_path, [tree.nodes["node_01"]], lambda: result(details=f"E {start}the end"), patch)
    page = open_report(tree, store, address="#node_01", size=size)
    assert fits(page.locator(".patch"))
    assert fits(page.locator(".output"))
    expect(page.locator(".output")).to_contain_text("the end")
    expect(page.locator(".patch mark")).to_have_text(["old 😀", "new 😁"])


def test_on_a_phone_hypotheses_can_be_read_and_a_link_shows_its_node(open_report):
    tree = grown_tree(12, chain=4)
    page = open_report(tree, address="#node_04", size=PHONE)
    title = page.locator("#detail h2")
    expect(title).to_be_in_viewport()
    widths = page.locator("#tree .idea").evaluate_all("ideas => ideas.map(idea => idea.clientWidth)")
    assert min(widths) > 220
    assert fits(row_of(page, "root").locator(".idea"))
    for link in (page.locator("header a"), row_of(page, "node_01")):
        page.evaluate("scrollTo(0, 0)")
        link.click()
        expect(title).to_be_in_viewport()
    assert page.locator("html").evaluate("page => page.scrollWidth") == PHONE[0]


def test_a_laptop_shows_the_whole_page(open_report):
    tree = grown_tree(24)
    page = open_report(tree, size=(1366, 620))
    assert fits(page.locator("html"))
    expect_chosen(page, tree.best.id)
    assert page.locator("#tree").bounding_box()["height"] > 150


def test_an_overfit_gain_does_not_count_and_points_to_the_log(open_report, tmp_path):
    tree = hand_written_tree()
    tree.nodes["node_01"].verdict = "overfit"
    log = tmp_path / "state" / "holdout.log"
    log.parent.mkdir()
    log.write_text("test_secret failed")
    page = open_report(tree, address="#node_01")
    assert bar_of(page, "node_01") != bar_of(page, "node_02")
    expect(page.locator("#detail")).to_contain_text("gain, which does not count")
    expect(page.locator("#detail")).to_contain_text(str(log))
    assert "test_secret" not in page.content()


def test_the_reason_is_said_once_and_a_change_stands_apart_from_its_outcome(open_report, tmp_path):
    tree = grown_tree(2, chain=1)
    node = tree.nodes["node_01"]
    node.reason = result().reason
    write_from_evidence(node, result())
    page = open_report(tree, with_evidence(tree, tmp_path, [node]), address="#node_01")
    text = page.locator("#detail").inner_text()
    assert text.count(node.reason) == 1
    assert "Against node_01, time moved most in reader.py:10 read" in text
    expect(page.locator(".intervals b").nth(1)).to_have_text("30% less")


def test_a_page_with_all_its_room_for_patches_used_stays_usable(open_report, tmp_path):
    tree = grown_tree(60, chain=5)
    lines = "".join(
        f"-    total_{n:04} = add(total, 'old')\n+    total_{n:04} = add(total, 'new')\n" for n in range(1500)
    )
    patch = f"--- a/a.py\n+++ b/a.py\n@@ -1,1500 +1,1500 @@\n{lines}".encode()
    page = open_report(tree, with_evidence(tree, tmp_path, list(tree.nodes.values())[1:], patch=patch))
    assert page.evaluate("data.nodes.reduce((size, node) => size + (node.patch?.text.length ?? 0), 0)") == 5_000_000
    expect_chosen(page, tree.best.id)
    assert page.locator(".patch .added").count() > 1300
    expect(page.locator(".patch + p")).to_contain_text("Left out the last")
    left_out = page.evaluate("data.nodes.find(node => !node.patch).id")
    page.locator("#search").fill(left_out)
    page.keyboard.press("Enter")
    expect_chosen(page, left_out)
    expect(page.locator("#detail")).to_contain_text("Left out, to keep this page small.")


def test_the_flame_graph_shows_both_sides_and_zooms(open_report, tmp_path):
    tree = grown_tree(4, chain=3)
    page = open_report(tree, with_evidence(tree, tmp_path, [tree.nodes["node_03"]]), address="#node_03")
    frames, readout = page.locator(".frame:visible"), page.locator(".readout")
    expect(page.locator(".frame.grown")).to_have_text(
        ["all +100 us", "summarize +100 us", "read +600 us", "decode +500 us"]
    )
    expect(page.locator(".frame.shrunk")).to_have_text(["sort -400 us"])
    expect(readout).to_have_text("decode (json.py) node_01 0 ns → node_03 500 us +500 us")
    whole, _, read, decode, gone = (each.bounding_box() for each in frames.all())
    assert [each["width"] / whole["width"] * 2.1 for each in (read, decode, gone)] == pytest.approx(
        [1.2, 0.5, 0.4], 0.01
    )
    assert (gone["x"], gone["y"]) == pytest.approx((read["x"] + read["width"], read["y"]), abs=1)
    frames.nth(2).click()
    expect(frames).to_have_count(4)
    assert frames.nth(2).bounding_box()["width"] == whole["width"]
    for key in ("Escape", "ArrowDown", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    expect(readout).to_contain_text("sort (reader.py) node_01 400 us → node_03 0 ns")


def test_one_verdict_has_a_page_of_its_own(open_html):
    found = many_benchmarks(30)
    page = open_html(render_result_html(found), scheme="dark")
    expect(page.locator("h1")).to_have_text("regressed")
    expect(page.locator(".reason")).to_have_text(found.reason)
    expect(page.locator(".intervals:visible tbody tr")).to_have_count(1)
    page.locator("summary").click()
    expect(page.locator(".intervals:visible tbody tr")).to_have_count(60)
    expect(page.locator(".frame")).to_have_count(5)
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_odd_text_stays_text_on_the_page_of_a_verdict(open_html):
    text = ODD.replace("\ud800", "") + "w" * 400
    page = open_html(render_result_html(result_saying(text)), size=PHONE)
    assert page.locator(".reason").text_content() == printable(text)
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator(".frame")).to_have_count(2)
    assert page.locator("html").evaluate("page => page.scrollWidth") == PHONE[0]
