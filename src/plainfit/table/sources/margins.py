"""What a sheet or a text file holds beside its table: empty rows and columns, footnotes, totals."""

from collections.abc import Sequence

import numpy as np

from plainfit.arrays import Mask
from plainfit.notes import Note
from plainfit.table.columns import BLANK
from plainfit.table.names import make_header
from plainfit.table.raw import Cells, Numbers, RawColumn, RawTable, held, text_of
from plainfit.table.remarks import counted, quoted
from plainfit.table.sources.layout import is_value

MOST_FOOTER_ROWS = 20
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "합계", "총계", "계", "合計"}


def without_margins(
    names: Sequence[str] | None, columns: list[RawColumn], rows: int, keep_empty_rows: bool
) -> RawTable:
    """The table alone. A row to predict counts even if it is empty, so that answers line up."""
    empty = _empty_rows(columns, rows)
    end, notes = _end_of_table(columns, empty)
    kept = np.ones(rows, np.bool_) if keep_empty_rows else ~empty
    kept[end:] = False
    if not keep_empty_rows and (
        inside := int(np.trim_zeros(empty[:end] - 1, "b").size - kept.sum())
    ):
        notes.append(Note("Left out", counted(inside, "empty row")))
    if names and (again := _rows_equal_to(names, columns, rows) & kept).any():
        kept &= ~again
        notes.append(Note("Left out", f"{counted(int(again.sum()), 'row')} repeating the header"))
    if not kept.all():
        columns = [column.take(np.flatnonzero(kept)) for column in columns]
    places = _columns_in_use(names, columns, keep_empty_rows)
    header = make_header([names[place] if names else None for place in places])
    fetchers = {
        name: held(columns[place]) for name, place in zip(header.names, places, strict=True)
    }
    return RawTable(fetchers, int(kept.sum()), header.unnamed, (*notes, *header.notes))


def footer_note(lines: int, first: str) -> Note:
    return Note("Left out", f"{counted(lines, 'line')} below the table, from {quoted([first])}")


def _columns_in_use(names: Sequence[str] | None, columns: list[RawColumn], keep: bool) -> list[int]:
    if keep and not names:
        return list(range(len(columns)))
    return [
        place
        for place, column in enumerate(columns)
        if (names and names[place]) or not _empty(column).all()
    ]


def _empty(column: RawColumn) -> Mask:
    if isinstance(column, Numbers):
        return np.isnan(column.values)
    return column.spread([not text for text in column.texts], True, np.bool_)


def _empty_rows(columns: list[RawColumn], rows: int) -> Mask:
    empty = np.ones(rows, np.bool_)
    for column in columns:
        empty &= _empty(column)
        if not empty.any():
            break
    return empty


def _rows_equal_to(names: Sequence[str], columns: list[RawColumn], rows: int) -> Mask:
    equal = np.full(rows, len(columns) > 1)
    for name, column in zip(names, columns, strict=True):
        if isinstance(column, Numbers) or not equal.any():
            return np.zeros(rows, np.bool_)
        equal &= column.spread([text == name for text in column.texts], not name, np.bool_)
    return equal


def _end_of_table(columns: list[RawColumn], empty: Mask) -> tuple[int, list[Note]]:
    """Footnotes are last rows with a few words that occur nowhere else in their columns."""
    last_rows = np.flatnonzero(~empty)[1:][-MOST_FOOTER_ROWS:].tolist()
    footer: list[tuple[int, str]] = []
    while last_rows and len(columns) > 1:
        cells = _filled_cells(columns, last_rows[-1])
        if len(cells) > max(len(columns) // 3, 1) or not all(word for _, word in cells):
            break
        footer.insert(0, (last_rows.pop(), cells[0][0]))
    # A lone word straight under the table may be a case of which only the name is known.
    if footer and not empty[footer[0][0] - 1] and not any(" " in text for _, text in footer):
        return len(empty), []
    if last_rows and len(columns) > 1:
        (label, word), *sums = _filled_cells(columns, last_rows[-1])
        if word and label.casefold().rstrip(":") in _TOTALS and all(is_value(s) for s, _ in sums):
            footer.insert(0, (last_rows[-1], label))
    return (footer[0][0], [footer_note(len(footer), footer[0][1])]) if footer else (len(empty), [])


def _filled_cells(columns: list[RawColumn], row: int) -> list[tuple[str, bool]]:
    """The text of each, and whether it is a word that its column holds only here."""
    cells = []
    for column in columns:
        if isinstance(column, Cells):
            if (code := column.codes[row]) != BLANK and (text := column.texts[code]):
                cells.append((text, bool(column.counts[code] == 1) and not is_value(text)))
        elif not np.isnan(column.values[row]):
            cells.append((text_of(column.values[row]), False))
    return cells
