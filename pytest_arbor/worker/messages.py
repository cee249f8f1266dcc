"""Everything that passes between the controller and a worker: one JSON line each."""

import json
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Literal

Mode = Literal["collect", "test", "time", "probe"]
Outcome = Literal["passed", "failed", "skipped"]

# A key of `Collected.errors` that is the user's mistake rather than the code's.
BAD_MARKER = "@pytest.mark.arbor"
# Counting the lines that a call runs stops here.
MAX_STEPS = 200_000


@dataclass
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
    # Alike on both sides: one for the evaluation's inputs, one for this pair.
    input_seed: int
    pair_seed: int
    # Ids or their beginnings, or None for all.
    only: list[str] | None = None
    # Test modules to leave out, relative to `top`.
    ignored: list[str] = field(default_factory=list)
    trace_import: bool = False
    # Whether the `build` setting made the side's own extensions.
    built: bool = False
    # The one core on which the process is to spend its whole life.
    core: int | None = None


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
    threshold: float | None = None
    weight: float = 1.0
    exclusive: bool = False
    cached: bool = False


@dataclass
class Audit:
    """What the process has loaded and changed since its last audit."""

    # Module name to file, for code from outside the side and the standard library.
    foreign: dict[str, str] = field(default_factory=dict)
    # Relative to the side's top.
    own: list[str] = field(default_factory=list)
    standard: list[str] = field(default_factory=list)
    tampered: list[str] = field(default_factory=list)


@dataclass
class Collected:
    tests: list[Test]
    # Where collection failed, and how.
    errors: dict[str, str]
    seconds: float
    audit: Audit
    import_bytes: int = 0
    can_fork: bool = False


@dataclass
class Begin:
    """Run this test up to its benchmark call. When probing, run all of it."""

    id: str
    following: str | None = None
    capture: str = ""
    profile: bool = False
    count_steps: bool = False
    # Give a pedantic test all of its rounds, whatever they cost.
    all_rounds: bool = False


@dataclass
class Started:
    id: str


@dataclass
class Ready:
    # How many rounds the test allows, if it is pedantic.
    limit: int | None
    # Whether every round has a set-up or a tear-down.
    stepped: bool
    fresh: bool
    own_timer: bool
    helpers: bool


@dataclass
class Batch:
    rounds: int
    core: int | None = None
    keep_result: bool = False
    # Also describe the result, and watch for work that goes on after the call.
    inspect: bool = False
    watch_inputs: bool = False


@dataclass
class Summary:
    """Plain data as a hash of all but its numbers, which are compared within a tolerance."""

    plain: bool
    kind: str
    shape: str = ""
    numbers: list[Any] = field(default_factory=list)


@dataclass
class Inspection:
    result: Summary
    same_object: bool
    changed_input: bool
    trailing_cpu: float


@dataclass
class Timing:
    calls: int = 0
    # On pytest-benchmark's clock; the same without the time that other processes held the core; CPU time.
    seconds: float = 0.0
    undisturbed: float = 0.0
    cpu: float = 0.0
    # The batch with its set-up, for the controller to hold against its own clock.
    span: float = 0.0
    blocked: bool = False
    parallel: bool = False
    helpers: bool = False
    # The kernel counts another thread's CPU time only at its ticks, so a short call may not show as `parallel`.
    native_threads: bool = False
    # The kind of object returned, if it is one that has done none of its work yet.
    lazy: str = ""
    # Whether the target can't be called again. If that shows only by trying, the batch has no calls.
    spent: bool = False
    inspection: Inspection | None = None
    inspecting: float = 0.0


@dataclass
class Finish:
    """Give the test its result, and let it end."""


@dataclass
class Probe:
    """An untimed first call, in a process that has run no other benchmark."""

    peak_bytes: int = 0
    tracer: str = ""
    used_children: bool = False
    compiled_code: bool = False
    # Files that the call opened outside the project's own, and left behind.
    kept_files: list[str] = field(default_factory=list)
    # Each data file of the side that the test opened, with the file whose code opened it.
    data_files: list[tuple[str, str]] = field(default_factory=list)
    # Each data file that was opened while a module of the side was imported, with that module's file.
    read_on_import: list[tuple[str, str]] = field(default_factory=list)
    # Folders of the side that its code listed.
    listed: list[str] = field(default_factory=list)
    # Each command that the test started, and whether its environment leads Python to the side.
    commands: list[tuple[str, bool]] = field(default_factory=list)
    # When counting steps, which replaces the trace: the lines that the first and the second call ran.
    steps: tuple[int, int] = (0, 0)
    # When profiling: seconds a call in each function, and bytes at the peak from each line.
    functions: dict[str, float] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)


@dataclass
class Ended:
    id: str
    outcome: Outcome
    cause: str = ""
    details: str = ""
    seconds: float = 0.0
    used_benchmark: bool = False
    # Name to value and whether higher is better.
    recorded: dict[str, tuple[float, bool]] = field(default_factory=dict)
    audit: Audit | None = None
    probe: Probe | None = None


@dataclass
class Quit:
    pass


@dataclass
class Done:
    status: int
    audit: Audit
    helpers: bool


Command = Job | Begin | Batch | Finish | Quit
Reply = Collected | Started | Ready | Timing | Ended | Done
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
