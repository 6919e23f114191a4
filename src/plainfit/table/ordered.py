"""Reading a column's distinct values as numbers or dates, where there are two ways to do so."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import compress, filterfalse
from typing import Any, Literal

import numpy as np

from plainfit.arrays import Floats
from plainfit.table import numerals
from plainfit.table.calendar_text import iso_days, parse_date, settled_order
from plainfit.table.dates import to_days
from plainfit.table.names import flag
from plainfit.table.raw import Cells, Mark, Numbers, RawTable, as_float, is_number
from plainfit.table.remarks import Remark
from plainfit.table.schema import ColumnSpec

_EVIDENCE = 1_000
"""How many of another column's values are searched for the file's habits."""

DECIMAL_COMMA = Remark("Numbers", "read with a decimal comma")


@dataclass(frozen=True)
class Parsed:
    """A number for each distinct value, NaN where it spells none, and how they were read."""

    values: Floats
    kind: Literal["number", "date"]
    remarks: tuple[Remark, ...] = ()
    decimal: Mark | None = None
    day_first: bool | None = None


class Habits:
    """How one table writes numbers and dates.

    A column is read the way that fits more of its values. Where both fit, the first of these
    decides: the option, what the model saw in training, the table's other columns, a stated guess.
    """

    def __init__(self, raw: RawTable) -> None:
        self._raw = raw

    def numbers(self, cells: Cells, saved: ColumnSpec | None = None) -> Parsed:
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
            mark, remarks = self._mark_for("," if commas else ".", saved)
        values = by_comma if mark == "," else values
        decimal = mark if commas or mark == "," else None
        return Parsed(values, "number", (*remarks, *_unit_remarks(cells, values)), decimal)

    def dates(self, cells: Cells, saved: ColumnSpec | None = None) -> Parsed:
        if (days := iso_days(cells.texts)) is not None:
            return Parsed(days, "date")
        by_month, by_day = _dates(cells, False), _dates(cells, True)
        lead = np.isnan(by_month).sum() - np.isnan(by_day).sum()
        day_first, remarks = (bool(lead > 0) if lead else None), list[Remark]()
        if lead == 0 and (example := _first_difference(cells, by_month, by_day)):
            day_first, remarks = self._order_for(example, saved)
        return Parsed(by_day if day_first else by_month, "date", tuple(remarks), None, day_first)

    def stated_mark(self, saved: ColumnSpec | None) -> Mark | None:
        return self._raw.options.get("decimal", saved.decimal if saved else None)

    def _mark_for(self, sign: Mark, saved: ColumnSpec | None) -> tuple[Mark, list[Remark]]:
        """The decimal mark of a column whose numbers all look like 1,234, or all like 1.234."""
        if stated := self.stated_mark(saved):
            return stated, []
        european = self._raw.delimiter == ";"
        mark = self._table_mark or (sign if european else ".")
        if mark == sign == "." and (self._table_mark or not european):
            return mark, []
        meant = "a little over one" if mark == sign else "over a thousand"
        text = f'a number like "1{sign}234" is read as {meant}'
        undo = flag("decimal", "." if mark == "," else ",")
        return mark, [Remark("Numbers", f"{text} ({undo})", warning=not self._table_mark)]

    def _order_for(self, example: str, saved: ColumnSpec | None) -> tuple[bool, list[Remark]]:
        stated = self._raw.options.get("day_first", saved.day_first if saved else None)
        if stated is not None:
            return stated, []
        european = "." in example[:3] or self._raw.delimiter == ";"
        day_first = european if self._table_order is None else self._table_order
        text = "day first (--no-day-first)" if day_first else "month first (--day-first)"
        said = f"could have the day or the month first, and is read {text}"
        return day_first, [Remark("Dates", said, warning=self._table_order is None)]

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


def _dates(cells: Cells, day_first: bool) -> Floats:
    def days(value: Any, text: str) -> float:
        return to_days(value) if isinstance(value, date) else parse_date(text, day_first)

    return np.fromiter(map(days, cells.values, cells.texts), np.float64, len(cells.values))


def _first_difference(cells: Cells, one: Floats, other: Floats) -> str | None:
    differ = np.flatnonzero((one != other) & ~np.isnan(one) & ~np.isnan(other))
    return min((cells.texts[place] for place in differ), default=None)


def _unit_remarks(cells: Cells, values: Floats) -> tuple[Remark, ...]:
    texts = compress(cells.texts, ~np.isnan(values))
    dressed = filterfalse(numerals.PLAIN["."].fullmatch, texts)
    units = sorted(set(map(numerals.unit_of, dressed)) - {""})
    text = f"read without the {' and '.join(units)} sign"
    return (Remark("Numbers", text, warning=len(units) > 1),) if units else ()
