"""From a new process to a pytest session that imports one side's code."""

import contextlib
import faulthandler
import gc
import importlib
import json
import os
import random
import socket
import sys
import traceback
from typing import NoReturn

from . import import_log, imports, messages, usage
from .channel import Channel, leave

_SET_CHILD_SUBREAPER = 36
_ballast: list[object] = []


def main(control_fd: str = "") -> None:
    if control_fd:
        _serve_forks(socket.socket(fileno=int(control_fd)))
    else:
        _work(os.dup(0), os.dup(1))


def _serve_forks(control: socket.socket) -> None:
    """Import what all workers need, once. Then fork one for each request, or report how one ended."""
    gc.disable()
    plan = json.loads(sys.stdin.buffer.read())
    _warm_up(plan["checkout"], set(plan["project_names"]))
    # Collections then leave the shared pages alone, and cost the same on both sides.
    gc.freeze()
    gc.enable()
    while True:
        request, fds, _, _ = socket.recv_fds(control, 32, 2)
        if not request:
            leave(0)
        if not fds:
            answer = os.waitstatus_to_exitcode(os.waitpid(int(request), 0)[1])
        elif (answer := os.fork()) == 0:
            control.close()
            _work(*fds)
        for fd in fds:
            os.close(fd)
        control.send(str(answer).encode())


def _warm_up(checkout: str, project_names: set[str]) -> None:
    with imports.ProjectBarrier(checkout, project_names) as barrier:
        if not barrier.try_import(f"{__package__}.session"):
            return  # pytest itself needs the project, so each worker must import both
        from importlib.metadata import entry_points

        plugins = [] if os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD") else entry_points(group="pytest11")
        from .benchmark_adapter import default_plugins

        for name in (
            *default_plugins(),
            "pytest_benchmark.plugin",
            *(plugin.module for plugin in plugins if plugin.name != "arbor"),
            "memray",
        ):
            barrier.try_import(name)


def _work(read_fd: int, write_fd: int) -> NoReturn:
    try:
        channel = Channel(read_fd, write_fd)
        _leave_the_group()
        job = channel.receive()
        assert isinstance(job, messages.Job)
        if job.core is not None:
            usage.pin({job.core})
        _redirect_streams(job.log)
        os.chdir(job.folder)
        os.environ.update(job.environment)
        if "tempfile" in sys.modules:
            sys.modules["tempfile"].tempdir = None  # type: ignore[attr-defined]
        imports.redirect(job.checkout, job.top, job.import_roots, job.built)
        import_log.start(job.top, job.paths or ())
        if job.mode == "measure":
            _shuffle_heap()
        importlib.import_module(f"{__package__}.session").run(job, channel)
        leave(0)
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    leave(1)


def _leave_the_group() -> None:
    """Lead a process group, which can be paused whole, and adopt descendants that lose their parent."""
    if sys.platform != "win32":
        os.setsid()
    if sys.platform == "linux":
        with contextlib.suppress(ImportError):
            import ctypes

            ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _redirect_streams(log: str) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    errors = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for source, target in ((null, 0), (null, 1), (errors, 2)):
        os.dup2(source, target)
    os.close(null)
    os.close(errors)
    faulthandler.enable()


def _shuffle_heap() -> None:
    """Give this process a heap layout of its own.

    Forks of one parent would put the project's objects at the same addresses every time, and a lucky or
    unlucky layout would then read as a steady difference between the sides.
    """
    chance = random.Random()
    sizes = [size for size in range(16, 512, 16) for _ in range(chance.randrange(16384 // size))]
    sizes += [chance.randrange(512, 16384) for _ in range(chance.randrange(64))]
    blocks = [bytes(max(size - 33, 2)) for size in sizes]
    _ballast.append([block for block in blocks if chance.random() < 0.7])
    # Small objects come from free lists and size classes of their own.
    _ballast.append([(chance.random(), [], {}, object(), number + 1000) for number in range(chance.randrange(256))])
