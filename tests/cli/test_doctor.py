import json

from tests.judge.change_projects import LOOSE, benchmark_of


def checks_of(run):
    return {check["name"]: (check["status"], check["detail"]) for check in json.loads(run.stdout)["checks"]}


def test_a_healthy_project(repo):
    files = {"tests/test_work.py": "", "micro.py": "import work\n" + benchmark_of("work")}
    repo.with_benchmark({"pyproject.toml": LOOSE, "validation_harness/test_held.py": "def test_held(): pass", **files})
    run = repo.cli("doctor", "--json")
    checks = checks_of(run)
    assert run.code == 0
    assert [checks[name][0] for name in ("git", "imports")] == ["ok", "ok"]
    assert checks["benchmarks"] == ("ok", "1 found in micro.py, which pytest does not collect by default.")
    assert checks["hold-out"] == ("ok", "1 test(s), 0 of them benchmarks.")
    assert "can resolve a change of about" in checks["resolution"][1]


def test_problems_are_named_and_do_not_pass(repo):
    run = repo.cli("doctor")
    assert run.code == 5
    assert "problem git The repository has no commit yet" in run.output
    checks = checks_of(repo.commit({"test_a.py": "import missing"}).cli("doctor", "--json"))
    assert checks["imports"] == ("problem", "test_a.py does not import: ModuleNotFoundError: No module named 'missing'")
    checks = checks_of(repo.commit({"test_a.py": "def test_a(): pass"}).cli("doctor", "--json"))
    assert (checks["benchmarks"][0], checks["hold-out"][0]) == ("problem", "ok")
