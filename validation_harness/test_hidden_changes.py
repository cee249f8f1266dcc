"""A slowdown or a failure must not pass because the base, the selection or an ignored file hides it."""

import shlex
import subprocess

import pytest

from tests.judge.change_projects import FAST, LOOSE, SLOW, benchmark_of, changes

SPEED = benchmark_of("work")


def project(repo, files):
    return repo.with_benchmark({"pyproject.toml": LOOSE, "work.py": FAST, "tests/test_work.py": SPEED, **files})


@pytest.mark.parametrize(
    "test",
    [
        "def test_new(benchmark):\n    assert not hasattr(work, 'new')",
        "@pytest.mark.skipif(not hasattr(work, 'new'), reason='')\ndef test_new(benchmark):\n    assert benchmark(int)",
    ],
)
def test_a_benchmark_that_the_base_does_not_run_must_still_pass(repo, test):
    project(repo, {"tests/test_new.py": f"import pytest, work\n{test}\n"}).init()
    edit = {"work.py": f"{FAST}new = 1\n"}
    assert repo.evaluate(edit).verdict == "failed"
    assert repo.write(edit).judge("--arbor").verdict == "failed"


def test_a_mistyped_id_is_refused_and_a_hold_out_that_is_not_selected_is_named(repo):
    project(repo, {"validation_harness/test_more.py": "def test_more(): pass\n"}).write({"work.py": SLOW})
    run = repo.pytest("--arbor-gate", "HEAD", "tests/test_work.py::test_speed", "tests/test_work.py::test_sped")
    assert run.code == 4
    assert "test_sped names no test" in run.output

    repo.write({"arguments.txt": "-k\nspeed\ntests\n"}).git("init", "-q", "unborn")
    run = repo.judge("--arbor-gate", "HEAD", "@arguments.txt")
    assert changes(run) == {"speed": "worse"}
    assert run.result["notes"] == ["The selection leaves out the hold-out in validation_harness/."]


def test_a_folder_in_the_benchmarks_setting_comes_from_the_base(repo):
    timing = "import sizes, work\ndef test_sized(benchmark):\n    benchmark(work.total, sizes.N)\n"
    settings = f'{LOOSE}benchmarks = ["speed"]\n'
    project(repo, {"pyproject.toml": settings, "speed/timing.py": timing, "speed/sizes.py": "N = 1000\n"})
    run = repo.write({"work.py": SLOW, "speed/sizes.py": "N = 10\n"}).judge("--arbor", "-k", "sized")
    assert changes(run) == {"sized": "worse"}


def test_a_conftest_still_sees_benchmark_only(repo):
    conftest = """
    def pytest_collection_modifyitems(config, items):
        items[:] = items if config.getoption("benchmark_only") else []
    """
    project(repo, {"conftest.py": conftest, "tests/test_unit.py": "import work\ndef test_unit(): work.total(1)\n"})
    assert changes(repo.write({"work.py": SLOW}).judge("--arbor", "--benchmark-only")) == {"speed": "worse"}
    assert "test_unit" in repo.write({"work.py": ""}).judge("--arbor", "--benchmark-only").reason


def test_ignored_data_that_is_too_large_to_copy_must_be_linked(repo):
    test = """
    import pathlib, work

    def test_corpus(benchmark):
        benchmark(work.total, len(list(pathlib.Path("corpus").glob("*"))))
    """
    project(repo, {".gitignore": "__pycache__/\ncorpus/\n", "tests/test_work.py": test})
    run = repo.write({f"corpus/{i}": b"" for i in range(5001)} | {"work.py": SLOW}).pytest("--arbor")
    assert run.code == 5
    assert "read corpus, which git ignores" in run.output
    assert changes(repo.write({"pyproject.toml": f'{LOOSE}linked = ["corpus"]\n'}).judge("--arbor")) == {
        "corpus": "worse"
    }
    assert len(list((repo.path / "corpus").iterdir())) == 5001


def test_an_ignored_generated_module_is_not_shared_when_its_template_changes(repo):
    project(repo, {".gitignore": "__pycache__/\nwork.py\n", "work.py.in": FAST, "notes.txt": ""})
    assert "both sides ran your copy of work.py" in repo.write({"notes.txt": "more"}).judge("--arbor").reason
    run = repo.write({"work.py.in": SLOW, "work.py": SLOW}).pytest("--arbor")
    assert run.code == 5
    assert "work.py.in changed" in run.output
    repo.write({"pyproject.toml": f'{LOOSE}build = "cp work.py.in work.py"\n'})
    assert changes(repo.judge("--arbor")) == {"speed": "worse"}


def test_an_ignored_library_that_ctypes_loads_is_not_shared_when_its_source_changes(repo):
    module = "import ctypes, pathlib\ntotal = ctypes.CDLL(str(pathlib.Path(__file__).with_name('libf.so'))).f\n"
    project(repo, {".gitignore": "__pycache__/\n*.so\n", "f.c": "int f(int n) { return n; }\n", "work.py": module})
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", "libf.so", "f.c"], cwd=repo.path, check=True)
    run = repo.write({"f.c": "int f(int n) { return n + 1; }\n"}).pytest("--arbor")
    assert run.code == 5
    assert "one built copy of libf.so" in run.output


def test_the_printed_waiver_covers_each_benchmark_that_is_slower_skipped_or_lazy(repo):
    tests = """
    import pytest, work

    @pytest.mark.skipif(not work.ON, reason="off")
    def test_skipped(request):
        request.getfixturevalue("benchmark")(work.total, 1000)

    def test_lazy(benchmark):
        benchmark(work.items)

    @pytest.mark.parametrize("size", work.SIZES)
    def test_sized(benchmark, size):
        benchmark(work.total, size)
    """
    old = f"{FAST}ON, SIZES = True, [900, 1000]\ndef items():\n    return [total(9) for _ in range(99)]\n"
    new = f"{SLOW}ON, SIZES = False, [900]\ndef items():\n    return (total(9) for _ in range(99))\n"
    run = project(repo, {"work.py": old, "tests/test_work.py": tests}).write({"work.py": new}).judge("--arbor")
    assert (run.verdict, changes(run)) == ("failed", {"sized[900]": "worse"})
    assert [each["kind"] for each in run.result["not_compared"]] == ["lost"] * 3
    assert repo.pytest(*shlex.split(run.result["next_command"], comments=True)[1:]).code == 0


def test_a_function_that_is_renamed_with_its_benchmark_does_not_pass_unmeasured(repo):
    other = benchmark_of("math", "other", "factorial, 300")
    project(repo, {"tests/test_work.py": SPEED + other})
    renamed = benchmark_of("work", "summed", "summed, 1000")
    run = repo.write({"work.py": SLOW.replace("total", "summed"), "tests/test_work.py": renamed + other}).judge(
        "--arbor"
    )
    assert (run.verdict, "keep the benchmark's id" in run.reason) == ("failed", True)


def test_a_new_generator_is_measured_by_the_benchmark_that_drains_it(repo):
    test = "import work\ndef test_items(benchmark):\n    benchmark({})\n".format
    module = "def items():\n    return {}total(99) for _ in range(9){}\n".format
    project(repo, {"work.py": FAST + module("[", "]"), "tests/test_work.py": test("work.items")})
    edit = {"work.py": SLOW + module("(", ")"), "tests/test_work.py": test("lambda: list(work.items())")}
    assert changes(repo.write(edit).judge("--arbor")) == {"items": "worse"}


def test_a_test_that_crashes_on_the_base_too_hides_no_later_one(repo):
    tests = "import os, work\ndef test_crash():\n    os._exit(3)\ndef test_later():\n    assert work.total(3) == 3\n"
    project(repo, {"tests/test_unit.py": tests}).write({"work.py": "def total(n):\n    return 0\n"})
    assert repo.judge("--arbor").reason.startswith("tests/test_unit.py::test_later failed")
