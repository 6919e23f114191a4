"""What is true of a column, apart from what is decided about it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats, Rows
from plainfit.table.codes import code_indices
from plainfit.table.columns import CategoryColumn, Column, NumberColumn
from plainfit.table.floats import copy_as_written
from plainfit.work import Work

SAMPLE = 1_000
"""The rows looked at to rule something out before all of them are checked."""

_TILE_CELLS = 2**16
_TILE_WIDTH = 128


@dataclass(frozen=True)
class Extent:
    """A column's blanks and, for numbers and dates, its range. Those of parts add up."""

    missing: int
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Frequencies:
    """How a column's rows are spread over its values."""

    missing: int
    filled: int
    most_distinct: int
    """A bound on the number of values, known without counting."""
    counts: Callable[[], Rows]
    """Counts the rows of each value, or of a sample of values. Only whole numbers are counted."""


def frequencies_of(column: Column, extent: Extent) -> Frequencies:
    def counts() -> Rows:
        if isinstance(column, CategoryColumn):
            found = np.bincount(column.codes + 1)[1:]
            return found[found > 0]
        values = column.values[~column.blank]
        return np.unique(values if is_whole(values) else values[:0], return_counts=True)[1]

    filled = len(column) - extent.missing
    most = len(column.levels) if isinstance(column, CategoryColumn) else filled
    return Frequencies(extent.missing, filled, most, counts)


def extent_of(column: Column) -> Extent:
    if isinstance(column, CategoryColumn):
        return Extent(int(np.count_nonzero(column.blank)))
    return _extents([_measure(column.values[np.newaxis])])[0]


def amounts_extent(column: Column, has_codes: bool) -> Extent:
    """Return the extent of a column whose special codes, if it has any, are no blanks."""
    extent = extent_of(column)
    if not (has_codes and isinstance(column, NumberColumn)):
        return extent
    codes = int(np.count_nonzero(code_indices(column.values) >= 0))
    return replace(extent, missing=extent.missing - codes)


def has_only_bits(column: Column, extent: Extent) -> bool:
    """Return whether the column is a number that is 0 or 1 wherever it is not blank."""
    if not isinstance(column, NumberColumn) or {extent.low, extent.high} - {0, 1, None}:
        return False
    return column.kind == "number" and not ((column.values > 0) & (column.values < 1)).any()


def scan_matrix(
    matrix: NDArray[Any], rows: Rows | None, contiguous: bool, work: Work
) -> tuple[Floats, list[Extent]]:
    """Return the columns of a matrix as the rows of a float array, and the extent of each.

    Walking down one column of a row-major matrix wastes most of every cache line, so the matrix
    is transposed in tiles that fit the cache, and each is measured while it is there.
    """
    height, width = len(matrix if rows is None else rows), matrix.shape[1]
    as_it_is = matrix.dtype == np.float64 and rows is None
    as_it_is = as_it_is and (matrix.flags.f_contiguous or not contiguous)
    columns = matrix.T if as_it_is else np.empty((width, height))
    tall = _TILE_CELLS // min(width, _TILE_WIDTH)

    def scan(corner: tuple[int, int]) -> Floats:
        across = slice(corner[0], corner[0] + _TILE_WIDTH)
        down = slice(corner[1], corner[1] + tall)
        tile = matrix[down if rows is None else rows[down], across].T
        if as_it_is:
            return _measure(np.ascontiguousarray(tile))
        copy_as_written(columns[across, down], tile)
        return _measure(columns[across, down])

    tops = range(0, height, tall)
    measures = work.map(
        scan, [(left, top) for left in range(0, width, _TILE_WIDTH) for top in tops]
    )
    bands = (measures[start : start + len(tops)] for start in range(0, len(measures), len(tops)))
    return columns, [extent for band in bands for extent in _extents(band)]


def few_whole_values(values: Floats, most: int) -> Floats | None:
    """Return the distinct values, if they are whole numbers and no more than `most`."""
    distinct = np.unique(values[:SAMPLE])
    if len(distinct) <= most and is_whole(distinct):
        distinct = np.union1d(distinct, values[~np.isin(values, distinct)])
    return distinct if len(distinct) <= most and is_whole(distinct) else None


def is_whole(values: Floats) -> bool:
    return bool((values == np.floor(values)).all())


def _measure(columns: Floats) -> Floats:
    """Return the blanks, the least and the greatest value of each row of this array."""
    low = columns.min(axis=1)
    if not np.isnan(low).any():
        return np.array([np.zeros(len(low)), low, columns.max(axis=1)])
    missing = np.count_nonzero(np.isnan(columns), axis=1)
    return np.array([missing, np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)])


def _extents(measures: list[Floats]) -> list[Extent]:
    blanks, lows, highs = np.stack(measures, axis=1)
    # Adding zero makes -0.0 and 0.0 the same, whichever row came first.
    totals = blanks.sum(axis=0), np.fmin.reduce(lows) + 0.0, np.fmax.reduce(highs) + 0.0
    return [
        Extent(int(missing), low, high) if low == low else Extent(int(missing))
        for missing, low, high in zip(*(total.tolist() for total in totals), strict=True)
    ]
