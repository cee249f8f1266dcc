"""Limits on the text that people and executors put into the tree."""

from ..errors import UsageError

MAX_TEXT = 20_000


def checked_text(text: str, name: str) -> str:
    if not text.strip():
        raise UsageError(f"{name} is empty.")
    if len(text) > MAX_TEXT:
        raise UsageError(f"{name} has {len(text):,} characters, more than the limit of {MAX_TEXT:,}.")
    return text
