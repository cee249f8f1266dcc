"""The demo, installed as users install it, outside the checkout."""

import os
import sys

import pytest

from tests.support import ALL_PLUGINS, Repo
from validation_harness.scratch_environments import ROOT, create_environment, uv

# Other interpreters to try, separated as in PATH.
PYTHONS = os.environ.get("ARBOR_TEST_PYTHONS", sys.executable).split(os.pathsep)


def _wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from(source, python, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    requirement = _wheel(home) if source == "wheel" else f"pytest-arbor @ git+{ROOT.as_uri()}"
    user = Repo(home, create_environment(tmp_path / "venv", python=python, source=[requirement]), dict(ALL_PLUGINS))
    assert user.cli("demo").code == 0
    project = Repo(home / "arbor-demo", user.python, user.env)
    run = project.judge("--arbor-evaluate", "node_03")
    assert (run.verdict, run.code) == ("accepted", 0), run.output
    assert project.tree["nodes"]["node_03"]["evaluations"] == 2
