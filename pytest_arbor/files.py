"""Reading within limits, and writing that survives a kill or a full disk."""

import os
import shutil
from pathlib import Path

from .errors import UsageError

MEBIBYTE = 1 << 20


def read_limited(path: Path, limit_mib: int) -> bytes:
    try:
        if path.stat().st_size > limit_mib * MEBIBYTE:
            raise UsageError(f"{path} is larger than the limit of {limit_mib} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file whole or not at all. Writers of one path must take turns."""
    if path.exists() and not path.is_file():  # /dev/stdout or a pipe, which must not be replaced
        path.write_bytes(content)
        return
    target = path.resolve()
    # A fixed name, so that the next write reclaims what a killed one left.
    draft = target.with_name(f".{target.name}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. The file is as it was.") from None
    finally:
        if draft.exists():
            draft.unlink()
