"""How often `bisect` and `history` are right: on made-up commits, and on graphql-core's real ones."""

import argparse
import json
import random
import tempfile
from collections import Counter
from pathlib import Path

from tests.support import ALL_PLUGINS, Repo

from ..real_projects import GRAPHQL
from ..scratch_environments import create_environment

BENCHMARK = "from work import total\n\n\ndef test_total(benchmark):\n    benchmark(total)\n"


def made_up(folder, steps, count):
    """A first commit and `count` more, each of which edits the measured module. `steps` scale its work from there."""
    repo, work, commits = Repo.create(folder / "project"), 2000, []
    repo.write({"pyproject.toml": "", "tests/test_work.py": BENCHMARK})
    for number in range(count + 1):
        work *= steps.get(number, 1)
        code = "def total():\n    for number in DATA:\n        last = number * 3 % 7\n    return last\n"
        repo.commit({"work.py": f"# Revision {number}\nDATA = [5] * {round(work)}\n\n\n{code}"})
        commits.append(repo.git("rev-parse", "HEAD").strip())
    return repo, commits


def ask(repo, *arguments):
    run = repo.cli(*arguments, "--json", timeout=3600)
    assert run.stdout, run.output
    return json.loads(run.stdout)


def step(folder, chance, arguments):
    """A step of 3% at a random one of 64 commits."""
    place = chance.randint(1, 64)
    repo, commits = made_up(folder, {place: 1.03}, 64)
    found = ask(repo, "bisect", commits[0], commits[-1])
    answer = commits.index(found["commit"]) if found["commit"] else found["outcome"]
    print(f"step at {place}: {answer} in {found['seconds']:.0f} s. {found['reason']}", flush=True)
    return "right" if answer == place else "wrong commit" if found["commit"] else answer


def spread(folder, chance, arguments):
    """Twelve costs of 0.5% among 64 commits."""
    repo, commits = made_up(folder, dict.fromkeys(chance.sample(range(1, 65), 12), 1.005), 64)
    found = ask(repo, "bisect", commits[0], commits[-1])
    print(f"spread: {found['outcome']} in {found['seconds']:.0f} s. {found['reason']}", flush=True)
    return found["outcome"]


def unchanged(folder, chance, arguments):
    """30 commits that edit only a comment."""
    repo, commits = made_up(folder, {}, 30)
    found = ask(repo, "history", f"{commits[0]}..")
    steps, unsure = (sum(len(line[key]) for line in found["lines"]) for key in ("steps", "unresolved"))
    drift = [each["row"]["change"] for line in found["lines"] for each in line["drift"]]
    print(f"unchanged: {steps} steps, {unsure} unresolved, drift {drift}, in {found['seconds']:.0f} s", flush=True)
    return "a step" if steps else "no step"


def graphql(folder, chance, arguments):
    """The parser's gain between two releases."""
    repo = Repo(folder, env=dict(ALL_PLUGINS))
    repo.git("clone", "--quiet", arguments.clone.resolve(), "project")
    repo.path = folder / "project"
    repo.git("checkout", "--quiet", f"v{GRAPHQL.new}")
    repo.python = create_environment(folder / "venv", "--editable", repo.path, *GRAPHQL.test_dependencies)
    wanted = ("tests/benchmarks", "-k", "test_parse_kitchen_sink", "--gain")
    found = ask(repo, "bisect", f"v{GRAPHQL.old}", f"v{GRAPHQL.new}", *wanted)
    print(f"{found['subject']} in {found['seconds']:.0f} s. {found['reason']}", flush=True)
    return (found["commit"] or found["outcome"])[:10]


if __name__ == "__main__":
    parts = {each.__name__: each for each in (step, spread, unchanged, graphql)}
    parser = argparse.ArgumentParser(prog="python -m validation_harness.figures.history", description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--trials", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0, help="places the steps")
    parser.add_argument("--clone", type=Path, help="of graphql-core, for that part")
    arguments, outcomes = parser.parse_args(), Counter()
    if arguments.part == "graphql" and not arguments.clone:
        parser.error("graphql needs --clone")
    chance = random.Random(arguments.seed)
    for _ in range(arguments.trials):
        with tempfile.TemporaryDirectory() as scratch:
            outcomes[parts[arguments.part](Path(scratch), chance, arguments)] += 1
    print(dict(outcomes))
