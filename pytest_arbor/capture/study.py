"""Finds out which calls to one target are safe and repeatable, and which variants of them are worth keeping."""

import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import asdict, replace

from ..files import MEBIBYTE
from .outline import Attributes
from .recording import Case, is_alike
from .replay import Order, Outcome, replay
from .variants import Varier
from .watching import Seen, holds_secret

MAX_RECORDED, MAX_CASES, MAX_BYTES = 400, 1000, MEBIBYTE
# Variants that run new code are the parents of the next generation.
GENERATIONS, MAX_IN_GENERATION = 3, 700
# One round of a benchmark, unless its first call alone takes longer.
ROUND_SECONDS = 0.03
_REPEATED = 6
# Hash order, the time zone and the terminal must make no difference.
_SECOND = {"PYTHONHASHSEED": "1", "TZ": "AAA-13:45", "COLUMNS": "57"}
_THIRD = {"PYTHONHASHSEED": "2", "TZ": "BBB+9:30", "LC_ALL": "C", "HOME": "/nonexistent"}


@dataclass
class Study:
    target: str
    # The calls of the benchmark, and all calls and variants, of which the hold-out's benchmark makes those `timed`.
    benchmark: list[Case] = field(default_factory=list)
    holdout: list[Case] = field(default_factory=list)
    recorded: int = 0
    attributes: Attributes = field(default_factory=dict)
    is_cached: bool = False
    timeout: float = 10.0
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)


class Student:
    """`elsewhere` is another path to the project's folder, and `constants` are those of its source."""

    def __init__(self, order: Order, elsewhere: str, constants: Sequence[object], seconds: float) -> None:
        self._order, self._elsewhere, self._constants, self._seconds = order, elsewhere, constants, seconds
        self.spent = 0.0

    def study(self, target: str, seen: Seen) -> Study:
        study = Study(target, left_out=seen.left_out.copy())
        calls, budget = seen.calls[:MAX_RECORDED], self._seconds / 5
        first = self._play(calls, seen, _THIRD, probe="sources", budget=budget, skips_outliers=True)
        effects = seen.effects | {each.effect for each in first.values() if each.effect}
        for outcome in first.values() if effects else ():
            if outcome.looks_at_files:  # Where it finds other files, it may do what the other calls did.
                outcome.problem = outcome.problem or "it looks at files, and other calls have effects"
        recorded = _usable(first, study.left_out)
        study.left_out["the limits on time and size were reached"] += len(seen.calls) - len(first)
        if effects:
            study.notes.append(f"It {' and '.join(sorted(effects))}, so no input was varied.")
        if recorded:
            parents = [] if effects else [call for call, outcome in recorded.items() if not outcome.looks_at_files]
            explored = self._explore(study, recorded, parents, seen)
            self._keep(study, self._confirm(study, explored, recorded, seen), recorded)
        if any(each.call in seen.by_state for each in study.holdout):
            study.notes.append(
                "Some arguments are stored attribute by attribute, so their classes must keep their private names."
            )
        study.left_out = +study.left_out
        return study

    def _play(
        self, calls: Sequence[str], seen: Seen, environment: Mapping[str, str], **options: object
    ) -> dict[str, Outcome]:
        return dict(zip(calls, self._replay(calls, seen, environment, **options), strict=False))

    def _replay(
        self, calls: Sequence[str], seen: Seen, environment: Mapping[str, str], **options: object
    ) -> list[Outcome]:
        order = replace(self._order, calls=list(calls), imports=seen.calls[:MAX_RECORDED], **options)
        outcomes = replay(order, environment, most_hangs=3)
        self.spent += sum(each.all_seconds for each in outcomes)
        return outcomes

    def _explore(
        self, study: Study, recorded: dict[str, Outcome], parents: list[str], seen: Seen
    ) -> dict[str, Outcome]:
        """The recorded calls, then the variants that ran new code, then the others."""
        repeated = list(recorded)[:_REPEATED]
        outcomes = self._replay([*recorded, *repeated], seen, _SECOND, probe="lines")
        found, others = dict(zip(recorded, outcomes, strict=False)), dict[str, Outcome]()
        self._note_caches(study, outcomes[: len(recorded)], outcomes[len(recorded) :])
        varier, share = Varier(parents, self._constants), self._seconds / 9
        usual = statistics.median(each.all_seconds for each in outcomes)
        novel: list[str] = []
        for _ in range(GENERATIONS):
            count = min(MAX_IN_GENERATION, int(share / max(usual, 1e-6)))
            if not (variants := varier.vary(parents + novel * (1 + len(parents) // (1 + len(novel))), count)):
                break
            # These come first, so that what they run is not new.
            guides = [call for call, outcome in found.items() if outcome.is_new]
            budget, timeout = share + sum(found[call].all_seconds for call in guides), 2 + 20 * usual
            timeout += max((found[call].all_seconds for call in guides), default=0) * 5
            options = {"probe": "lines", "budget": budget, "timeout": timeout, "stops_at_effect": True}
            tried = self._play([*guides, *variants], seen, _SECOND, skips_outliers=True, **options)
            if effect := next((each.effect for each in tried.values() if each.effect), ""):
                study.notes.append(f"It {effect} on a varied input. That was blocked, and no variant is kept.")
                return {call: found[call] for call in recorded if call in found}
            for call, outcome in _usable(tried, Counter()).items():
                if call not in found and not (outcome.is_accident or outcome.looks_at_files):
                    (found if outcome.is_new else others)[call] = outcome
            novel = [call for call in found if call not in recorded]
        # An error is soon reached, and so many variants end in the same one. Each result comes once before any repeats.
        repeats: Counter[str] = Counter()

        def rank(call: str) -> int:
            behaviour = others[call].behaviour
            repeats[behaviour.raises or behaviour.digest] += 1
            return repeats[behaviour.raises or behaviour.digest]

        return found | {call: others[call] for call in sorted(others, key=rank)}

    def _note_caches(self, study: Study, first: list[Outcome], again: list[Outcome]) -> None:
        # Not the very first call, if there are others, since it may set things up.
        pairs = list(zip(first, again, strict=False))[len(again) > 1 :]
        is_answered = sum(3 * later.lines < earlier.lines for earlier, later in pairs) > len(pairs) / 2
        study.is_cached = first[-1].cached > 0 and (is_answered or first[-1].cached >= len(first) / 2)
        if is_answered and not study.is_cached:
            study.notes.append(
                "It answers repeated calls from a cache of its own, which the benchmark can't empty. "
                "Only the first round in each process does the work."
            )

    def _confirm(
        self, study: Study, explored: dict[str, Outcome], recorded: dict[str, Outcome], seen: Seen
    ) -> dict[str, Outcome]:
        """Those that give the same in three processes, in two orders, and at two paths."""
        calls: list[str] = []
        seconds, size = 0.0, 0
        for call, outcome in explored.items():
            cost, length = outcome.all_seconds, len(call.encode()) + len(outcome.behaviour.shown) + 100
            fits = len(calls) < MAX_CASES and (call in recorded or seconds + cost < self._seconds / 3)
            if fits and size + length < MAX_BYTES and not outcome.problem:
                calls.append(call)
                seconds, size = seconds + cost * (call not in recorded), size + length
            elif call in recorded:
                study.left_out[outcome.problem or "the limits on time and size were reached"] += 1
        study.attributes = merged_attributes(explored[call] for call in calls)
        known = study.attributes
        backwards = self._play(calls[::-1], seen, _THIRD, probe="sources", attributes=known, root=self._elsewhere)
        confirmed = {}
        for call, outcome in self._play(calls, seen, {}, attributes=known).items():
            others = [backwards.get(call, Outcome(problem="too many other calls hang")), explored[call]]
            others += [recorded[call]] if call in recorded else []
            problem = next((each.problem for each in (outcome, *others) if each.problem), "")
            if not problem and not all(is_alike(outcome.behaviour, each.behaviour) for each in others):
                problem = "its result varies with the process, the order of calls or the checkout's path"
            if not problem:
                confirmed[call] = outcome
            elif call in recorded:
                study.left_out[problem] += 1
        return confirmed

    def _keep(self, study: Study, confirmed: dict[str, Outcome], recorded: dict[str, Outcome]) -> None:
        returning = [call for call, outcome in confirmed.items() if call in recorded and not outcome.behaviour.raises]
        own, held_out = (_one_round(returning[start::2], confirmed) for start in (0, 1))
        study.recorded = sum(call in recorded for call in confirmed)
        if not study.recorded:
            return
        study.benchmark = [Case(call, timed=True) for call in own]
        study.holdout = [Case(call, call in held_out, **asdict(each.behaviour)) for call, each in confirmed.items()]
        study.timeout = max(study.timeout, round(30 * max(each.all_seconds for each in confirmed.values())))
        if not own:
            study.notes.append("Every recorded call raises an error, so it has no benchmark.")
        elif not held_out:
            study.notes.append("Only one recorded call returns, so the hold-out has no benchmark of it.")


def merged_attributes(outcomes: Iterable[Outcome]) -> Attributes:
    merged: dict[str, set[str]] = {}
    for outcome in outcomes:
        for name, attributes in outcome.attributes.items():
            merged.setdefault(name, set()).update(attributes)
    return {name: sorted(merged[name]) for name in sorted(merged)}


def _usable(outcomes: dict[str, Outcome], left_out: Counter[str]) -> dict[str, Outcome]:
    for outcome in outcomes.values():
        if holds_secret(outcome.behaviour.shown):
            outcome.problem = "its result holds a secret of the environment"
    left_out.update(each.problem for each in outcomes.values() if each.problem)
    return {call: outcome for call, outcome in outcomes.items() if not outcome.problem}


def _one_round(calls: list[str], outcomes: dict[str, Outcome]) -> list[str]:
    chosen, seconds = [], 0.0
    for call in calls:
        if seconds + outcomes[call].seconds < ROUND_SECONDS:
            chosen.append(call)
            seconds += outcomes[call].seconds
    return chosen or calls[:1]
