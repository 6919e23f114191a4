"""Numbers as people write them: 1234.5, 1.234,5, $1,234.50, (12), 12 %."""

import math
import re

from plainfit.table.raw import Mark

_UNIT = r"(?:[%$€£¥₩₹₽¢￦￥원円]|(?:US|R|A|C)\$|USD|EUR|GBP|CHF|JPY|KRW)"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?)\s*(?P<before>{_UNIT})?\s*"
    r"(?P<digits>[-+]?[0-9.,](?:[0-9.,'’\s]*[0-9.,])?(?:[eE][-+]?[0-9]+)?)"
    rf"\s*(?P<after>{_UNIT})?(?(open)\))"
)
_INFINITY = re.compile(r"[-+]?inf(?:inity)?", re.IGNORECASE)
_LONGEST = 400
_ASCII = str.maketrans("−–－＋．，％＄０１２３４５６７８９", "---+.,%$0123456789")


def _digits(mark: str, group: str) -> re.Pattern[str]:
    grouped = (
        rf"[1-9][0-9]{{0,2}}(?:[{group}'’\s][0-9]{{3}})+"
        rf"|[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"  # As in India: 12,34,567.
    )
    return re.compile(
        rf"[-+]?(?:(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    )


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}
_GROUPING = {".": re.compile(r"[,'’\s]"), ",": re.compile(r"[.'’\s]")}
PLAIN = {
    mark: re.compile(rf"[-+]?(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?")
    for mark in ".,"
}
"""A number with no grouping and no unit, for each decimal mark."""


def parse_number(text: str, mark: Mark) -> float:
    """The number that a text spells with this decimal mark, or NaN. A unit is dropped."""
    if PLAIN[mark].fullmatch(text):
        return float(text.replace(",", "."))
    if _INFINITY.fullmatch(text):
        return float(text)
    parts = _dressed(text)
    if not parts or not _DIGITS[mark].fullmatch(parts["digits"]):
        return math.nan
    if parts["sign"] and parts["digits"][0] in "+-":
        return math.nan
    number = float(_GROUPING[mark].sub("", parts["digits"]).replace(",", "."))
    return -number if parts["open"] or parts["sign"] == "-" else number


def settled_mark(text: str) -> Mark | None:
    """The decimal mark, if the text is a number with only one of the two."""
    if "." not in text and "," not in text:
        return None
    point, comma = (not math.isnan(parse_number(text, mark)) for mark in (".", ","))
    if point == comma:
        return None
    return "." if point else ","


def is_numeral(text: str) -> bool:
    return not (math.isnan(parse_number(text, ".")) and math.isnan(parse_number(text, ",")))


def unit_of(text: str) -> str:
    """The percent or currency sign of a number, if it has one."""
    parts = _dressed(text)
    return (parts and (parts["before"] or parts["after"])) or ""


def _dressed(text: str) -> re.Match[str] | None:
    if len(text) > _LONGEST:
        return None
    text = text.translate(_ASCII)
    if text.endswith("-") and ("." in text or "," in text):  # As ledgers write it: 18.75-.
        text = f"-{text[:-1]}"
    return _DRESSED.fullmatch(text)
