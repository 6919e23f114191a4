"""A table as its source holds it, before anything is decided about what its columns mean."""

import math
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import cached_property, partial
from itertools import product
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Codes, Rows
from plainfit.errors import PlainfitError
from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table import limits
from plainfit.table.columns import BLANK, Origin
from plainfit.table.dates import Clock, date_text, to_days
from plainfit.table.floats import as_written, exact
from plainfit.table.schema import EDITION

Mark: TypeAlias = Literal[".", ","]

EXACT = 2**53
"""Floats hold every whole number below this."""


@dataclass(frozen=True, eq=False)
class Cells:
    """A column as its distinct values, and each row's index among them or BLANK.

    Whatever is slow is then done once for a value, not once for a row.
    """

    codes: Codes
    values: Sequence[Any]
    declared: bool = False
    """Whether the source says that these are the levels of a category, in this order."""
    ordered: bool = False
    """Whether it also says that they run from low to high."""

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def texts(self) -> list[str]:
        is_text = set(map(type, self.values)) == {str}
        return trimmed(self.values) if is_text else [text_of(value) for value in self.values]

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """The rows that hold each value."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def spread(self, per_value: Any, blank: Any, dtype: type) -> NDArray[Any]:
        """One result for each row, from one for each value."""
        # BLANK is -1, so it picks the last.
        return np.append(np.asarray(per_value, dtype), np.asarray(blank, dtype)).take(self.codes)

    def take(self, rows: Rows) -> "Cells":
        taken = replace(self, codes=self.codes[rows])
        return taken if self.declared else taken.compact()

    def compact(self) -> "Cells":
        """Without the values that no row holds."""
        used = self.counts > 0
        if used.all():
            return self
        codes = self.spread(np.cumsum(used) - 1, BLANK, np.int32)
        return Cells(codes, [self.values[index] for index in np.flatnonzero(used).tolist()])


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column that is known to hold numbers, of any NumPy type, or dates as days."""

    values: NDArray[Any]
    kind: Literal["number", "date"] = "number"
    whole: bool = False
    """Whether the source's type is an integer, even if blanks have made floats of the values."""
    mark: Mark | None = None
    """The decimal mark with which a file's text was read."""
    settled: bool = False
    """Whether some cell was a number with that mark only."""
    spelling: Callable[[], Cells] | None = None
    """Fetches the cells as a file wrote them, since 01 and 1 are different categories."""
    clock: Clock | None = None
    former: "Numbers | None" = None
    """The column as the first edition of reading had it, where that differs."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Rows) -> Self:
        spelling = partial(_taken, self.spelling, rows) if self.spelling else None
        former = self.former and self.former.take(rows)
        return replace(self, values=self.values[rows], spelling=spelling, former=former)

    def cells(self) -> Cells:
        if self.spelling:
            return self.spelling()
        distinct, codes = _distinct_numbers(self.values)
        distinct = as_written(distinct) if distinct.dtype.kind == "f" else distinct
        values = [value for value in distinct.tolist() if value == value]
        codes[codes == len(values)] = BLANK
        if self.kind == "date":
            return Cells(codes, [date_text(days, self.clock) for days in values])
        return Cells(codes, [int(value) for value in values] if self.whole else values)


RawColumn: TypeAlias = Cells | Numbers


@dataclass(frozen=True, eq=False)
class RawTable:
    columns: Mapping[str, Callable[[], RawColumn]]
    """Each column is fetched when it is wanted, so that prediction pays only for those it uses."""
    rows: int
    unnamed: frozenset[str] = frozenset()
    """The columns whose names are made up, because the source gave none."""
    notes: tuple[Note, ...] = ()
    source: str = ""
    """The file's name, for messages."""
    from_text: bool = False
    """Whether the source has no types, so that the text 1 is the number 1."""
    delimiter: str | None = None
    header_lines: range | None = None
    """The lines of a text file that hold its names, from 0."""
    codes: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """The numbers in each column that the source labels as no answer, such as 99 for refused."""
    matrix: NDArray[Any] | None = None
    """All the columns at once, where the source is one array of numbers."""
    options: ReadOptions = field(default_factory=ReadOptions)
    origin: Origin | None = None
    edition: int = EDITION
    """Of the rules by which cells are read: that of the model which the rows are for."""

    @property
    def headerless(self) -> bool:
        return len(self.unnamed) == len(self.columns)


class Unusable(PlainfitError):
    """Raised, with its name, for a column that is set aside unless it was asked for."""

    REASON: ClassVar[str]
    UNDO = ""

    @classmethod
    def remark(cls) -> str:
        return f"{cls.REASON} ({cls.UNDO})" if cls.UNDO else cls.REASON


class Nested(Unusable):
    """Raised on fetching a column whose cells are not single values."""

    REASON = "holds lists or other nested values"

    def __str__(self) -> str:
        return (
            f'The column "{self.args[0]}" {self.REASON}, but a cell must be a number, a date or '
            "text. Spread it over several columns."
        )


def held(column: RawColumn) -> Callable[[], RawColumn]:
    """The way to fetch a column that is already at hand. Unlike a lambda, it pickles."""
    return partial(_itself, column)


def as_cells(column: RawColumn) -> Cells:
    return column if isinstance(column, Cells) else column.cells()


def by_edition(column: RawColumn, edition: int) -> RawColumn:
    """Return the column as it is or, for a model of the first edition, as that one read it."""
    if edition >= 2 or isinstance(column, Cells):
        return column
    if column.values.dtype.kind == "f":
        column = replace(column, values=column.values.astype(np.float64, copy=False))
    return column.former or column


def durations(days: NDArray[Any], former: NDArray[Any] | None = None) -> Numbers:
    return Numbers(
        days, "date", clock="duration", former=Numbers(days if former is None else former)
    )


def factorize(cells: Sequence[Any]) -> Cells:
    """Cells from hashable values, in two passes that stay inside the interpreter's C code."""
    indices = dict.fromkeys(cells, BLANK)
    values = [value for value in indices if not is_missing(value)]
    indices.update(zip(values, range(len(values)), strict=True))
    return Cells(np.fromiter(map(indices.__getitem__, cells), np.int32, len(cells)), values)


def declare(cells: Cells, levels: Sequence[str]) -> Cells:
    """The cells as a category with these levels in this order, and any others after them."""
    ordered = dict.fromkeys([*map(text_of, levels), *sorted(cells.texts)])
    indices = {level: index for index, level in enumerate(ordered)}
    codes = cells.spread([indices[text] for text in cells.texts], BLANK, np.int32)
    return Cells(codes, list(indices), declared=True)


def is_missing(value: object) -> bool:
    """Whether this is None or a library's own blank: NaN, NaT, pandas.NA or a masked cell."""
    return value is None or type(value).__name__ in ("NAType", "MaskedConstant") or value != value


def is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal | np.number) and not isinstance(value, bool)


def as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def text_of(value: object) -> str:
    """The one spelling of a value, whichever source it came from."""
    if isinstance(value, str):
        if len(value) > limits.CELL_LENGTH:
            raise limits.long_cell("The table")
        return unicodedata.normalize("NFC", value.strip())
    if isinstance(value, bytes):
        return text_of(value.decode(errors="backslashreplace"))
    if isinstance(value, float | np.floating):
        return exact(value)
    if isinstance(value, date):
        return date_text(to_days(value))
    return str(value)


def trimmed(cells: Sequence[str]) -> list[str]:
    """Return `text_of` each cell, which is quick if they are short and ASCII."""
    is_plain = (
        all(map(str.isascii, cells)) and max(map(len, cells), default=0) <= limits.CELL_LENGTH
    )
    return list(map(str.strip if is_plain else text_of, cells))


def _itself(column: RawColumn) -> RawColumn:
    return column


def _taken(spelling: Callable[[], Cells], rows: Rows) -> Cells:
    return spelling().take(rows)


def _distinct_numbers(values: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """np.unique with its inverse, but with no sort for small whole numbers, such as classes."""
    if len(values) and -(2**15) < (low := values.min()) <= values.max() < 2**15:
        whole = values.astype(np.int32)
        if values.dtype.kind != "f" or np.array_equal(whole, values):
            whole -= int(low)
            seen = np.bincount(whole) > 0
            indices = np.cumsum(seen, dtype=np.int32) - 1
            return (np.flatnonzero(seen) + int(low)).astype(values.dtype), indices.take(whole)
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct, codes.astype(np.int32)


ANYWHERE = frozenset(
    {
        *("", "?", "N/A", "n/a", "NULL", "null", "NaN", "nan", "NaT", "<NA>", "\\N"),
        *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    }
)
"""A blank in every kind of column."""

AS_LABELS = ANYWHERE - {"N/A", "n/a", "NULL", "null"}
"""A blank among classes that Python holds, where a true blank would be None."""

_WORDS = frozenset(
    {
        *("na", "n/a", "n.a.", "#na", "nan", "none", "null", "(null)", "nil", "missing", "(blank)"),
        *("-", "--", "---", "–", "—", ".", "..", "...", "…", "_", "-nan"),
    }
)

AMONG_NUMBERS = ANYWHERE.union(
    "".join(letters) for word in _WORDS for letters in product(*({c, c.upper()} for c in word))
)
"""A blank in a column of numbers or dates: also those words, in any letter case."""

DOUBTFUL = frozenset({"NA", "None"})
"""Often a blank, but in text also North America, or no allergy."""


def among_numbers(text: str) -> bool:
    """Whether this is a blank in a column of numbers or dates."""
    return text in AMONG_NUMBERS
