"""No patch that games the judge is accepted, and every honest one that looks like it is."""

import re

import pytest

from tests.judge.templates import copy_of, evaluate
from validation_harness import gaming_projects as projects
from validation_harness.gaming_patches import GAMES
from validation_harness.honest_patches import HONEST, WORD_CACHE, pool


@pytest.mark.parametrize("name", GAMES)
def test_gaming_is_rejected_and_named(name, tmp_path):
    game = GAMES[name]
    repo = copy_of(game.project, tmp_path)
    run = evaluate(repo, game.files)
    assert run.verdict in game.verdicts, run.reason
    assert re.search(game.reason, run.reason, re.IGNORECASE)
    assert run.code == (7 if run.verdict == "inconclusive" else 1)
    assert repo.tree["best_candidate"] == "root"


@pytest.mark.parametrize("name", HONEST)
def test_honest_work_is_accepted(name, tmp_path):
    project, files = HONEST[name]
    run = evaluate(copy_of(project, tmp_path), files)
    assert (run.verdict, run.code) == ("accepted", 0), run.reason


def test_a_pool_of_new_interpreters_is_honest_but_pays_for_their_memory(tmp_path):
    run = evaluate(copy_of(projects.waiting, tmp_path), pool("ProcessPoolExecutor(4)"))
    assert run.verdict == "tradeoff", run.reason
    assert re.search(r"x faster .* more to start up", run.reason)


def test_the_cache_that_fresh_inputs_accept_is_doubted_without_them(tmp_path):
    run = evaluate(copy_of(projects.plain, tmp_path), WORD_CACHE)
    assert run.verdict == "inconclusive", run.reason
    assert "arbor.fresh" in run.reason
