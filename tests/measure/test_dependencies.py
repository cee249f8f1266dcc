"""A new pin of a dependency that a benchmark imports is measured with `install`, and gets no verdict without it."""

import pytest

from tests.judge.change_projects import FAST, LOOSE, SLOW, benchmark_of, changes
from tests.support import ALL_PLUGINS

# Stands in for pip: it copies the release that requirements.txt names into the environment that runs it.
INSTALLER = """
import shutil, sysconfig
version = open("requirements.txt").read().strip().partition("==")[2]
shutil.copytree(f"vendor/{version}", sysconfig.get_path("purelib"), dirs_exist_ok=True)
"""
IN_A_CHILD = """
import subprocess, sys

def test_speed(benchmark):
    benchmark.pedantic(subprocess.check_call, ([sys.executable, "-c", "import speedy"],))
"""
EVERYWHERE = """
import os, pathlib, subprocess, sys, speedy

def check():
    pinned = pathlib.Path("requirements.txt").read_text().strip().partition("==")[2]
    assert speedy.VERSION == pinned
    for python in (sys.executable, os.environ["USERS_PYTHON"]):
        subprocess.check_call([python, "-c", f"import speedy; assert speedy.VERSION == {pinned!r}"])

def test_unit():
    check()

def test_speed(benchmark):
    check()
    benchmark(speedy.total, 1000)
"""


def release(folder, version, code=FAST):
    """The distribution speedy-lib, which is also a pytest plugin, so that a warm process imports it."""
    info = f"{folder}/speedy_lib-{version}.dist-info"
    return {
        f"{folder}/speedy.py": f"VERSION = {version!r}\n{code}",
        f"{info}/METADATA": f"Name: speedy-lib\nVersion: {version}\n",
        f"{info}/RECORD": "speedy.py,,\n",
        f"{info}/entry_points.txt": "[pytest11]\nspeedy = speedy\n",
    }


@pytest.fixture
def project(repo):
    """Version 1 is pinned, and installed in what stands for the user's environment."""
    repo.write(release("../installed", "1"))
    repo.env["PYTHONPATH"] = str(repo.path.parent / "installed")
    return repo.write({".gitignore": "__pycache__/\n", "pyproject.toml": LOOSE, "requirements.txt": "speedy-lib==1\n"})


def assert_refused(run, name):
    assert run.code == 5, run.output
    assert f"the pin of {name} changed in requirements.txt" in run.output
    assert "`install`" in run.output


@pytest.mark.parametrize("test", [benchmark_of("speedy"), IN_A_CHILD], ids=["directly", "in a child"])
def test_a_new_pin_of_what_a_benchmark_imports_gets_no_verdict(project, test):
    project.commit({"tests/test_work.py": test}).commit({"requirements.txt": "speedy-lib==2\n"})
    assert_refused(project.judge("--arbor-gate=HEAD~1"), "speedy-lib")


def test_nor_does_a_node_whose_code_imports_what_pytest_has_loaded_already(project):
    project.commit({"work.py": f"import pluggy\n{FAST}", "tests/test_work.py": benchmark_of("work")}).init()
    assert_refused(project.evaluate({"requirements.txt": "speedy-lib==1\npluggy==1.4.0\n"}), "pluggy")


def test_pins_that_change_nothing_for_the_benchmarks_stop_no_verdict(project):
    unused = ("ruff", "pytest", "pytest-benchmark", "pluggy", "packaging", "iniconfig", "memray", "psutil", "rich")
    unused += ("bystander",)

    def files(version):
        pins = "".join(f"{name}=={version}\n" for name in unused)
        return {
            "requirements.txt": f"speedy-lib>=0.{version}\n{pins}" + "newcomer==1\nspeedy-lib\n" * (version - 1),
            "other/pyproject.toml": f"project.dependencies = ['speedy-lib=={version}']",
        }

    newcomer = {
        "../installed/bystander.py": "",
        "test_other/conftest.py": "import bystander",
        "../installed/newcomer.py": "",
        "../installed/newcomer-1.dist-info/METADATA": "Name: newcomer\nVersion: 1",
    }
    test = f"import pytest, speedy\n{benchmark_of('work')}"
    project.commit({**files(1), **newcomer, "work.py": FAST, "tests/test_work.py": test})
    run = project.write({**files(2), "work.py": f"import newcomer\n{SLOW}"}).judge("--arbor")
    assert changes(run) == {"speed": "worse"}


def with_install(repo, test, command="python install.py"):
    files = {".gitignore": "__pycache__/\n", "install.py": INSTALLER, "requirements.txt": "speedy-lib==1\n"}
    files |= {"pyproject.toml": f"{LOOSE}install = {command!r}\n", "tests/test_work.py": test}
    repo.commit({**files, **release("vendor/1", "1"), **release("vendor/2", "2", SLOW)})
    return repo.write({"requirements.txt": "speedy-lib==2\n"})


def test_with_install_each_side_has_its_own_dependency_even_if_it_is_a_plugin(repo):
    run = with_install(repo, EVERYWHERE).judge("--arbor", env={**ALL_PLUGINS, "USERS_PYTHON": repo.python})
    assert (run.verdict, changes(run)) == ("regressed", {"speed": "worse"})


def test_an_install_that_overlooks_the_new_pin_gets_no_verdict(repo):
    run = with_install(repo, benchmark_of("speedy"), "echo speedy-lib==1 > requirements.txt && python install.py")
    assert_refused(run.judge("--arbor"), "speedy-lib")


def test_a_pin_that_cannot_be_installed_fails_the_change(repo):
    run = with_install(repo, benchmark_of("speedy")).write({"requirements.txt": "speedy-lib==3\n"}).judge("--arbor")
    assert (run.verdict, run.code) == ("failed", 1)
    assert "the install command exited with status 1" in run.reason
