"""Tells whose code is running."""

import sys
from types import FrameType


def nearest_file_in(folder: str, function: str = "") -> str:
    """The innermost file of this thread's stack that lies in the folder, or "". It may have to run a given function."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not (frame.f_code.co_filename.startswith(folder) and function in ("", frame.f_code.co_name)):
        frame = frame.f_back
    return frame.f_code.co_filename if frame else ""
