import json

from tests.search.pages import blocks
from tests.search.ready import with_numbers
from tests.support import ALL_PLUGINS, work

GATE, SELECT, VERDICT = blocks("hooks.md", "python")


def test_the_documented_policy_replaces_the_highest_score(repo):
    repo.with_benchmark().init()
    first, second = repo.propose({"work.py": work(2)}), repo.propose({"work.py": work(1)})
    with_numbers(repo, best=first, **{first: 200, second: 400})
    assert json.loads(repo.cli("next", "--json").stdout)["parent"] == second
    repo.write({"tests/conftest.py": f"print('noise')\n{SELECT}"})
    assert json.loads(repo.cli("next", "--json").stdout)["parent"] == first
    assert repo.cli("propose", "An idea").stdout == "node_03\n"
    assert repo.tree["nodes"]["node_03"]["parent"] == first


def test_the_documented_gate_and_listener_work_in_a_run(repo):
    with_numbers(repo.with_benchmark({"conftest.py": f"{VERDICT}\n\n{GATE}"}).init())
    run = repo.cli("run", "--executor", "echo 'import ctypes' >> work.py", "--max-nodes", 1)
    assert run.code == 0, run.output
    last = (repo.path / "verdicts.log").read_text().splitlines()[-1]
    assert last.startswith("node_01 failed")
    assert "work.py uses ctypes" in last


def test_the_projects_pytest_settings_leave_no_trace(repo):
    conftest = """
        class Late:
            def pytest_arbor_select(self):
                return "root"

        def pytest_configure(config):
            config.pluginmanager.register(Late())
    """
    settings = "[pytest]\naddopts = --cov=. -n 2 --junitxml=out.xml\nfilterwarnings = error\n"
    repo.commit({"pytest.ini": settings, "conftest.py": conftest, "sub/file": ""}).init()
    before = set(repo.path.iterdir())
    run = repo.cli("next", "--json", cwd="sub", env={**ALL_PLUGINS, "PYTHONDONTWRITEBYTECODE": "1"})
    assert "hook" in json.loads(run.stdout)["note"]
    assert (run.stderr, set(repo.path.iterdir())) == ("", before)


def test_a_broken_conftest_or_choice_is_named(repo):
    repo.commit().init()
    for conftest, message in (
        ("import absent_module", "absent_module"),
        ("def pytest_arbor_select(): return 'node_99'", "returned 'node_99'"),
    ):
        run = repo.write({"conftest.py": conftest}).cli("next")
        assert (run.code, run.stdout, message in run.stderr) == (4, "", True), run.output
