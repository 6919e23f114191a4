"""SVG elements, the size of text in them, and the colours of every picture.

The hues are Okabe and Ito's, which colour-blind readers can tell apart, with Tol's indigo for their
yellow, which is lost on white. No meaning rests on colour alone: whatever is coloured is named.

A picture has no style sheet and no ids, so any number of them can share a page or a notebook.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import takewhile
from xml.etree.ElementTree import Element, SubElement, tostring

from plainfit.views.characters import safe

INK = "#1c2733"
MUTED = "#5b6875"
RULE = "#d5dbe1"
WASH = "#eef1f4"
EDGE = "#c3ccd5"
PAPER = "#ffffff"
BLUE = "#0072b2"
VERMILION = "#d55e00"
HUES = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", MUTED)

FONTS = ("Helvetica Neue", "Helvetica", "Arial", "Liberation Sans")
"""All of much the same widths. The browser finds its own fonts for other scripts."""


def mixed(colour: str, other: str, share: float) -> str:
    """`colour`, with a share of `other` stirred in."""
    channels = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in channels).hex()


def tint(colour: str, strength: float) -> str:
    return mixed(PAPER, colour, strength)


NAMESPACE = "http://www.w3.org/2000/svg"
FONT_FAMILY = ", ".join([*(f"'{font}'" for font in FONTS), "sans-serif"])
SIZE = 13.0
SMALL = 11.5
NOTE_STYLE: dict[str, str | float] = {"font_size": SMALL, "fill": MUTED}
LINE = 16.0
"""From one line of text to the next."""

# No font is at hand when a picture is drawn, so widths (in ems) are upper bounds for FONTS.
_WIDTHS = {
    character: width
    for characters, width in (
        ("ijl'|", 0.24),
        (" ftI.,:;!/\\[]", 0.29),
        ('r()-"`{}*', 0.37),
        ("cksvxyzJ", 0.51),
        ("abdeghnopquL0123456789_?#$", 0.57),
        ("FTZ<>=+~^≤≥−×", 0.62),
        ("ABEKPSVXY&", 0.68),
        ("wCDHNRUGOQ", 0.78),
        ("mM%", 0.89),
    )
    for character in characters
}
_WIDEST = 1.03
_BOLD = 1.1
# A line may end after a space or a joint in a name, or where camelCase starts a new word.
_TERMS = re.compile(r"(?<= )(?=[-+] )")
_SPACES = re.compile(r"(?<= )")
_BREAKS = re.compile(r"(?<= )|(?<=[^\W_][-_/.:])(?=[^\W\d_])|(?<=[a-z]{2})(?=[A-Z][a-z])")
_LONGEST_WORD = 190.0
"""A word up to this wide stays whole, however narrow its lines are."""
# Where a reader has none of FONTS, this scales the stand-in until its digits are as wide as theirs.
_AS_WIDE_AS_FONTS = "font-size-adjust: ch-width 0.556"


def text_width(words: str, size: float = SIZE, *, bold: bool = False) -> float:
    return sum(map(_character_width, safe(words))) * size * (_BOLD if bold else 1)


def widest(lines: Sequence[str], size: float = SIZE, *, bold: bool = False) -> float:
    return max((text_width(line, size, bold=bold) for line in lines), default=0.0)


def _character_width(character: str) -> float:
    if unicodedata.combining(character):
        return 0.0
    if unicodedata.category(character) == "So":  # emoji
        return 1.3
    return _WIDTHS.get(unicodedata.normalize("NFD", character)[0], _WIDEST)


def wrapped(words: str, width: float, most: int = 12, *, is_sum: bool = False) -> list[str]:
    """Return lines of about `width`, broken between words, or if `is_sum` between terms.

    Past `most` lines, the middle is left out.
    """
    lines = [""]
    for piece in _pieces(safe(words), width, (_TERMS,) * is_sum + (_SPACES, _BREAKS)):
        if lines[-1] and text_width(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    lines = [line.strip() for line in lines if line.strip()]
    if len(lines) <= most:
        return lines
    return shortened([words], width) if most == 1 else [*lines[: most - 1], f"…{lines[-1]}"]


def _pieces(words: str, width: float, breaks: Sequence[re.Pattern[str]]) -> Iterator[str]:
    """Yield the words in parts that fit, broken at the first kind of place that will do."""
    if text_width(words.rstrip()) <= (width if breaks else max(width, _LONGEST_WORD)):
        yield words
    elif breaks:
        for part in breaks[0].split(words):
            yield from _pieces(part, width, breaks[1:])
    else:
        yield from words


def shortened(names: Sequence[str], width: float) -> list[str]:
    """Return each name on one line of about `width`, with enough kept to tell them apart."""
    names = [safe(name) for name in names]
    short = {name: _ends(name, width) for name in names}
    for text in set(short.values()):
        alike = [name for name in short if short[name] == text]
        if len(alike) > 1:  # show each from the word in which they first differ
            pairs = zip(min(alike), max(alike), strict=False)
            shared = "".join(a for a, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
            start = len(shared) - min(len(_BREAKS.split(shared)[-1]), 6)
            rests = [name[start:] for name in alike]
            rests = shortened(rests, width) if start else rests
            short.update(zip(alike, (f"{'…' * bool(start)}{rest}" for rest in rests), strict=True))
    return [short[name] for name in names]


def _ends(name: str, width: float) -> str:
    """Return a name, or as much of its two ends as fits."""
    if (whole := text_width(name)) <= width:
        return name
    kept = max(int(len(name) * (width - SIZE) / whole), 3)
    return f"{name[: kept - kept // 3].rstrip()}…{name[-(kept // 3) :].lstrip()}"


def add(parent: Element, tag: str, **attributes: str | float) -> Element:
    """A new last child. An underscore in an attribute's name stands for a hyphen."""
    written = {
        name.replace("_", "-"): safe(value) if isinstance(value, str) else f"{value:.1f}"
        for name, value in attributes.items()
    }
    return SubElement(parent, tag, written)


def write(
    parent: Element, lines: Sequence[str], x: float, middle: float, **attributes: str | float
) -> None:
    """Lines of text that are centred on the height `middle`."""
    first = middle - LINE * (len(lines) - 1) / 2 + 4.5  # a baseline lies below the middle
    for index, line in enumerate(lines):
        if line:
            add(parent, "text", x=x, y=first + index * LINE, **attributes).text = safe(line)


def hint(parent: Element, words: str) -> None:
    """Text that shows under the pointer."""
    add(parent, "title").text = safe(words)


def finished(drawing: Element, width: float, height: float, description: str) -> str:
    """A standalone picture, on white so that it reads in a dark notebook too."""
    size = {"width": f"{width:.0f}", "height": f"{height:.0f}"}
    root = Element(
        "svg",
        {
            "xmlns": NAMESPACE,
            "viewBox": f"0 0 {width:.0f} {height:.0f}",
            **size,
            "role": "img",
            "aria-label": safe(description),
            "font-family": FONT_FAMILY,
            "font-size": f"{SIZE:g}",
            "fill": INK,
            "text-rendering": "geometricPrecision",  # or Firefox widens text as a picture shrinks
            "style": _AS_WIDE_AS_FONTS,
        },
    )
    SubElement(root, "rect", size, fill=PAPER)
    root.append(drawing)
    return tostring(root, encoding="unicode")
