"""Ending every process that a run started, also those that detached or lost their parent.

Run as a script, this is the janitor: it waits for its controller to die, then does the same.
"""

import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

lazy import psutil

# Every process of a run inherits this variable. Runs nest, so it holds a list of tags.
TAGS_VARIABLE = "PYTEST_ARBOR_RUN"
# SIGKILL and SIGTERM, which come from a person or from the system, and say nothing about the code.
KILLED_FROM_OUTSIDE = (9, 15)


def tagged_environment(tag: str, environment: dict[str, str] | None = None) -> dict[str, str]:
    tagged = dict(os.environ if environment is None else environment)
    tagged[TAGS_VARIABLE] = f"{tagged.get(TAGS_VARIABLE, '')} {tag}".strip()
    return tagged


def kill_tree(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        leader = psutil.Process(pid)
        for process in (*leader.children(recursive=True), leader):
            with contextlib.suppress(psutil.Error):
                process.kill()


def kill_tagged(tag: str) -> None:
    # A process may fork while it is being killed, so look until none is left.
    for _ in range(20):
        found = False
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                if tag in psutil.Process(pid).environ().get(TAGS_VARIABLE, "").split():
                    found = True
                    kill_tree(pid)
        if not found:
            return


@contextlib.contextmanager
def janitor(tag: str, folder: Path) -> Iterator[None]:
    """End the processes that carry `tag` after the block. If we are killed, remove `folder` too."""
    watcher = subprocess.Popen(
        # The path of this file must not lead `sys.path`: its neighbours would hide other modules.
        [sys.executable, "-c", f"__file__ = {__file__!r}; exec(open(__file__).read())", tag, str(folder)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=Path(sys.executable).parent,
        start_new_session=True,
    )
    try:
        yield
    finally:
        kill_tagged(tag)
        watcher.kill()
        watcher.communicate()


if __name__ == "__main__":
    sys.stdin.buffer.read()
    kill_tagged(sys.argv[1])
    shutil.rmtree(sys.argv[2], ignore_errors=True)
