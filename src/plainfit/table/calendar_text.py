"""Dates as people write them: 2024-03-01T14:30Z, 1/3/24 2:30 PM, 1 Mar 2024, 2024년 3월 1일."""

import math
import re
from datetime import datetime
from itertools import filterfalse

import numpy as np

from plainfit.arrays import Floats
from plainfit.table import blanks
from plainfit.table.dates import array_to_days, to_days

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTHS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, 9)
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH_NAME = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?P<seconds>:\d\d(?:[.,]\d+)?)?"
    r"\s?(?P<half>[ap]m)? ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
)
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})(?P<gap>[-/.]) ?(?P<month>\d\d?)(?P=gap) ?(?P<day>\d\d?)\.?",
        r"(?P<first>\d\d?)(?P<gap>[-/.])(?P<second>\d\d?)(?P=gap)(?P<year>\d{4})",
        # With a short year, 1.2.10 and 1-2-10 are more likely a version or a code.
        r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<year>\d\d)",
        r"(?P<first>\d\d)(?P<gap>[-.])(?P<second>\d\d)(?P=gap)(?P<year>\d\d)",
        rf"{_WEEKDAY}{_DAY}\.?[- /]?{_MONTH_NAME},?[- /]?{_YEAR}",
        rf"{_WEEKDAY}{_MONTH_NAME} {_DAY},? {_YEAR}",
        r"(?P<year>\d{4})[년年] ?(?P<month>\d\d?)[월月](?: ?(?P<day>\d\d?)[일日])?",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
        rf"{_MONTH_NAME}[- ](?P<year>\d{{4}})",
    )
]
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?Z?)?", re.ASCII)
_DIGIT = re.compile(r"\d")


def iso_days(texts: list[str]) -> Floats | None:
    """The days of a whole column at once, if all that is not blank is written in ISO 8601."""
    others = set(filterfalse(_ISO.fullmatch, texts))
    if not all(map(blanks.among_numbers, others)):
        return None
    moments = ["NaT" if text in others else text.removesuffix("Z") for text in texts]
    try:
        return array_to_days(np.array(moments, "datetime64[us]"))
    except ValueError:
        return None


def parse_date(text: str, day_first: bool) -> float:
    """The days that a text spells, or NaN."""
    if len(text) > 60 or not _DIGIT.search(text):
        return math.nan
    for form in _FORMS:
        if match := form.fullmatch(text):
            try:
                return to_days(datetime.fromisoformat(_iso(match.groupdict(), day_first)))
            except (ValueError, KeyError):
                return math.nan
    return math.nan


def settled_order(text: str) -> bool | None:
    """Whether the day comes first, if the text is a date in only one of the two orders."""
    day_first, month_first = (not math.isnan(parse_date(text, order)) for order in (True, False))
    return None if day_first == month_first else day_first


def is_date(text: str) -> bool:
    return not (math.isnan(parse_date(text, True)) and math.isnan(parse_date(text, False)))


def _iso(parts: dict[str, str], day_first: bool) -> str:
    if "first" in parts:
        day, month = (parts["first"], parts["second"])[:: 1 if day_first else -1]
    else:
        day, month = parts.get("day") or "1", parts["month"]
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # As POSIX has it.
    number = int(month) if month.isdigit() else _MONTHS[month.lower()]
    return f"{year:04}-{number:02}-{int(day):02}{_iso_time(parts)}"


def _iso_time(parts: dict[str, str]) -> str:
    if not parts["hour"]:
        return ""
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    zone = parts["zone"] if parts["zone"] and parts["zone"][0] in "+-" else ""
    return f"T{hour:02}:{parts['minute']}{parts['seconds'] or ''}{zone}"
