"""The untimed look at a benchmark: its peak memory, what its first call does, and its profile."""

import collections
import cProfile
import os
import statistics
import sys
from types import CodeType, FrameType
from typing import Any

from . import usage
from .memory import Frames, tracing
from .messages import MAX_STEPS, Begin, Probe
from .seam import Loop
from .target import Target
from .usage import Clocks

PROFILE_SECONDS, PROFILE_SLICE_SECONDS = 0.05, 0.001
MAX_PLACES = 200
_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__))
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
_CODE_SUFFIXES = (".py", ".pyc", ".so", ".pyd")
_SYSTEM_FOLDERS = (f"{sys.prefix}/lib", f"{sys.base_prefix}/lib", "/proc/", "/sys/", "/etc/", "/usr/")


class Watcher:
    """Hears of opened files, generated code and started commands through Python's audit events."""

    def __init__(self, top: str) -> None:
        self.top = os.path.join(top, "")
        self.opened: set[str] = set()
        # Files of the side, each with the file whose code opened it.
        self.opened_by: set[tuple[str, str]] = set()
        self.read_on_import: set[tuple[str, str]] = set()
        self.listed: set[str] = set()
        self.compiled = False
        self.commands: set[tuple[str, bool]] = set()
        sys.addaudithook(self._hear)

    def _hear(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(details[0], str | os.PathLike):
            path = os.path.abspath(os.fsdecode(details[0]))
            if not path.endswith(_CODE_SUFFIXES) and "__pycache__" not in path:
                self.opened.add(path)
                if path.startswith(self.top) and (opener := self._nearest_own(sys._getframe())):
                    self.opened_by.add((self.relative(path), opener))
                    if module := self._nearest_own(sys._getframe(), "<module>"):
                        self.read_on_import.add((self.relative(path), module))
        elif event in ("os.listdir", "os.scandir") and isinstance(details[0], str | os.PathLike):
            path = os.path.abspath(os.fsdecode(details[0]))
            if path.startswith(self.top) and self._nearest_own(sys._getframe()):
                self.listed.add(self.relative(path))
        elif event in ("compile", "import"):
            self.compiled = True
        elif event in ("subprocess.Popen", "os.posix_spawn"):
            self._note_command(details[1], details[-1])
        elif event == "os.system":
            self._note_command(details[0], None)

    def _note_command(self, command: Any, environment: Any) -> None:
        words = [command] if isinstance(command, str | bytes) else command
        paths = (os.environ if environment is None else environment).get("PYTHONPATH", "")
        if len(self.commands) < MAX_PLACES:
            self.commands.add((" ".join(map(os.fsdecode, words))[:500], self.top[:-1] in os.fsdecode(paths)))

    def _nearest_own(self, frame: FrameType | None, name: str = "") -> str:
        while frame and not (frame.f_code.co_filename.startswith(self.top) and name in ("", frame.f_code.co_name)):
            frame = frame.f_back
        return self.relative(frame.f_code.co_filename) if frame else ""

    def relative(self, path: str) -> str:
        return path.removeprefix(self.top).replace(os.sep, "/")


class Prober:
    def __init__(self, order: Begin, watcher: Watcher) -> None:
        self._order = order
        self._watcher = watcher
        self.probe: Probe | None = None

    def drive(self, target: Target, loop: Loop) -> Any:
        result = self._look(target, loop)
        while self._order.all_rounds and target.rounds_prepared < (target.limit or 0):
            arguments = target.prepare()
            result = loop.run(target.function, arguments, iterations=target.iterations)
            target.clean_up(arguments)
        return result

    def _look(self, target: Target, loop: Loop) -> Any:
        self.probe = probe = Probe()
        if self._order.count_steps:
            first, result = _count_steps(target, loop)
            probe.steps = first, first if target.limit == 1 else _count_steps(target, loop)[0]
            return result
        arguments = target.prepare()
        result = loop.run(lambda: self._trace(probe, target, *arguments), ((), {}))
        target.clean_up(arguments)
        if target.discarding and not isinstance(result, _Kept):
            arguments = target.prepare()
            result = _Kept(target.function(*arguments[0], **arguments[1]))
        if self._order.profile and (target.limit or 2) > 1:
            probe.functions = self._profile(target)
        return result.value

    def _trace(self, probe: Probe, target: Target, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        watcher, function = self._watcher, target.discarding or target.function
        patience = usage.patience_with_helpers()
        children = usage.ended_children_cpu() + usage.live_children_cpu()
        with tracing(self._order.capture) as trace:
            watcher.opened.clear()
            watcher.compiled, patterns = False, _compiled_patterns()
            result = function(*args, **kwargs)
            opened = watcher.opened.copy()
            probe.compiled_code = watcher.compiled or _compiled_patterns() > patterns
            usage.wait_until_quiet(patience)
        probe.used_children = usage.ended_children_cpu() + usage.live_children_cpu() > children + 1e-4
        probe.kept_files = sorted(
            watcher.relative(path) for path in opened if os.path.isfile(path) and not path.startswith(_SYSTEM_FOLDERS)
        )
        probe.data_files, probe.read_on_import = sorted(watcher.opened_by), sorted(watcher.read_on_import)
        probe.commands, probe.listed = sorted(watcher.commands), sorted(watcher.listed)
        probe.peak_bytes, probe.tracer = trace.peak(), trace.tracer
        if self._order.profile:
            probe.lines = _largest(trace.lines_at_peak(self._line_name))
        was_drained = target.discarding and type(result) in (collections.deque, list) and not result
        return result if was_drained else _Kept(result)

    def _profile(self, target: Target) -> dict[str, float]:
        """The median of short profiles, since an interruption lands whole on whichever function was running."""
        function, deadline = target.discarding or target.function, Clocks.wall() + PROFILE_SECONDS
        calls_left = (target.limit or sys.maxsize) - 1
        profiles: list[dict[str, float]] = []
        while calls_left and (not profiles or Clocks.wall() < deadline):
            profiler, calls, end = cProfile.Profile(builtins=False), 0, Clocks.wall() + PROFILE_SLICE_SECONDS
            while calls < calls_left and (not calls or Clocks.wall() < end):
                arguments = target.prepare()
                profiler.runcall(function, *arguments[0], **arguments[1])
                target.clean_up(arguments)
                calls += 1
            calls_left -= calls
            profiles.append(self._seconds_a_call(profiler, calls))
        names = {name for profile in profiles for name in profile}
        return _largest({name: statistics.median(profile.get(name, 0.0) for profile in profiles) for name in names})

    def _seconds_a_call(self, profiler: cProfile.Profile, calls: int) -> dict[str, float]:
        entries = [entry for entry in profiler.getstats() if isinstance(entry.code, CodeType)]
        holders = _holders([entry.code for entry in entries if isinstance(entry.code, CodeType)])
        seconds: dict[str, float] = collections.defaultdict(float)
        for entry in entries:
            assert isinstance(entry.code, CodeType)
            code = holders.get(entry.code, entry.code)
            if not code.co_filename.startswith(_OUR_FOLDER):
                name = getattr(code, "co_qualname", code.co_name).replace(".<locals>", "")
                while name.endswith(_COMPREHENSIONS) and "." in name:
                    name = name.rpartition(".")[0]
                seconds[f"{name} ({self._file_name(code.co_filename)})"] += entry.inlinetime / calls
        return seconds

    def _line_name(self, frames: Frames) -> str:
        """The innermost line of the project's own, which is the one that its author can change."""
        for file, line in frames:
            if file.startswith(self._watcher.top):
                return f"{self._watcher.relative(file)}:{line}"
        return ""

    def _file_name(self, path: str) -> str:
        if path.startswith(self._watcher.top):
            return self._watcher.relative(path)
        roots = [root for root in sys.path if root and path.startswith(os.path.join(root, ""))]
        return os.path.relpath(path, max(roots, key=len)).replace(os.sep, "/") if roots else os.path.basename(path)


class _Kept:
    """A result that the test can be given, as against the empty remains of a drained generator."""

    def __init__(self, value: object) -> None:
        self.value = value


def _count_steps(target: Target, loop: Loop) -> tuple[int, Any]:
    """How many lines one call runs, which no noise can blur, and its result."""
    steps = 0

    def count(frame: FrameType, event: str, argument: object) -> Any:
        nonlocal steps
        steps += 1
        if steps >= MAX_STEPS:
            sys.settrace(None)
        return count

    def traced(*args: Any, **kwargs: Any) -> Any:
        sys.settrace(count)
        try:
            return target.function(*args, **kwargs)
        finally:
            sys.settrace(None)

    arguments = target.prepare()
    result = loop.run(traced, arguments)
    target.clean_up(arguments)
    return min(steps, MAX_STEPS), result


def _compiled_patterns() -> int:
    return len(getattr(sys.modules.get("re"), "_cache", ()))


def _holders(codes: list[CodeType]) -> dict[CodeType, CodeType]:
    """Each comprehension's code, and the function that holds it."""
    holders = {}
    pending = [(code, code) for code in codes if code.co_name not in _COMPREHENSIONS]
    while pending:
        code, holder = pending.pop()
        for inner in code.co_consts:
            if isinstance(inner, CodeType) and inner.co_name in _COMPREHENSIONS:
                holders[inner] = holder
                pending.append((inner, holder))
    return holders


def _largest(sizes: dict[str, Any]) -> dict[str, Any]:
    return dict(sorted(sizes.items(), key=lambda pair: -pair[1])[:MAX_PLACES])
