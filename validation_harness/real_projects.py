"""Two releases of a real project, downloaded from PyPI, with the older one committed and installed editable."""

import os
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass, field
from unittest import mock

from tests.support import ALL_PLUGINS, Repo
from validation_harness.scratch_environments import create_environment


@dataclass(frozen=True)
class Releases:
    name: str
    old: str
    new: str
    test_dependencies: tuple
    # A module that every benchmark imports.
    module: str
    # What its developers type to run the benchmarks with pytest-benchmark.
    benchmark_arguments: tuple
    env: dict = field(default_factory=dict)


GRAPHQL = Releases(
    "graphql-core",
    "3.3.0a11",
    "3.3.0a12",
    ("pytest-describe", "pytest-timeout", "pytest-asyncio", "anyio"),
    "src/graphql/language/parser.py",
    ("tests/benchmarks", "--benchmark-enable"),
)
YARL = Releases(
    "yarl",
    "1.15.4",
    "1.15.5",
    ("pytest-cov", "covdefaults", "pytest-xdist", "pytest-codspeed", "hypothesis"),
    "yarl/_url.py",
    ("tests/test_url_benchmarks.py", "tests/test_quoting_benchmarks.py", "--no-cov", "-n0"),
    {"YARL_NO_EXTENSIONS": "1"},
)
CATTRS = Releases("cattrs", "26.1.0", "26.2.0", ("hypothesis",), "src/cattrs/converters.py", ("bench",))
MARKUPSAFE = Releases("markupsafe", "3.0.2", "3.0.2", ("setuptools",), "src/markupsafe/_speedups.c", ())


def _download(releases, version, folder):
    folder.mkdir(parents=True)
    command = ["pip", "download", "--quiet", "--no-deps", "--no-binary", releases.name, f"{releases.name}=={version}"]
    subprocess.run([sys.executable, "-m", *command], cwd=folder, check=True, capture_output=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    return next(path for path in folder.iterdir() if path.is_dir())


def set_up(releases, folder):
    """The repository at the older release, and the folder of the newer one."""
    old, new = (_download(releases, getattr(releases, age), folder / age) for age in ("old", "new"))
    shutil.copytree(old, folder / "project")
    repo = Repo.create(folder / "project", env={**ALL_PLUGINS, **releases.env})
    (repo.path / ".git/info").mkdir(exist_ok=True)
    (repo.path / ".git/info/exclude").write_text("__pycache__/\n*.egg-info/\n*.so\nbuild/\n.benchmarks/\n")
    with mock.patch.dict(os.environ, releases.env):
        repo.python = create_environment(folder / "venv", "--editable", repo.path, *releases.test_dependencies)
    return repo.commit(), new


def lay_over(repo, release, folder="."):
    """Make a folder of the working tree what it is in the release."""
    for path in repo.git("ls-files", "-z", "--", folder).split("\0")[:-1]:
        if not (release / path).exists():
            (repo.path / path).unlink()
    shutil.copytree(release / folder, repo.path / folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
