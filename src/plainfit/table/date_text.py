"""Parsing dates, times and durations as people write them: 1/3/24 2:30 PM, Jan-24, 2 days 03:00."""

import math
import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cache, lru_cache
from itertools import filterfalse, pairwise

import numpy as np

from plainfit.arrays import Floats
from plainfit.table import raw
from plainfit.table.dates import array_to_days, clock_days, to_days
from plainfit.table.schema import EDITION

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
_FORMS = tuple(
    form + _TIME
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
)
_CENTURY_YEAR = r"(?P<year>(?:19|20)\d\d)"
_FORMS_OF_EDITION_2 = (
    *_FORMS,
    rf"{_DAY}{_MONTH_NAME}{_YEAR}{_TIME.replace('T|', ':|', 1)}",  # As SAS writes it.
    rf"{_MONTH_NAME}(?:[-/'’]| ['’]|,? ?(?=\d{{4}})){_YEAR}",
    rf"{_CENTURY_YEAR}[-/ ]?{_MONTH_NAME}(?:[-/ ]{_DAY})?",
    rf"{_CENTURY_YEAR}(?:/|[- ]?M)(?P<month>\d\d?)",
    rf"(?P<month>\d\d(?=\.)|\d\d?(?!\.))[-/.]{_CENTURY_YEAR}",
    rf"(?:FY ?)?{_CENTURY_YEAR}[-/ .:]?(?P<part>Q[1-4]|H[12]|W\d\d?)",
    rf"{_CENTURY_YEAR}[-/ .년]? ?(?P<part>[1-4](?:Q|분기))",
    rf"(?P<part>Q[1-4]|[1-4]Q|H[12](?=.{{5}}))"
    rf"(?:[-/ '’]{{1,2}}(?:FY ?)?|(?<=Q)|(?=\d{{4}})){_YEAR}",
)
USUAL_CENTURY = 1969
"""The first year that two digits mean, as POSIX has it."""
_LAST_LIKELY_YEAR = 2035
"""Not today's year, since the same data must always give the same model."""
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?Z?)?", re.ASCII)
_DIGIT = re.compile(r"\d\d")


def iso_days(texts: list[str]) -> Floats | None:
    """The days of a whole column at once, if all that is not blank is written in ISO 8601."""
    others = set(filterfalse(_ISO.fullmatch, texts))
    if not all(map(raw.among_numbers, others)):
        return None
    moments = ["NaT" if text in others else text.removesuffix("Z") for text in texts]
    try:
        return array_to_days(np.array(moments, "datetime64[us]"))
    except ValueError:
        return None


def parse_date(
    text: str, day_first: bool, century: int = USUAL_CENTURY, edition: int = EDITION
) -> float:
    """Return the days that a text spells, or NaN. A month or a quarter is its first day."""
    parts = _parts(text, edition)
    try:
        return (
            to_days(datetime.fromisoformat(_iso(parts, day_first, century))) if parts else math.nan
        )
    except (ValueError, KeyError):
        return math.nan


def short_years(texts: Iterable[str]) -> list[int]:
    """Return in order the years that these dates write with two digits."""
    years = {parts["year"] for text in texts if (parts := _parts(text, EDITION))}
    return sorted(int(year) for year in years if len(year) == 2)


def full_year(year: int, century: int) -> int:
    return century + (year - century) % 100


def likely_century(years: list[int]) -> int:
    """Return the usual century, unless it reaches far ahead: then one that keeps them together."""
    if all(full_year(year, USUAL_CENTURY) <= _LAST_LIKELY_YEAR for year in years):
        return USUAL_CENTURY
    gap, first = max((b - a, b) for a, b in pairwise([*years, years[0] + 100]))
    return full_year(first + (100 - gap) // 2, _LAST_LIKELY_YEAR - 99) - 49


def settled_order(text: str) -> bool | None:
    """Whether the day comes first, if the text is a date in only one of the two orders."""
    day_first, month_first = (not math.isnan(parse_date(text, order)) for order in (True, False))
    return None if day_first == month_first else day_first


def is_date(text: str) -> bool:
    return not (math.isnan(parse_date(text, True)) and math.isnan(parse_date(text, False)))


@lru_cache(2**14)  # A column is parsed for its years, and in both orders.
def _parts(text: str, edition: int) -> dict[str, str] | None:
    if len(text) > 60 or not _DIGIT.search(text):
        return None
    return _first_match(text, _FORMS_OF_EDITION_2 if edition >= 2 else _FORMS)


def _first_match(text: str, forms: tuple[str, ...]) -> dict[str, str] | None:
    matches = (form.fullmatch(text) for form in _compiled(forms))
    return next((match.groupdict() for match in matches if match), None)


@cache  # on first use, so that the command starts quickly
def _compiled(forms: tuple[str, ...]) -> list[re.Pattern[str]]:
    return [re.compile(form, re.IGNORECASE) for form in forms]


def _iso(parts: dict[str, str], day_first: bool, century: int) -> str:
    year = int(parts["year"])
    year = full_year(year, century) if len(parts["year"]) == 2 else year
    if part := parts.get("part", "").upper():
        count = int(re.sub(r"\D", "", part))
        if "W" in part:
            return f"{year:04}-W{count:02}"
        return f"{year:04}-{(count - 1) * (6 if 'H' in part else 3) + 1:02}-01"
    if "first" in parts:
        day, month = (parts["first"], parts["second"])[:: 1 if day_first else -1]
    else:
        day, month = parts.get("day") or "1", parts["month"]
    number = int(month) if month.isdigit() else _MONTHS[month.lower()]
    return f"{year:04}-{number:02}-{int(day):02}{_iso_time(parts)}"


def _iso_time(parts: dict[str, str]) -> str:
    if not parts.get("hour"):
        return ""
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    zone = parts["zone"] if parts["zone"] and parts["zone"][0] in "+-" else ""
    return f"T{hour:02}:{parts['minute']}{parts['seconds'] or ''}{zone}"


_HALVES = {"a": 0, "p": 12, "오전": 0, "오후": 12, "午前": 0, "午後": 12}
_SECONDS = r"(?::(?P<seconds>[0-5]\d(?:[.,]\d{1,9})?))?"
_MINUTES = rf"(?P<minutes>[0-5]\d){_SECONDS}"
_COUNT = r"\d{1,5}(?:\.\d+)?"
_CLOCK_FORMS = (
    rf"(?P<sign>-)?(?P<hours>\d{{1,5}})[:h]{_MINUTES}(?:Z|\+00:00| ?(?:h|hrs|Uhr))?",
    rf"(?P<hours>0?\d|1[0-2])(?:[:.]{_MINUTES})?\s?(?P<half>[ap])\.?m\.?",
    rf"(?P<half>오전|오후|午前|午後) ?(?P<hours>0?\d|1[0-2]):{_MINUTES}",
    # Python and pandas sign only the days, and add the rest: -1 days +23:30:00.
    rf"(?P<days>-\d{{1,5}}) days?(?:, | \+)(?P<hours>\d\d?):{_MINUTES}",
    rf"(?P<sign>-)?(?P<days>\d{{1,5}}) days?,? (?P<hours>\d\d?):{_MINUTES}",
    # 1h 30m, and ISO 8601's PT1H30M. One part alone, as 30m, is a number with a unit.
    rf"(?=PT|P\d+D|[\d.]+ ?[a-z]+ ?\d)P?(?:(?P<days>{_COUNT}) ?d(?:ays?)? ?)?T?"
    rf"(?:(?P<hours>{_COUNT}) ?h(?:rs?|ours?)? ?)?"
    rf"(?:(?P<minutes>{_COUNT}) ?m(?:ins?|inutes?)? ?)?"
    rf"(?:(?P<seconds>{_COUNT}) ?s(?:ecs?|econds?)?)?(?<![PT])",
)
_ONE_PART = re.compile(
    r"(-?)(\d{1,5}) ?(?:(d)(?:ays?)?|(h)(?:rs?|ours?)?|(m)(?:ins?)?|(s)(?:ecs?)?)"
)
_PARTS = ("days", "hours", "minutes", "seconds")


def parse_clock(text: str) -> float:
    """Return the days that a text spells in a column of times or durations, or NaN."""
    if lone := _ONE_PART.fullmatch(text):
        part = _PARTS[(lone.lastindex or 0) - 3]
        return clock_days(timedelta(**{part: int(lone[1] + lone[2])}))
    if not (parts := _clock_parts(text)):
        return math.nan
    counts = {part: float((parts.get(part) or "0").replace(",", ".")) for part in _PARTS}
    if half := parts.get("half"):
        counts["hours"] = counts["hours"] % 12 + _HALVES[half.lower()]
    span = timedelta(**counts)
    return clock_days(-span if parts.get("sign") else span)


def is_clock(text: str) -> bool:
    """Return whether a text is a time or a duration even with no others beside it."""
    return bool(_clock_parts(text))


def is_duration(text: str) -> bool:
    """Return whether a time counts days, minutes or seconds by name, as no time of day does."""
    return bool(re.search(r"\d ?[dms]|^PT", text))


def _clock_parts(text: str) -> dict[str, str] | None:
    may_match = len(text) <= 60 and any(map(str.isdigit, text))
    return _first_match(text, _CLOCK_FORMS) if may_match else None
