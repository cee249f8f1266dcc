"""The plugin in a plain pytest run."""

import re

SUITES = {
    "tests/test_a.py": "import pytest\ndef test_unit(): pass\n@pytest.mark.arbor_holdout\ndef test_marked(): pass\n",
    "validation_harness/test_b.py": "def test_in_folder(): pass\n",
}


def passed(run):
    return set(re.findall(r"::test_(\w+) PASSED", run.stdout))


def test_a_plain_run_imports_none_of_our_other_dependencies(repo):
    heavy = {"filelock", "jinja2", "memray", "msgspec", "psutil", "rich", "tomli_w", "pytest_arbor.cli"}
    check = f"""
    import sys
    def test_light(arbor):
        arbor(int)
        assert not {heavy} & set(sys.modules)
    """
    run = repo.write({"test_a.py": check}).pytest("-v", "--benchmark-disable")
    assert passed(run) == {"light"}, run.output


def test_the_holdout_runs_only_when_asked_for(repo):
    repo.write({**SUITES, "pyproject.toml": "[tool.pytest-arbor]\n"})
    assert passed(repo.pytest("-v", "--strict-markers")) == {"unit"}
    assert passed(repo.pytest("-v", "-o", "testpaths=tests", "--arbor-holdout")) == {"marked", "in_folder"}


def test_a_project_that_does_not_use_us_keeps_its_folder(repo):
    assert passed(repo.write(SUITES).pytest("-v")) == {"unit", "in_folder"}
