"""Each peer runs a version once, and then names the benchmarks that differ between two such runs.

`changes` gives an answer for each of several settings. The table shows the setting that did best in hindsight.
"""

import json
import re

THRESHOLDS = (0.01, 0.015, 0.02, 0.025)


def _checked(run):
    assert run.code == 0, run.output
    return run


class PytestBenchmark:
    name, arguments = "pytest-benchmark", ()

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


class Asv:
    name = "asv"

    def run(self, repo, benchmarks, label):
        suite = "".join(f"\ndef time_{name}():\n    library.{name}()\n" for name in benchmarks)
        settings = {
            "version": 1,
            "project": "library",
            "environment_type": "existing",
            "repo": ".",
            "branches": ["main"],
            "results_dir": ".asv/results",
        }
        repo.commit({"benchmarks/__init__.py": f"import library\n{suite}", "asv.conf.json": json.dumps(settings)})
        commit = repo.git("rev-parse", "HEAD").strip()
        _checked(self._asv(repo, "machine", "--yes"))
        _checked(self._asv(repo, "run", "--python=same", "--record-samples", f"--set-commit-hash={commit}"))
        return commit

    def changes(self, repo, old, new):
        found = {}
        for threshold in THRESHOLDS:
            table = _checked(self._asv(repo, "compare", "--python=same", f"--factor={1 + threshold}", old, new)).stdout
            assert "time_" in table, table
            rows = re.findall(r"^\|\s*([-+])\s*\|.*time_(\w+)", table, re.MULTILINE)
            found[f"factor {1 + threshold}"] = {name: "worse" if sign == "+" else "better" for sign, name in rows}
        return found

    def _asv(self, repo, *arguments):
        return repo.run("-m", "asv", *arguments, env={"HOME": str(repo.path.parent), "ASV_PYTHONPATH": str(repo.path)})


class Pyperf:
    name = "pyperf"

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


PEERS = (PytestBenchmark(), PytestBenchmarkPrecision(), Asv(), Pyperf())
