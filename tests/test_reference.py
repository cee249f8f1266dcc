"""The reference page names all that exists, and its defaults are the real ones."""

import re

import pytest

from pytest_arbor.cli.arguments import build_parser
from pytest_arbor.result import Comparison, Result
from pytest_arbor.settings import Settings, parse_settings
from pytest_arbor.tree.model import Node, Tree
from tests.search.pages import DOCS, blocks

PAGE = (DOCS / "reference.md").read_text("utf-8")


def test_the_settings_shown_are_the_defaults():
    assert parse_settings(blocks("reference.md", "toml")[0].encode(), "the page") == Settings()


@pytest.mark.parametrize("struct", [Settings, Result, Comparison, Tree, Node])
def test_every_key_is_named(struct):
    assert [key for key in struct.__struct_fields__ if not re.search(rf"`{key}`|^{key} =", PAGE, re.M)] == []


def test_every_option_and_subcommand_is_named(repo):
    options = set(re.findall(r"--arbor[\w-]*", repo.pytest("--help").stdout))
    subcommands = re.findall(r"^    (\w+) ", build_parser().format_help(), re.M)
    assert {"--arbor-gate", "harvest"} <= {*options, *subcommands}
    assert [name for name in (*options, *subcommands) if f"`{name}" not in PAGE] == []


def test_links_between_pages_lead_somewhere():
    for page in (*DOCS.glob("*.md"), DOCS.parent / "README.md"):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
