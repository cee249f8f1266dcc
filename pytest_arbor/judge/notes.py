"""What a result must say beside its rows, so that it claims no more than was seen. Pure."""

from collections.abc import Callable, Collection, Sequence

from ..measure import costs
from ..measure.evidence import WIRED, Benchmark, History, Pair
from ..measure.planner import must_run_alone
from ..result import THROUGHPUT, LongRunSummary, NotCompared
from ..worker.messages import Cause
from ..workspace.ignored import EXTENSION_SUFFIXES
from ..workspace.layout import is_asv_config, is_native_source, is_test_module
from .results import changes_its_input, unchecked_parts
from .verdict import Facts, Review
from .wording import and_more, short

MAX_UNCHECKED = 20
_STOPPED = "It was stopped, since it took longer than the budget allows."
_REMARKS: dict[str, Callable[[Benchmark, History], object]] = {
    "changes its own input, so calls after the first time other data. `arbor.fresh(fn, make_input)` gives every call "
    "a new input": lambda _, history: any(map(changes_its_input, history.readings[:2])),
    "fails when it is run again in one process, so each process gives few readings. `arbor.fresh(fn, make_input)` is "
    "quicker and more exact": lambda _, history: history.has_met(Cause.NOT_REPEATABLE),
    "failed beside other processes, so its sides ran in turn. If it needs a port or a database to itself, mark it "
    "`@pytest.mark.arbor(exclusive=True)`": lambda each, history: must_run_alone(history) and not each.test.exclusive,
}


def add_to(review: Review, benchmarks: Sequence[Benchmark], pair: Pair) -> None:
    result, evidence, comparable = review.result, review.facts.evidence, review.comparable(benchmarks)
    for benchmark in benchmarks:
        if (lazy := evidence.of(benchmark).lazy) and not evidence.of(benchmark).final_failures:
            reason = f"`benchmark` only creates a {max(lazy.values())} here, which times nothing. "
            advice = "The `arbor` fixture awaits coroutines and drains generators."
            result.not_compared.append(NotCompared(benchmark.test.id, reason + advice))
    result.not_compared += [
        NotCompared(each.test.id, _STOPPED if review.is_over_budget(each) else "The budget ended first.")
        for each in review.unmeasured(comparable, pair)
    ]
    for remark, applies in _REMARKS.items():
        names = [short(each.test.id) for each in comparable if applies(each, evidence.of(each))]
        result.notes += [f"{name}{and_more(len(names))} {remark}." for name in names[:1]]
    if any(each.peak and each.peak.tracer == "tracemalloc" for b in comparable for each in evidence.of(b).readings):
        result.notes.append(
            "memray is not available here, so memory is from tracemalloc, which sees no native allocations."
        )
    if not any(each.test.from_asv for each in review.facts.benchmarks):
        result.notes += [
            f"The asv suite of {path} was not run. To run it beside pytest's benchmarks, name its folder in the "
            "`benchmarks` setting."
            for path in sorted(filter(is_asv_config, review.facts.own_files))[:1]
        ]

    for benchmark in comparable:
        reader, name = review.analysis.reader(benchmark, pair), benchmark.test.id
        for sample in reader.long_runs[:1]:
            base, candidate = (
                max(t.slowest for t in each.later_calls) * 1e3 for each in (sample.base, sample.candidate)
            )
            result.long_runs.append(LongRunSummary(name, costs.later_calls(sample), (base, candidate)))
        if pair[0] != pair[1] and (parts := unchecked_parts(reader.samples, benchmark.test)):
            result.unchecked[name] = parts[:MAX_UNCHECKED]
    speeds = review.contrasts((each for each in comparable if each.test.id in result.unchecked), [THROUGHPUT], pair)
    for name in [each.benchmarks[0].test.id for each in speeds if each.change == "better"][:1]:
        parts = result.unchecked[name]
        result.notes.append(
            f"In {short(name)}, {parts[0]}{and_more(len(parts))} varies or can't be read, and was not compared."
        )


def is_edited(facts: Facts, benchmark: Benchmark) -> bool:
    """A conftest or a helper may be behind any benchmark, a test module only behind its own."""
    modules = {each.test.path for each in facts.benchmarks}
    helpers = (
        path for path in facts.edited_tests - modules if not is_test_module(path) or path.endswith("conftest.py")
    )
    return benchmark.test.path in facts.edited_tests or any(helpers)


def doubts_about_reach(facts: Facts, pair: Pair) -> str:
    loaded = {path for version in (*pair, WIRED) for audit in facts.evidence.audits(version) for path in audit.own}
    shared = sorted(facts.shared_modules & loaded)
    doubts = out_of_reach(facts.changed_sources, loaded, built=bool(facts.settings.build))
    return doubts + (
        f"; both sides ran your copy of {shared[0]}{and_more(len(shared))}, which git ignores" if shared else ""
    )


def out_of_reach(changed: Collection[str], loaded: set[str], *, built: bool) -> str:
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
