import json
from pathlib import Path

import pytest

from pytest_arbor.cli.arguments import duration
from pytest_arbor.cli.exits import guarded
from pytest_arbor.cli.main import main
from pytest_arbor.errors import MachineFault
from tests.support import Repo

SAMPLE = (Path(__file__).parents[1] / "data" / "hand_written_tree.json").read_bytes()


@pytest.fixture
def folder(tmp_path):
    """A tree written by hand, with no repository and no patches."""
    (tmp_path / "plain").mkdir()
    return Repo(tmp_path / "plain").write({"arbor_tree.json": SAMPLE})


def test_reading_needs_no_git_and_changes_nothing(folder):
    assert "__slots__" in folder.cli("show").stdout
    assert "Better on both metrics." in folder.cli("show", "node_02").output
    assert folder.cli("show", "--mermaid").stdout.startswith("flowchart")
    assert folder.cli("report", "--html", "../page.html").code == 0
    assert "__slots__" in (folder.path.parent / "page.html").read_text("utf-8")
    picked = json.loads(folder.cli("next", "--json").stdout)
    assert (picked["parent"], picked["kind"]) == ("node_01", "corrective")
    assert [(path.name, path.read_bytes()) for path in folder.path.iterdir()] == [("arbor_tree.json", SAMPLE)]


def test_show_lists_the_nodes_that_a_job_can_judge(folder):
    shown = json.loads(folder.write({"patches/node_03.patch": ""}).cli("show", "--json").stdout)
    assert (shown["pending"], shown["awaiting_patch"]) == (["node_03"], ["node_04"])
    assert shown["nodes"]["node_02"]["gain"] == pytest.approx(1 - 110 / 256)


def test_note_prune_and_revive_on_another_tree_file(folder):
    def edit(*arguments):
        return json.loads(folder.cli(*arguments, "--tree", "é other.json", "--json").stdout)

    folder.write({"é other.json": SAMPLE})
    assert edit("note", "node_02", "Ünï [bold]")["insights"] == "Better on both metrics.\nÜnï [bold]"
    assert edit("prune", "node_01")["status"] == "pruned"
    assert "Far less memory" in edit("show", "root")["insights"]
    assert edit("revive", "node_01")["status"] == "evaluated"
    assert (folder.path / "arbor_tree.json").read_bytes() == SAMPLE


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "required"),
        (["run", "--executor", "x", "--max-time", "soon"], "not a time"),
        (["run", "--executor", "x", "-j", "0"], "at least 1"),
        (["show", "node_2"], "Did you mean 'node_02'"),
        (["note", "../../x", "text"], "not a node id"),
        (["note", "root", " "], "is empty"),
        (["note", "root", "x" * 20_001], "limit of 20,000"),
        (["prune", "root"], "cannot be pruned"),
        (["show", "--tree", "absent.json"], "There is no tree"),
        (["report", "--html", "arbor_tree.json"], "the tree itself"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_usage_exits_4_and_leaves_the_tree(folder, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(folder.path)
    try:
        code = main(arguments)
    except SystemExit as exit:
        code = exit.code
    assert (code, (folder.path / "arbor_tree.json").read_bytes()) == (4, SAMPLE)
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("error", "code"),
    [(KeyboardInterrupt(), 2), (KeyError("x"), 3), (OSError(28, "Full"), 4), (MachineFault("x"), 7)],
)
def test_every_error_becomes_a_code_and_one_line(capsys, error, code):
    def action():
        raise error

    assert guarded(action) == code
    assert capsys.readouterr().err.count("\n") == 1


def test_durations():
    assert [duration(text) for text in ("90", "1.5s", "30m", "1h30m")] == [90, 1.5, 1800, 5400]


def test_a_plain_command_imports_nothing_heavy(folder):
    run = folder.run("-X", "importtime", "-m", "pytest_arbor", "note", "root", "text")
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "msgspec" in imported
    assert not imported & {"pytest", "rich", "jinja2", "psutil", "mcp"}
