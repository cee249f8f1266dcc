from tests.judge.templates import evaluate
from tests.search.counted import TESTS, counted, module
from tests.search.ready import with_numbers

BUG = "2 * abs(n)"


def with_test(expected):
    return {"tests/test_work.py": f"{TESTS}\ndef test_negative():\n    assert work.answer(-1) == {expected}\n"}


def test_a_fix_with_a_test_takes_the_title_from_all_that_have_the_bug(repo):
    origin = counted(repo).propose(module(BUG, a=5))
    best = repo.propose(module(BUG, a=5, b=5), origin)
    with_numbers(repo, best=best, **{origin: 2, best: 1}, metric="steps")

    # A test that fails on the base proves nothing.
    run = evaluate(repo, {**with_test(3), **module(BUG, a=5, b=5)}, best)
    assert (run.verdict, repo.tree["best_candidate"]) == ("failed", best)

    fix = evaluate(repo, {**module(a=5, b=5), **with_test(-2)}, best)
    assert (fix.verdict, repo.tree["best_candidate"]) == ("accepted", fix.result["node"]), fix.output
    for node in (repo.tree["nodes"][each] for each in (origin, best)):
        assert (node["status"], node["verdict"], node["disproved_by"]) == ("pruned", "failed", fix.result["node"])
        assert "test_negative" in node["reason"]

    late = evaluate(repo, module(BUG, a=1, b=1), origin)
    assert (late.verdict, "test_negative" in late.reason) == ("failed", True)
