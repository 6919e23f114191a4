"""Where the table starts in a sheet or a text file, and whether its first row is a header."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table import blanks
from plainfit.table.calendar_text import is_date
from plainfit.table.names import loose
from plainfit.table.numerals import is_numeral
from plainfit.table.remarks import counted, quoted
from plainfit.table.schema import Schema

Grid: TypeAlias = Sequence[Sequence[str]]
"""The first rows, as trimmed text. They need not be of one length."""

_MOST_TITLE_ROWS = 50
_COLUMNS_JUDGED = 200


class Layout(NamedTuple):
    start: int
    """The first row of the table: its header, if it has one."""
    named: bool
    notes: tuple[Note, ...]


def find_layout(head: Grid, options: ReadOptions, schema: Schema | None) -> Layout:
    """`head` has a row that is not empty. Rows that `skip` passes over are already gone."""
    start = next(place for place, row in enumerate(head) if any(row))
    if "skip" not in options:
        start += _title_rows(head[start:])
    notes = []
    if titles := [cell for row in head[:start] for cell in row if cell]:
        text = f"{counted(start, 'line')} above the table, from {quoted(titles[:1])} (--skip)"
        notes.append(Note("Left out", text))
    named = options.get("header")
    if named is None:
        named = _is_header(head[start], [row for row in head[start + 1 :] if any(row)], schema)
        if not named:
            notes.append(Note("No header", "the first row is read as data (--header)"))
        elif any(map(is_value, head[start][:_COLUMNS_JUDGED])):
            notes.append(Note("Header", "the first row is read as names (--no-header)"))
    return Layout(start, named, tuple(notes))


def is_value(text: str) -> bool:
    """Whether this is a number or a date, as names and remarks seldom are."""
    return is_numeral(text) or is_date(text)


def _title_rows(head: Grid) -> int:
    filled = [{place for place, cell in enumerate(row) if cell} for row in head]
    if max(map(len, filled)) == 1:
        return 0
    # The surest sign of a header: the first row to span all below it has words above numbers.
    for start, spanned in enumerate(filled[:_MOST_TITLE_ROWS]):
        below = set().union(*filled[start + 1 :])
        # Row names come without a name of their own.
        if len(spanned) > 1 and below - spanned <= {min(below, default=0)}:
            if _words_above_values(head[start], head[start + 1 :]):
                return start
            break
    width = len(max(head, key=len))
    for start, row in enumerate(head):
        cells = [cell for cell in row if cell]
        lone = len(cells) <= 1 and not any(map(is_value, cells)) and not _names_a_series(row)
        if not (lone or (2 * len(row) <= width and not any(map(is_numeral, cells)))):
            return start if start < _MOST_TITLE_ROWS else 0
    return 0


def _names_a_series(row: Sequence[str]) -> bool:
    """Whether this is the header that pandas writes for an index and one column."""
    return len(row) == 2 and not row[0] and bool(row[1])


def _words_above_values(row: Sequence[str], below: Grid) -> bool:
    for place, cell in enumerate(row):
        if place >= _COLUMNS_JUDGED and place < len(row) - 1:
            continue
        if not blanks.among_numbers(cell) and not is_value(cell):
            cells = (other[place] for other in below if place < len(other))
            values = [is_value(text) for text in cells if not blanks.among_numbers(text)]
            if values and sum(values) >= 0.8 * len(values):
                return True
    return False


def _is_header(row: Sequence[str], below: Grid, schema: Schema | None) -> bool:
    if schema:
        names = {loose(schema.target.name), *(loose(spec.name) for spec in schema.columns)}
        levels = {level for spec in schema.columns for level in spec.levels}
        if any(loose(cell) in names and cell not in levels for cell in row):
            return True
        if levels.intersection(row):
            return False
    below = [other for other in below if other != row]
    words = {
        place: cell
        for place, cell in enumerate(row)
        if not blanks.among_numbers(cell) and not is_value(cell)
    }
    # A name does not come again further down its own column, but a category does.
    recurring = sum(
        any(other[place : place + 1] == [cell] for other in below) for place, cell in words.items()
    )
    values = [cell for cell in row if is_value(cell)]
    if _words_above_values(row, below):
        return not (values and recurring)
    if values:
        return not recurring and _are_column_numbers(values, below)
    return bool(words) and 2 * recurring <= len(words)


def _are_column_numbers(cells: list[str], below: Grid) -> bool:
    """Whether these are consecutive years, or the 0, 1, 2 with which pandas heads an array."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) <= 4 for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    if any(after != before + 1 for before, after in pairwise(numbers)):
        return False
    if numbers[0] == 0:
        return len(cells) > 2 and any("." in cell for row in below for cell in row)
    return 1900 <= numbers[0] <= 2100 and not any(
        cell.isdecimal() and len(cell) == 4 and abs(int(cell) - numbers[0]) < 10
        for row in below[:1]
        for cell in row
    )
