"""Excel workbooks, old and new."""

import io
import re
import zipfile
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainfit.errors import PlainfitError, listing, not_found
from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table import limits
from plainfit.table.categories import is_padded
from plainfit.table.names import loose
from plainfit.table.numerals import PLAIN
from plainfit.table.raw import Numbers, RawColumn, RawTable, factorize, text_of
from plainfit.table.schema import Schema
from plainfit.table.sources.dialect import HEAD_ROWS
from plainfit.table.sources.duck import ParseError, database, text_cells
from plainfit.table.sources.layout import find_layout
from plainfit.table.sources.margins import without_margins

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,7})"[^>/]*>')


def open_workbook(
    content: bytes, name: str, options: ReadOptions, schema: Schema | None
) -> RawTable:
    import fastexcel

    try:
        _check_size(content, name)
        workbook = fastexcel.read_excel(content)
        sheet, notes = _choose_sheet(workbook.sheet_names, options.get("sheet"))
        # Text shows what a cell is, but rounds a number, so the sheet is loaded both ways.
        texts, numbers = (
            _columns(workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype))
            for dtype in ("string", "float")
        )
    except (fastexcel.FastExcelError, ParseError, zipfile.BadZipFile, zlib.error, RuntimeError):
        raise PlainfitError(
            f"{name} is not a workbook that can be read: it is damaged, locked with a password, or "
            "a zip archive of something else. Unpack it, or save it again as xlsx or CSV."
        ) from None
    top = options.get("skip", 0)
    rows = zip(*(column[top : top + HEAD_ROWS].tolist() for column in texts), strict=True)
    head = [[text_of(cell or "") for cell in row] for row in rows]
    if not any(map(any, head)):
        raise PlainfitError(f'The sheet "{sheet}" of {name} is empty. Name another with --sheet.')
    layout = find_layout(head, options, schema)
    top += layout.start + layout.named
    columns = [_column(*(each[top:] for each in both)) for both in zip(texts, numbers, strict=True)]
    names = head[layout.start] if layout.named else None
    raw = without_margins(names, columns, len(texts[0]) - top, keep_empty_rows=schema is not None)
    return replace(raw, notes=(*notes, *layout.notes, *raw.notes), from_text=True)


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
        said = Note("Sheet", f"{listing(sheets[:1])}, not {listing(sheets[1:], 3)} (--sheet)")
        return next(iter(sheets), ""), [said] if len(sheets) > 1 else []
    by_place = {str(place): sheet for place, sheet in enumerate(sheets, 1)}
    by_name = by_place | {loose(sheet): sheet for sheet in sheets}
    if wanted not in sheets and loose(str(wanted)) not in by_name:
        raise not_found("sheet", wanted, sheets)
    return wanted if wanted in sheets else by_name[loose(str(wanted))], []


def _columns(sheet: Any) -> list[NDArray[Any]]:
    if not sheet.width:
        return []
    with database() as (connection, _):
        return list(connection.from_arrow(sheet).fetchnumpy().values())


def _column(texts: NDArray[Any], numbers: NDArray[Any]) -> RawColumn:
    cells = text_cells(texts)
    plain = [bool(PLAIN["."].fullmatch(text)) and not is_padded(text) for text in cells.texts]
    exact = np.ma.filled(numbers, np.nan)
    # Past 2**53 a cell is a code typed as text, whose digits a float would lose.
    numeric = cells.spread(plain, False, np.bool_) & ~np.isnan(exact)
    if numeric.any() and (numeric | (cells.codes < 0)).all() and np.nanmax(np.abs(exact)) < 2**53:
        return Numbers(np.where(numeric, exact, np.nan))
    numeric &= np.abs(exact) < 2**53
    return factorize(
        np.where(numeric, exact.astype(object), np.array(texts.tolist(), object)).tolist()
    )
