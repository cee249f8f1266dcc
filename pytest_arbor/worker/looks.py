"""Trips a changed file's wire when Python code looks at the file without reading it.

A read changes the file's time of last access by itself. Asking for its size or listing its folder does not.
"""

import contextlib
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from .frames import nearest_file_in

_STAT = os.stat


def trip_on_looks(top: str, files: Sequence[str], is_collecting: Callable[[], bool]) -> None:
    """It can't be undone. Files are known by their inodes, so that it does not matter how a path is spelt."""
    top = os.path.join(top, "")
    by_file: dict[int, list[str]] = {_STAT(file).st_ino: [file] for file in files}
    by_folder = defaultdict(list)
    for file in files:
        by_folder[_STAT(os.path.dirname(file)).st_ino].append(file)

    def is_pytest_looking() -> bool:
        """It looks at many files while it collects."""
        on_main_thread = threading.get_ident() == threading.main_thread().ident
        return is_collecting() and on_main_thread and not nearest_file_in(top)

    def trip(seen: Sequence[str]) -> None:
        for file in seen if seen and not is_pytest_looking() else ():
            os.utime(file, ns=(1, _STAT(file).st_mtime_ns))

    def watched(function: Callable[..., os.stat_result]) -> Callable[..., os.stat_result]:
        def stat(*args: Any, **kwargs: Any) -> os.stat_result:
            found = function(*args, **kwargs)
            trip(by_file.get(found.st_ino, ()))
            return found

        return stat

    def hear(event: str, details: tuple[Any, ...]) -> None:
        if event not in ("open", "os.listdir", "os.scandir"):
            return
        with contextlib.suppress(OSError, ValueError):
            inode = _STAT(os.curdir if details[0] is None else details[0]).st_ino
            if event == "open":
                trip(by_file.get(inode, ()))
            # The importer lists whole folders, but then asks only for the module that it wants.
            elif sys._getframe(1).f_code.co_name != "_fill_cache":
                trip(by_folder.get(inode, ()))

    for name in ("stat", "lstat"):
        # The importer calls the module behind `os`.
        for module in (os, sys.modules[os.name]):
            setattr(module, name, watched(getattr(module, name)))
    sys.addaudithook(hear)
