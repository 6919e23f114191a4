"""A picture as the bytes of an SVG, PNG or PDF file."""

import unicodedata
from typing import Literal, TypeAlias
from xml.etree.ElementTree import fromstring, tostring

from plainfit.views.pictures.svg import NAMESPACE

PictureFormat: TypeAlias = Literal["svg", "png", "pdf"]

_SCALE = 2.0
_MOST_PIXELS = 50_000_000
_KOREAN = ("Noto Sans CJK KR", "Noto Sans KR", "Apple SD Gothic Neo", "Malgun Gothic")
_OTHER_WIDE = ("Noto Sans CJK JP", "Hiragino Sans", "PingFang SC", "Yu Gothic", "Microsoft YaHei")


def converted(svg: str, to: PictureFormat) -> bytes:
    """Return the file. A PNG has two pixels to each of the SVG's, and a PDF's text stays text."""
    if to == "svg":
        return svg.encode()
    import vl_convert

    root = fromstring(svg)
    for text in root.iter(f"{{{NAMESPACE}}}text"):
        if fonts := _fonts_for(text.text or ""):
            named = ", ".join(f"'{font}'" for font in fonts)
            text.set("style", f"{text.get('style', '')}; font-family: {named}, sans-serif")
    drawing = tostring(root, encoding="unicode")
    if to == "pdf":
        return vl_convert.svg_to_pdf(drawing)
    area = float(root.attrib["width"]) * float(root.attrib["height"])
    return vl_convert.svg_to_png(drawing, scale=min(_SCALE, (_MOST_PIXELS / area) ** 0.5))


def _fonts_for(words: str) -> tuple[str, ...]:
    """Return sans-serif fonts for East Asian text, as the renderer falls back on any at all."""
    if any(unicodedata.name(character, "").startswith("HANGUL") for character in words):
        return _KOREAN
    return _OTHER_WIDE * any(unicodedata.east_asian_width(each) in "WF" for each in words)
