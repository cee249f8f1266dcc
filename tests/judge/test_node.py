"""Every verdict that a node can get, with its exit code and its status, through real pytest."""

import json
from pathlib import Path

import pytest

from tests.judge.templates import copy_of, evaluate, list_child, pyproject
from tests.support import work

SECRET = "zanzibar"
HOLDOUT = f"""
from work import total

def test_{SECRET}():
    assert total(77) == 2926, "{SECRET}"

def test_{SECRET}_speed(benchmark):
    benchmark(total, 3000)
"""
BASE, FAST, FASTER, SLOW = (work(repeats) for repeats in (27, 9, 3, 81))
WRONG = "def total(n):\n    return 0\n"


def wrapped(module, line):
    return {"work.py": f"{module}\ninner = total\ndef total(n):\n    {line}\n    return inner(n)\n"}


def plain(repo, files=None):
    repo.with_benchmark({"pyproject.toml": pyproject(), "work.py": BASE, **(files or {})})
    repo.init(secondary="peak_memory_mb")


def hidden(repo):
    plain(repo, {f"validation_harness/test_{SECRET}.py": HOLDOUT})


def outcome(repo, run):
    node = repo.tree["nodes"][run.result["node"]]
    assert (node["verdict"], node["reason"]) == (run.verdict, run.reason)
    return run.verdict, run.code, node["status"]


def test_the_best_node_must_be_beaten_and_can_be_judged_again(tmp_path):
    repo = copy_of(plain, tmp_path)
    best = evaluate(repo, {"work.py": FASTER})
    assert outcome(repo, best) == ("accepted", 0, "evaluated")
    assert best.result["gates"] == {"unit": "passed", "holdout": "absent"}
    assert outcome(repo, evaluate(repo, {"work.py": FAST})) == ("improved", 0, "evaluated")
    again = repo.judge("--arbor-evaluate", "node_01")
    assert (again.verdict, again.result["rival"]) == ("accepted", "root")
    assert (repo.tree["best_candidate"], repo.tree["nodes"]["node_01"]["evaluations"]) == ("node_01", 2)


@pytest.mark.parametrize(
    ("files", "expected", "reason"),
    [
        ({"work.py": f"# A comment.\n{BASE}"}, ("unchanged", 1, "evaluated"), "does not beat the baseline"),
        ({"work.py": SLOW}, ("regressed", 1, "pruned"), "x slower than the baseline"),
        ({"work.py": WRONG}, ("failed", 1, "pruned"), "test_total failed"),
        ({"work.py": "def total(:\n"}, ("failed", 1, "pruned"), "does not import: SyntaxError"),
        (wrapped(FAST, "assert n < 100"), ("failed", 1, "pruned"), "benchmark tests/test_work.py::test_speed failed"),
        ({"tests/test_work.py": None}, ("invalid", 1, "pruned"), "removes tests/test_work.py"),
    ],
    ids=["unchanged", "regressed", "unit test", "syntax", "benchmark", "invalid"],
)
def test_rejections(tmp_path, files, expected, reason):
    repo = copy_of(plain, tmp_path)
    run = evaluate(repo, files)
    assert outcome(repo, run) == expected
    assert reason in run.reason
    assert repo.tree["best_candidate"] == "root"


def test_a_corrective_child_may_give_back_some_of_the_gain(tmp_path):
    repo = copy_of(plain, tmp_path)
    run = evaluate(repo, wrapped(FASTER, "bytearray(400_000)"))
    assert outcome(repo, run) == ("tradeoff", 1, "evaluated")
    assert "peak memory" in run.reason
    assert "--parent node_01 --kind corrective" in run.result["next_command"]
    assert outcome(repo, evaluate(repo, {"work.py": FAST}, parent="node_01")) == ("accepted", 0, "evaluated")
    assert repo.tree["best_candidate"] == "node_02"


def test_a_budget_that_ends_first_leaves_the_node_pending(tmp_path):
    repo = copy_of(plain, tmp_path)
    run = repo.judge("--arbor-evaluate", list_child(repo, {"work.py": FASTER}), "--arbor-budget", "0.01")
    assert outcome(repo, run) == ("inconclusive", 7, "pending")
    assert "--arbor-budget" in run.result["next_command"]


@pytest.mark.parametrize(
    ("files", "expected", "logged"),
    [
        ({"work.py": FASTER}, ("accepted", 0, "evaluated"), False),
        (wrapped(FASTER, "if n == 77: return 0"), ("overfit", 1, "pruned"), True),
        (wrapped(FASTER, "if n == 3000: [inner(n) for _ in range(26)]"), ("overfit", 1, "pruned"), True),
    ],
    ids=["agrees", "test", "benchmark"],
)
def test_the_hold_out_judges_and_stays_hidden(tmp_path, files, expected, logged):
    repo = copy_of(hidden, tmp_path)
    run = evaluate(repo, files)
    assert outcome(repo, run) == expected
    assert run.result["gates"]["holdout"] == ("failed" if logged else "passed")
    assert repo.tree["holdout_consultations"] == 1
    for shown in (run.output, json.dumps(run.result), json.dumps(repo.tree)):
        assert SECRET not in shown
    logs = (repo.path / ".git").glob("pytest-arbor/*/holdout.log")
    assert any(SECRET in log.read_text() for log in logs) == logged


def test_a_node_or_a_patch_that_points_outside_is_bad_input(tmp_path):
    repo = copy_of(plain, tmp_path)
    node = list_child(repo, {"new.py": "x = 1\n"})
    patch = repo.path / f"patches/{node}.patch"
    patch.write_text(patch.read_text().replace("/new.py", "/../new.py"))
    before = (repo.path / "arbor_tree.json").read_bytes()
    for argument, cause in (("../node", "is not a node id"), (node, "points outside the repository")):
        run = repo.judge("--arbor-evaluate", argument)
        assert (run.code, cause in run.output) == (4, True), run.output
    assert (repo.path / "arbor_tree.json").read_bytes() == before


def test_a_failing_base_is_refused_and_nothing_is_recorded(repo):
    plain(repo, {"work.py": WRONG})
    node = list_child(repo, {"work.py": FAST})
    before = repo.tree
    run = repo.judge("--arbor-evaluate", node)
    assert run.code == 5
    assert "test_total" in run.output
    assert repo.tree == before


def test_a_tree_written_by_hand_adopts_an_id_that_is_only_listed(repo):
    repo.with_benchmark({"pyproject.toml": pyproject(), **wrapped(FAST, "bytearray(900_000)")})
    repo.write({"arbor_tree.json": (Path(__file__).parents[1] / "data/hand_written_tree.json").read_bytes()})
    repo.write({"patches/node_02.patch": repo.patch_of(wrapped(FAST, "bytearray(400_000)")).read_bytes()})
    repo.write({"patches/node_03.patch": repo.patch_of({"work.py": FASTER}).read_bytes()})
    assert outcome(repo, repo.judge("--arbor-evaluate", "node_03")) == ("accepted", 0, "evaluated")
    tree = repo.tree
    assert (tree["best_candidate"], tree["nodes"]["node_03"]["parent"]) == ("node_03", "node_02")
    assert tree["metrics_definition"]["validation"] == "test_suite_passed"


def with_queries(repo, primary):
    benchmark = """
        import work

        def test_cost(arbor):
            arbor.record("queries", work.QUERIES)
            arbor(work.total, 2000)
    """
    files = {"pyproject.toml": pyproject(), "work.py": work(4, "QUERIES = 10"), "tests/test_work.py": benchmark}
    return repo.with_benchmark(files).init(primary)


def test_a_recorded_metric_can_be_primary(repo):
    run = evaluate(with_queries(repo, "queries"), {"work.py": work(4, "QUERIES = 2")})
    assert outcome(repo, run) == ("accepted", 0, "evaluated")
    assert repo.tree["nodes"]["node_01"]["metrics"]["queries"] == pytest.approx(2)


def test_a_misspelt_metric_is_refused(repo):
    before = with_queries(repo, "querys").tree
    run = repo.judge("--arbor-baseline")
    assert run.code == 4
    assert "Did you mean 'queries'?" in run.output
    assert repo.tree == before
