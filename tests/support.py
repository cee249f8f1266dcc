"""A scratch git repository in which tests run the real commands."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

# Small projects need no plugin but these, and loading the others would take most of a test's time.
QUICK = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTEST_PLUGINS": "",
    "PYTEST_ADDOPTS": "-p arbor -p benchmark",
}
ALL_PLUGINS = dict.fromkeys(QUICK, "")

BENCHMARK = """
from work import total

def test_total():
    assert total(10) == 45

def test_speed(benchmark):
    assert benchmark(total, 2000) == 1999000
"""


def work(repeats, extra=""):
    """A module whose `total` costs `repeats` units of time."""
    return (
        f"def total(n):\n    for _ in range({repeats}):\n        result = 0\n"
        f"        for i in range(n):\n            result += i\n    return result\n{textwrap.dedent(extra)}"
    )


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str
    result: dict | None = None

    @property
    def output(self):
        """Both streams, on one line, so that a search does not depend on where lines were wrapped."""
        return " ".join((self.stdout + self.stderr).split())

    @property
    def verdict(self):
        assert self.result, self.output
        return self.result["verdict"]

    @property
    def reason(self):
        return self.result["reason"]

    def row(self, name, metric="throughput_ops_sec"):
        rows = self.result["comparisons"]
        [row] = [row for row in rows if row["benchmark"].endswith(name) and row["metric"] == metric]
        return row


@dataclass
class Repo:
    path: Path
    python: str = sys.executable
    env: dict = field(default_factory=lambda: dict(QUICK))

    @classmethod
    def create(cls, path, **options):
        path.mkdir(parents=True, exist_ok=True)
        repo = cls(path, **options)
        repo.git("init", "-q", "-b", "main")
        repo.git("config", "user.name", "Test")
        repo.git("config", "user.email", "test@example.com")
        return repo

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def write(self, files):
        """Write text (dedented) or bytes to each path, or remove it for None."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return self

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "change")
        return self

    def with_benchmark(self, files=None):
        """Commit a project with one unit test and one benchmark of `work(4)`."""
        project = {".gitignore": "__pycache__/\n", "work.py": work(4), "tests/test_work.py": BENCHMARK}
        return self.commit(
            {"pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n', **project, **(files or {})}
        )

    def environment(self, env=None):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("PYTEST_XDIST", "GITHUB_"))}
        # Its own temporary folder gives each repository its own measuring lock, so tests run side by side.
        temporary = self.path.parent / "tmp"
        temporary.mkdir(exist_ok=True)
        own = {"TMPDIR": str(temporary), "PYTHONDONTWRITEBYTECODE": "", "COLUMNS": "120"}
        return {**inherited, **own, **self.env, **(env or {})}

    def run(self, *args, env=None, cwd=".", timeout=600):
        done = subprocess.run(
            [self.python, *map(str, args)],
            cwd=self.path / cwd,
            env=self.environment(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
        return Run(done.returncode, done.stdout, done.stderr)

    def pytest(self, *args, **options):
        return self.run("-m", "pytest", *args, **options)

    def cli(self, *args, **options):
        return self.run("-m", "pytest_arbor", *args, **options)

    def judge(self, *args, **options):
        """Run pytest with these arguments, and read the JSON result."""
        target = self.path.parent / "result.json"
        target.unlink(missing_ok=True)
        run = self.pytest(*args, f"--arbor-json={target}", **options)
        run.result = json.loads(target.read_bytes()) if target.exists() else None
        return run

    def init(self, primary="throughput_ops_sec", secondary=None):
        more = ["--secondary", secondary] if secondary else []
        run = self.cli("init", "--objective", "Do better", "--primary", primary, *more)
        assert run.code == 0, run.output
        return self

    def patch_of(self, files):
        """The patch that makes these edits to HEAD. The checkout is left as it was."""
        before = {name: (self.path / name).read_bytes() if (self.path / name).exists() else None for name in files}
        self.write(files)
        self.git("add", "--force", "--", *files)
        patch = self.path.parent / "change.patch"
        self.git("diff", "--cached", "--binary", f"--output={patch}")
        self.git("reset", "-q")
        self.write(before)
        return patch

    def propose(self, files, parent="root"):
        """Add a node whose code is HEAD with these edits, and return its id."""
        run = self.cli("propose", "An idea", "--parent", parent, "--patch", self.patch_of(files))
        assert run.code == 0, run.output
        return run.stdout.strip()

    def evaluate(self, files, parent="root"):
        return self.judge("--arbor-evaluate", self.propose(files, parent))

    @property
    def tree(self):
        return json.loads((self.path / "arbor_tree.json").read_bytes())
