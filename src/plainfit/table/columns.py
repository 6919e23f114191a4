"""Encoded columns, and the table that holds them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, TypeAlias

import numpy as np

from plainfit.arrays import Codes, Floats, Mask, Rows
from plainfit.errors import listing, not_found
from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table.dates import Clock

BLANK = -1
"""The code of a blank in a category column."""
_ROWS_AT_ONCE = 1_024


@dataclass(frozen=True, eq=False)
class NumberColumn:
    """Ordered values, with NaN for a blank.

    A learner gets them finite, and contiguous unless it waives that. In a table read for a model
    they may be infinite, and a strided view of the user's own array.
    A date is its days since 1970-01-01, with the time of day as the fraction.
    """

    name: str
    values: Floats
    kind: Literal["number", "date"] = "number"
    clock: Clock | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def blank(self) -> Mask:
        return np.isnan(self.values)

    def take(self, rows: Rows) -> Self:
        return replace(self, values=self.values[rows])

    @cached_property
    def ranked(self) -> tuple[Floats, Codes]:
        """The distinct values in order, and each row's index among them or BLANK."""
        distinct, ranks = np.unique(self.values, return_inverse=True)
        return distinct[~np.isnan(distinct)], np.where(self.blank, BLANK, ranks).astype(np.int32)


@dataclass(frozen=True, eq=False)
class CategoryColumn:
    """Each row's index in `levels`, or BLANK.

    In a table read for a model, the model's levels come first and unseen ones after them.
    """

    name: str
    codes: Codes
    levels: tuple[str, ...]
    kind: Literal["category"] = "category"

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def blank(self) -> Mask:
        return self.codes < 0

    def take(self, rows: Rows) -> Self:
        return replace(self, codes=self.codes[rows])


Column: TypeAlias = NumberColumn | CategoryColumn
Origin: TypeAlias = tuple[str, ReadOptions]
"""A file's path as the user gave it, and the options with which it was read."""


class Table:
    """Typed, encoded columns of one length, with the guesses made in reading them."""

    def __init__(
        self,
        columns: Iterable[Column],
        rows: int,
        notes: Iterable[Note] = (),
        source: str = "",
        origin: Origin | None = None,
    ) -> None:
        self._columns = {column.name: column for column in columns}
        self._rows = rows
        self.notes = tuple(notes)
        self.source = source
        self.origin = origin

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._columns)

    def __repr__(self) -> str:
        columns = listing(
            f"{column.name} ({getattr(column, 'clock', None) or column.kind})" for column in self
        )
        lines = [f"Table of {self._rows:,} rows: {columns}", *map(str, self.notes)]
        return "\n".join("".join(c if c.isprintable() else repr(c)[1:-1] for c in s) for s in lines)

    def __len__(self) -> int:
        return self._rows

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns.values())

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            raise not_found("column", name, self._columns)
        return self._columns[name]

    def numbers(self, name: str) -> Floats:
        """The values of a column that is known to hold numbers or dates."""
        column = self[name]
        assert isinstance(column, NumberColumn)
        return column.values

    def category(self, name: str) -> CategoryColumn:
        """A column that is known to be a category."""
        column = self[name]
        assert isinstance(column, CategoryColumn)
        return column

    def take(self, rows: Rows) -> "Table":
        apart = [c for c in self if isinstance(c, NumberColumn) and not c.values.flags.contiguous]
        taken = {column.name: replace(column, values=np.empty(len(rows))) for column in apart}
        # Columns of a row-major matrix share cache lines, so each reads a few rows in turn.
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            for column in apart:
                taken[column.name].values[some] = column.values[rows[some]]
        columns = (taken[c.name] if c.name in taken else c.take(rows) for c in self)
        return Table(columns, len(rows), self.notes, self.source, self.origin)


def table_of(column: Column) -> Table:
    return Table([column], len(column))


def selected(table: Table, names: Iterable[str], rows: Rows | None = None) -> Table:
    """Return only these columns, and of them a copy of only these rows if any are given."""
    narrow = Table((table[name] for name in names), len(table))
    return narrow if rows is None else narrow.take(rows)


def every_level(name: str, levels: tuple[str, ...]) -> Table:
    """Return a table with one row for each level of a category."""
    return table_of(CategoryColumn(name, np.arange(len(levels), dtype=np.int32), levels))


def stored(column: Column) -> Floats | Codes:
    """Return the array that holds a column's cells."""
    return column.codes if isinstance(column, CategoryColumn) else column.values


def as_numbers(column: Column) -> Floats:
    """Return each cell as a number, a date's days or a level's index, with NaN for a blank."""
    if isinstance(column, CategoryColumn):
        return np.where(column.blank, np.nan, column.codes)
    return column.values
