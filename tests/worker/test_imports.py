"""Each side runs its own code, or there is no verdict."""

import pytest

from tests.judge.change_projects import FAST, LOOSE, SLOW, benchmark_of, changes

IN_A_CHILD = """
import subprocess, sys, work

def test_child(benchmark):
    code = "import work; print(work.__file__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == work.__file__
    benchmark(work.total, 1000)
"""


def test_a_path_into_the_checkout_leads_to_the_side_in_children_too(repo):
    repo.commit({"pyproject.toml": LOOSE, "odd/place/work.py": FAST, "tests/test_work.py": IN_A_CHILD})
    run = repo.write({"odd/place/work.py": SLOW}).judge("--arbor", env={"PYTHONPATH": str(repo.path / "odd/place")})
    assert changes(run) == {"child": "worse"}


@pytest.mark.parametrize("module", ["work", "space.pkg.work"])
def test_an_installed_copy_of_what_changed_gives_no_verdict(repo, module):
    path = f"{module.replace('.', '/')}.py"
    repo.commit({"pyproject.toml": LOOSE, f"odd/{path}": FAST, "tests/test_work.py": benchmark_of(module)})
    repo.write({f"../installed/{path}": FAST, f"odd/{path}": SLOW})
    run = repo.judge("--arbor", env={"PYTHONPATH": str(repo.path.parent / "installed")})
    assert run.code == 5
    assert "`import_roots`" in run.output


def test_a_link_into_the_checkout_gives_no_verdict(repo):
    (repo.path / "work.py").symlink_to(repo.path / "real.py")
    run = repo.with_benchmark().write({"real.py": SLOW}).judge("--arbor")
    assert run.code == 5
    assert "straight from your checkout (real.py)" in run.output


def test_a_module_loaded_from_the_checkout_by_its_path_gives_no_verdict(repo):
    loader = f"""
import importlib.util, sys
spec = importlib.util.spec_from_file_location("work", {str(repo.path / "work.py")!r})
sys.modules["work"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["work"])
"""
    run = repo.with_benchmark({"conftest.py": loader}).write({"work.py": SLOW}).judge("--arbor")
    assert run.code == 5
    assert "straight from your checkout" in run.output
