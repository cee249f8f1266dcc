"""Real commits with effects too large to miss."""

import json

from tests.support import work

SETTINGS = "[tool.pytest-arbor]\nthreshold = 0.4\nlong_run = 0.02\nstartup_ms = 5000\n"
FAST, SLOW, BROKEN = work(1), work(8), "def total(:\n"
OLD_BENCHMARK = "from work import total\n\ndef test_speed(benchmark):\n    benchmark(total, 500)\n"
NEW_BENCHMARK = OLD_BENCHMARK.replace("total", "add_up")


def commit(repo, files):
    return repo.commit({"pyproject.toml": SETTINGS, **files}).git("rev-parse", "HEAD").strip()


def ask(repo, *arguments, code=0):
    """Also holds that the checkout, its index and its refs are as they were."""

    def state():
        files = {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}
        return {path: data for path, data in files.items() if not {"objects", "pytest-arbor"} & {*path.parts[-5:]}}

    before, run = state(), repo.cli(*arguments, "--json")
    assert run.code == code, run.output
    assert state() == before
    return json.loads(run.stdout), run.output
