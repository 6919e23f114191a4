"""Reading a column's distinct values as numbers or dates, where there are two ways to do so."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, Literal

import numpy as np

from plainfit.arrays import Floats
from plainfit.table import numerals
from plainfit.table.calendar_text import parse_date, settled_order
from plainfit.table.dates import date_text, to_days
from plainfit.table.raw import Cells, Mark, Numbers, RawTable, as_float, is_number, text_of
from plainfit.table.remarks import Remark, quoted
from plainfit.table.schema import ColumnSpec

_EVIDENCE = 1_000
"""How many of another column's values are searched for the file's habits."""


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
        point = _numbers(cells, ".")
        marked = [text for text in _written(cells) if "," in text or "." in text]
        remarks = _unit_remarks(cells, point) if not marked else []
        if not marked:
            return Parsed(point, "number", tuple(remarks))
        comma = _numbers(cells, ",")
        lead = np.isnan(point).sum() - np.isnan(comma).sum()
        mark: Mark = "," if lead > 0 else "."
        if lead == 0 and (example := _first_difference(cells, point, comma)):
            mark, remarks = self._mark_for(example, saved)
        values = comma if mark == "," else point
        if not any("," in text for text in marked) and mark == ".":
            return Parsed(values, "number", (*remarks, *_unit_remarks(cells, values)))
        if mark == "," and not remarks and "decimal" not in self._raw.options and not saved:
            remarks = [Remark("Numbers", "the comma is the decimal mark")]
        return Parsed(values, "number", (*remarks, *_unit_remarks(cells, values)), decimal=mark)

    def dates(self, cells: Cells, saved: ColumnSpec | None = None) -> Parsed:
        by_month, by_day = _dates(cells, False), _dates(cells, True)
        lead = np.isnan(by_month).sum() - np.isnan(by_day).sum()
        day_first, remarks = (bool(lead > 0) if lead else None), list[Remark]()
        if lead == 0 and (example := _first_difference(cells, by_month, by_day)):
            day_first, remarks = self._order_for(example, saved)
        return Parsed(by_day if day_first else by_month, "date", tuple(remarks), None, day_first)

    def _mark_for(self, example: str, saved: ColumnSpec | None) -> tuple[Mark, list[Remark]]:
        if known := self._raw.options.get("decimal") or (saved and saved.decimal):
            return known, []
        mark = self._table_mark or ("," if self._raw.delimiter == ";" and "," in example else ".")
        if mark == "." and "," not in example and (self._table_mark or self._raw.delimiter != ";"):
            return mark, []
        other: Mark = "." if mark == "," else ","
        read, not_read = (text_of(numerals.parse_number(example, way)) for way in (mark, other))
        text = f'{quoted([example])} is read as {read}, not {not_read} (--decimal "{other}")'
        return mark, [Remark("Numbers", text, warning=self._table_mark is None)]

    def _order_for(self, example: str, saved: ColumnSpec | None) -> tuple[bool, list[Remark]]:
        known = self._raw.options.get("day_first", saved.day_first if saved else None)
        if known is not None:
            return known, []
        settled = self._table_order is not None
        day_first = bool(self._table_order) if settled else self._looks_european(example)
        read, not_read = (date_text(parse_date(example, way)) for way in (day_first, not day_first))
        option = "--no-day-first" if day_first else "--day-first"
        text = f"{quoted([example])} is read as {read}, not {not_read} ({option})"
        return day_first, [Remark("Dates", text, warning=not settled)]

    def _looks_european(self, example: str) -> bool:
        return "." in example[:3] or self._raw.delimiter == ";"

    @cached_property
    def _evidence(self) -> tuple[list[str], set[Mark]]:
        """Some texts of every column of a file, and the marks of those that came as numbers."""
        texts, marks = [], set()
        for fetch in self._raw.columns.values() if self._raw.from_text else ():
            column = fetch()
            if isinstance(column, Numbers):
                marks |= {column.mark} if column.mark else set()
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
        if isinstance(value, str):
            return numerals.parse_number(text, mark)
        if is_number(value) or isinstance(value, bool | np.bool_):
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


def _unit_remarks(cells: Cells, values: Floats) -> list[Remark]:
    texts = (cells.texts[place] for place in np.flatnonzero(~np.isnan(values)))
    units = sorted({numerals.unit_of(text) for text in texts} - {""})
    text = f"read without the {' and '.join(units)} sign"
    return [Remark("Numbers", text, warning=len(units) > 1)] if units else []
