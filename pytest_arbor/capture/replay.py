"""Has calls made in a guarded process of their own, which is the same when they are captured and when they judge."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Mapping
from typing import Literal

import msgspec

from ..errors import MachineFault
from .outline import Attributes

HANGS = "it crashes or takes too long"
# The exit status of a process that no call has ended, as `os._exit(0)` might.
FINISHED = 77
_START = "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; from {} import main; main()"


class Behaviour(msgspec.Struct, omit_defaults=True, kw_only=True):
    # The start of the result, for people.
    shown: str = ""
    raises: str = ""
    # Of the result, the arguments afterwards and what was printed. Empty for an error that the project did not word.
    digest: str = ""
    floats: list[float] = []


class Outcome(msgspec.Struct, omit_defaults=True):
    behaviour: Behaviour = msgspec.field(default_factory=Behaviour)
    # Why the call is of no use, and what it was kept from doing.
    problem: str = ""
    effect: str = ""
    looks_at_files: bool = False
    # It raised an error such as IndexError from within, which is no promise of the project's.
    is_accident: bool = False
    shows_nothing: bool = False
    # It changed a shared object, or shows nothing and so was probably made to change something.
    may_leave_state: bool = False
    # CPU time of the call, and with its arguments and the reading of its result.
    seconds: float = 0.0
    all_seconds: float = 0.0
    attributes: Attributes = {}
    # With the probe "lines": how many ran, whether one followed another as in no earlier call, and the caches' size.
    lines: int = 0
    is_new: bool = False
    cached: int = 0


class Order(msgspec.Struct):
    root: str
    import_roots: list[str]
    packages: list[str]
    calls: list[str] = []
    # Calls whose modules are imported before the guard is up.
    imports: list[str] = []
    attributes: Attributes | None = None
    # "lines" follows the code, and "sources" looks out for clocks, chance and shared objects.
    # "state" looks out for shared objects alone, and stops after a call that may leave state behind.
    probe: Literal["", "lines", "sources", "state"] = ""
    # Seconds for one call, and CPU seconds after which no more are made.
    timeout: float = 10.0
    budget: float = 1e9
    stops_at_effect: bool = False
    # Whether a call that takes far longer than the others is given up.
    skips_outliers: bool = False


def replay(order: Order, environment: Mapping[str, str] | None = None, *, most_hangs: int = 1) -> list[Outcome]:
    """An outcome for each call, or for the first few if the budget ends, an effect stops it or too many hang."""
    outcomes: list[Outcome] = []
    fixed = {"PYTHONHASHSEED": "0", "TZ": "UTC", "PYTHONUTF8": "1"}
    for _ in range(most_hangs):
        if not (calls := order.calls[len(outcomes) :]):
            break
        budget = order.budget - sum(each.all_seconds for each in outcomes)
        done = subprocess.run(
            [sys.executable, "-c", _START.format(f"{__package__}.player"), *map(os.path.abspath, sys.path)],
            input=msgspec.json.encode(msgspec.structs.replace(order, calls=calls, budget=budget)),
            cwd=order.root,
            env={**os.environ, **fixed, **(environment or {})},
            capture_output=True,
            check=False,
        )
        if not done.stdout:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise MachineFault(f"The process for the calls ended with status {done.returncode} on starting: {cause}")
        with contextlib.suppress(msgspec.DecodeError):  # A call that is given a descriptor's number may write there.
            for line in done.stdout.split(b"\n")[1:-1]:
                outcomes.append(msgspec.json.decode(line, type=Outcome))
            if done.returncode == FINISHED:
                break
        outcomes.append(Outcome(problem=HANGS, all_seconds=order.timeout))
    return outcomes
