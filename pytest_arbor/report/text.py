"""Makes anyone's text safe to show, and short enough."""

import itertools
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable

from rich.cells import cell_len, set_cell_size

CUT = "..."

# Controls, marks that reorder or break a line, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# CI runners obey `::command` at the start of a line of the log, and `##[command]` anywhere in it.
_CI_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##(?:vso)?)(?=\[)", re.MULTILINE)
# A word of an id, with the punctuation after it.
_WORD = re.compile(r"(?=.)([^\W_]*)[\W_]*")


def printable(text: str) -> str:
    """Keeps tabs and line ends, and spells out any other control character, as in `\\x1b`."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return text if text.isprintable() else " ".join(printable(text).split())


def without_ci_commands(text: str) -> str:
    if "::" not in text and "##" not in text:
        return text
    return _CI_COMMAND.sub(lambda found: found[0] + "\\", text)


def width_of(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def clip(text: str, width: int) -> str:
    """Cuts the end off a line that is wider than `width` cells."""
    text = text[: 4 * width + 1]  # bounds what takes no room, such as a flood of accents
    return text if width_of(text) <= width else _head(text, width - len(CUT)).rstrip() + CUT


def clip_middle(text: str, width: int) -> str:
    if width_of(text) <= width and len(text) <= 4 * width:
        return text
    room = width - len(CUT)
    return _head(text, room // 2) + CUT + _head(text[::-1], room - room // 2)[::-1]


def _head(text: str, width: int) -> str:
    text = text[: max(width, 0)]
    return text if width_of(text) <= width else set_cell_size(text, width)


def excerpt(text: str, lines: int, width: int) -> str:
    """The start and the end of a long output, where its cause usually is."""
    kept = printable(text).expandtabs(4).strip("\n").split("\n")
    if len(kept) > lines + 1:
        head = lines // 3
        kept[head : head - lines] = [f"{CUT} {len(kept) - lines:,} lines left out {CUT}"]
    return "\n".join(clip(line, width) for line in kept)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short_names(ids: Iterable[str], width: int, spell: Callable[[str], str] = one_line) -> dict[str, str]:
    """For each test id a name of at most `width` cells that no other id has."""
    full = {test_id: spell(test_id) for test_id in ids}
    names = dict(full)
    if any(width_of(name) > width for name in names.values()):
        names = {test_id: name.split("::", 1)[-1] for test_id, name in full.items()}
        for group in _clashes(names):
            names.update({test_id: full[test_id] for test_id in group})
    short = _without_common_words(names, width)
    for group in _clashes(short):
        columns = zip(*(names[test_id] for test_id in group), strict=False)
        shared = sum(1 for _ in itertools.takewhile(lambda letters: len(set(letters)) == 1, columns))
        for test_id in group:
            start = _head(names[test_id], width // 3)
            if shared > len(start) + 4:
                short[test_id] = clip(start + CUT + names[test_id][shared - 4 :], width)
    for group in _clashes(short):
        for test_id in group:
            mark = f"~{zlib.crc32(ascii(test_id).encode()):08x}"
            short[test_id] = clip_middle(names[test_id], width - len(mark)) + mark
    return short


def _without_common_words(names: dict[str, str], width: int) -> dict[str, str]:
    """A name that is too wide keeps the words that tell it from the others, and then its rarest."""
    words = {test_id: list(_WORD.finditer(name)) for test_id, name in names.items()}
    # For each word, a bit for each name that holds it.
    holders: dict[str, int] = defaultdict(int)
    for number, own in enumerate(words.values()):
        for word in {each[1] for each in own}:
            holders[word] |= 1 << number

    def shorten(name: str, own: list[re.Match[str]]) -> str:
        def spelt(kept: set[int]) -> str:
            runs = itertools.groupby(range(len(own)), kept.__contains__)
            return "".join("".join(own[i][0] for i in run) if is_kept else CUT for is_kept, run in runs)

        order = sorted(range(len(own)), key=lambda i: (holders[own[i][1]].bit_count(), min(i, len(own) - 1 - i)))
        kept, alike = set(), (1 << len(names)) - 1
        for index in order:
            if alike & ~holders[own[index][1]]:
                kept.add(index)
                alike &= holders[own[index][1]]
        if width_of(spelt(kept)) > width:
            return name
        for index in order:
            if width_of(spelt(kept | {index})) > width:
                break
            kept.add(index)
        return spelt(kept) if kept else name

    return {
        test_id: clip_middle(shorten(name, words[test_id]) if width_of(name) > width else name, width)
        for test_id, name in names.items()
    }


def _clashes(names: dict[str, str]) -> list[list[str]]:
    owners = defaultdict(list)
    for test_id, name in names.items():
        owners[name].append(test_id)
    return [group for group in owners.values() if len(group) > 1]
