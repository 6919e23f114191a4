"""Excel workbooks, old and new."""

import io
import lzma
import re
import struct
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError, not_found
from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table import limits
from plainfit.table.columns import BLANK
from plainfit.table.date_text import is_date
from plainfit.table.dates import clock_days, date_text
from plainfit.table.names import counted, loose, quoted
from plainfit.table.numerals import PLAIN
from plainfit.table.raw import Cells, Numbers, RawColumn, RawTable, factorize
from plainfit.table.schema import Schema, edition_of
from plainfit.table.sources.dialect import HEAD_ROWS
from plainfit.table.sources.layout import find_layout, is_value
from plainfit.table.sources.margins import (
    MOST_GAPS,
    MOST_NOTES,
    footer_note,
    next_header,
    numbered_notes,
    second_table_note,
    without_margins,
)
from plainfit.table.sources.typed_files import ParseError, database, fetch

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})([0-9]{1,7})"[^>/]*>')
_FORMULA = re.compile(rb'<c r="(\w+)"([^>/]*)><f\b(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v>([^<]*)</v>)?')
_NEWER_ERROR = re.compile(
    rb'(t="e"[^>]*>(?:<f\b[^>]*>(?:[^<]*</f>)?)?<v>)#(?!N/A|DIV|NAME|N[UL]|REF|VALUE)[^<]*'
)
_SPARSEST = 100
_SMALL_SPAN = 4_000_000


class WorkbookParts:
    """The files inside a workbook. An old xls file has none."""

    def __init__(self, content: bytes, name: str) -> None:
        self._content, self._name = content, name
        self._paths: dict[str, str] = {}
        self._awaits_calculation = False
        self._archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        if not (archive := self._archive):
            return
        limits.check_expansion(name, len(content), sum(p.file_size for p in archive.infolist()))
        if "xl/workbook.xml" in archive.namelist():
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            targets = {link.get("Id"): link.get("Target", "") for link in links}
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            self._awaits_calculation = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
            for sheet in book.iterfind("{*}sheets/{*}sheet"):
                link = next((v for key, v in sheet.items() if key.endswith("}id")), None)
                target = targets[link].removeprefix("/").removeprefix("xl/")
                self._paths[sheet.attrib["name"]] = f"xl/{target}"

    def checked(self, sheet: str) -> tuple[bytes, list[Note]]:
        """Return a workbook from which this sheet can be loaded, and any warning about it."""
        if not self._archive or sheet not in self._paths:
            return self._content, []
        xml = as_saved = self._archive.read(self._paths[sheet])
        _check_span(xml, f'The sheet "{sheet}" of {self._name}')
        if self._awaits_calculation and b"<f" in xml:
            xml = _without_placeholders(xml)
        notes = _formula_notes(xml) if b"<f" in xml else []
        # The library refuses a whole sheet for one error that it does not know, such as #SPILL!.
        xml = _NEWER_ERROR.sub(rb"\1#N/A", xml) if b't="e"' in xml else xml
        if xml == as_saved:
            return self._content, notes
        with zipfile.ZipFile(repaired := io.BytesIO(), "w") as archive:
            for part in self._archive.namelist():
                archive.writestr(
                    part, xml if part == self._paths[sheet] else self._archive.read(part)
                )
        return repaired.getvalue(), notes


def _check_span(xml: bytes, sheet: str) -> None:
    """Refuse a far cell: a sheet is loaded as a full rectangle, which could take all the memory."""
    width = height = filled = 0
    right = bottom = b""
    indices: dict[bytes, int] = {}
    for cell in _FILLED_CELL.finditer(xml):
        letters, row = cell.groups()
        filled += 1
        if letters not in indices:
            indices[letters] = sum(26**n * (code - 64) for n, code in enumerate(letters[::-1]))
            width, right = max((width, right), (indices[letters], letters + row))
        if int(row) >= height:
            height, bottom = int(row), letters + row
    if width * height > max(_SMALL_SPAN, _SPARSEST * filled):
        far = " and ".join(dict.fromkeys([bottom.decode(), right.decode()]))
        raise PlainfitError(
            f"{sheet} spans {width * height:,} cells but fills only {filled:,}: it reaches to "
            f"{far}. Clear any stray cell there, or copy the table to a new sheet."
        )
    limits.check_cells(sheet, width * height, limits.SHEET_CELLS)


def _without_placeholders(xml: bytes) -> bytes:
    """Return the sheet without its formulas' values if all are 0, which XlsxWriter puts there."""
    if any(value != b"0" for *_, value in _FORMULA.findall(xml)):
        return xml
    return _FORMULA.sub(lambda cell: cell[0].removesuffix(b"<v>0</v>"), xml)


def _formula_notes(xml: bytes) -> list[Note]:
    """Return a warning if formulas were written by a program that does not work them out."""
    formulas = _FORMULA.findall(xml)
    lacking = [cell for cell, kind, value in formulas if not value and b't="str"' not in kind]
    if not lacking:
        return []
    text = (
        f"{counted(len(lacking), 'formula')} with no saved value, from {lacking[0].decode()}, "
        "read as blank. Open the file in a spreadsheet, and save it"
    )
    return [Note("Formulas", text, warning=True)]


DAMAGE = (
    *(OSError, EOFError, RuntimeError, ValueError, OverflowError, KeyError, SyntaxError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error),
)
"""What the standard library raises for a damaged archive."""
_FRONT_MATTER = re.compile(
    r"(?i)read.?me|\b(notes?|about|contents|cover|metadata|dictionary|codebook)$"
)
_TIME = re.compile(r"(1899-12-31|1900-\d\d-\d\d|1904-01-\d\d) \d\d:\d\d:[\d.]+")
"""A time or a duration loads as a moment just after the day from which the workbook counts."""


class _Sheet(NamedTuple):
    """Text shows what a cell is but rounds a number, so a sheet is loaded both ways."""

    name: str
    texts: list[Cells]
    numbers: list[Floats]
    notes: list[Note]


def open_workbook(
    content: bytes, name: str, options: ReadOptions, schema: Schema | None
) -> RawTable:
    sheet = _load(content, name, options.get("sheet"))
    top = options.get("skip", 0)
    head = _rows(sheet.texts, top, top + HEAD_ROWS)
    if not any(map(any, head)):
        raise PlainfitError(f'The sheet "{sheet.name}" of {name} is empty. Name another (--sheet).')
    layout = find_layout(head, options, schema)
    bottom = max(len(sheet.texts[0]) - options.get("footer", 0), 0)
    footer = list[Note]()
    if "footer" not in options:
        bottom, footer = _end_of_rows(sheet.texts, top + layout.top, layout.names)
    rows = np.arange(top + layout.top, bottom)
    pairs = zip(sheet.texts, sheet.numbers, strict=True)
    columns = [_column(texts.take(rows), numbers[rows]) for texts, numbers in pairs]
    columns = list(map(_with_times, columns)) if edition_of(schema) >= 2 else columns
    raw = without_margins(layout.names, columns, options, schema)
    return replace(raw, notes=(*sheet.notes, *layout.notes, *raw.notes, *footer), from_text=True)


def _rows(columns: list[Cells], start: int, end: int) -> list[Sequence[str]]:
    def texts(cells: Cells) -> list[str]:
        return [cells.texts[c] if c != BLANK else "" for c in cells.codes[start:end].tolist()]

    return list(zip(*map(texts, columns), strict=True))


def _end_of_rows(
    columns: list[Cells], top: int, names: Sequence[str] | None
) -> tuple[int, list[Note]]:
    """Return the row before which the table ends, if a second one or numbered footnotes follow."""
    end, head = len(columns[0]), _rows(columns, top, top + HEAD_ROWS)
    is_empty = np.logical_and.reduce([cells.codes[top:] == BLANK for cells in columns])
    for gap in (top + np.flatnonzero(is_empty)[:MOST_GAPS]).tolist():
        index = next_header(names, head[: gap - top], _rows(columns, gap + 1, gap + 21))
        if index is not None:
            return gap, [second_table_note(f"row {gap + index + 2:,}", gap + index + 2)]
    tail = _rows(columns, max(top, end - MOST_NOTES), end)
    if not (count := numbered_notes(reversed(tail))):
        return end, []
    firsts = [next(filter(None, row)) for row in tail[-count:] if any(row)]
    return end - count, [footer_note(len(firsts), firsts[0])]


def _holds_a_table(columns: list[Cells]) -> bool:
    """Return whether a sheet holds more than notes, a list of contents or a data dictionary."""
    rows = [row for row in _rows(columns, 0, HEAD_ROWS) if sum(map(bool, row)) > 1][1:]
    filled = ([cell for cell in column if cell] for column in zip(*rows, strict=True))
    return any(
        2 * len(set(cells)) <= len(cells) or sum(map(is_value, cells)) >= 0.8 * len(cells)
        for cells in filled
        if 2 * len(cells) > len(rows)
    )


def _load(content: bytes, name: str, wanted: str | None) -> _Sheet:
    """Return the sheet that is wanted, or else the first visible one that holds a table."""
    import fastexcel

    try:
        parts, sheets = WorkbookParts(content, name), fastexcel.read_excel(content).sheet_names
        tried, found = [_named_sheet(sheets, wanted)] if wanted else sheets, list[Any]()
        for sheet in tried:
            try:
                repaired, notes = parts.checked(sheet)
            except PlainfitError:  # A sheet past a limit spoils no earlier one.
                if not found:
                    raise
                continue
            load = partial(
                fastexcel.read_excel(repaired).load_sheet, sheet, header_row=None, skip_rows=0
            )
            loaded = load(dtypes="string")
            if len(tried) == 1 or (loaded.width and loaded.visible == "visible"):
                texts = _columns(loaded)
                rank = (not _holds_a_table(texts), bool(_FRONT_MATTER.search(sheet)))
                found.append((rank, sheet, load, texts, notes))
                if not any(rank):
                    break
        if not found:
            raise PlainfitError(f"{name} has no visible sheet with cells. Name one with --sheet.")
        _, sheet, load, texts, notes = min(found, key=lambda each: each[0])
        if not wanted and (others := [other for other in sheets if other != sheet]):
            notes.insert(
                0, Note("Sheet", f"read {quoted([sheet])}, not {quoted(others)} (--sheet)")
            )
        # Text such as "1.234" loads as a float too, but only a true number loads as a truth.
        pairs = zip(_columns(load(dtypes="float")), _columns(load(dtypes="boolean")), strict=True)
        numbers = [np.where(np.ma.getmaskarray(truths), np.nan, floats) for floats, truths in pairs]
        return _Sheet(sheet, texts, numbers, notes)
    except PlainfitError:
        raise
    except (fastexcel.FastExcelError, ParseError, *DAMAGE):
        raise PlainfitError(
            f"{name} is not a workbook that can be read: it is damaged, or locked with a password. "
            "Save it again as xlsx or CSV."
        ) from None


def _named_sheet(sheets: list[str], wanted: str) -> str:
    by_number = {str(index): sheet for index, sheet in enumerate(sheets, 1)}
    by_name = by_number | {loose(sheet): sheet for sheet in sheets}
    if wanted not in sheets and loose(str(wanted)) not in by_name:
        raise not_found("sheet", wanted, sheets)
    return wanted if wanted in sheets else by_name[loose(str(wanted))]


def _columns(sheet: Any) -> list[Any]:
    if not sheet.width:
        return []
    limits.check_columns(sheet.width)
    with database() as (connection, _):
        connection.from_arrow(sheet).create_view("sheet")
        return fetch(connection, [f"#{index + 1}" for index in range(sheet.width)], "sheet")


def _column(cells: Cells, numbers: Floats) -> RawColumn:
    """Dates and truths load as numbers too, and are told apart by their text."""
    plain = [bool(PLAIN["."].fullmatch(text)) for text in cells.texts]
    numeric = cells.spread(plain, False, np.bool_) & ~np.isnan(numbers)
    if numeric.any() and (numeric | (cells.codes == BLANK)).all():
        return Numbers(np.where(numeric, numbers, np.nan))
    if not numeric.any():
        return cells
    return factorize(np.where(numeric, numbers, cells.spread(cells.texts, None, object)).tolist())


def _with_times(column: RawColumn) -> RawColumn:
    """Return the column with its times and durations spelt as such, unless it holds dates too."""
    if not isinstance(column, Cells) or not any(map(_TIME.fullmatch, column.texts)):
        return column
    if any(is_date(text) and not _TIME.fullmatch(text) for text in column.texts):
        return column
    pairs = zip(column.values, column.texts, strict=True)
    return Cells(column.codes, [_time(t) if _TIME.fullmatch(t) else value for value, t in pairs])


def _time(text: str) -> str:
    moment = datetime.fromisoformat(text)
    # Excel counts a 29 February 1900 that never was.
    first = datetime(1899, 12, 31 if text < "1900-03" else 30)
    span = moment - (datetime(1904, 1, 1) if moment.year == 1904 else first)
    text = date_text(clock_days(span), "duration")
    return f"{text}:00" if text.count(":") == 1 else text  # 45:30 could pass for minutes.
