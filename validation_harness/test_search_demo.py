"""A scripted executor takes the demo project through a whole search, with real measurements."""

import json
import shlex
import sys
from pathlib import Path

from pytest_arbor.cli.demo import create_project
from tests.support import Repo

EXECUTOR = Path(__file__).with_name("search_executor.py")


def test_a_repair_a_stale_parent_a_plateau_and_the_harvest(tmp_path):
    create_project(tmp_path / "demo")
    repo = Repo.create(tmp_path / "demo").init("peak_memory_mb", "throughput_ops_sec")
    with (repo.path / "pyproject.toml").open("a") as settings:
        settings.write("long_run = 0.05\n")
    executor = shlex.join([sys.executable, str(EXECUTOR), str(tmp_path)])
    run = repo.cli("run", "--executor", executor, "--max-nodes", 10, "--json")
    assert run.code == 0, run.output
    assert json.loads(run.stdout)["stopped"] == "max_nodes"
    print(repo.cli("show").stdout)
    nodes = repo.tree["nodes"]
    tried = {node["hypothesis"]: node for node in nodes.values()}
    assert sum("verdict" in node for node in nodes.values()) >= 9

    trade, repair = tried["Read one line at a time."], tried["Decode in blocks, to win the speed back."]
    assert (trade["verdict"], trade["children"]) == ("tradeoff", [repair["id"]])
    assert (repair["parent"], repair["kind"], repair["verdict"]) == (trade["id"], "corrective", "accepted")
    root = nodes["root"]
    assert root["status"] == "stale"
    assert all(child in root["insights"] for child in root["children"])
    assert tried["Pick fields with a regular expression."]["status"] == "pruned"
    assert tried["Do nothing after all."]["abandoned"]

    best, flat = tried["Build each list of totals once."], tried["Name the block size better."]
    assert (best["cut"], best["status"], flat["status"]) == ("plateau", "stale", "stale")
    assert repo.tree["best_candidate"] == best["id"]

    assert repo.cli("harvest", "--commit").code == 0
    assert repo.git("rev-parse", "HEAD^{tree}").strip() == best["candidate_tree"]
    assert repo.tree["nodes"][best["id"]]["status"] == "harvested"
