"""Releases whose effect is known, judged as their developers have them installed."""

import json

import pytest

from validation_harness.real_projects import CATTRS, GRAPHQL, YARL, lay_over, set_up
from validation_harness.scratch_environments import OLDEST_PYTHON, create_older_environment

PARSER, VALIDATOR = "test_parse_kitchen_sink", "test_validate_introspection_query"


@pytest.fixture
def graphql(tmp_path):
    return set_up(GRAPHQL, tmp_path)


@pytest.mark.lengthy
def test_graphql_release_as_a_node(graphql):
    repo, release = graphql

    def judge_the_new_source():
        repo.init("throughput_ops_sec")
        lay_over(repo, release, "src")
        node = repo.cli("propose", "The next release", "--from-worktree").stdout.strip()
        repo.git("checkout", "--", "src")
        repo.git("clean", "-fdq", "src")
        return repo.judge("--arbor-evaluate", node, timeout=1200)

    # The release changes behaviour that the old tests pin down.
    run = judge_the_new_source()
    assert (run.verdict, run.result["gates"]["unit"]) == ("failed", "failed"), run.output

    repo.git("checkout", "--", ".")
    repo.git("clean", "-fdq")
    # So the base takes the new unit tests, less the modules that it can't pass.
    lay_over(repo, release, "tests")
    lay_over(repo, release, "docs")  # Its examples are tests too.
    repo.git("checkout", "--", "tests/benchmarks")
    repo.git("clean", "-fdq", "tests/benchmarks")
    report = repo.pytest("-q", "--continue-on-collection-errors", "-rfE", "--tb=no", "-p", "no:cacheprovider").stdout
    failing = {
        line.split()[1].partition("::")[0] for line in report.splitlines() if line.startswith(("FAILED", "ERROR"))
    }
    others = set(repo.git("ls-files", "tests/benchmarks/test_*").split()) - {"tests/benchmarks/test_parser.py"}
    repo.commit(dict.fromkeys(failing | others))
    # The faster parser gives an empty tuple where the old one gave None, which no test of the base notices.
    run = judge_the_new_source()
    assert run.verdict == "invalid", run.output
    assert "variable_definitions is a tuple of 0 in place of None" in run.reason


def test_graphql_release_through_the_gate(graphql):
    repo, release = graphql
    lay_over(repo, release)
    run = repo.commit().judge("--arbor-gate", "HEAD~", "-k", "kitchen_sink")
    assert (run.verdict, run.code) == ("improved", 0), run.output
    assert run.row(PARSER)["ratio"] > 1.2


@pytest.mark.skipif(not OLDEST_PYTHON, reason="the release slows the validator on Python 3.11, but not on 3.15")
def test_graphql_release_has_a_gain_that_hides_a_regression(graphql, tmp_path):
    repo, release = graphql
    older = create_older_environment(tmp_path / "older", *GRAPHQL.test_dependencies)
    lay_over(repo, release)
    selection = ("tests/benchmarks", "-k", "kitchen_sink or validate_introspection")
    run = repo.commit().cli("compare", "HEAD~", "HEAD", *selection, "--json", "--python", older)
    run.result = json.loads(run.stdout)
    assert (run.verdict, run.code) == ("regressed", 1), run.output
    assert (run.row(PARSER)["change"], run.row(VALIDATOR)["change"]) == ("better", "worse")
    assert run.row(PARSER)["ratio"] > 1.2
    assert run.row(VALIDATOR)["ratio"] < 0.95


def test_yarl_release_through_the_gate(tmp_path):
    repo, release = set_up(YARL, tmp_path)
    lay_over(repo, release)
    run = repo.commit().judge("--arbor-gate", "HEAD~", "--no-cov", "-k", "url_equality or with_fragment")
    assert run.result["gates"]["unit"] == "passed", run.output
    assert run.row("test_url_equality")["ratio"] > 1.8
    assert run.row("test_url_with_fragment")["change"] == "better"


def test_cattrs_generates_code_once_and_is_faster(tmp_path):
    repo, release = set_up(CATTRS, tmp_path)
    lay_over(repo, release)
    run = repo.commit().judge("--arbor-gate", "HEAD~", "bench/test_tuples.py")
    assert run.verdict == "improved", run.output
    assert "The candidate may" not in run.output
