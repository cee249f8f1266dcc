"""Gives a subcommand the `pytest_arbor_*` hooks of the project's conftest files and plugins."""

import contextlib
import io
import os
import sys
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import TextIO

import pluggy
import pytest

from .. import hookspecs
from ..errors import UsageError
from ..workspace.project import Project


def with_hooks[T](project: Project, action: Callable[[pluggy.HookRelay, TextIO], T]) -> T:
    """Call `action` inside a configured pytest that collects nothing.

    It gets the hooks and the real standard output. Whatever else is printed goes to standard error.
    """
    complaints = io.StringIO()
    with _private_stdout() as stdout:
        takeover = _Takeover(lambda hooks: action(hooks, stdout))
        # pytest finds its settings and `testpaths` from the current folder.
        os.chdir(project.root)
        try:
            with contextlib.redirect_stderr(complaints):
                # `filterwarnings = error` is meant for the project's tests, not for us.
                code = pytest.main(["--capture=no", "--assert=plain", "-Wignore"], plugins=[takeover])
        finally:
            os.chdir(takeover.folder)
    if takeover.outcome.done():
        return takeover.outcome.result()
    if code == pytest.ExitCode.INTERRUPTED:
        raise KeyboardInterrupt
    raise UsageError(f"pytest cannot start in {project.root}:\n{complaints.getvalue().strip()}")


class _Takeover[T]:
    def __init__(self, action: Callable[[pluggy.HookRelay], T]) -> None:
        self.action = action
        self.folder = Path.cwd()
        self.stderr = sys.stderr
        self.outcome: Future[T] = Future()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None]:
        early_config.known_args_namespace.cov_source = []  # pytest-cov starts from this hook
        if not early_config.pluginmanager.has_plugin("arbor"):
            with contextlib.suppress(ValueError):
                early_config.pluginmanager.add_hookspecs(hookspecs)
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        # Any folder that exists, or pytest-benchmark makes one in the project. Nothing is saved.
        config.option.benchmark_storage = str(Path(__file__).parent)

    # After `pytest_configure`, where plugins register more plugins, and before xdist starts its workers.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> Generator[None]:
        os.chdir(self.folder)
        with contextlib.redirect_stderr(self.stderr):
            try:
                self.outcome.set_result(self.action(session.config.hook))
            except BaseException as error:
                self.outcome.set_exception(error)
        raise session.Failed  # The one way out of a session that prints nothing.
        yield


@contextlib.contextmanager
def _private_stdout() -> Iterator[TextIO]:
    sys.stdout.flush()
    with open(os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace") as stdout:
        os.dup2(2, 1)
        try:
            yield stdout
        finally:
            sys.stdout.flush()
            os.dup2(stdout.fileno(), 1)
