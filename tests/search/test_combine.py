import json

import pytest

from tests.search.ready import with_numbers
from tests.support import BENCHMARK

LINES = "".join(f"line {number}\n" for number in range(20))


def edited(**lines):
    return {"a.txt": "".join(f"{lines.get(f'at{number}', f'line {number}')}\n" for number in range(20))}


@pytest.fixture
def project(repo):
    return repo.with_benchmark({"a.txt": LINES}).init()


def code_of(project, node_id):
    project.git("apply", f"patches/{node_id}.patch")
    text = (project.path / "a.txt").read_text()
    project.git("checkout", "--", "a.txt", "tests")
    return {"a.txt": text}


def test_next_suggests_a_merge_and_every_picture_and_the_harvest_show_both_sources(project):
    # Both append a test to one file, which must not hold the merge up.
    for name, lines in (("first", {"at1": "A"}), ("second", {"at18": "B"})):
        patch = project.patch_of({**edited(**lines), "tests/test_work.py": f"{BENCHMARK}\ndef test_{name}(): pass\n"})
        project.cli("propose", f"The {name} idea.", "--parent", "root", "--patch", patch)
    tree = with_numbers(project, best="node_01", node_01=200, node_02=150).tree
    tree["nodes"]["node_02"]["verdict"] = "improved"
    view = json.loads(project.write({"arbor_tree.json": json.dumps(tree)}).cli("next", "--json").stdout)
    assert (view["combine"], "combine node_01 node_02" in view["brief"]) == (["node_01", "node_02"], True)

    assert project.cli("combine", "node_01", "node_02").stdout == "node_03\n"
    assert code_of(project, "node_03") == edited(at1="A", at18="B")
    assert project.tree["nodes"]["node_03"]["sources"] == ["node_01", "node_02"]
    run = project.cli("combine", "node_03", "node_02")
    assert (run.code, "already holds" in run.stderr) == (4, True)

    with_numbers(project, best="node_03", node_03=300)
    assert "node_03 + node_02 evaluated 3.00x faster" in project.cli("show").output
    assert "-.->|merged|" in project.cli("show", "--mermaid").stdout
    assert project.cli("harvest", "--commit").code == 0
    message = project.git("log", "-1", "--format=%B")
    assert message.startswith("Do better: 2 changes\n\n- The first idea.\n- The second idea.\n\nMeasured")


def test_a_conflict_gives_a_node_whose_brief_asks_for_the_merge(project):
    first, second = project.propose(edited(at1="A")), project.propose(edited(at1="B"))
    run = project.cli("propose", "Both", "--parent", first, "--patch", f"patches/{second}.patch")
    assert (run.code, f"combine {first} {second}" in run.stderr) == (4, True)
    run = project.cli("combine", first, second)
    assert (run.code, run.stdout, "conflict in a.txt" in run.stderr) == (0, "node_03\n", True)
    assert not (project.path / "patches/node_03.patch").exists()
    brief = json.loads(project.cli("checkout", "node_03", "--json").stdout)["brief"]
    assert "This is a merge" in brief
    assert "-line 1\n+B\n" in brief


def test_a_patch_against_the_base_never_drops_the_work_of_its_parent(project):
    first, second = project.propose(edited(at1="A", at10="A")), project.propose(edited(at3="B"))
    project.cli("propose", "Both", "--parent", first, "--patch", f"patches/{second}.patch")
    assert project.tree["nodes"]["node_03"]["sources"] == [first, second]
    assert code_of(project, "node_03") == edited(at1="A", at3="B", at10="A")
    assert code_of(project, project.propose(edited(at3="C"), first)) == edited(at1="A", at3="C", at10="A")
    run = project.cli("propose", "Half", "--parent", first, "--patch", project.patch_of(edited(at1="D")))
    assert (run.code, f"lacks some of the edits of {first}" in run.stderr) == (4, True)
