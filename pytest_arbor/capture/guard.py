"""Keeps the rest of this process from writing, deleting, spawning and networking. It can't be undone.

An audit hook stops Python code, and says what it tried. Native code makes no audit events, so the kernel is asked too.
"""

import contextlib
import ctypes
import os
import stat
import struct
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import psutil

from .effects import SPAWNS, WRITES, effect_of

# A varied size must not take the machine's memory.
MEMORY_BYTES = 1 << 30
# These raise no audit event. multiprocessing starts its children with the last.
_UNAUDITED = (("os", "mkfifo", WRITES), ("os", "mknod", WRITES), ("_posixsubprocess", "fork_exec", SPAWNS))
# From linux/landlock.h and linux/prctl.h.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF, _NO_NEW_PRIVILEGES = 444, 445, 446, 38
_WRITE_FILE, _READ_FILE_OR_FOLDER, _TCP, _SIGNALS_AND_ABSTRACT_SOCKETS = 0b10, 0b1100, 0b11, 0b11


class Blocked(BaseException):
    """Not an Exception, which the code might catch and then try another way."""


class Guard:
    def __init__(self) -> None:
        # Since `reset`: what was blocked, and the paths that were read, looked for or listed.
        self.effects: list[str] = []
        self.paths: list[str] = []
        self.listed: list[str] = []
        _restrict_by_kernel()
        for module, name, effect in _UNAUDITED:
            with contextlib.suppress(ImportError):
                setattr(__import__(module), name, lambda *_, effect=effect, **__: self._block(effect))
        for name in ("stat", "lstat", "access"):
            setattr(os, name, self._noting_path(getattr(os, name)))
        sys.addaudithook(self._hear)

    def reset(self) -> None:
        self.effects, self.paths, self.listed = [], [], []

    def _hear(self, event: str, args: tuple[Any, ...]) -> None:
        if effect := effect_of(event, args):
            self._block(effect)
        if event in ("open", "os.listdir", "os.scandir"):
            _note(self.paths if event == "open" else self.listed, args[0] or os.curdir)

    def _block(self, effect: str) -> NoReturn:
        self.effects.append(effect)
        raise Blocked(effect)

    def _noting_path(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def noting(path: Any, *args: Any, **kwargs: Any) -> Any:
            _note(self.paths, path)
            return function(path, *args, **kwargs)

        return noting


def _note(paths: list[str], path: object) -> None:
    is_import = sys._getframe(2).f_code.co_filename.startswith(("<frozen importlib", "<frozen zipimport"))
    if isinstance(path, str | bytes | os.PathLike) and not is_import:
        paths.append(os.fsdecode(path))


def disconnect(keep: set[int]) -> None:
    """Whatever an import has opened for writing, such as a log or a connection, now leads nowhere."""
    if sys.platform == "win32":
        return
    import fcntl

    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in set(map(int, os.listdir("/dev/fd"))) - keep - {nowhere}:
        with contextlib.suppress(OSError):
            is_writable = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_WRONLY | os.O_RDWR)
            if is_writable and stat.S_IFMT(os.fstat(descriptor).st_mode):  # An epoll or an eventfd has no type.
                os.dup2(nowhere, descriptor)


def _restrict_by_kernel() -> None:
    if sys.platform == "win32":
        return
    import resource

    memory = psutil.Process().memory_info().vms + MEMORY_BYTES
    for limit, value in ((resource.RLIMIT_FSIZE, 0), (resource.RLIMIT_CORE, 0), (resource.RLIMIT_DATA, memory)):
        with contextlib.suppress(ValueError, OSError):  # It is lower already.
            resource.setrlimit(limit, (value, value))
    if sys.platform == "linux" and (version := landlock_version()):
        # Each version knows more rights, and refuses those of later ones.
        rights = (1 << {1: 13, 2: 14}.get(version, 15)) - 1 - _READ_FILE_OR_FOLDER
        handled = struct.pack("=QQQ", rights, _TCP * (version >= 4), _SIGNALS_AND_ABSTRACT_SOCKETS * (version >= 6))
        ruleset = _system_call(_CREATE_RULESET, handled, len(handled), 0)
        _system_call(_ADD_RULE, ruleset, 1, struct.pack("=Qi", _WRITE_FILE, os.open(os.devnull, os.O_PATH)), 0)
        ctypes.CDLL(None).prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        _system_call(_RESTRICT_SELF, ruleset, 0)


def landlock_version() -> int:
    """0 where the kernel can't restrict a process that way."""
    with contextlib.suppress(OSError):
        return _system_call(_CREATE_RULESET, 0, 0, 1) if sys.platform == "linux" else 0
    return 0


def _system_call(*args: int | bytes) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in args)
    if (result := int(ctypes.CDLL(None, use_errno=True).syscall(*words))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
