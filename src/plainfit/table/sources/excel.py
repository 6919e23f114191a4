"""Excel workbooks, old and new."""

import io
import re
import zipfile
import zlib
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError, not_found
from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table import limits
from plainfit.table.columns import BLANK
from plainfit.table.names import loose
from plainfit.table.numerals import PLAIN
from plainfit.table.raw import Cells, Numbers, RawColumn, RawTable, factorize
from plainfit.table.remarks import quoted
from plainfit.table.schema import Schema
from plainfit.table.sources.dialect import HEAD_ROWS
from plainfit.table.sources.duck import ParseError, database, fetch
from plainfit.table.sources.layout import find_layout
from plainfit.table.sources.margins import without_margins

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,7})"[^>/]*>')
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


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
    tops = (replace(cells, codes=cells.codes[top : top + HEAD_ROWS]) for cells in sheet.texts)
    head = list(zip(*(cells.spread(cells.texts, "", object) for cells in tops), strict=True))
    if not any(map(any, head)):
        raise PlainfitError(f'The sheet "{sheet.name}" of {name} is empty. Name another (--sheet).')
    layout = find_layout(head, options, schema)
    bottom = max(len(sheet.texts[0]) - options.get("footer", 0), 0)
    rows = np.arange(top + layout.start + layout.named, bottom)
    pairs = zip(sheet.texts, sheet.numbers, strict=True)
    columns = [_column(texts.take(rows), numbers[rows]) for texts, numbers in pairs]
    raw = without_margins(head[layout.start] if layout.named else None, columns, options, schema)
    return replace(raw, notes=(*sheet.notes, *layout.notes, *raw.notes), from_text=True)


def _load(content: bytes, name: str, wanted: str | None) -> _Sheet:
    import fastexcel

    try:
        _check_size(content, name)
        workbook = fastexcel.read_excel(content)
        sheet, notes = _choose_sheet(workbook.sheet_names, wanted)
        load = partial(workbook.load_sheet, sheet, header_row=None, skip_rows=0)
        # Text such as "1.234" loads as a float too, but only a true number loads as a truth.
        pairs = zip(_columns(load(dtypes="float")), _columns(load(dtypes="boolean")), strict=True)
        numbers = [np.where(np.ma.getmaskarray(truths), np.nan, floats) for floats, truths in pairs]
        return _Sheet(sheet, _columns(load(dtypes="string")), numbers, notes)
    except (fastexcel.FastExcelError, ParseError, *_ZIP_ERRORS):
        raise PlainfitError(
            f"{name} is not a workbook that can be read: it is damaged, locked with a password, or "
            "a zip archive of something else. Unpack it, or save it again as xlsx or CSV."
        ) from None


def _check_size(content: bytes, name: str) -> None:
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_expansion(name, len(content), sum(p.file_size for p in archive.infolist()))
        for part in archive.namelist():
            if part.startswith("xl/worksheets/"):
                _check_span(archive.read(part), name)


def _check_span(sheet: bytes, name: str) -> None:
    """A sheet is loaded as a full rectangle, so one far cell could take all the memory there is."""
    letters, last_row = set(), 0
    for cell in _FILLED_CELL.finditer(sheet):
        letters.add(cell[1])
        last_row = max(last_row, int(cell[2]))
    widths = (sum(26**power * (code - 64) for power, code in enumerate(x[::-1])) for x in letters)
    limits.check_cells(f"A sheet of {name}", max(widths, default=0) * last_row, limits.SHEET_CELLS)


def _choose_sheet(sheets: list[str], wanted: str | None) -> tuple[str, list[Note]]:
    if wanted is None:
        said = Note("Sheet", f"read {quoted(sheets[:1])}, not {quoted(sheets[1:])} (--sheet)")
        return next(iter(sheets), ""), [said] if len(sheets) > 1 else []
    by_place = {str(place): sheet for place, sheet in enumerate(sheets, 1)}
    by_name = by_place | {loose(sheet): sheet for sheet in sheets}
    if wanted not in sheets and loose(str(wanted)) not in by_name:
        raise not_found("sheet", wanted, sheets)
    return wanted if wanted in sheets else by_name[loose(str(wanted))], []


def _columns(sheet: Any) -> list[Any]:
    if not sheet.width:
        return []
    limits.check_columns(sheet.width)
    with database() as (connection, _):
        connection.from_arrow(sheet).create_view("sheet")
        return fetch(connection, [f"#{place + 1}" for place in range(sheet.width)], "sheet")


def _column(cells: Cells, numbers: Floats) -> RawColumn:
    """Dates and truths load as numbers too, and are told apart by their text."""
    plain = [bool(PLAIN["."].fullmatch(text)) for text in cells.texts]
    numeric = cells.spread(plain, False, np.bool_) & ~np.isnan(numbers)
    if numeric.any() and (numeric | (cells.codes == BLANK)).all():
        return Numbers(np.where(numeric, numbers, np.nan))
    if not numeric.any():
        return cells
    return factorize(np.where(numeric, numbers, cells.spread(cells.texts, None, object)).tolist())
