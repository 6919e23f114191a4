"""Columns as CSV that a spreadsheet shows and never runs."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainfit.views.characters import safe

_ROWS_AT_ONCE = 65_536
_FORMULA = re.compile(r"\s*[=@+\-＝＠＋－]")
_HARMLESS = re.compile(r"[+\-]+|=|@|[+\-](\d[\d,]*\.?\d*|\.\d+)([eE][+\-]?\d+)?%?")

Columns = dict[str, NDArray[Any]]


def csv_chunks(columns: Columns) -> Iterator[bytes]:
    yield _csv([[inert(name)] for name in columns])
    for start in range(0, max(map(len, columns.values())), _ROWS_AT_ONCE):
        yield _csv(
            [csv_cells(values[start : start + _ROWS_AT_ONCE]) for values in columns.values()]
        )


def inert(text: str) -> str:
    """A cell that would be read as a formula gets a leading apostrophe; signs and numbers don't."""
    text = safe(text, keep="\n\t")
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def csv_cells(values: NDArray[Any]) -> list[Any]:
    if values.dtype == np.bool_:
        values = np.where(values, "true", "false")
    cells: list[Any] = values.tolist()
    if values.dtype.kind not in "OUT":
        return cells
    written = {cell: inert(cell) if isinstance(cell, str) else cell for cell in set(cells)}
    return [written[cell] for cell in cells]


def _csv(columns: list[list[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
    return text.getvalue().encode()
