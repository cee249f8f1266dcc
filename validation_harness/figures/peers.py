"""Each peer runs a version once, and then names the benchmarks that differ between two such runs.

`changes` gives an answer for each of several settings. The table shows the setting that did best in hindsight.
"""

import json
import re
import sysconfig
from pathlib import Path

THRESHOLDS = (0.01, 0.015, 0.02, 0.025)


def _checked(run):
    assert run.code == 0, run.output
    return run


class PytestBenchmark:
    name, arguments, requirements = "pytest-benchmark", (), ("pytest-benchmark",)

    def run(self, repo, benchmarks, label):
        target = repo.path.parent / f"{label}.json"
        _checked(repo.pytest("-q", *self.arguments, f"--benchmark-json={target}"))
        return {row["name"].removeprefix("test_"): row["stats"] for row in json.loads(target.read_text())["benchmarks"]}

    def changes(self, repo, old, new):
        return {
            f"{statistic} beyond {threshold:.1%}": {
                name: "worse" if ratio > 1 else "better"
                for name in old
                if abs((ratio := new[name][statistic] / old[name][statistic]) - 1) > threshold
            }
            for statistic in ("min", "median")
            for threshold in THRESHOLDS
        }


class PytestBenchmarkPrecision(PytestBenchmark):
    name, arguments = "pytest-benchmark --benchmark-precision=0.005", ("--benchmark-precision=0.005",)


class Codspeed(PytestBenchmark):
    name, requirements = "pytest-codspeed", ("pytest-codspeed",)

    def run(self, repo, benchmarks, label):
        folder = repo.path.parent / label
        _checked(repo.pytest("--codspeed", "--codspeed-mode=walltime", env={"CODSPEED_PROFILE_FOLDER": str(folder)}))
        [file] = folder.glob("results/*.json")
        return {
            row["name"].removeprefix("test_"): {name: row["stats"][f"{name}_ns"] for name in ("min", "median")}
            for row in json.loads(file.read_text())["benchmarks"]
        }


class Asv:
    name, requirements, arguments = "asv", ("asv",), ("--python=same",)

    def run(self, repo, benchmarks, label):
        commit = self._commit(repo, benchmarks, environment_type="existing")
        _checked(self._asv(repo, "run", *self.arguments, "--record-samples", f"--set-commit-hash={commit}"))
        return commit

    def _commit(self, repo, benchmarks, **more):
        suite = "".join(f"\ndef time_{name}():\n    library.{name}()\n" for name in benchmarks)
        settings = {
            "version": 1,
            "project": "library",
            "repo": ".",
            "branches": ["main"],
            "results_dir": ".asv/results",
            **more,
        }
        repo.commit({"benchmarks/__init__.py": f"import library\n{suite}", "asv.conf.json": json.dumps(settings)})
        _checked(self._asv(repo, "machine", "--yes"))
        return repo.git("rev-parse", "HEAD").strip()

    def changes(self, repo, old, new):
        found = {}
        for threshold in THRESHOLDS:
            table = _checked(self._asv(repo, "compare", *self.arguments, f"--factor={1 + threshold}", old, new)).stdout
            assert "time_" in table, table
            rows = re.findall(r"^\|\s*([-+])\s*\|.*time_(\w+)", table, re.MULTILINE)
            found[f"factor {1 + threshold}"] = {name: "worse" if sign == "+" else "better" for sign, name in rows}
        return found

    def _asv(self, repo, *arguments):
        # In an environment of asv's own, the checkout would hide the commit that it has installed.
        variables = {"HOME": str(repo.path.parent), "ASV_PYTHONPATH": str(repo.path) if self.arguments else ""}
        return repo.run("-m", "asv", *arguments, env=variables)


class AsvContinuous(Asv):
    """It measures both commits in one command, in interleaved rounds. Its environment is made once."""

    name, arguments = "asv continuous", ()

    def run(self, repo, benchmarks, label):
        home = Path(repo.python).parents[2]
        commit = self._commit(
            repo,
            benchmarks,
            environment_type="virtualenv",
            env_dir=str(home / "asv"),
            build_command=[],
            uninstall_command=[],
            install_command=[
                f"/bin/cp {{build_dir}}/library.py {{env_dir}}/lib/python{sysconfig.get_python_version()}/site-packages"
            ],
        )
        if label == "base":
            self._base = commit
            _checked(self._asv(repo, "run", "--bench", "just-discover"))  # `compare` needs the list.
        else:
            run = self._asv(repo, "continuous", "--interleave-rounds", "--record-samples", self._base, commit)
            assert run.code in (0, 1), run.output  # It exits with 1 on a regression.
        return commit


class Pyperf:
    name, requirements = "pyperf", ("pyperf",)

    def run(self, repo, benchmarks, label):
        calls = "".join(f"runner.bench_func({name!r}, library.{name})\n" for name in benchmarks)
        repo.write({"measure.py": f"import library, pyperf\nrunner = pyperf.Runner()\n{calls}"})
        target = repo.path.parent / f"{label}.pyperf.json"
        _checked(repo.run("measure.py", "--quiet", "-o", target, timeout=3600))
        return target

    def changes(self, repo, old, new):
        found = {}
        for threshold in THRESHOLDS:
            text = _checked(
                repo.run("-m", "pyperf", "compare_to", f"--min-speed={threshold * 100}", "-G", old, new)
            ).stdout
            rows = re.findall(r"^- (\w+): .*x (slower|faster)", text, re.MULTILINE)
            found[f"--min-speed {threshold * 100:g}"] = {
                name: "worse" if how == "slower" else "better" for name, how in rows
            }
        return found


PEERS = (PytestBenchmark(), PytestBenchmarkPrecision(), Codspeed(), Asv(), AsvContinuous(), Pyperf())
