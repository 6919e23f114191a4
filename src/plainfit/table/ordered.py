"""Reading a column's distinct values as numbers, dates or times, where there are several ways."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from itertools import compress, filterfalse
from typing import Any, Literal

import numpy as np

from plainfit.arrays import Floats
from plainfit.table import numerals
from plainfit.table.date_text import (
    USUAL_CENTURY,
    full_year,
    is_duration,
    iso_days,
    likely_century,
    parse_clock,
    parse_date,
    settled_order,
    short_years,
)
from plainfit.table.dates import date_text, to_days
from plainfit.table.names import Remark, counted, flag
from plainfit.table.raw import Cells, Mark, Numbers, RawTable, Unusable, as_float, is_number
from plainfit.table.schema import ColumnSpec

_EVIDENCE = 1_000
"""How many of another column's values are searched for a decimal mark or date order."""

_SURELY_PAST, _GENERATIONS = 2025, 40
"""Two-digit years get a note if they reach past this year, or span so many."""
_SERIAL_OF_1970 = 25_569
_NEAR = 3_653
"""A number is taken for a date only within these days, ten years, of the others."""

_TWO_PARTS = re.compile(r"\d\d?:\d\d")
_MINUTES = "minutes"
"""The unit of a column of durations in which 59:30 is under an hour."""
_SAME_MONEY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "KRW": "₩", "￦": "₩", "원": "₩"}
_SAME_MONEY |= {"JPY": "¥", "￥": "¥", "円": "¥"}

MIXED_UNITS = "Units"
"""The topic of the remark that a column's numbers are in several currencies."""
DECIMAL_COMMA = Remark("Numbers", "read with a decimal comma")


class AmbiguousDates(Unusable):
    """The second argument is one of the dates."""

    REASON = "its dates could have the day or the month first"
    UNDO = "--day-first or --no-day-first"

    def __str__(self) -> str:
        return (
            f'The dates in "{self.args[0]}", such as {self.args[1]}, could have the day or the '
            f"month first. Say which with {self.UNDO}."
        )


@dataclass(frozen=True)
class Parsed:
    """A number for each distinct value, NaN where it spells none, and how they were read."""

    values: Floats
    kind: Literal["number", "date"]
    remarks: tuple[Remark, ...] = ()
    cell_format: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the column's ColumnSpec."""
    ambiguous: str | None = None
    """A date that has two readings, if nothing settles which is meant."""


class CellParser:
    """Parses the numbers, dates and times of one table.

    A column is read the way that fits more of its values. Where both fit, the first of these
    decides: the option, what the model saw in training, the table's other columns. Then a number is
    read by a stated guess, and a date is not read.
    """

    def __init__(self, raw: RawTable) -> None:
        self._raw = raw

    def numbers(
        self, cells: Cells, saved: ColumnSpec | None = None, unit: str | None = None
    ) -> Parsed:
        if self._raw.edition >= 2:
            pairs = zip(cells.values, cells.texts, strict=True)
            plain = [numerals.plainer(t, unit) if isinstance(v, str) else v for v, t in pairs]
            cells = Cells(cells.codes, plain)
        parsed = self._numbers(cells, saved)
        if not unit:
            return parsed
        is_scaled = unit == numerals.MAGNITUDES
        how = (
            "with K, M and B as thousands, millions and billions"
            if is_scaled
            else f"without the unit {unit}"
        )
        said = () if saved else (Remark("Numbers", f"read {how}"),)
        return replace(
            parsed,
            remarks=(*parsed.remarks, *said),
            cell_format={**parsed.cell_format, "unit": unit},
        )

    def _numbers(self, cells: Cells, saved: ColumnSpec | None) -> Parsed:
        values = _numbers(cells, ".")
        marked = [text for text in _written(cells) if "," in text or "." in text]
        commas = any("," in text for text in marked)
        if not commas and (not marked or "." in map(numerals.settled_mark, marked)):
            return Parsed(values, "number", _unit_remarks(cells, values))
        by_comma = _numbers(cells, ",")
        lead = np.isnan(values).sum() - np.isnan(by_comma).sum()
        mark: Mark = "," if lead > 0 else "."
        remarks = [DECIMAL_COMMA] if lead > 0 and not saved else []
        if lead == 0 and _first_difference(cells, values, by_comma):
            has_bare = not saved and sum(map(str.isdigit, cells.texts)) > 1
            mark, remarks = self._mark_for("," if commas else ".", saved, has_bare)
        values = by_comma if mark == "," else values
        decimal = mark if commas or mark == "," else None
        return Parsed(
            values, "number", (*remarks, *_unit_remarks(cells, values)), {"decimal": decimal}
        )

    def dates(self, cells: Cells, saved: ColumnSpec | None = None) -> Parsed:
        if (days := iso_days(cells.texts)) is not None:
            return Parsed(days, "date")
        century, on_century = self._century(cells, saved)
        by_month, by_day = (
            _dates(cells, first, century, self._raw.edition) for first in (False, True)
        )
        lead = np.isnan(by_month).sum() - np.isnan(by_day).sum()
        day_first, remarks = (bool(lead > 0) if lead else None), list[Remark]()
        if example := None if lead else _first_difference(cells, by_month, by_day):
            day_first, remarks = self._order_for(example, saved)
        days = by_day if day_first else by_month
        remarks += _fill_in_serials(days, cells, saved) if self._raw.edition >= 2 else []
        ambiguous = example if day_first is None else None
        cell_format = {
            "day_first": day_first,
            "century": None if century == USUAL_CENTURY else century,
        }
        return Parsed(days, "date", (*remarks, *on_century), cell_format, ambiguous)

    def clocks(self, cells: Cells, saved: ColumnSpec | None = None) -> Parsed:
        days = np.fromiter(map(parse_clock, cells.texts), np.float64, len(cells.values))
        texts = list(compress(cells.texts, ~np.isnan(days)))
        lasts = ((days < 0) | (days > 1)).any() or any(map(is_duration, texts))
        lasts = lasts or any(isinstance(value, timedelta) for value in cells.values)
        clock = saved.clock if saved and saved.clock else "duration" if lasts else "time"
        if saved and saved.unit != _MINUTES:
            return Parsed(days, "date", (), {"clock": clock})
        # Race times drop a leading 0 hours, so that 59:30 comes before 1:02:10.
        short = np.array([bool(_TWO_PARTS.fullmatch(text)) for text in cells.texts], np.bool_)
        hours, others = 24 * days[short], 24 * days[~short & ~np.isnan(days)]
        if not saved and not (
            len(others)
            and 24 <= hours.max(initial=0) < 60
            and 1 <= others.min() <= others.max() < 10
        ):
            return Parsed(days, "date", (), {"clock": clock})
        days[short] = [parse_clock(f"0:{text.zfill(5)}") for text in compress(cells.texts, short)]
        said = f'"{max(compress(cells.texts, short))}" is read as minutes and seconds'
        remarks = () if saved else (Remark("Times", said),)
        return Parsed(days, "date", remarks, {"clock": clock, "unit": _MINUTES})

    def _century(self, cells: Cells, saved: ColumnSpec | None) -> tuple[int, list[Remark]]:
        """Return the first of the hundred years that a two-digit year may mean."""
        stated = self._raw.options.get("century", saved and (saved.century or USUAL_CENTURY))
        if stated or not (years := short_years(cells.texts)):
            return stated or USUAL_CENTURY, []
        century = likely_century(years)
        full = sorted(full_year(year, century) for year in years)
        if century == USUAL_CENTURY and full[0] + _GENERATIONS > full[-1] <= _SURELY_PAST:
            return century, []
        span = f"{full[0]} to {full[-1]}" if len(full) > 1 else full[0]
        text = (
            f"two-digit years are read as {span} (--century {1900 if full[-1] >= 2000 else 2000})"
        )
        return century, [Remark("Dates", text, warning=century != USUAL_CENTURY)]

    def stated_mark(self, saved: ColumnSpec | None) -> Mark | None:
        return self._raw.options.get("decimal", saved.decimal if saved else None)

    def _mark_for(
        self, sign: Mark, saved: ColumnSpec | None, has_bare: bool
    ) -> tuple[Mark, list[Remark]]:
        """The decimal mark of a column whose numbers all look like 1,234, or all like 1.234.

        `has_bare` says that some have no mark, as 850.
        """
        if stated := self.stated_mark(saved):
            return stated, []
        european = self._raw.delimiter == ";"
        if european and not self._table_mark and has_bare:
            # Decimals that lose their last zeros would not all have three digits or none.
            text = (
                f'a number like "1{sign}234" is read as over a thousand ({flag("decimal", sign)})'
            )
            return "." if sign == "," else ",", [Remark("Numbers", text)]
        mark = self._table_mark or (sign if european else ".")
        if mark == sign == "." and (self._table_mark or not european):
            return mark, []
        meant = "a little over one" if mark == sign else "over a thousand"
        text = f'a number like "1{sign}234" is read as {meant}'
        undo = flag("decimal", "." if mark == "," else ",")
        return mark, [Remark("Numbers", f"{text} ({undo})", warning=not self._table_mark)]

    def _order_for(
        self, example: str, saved: ColumnSpec | None
    ) -> tuple[bool | None, list[Remark]]:
        """Return whether the day comes first, or None if that cannot be told."""
        stated = self._raw.options.get("day_first", saved.day_first if saved else None)
        if stated is not None:
            return stated, []
        day_first, is_guess = self._table_order, False
        if day_first is None and "." in example[:3]:  # No country writes month.day.year.
            day_first = True
        if day_first is None:
            if self._raw.edition >= 3:  # earlier editions guess
                return None, []
            day_first, is_guess = self._raw.delimiter == ";", True
        text = "day first (--no-day-first)" if day_first else "month first (--day-first)"
        said = f"could have the day or the month first, and is read {text}"
        return day_first, [Remark("Dates", said, warning=is_guess)]

    @cached_property
    def _evidence(self) -> tuple[list[str], set[Mark]]:
        """Some texts of every column of a file, and the marks of those that came as numbers."""
        texts, marks = [], set()
        for fetch in self._raw.columns.values() if self._raw.from_text else ():
            column = fetch()
            if isinstance(column, Numbers):
                marks |= {column.mark} if column.mark and column.settled else set()
            else:
                texts += sorted(_written(column))[-_EVIDENCE:]
        return texts, marks

    @cached_property
    def _table_mark(self) -> Mark | None:
        texts, marks = self._evidence
        found = (marks | set(map(numerals.settled_mark, texts))) - {None}
        return found.pop() if len(found) == 1 else None

    @cached_property
    def _table_order(self) -> bool | None:
        found = set(map(settled_order, self._evidence[0])) - {None}
        return found.pop() if len(found) == 1 else None


def _written(cells: Cells) -> list[str]:
    """The values that the source held as text."""
    pairs = zip(cells.values, cells.texts, strict=True)
    return [text for value, text in pairs if isinstance(value, str)]


def _numbers(cells: Cells, mark: Mark) -> Floats:
    def number(value: Any, text: str) -> float:
        if not isinstance(value, str) and (is_number(value) or isinstance(value, bool | np.bool_)):
            return as_float(value)
        return numerals.parse_number(text, mark)

    return np.fromiter(map(number, cells.values, cells.texts), np.float64, len(cells.values))


def _dates(cells: Cells, day_first: bool, century: int, edition: int) -> Floats:
    def days(value: Any, text: str) -> float:
        return (
            to_days(value)
            if isinstance(value, date)
            else parse_date(text, day_first, century, edition)
        )

    return np.fromiter(map(days, cells.values, cells.texts), np.float64, len(cells.values))


def _fill_in_serials(days: Floats, cells: Cells, saved: ColumnSpec | None) -> list[Remark]:
    """Put in `days` the dates that have lost their format in a spreadsheet, and say so."""
    known = [*days[~np.isnan(days)], *(filter(None, (saved.low, saved.high)) if saved else ())]
    if not known or not np.isnan(days).any():
        return []
    serials = _numbers(cells, ".") - _SERIAL_OF_1970
    near = (serials > max(min(known) - _NEAR, 10_000 - _SERIAL_OF_1970)) & (
        serials < max(known) + _NEAR
    )
    if not (near := near & np.isnan(days)).any():
        return []
    days[near] = serials[near]
    text, day = min(zip(compress(cells.texts, near), days[near], strict=True))
    count = counted(int(cells.counts[near].sum()), "number")
    said = f"{count} read as a spreadsheet's count of days, so {text} is {date_text(day)}"
    return [Remark("Dates", said, warning=True)]


def _first_difference(cells: Cells, one: Floats, other: Floats) -> str | None:
    differ = np.flatnonzero((one != other) & ~np.isnan(one) & ~np.isnan(other))
    return min((cells.texts[index] for index in differ), default=None)


def _unit_remarks(cells: Cells, values: Floats) -> tuple[Remark, ...]:
    texts = compress(cells.texts, ~np.isnan(values))
    formatted = filterfalse(numerals.PLAIN["."].fullmatch, texts)
    units = sorted(set(map(numerals.sign_of, formatted)) - {""})
    text = f"read without the {' and '.join(units)} sign"
    if len({_SAME_MONEY.get(unit, unit) for unit in units}) > 1:
        return (Remark(MIXED_UNITS, f"{text}, and not converted", warning=True),)
    return (Remark("Numbers", text),) if units else ()
