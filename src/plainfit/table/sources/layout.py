"""Where the table starts in a sheet or a text file: its titles and its header."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress, pairwise, takewhile, zip_longest
from typing import NamedTuple, TypeAlias

import numpy as np

from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table import raw
from plainfit.table.date_text import is_clock, is_date
from plainfit.table.names import counted, loose, quoted
from plainfit.table.numerals import is_money, is_numeral, parse_number
from plainfit.table.schema import Schema

TextRows: TypeAlias = Sequence[Sequence[str]]
"""The first rows, as trimmed text. They need not be of one length."""

_MOST_TITLE_ROWS = 50
COLUMNS_JUDGED = 200
_MOST_HEADINGS = 4
_RULE = re.compile(r"[-=_~+:*─ ]+")
_RESPONSE = {"Response", "Open-Ended Response"}
_AMOUNT = re.compile(r"[-+<>≤≥~ ]*\d")


class Layout(NamedTuple):
    start: int
    """The first row of the table: its header, if it has one."""
    top: int
    """The first row of data."""
    names: Sequence[str] | None
    notes: tuple[Note, ...]


def find_layout(head: TextRows, options: ReadOptions, schema: Schema | None) -> Layout:
    """Return the layout of rows that are not all empty. Those that `skip` passes over are gone."""
    start = next(index for index, row in enumerate(head) if any(row))
    if "skip" not in options:
        start += _title_rows(head[start:])
    names, top, notes = head[start], start + 1, []
    named = options.get("header")
    may_have_more = options.get("skip") != 0 and named is not False
    if may_have_more and (both := _two_header_rows(head, start, schema)):
        start, names = both
        top = start + 2
        notes.append(Note("Header", f"2 rows joined, as in {quoted(names[-1:])} (--skip 0)"))
    elif named is None:
        named = is_header(names, [row for row in head[top:] if any(row)], schema)
        if not named:
            notes.append(Note("No header", "the first row is read as data (--header)"))
        elif any(map(is_value, names[:COLUMNS_JUDGED])):
            notes.append(Note("Header", "the first row is read as names (--no-header)"))
    if titles := [cell for row in head[:start] for cell in row if cell]:
        notes.insert(0, title_note(start, titles[0]))
    if named is False:
        return Layout(start, start, None, tuple(notes))
    if may_have_more and (more := _headings(head[top:], names, schema)):
        words = [cell for row in head[top : top + more] for cell in row if cell]
        text = f"{counted(more, 'more header row')}, from {quoted(words[:1])} (--skip 0)"
        notes.append(Note("Left out", text))
        top += more
    return Layout(start, top, names, tuple(notes))


def title_note(lines: int, first: str) -> Note:
    text = f"{counted(lines, 'line')} above the table, from {quoted([first])} (--skip)"
    return Note("Left out", text)


def is_value(text: str) -> bool:
    """Return whether this is a number, a date or a time, as names and remarks seldom are."""
    return is_numeral(text) or is_date(text) or is_clock(text) or is_money(text)


def _headings(rows: TextRows, names: Sequence[str], schema: Schema | None) -> int:
    """Return how many of the rows under a header are more of it: units, questions or a rule."""
    # Rows that describe a series have a label, such as Unit, where the others have their date.
    labelled = [*takewhile(lambda row: not row or not is_value(row[0]), rows[:_MOST_TITLE_ROWS])]
    below = [row for row in rows[len(labelled) :] if any(row)]
    labels = [row[0] for row in labelled if row and row[0]]
    is_series = share_of_values(below, 0) == 1 and len(set(labels)) == len(labels) > 1
    if is_series and any(_is_heading(row, below, schema) for row in labelled):
        return len(labelled)
    count = 0
    for index, row in enumerate(rows[:_MOST_HEADINGS]):
        if any(row):
            if row == names or not _is_heading(row, rows[index + 1 :], schema, names):
                break
            count = index + 1
    return count


def _filled(rows: TextRows, index: int) -> list[str]:
    return [row[index] for row in rows if index < len(row) and not raw.among_numbers(row[index])]


def share_of_values(rows: TextRows, index: int) -> float:
    """Return the share of a column's cells that are numbers, dates or times: NaN if it has none."""
    cells = _filled(rows, index)
    return sum(map(is_value, cells)) / len(cells) if cells else np.nan


def _is_heading(
    row: Sequence[str], below: TextRows, schema: Schema | None, names: Sequence[str] = ()
) -> bool:
    """Return whether a row breaks the types of the columns below it, and fits none of them."""
    below = below[2:] if len(below) > 8 else below  # The next rows may be headings too.
    known = {level for spec in schema.columns for level in spec.levels} if schema else set()
    cells = {index: cell for index, cell in enumerate(row[:COLUMNS_JUDGED]) if cell}
    above_values = above_levels = above_text = 0
    is_survey = bool(_RESPONSE.intersection(row)) or (
        bool(names)
        and not row[0]
        and any(index and not name and index in cells for index, name in enumerate(names))
    )
    for index, cell in cells.items():
        if raw.among_numbers(cell):
            continue
        column = _filled(below, index)
        # A survey heads a tick box with the one answer that it can hold.
        if is_survey and set(column) <= {cell}:
            continue
        if cell in column or cell in known or is_value(cell):
            return False
        if len(column) >= 3 and sum(map(is_value, column)) >= 0.9 * len(column):
            above_values += not _AMOUNT.match(cell)
        elif len(column) >= max(4 * len(set(column)), 16):
            above_levels += 1
        else:
            above_text += 1
    if (len(cells) > 1 or len(row) == 1 < len(below[0] if below else ())) and all(
        map(_RULE.fullmatch, cells.values())
    ):
        return not schema or not all(map(raw.among_numbers, cells.values()))
    if above_values >= 2 or (
        is_survey
        and len(below) >= 3
        and (above_values or above_levels or _RESPONSE.intersection(row))
    ):
        return True
    # A row to predict is left out only on strong evidence, since its answer would be missed.
    if schema and len(below) < 20:
        return False
    return above_levels >= (2 if len(row) == 2 and not schema else 3) or (
        len(below) >= 10 and len(row) > 1 and above_values > above_text
    )


def _two_header_rows(
    head: TextRows, start: int, schema: Schema | None
) -> tuple[int, list[str]] | None:
    """Return where a row of groups stands over a row of names, and the names joined."""
    for upper in range(max(start - 1, 0), min(start + 1, len(head) - 1)):
        names = _joined(head[upper], head[upper + 1])
        if names and _is_heading(head[upper + 1], head[upper + 2 :], schema):
            return upper, names
    return None


def _joined(upper: Sequence[str], lower: Sequence[str]) -> list[str] | None:
    """Return "2023 homes" and so on, if the upper row groups the lower. A gap is a merged cell."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    groups, words = (Counter(filter(None, row)) for row in (upper, lower))
    merged = sum(
        bool(group) and not after[0] and bool(after[1]) for (group, _), after in pairwise(pairs)
    )
    if len(groups) < 2 or not (merged >= 2 or groups.total() > len(groups)):
        return None
    if merged and len(words) == len(pairs):  # The names need no groups, which go as a title does.
        return None
    # Where names repeat from group to group, one that does not is in no group.
    least = 2 if words.total() > len(words) else 1
    names, last = [], ""
    for group, word in pairs:
        last = group or last
        parts = (last if group or words[word] >= least else "", word)
        names.append(" ".join(dict.fromkeys(filter(None, parts))))
    filled = [name for name in names if name]
    return names if len(set(filled)) == len(filled) else None


def _title_rows(head: TextRows) -> int:
    filled = [set(compress(range(len(row)), row)) for row in head]
    if max(map(len, filled)) == 1:
        return 0
    comments = len(list(takewhile(lambda row: row and row[0].startswith("#"), head)))
    if 1 < comments < len(head) and _words_above_values(head[comments], head[comments + 1 :]):
        return comments
    # The surest sign of a header: the first row to span all below it has words above numbers.
    for start, spanned in enumerate(filled[:_MOST_TITLE_ROWS]):
        below = set().union(*filled[start + 1 :])
        # Row names come without a name of their own.
        if len(spanned) > 1 and below - spanned <= {min(below, default=0)}:
            above = filled[start - 1] if start else set()
            is_second = above - spanned and 2 * len(above) > len(spanned) > 2
            if not is_second and _words_above_values(head[start], head[start + 1 :]):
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


def _words_above_values(row: Sequence[str], below: TextRows) -> bool:
    for index, cell in enumerate(row):
        if COLUMNS_JUDGED <= index < len(row) - 1:
            continue
        if not raw.among_numbers(cell) and not is_numeral(cell):
            # A date or a time is a name when it stands above numbers.
            unlike = is_numeral if is_value(cell) else is_value
            values = [*map(unlike, _filled(below, index))]
            if values and sum(values) >= 0.8 * len(values):
                return True
    return False


def is_header(row: Sequence[str], below: TextRows, schema: Schema | None) -> bool:
    if schema:
        names = {loose(schema.target.name), *(loose(spec.name) for spec in schema.columns)}
        levels = {level for spec in schema.columns for level in spec.levels}
        if any(loose(cell) in names and cell not in levels for cell in row):
            return True
        if levels.intersection(row):
            return False
    below = [other for other in below if other != row]
    if len(row) > COLUMNS_JUDGED:
        row, *below = ([*each[:COLUMNS_JUDGED], each[-1]] for each in (row, *below))
    words = {
        index: cell
        for index, cell in enumerate(row)
        if not raw.among_numbers(cell) and not is_value(cell)
    }
    # A name does not come again further down its own column, but a category does.
    recurring = sum(
        any(other[index : index + 1] == [cell] for other in below) for index, cell in words.items()
    )
    values = [cell for cell in row if is_value(cell)]
    if _words_above_values(row, below):
        return not (values and recurring)
    if values:
        shares = [share_of_values(below, index) for index, cell in enumerate(row) if is_value(cell)]
        above_words = len(below) > 1 and 2 * sum(share == 0 for share in shares) >= len(shares)
        return not recurring and (above_words or _are_column_numbers(row, below))
    return bool(words) and 2 * recurring <= len(words)


def _are_column_numbers(row: Sequence[str], below: TextRows) -> bool:
    """Return whether a row's numbers are years, or the 0, 1, 2 with which pandas heads an array."""
    cells = {index: cell for index, cell in enumerate(row) if is_value(cell)}
    if not all(cell.isdecimal() and len(cell) <= 4 for cell in cells.values()):
        return False
    numbers = [*map(int, cells.values())]
    columns = [[parse_number(text, ".") for text in _filled(below, index)] for index in cells]
    # A name would be an outlier among the numbers under it.
    is_apart = [
        len(column) >= 5 and not min(column) / 2 <= number <= 2 * max(column)
        for number, column in zip(numbers, columns, strict=True)
    ]
    if numbers == [*range(len(numbers))]:
        has_fractions = any("." in cell for other in below for cell in other)
        return (
            len(numbers) > 5
            or (len(numbers) > 2 and has_fractions)
            or (len(numbers) > 1 and all(is_apart))
        )
    steps = {after - before for before, after in pairwise(numbers)}
    if not all(1800 <= number <= 2100 for number in numbers) or len(set(numbers)) < len(numbers):
        return False
    is_run = steps in ({1}, {-1}) or (len(numbers) > 2 and min(steps) * max(steps) > 0)
    is_near = any(abs(value - numbers[0]) < 10 for column in columns for value in column[:1])
    return all(is_apart) or (is_run and not is_near)
