"""SVG elements, and the size of text in them.

A picture has no style sheet and no ids, so any number of them can share a page or a notebook.
"""

import unicodedata
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from plainfit.render.characters import safe
from plainfit.render.pictures.palette import FONTS, INK, PAPER

NAMESPACE = "http://www.w3.org/2000/svg"
FONT_FAMILY = ", ".join([*(f"'{font}'" for font in FONTS), "sans-serif"])
SIZE = 13.0
SMALL = 11.5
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


def wrapped(words: str, width: float, most: int = 3) -> list[str]:
    """Lines no wider than `width`, broken at spaces where possible. Past `most`, an ellipsis."""
    rest, lines = safe(words), list[str]()
    while rest and len(lines) < most:
        end, used = 1, _character_width(rest[0]) * SIZE
        while end < len(rest) and (used := used + _character_width(rest[end]) * SIZE) <= width:
            end += 1
        if end < len(rest):
            end = max(rest.rfind(sign, 1, end + (sign == " ")) for sign in " _/") + 1 or end
        lines.append(rest[:end].rstrip())
        rest = rest[end:].lstrip()
    if rest:
        lines[-1] += "…"
    return lines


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
    for place, line in enumerate(lines):
        if line:
            add(parent, "text", x=x, y=first + place * LINE, **attributes).text = safe(line)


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
            "style": _AS_WIDE_AS_FONTS,
        },
    )
    SubElement(root, "rect", size, fill=PAPER)
    root.append(drawing)
    return tostring(root, encoding="unicode")
