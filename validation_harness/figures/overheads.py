"""What we cost besides measuring: a plain pytest run, large trees, large repositories and long searches."""

import statistics
import subprocess
import time
from pathlib import Path

import psutil

from tests.support import work

from ..large_trees import COMMANDS, large_tree
from .lab import timed

LOAD_AND_DUMP = "import json; json.dumps(json.load(open('arbor_tree.json')))"


def _median_seconds(action, *arguments, trials):
    runs = [timed(action, *arguments) for _ in range(trials)]
    assert all(run.code == 0 for _, run in runs), runs[0][1].output
    return statistics.median(seconds for seconds, _ in runs)


def plain_pytest(lab):
    for count in (1, 1000):
        repo = lab.repo().commit(
            {"test_plain.py": "".join(f"def test_{i}():\n    assert {i} + 1\n" for i in range(count))}
        )
        repo.pytest("-q")
        ratios = []
        for trial in range(lab.scaled(40 if count == 1 else 20)):
            order = ("no:arbor", "no:nothing")[:: 1 if trial % 2 else -1]
            seconds = {plugin: timed(repo.pytest, "-q", "-p", plugin)[0] for plugin in order}
            ratios.append(seconds["no:nothing"] / seconds["no:arbor"])
        slower = statistics.median(ratios) - 1
        yield f"plain pytest, {count} test(s): {slower:+.1%} with the plugin; {len(ratios)} alternated pairs"


def large_trees(lab):
    small, large = (lab.repo().with_benchmark({"arbor_tree.json": large_tree(size)}) for size in (1_000, 10_000))
    trials = lab.scaled(5)
    floor = _median_seconds(large.run, "-c", LOAD_AND_DUMP, trials=trials)
    for command in COMMANDS:
        few, many = (_median_seconds(repo.cli, *command, trials=trials) for repo in (small, large))
        yield (
            f"{command[0]} on 10,000 nodes: {many:.2f} s = {many / few:.1f}x 1,000 nodes, "
            f"{many / floor:.1f}x loading and dumping; median of {trials}"
        )


def _one_round(repo):
    """Seconds for each command that lays the project out on disk. The repository is left as it was."""
    seconds = {}

    def run(name, action, *arguments):
        seconds[name], done = timed(action, *arguments)
        assert done.code == 0, done.output
        return done.stdout.strip()

    run("--arbor", repo.write({"work.py": work(2)}).judge, "--arbor")
    repo.git("checkout", "--", "work.py")
    node = repo.init().cli("propose", "Less work").stdout.strip()
    Path(run("checkout", repo.cli, "checkout", node), "work.py").write_text(work(2))
    run("submit", repo.cli, "submit", node)
    run("--arbor-evaluate", repo.judge, "--arbor-evaluate", node)
    run("harvest", repo.cli, "harvest")
    repo.git("reset", "--hard")
    repo.git("clean", "-fd")
    return seconds


def large_repository(lab):
    rounds = []
    for files in (0, 50_000):
        repo = lab.repo()
        repo.git("config", "gc.auto", "0")  # It would pack the objects in the background, during the trials.
        repo.with_benchmark({f"data/{i // 200}/{i}.txt": f"{i}\n".encode() for i in range(files)}).git("gc")
        rounds.append([_one_round(repo) for _ in range(lab.scaled(3))])
    for name in rounds[0][0]:
        few, many = (statistics.median(each[name] for each in trials) for trials in rounds)
        yield f"{name} with 50,000 more files: {many:.1f} s, against {few:.1f} s; median of {len(rounds[0])}"


EXECUTOR = """
import os, pathlib
number = len(os.listdir(os.environ["PATCHES"])) if os.path.isdir(os.environ["PATCHES"]) else 0
# One node in ten is measured. The others fail to import, which is quicker.
line = f"UNUSED_{number} = {number}" if number % 10 == 0 else f"import missing_{number}"
with open("work.py", "a") as file:
    print(line, file=file)
"""


def long_search(lab):
    settings = '[tool.pytest.ini_options]\npythonpath = ["."]\n[tool.pytest-arbor]\npatience = 1000\nthreshold = 0.1\n'
    repo, nodes = lab.repo().with_benchmark({"pyproject.toml": settings}).init(), lab.scaled(200)
    (repo.path.parent / "executor.py").write_text(EXECUTOR)
    command = ["run", "--executor", f"{repo.python} {repo.path.parent / 'executor.py'}", "--max-nodes", str(nodes)]
    environment = repo.environment({"PATCHES": str(repo.path / "patches")})
    sizes = {}
    with subprocess.Popen(
        [repo.python, "-m", "pytest_arbor", *command], cwd=repo.path, env=environment, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            done = len(repo.tree["nodes"]) - 1
            sizes[done] = max(sizes.get(done, 0), psutil.Process(process.pid).memory_info().rss / 1e6)
            time.sleep(0.2)
    shown = ", ".join(
        f"{sizes[done]:.0f} MB at node {done}"
        for done in sorted(sizes)[len(sizes) // 10 :: max(1, len(sizes) * 2 // 9)]
    )
    yield f"the controller over {max(sizes)} nodes: {shown}"
