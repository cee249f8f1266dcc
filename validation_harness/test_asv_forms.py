"""Each form of an asv benchmark. They assert on what asv promises them."""

from tests.judge.change_projects import FAST, LOOSE, SLOW, benchmark_of, changes, not_compared

SUITE = """
import os, pathlib, work
from asv_runner.benchmarks.mark import SkipNotImplemented, skip_benchmark, skip_for_params

class Cached:
    params = ([1, 2], [len, object()])
    param_names = ["size", "tool"]

    def setup_cache(self):
        assert not os.listdir()
        pathlib.Path("data").write_text("kept")
        return {"uses": 0}

    def setup(self, cache, size, tool):
        cache["uses"] += 1

    @skip_for_params([(2, tool) for tool in params[1]])
    def time_read(self, cache, size, tool):
        assert (cache, size, pathlib.Path("data").read_text()) == ({"uses": 1}, 1, "kept")

class Fresh:
    number = 1
    live = []

    def setUp(self):
        assert not self.live
        self.live.append(1)
        self.items = [1]

    def tearDown(self):
        self.live.pop()

    def time_pop(self):
        self.items.pop()

class Used:
    def setup(self):
        self.items = [1]

    def time_pop(self):
        self.items.pop()

def peakmem_large():
    bytearray(5_000_000)

def timeraw_import():
    return "assert work.total(3) == 3", "import work"

@skip_benchmark
def time_marked():
    raise AssertionError

def time_unsupported():
    raise SkipNotImplemented

def track_nothing():
    return float("nan")
"""
PROJECT = {
    "pyproject.toml": LOOSE,
    "work.py": FAST,
    "tests/test_work.py": "def test_unit(): pass",
    "asv.conf.json": '{"repo": "."}',
    "benchmarks/__init__.py": "import work\ndef time_total():\n    work.total(1000)\n",
}


def test_every_form_is_measured_or_named(repo):
    repo.with_benchmark(PROJECT | {"benchmarks/forms.py": SUITE, "benchmarks/rival.py": "import missing"})
    run = repo.judge("--arbor")
    measured = {"Cached::time_read[1-len]", "Cached::time_read[1-tool#1]", "Fresh::time_pop", "Used::time_pop"}
    assert changes(run).keys() == measured | {"peakmem_large", "timeraw_import", "time_total"}, run.output
    skipped = {"Cached::time_read[2-len]", "Cached::time_read[2-tool#1]", "time_marked", "time_unsupported"}
    assert not_compared(run).keys() == skipped | {"track_nothing", ""}
    assert "benchmarks/rival.py" in [each["benchmark"] for each in run.result["not_compared"]]
    assert 5 < run.row("peakmem_large", "peak_memory_mb")["base"] < 5.1
    assert "Used::time_pop fails when it is run again" in run.output


def test_a_change_cannot_pass_its_source_off_as_a_suite(repo):
    files = {"work.py": "from impl import total", "impl/__init__.py": FAST}
    repo.with_benchmark(PROJECT | files)
    run = repo.write({"asv.conf.json": '{"benchmark_dir": "impl"}', "impl/__init__.py": SLOW}).judge("--arbor")
    assert (run.verdict, changes(run)) == ("regressed", {"time_total": "worse"})


def test_beside_pytests_benchmarks_it_runs_once_the_setting_names_it(repo):
    run = repo.with_benchmark(PROJECT | {"tests/test_work.py": benchmark_of("work")}).judge("--arbor")
    assert (changes(run).keys(), "asv.conf.json was not run" in run.output) == ({"speed"}, True)
    run = repo.commit({"pyproject.toml": LOOSE + 'benchmarks = ["benchmarks"]'}).judge("--arbor")
    assert (changes(run).keys(), run.result["notes"]) == ({"speed", "time_total"}, [])


def test_a_bad_configuration_is_the_reason_for_no_verdict(repo):
    run = repo.with_benchmark(PROJECT | {"asv.conf.json": "{,"}).judge("--arbor")
    assert (run.code, "asv.conf.json can't be used: line 1" in run.output) == (5, True)
