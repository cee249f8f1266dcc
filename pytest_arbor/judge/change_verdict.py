"""From a change's rows to its verdict. It reads only the result, so the shards of a gate can be joined first. Pure."""

from collections.abc import Callable

from ..errors import NothingMeasured
from ..result import MEMORY, SIDE_COSTS, THROUGHPUT, Comparison, NotCompared, Omission, Result
from .verdict import Decided
from .wording import and_more, largest_movement, movement, short, still_open

DECIDING_METRICS = (THROUGHPUT, MEMORY, *SIDE_COSTS)


def is_regression(row: Comparison) -> bool:
    return row.metric in DECIDING_METRICS and row.fails


def failing_benchmarks(result: Result) -> list[str]:
    """The ids that a waiver must cover."""
    rows = filter(is_regression, result.comparisons)
    return list(
        dict.fromkeys([*(each.benchmark for each in result.failing_omissions), *(row.benchmark for row in rows)])
    )


def find_failure(result: Result) -> Decided | None:
    def failing(kind: Omission) -> list[NotCompared]:
        return [each for each in result.failing_omissions if each.kind == kind]

    def because(found: list[NotCompared]) -> str:
        return f"{found[0].benchmark}{and_more(len(found))} was not measured. {found[0].reason}"

    if lost := failing("lost"):
        return Decided("failed", f"the benchmark {because(lost)}")
    if removed := failing("removed"):
        added = next(each.benchmark for each in result.not_compared if each.kind == "added")
        return Decided(
            "failed",
            f"{removed[0].benchmark}{and_more(len(removed))} runs only on the base, and {added} only on the candidate. "
            "If that is a rename, keep the benchmark's id, and each side will run its own version",
        )
    if over_limit := failing("over_limit"):
        return Decided("regressed", f"the benchmark {because(over_limit)}")
    worse = list(filter(is_regression, result.comparisons))
    return Decided("regressed", largest_movement(worse)) if worse else None


def decide(result: Result, base_name: str, caveats: str, *, gain_required: bool) -> Decided:
    """`caveats` end the reason of a verdict that passes."""

    def where(wanted: Callable[[Comparison], object]) -> list[Comparison]:
        return [row for row in result.comparisons if row.metric in DECIDING_METRICS and wanted(row)]

    if failure := find_failure(result):
        return failure
    if unmeasured := [each for each in result.not_compared if each.kind == "budget" and not each.waived]:
        name = f"{short(unmeasured[0].benchmark)}{and_more(len(unmeasured))}"
        return Decided(
            "inconclusive", f"the budget ended before {name} was measured. Raise it, or waive that with --arbor-allow"
        )
    if not (result.comparisons or result.not_reached):
        if result.shard:
            return Decided("inconclusive", "this shard has no benchmark to compare, so only the merge gives a verdict")
        causes = [f" {each.benchmark}: {each.reason}" for each in result.not_compared]
        raise NothingMeasured(f"No benchmark could be compared.{''.join(causes[-1:])}")
    if result.measured_alone:
        return Decided("unchanged", f"nothing differs from {base_name}, so it was measured alone")
    for row in where(lambda row: row.undecided and not row.waived):
        return Decided("inconclusive", f"the budget ended while a regression was still possible: {still_open(row)}")

    waived = where(lambda row: row.change == "worse" and row.waived)
    small = where(lambda row: row.change == "worse" and row.tolerated and not (row.waived or row.repaid_after_calls))
    rest = "".join(f"; {movement(row)}" for row in where(lambda row: row.repaid_after_calls)[:1])
    rest += f"; under that limit, {largest_movement(small)}" if small else ""
    rest += f"; waived: {largest_movement(waived)}" if waived else ""
    rest += f"; {len(result.not_compared)} not compared" if result.not_compared else ""
    rest += caveats or _functions_not_run(result)
    if not result.comparisons:
        return Decided(
            "unchanged", f"no benchmark runs the changed code{rest}{'; a gain was required' * gain_required}"
        )
    if count := len(result.not_reached):
        rest = f"; {count} {'benchmarks run' if count > 1 else 'benchmark runs'} none of the changed code{rest}"
    none = f"no {'other ' * bool(waived)}benchmark"
    limit = f" by over {result.fail_over * 100:.3g}%" if result.fail_over and where(lambda row: row.tolerated) else ""
    if better := where(lambda row: row.change == "better"):
        return Decided("improved", f"{largest_movement(better)}, and {none} is worse{limit}{rest}")
    outcome = f"{none} is worse{limit}" if limit else f"{none}'s time or memory changed"
    return Decided("unchanged", f"{outcome}{rest}{'; a gain was required' * gain_required}")


def _functions_not_run(result: Result) -> str:
    names = result.functions_not_run
    return f"; no benchmark was seen to call {names[0]}{and_more(len(names))}" if names else ""
