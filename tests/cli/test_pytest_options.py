import pytest

from pytest_arbor.cli.pytest_options import _other_arguments
from tests.judge.change_projects import FAST, LOOSE, SLOW, benchmark_of, changes


def test_paths_ids_keywords_and_markers_select_in_both_suites(repo):
    def suite(*names):
        marked = "@pytest.mark.skipif(False, reason='')\n"
        return "import pytest\n" + "".join(
            marked * name.endswith("marked") + benchmark_of("work", name) for name in names
        )

    repo.commit(
        {
            "app/pyproject.toml": LOOSE,
            "app/work.py": FAST,
            "app/tests/test_whole.py": suite("chosen", "unwanted", "marked"),
            "app/tests/test_part.py": suite("by_id", "by_id_too") + "def test_unit():\n    assert False\n",
            "app/tests/test_other.py": "raise ImportError",
            "app/validation_harness/test_held.py": suite("held", "held_unwanted", "held_marked"),
            "app/validation_harness/test_held_other.py": "raise ImportError",
        }
    ).write({"app/work.py": SLOW})
    paths = "test_whole.py", "test_part.py::test_by_id", "../validation_harness/test_held.py"
    run = repo.judge("--arbor-gate", "main", *paths, "-k", "not unwanted", "-m", "not skipif", cwd="app/tests")
    assert changes(run) == dict.fromkeys(("chosen", "by_id", "held"), "worse")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--arbor", "--arbor-gate=main"], "can't be used together"),
        (["--arbor", "--arbor-patch=a.patch"], "--arbor-patch goes with --arbor-gate"),
        (["--arbor-budget=5"], "Say what to judge"),
        (["--arbor-gate="], "empty value"),
        (["--arbor-gate=main", "--arbor-allow="], "empty value"),
        (["--arbor", "--arbor-budget=nan"], "positive number"),
        (["--arbor", "--arbor-fail-over=5"], "0.05 means 5%"),
        (["--arbor", "--arbor-shard=0/2"], "takes I/N"),
        (["--arbor", "missing.py"], "not found: missing.py"),
        (["--arbor"], "no commit yet"),
    ],
)
def test_bad_usage_is_named(repo, arguments, message):
    run = repo.pytest(*arguments)
    assert run.code == 4
    assert message in run.output


@pytest.mark.parametrize(
    ("given", "paths", "kept"),
    [
        ("--arbor-gate main -x tests --junitxml a.xml", "tests", "-x"),
        ("--arbor --arbor-shard 1/2 --arbor-fail-over 0.1 --arbor-no-tests -n 2", "", "-n 2"),
        ("--cov tests tests --arbor", "tests", "--cov tests"),
        ("--arbor tests -k tests", "tests", "-k tests"),
        ("--arbor-gate=main -q -- tests", "tests", "-q"),
    ],
)
def test_workers_get_the_rest_of_the_command_line(given, paths, kept):
    assert _other_arguments(given.split(), paths.split()) == kept.split()
