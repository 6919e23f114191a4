"""Where the table lies in a sheet or a text file: its header, and the margins round it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile, zip_longest
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from plainfit.arrays import Mask, Rows
from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table import raw
from plainfit.table.columns import BLANK
from plainfit.table.date_text import is_clock, is_date
from plainfit.table.names import counted, loose, make_header, quoted
from plainfit.table.numerals import is_money, is_numeral, parse_number, plainer, unit_of
from plainfit.table.raw import Cells, Numbers, RawColumn, RawTable, held, text_of
from plainfit.table.schema import Schema

Grid: TypeAlias = Sequence[Sequence[str]]
"""The first rows, as trimmed text. They need not be of one length."""

_MOST_TITLE_ROWS = 50
_COLUMNS_JUDGED = 200
_MOST_HEADINGS = 4
_RULE = re.compile(r"[-=_~+:*─ ]+")
_AMOUNT = re.compile(r"[-+<>≤≥~ ]*\d")


class Layout(NamedTuple):
    start: int
    """The first row of the table: its header, if it has one."""
    top: int
    """The first row of data."""
    names: Sequence[str] | None
    notes: tuple[Note, ...]


def find_layout(head: Grid, options: ReadOptions, schema: Schema | None) -> Layout:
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
        named = _is_header(names, [row for row in head[top:] if any(row)], schema)
        if not named:
            notes.append(Note("No header", "the first row is read as data (--header)"))
        elif any(map(is_value, names[:_COLUMNS_JUDGED])):
            notes.append(Note("Header", "the first row is read as names (--no-header)"))
    if titles := [cell for row in head[:start] for cell in row if cell]:
        text = f"{counted(start, 'line')} above the table, from {quoted(titles[:1])} (--skip)"
        notes.insert(0, Note("Left out", text))
    if named is False:
        return Layout(start, start, None, tuple(notes))
    if may_have_more and (more := _headings(head[top:], names, schema)):
        words = [cell for row in head[top : top + more] for cell in row if cell]
        text = f"{counted(more, 'more header row')}, from {quoted(words[:1])} (--skip 0)"
        notes.append(Note("Left out", text))
        top += more
    return Layout(start, top, names, tuple(notes))


def is_value(text: str) -> bool:
    """Return whether this is a number, a date or a time, as names and remarks seldom are."""
    return is_numeral(text) or is_date(text) or is_clock(text) or is_money(text)


def _headings(rows: Grid, names: Sequence[str], schema: Schema | None) -> int:
    """Return how many of the rows under a header are more of it: units, questions or a rule."""
    count = 0
    for index, row in enumerate(rows[:_MOST_HEADINGS]):
        if any(row):
            if row == names or not _is_heading(row, rows[index + 1 :], schema):
                break
            count = index + 1
    return count


def _is_heading(row: Sequence[str], below: Grid, schema: Schema | None) -> bool:
    """Return whether a row breaks the types of the columns below it, and fits none of them."""
    below = below[2:] if len(below) > 8 else below  # The next rows may be headings too.
    known = {level for spec in schema.columns for level in spec.levels} if schema else set()
    cells = {index: cell for index, cell in enumerate(row[:_COLUMNS_JUDGED]) if cell}
    above_values = above_levels = above_text = 0
    for index, cell in cells.items():
        column = [other[index] for other in below if index < len(other)]
        column = [text for text in column if not raw.among_numbers(text)]
        if raw.among_numbers(cell):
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
    if above_values >= 2:
        return True
    # A row to predict is left out only on strong evidence, since its answer would be missed.
    if schema and len(below) < 20:
        return False
    return above_levels >= (2 if len(row) == 2 and not schema else 3) or (
        len(below) >= 10 and len(row) > 1 and above_values > above_text
    )


def _two_header_rows(head: Grid, start: int, schema: Schema | None) -> tuple[int, list[str]] | None:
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


def _title_rows(head: Grid) -> int:
    filled = [{index for index, cell in enumerate(row) if cell} for row in head]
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
    for index, cell in enumerate(row):
        if _COLUMNS_JUDGED <= index < len(row) - 1:
            continue
        if not raw.among_numbers(cell) and not is_numeral(cell):
            # A date or a time is a name when it stands above numbers.
            unlike = is_numeral if is_value(cell) else is_value
            cells = (other[index] for other in below if index < len(other))
            values = [unlike(text) for text in cells if not raw.among_numbers(text)]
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
    if len(row) > _COLUMNS_JUDGED:
        row, *below = ([*each[:_COLUMNS_JUDGED], each[-1]] for each in (row, *below))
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


MOST_FOOTER_ROWS = 20
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "합계", "총계", "계", "合計"}
_TOTALS |= {"totale", "totaal", "totalt", "suma", "insgesamt", "total général", "итого", "合计"}
_MEANS = {"average", "avg", "mean", "median", "mittelwert", "moyenne", "평균", "平均"}
_SUMMARIES = _TOTALS | _MEANS | {"min", "minimum", "max", "maximum", "count", "std", "stdev", "sd"}
_FEWEST_PARTS = 4
_ROUNDING = 1e-3
"""How far a published total may be from the sum of its rounded parts, as a share of it."""


def without_margins(
    names: Sequence[str] | None,
    columns: list[RawColumn],
    options: ReadOptions,
    schema: Schema | None,
) -> RawTable:
    """The table alone. `schema` is that of the model that the rows are for, if there is one."""
    kept, notes = _rows_in_use(names, columns, options, predicting=schema is not None)
    notes += _drop_summaries(columns, kept, options)
    if not kept.all():
        columns = [column.take(np.flatnonzero(kept)) for column in columns]
    indices = _columns_in_use(names, columns, schema)
    header = make_header([names[index] if names else None for index in indices])
    fetchers = dict(zip(header.names, (held(columns[index]) for index in indices), strict=True))
    return RawTable(fetchers, int(kept.sum()), header.unnamed, (*notes, *header.notes))


def footer_note(lines: int, first: str) -> Note:
    text = f"{counted(lines, 'line')} below the table, from {quoted([first])} (--footer)"
    return Note("Left out", text)


def _rows_in_use(
    names: Sequence[str] | None, columns: list[RawColumn], options: ReadOptions, predicting: bool
) -> tuple[Mask, list[Note]]:
    empty = _empty_rows(columns)
    # A row to predict counts even if it is empty, so that the answers line up with the rows.
    kept = np.ones_like(empty) if predicting else ~empty
    notes = []
    if "footer" not in options and (footer := _footer(columns, empty, predicting)):
        kept[np.flatnonzero(~empty[: footer[0][0]])[-1] + 1 :] = False
        notes.append(footer_note(len(footer), footer[0][1]))
    if inside := len(np.trim_zeros(kept, "b")) - np.count_nonzero(kept):
        notes.append(Note("Left out", counted(int(inside), "empty row")))
    if names and (again := _rows_equal_to(names, columns) & kept).any():
        kept &= ~again
        notes.append(Note("Left out", f"{counted(int(again.sum()), 'row')} repeating the header"))
    return kept, notes


def _columns_in_use(
    names: Sequence[str] | None, columns: list[RawColumn], schema: Schema | None
) -> Sequence[int]:
    if names:
        return [
            index for index, name in enumerate(names) if name or not _empty(columns[index]).all()
        ]
    # Columns without names are known by position, so only the last ones may go.
    width, least = len(columns), len(schema.columns) + 1 if schema else 0
    while width > least and _empty(columns[width - 1]).all():
        width -= 1
    return range(width)


def _empty(column: RawColumn) -> Mask:
    if isinstance(column, Numbers):
        return np.asarray(np.isnan(column.values))
    if all(column.texts):
        return np.asarray(column.codes == BLANK)
    return column.spread([not text for text in column.texts], True, np.bool_)


def _empty_rows(columns: list[RawColumn]) -> Mask:
    empty = np.ones(len(columns[0]), np.bool_)
    for column in columns:
        empty &= _empty(column)
        if not empty.any():
            break
    return empty


def _rows_equal_to(names: Sequence[str], columns: list[RawColumn]) -> Mask:
    equal = np.full(len(columns[0]), len(columns) > 1)
    for name, column in zip(names, columns, strict=True):
        if isinstance(column, Numbers) or (name and name not in column.texts) or not equal.any():
            return np.zeros_like(equal)
        equal &= column.spread([text == name for text in column.texts], not name, np.bool_)
    return equal


class _Cell(NamedTuple):
    text: str
    lone_word: bool = False
    """Whether it is neither a number nor a date, and its column holds it only here."""
    below_values: bool = False
    """Whether its column starts with a number or a date."""


def _footer(columns: list[RawColumn], empty: Mask, predicting: bool) -> list[tuple[int, str]]:
    """The index and first text of each last row that is a footnote or a total."""
    rows = np.flatnonzero(~empty)[1:][-MOST_FOOTER_ROWS:].tolist() if len(columns) > 1 else []
    footer: list[tuple[int, str]] = []
    words: list[_Cell] = []
    while rows:
        cells = _filled_cells(columns, rows[-1])
        if len(cells) > max(len(columns) // 3, 1) or not all(cell.lone_word for cell in cells):
            break
        words += cells
        footer.insert(0, (rows.pop(), cells[0].text))
    set_apart = not footer or empty[footer[0][0] - 1]
    if not set_apart and not any(_is_remark(cell, predicting) for cell in words):
        return []
    if rows and _is_total(cells := _filled_cells(columns, rows[-1])):
        footer.insert(0, (rows[-1], cells[0].text))
    return footer


def _is_remark(cell: _Cell, predicting: bool) -> bool:
    """Tells a footnote from a case of which only the name is known."""
    if ":" in cell.text or (" " in cell.text and not predicting):
        return True
    return " " in cell.text and cell.below_values


def _is_total(cells: list[_Cell], labels: set[str] = _TOTALS) -> bool:
    named = bool(cells) and cells[0].lone_word and cells[0].text.casefold().rstrip(":") in labels
    return named and all(is_value(cell.text) or unit_of(cell.text) for cell in cells[1:])


def _drop_summaries(columns: list[RawColumn], kept: Mask, options: ReadOptions) -> Iterator[Note]:
    """Clear in `kept` the first and last rows that are about the others, with a note on each."""
    ends = (
        ("last", -1, "--footer 0", "footer" not in options),
        ("first", 0, "--skip 0", options.get("skip") != 0),
    )
    for end, index, undo, guessed in ends:
        rows = np.flatnonzero(kept)
        while guessed and len(rows) > _FEWEST_PARTS and len(columns) > 1:
            row, rows = rows[index], np.delete(rows, index)
            at_margin = not (kept[row + 1 :] if index else kept[:row]).all()
            if not (why := _summary(columns, row, rows, rows[index], at_margin)):
                break
            kept[row] = False
            yield Note("Left out", f"the {end} row, {why} ({undo})")


def _summary(columns: list[RawColumn], row: int, others: Rows, inner: int, at_margin: bool) -> str:
    """Return why a row at one end is no case, or nothing. `inner` is the row next to it."""
    cells = _filled_cells(columns, row)
    # A lone "Average" may be a grade, so it needs another sign.
    if _is_total(cells) or (
        _is_total(cells, _SUMMARIES)
        and (
            at_margin
            or _is_total(_filled_cells(columns, inner), _SUMMARIES)
            or any(_is_mean(column, row, others) for column in columns)
        )
    ):
        return f"a total or summary, labelled {quoted([cells[0].text])}"
    words = sum(cell.lone_word and cell.below_values for cell in cells)
    if words >= 2 and not any(is_value(cell.text) for cell in cells):
        return f"with words where numbers belong, from {quoted([cells[0].text])}"
    # Rates and years, which don't add up, may differ. One column alone could agree by chance.
    sums = sum(_is_sum(column, row, others) for column in columns)
    labelled = len(cells) < len(columns) or any(cell.lone_word for cell in cells)
    least = 1 if labelled and len(others) >= 2 * _FEWEST_PARTS else 2
    is_sum = sums >= least and 3 * sums >= sum(is_numeral(cell.text) for cell in cells)
    return "a total: it is the sum of the others" if is_sum else ""


def _is_mean(column: RawColumn, row: int, others: Rows) -> bool:
    mean, parts = _amounts(column, np.array([row]), ".")[0], _amounts(column, others, ".")
    parts = parts[np.isfinite(parts)]
    return len(parts) > 0 and bool(np.isclose(parts.mean(), mean, _ROUNDING))


def _is_sum(column: RawColumn, row: int, others: Rows) -> bool:
    for mark in ".," if isinstance(column, Cells) else ".":
        first = np.abs(_amounts(column, np.append(row, others[:20]), mark))
        if not first[0] > np.fmax.reduce(first[1:], initial=0):  # Nearly every row ends here.
            continue
        total, parts = _amounts(column, np.array([row]), mark)[0], _amounts(column, others, mark)
        parts = parts[np.isfinite(parts) & (parts != 0)]
        # In a series that doubles, the last is nearly the sum of the rest.
        if len(parts) >= _FEWEST_PARTS and total != 2 * parts.max():
            with np.errstate(all="ignore"):
                if abs(parts.sum() / total - 1) <= _ROUNDING:
                    return True
    return False


def _amounts(column: RawColumn, rows: Rows, mark: Any) -> Any:
    if isinstance(column, Numbers):
        return column.values[rows]
    codes, indices = np.unique(column.codes[rows], return_inverse=True)
    texts = (column.texts[code] if code != BLANK else "" for code in codes.tolist())
    return np.array([parse_number(plainer(text, unit_of(text)), mark) for text in texts])[indices]


def _filled_cells(columns: list[RawColumn], row: int) -> list[_Cell]:
    cells = []
    for column in columns:
        if isinstance(column, Numbers):
            if not np.isnan(column.values[row]):
                cells.append(_Cell(text_of(column.values[row])))
        elif (code := column.codes[row]) != BLANK and (text := column.texts[code]):
            lone = np.count_nonzero(column.codes == code) == 1
            top = "" if column.codes[0] == BLANK else column.texts[column.codes[0]]
            cells.append(_Cell(text, bool(lone) and not is_value(text), is_value(top)))
    return cells
