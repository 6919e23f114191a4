"""Where a table ends, and which of its rows are no cases: footnotes, totals and other tables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from plainfit.arrays import Mask, Rows
from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table import raw
from plainfit.table.columns import BLANK
from plainfit.table.names import counted, make_header, quoted
from plainfit.table.numerals import is_numeral, parse_number, plainer, unit_of
from plainfit.table.raw import Cells, Numbers, RawColumn, RawTable, held, text_of
from plainfit.table.schema import Schema
from plainfit.table.sources.layout import (
    COLUMNS_JUDGED,
    TextRows,
    is_header,
    is_value,
    share_of_values,
)

_FEWEST_SHORT_ROWS = 3
MOST_GAPS = 50
"""How many empty rows are tried as the end of the table."""
MOST_NOTES = 200
_MARKER = re.compile(r"[(\[]?(?:\d\d?|[a-z])[)\].]?|[*†‡§¹²³⁴⁵⁶⁷⁸⁹]+|(?i:note) ?\d\d?:?")


def end_early(short: TextRows, full: TextRows) -> bool:
    """Return whether rows are short because their writer drops blank last cells, as Excel can."""
    if not short or min(map(len, short)) < 2:
        return False
    for index in range(min(max(map(len, short)), COLUMNS_JUDGED)):
        share = share_of_values(full, index)
        if share in (0, 1) and abs(share - share_of_values(short, index)) > 0.2 / len(short):
            return False  # A cell is missing further left, or a row is broken in two.
    is_often_blank = 2 * sum(not row[-1] for row in full) > len(full)
    return len(short) >= _FEWEST_SHORT_ROWS or (
        is_often_blank and len(short[0]) + 1 == len(full[0])
    )


def next_header(names: Sequence[str] | None, above: TextRows, after: TextRows) -> int | None:
    """Return which of the rows after an empty one heads another table, if any does."""
    above = [row for row in above if any(row)]
    titles = [*takewhile(lambda row: sum(map(bool, row)) < 2, after)]
    if not above or len(above[0]) < 2 or len(after) < len(titles) + 2:
        return None
    header, *rows = after[len(titles) :]
    rows, is_titled = [*takewhile(any, rows)], any(map(any, titles))
    if names and [*filter(None, header)] == [*filter(None, names)]:
        return len(titles) if is_titled else None  # Without a title, two files were joined.
    words = [i for i, cell in enumerate(header) if not (raw.among_numbers(cell) or is_value(cell))]
    is_unlike = any(share_of_values(above, index) == 1 for index in words)
    is_unlike = is_unlike or {len(row) for row in (header, *rows)}.isdisjoint(map(len, above))
    is_named = len(words) >= 2 or is_titled
    return (
        len(titles) if rows and is_unlike and is_named and is_header(header, rows, None) else None
    )


def second_table_note(where: str, line: int) -> Note:
    return Note("Left out", f"a second table, from {where} (--skip {line - 1} reads that one)")


def numbered_notes(upwards: Iterable[Sequence[str]]) -> int:
    """Return how many of these last rows are a block with numbered footnotes."""
    count, numbered = 0, 0
    for index, row in enumerate(upwards, 1):
        cells = [cell for cell in row if cell]
        is_prose = len(cells) > 1 and cells[1].count(" ") > 1 and not any(map(is_value, cells[1:]))
        if is_prose and _MARKER.fullmatch(cells[0]):
            numbered += 1
            # Right under the table, only the first of a list of sentences starts the block.
            is_first = cells[0].strip("()[].") in ("1", "a", "*") and cells[-1].endswith(".")
            count = index if is_first else count
        elif len(cells) > 1 or any(map(is_value, cells)):
            return count
        elif numbered and (not cells or cells[0].endswith(":") or count):
            count = index
    return 0


MOST_FOOTER_ROWS = 20
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "합계", "총계", "계", "合計"}
_TOTALS |= {"totale", "totaal", "totalt", "suma", "insgesamt", "total général", "итого", "合计"}
_MEANS = {"average", "avg", "mean", "median", "mittelwert", "moyenne", "평균", "平均"}
_SUMMARIES = _TOTALS | _MEANS | {"min", "minimum", "max", "maximum", "count", "std", "stdev", "sd"}
_LABELLED = re.compile(r"[*©†]|[^:]+:(?!\S)|(?i:source|note|data|copyright|generated|exported)s? ")
_SUBTOTAL = re.compile(
    r"(?i)(.+ )?(sub[- ]?)?total:?|(sub)?total .+|zwischensumme|summe|소계|합계|小計"
)
_MOST_LABELS = 100_000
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
    notes += _drop_subtotals(columns[:COLUMNS_JUDGED], kept) if "footer" not in options else ()
    notes += _drop_summaries(columns[:COLUMNS_JUDGED], kept, options)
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
    is_first: bool = False
    """Whether its column is the first in use."""


def _footer(columns: list[RawColumn], empty: Mask, predicting: bool) -> list[tuple[int, str]]:
    """The index and first text of each last row that is a footnote or a total."""
    rows = np.flatnonzero(~empty)[1:][-MOST_FOOTER_ROWS:].tolist() if len(columns) > 1 else []
    footer: list[tuple[int, str]] = []
    words: list[_Cell] = []
    while rows and not any(
        isinstance(c, Numbers) and not np.isnan(c.values[rows[-1]]) for c in columns
    ):
        cells = _filled_cells(columns, rows[-1])
        if len(cells) > max(len(columns) // 3, 1) or not all(cell.lone_word for cell in cells):
            break
        words += cells
        footer.insert(0, (rows.pop(), cells[0].text))
    set_apart = not footer or empty[footer[0][0] - 1]
    if not set_apart and not any(_is_remark(cell, predicting) for cell in words):
        return []
    if rows and _is_total(cells := _filled_cells(columns[:COLUMNS_JUDGED], rows[-1])):
        footer.insert(0, (rows[-1], cells[0].text))
    return footer


def _is_remark(cell: _Cell, predicting: bool) -> bool:
    """Tells a footnote from a case of which only the name is known."""
    words = len(cell.text.split())
    if cell.below_values:
        return words > 1 or ":" in cell.text
    return cell.is_first and (bool(_LABELLED.match(cell.text)) or (words > 3 and not predicting))


def _is_total(cells: list[_Cell], labels: set[str] = _TOTALS) -> bool:
    named = bool(cells) and cells[0].lone_word and cells[0].text.casefold().rstrip(":") in labels
    return named and all(is_value(cell.text) or unit_of(cell.text) for cell in cells[1:])


def _drop_subtotals(columns: list[RawColumn], kept: Mask) -> list[Note]:
    """Clear in `kept` the rows marked as totals, if each is the sum of the rows since the last."""
    for labels in (c for c in columns[:3] if isinstance(c, Cells) and len(c.values) < _MOST_LABELS):
        marks = [bool(_SUBTOTAL.fullmatch(text)) for text in labels.texts]
        if not any(marks):
            continue
        rows = np.flatnonzero(kept)
        groups = np.split(rows, np.flatnonzero(labels.spread(marks, False, np.bool_)[rows]) + 1)[
            :-1
        ]
        summed = [group for group in groups if len(group) > 1]  # A grand total has no rows.
        if len(summed) > 1 and any(all(_adds_up(c, group) for group in summed) for c in columns):
            kept[[group[-1] for group in groups]] = False
            text = f"{counted(len(groups), 'total')} of the rows above them (--footer 0)"
            return [Note("Left out", text)]
    return []


def _adds_up(column: RawColumn, rows: Rows) -> bool:
    amounts = (_amounts(column, rows, mark) for mark in ".,")
    return any(a[-1] != 0 and np.isclose(np.nansum(a[:-1]), a[-1], _ROUNDING) for a in amounts)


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
    cells, first = [], next((column for column in columns if not _empty(column).all()), None)
    for column in columns:
        if isinstance(column, Numbers):
            if not np.isnan(column.values[row]):
                cells.append(_Cell(text_of(column.values[row])))
        elif (code := column.codes[row]) != BLANK and (text := column.texts[code]):
            lone = np.count_nonzero(column.codes == code) == 1
            top = "" if column.codes[0] == BLANK else column.texts[column.codes[0]]
            cells.append(
                _Cell(text, bool(lone) and not is_value(text), is_value(top), column is first)
            )
    return cells
