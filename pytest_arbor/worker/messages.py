"""Everything that passes between the controller and a worker: one JSON line each."""

import enum
import json
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Literal

from .explanation import Explain, Explanation

Mode = Literal["collect", "test", "measure"]
StartupProfile = Literal["", "time", "memory"]

# A key of `Collected.errors` that is the user's mistake rather than the code's.
BAD_MARKER = "@pytest.mark.arbor"
# Counting the lines that code runs stops here. So many take long enough to be timed instead.
MAX_STEPS = 50_000
# Memory that grows by less than this in a long run is not told from the allocators' own doings.
LEAST_LEAK_BYTES = 64 << 10
# A `Peak.tracer`: the resident peak of a command, which holds that of its children already.
SYSTEM_TRACER = "system"


class Cause(enum.StrEnum):
    """Why a test gave no answer. Decisions go by this, never by the words of a message."""

    FAILED = "failed"
    SKIPPED = "skipped"
    NO_IMPORT = "no import"
    CRASHED = "crashed"
    HUNG = "hung"
    OVER_MEMORY = "over memory"
    # Killed from outside, or out of disk space. It says nothing about the code.
    MACHINE = "machine"
    # The budget ended in the middle of it.
    OVER_BUDGET = "over budget"
    # The last two are our doing, and the next block runs the test as it was written.
    CUT_SHORT = "cut short"
    NOT_REPEATABLE = "not repeatable"


@dataclass(frozen=True)
class Failure:
    cause: Cause
    # Completes a sentence that starts with a test's name.
    text: str
    details: str = ""


@dataclass(frozen=True)
class Job:
    """What a new worker is to do. Paths are absolute, except where a comment says otherwise."""

    mode: Mode
    # The side's folder, the user's checkout that it mirrors, and pytest's rootdir within the side.
    top: str
    checkout: str
    root: str
    folder: str
    import_roots: list[str]
    environment: dict[str, str]
    log: str
    arguments: list[str]
    # What to collect, or None for what pytest would. `more_paths` are collected in both cases.
    paths: list[str] | None
    more_paths: list[str]
    holdout: bool
    # Ids or their beginnings, or None for all.
    only: list[str] | None
    # Test modules to leave out, relative to `top`.
    ignored: list[str]
    # Whether the `build` setting made the side's own extensions.
    built: bool
    # The folders of its asv suites.
    asv_folders: list[str]
    # Alike on every side: one for the evaluation's inputs, one for this block.
    input_seed: int
    block_seed: int = 0
    # The one core on which the process is to spend its whole life.
    core: int | None = None
    # Whether CPU time is exact here, and waits are counted.
    has_cpu_clock: bool = False
    # Count lines and listen to audit events, which slows start-up down.
    observe: bool = False
    # The changed files of a side with tripwires.
    wired_files: list[str] = field(default_factory=list)
    startup_profile: StartupProfile = ""


@dataclass
class Test:
    __test__ = False

    id: str
    # Relative to the side's top.
    path: str
    benchmark: bool
    holdout: bool
    # A Python function, as against a doctest, whose file is source code.
    is_function: bool
    # The arguments of `@pytest.mark.arbor`.
    threshold: float | None = None
    weight: float = 1.0
    exclusive: bool = False
    cached: bool = False
    ordered: bool = True
    tolerance: float = 1e-6
    from_asv: bool = False


@dataclass(frozen=True)
class Program:
    """An executable or a script that `arbor.command` ran."""

    command: str
    # Relative to the side's top if it lies there.
    path: str
    # Whether a Python process of the command told which code it loaded.
    reported: bool


@dataclass
class Audit:
    """What the process has loaded and changed since its last audit."""

    # Module name to file, for code from outside the side and the standard library.
    foreign: dict[str, str] = field(default_factory=dict)
    # Relative to the side's top.
    own: list[str] = field(default_factory=list)
    # The names of modules of the standard library.
    standard: list[str] = field(default_factory=list)
    tampered: list[str] = field(default_factory=list)
    programs: list[Program] = field(default_factory=list)


@dataclass(frozen=True)
class Footprint:
    """What a stretch of a process's life cost, its children included. Sizes are bytes above those at its start."""

    seconds: float = 0.0
    resident_peak: int = 0
    resident: int = 0
    heap: int = 0
    children: int = 0
    # Of `heap`, what went into bounded containers that are not yet full; and what they will still take.
    filling: int = 0
    left_to_fill: int = 0


@dataclass(frozen=True)
class Collected:
    tests: list[Test]
    # Where collection failed, and how.
    errors: dict[str, str]
    audit: Audit
    footprint: Footprint


@dataclass(frozen=True)
class RunTests:
    """Run the collected tests that are no benchmarks."""


@dataclass(frozen=True)
class Started:
    id: str


@dataclass(frozen=True)
class Begin:
    """Run this test up to its benchmark call."""

    id: str
    following: str | None
    # A pedantic test gets all of its rounds, whatever they cost, and a marked one is left to fetch the fixture.
    as_written: bool


@dataclass(frozen=True)
class Ready:
    """How the test asked to be measured."""

    # How many rounds one run of the test allows, if it counts them.
    limit: int | None = None
    least_rounds: int = 0
    least_seconds: float = 0.0
    has_round_setup: bool = False
    fresh: bool = False
    own_timer: bool = False
    whole_test: bool = False
    helpers: bool = False


@dataclass(frozen=True)
class Batch:
    rounds: int
    core: int | None
    # Read the clock this often, to find the slowest call.
    slices: int = 1


@dataclass
class Timing:
    calls: int = 0
    # On pytest-benchmark's clock; the same without the time that other processes held the core; CPU time.
    seconds: float = 0.0
    undisturbed: float = 0.0
    cpu: float = 0.0
    slowest: float = 0.0
    # The whole batch with its set-up: on the wall clock, and without the time that others held the core.
    span: float = 0.0
    effort: float = 0.0
    # It waited for something; a thread or a child worked meanwhile; a Python thread or a child is alive.
    blocked: bool = False
    parallel: bool = False
    helpers: bool = False
    # Of the core, against a usual one. Only the long run reads it.
    slowness: float = 1.0


@dataclass(frozen=True)
class Part:
    """One place in a result. Two are the same if `shape` is, and their numbers are close."""

    shown: str
    # Empty if the value can't be read.
    shape: str
    numbers: list[float] = field(default_factory=list)
    # What `numbers` stand for, where all of them are whole.
    exact: str = ""
    # An object's public attributes: those that it stores, and those that its class works out.
    stored: list[str] = field(default_factory=list)
    computed: list[str] = field(default_factory=list)
    # How it was sampled, if it was too large to take in full. Only like samples can be compared.
    sample: str = ""


Parts = dict[str, Part]


@dataclass(frozen=True)
class Outputs:
    """What a call gave, by path: its result and the files that it wrote, and its arguments before and after."""

    result: Parts
    files: Parts
    before: Parts
    after: Parts
    drew_random_numbers: bool


@dataclass(frozen=True)
class Observed:
    """What the set-up and the first call did, in a process that was told to observe."""

    # Lines of the side's own files that each ran.
    setup_steps: int = 0
    first_steps: int = 0
    # The functions among those lines: each one's file and name.
    called: list[tuple[str, str]] = field(default_factory=list)
    # The first call compiled code or a pattern, or imported a module.
    compiled_code: bool = False
    # Files that the call opened outside the project's own, and left behind.
    kept_files: list[str] = field(default_factory=list)
    # Each data file of the side that the test opened, with the file whose code opened it.
    data_files: list[tuple[str, str]] = field(default_factory=list)
    # Each data file that was opened while a module of the side was imported, with that module's file.
    read_on_import: list[tuple[str, str]] = field(default_factory=list)
    # The modules of libraries that the side's code imports, and that pytest's plugins had loaded before them.
    preloaded_imports: tuple[str, ...] = ()
    # Folders of the side that its code listed.
    listed: list[str] = field(default_factory=list)
    # Each command that the test started, and whether its environment leads Python to the side.
    commands: list[tuple[str, bool]] = field(default_factory=list)


@dataclass(frozen=True)
class CallFirst:
    """Never pinned anew: a pool that it starts must find as many cores as one that started on import."""

    inspect: bool


@dataclass(frozen=True)
class LookClosely:
    """An untimed first call, with all of its outputs. With `twice`, a second call shows what the first did once."""

    twice: bool


@dataclass(frozen=True)
class FirstCall:
    timing: Timing
    # Of the test's set-up and this call together.
    footprint: Footprint
    # The kind of object returned, if it is one that has done none of its work yet.
    lazy: str = ""
    used_up_input: bool = False
    has_threads: bool = False
    outputs: Outputs | None = None
    observed: Observed | None = None
    explanation: Explanation | None = None
    helpers: bool = False
    # Only in a close look.
    skips_work_on_input: bool = False


@dataclass(frozen=True)
class Inspect:
    """Describe the latest result, and watch for work that goes on after the call."""


@dataclass(frozen=True)
class Inspection:
    result: Parts
    # CPU seconds that threads and children used afterwards, for each call.
    trailing_cpu: float = 0.0
    # Only when observing: the lines that one more call ran; the share of its result's values that are the very
    # objects that the first call returned; how many more references its arguments have than before.
    steps: int = 0
    reused_share: float = 0.0
    argument_references: int = 0
    helpers: bool = False


@dataclass(frozen=True)
class Weigh:
    """Report the growth since the first `Weigh`. With `settle`, after a collection if the collector is on."""

    settle: bool
    # Whether the test allows more calls, to find out if what has grown has a limit.
    may_call: bool = False


@dataclass(frozen=True)
class Trace:
    """One untimed call under memray."""


@dataclass(frozen=True)
class Peak:
    size: int
    # What the process still held before this call, beyond what it held before the test.
    held: int = 0
    children: int = 0
    tracer: str = "memray"
    helpers: bool = False


@dataclass(frozen=True)
class Finish:
    """Give the test its result, and let it end."""


@dataclass
class Ended:
    id: str
    # None if the test passed.
    failure: Failure | None = None
    seconds: float = 0.0
    used_benchmark: bool = False
    # Name to value and whether higher is better.
    recorded: dict[str, tuple[float, bool]] = field(default_factory=dict)


@dataclass(frozen=True)
class Quit:
    pass


@dataclass(frozen=True)
class Done:
    status: int
    audit: Audit
    helpers: bool


Command = Job | RunTests | Begin | CallFirst | LookClosely | Batch | Inspect | Weigh | Trace | Explain | Finish | Quit
Measured = Ready | FirstCall | Timing | Inspection | Footprint | Peak | Explanation
Reply = Collected | Started | Measured | Ended | Audit | Done
TYPES: dict[str, Any] = {kind.__name__: kind for kind in (Command | Reply).__args__}

# Bound now: the project may be, or may replace, the json module.
_encode = json.JSONEncoder(default=vars).encode
_decode = json.JSONDecoder().decode


def write(stream: BinaryIO, message: Command | Reply) -> None:
    stream.write(f"{_encode([type(message).__name__, message])}\n".encode())
    stream.flush()


def parse(line: bytes) -> tuple[Any, dict[str, Any]]:
    """A message's class and its fields."""
    name, fields = _decode(line.decode())
    return TYPES[name], fields
