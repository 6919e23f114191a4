"""Numbers as people write them: 1234.5, 1.234,5, $1,234.50, (12), 12 %."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from plainfit.table.raw import Mark

_UNIT = r"(?:[%$€£¥₩₹₽¢￦￥원円]|(?:US|R|A|C)\$|USD|EUR|GBP|CHF|JPY|KRW)"
_FORMATTED = re.compile(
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


_PLAIN_FRACTION = re.compile(r"-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})")


def parse_number(text: str, mark: Mark) -> float:
    """The number that a text spells with this decimal mark, or NaN. A unit is dropped."""
    if PLAIN[mark].fullmatch(text):
        return float(text.replace(",", "."))
    if _INFINITY.fullmatch(text):
        return float(text)
    parts = _formatted_parts(text)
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
    if _PLAIN_FRACTION.fullmatch(text):
        return "."
    point, comma = (not math.isnan(parse_number(text, mark)) for mark in (".", ","))
    if point == comma:
        return None
    return "." if point else ","


def is_numeral(text: str) -> bool:
    return not (math.isnan(parse_number(text, ".")) and math.isnan(parse_number(text, ",")))


def sign_of(text: str) -> str:
    """The percent or currency sign of a number, if it has one."""
    parts = _formatted_parts(text)
    return (parts and (parts["before"] or parts["after"])) or ""


def _formatted_parts(text: str) -> re.Match[str] | None:
    if len(text) > _LONGEST:
        return None
    text = text.translate(_ASCII)
    if text.endswith("-") and ("." in text or "," in text):  # As ledgers write it: 18.75-.
        text = f"-{text[:-1]}"
    return _FORMATTED.fullmatch(text)


_SIGN = r"[$¢-¥֏؋৳฿៛₠-₿﷼￠￡￥￦]"
_CURRENCY = (
    rf"(?:[A-Z]{{0,3}}{_SIGN}|[kK]r|zł|Kč|Ft|Rs|Rp|RM|S?Fr|S/|R(?=\s)|lei|TL|AED|ARS|AUD|BRL|CAD|CHF"
    r"|CLP|CNY|COP|CZK|DKK|EGP|HKD|HUF|IDR|ILS|INR|KES|MXN|MYR|NGN|NOK|NZD|PHP|PKR|PLN|RMB|RON|RUB"
    r"|SAR|SEK|SGD|THB|TRY|TWD|UAH|VND|ZAR|EUR|USD|GBP|JPY|KRW)\.?"
)
"""Only money stands before a number. Any other word there makes a name: Room 12, Q3, C1042."""
_WORD = rf"(?:(?:[^\W\d_]|[°‰㎀-㏟]|{_SIGN})(?:[^\W\d_]|[°/.]|{_SIGN}){{0,11}}(?:(?<=m)[23])?|/-)"
_WITH_UNIT = re.compile(
    rf"(?P<open>[-+−(]*)\s*(?:(?P<before>{_CURRENCY})\s*)?"
    r"(?P<number>[-+−(]?\d(?:[\d.,'’\s]*\d)?(?:[,.:][-–]+|\))?|[-–—])"
    rf"(?(before)|\s*(?P<after>{_WORD}))(?P<close>\)?)"
)
_JOINED = re.compile(
    r"[kmcdµ]?[gml]|[kMGT]?(?:B|b|W|Wh|Hz)|[kKMLVshxyCF]|lbs?|oz|mi|ft|in|ms|min|hrs?|yrs?|[mk]ph|cc|hp"
    rf"|px|pcs|{_CURRENCY}|.*[^a-zA-Z].*"
)
"""The units that may follow a number with no space. Other letters make a code: 12A, 4th."""
_NO_CENTS = re.compile(r"(?<=\d)[,.:][-–]+$")
_SHARE = 0.9


def unit_of(text: str) -> str | None:
    """Return the word or sign on a number, with "years" the same as "year"."""
    found = _WITH_UNIT.fullmatch(text) if len(text) < 60 else None
    unit = found and (found["before"] or found["after"])
    if not found or not unit:
        return None
    if found["number"] in "-–—" and not re.fullmatch(_CURRENCY, unit):
        return None
    if found.start("after") == found.end("number") and not _JOINED.fullmatch(unit):
        return None
    return unit.removesuffix("s") if len(unit) > 2 else unit


def is_money(text: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, unit_of(text) or ""))


def shared_unit(texts: Sequence[str]) -> str | None:
    """Return the unit that nearly all of these cells have, if they are not all the same cell."""
    unit_by_text = {text: unit_of(text) for text in set(texts)}
    units = Counter(unit_by_text[text] for text in texts if text != "0")
    for unit, count in units.most_common(1):
        if count >= _SHARE * units.total() and len(unit_by_text) > 1:
            return unit
    return None


def plainer(text: str, unit: str | None) -> str:
    """Return a number as `parse_number` knows it: $(5) as ($5), $- as $0, and 5,- kr as 5."""
    if text[-1:].isdigit() and text[0].isdigit() and not unit:
        return text
    if unit == MAGNITUDES and len(text) < 60 and (scaled := _SCALED.fullmatch(text)):
        return f"{scaled['number']}e{_POWERS[scaled['power']]}{scaled['rest']}"
    found = _WITH_UNIT.fullmatch(text) if len(text) < 60 else None
    if not found or not (own := unit_of(text)):
        return _NO_CENTS.sub("", text)
    number = "0" if found["number"] in "-–—" else _NO_CENTS.sub("", found["number"])
    kept = "" if own == unit else found["before"] or found["after"]
    return f"{found['open']}{number.removesuffix(')')} {kept}".rstrip() + ")" * (")" in text)


MAGNITUDES = "K, M or B"
"""Stands for the unit of a column in which 400K is 400,000."""
_POWERS = {"K": 3, "k": 3, "M": 6, "m": 6, "MM": 6, "mn": 6, "B": 9, "b": 9, "bn": 9, "T": 12}
_SCALED = re.compile(
    rf"(?P<number>[-+−(]*(?P<before>{_UNIT})? ?[-+−]?\d(?:[\d.,]*\d)?) ?"
    rf"(?P<power>{'|'.join(_POWERS)})(?P<rest> ?(?P<after>{_UNIT})?\)?)"
)


def has_magnitudes(sample: Sequence[str], texts: Sequence[str]) -> bool:
    """Return whether K, M or B after a number multiplies it, as in $400K and $3.5M.

    One letter on every cell is a unit, or 6M six months, and 12B or 5m alone is no such number.
    """
    numeric = (n for t, n in Counter(sample).items() if _SCALED.fullmatch(t) or is_numeral(t))
    if sum(numeric) <= _SHARE * len(sample):
        return False
    found = [match for text in texts if len(text) < 60 and (match := _SCALED.fullmatch(text))]
    if any(match["before"] or match["after"] for match in found):
        return True
    letters = {match["power"] for match in found}
    if len(letters) == 1:
        return letters <= {"K", "k", "M"} and any(is_numeral(t) and t != "0" for t in sample)
    return bool(letters & {"K", "k", "M"}) and "m" not in letters
