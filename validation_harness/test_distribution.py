"""The demo, installed as users install it, outside the checkout."""

import os
import sys

import pytest

from tests.support import ALL_PLUGINS, Repo
from validation_harness.real_projects import CHECKOUT, install

# Other interpreters to try, separated as in PATH.
PYTHONS = os.environ.get("ARBOR_TEST_PYTHONS", sys.executable).split(os.pathsep)


def _wheel(folder):
    run = Repo(folder).run("-m", "uv", "build", "--wheel", "--out-dir", folder, CHECKOUT)
    assert run.code == 0, run.output
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from(source, python, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    requirement = _wheel(home) if source == "wheel" else f"pytest-arbor @ git+{CHECKOUT.as_uri()}"
    user = Repo(home, install(tmp_path / "venv", requirement, python=python), dict(ALL_PLUGINS))
    assert user.cli("demo").code == 0
    project = Repo(home / "arbor-demo", user.python, user.env)
    run = project.judge("--arbor-evaluate", "node_03")
    assert (run.verdict, run.code) == ("accepted", 0), run.output
    assert project.tree["nodes"]["node_03"]["evaluations"] == 2
