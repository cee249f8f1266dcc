"""Runs an executor's or a proposer's command, within limits of time and output."""

import secrets
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from ..processes import kill_tagged, kill_tree, tagged_environment

KEPT_OUTPUT = 1 << 20
_POLL_SECONDS = 0.1


class Ending(NamedTuple):
    # None if it had to be ended.
    status: int | None
    stdout: bytes
    stderr: bytes


def run_shell(
    command: str,
    folder: Path,
    environment: dict[str, str],
    stdin: Path,
    timeout: float,
    cancelled: Callable[[], bool],
) -> Ending:
    tag, deadline = secrets.token_hex(8), time.monotonic() + timeout
    with stdin.open("rb") as brief:
        process = subprocess.Popen(
            command,
            shell=True,
            bufsize=0,
            cwd=folder,
            env=tagged_environment(tag, environment),
            stdin=brief,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Ctrl-C must reach us alone, or the command's death would be taken for a crash.
            start_new_session=True,
        )
    tails = bytearray(), bytearray()
    readers = [
        threading.Thread(target=_keep_tail, args=pair, daemon=True)
        for pair in zip((process.stdout, process.stderr), tails, strict=True)
    ]
    status = None
    try:
        for reader in readers:
            reader.start()
        while status is None and time.monotonic() < deadline and not cancelled():
            try:
                status = process.wait(_POLL_SECONDS)
            except subprocess.TimeoutExpired:
                continue
    finally:
        if status is None:
            kill_tree(process.pid)
        kill_tagged(tag)
        process.wait()
    for reader in readers:
        reader.join(timeout=1)
    return Ending(status, bytes(tails[0]), bytes(tails[1]))


def _keep_tail(pipe: IO[bytes], tail: bytearray) -> None:
    with pipe:
        while chunk := pipe.read(1 << 16):
            tail += chunk
            del tail[:-KEPT_OUTPUT]
