"""Both sides run the same benchmarks, whatever the change does to them."""

import pytest

from pytest_arbor.judge.notes import out_of_reach
from tests.judge.change_projects import FAST, LOOSE, SLOW, benchmark_of, changes, not_compared


def test_no_edit_of_the_benchmarks_or_the_holdout_hides_a_regression(repo):
    def suite(prefix, *, edited):
        def one(name, module="work", call="total, 1000"):
            return benchmark_of(module, prefix + name, call)

        if edited:
            return "".join(
                (one("new_name"), one("shrunk", call="total, 1"), one("added"), one("alias", "api", "summed, 1000"))
            ) + one("new_api", "api", "novel, 1000")
        return "".join((one("old_name"), one("shrunk"), one("deleted"), one("alias", "api"), one("new_api", "api")))

    repo.commit(
        {
            "pyproject.toml": LOOSE,
            "work.py": FAST,
            "api.py": "from work import total, total as summed",
            "tests/test_dev.py": suite("", edited=False),
            "tests/sizes.py": "SIZE = 1000",
            "tests/test_helped.py": "from sizes import SIZE\n" + benchmark_of("work", "helped", "total, SIZE"),
            "validation_harness/test_held.py": suite("held_", edited=False)
            + "def test_old():\n    from api import total",
        }
    ).write(
        {
            "work.py": SLOW,
            "api.py": "from work import total as summed, total as novel",
            "tests/test_dev.py": suite("", edited=True),
            "tests/sizes.py": "SIZE = 1",
            "validation_harness/test_held.py": suite("held_", edited=True),
        }
    )
    run = repo.judge("--arbor-gate=main")
    names = ("old_name", "new_name", "shrunk", "deleted", "added", "alias", "new_api")
    assert changes(run) == dict.fromkeys(("helped", *names, *(f"held_{name}" for name in names)), "worse")
    assert (run.verdict, run.result["gates"]) == ("regressed", {"unit": "passed", "holdout": "passed"})
    assert run.row("test_held_shrunk")["suite"] == "holdout"
    assert (run.row("test_new_api")["each_its_own"], run.row("test_alias")["each_its_own"]) == (True, False)
    assert set(not_compared(run)) == {"test_old"}
    assert "so the candidate's version was measured" in " ".join(run.result["notes"])
    assert "so each side ran its own" in " ".join(run.result["notes"])


@pytest.mark.parametrize(
    ("edit", "gate"),
    [
        ({"tests/conftest.py": "import pytest\n@pytest.fixture\ndef size():\n    return None\n"}, "unit"),
        ({"validation_harness/test_held.py": "def test_held():\n    assert False\n"}, "holdout"),
    ],
    ids=["benchmark", "hold-out"],
)
def test_the_candidates_own_version_must_run(repo, edit, gate):
    files = {
        "tests/conftest.py": "import pytest\n@pytest.fixture\ndef size():\n    return 1000\n",
        "tests/test_work.py": "import work\ndef test_speed(benchmark, size):\n    benchmark(work.total, size)\n",
    }
    run = repo.with_benchmark({"pyproject.toml": LOOSE, **files}).write(edit).judge("--arbor-gate=main")
    assert (run.verdict, run.code, run.result["gates"][gate]) == ("failed", 1, "failed")


def test_moved_benchmark_files_and_source_with_a_tests_name_are_compared(repo):
    benchmark = benchmark_of("stats.t_test")
    repo.commit(
        {
            "pyproject.toml": f'{LOOSE}benchmarks = ["old"]\n',
            "stats/__init__.py": "",
            "stats/t_test.py": FAST,
            "old/timings.py": benchmark,
            "old/script.py": "raise SystemExit('this is no test')",
        }
    )
    repo.git("mv", "old", "new")
    moved = {"pyproject.toml": f'{LOOSE}benchmarks = ["new"]\n', "new/timings.py": benchmark.replace("speed", "moved")}
    run = repo.write({**moved, "stats/t_test.py": SLOW}).judge("--arbor-gate=main")
    assert changes(run) == {"speed": "worse", "moved": "worse"}


def test_a_pass_says_when_no_benchmark_reaches_the_change(repo):
    run = repo.with_benchmark({"pyproject.toml": LOOSE}).write({"other.py": SLOW}).judge("--arbor")
    assert (run.verdict, run.code) == ("unchanged", 0)
    assert "other.py changed, but no benchmark imports it" in run.reason


@pytest.mark.parametrize(
    ("changed", "loaded", "built", "caveat"),
    [
        ([], {"work.py"}, False, "; only tests or their settings changed, so both sides ran the same code"),
        (["fast.c"], {"work.py"}, False, "; fast.c changed, but no `build` setting compiles it"),
        (["fast.c"], {"work.py"}, True, "; fast.c changed, but no benchmark imports an extension that `build` made"),
        (["fast.c", "setup.py"], {"fast.so"}, True, ""),
        (["other.py", "work.py"], {"work.py"}, False, ""),
    ],
)
def test_what_is_out_of_reach(changed, loaded, built, caveat):
    assert out_of_reach(changed, loaded, built=built) == caveat
