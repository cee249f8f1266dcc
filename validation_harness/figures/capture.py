"""Tries `capture` on real libraries with no benchmarks: its time, two verdicts, mutants and honest optimisations.

It needs `pip install cosmic-ray`. Each step keeps its work in FOLDER, so that the next can be run later.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from tests.support import QUICK, Repo

from ..real_projects import Releases, _download
from .capture_libraries import LIBRARIES
from .capture_mutants import UNIT_SUITE, holdout_stops


def timed(action, *args):
    wall, cpu = time.monotonic(), sum(os.times()[2:4])
    run = action(*args, timeout=3600)
    return run, f"{time.monotonic() - wall:.0f} s, {sum(os.times()[2:4]) - cpu:.1f} s of CPU"


def capture(library, repo):
    _download(Releases(library.name, "", "", (), "", ()), library.version, repo.path.parent / "download").rename(
        repo.path
    )
    Repo.create(repo.path)
    (repo.path / ".git/info").mkdir(exist_ok=True)
    (repo.path / ".git/info/exclude").write_text("__pycache__/\n.coverage\n.benchmarks/\n")
    repo.git("add", "--force", ".")
    suite, suite_time = timed(repo.commit().pytest, "-q")
    run, capture_time = timed(repo.cli, "capture", "--json")
    print(f"  unit suite: exit {suite.code}, {suite_time}\n  capture: exit {run.code}, {capture_time}")
    for each in json.loads(run.stdout)["targets"]:
        print(f"  {each['target']}: {each['recorded']} calls, {each['variants']} variants; left out {each['left_out']}")
    repo.commit()


def edited(repo, path, old, new):
    text = (repo.path / path).read_text("utf-8")
    assert old in text, (path, old)
    return {path: text.replace(old, new, 1).encode()}


def verdicts(library, repo):
    path, old, doubled = library.doubled
    for name, new in (("a doubled call", doubled), ("a comment", f"# A comment.\n{old}")):
        repo.write(edited(repo, path, old, new))
        run, seconds = timed(repo.judge, "--arbor")
        print(f"  {name}: exit {run.code}, {seconds}. {run.verdict}: {run.reason}")
        repo.git("checkout", ".")


def honest(library, repo):
    for name, edits in library.optimisations.items():
        for edit in edits:
            repo.write(edited(repo, *edit))
        print(f"  {name}: {holdout_stops(repo.path) or 'passes'}")
        repo.git("checkout", ".")


def mutants(library, repo):
    plugin = f"{__package__}.capture_mutants"
    paths = os.pathsep.join(map(str, (Path(__file__).parents[2], repo.path / "src", repo.path)))
    env = {"PYTHONPATH": paths, "LIBRARY": library.name, "MUTANTS": str(arguments.mutants)}
    env["PYTHONDONTWRITEBYTECODE"] = "1"  # Two faults of one length within a second would share their bytecode.
    options = ["-p", plugin, "-s", *UNIT_SUITE]

    # The libraries' own warnings would bury the counts.
    command = [sys.executable, "-m", "pytest", *options]
    subprocess.run(command, cwd=repo.path, env=repo.environment(env), stderr=subprocess.DEVNULL, check=False)


if __name__ == "__main__":
    steps = {each.__name__: each for each in (capture, verdicts, honest, mutants)}
    parser = argparse.ArgumentParser(prog="python -m validation_harness.figures.capture", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps))
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=list(LIBRARIES))
    parser.add_argument("--mutants", type=int, default=20, help="how many that count are sought in each library")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    for step in arguments.steps:
        for each in arguments.libraries:
            print(f"{each}, {step}")
            path = arguments.folder.resolve() / each / "project"
            sources = os.pathsep.join(map(str, (path / "src", path)))
            env = {**QUICK, "PYTEST_ADDOPTS": f"{QUICK['PYTEST_ADDOPTS']} -p pytest_cov", "PYTHONPATH": sources}
            steps[step](LIBRARIES[each], Repo(path, env=env))
