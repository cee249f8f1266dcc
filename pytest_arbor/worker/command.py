"""A whole command as a benchmark's call."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from typing import IO

import pytest

from . import command_log
from .target import Target

Word = str | os.PathLike[str]

_SHELLS = ("sh", "bash", "dash", "zsh")
# A child's peak starts at the size of its parent, so a small process starts the command and prints its peak.
_WEIGH = """
import os, sys
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(child, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""
_MAX_ERRORS = 2000


class Command:
    def __init__(
        self,
        words: Sequence[Word],
        *,
        input: str | bytes = b"",
        cwd: Word = os.curdir,
        env: Mapping[str, str] | None = None,
        status: int = 0,
    ) -> None:
        self._words = [os.fspath(each) for each in words]
        self._input = input.encode() if isinstance(input, str) else input
        self._folder, self._status = os.path.abspath(cwd), status
        own = env or {}
        # The side's code comes first whatever the test adds, and so do the scripts of an inactive environment.
        scripts = sysconfig.get_path("scripts"), os.path.dirname(sys.executable)
        self._environment = {
            **os.environ,
            **own,
            "PYTHONPATH": _joined(os.environ.get("PYTHONPATH"), own.get("PYTHONPATH")),
            "PATH": own.get("PATH") or _joined(*scripts, os.environ.get("PATH")),
        }
        self._arguments = [*self._find_program(), *self._words[1:]]

    def target(self, runs: set[command_log.Run] | None, root: Word) -> Target:
        """Calls whose output is wanted add to `runs` what they loaded. The timed ones run undisturbed."""

        def output_lines(*_: str) -> list[str]:
            with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile() as log:
                self._run(output, {} if runs is None else command_log.variables(self._environment, log.name))
                if runs is not None:
                    runs.add((self._shown(), self._program(), content := log.read()))
                    _announce_files(content, os.path.join(root, ""))
                output.seek(0)
                return output.read().decode(errors="surrogateescape").split("\n")

        def discarding(*_: str) -> list[str]:
            self._run(subprocess.DEVNULL, {})
            return []

        # The arguments only tell where to look for files that it writes.
        places = (self._folder, *(os.path.join(self._folder, word) for word in self._words[1:]))
        weigh = self._weigh if hasattr(os, "wait4") else None
        # What `output_lines` closes over is no input of the command, so a bare function stands for it.
        return Target(output_lines, places, discarding=discarding, original=lambda: None, weigh=weigh)

    def _find_program(self) -> list[str]:
        name = self._words[0]
        if name in ("python", "python3"):
            return [sys.executable]
        path = os.path.normpath(os.path.join(self._folder, name))
        if name.endswith(".py") and os.path.isfile(path):
            return [sys.executable, path]
        if found := shutil.which(path if os.path.dirname(name) else name, path=self._environment["PATH"]):
            return [os.path.abspath(found)]
        raise FileNotFoundError(
            f"There is no program {name!r} that can be run. Give each word as an argument of its own. "
            "A console script needs the project to be installed."
        )

    def _run(self, output: IO[bytes] | int, variables: Mapping[str, str]) -> None:
        with tempfile.TemporaryFile() as errors, self._start(self._arguments, output, errors, variables) as process:
            self._finish(process)
            self._check(process.returncode, errors)

    def _weigh(self) -> tuple[int, int]:
        """The system knows the peak of the largest process exactly. Only polling finds the sum of several."""
        from .footprint import polling_children  # A plain pytest run needs no psutil.

        arguments = [sys.executable, "-S", "-c", _WEIGH, *self._arguments]
        with tempfile.TemporaryFile() as errors, self._start(arguments, subprocess.PIPE, errors, {}) as process:
            with polling_children(process.pid) as polls:
                report = self._finish(process)
            status, largest = map(int, report.split())
            self._check(status, errors)
        polls.append((1, largest))
        return max(size for _, size in polls), max(processes for processes, _ in polls)

    def _start(
        self, arguments: list[str], output: IO[bytes] | int, errors: IO[bytes], variables: Mapping[str, str]
    ) -> subprocess.Popen[bytes]:
        environment = {**self._environment, **variables}
        return subprocess.Popen(
            arguments, stdin=subprocess.PIPE, stdout=output, stderr=errors, cwd=self._folder, env=environment
        )

    def _finish(self, process: subprocess.Popen[bytes]) -> bytes:
        try:
            return process.communicate(self._input)[0]
        finally:
            process.kill()  # After a time-out or an interrupt.

    def _check(self, status: int, errors: IO[bytes]) -> None:
        if status != self._status:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _MAX_ERRORS))
            text = errors.read().decode(errors="replace").strip()
            last_line = f": {text.splitlines()[-1]}" if text else ""
            pytest.fail(f"`{self._shown()}` exited with status {status}{last_line}\n\n{text}")

    def _shown(self) -> str:
        return shlex.join([os.path.basename(self._words[0]), *self._words[1:]])[:80]

    def _program(self) -> str:
        """The executable, or the script that a shell is given."""
        path = self._arguments[0]
        scripts = (os.path.join(self._folder, word) for word in self._arguments[1:])
        if os.path.basename(path) in _SHELLS:
            path = next(filter(os.path.isfile, scripts), path)
        return os.path.normpath(path)


def _announce_files(log: bytes, root: str) -> None:
    """The observer looks for caches among the files that a call opens. The project's own data is not the test's."""
    for kind, file in command_log.read(log):
        if kind == command_log.WRITTEN or (kind == command_log.READ and not file.startswith(root)):
            sys.audit("open", file, None, 0)


def _joined(*paths: str | None) -> str:
    return os.pathsep.join(filter(None, paths))
