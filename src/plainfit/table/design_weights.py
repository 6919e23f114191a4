"""From the weights and counts that were read to those that a learner sees.

Weights are scaled to a mean of 1, and rows are repeated by their counts. Both need only a few
totals of the whole table, so a partition gets the rows that it would have had in memory.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plainfit.arrays import Floats, Rows
from plainfit.errors import PlainfitError
from plainfit.table.columns import stored
from plainfit.table.dataset import LOTS, Dataset
from plainfit.table.design import SamplingDesign, scaled_weights
from plainfit.table.hashing import row_hashes, uniform

MOST_EXPANDED_ROWS = 100_000
MOST_EXPANDED_CELLS = 4_000_000
MOST_CELLS_OF_A_CROSS_TABLE = 10_000
_FEWEST_CELLS_OF_A_CROSS_TABLE = 4


@dataclass(frozen=True)
class WeightTotals:
    """Of the rows whose weight and count are both positive. Those of partitions add up."""

    rows: float
    """The sum of the counts."""
    weight: float
    """The sum of weight × count."""
    least: float
    largest: float
    counts_are_whole: bool

    @classmethod
    def of(cls, data: Dataset) -> Self:
        counts = data.design.entry_rows
        weights = data.weights[counts > 0]
        extent = float(weights.min(initial=np.inf)), float(weights.max(initial=0))
        is_whole = data.counts is None or not (counts % 1).any()
        return cls(float(counts.sum()), float((data.weights * counts).sum()), *extent, is_whole)

    def __add__(self, other: Self) -> "WeightTotals":
        return WeightTotals(
            self.rows + other.rows,
            self.weight + other.weight,
            min(self.least, other.least),
            max(self.largest, other.largest),
            self.counts_are_whole and other.counts_are_whole,
        )

    def checked(self) -> Self:
        if not self.rows:
            raise PlainfitError(
                "Every row's weight or count is zero. Give at least one row a positive one."
            )
        if self.rows > 1e15:
            raise PlainfitError(
                "The counts add up to over 1e15. If they are weights, use --weight."
            )
        return self


def weighted(data: Dataset, totals: WeightTotals | None = None) -> Dataset:
    """Return a dataset as it was read, made ready for learning. A partition needs `totals`."""
    if totals or data.counts is not None or (data.weights != 1).any():
        data = _scaled_and_expanded(data, totals or WeightTotals.of(data).checked())
    return data if data.exposure is None else data.reweighted(data.weights * data.exposure)


def _scaled_and_expanded(data: Dataset, totals: WeightTotals) -> Dataset:
    base = max(totals.least, totals.largest * 1e-100)
    weights = scaled_weights(data.weights, base, totals.weight / totals.rows)
    counts = data.counts
    data = replace(data, weights=weights, counts=None, is_weighted=totals.least < totals.largest)
    if counts is None:
        return data
    if not totals.counts_are_whole:  # no table has a fraction of a row, so none is expanded
        return data.reweighted(weights * counts)
    counts = np.where(weights > 0, counts, 0)
    most = min(MOST_EXPANDED_ROWS, MOST_EXPANDED_CELLS // (1 + len(data.features.names)))
    if totals.rows <= most:
        rows, copies = _repeated(counts)
        return replace(data.take(rows), pieces=copies)
    return _dealt(data, counts, totals.rows / most)


def unexpanded(data: Dataset) -> SamplingDesign:
    """Return the design of a dataset as it was read, with one entry for each of its rows."""
    totals = WeightTotals.of(data).checked()
    weights = data.weights / totals.largest * (1 if data.counts is None else data.counts)
    return replace(data.design, weights=weights, is_weighted=totals.least < totals.largest)


def is_cross_table(data: Dataset) -> bool:
    """Return whether the weights, as read, must be counts of the rows in each cell of a table.

    They are whole, no two rows are alike, and most rows share their cell with another class.
    """
    rows = len(data)
    if not (
        data.n_classes and _FEWEST_CELLS_OF_A_CROSS_TABLE <= rows <= MOST_CELLS_OF_A_CROSS_TABLE
    ):
        return False
    if (data.weights % 1).any() or data.weights.min() == data.weights.max():
        return False
    columns = [*map(stored, data.features)]
    if len(np.unique(row_hashes([*columns, data.y], rows))) < rows:
        return False
    classes_in_cell = np.unique(row_hashes(columns, rows), return_counts=True)[1]
    return bool(2 * np.count_nonzero(classes_in_cell == 1) < rows)


def _dealt(data: Dataset, counts: Floats, piece_size: float) -> Dataset:
    """Return the rows with each count dealt at random among the lots, of which folds are made.

    A large count is dealt row by row, so that a fold has a binomial share of it. A smaller one
    is dealt in equal pieces of at most `piece_size`, which bounds the dataset's length.
    """
    n_pieces = np.minimum(np.ceil(counts / piece_size), LOTS)
    rows, copies = _repeated(n_pieces)
    sizes = (counts[rows] + copies) // n_pieces[rows]
    lots = (LOTS * uniform(data.row_numbers[rows] * LOTS + copies, [LOTS])).astype(np.intp)
    ends = np.cumsum(n_pieces).astype(np.intp)
    for row in np.flatnonzero(n_pieces == LOTS):
        own, random = (
            slice(ends[row] - LOTS, ends[row]),
            np.random.default_rng(data.row_numbers[row]),
        )
        sizes[own], lots[own] = random.multinomial(int(counts[row]), [1 / LOTS] * LOTS), copies[own]
    rows, lots, sizes = rows[sizes > 0], lots[sizes > 0], sizes[sizes > 0]
    return replace(data.take(rows), weights=data.weights[rows] * sizes, counts=sizes, pieces=lots)


def _repeated(times: Floats) -> tuple[Rows, Rows]:
    """Return each index so many times over, and the number of each copy, from 0."""
    whole = times.astype(np.intp)
    rows = np.repeat(np.arange(len(whole)), whole)
    return rows, np.arange(len(rows)) - (np.cumsum(whole) - whole)[rows]
