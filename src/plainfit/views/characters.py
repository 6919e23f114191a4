"""Users' text on a screen of fixed-width cells."""

import re
from collections.abc import Iterator
from unicodedata import category, east_asian_width

# Control codes, line separators, overrides of the writing direction, and what is no character.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# A line never ends between a flag and its value, or between a name and its count.
_WORD = re.compile(r" *(?:\(?--[a-z-]+ )?[^ ]+(?:(?<=:) [\d,.]{1,12}(?![^ )]))?[^ ]*")
# A name too long for a line is broken where its parts are joined.
_AFTER_JOINTS = re.compile(r"(?<=[^ ][-_=/])(?=[^\W_])")


def safe(text: str, keep: str = "") -> str:
    r"""The text with whatever a terminal would act on spelt out, such as \n and \x1b."""
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def width(text: str) -> int:
    """The cells that it takes: two for a Korean syllable, none for a combining accent."""
    return len(text) if text.isascii() else sum(map(_cells, text))


def pad(text: str, cells: int, align: str = "<") -> str:
    space = " " * (cells - width(text))
    return text + space if align == "<" else space + text


def wrap(text: str, cells: int, hang: int = 0) -> list[str]:
    """Lines of at most `cells`, less `hang` after the first, broken at spaces if there are any."""
    if width(text) <= cells:
        return [text]
    lines = [""]
    for word in _words(text, cells - hang):
        if width(lines[-1] + word) <= cells - hang * (len(lines) > 1):
            lines[-1] += word
        else:
            lines.extend(_pieces(word.lstrip(" "), cells - hang))
    return [line for line in lines if line] or [""]


def _words(text: str, cells: int) -> Iterator[str]:
    for phrase in _WORD.findall(text):
        for word in [phrase] if width(phrase) <= cells else re.findall(" *[^ ]+", phrase):
            yield from [word] if width(word.lstrip(" ")) <= cells else _AFTER_JOINTS.split(word)


def _pieces(word: str, cells: int) -> Iterator[str]:
    start = used = 0
    for index, character in enumerate(word):
        used += _cells(character)
        if used > cells:
            yield word[start:index]
            start, used = index, _cells(character)
    yield word[start:]


def _cells(character: str) -> int:
    joins_syllable = "\u1160" <= character <= "\u11ff"
    if joins_syllable or category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if east_asian_width(character) in "WF" else 1
