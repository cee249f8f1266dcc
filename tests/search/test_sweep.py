import json

from tests.search.counted import counted, module


def test_a_sweep_shows_every_value_and_judges_the_winner(repo):
    counted(repo, module(answer="2 * n if A > 1 else 0"))
    for arguments, message in ((("work.py", 1), "FILE:NAME"), (("absent.py:A", 1), "has no file")):
        run = repo.cli("sweep", *arguments)
        assert (run.code, message in run.stderr) == (4, True)
    run = repo.cli("sweep", "work.py:A", 1, 20, 10, 5, "--json")
    view = json.loads(run.stdout)
    assert (run.code, view["winner"], view["id"], view["verdict"]) == (0, 5, "node_01", "accepted")
    assert [each["gain"] and round(each["gain"], 3) for each in view["values"]] == [None, -1, 0, 0.5]
    for line in ("1 tests/test_work.py::test_answer failed", "10 the parent's value", "* 5 50% less steps"):
        assert line in run.output
    assert "+A = 5\n" in (repo.path / "patches/node_01.patch").read_text()
