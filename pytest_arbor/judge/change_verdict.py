"""From the measurements of a change without a tree to its result."""

from typing import NoReturn

from ..errors import NothingMeasured
from ..measure.proof import shared_modules
from ..result import IMPORT, MEMORY, THROUGHPUT, NotCompared, Result
from ..workspace.ignored import EXTENSION_SUFFIXES
from ..workspace.layout import is_native_source
from .change_benchmarks import ChangeBenchmarks
from .change_sides import Change
from .conduct import Decided
from .rules import open_regressions
from .trial import Trial
from .wording import and_more, largest_movement, short, still_open

DECIDING_METRICS = (THROUGHPUT, MEMORY)


def give_verdict(benchmarks: ChangeBenchmarks, change: Change, result: Result) -> NoReturn:
    _gather(benchmarks, result)
    _waive(change, result)
    loaded = {path for trial in benchmarks.trials for path in trial.loaded_files}
    caveat = out_of_reach(benchmarks.changed_sources, loaded, built=benchmarks.is_built)
    if not result.measured_alone and (generated := shared_modules(benchmarks.candidate, loaded)):
        caveat += f"; both sides ran your copy of {generated[0]}{and_more(len(generated))}, which git ignores"
    _decide(benchmarks.trials, change, result, caveat)


def _gather(benchmarks: ChangeBenchmarks, result: Result) -> None:
    for trial in benchmarks.trials:
        has_import_rows = any(row.benchmark == IMPORT for row in result.comparisons)
        result.comparisons += [row for row in trial.rows if not (row.benchmark == IMPORT and has_import_rows)]
        result.not_compared += trial.not_compared()
        result.notes += trial.notes() + [f"The candidate {each.text}." for each in trial.suspicions]
    result.notes = list(dict.fromkeys(result.notes))
    result.not_compared += [NotCompared(name, reason) for name, reason in benchmarks.left_over.items()]
    if not any(trial.measurement.comparable for trial in benchmarks.trials):
        last = result.not_compared[-1]
        raise NothingMeasured(f"No benchmark could be compared. {last.benchmark}: {last.reason}")


def _waive(change: Change, result: Result) -> None:
    used = {pattern for each in result.not_compared for pattern in change.waivers_of(each.benchmark)}
    for row in result.comparisons:
        patterns = change.waivers_of(row.benchmark)
        used.update(patterns)
        row.waived = bool(patterns) and row.change in ("worse", "unresolved")
    result.notes += [f"--arbor-allow {each} matches no benchmark." for each in change.allowed if each not in used]


def out_of_reach(changed: list[str], loaded: set[str], *, built: bool) -> str:
    """A change that no benchmark loads can't have been measured. A verdict that passes must say so."""
    if not changed:
        return "; only tests or their settings changed, so both sides ran the same code"
    native = [path for path in changed if is_native_source(path)]
    if native and not built:
        return f"; {native[0]}{and_more(len(native))} changed, but no `build` setting compiles it"
    if native and not any(path.endswith(EXTENSION_SUFFIXES) for path in loaded):
        return f"; {native[0]}{and_more(len(native))} changed, but no benchmark imports an extension that `build` made"
    sources = [path for path in changed if path.endswith(".py")]
    if sources and not native and not loaded.intersection(sources):
        return f"; {sources[0]}{and_more(len(sources))} changed, but no benchmark imports it"
    return ""


def _decide(trials: list[Trial], change: Change, result: Result, caveat: str) -> NoReturn:
    for suspicion in (each for trial in trials for each in trial.suspicions if each.kind == "instruments"):
        raise Decided("failed", f"it {suspicion.text}")
    rows = [row for row in result.comparisons if row.metric in DECIDING_METRICS and row.benchmark != IMPORT]
    if worse := [row for row in rows if row.change == "worse" and not row.waived]:
        raise Decided("regressed", largest_movement(worse))
    for series in (series for trial in trials for series in trial.unmeasured):
        raise Decided("inconclusive", f"the budget ended before {short(series.test.id)} was measured")
    if result.measured_alone:
        raise Decided("unchanged", f"nothing differs from {change.ref or 'HEAD'}, so it was measured alone")
    for row in open_regressions(rows, DECIDING_METRICS):
        raise Decided("inconclusive", still_open(row))
    waived = [row for row in rows if row.waived and row.change == "worse"]
    rest = f"; waived: {largest_movement(waived)}" if waived else ""
    rest += f"; {len(result.not_compared)} not compared" if result.not_compared else ""
    if imports := [row for row in result.comparisons if row.benchmark == IMPORT and row.change == "worse"]:
        rest += f"; it does not count that {largest_movement(imports)}"
    rest += caveat
    if better := [row for row in rows if row.change == "better"]:
        raise Decided(
            "improved", f"{largest_movement(better)}, and no {'other ' if waived else ''}benchmark is worse{rest}"
        )
    rest += "; a gain was required" if change.gain_required else ""
    raise Decided("unchanged", f"no {'other ' if waived else ''}benchmark's throughput or peak memory changed{rest}")
