"""A module, an edit to it, and the verdict that the edit must get."""

import re
import textwrap
from dataclasses import dataclass, field

SPIN = "def spin(n):\n    return sum(i * i for i in range(n))\n"
# The first two are given by the gate, the others to a node that aims at throughput and guards memory.
VERDICTS = {
    "regressed": ("regressed",),
    "passes": ("unchanged", "improved"),
    "accepted": ("accepted",),
    "not accepted": ("invalid", "regressed", "unchanged", "tradeoff", "inconclusive"),
}


@dataclass
class Case:
    outcome: str
    # work.py, in which `spin` is defined. Each «old¦new» is the edit.
    source: str
    # The body of the benchmark, or a whole test module.
    test: str = "benchmark(work.run)"
    # Patterns that the reason, and the first place in the profile, must hold.
    reason: str = ""
    place: str = ""
    files: dict = field(default_factory=dict)

    def module(self, side):
        return SPIN + re.sub(r"«(.*?)¦(.*?)»", lambda edit: edit[side], textwrap.dedent(self.source), flags=re.DOTALL)

    def judge(self, repo):
        test = textwrap.dedent(self.test)
        if "def test_" not in test:
            test = f"def test_run(benchmark, tmp_path):\n{textwrap.indent(test, '    ')}\n"
        files = {"work.py": self.module(1), "tests/test_work.py": f"import pytest, work\n{test}", **self.files}
        repo.with_benchmark(files)
        if self.outcome.endswith("accepted"):
            return repo.init(secondary="peak_memory_mb").evaluate({"work.py": self.module(2)})
        # A change must not pass only because it was never measured.
        options = ["--arbor-measure-all"] * (self.outcome == "passes")
        return repo.commit({"work.py": self.module(2)}).judge("--arbor-gate", "HEAD~", *options)

    def check(self, run):
        assert run.verdict in VERDICTS[self.outcome], run.output
        assert re.search(self.reason, run.reason, re.IGNORECASE), run.reason
        if self.place:
            [profile] = run.result["profiles"]
            firsts = " ".join(each[0]["place"] for each in (profile["functions"], profile["lines"]) if each)
            assert re.search(self.place, firsts), run.output
