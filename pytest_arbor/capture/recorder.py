"""Runs inside the command, on the standard library. It wraps the project's functions as their modules are imported.

Each call is written as an expression. An object of the project is written as the calls that made and changed it,
so that a later version of its class is free to keep its data another way.
"""

import ast
import contextlib
import enum
import functools
import inspect
import itertools
import json
import os
import pickle
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.machinery import ExtensionFileLoader, ModuleSpec, SourceFileLoader
from types import CodeType, FrameType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from .effects import effect_of
from .source import MAX_CHARACTERS, Unrecordable, Writer, look_up, shortest_name

PLAN_VARIABLE = "PYTEST_ARBOR_CAPTURE"
# After so many calls to a function, only every second one is looked at, then every third, and so on.
CALLS_AT_EACH_STRIDE = 1000
MAX_LOG_BYTES, MAX_KNOWN_OBJECTS, MAX_KNOWN_PARTS = 32 << 20, 20_000, 200
_CONSTRUCTORS = ("__init__", "__new__")
_OPERATORS = "call str eq lt le gt ge add sub mul truediv and or getitem setitem contains"
_PUBLIC_DUNDERS = {*_CONSTRUCTORS, *(f"__{name}__" for name in _OPERATORS.split())}
# Taken now, since tests replace them.
_open, _write, _close = os.open, os.write, os.close


@dataclass(eq=False)
class _Watched:
    module: str
    qualified_name: str
    kind: str  # "function", "method", "classmethod" or "constructor"
    # The TARGET that names it, if one does.
    target: str = ""
    calls: int = 0

    @property
    def key(self) -> str:
        return f"{self.module}:{self.qualified_name}"

    @property
    def name(self) -> str:
        return self.qualified_name.rpartition(".")[2]


class _Thread(threading.local):
    def __init__(self) -> None:
        self.active: list[_Watched] = []
        self.is_busy = False


class Recorder:
    def __init__(self, plan: dict[str, Any]) -> None:
        self._log, self._targets, self._packages = plan["log"], plan["targets"], set(plan["packages"])
        self._sources = set(plan["sources"])
        self._writer = Writer(plan["root"], plan["temporary"], self._sources)
        self._thread = _Thread()
        self._wrappers: dict[int, tuple[object, _Watched]] = {}
        self._by_code: dict[CodeType, _Watched] = {}
        self._target_classes: dict[int, str] = {}
        self._constants: set[int] = set()
        self._logged: set[str] = set()
        self._logged_bytes = 0

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in self._packages:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (each.find_spec(name, path) for each in later if hasattr(each, "find_spec"))), None)
        if spec and isinstance(spec.loader, SourceFileLoader | ExtensionFileLoader):
            vars(spec.loader)["exec_module"] = functools.partial(self._load, spec.loader.exec_module)
        return spec

    def hear(self, event: str, args: tuple[Any, ...]) -> None:
        """Blames every function on the stack, which also holds a generator or a coroutine that was called long ago."""
        if (effect := effect_of(event, args)) and not self._thread.is_busy:
            blamed = set(self._thread.active)
            frame: FrameType | None = sys._getframe()
            while frame := frame and frame.f_back:
                blamed.update(filter(None, [self._by_code.get(frame.f_code)]))
            for watched in blamed:
                self._note(key=watched.key, effect=effect)

    def _load(self, run: Callable[[ModuleType], None], module: ModuleType) -> None:
        run(module)
        self._aside(self._watch_module, module)

    def _watch_module(self, module: ModuleType) -> None:
        if vars(module).get("__file__") in self._sources:
            self._watch_members(module, module.__name__, "")
        for target in self._targets:
            found, (place, _, name) = look_up(target), target.rpartition(".")
            if isinstance(found, type):
                self._target_classes[id(found)] = target
            elif callable(found):
                owner = look_up(place)
                owner = next((each for each in getattr(owner, "__mro__", ()) if name in vars(each)), owner)
                if watched := self._wrappers.get(id(found), (None, None))[1] or self._watch(owner, name, place, name):
                    watched.target = target

    def _watch_members(self, owner: Any, module: str, prefix: str) -> None:
        for name, member in list(vars(owner).items()):
            inner = member.__func__ if type(member) in (classmethod, staticmethod) else member
            is_public = not name.startswith("_") or (prefix and name in _PUBLIC_DUNDERS)
            if issubclass(type(member), type):
                is_defined_here = member.__module__ == module and member.__qualname__ == prefix + name
                if is_defined_here and not issubclass(member, enum.Enum):
                    self._watch_members(member, module, f"{prefix}{name}.")
            elif type(inner) is FunctionType or type(inner).__name__ == "_lru_cache_wrapper":
                if is_public and (inner.__module__ == module or name in _CONSTRUCTORS):
                    self._watch(owner, name, module, prefix + name)
            elif is_public and self._writer.is_own(type(member)) and id(member) not in self._constants:
                self._constants.add(id(member))
                self._writer.known[id(member)] = member, f"{module}.{prefix}{name}"

    def _watch(self, owner: Any, name: str, module: str, qualified_name: str) -> _Watched | None:
        member = vars(owner)[name]
        function = member.__func__ if type(member) in (classmethod, staticmethod) else member
        kind = "classmethod" if type(member) is classmethod else "function"
        if isinstance(owner, type) and (function is member or name in _CONSTRUCTORS):
            kind = "constructor" if name in _CONSTRUCTORS else "method"
        watched = _Watched(module, qualified_name, kind)
        wrapper = self._wrap(function, watched)
        try:
            setattr(owner, name, wrapper if function is member else type(member)(wrapper))
        except TypeError, AttributeError:  # The class is native, or frozen.
            return None
        self._wrappers[id(wrapper)] = wrapper, watched
        if code := getattr(inspect.unwrap(function), "__code__", None):
            self._by_code[code] = watched
        return watched

    def _wrap(self, function: Callable[..., Any], watched: _Watched) -> Callable[..., Any]:
        thread = self._thread

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if thread.is_busy or (thread.active and not (watched.target or self._target_classes)):
                return function(*args, **kwargs)
            return self._call(function, watched, args, kwargs, sys._getframe(1))

        async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
            return await self._call(function, watched, args, kwargs, sys._getframe(1))

        chosen = functools.wraps(function)(async_wrapper if inspect.iscoroutinefunction(function) else wrapper)
        for name in ("__defaults__", "__kwdefaults__", "cache_clear", "cache_info", "cache_parameters"):
            with contextlib.suppress(AttributeError):
                setattr(chosen, name, getattr(function, name))
        return chosen

    def _call(
        self, function: Callable[..., Any], watched: _Watched, args: Any, kwargs: dict[str, Any], caller: FrameType
    ) -> Any:
        thread = self._thread
        is_entry = not thread.active and caller.f_code.co_filename not in self._sources
        if not (is_entry or self._target_of(watched, args)) or watched in thread.active:
            return function(*args, **kwargs)
        finish = self._aside(self._begin, watched, args, kwargs)
        thread.active.append(watched)
        try:
            result = function(*args, **kwargs)
        finally:
            thread.active.pop()
        if finish:
            self._aside(finish, result)
        return result

    def _aside(self, action: Callable[..., Any], *args: object) -> Any:
        """Our own work, which runs the project's code at times. It is not recorded, and must not fail the command."""
        was_busy, self._thread.is_busy = self._thread.is_busy, True
        try:
            return action(*args)
        except Exception:
            return None
        finally:
            self._thread.is_busy = was_busy

    def _target_of(self, watched: _Watched, args: Any) -> str:
        if watched.kind == "constructor" and args:
            return watched.target or self._target_classes.get(id(_class_of(args[0])), "")
        return watched.target

    def _begin(self, watched: _Watched, args: Any, kwargs: dict[str, Any]) -> Callable[[Any], None] | None:
        """Logs the call. Returns what is to be done with its result."""
        watched.calls += 1
        if watched.calls % (1 + watched.calls // CALLS_AT_EACH_STRIDE) or not self._is_reached_by_name(watched, args):
            return None
        writer, target = self._writer, self._target_of(watched, args)
        if not self._targets:
            is_class = watched.kind == "constructor"
            place = (_class_of(args[0]).__module__, _class_of(args[0]).__qualname__) if is_class else None
            target = shortest_name(*(place or (watched.module, watched.qualified_name))) or ""
            is_hidden = (is_class and not writer.is_own(_class_of(args[0]))) or any(map(_is_private, target.split(".")))
            target = "" if is_hidden else target
        writer.used_state = False
        try:
            arguments = writer.arguments(args[watched.kind != "function" :], kwargs)
            if watched.kind == "function":
                callee = watched.target or shortest_name(watched.module, watched.qualified_name)
            elif watched.kind == "constructor":
                callee = writer.name_of(_class_of(args[0]))
            else:
                callee = f"{writer.write(args[0])}.{watched.name}"
            call = f"{callee}({arguments})"
            if not callee or len(call) > MAX_CHARACTERS:
                raise Unrecordable(f"larger than {MAX_CHARACTERS:,} characters, or the function has no name to import")
        except Unrecordable as reason:
            self._note(target=target, key=watched.key, problem=f"an argument is {reason}", number=watched.calls)
            return None
        self._note(target=target, key=watched.key, call=call, by_state=writer.used_state)
        if writer.used_state:
            return None
        before = _state(args[0]) if watched.kind == "method" else None

        def finish(result: Any) -> None:
            if watched.kind == "method" and (before is None or before != _state(args[0])):
                step = f"lambda it: it.{watched.name}({arguments})"
                made = str(callee).removesuffix(f".{watched.name}")
                # One flat list of steps, however many there are.
                self._remember(args[0], f"{made[:-1]}, {step})" if _ends_in_steps(made) else f"after({made}, {step})")
            self._remember_parts(args[0] if watched.name == "__init__" else result, call)

        return finish

    def _remember_parts(self, result: object, call: str) -> None:
        """The result, and the objects that a caller can take out of it: `parse('text')[0].children[2]`."""
        pending = [(result, call)]
        for value, expression in itertools.islice(pending, MAX_KNOWN_PARTS):
            if type(value) in (list, tuple):
                items: Any = value
                pending += ((item, f"{expression}[{index}]") for index, item in enumerate(items[:MAX_KNOWN_PARTS]))
            elif self._writer.is_own(type(value)) and id(value) not in self._writer.known:
                self._remember(value, expression)
                pending += ((part, f"{expression}.{name}") for name, part in _public_attributes(value).items())

    def _is_reached_by_name(self, watched: _Watched, args: Any) -> bool:
        """A call through `super()` is not the one that its name would make."""
        if watched.kind == "function":
            return True
        found = inspect.getattr_static(args[0] if watched.kind == "classmethod" else _class_of(args[0]), watched.name)
        return self._wrappers.get(id(getattr(found, "__func__", found)), (None, None))[1] is watched

    def _remember(self, value: object, expression: str) -> None:
        known = self._writer.known
        if self._writer.is_own(type(value)) and id(value) not in self._constants:
            known[id(value)] = value, expression
            if len(known) > MAX_KNOWN_OBJECTS + len(self._constants):
                for key in [key for key in known if key not in self._constants][: MAX_KNOWN_OBJECTS // 2]:
                    del known[key]

    def _note(self, **record: object) -> None:
        line = f"{json.dumps(record)}\n"
        has_room = self._logged_bytes < MAX_LOG_BYTES or "effect" in record
        if record.get("target") != "" and line not in self._logged and has_room:
            self._logged.add(line)
            self._logged_bytes += len(line)
            self._aside(self._append, line.encode())

    def _append(self, line: bytes) -> None:
        # Opened each time, since the command may close what it did not open. Several processes append at once.
        descriptor = _open(self._log, os.O_WRONLY | os.O_APPEND)
        try:
            _write(descriptor, line)
        finally:
            _close(descriptor)


def _class_of(first_argument: Any) -> Any:
    return first_argument if issubclass(type(first_argument), type) else type(first_argument)


def _ends_in_steps(expression: str) -> bool:
    node = ast.parse(expression, mode="eval").body if expression.startswith("after(") else None
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name)


def _is_private(name: str) -> bool:
    return name.startswith("_") and name not in _PUBLIC_DUNDERS


def _public_attributes(value: object) -> dict[str, object]:
    """Those that are stored, and may hold an object."""
    slots = (each for base in type(value).__mro__ for each in vars(base).values() if type(each) is MemberDescriptorType)
    stored = {each.__name__: getattr(value, each.__name__, None) for each in slots} | getattr(value, "__dict__", {})
    return {name: part for name, part in stored.items() if name[0] != "_" and not isinstance(part, str | int | None)}


def _state(value: object) -> bytes | None:
    with contextlib.suppress(Exception):
        return pickle.dumps(value)
    return None


def start() -> None:
    if path := os.environ.get(PLAN_VARIABLE):
        with open(path, "rb") as file:
            recorder = Recorder(json.load(file))
        sys.meta_path.insert(0, recorder)
        sys.addaudithook(recorder.hear)
