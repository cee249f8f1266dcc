"""Takes a first look at every entry point, to choose those that are worth capturing."""

import statistics
import time

from msgspec.structs import replace

from .replay import Order, Outcome, replay
from .watching import Seen

# CPU time for the calls, and the time after which no more processes are started for them.
CALL_SECONDS, LONGEST_SECONDS = 3.0, 10.0
_CALLS_OF_EACH = 5
_BY_STATE = "an argument is an object of the project whose making was not seen (name the target to store it anyway)"


def costliest(order: Order, seen: dict[str, Seen]) -> list[str]:
    """By the time that all of an entry point's different calls take. Those of no use are left out, with the reason."""
    for each in seen.values():
        each.left_out[_BY_STATE] += len(each.by_state)
        each.calls = [call for call in each.calls if call not in each.by_state]
        if each.effects:
            reason = f"it {' and '.join(sorted(each.effects))} (name it to keep the calls that do not)"
            each.left_out[reason] += len(each.calls)
            each.calls = []
    # One call of each first, in case the time runs out.
    pairs = [
        (name, call) for n in range(_CALLS_OF_EACH) for name in sorted(seen) for call in seen[name].calls[n : n + 1]
    ]
    outcomes = _try_calls(order, [call for _, call in pairs])
    costs = {}
    for name in (name for name in seen if seen[name].calls):
        own = [outcome for (target, _), outcome in zip(pairs, outcomes, strict=False) if target == name]
        if own and all(each.problem or each.shows_nothing for each in own):
            seen[name].left_out[own[0].problem or "it returns nothing to compare"] += len(seen[name].calls)
        else:
            seconds = [each.seconds for each in own if not (each.problem or each.behaviour.raises)]
            costs[name] = statistics.median_low(seconds or [0]) * len(seen[name].calls)
    return sorted(costs, key=lambda name: (-costs[name], name))


def _try_calls(order: Order, calls: list[str]) -> list[Outcome]:
    """A call such as `registry.clear()` would spoil those after it, so they get a new process."""
    order, deadline = replace(order, imports=calls, probe="state"), time.monotonic() + LONGEST_SECONDS
    outcomes: list[Outcome] = []
    while True:
        budget = CALL_SECONDS - sum(each.all_seconds for each in outcomes)
        found = replay(replace(order, calls=calls[len(outcomes) :], budget=budget), most_hangs=3)
        outcomes += found
        if not (found and found[-1].may_leave_state) or time.monotonic() > deadline:
            return outcomes
