"""Joins the results of a gate's shards into one verdict."""

from collections.abc import Iterable, Mapping

import msgspec

from ..errors import UsageError
from ..result import Gate, Gates, Result, Shard
from .change_verdict import decide, find_failure
from .pipeline import conclude
from .scopes import listed
from .verdict import Decided

_GATE_ORDER: tuple[Gate, ...] = ("failed", "passed", "absent", "not_run")


def merge(results: Mapping[str, Result]) -> Result:
    """`results` are by the name of their file."""
    shards = _require_one_whole_gate(results)
    parts = [results[name] for name in shards]
    longest = max(parts, key=lambda part: part.seconds)
    merged = msgspec.structs.replace(
        longest,
        shard=None,
        gates=Gates(
            min((part.gates.unit for part in parts), key=_GATE_ORDER.index),
            min((part.gates.holdout for part in parts), key=_GATE_ORDER.index),
        ),
        comparisons=[row for part in parts for row in part.comparisons],
        long_runs=[run for part in parts for run in part.long_runs],
        not_compared=_distinct(each for part in parts for each in part.not_compared),
        not_reached=[name for part in parts for name in part.not_reached],
        functions_not_run=[
            name for name in longest.functions_not_run if all(name in p.functions_not_run for p in parts)
        ],
        budget_ended=any(part.budget_ended for part in parts),
        unchecked={name: paths for part in parts for name, paths in part.unchecked.items()},
        notes=_distinct(note for part in parts for note in part.notes),
        profiles=[each for part in sorted(parts, key=lambda part: part.exit_code != 1) for each in part.profiles],
        unbuildable=any(part.unbuildable for part in parts),
    )
    first, finished = next(iter(shards.values())), [shard for shard in shards.values() if shard.benchmarks]
    # Those that a failing test or the machine ended before they had their rows.
    cut_short = [results[name] for name, shard in shards.items() if not shard.benchmarks]
    endings = [Decided(part.verdict, part.reason, part.details) for part in cut_short]
    decision = next((each for each in endings if each.verdict != "inconclusive"), None) or find_failure(merged)
    if not (decision := decision or next(iter(endings), None)):
        # The change is out of reach only if no shard reaches it.
        caveats = min((shard.unreached for shard in finished), key=len) + max(shard.shared for shard in finished)
        decision = decide(merged, merged.base_commit[:10], caveats, gain_required=first.gain_required)
    conclude(merged, decision, gain_required=first.gain_required)
    merged.machine = longest.machine
    return merged


def _require_one_whole_gate(results: Mapping[str, Result]) -> dict[str, Shard]:
    shards = {name: result.shard for name, result in results.items() if result.shard}
    for name in (each for each in results if each not in shards):
        raise UsageError(f"{name} is not the result of a shard. Write each with --arbor-shard I/N and --arbor-json.")
    shards = dict(sorted(shards.items(), key=lambda each: (not each[1].benchmarks, each[1].index)))
    (first_name, first), seen = next(iter(shards.items())), dict[int, str]()
    for name, shard in shards.items():
        differences = {
            "number of shards": shard.count != first.count,
            "base commit": results[name].base_commit != results[first_name].base_commit,
            "candidate": shard.code != first.code,
            "settings, waivers or limit": shard.policy != first.policy,
            "list of benchmarks": shard.benchmarks not in (first.benchmarks, ""),
        }
        for what in (what for what, differs in differences.items() if differs):
            raise UsageError(f"{name} and {first_name} are not shards of one gate: they differ in the {what}.")
        if not 1 <= shard.index <= shard.count:
            raise UsageError(f"{name} is damaged: there is no shard {shard.index}/{shard.count}.")
        if seen.setdefault(shard.index, name) != name:
            raise UsageError(f"Shard {shard.index}/{shard.count} is given twice: {seen[shard.index]} and {name}.")
    if missing := [f"{index}/{first.count}" for index in range(1, first.count + 1) if index not in seen]:
        raise UsageError(f"There is no verdict without every shard. Missing: {listed(missing)}.")
    return shards


def _distinct[Item](items: Iterable[Item]) -> list[Item]:
    return list({repr(item): item for item in items}.values())
