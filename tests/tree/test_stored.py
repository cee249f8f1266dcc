"""What the release at commit 04741d4 stored, as its demo wrote it, opens whole."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from pytest_arbor.cli.demo import create_project
from pytest_arbor.report.markdown import render_markdown
from pytest_arbor.result import FIRST_CALL_MEMORY, MEMORY, Result
from pytest_arbor.tree import codec
from pytest_arbor.workspace.patches import node_version
from pytest_arbor.workspace.project import Project
from tests.support import Repo

STORED = Path(__file__).parents[1] / "data/stored_by_04741d4"
TREE = json.loads((STORED / "arbor_tree.json").read_bytes())


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part, strict=False))
    return whole == part


@pytest.fixture
def search(tmp_path):
    """The demo's project with the stored tree. Only the id of the commit, which holds its time, is new."""
    repo = Repo(tmp_path / "project")
    create_project(repo.path)
    shutil.copytree(STORED / "patches", repo.path / "patches")
    commit = repo.git("rev-parse", "HEAD").strip()
    for path in (STORED / "arbor_tree.json", *STORED.glob("results/*")):
        folder = repo.path if path.parent == STORED else tmp_path
        (folder / path.name).write_text(path.read_text().replace(TREE["base_commit"], commit))
    with (repo.path / "pyproject.toml").open("a") as settings:
        settings.write("[tool.pytest-arbor]\nlong_run = 0.05\nthreshold = 0.1\n")
    return repo


def test_the_tree_is_written_back_as_it_was():
    content = (STORED / "arbor_tree.json").read_bytes()
    assert codec.encode(*codec.decode(content, "tree")) == content


@pytest.mark.parametrize("path", sorted(STORED.glob("results/*")), ids=lambda path: path.stem)
def test_a_result_keeps_every_value(path):
    result = msgspec.json.decode(path.read_bytes(), type=Result)
    assert holds(json.loads(msgspec.json.encode(result)), json.loads(path.read_bytes()))
    assert result.verdict in render_markdown(result)


def test_each_patch_gives_the_code_that_was_judged(search):
    project = Project.find(search.path)
    tree = project.store.load()
    assert [node_version(project, tree, node) for node in tree.nodes.values()] == [
        node["candidate_tree"] for node in TREE["nodes"].values()
    ]
    assert "96% less memory" in search.cli("show").output


def test_first_call_peaks_are_kept_but_never_mixed_with_warm_ones(search, tmp_path):
    run = search.cli("record", tmp_path / "node_03.json")
    assert "judged here" in run.output, run.output
    tree = search.tree
    assert (tree["schema_version"], tree["best_candidate"]) == (2, "node_03")
    assert MEMORY in tree["baseline"]
    assert MEMORY in tree["nodes"]["node_03"]["metrics"]
    old, kept = TREE["nodes"]["node_01"], tree["nodes"]["node_01"]
    assert (kept["metrics"][FIRST_CALL_MEMORY], kept["ratios"][FIRST_CALL_MEMORY]) == (
        old["metrics"][MEMORY],
        old["ratios"][MEMORY],
    )
    assert MEMORY not in kept["metrics"] | kept["ratios"]
