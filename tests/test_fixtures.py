"""The fixtures, in this plain pytest run and between two sides."""

import asyncio

import pytest

from tests.judge.change_projects import FAST, LOOSE, SLOW, changes, not_compared


async def answer():
    await asyncio.sleep(0)
    return 42


async def stream():
    yield await answer()


@pytest.mark.parametrize(("function", "result"), [(answer, 42), (stream, [42]), (lambda: iter("ab"), ["a", "b"])])
def test_arbor_does_all_of_the_work(arbor, function, result):
    assert arbor(function) == result


def test_fresh_hands_over_what_was_made(arbor):
    assert arbor.fresh(sorted, lambda rng: rng.sample(range(5), 5)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("arguments", [("time_ms", 1), ("calls", float("nan")), ("calls", 1, "more")])
def test_record_refuses_what_cannot_be_compared(arbor, arguments):
    arbor(int)
    with pytest.raises(ValueError, match=r"built-in|finite|'lower' or 'higher'"):
        arbor.record(*arguments)


def test_the_fixtures_between_two_sides(repo):
    benchmarks = """
    import work

    async def later():
        return work.total(1000)

    def test_awaited(arbor, arbor_rng):
        assert arbor(later) == 499500
        arbor.record("drawn", arbor_rng.random())

    def test_drained(arbor):
        assert arbor(lambda: (work.total(n) for n in (10, 1000))) == [45, 499500]

    def test_fresh(arbor):
        arbor.fresh(lambda sizes: work.total(sizes.pop()), lambda rng: [rng.randrange(900, 1000)])

    def test_not_awaited(benchmark):
        benchmark(later)

    def test_sorted_already(benchmark):
        benchmark(list(range(999, 0, -1)).sort)
    """
    repo.with_benchmark({"pyproject.toml": LOOSE, "work.py": SLOW, "tests/test_work.py": benchmarks})
    run = repo.write({"work.py": FAST}).judge("--arbor", "--arbor-measure-all")
    assert [changes(run)[name] for name in ("awaited", "drained", "fresh")] == ["better"] * 3
    assert run.row("test_awaited", "drawn")["ratio"] == 1
    assert "The `arbor` fixture awaits" in not_compared(run)["test_not_awaited"]
    assert "test_sorted_already changes its own input" in run.output
