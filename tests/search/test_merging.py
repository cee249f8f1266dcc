import json

import msgspec
import pytest

from pytest_arbor.errors import UsageError
from pytest_arbor.judge.request import Options
from pytest_arbor.result import THROUGHPUT, Gates, Result
from pytest_arbor.search.merging import record
from pytest_arbor.workspace.patches import node_version
from pytest_arbor.workspace.project import Project
from tests.search.ready import with_numbers
from tests.support import work
from tests.tree.growing import row


@pytest.fixture
def project(repo):
    repo.with_benchmark().init()
    repo.propose({"work.py": work(2)})
    repo.propose({"work.py": work(3)})
    return Project.find(with_numbers(repo).path)


def result_file(project, node_id, **changes):
    tree = project.store.load()
    fields = {
        "node": node_id,
        "verdict": "accepted",
        "rival": "root",
        "gates": Gates("passed", "passed"),
        "overall": [row(2, THROUGHPUT)],
        "base_commit": tree.base_commit,
        "candidate_tree": node_version(project, tree, tree.nodes[node_id]),
    }
    path = project.root.parent / f"{node_id}.json"
    path.write_bytes(msgspec.json.encode(Result(**{**fields, **changes})))
    return path


def test_results_are_merged_once(repo, project):
    files = [result_file(project, "node_02", verdict="failed", overall=[]), result_file(project, "node_01")]
    merged = json.loads(repo.cli("record", *files, "--json").stdout)
    assert merged["best_candidate"] == "node_01"
    assert [node["status"] for node in merged["nodes"]] == ["evaluated", "pruned"]
    before = repo.tree
    assert dict(record(project, files, Options())) == dict.fromkeys(["node_01", "node_02"], "recorded already")
    assert repo.tree == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"base_commit": "1" * 40}, "another base"),
        ({"candidate_tree": "1" * 40}, "another patch"),
        ({"candidate_tree": ""}, "another patch"),
        ({"node": None}, "no node's result"),
        ({"node": "../x"}, "not a node id"),
        ({"verdict": "great"}, "is not a result"),
        ({"overall": []}, "did not measure"),
        ({"schema_version": 3}, "Upgrade"),
    ],
)
def test_one_refused_file_merges_none(repo, project, changes, message):
    before = repo.tree
    with pytest.raises(UsageError, match=message):
        list(
            record(
                project,
                [result_file(project, "node_01"), result_file(project, "node_02", **changes)],
                Options(),
            )
        )
    assert repo.tree == before
