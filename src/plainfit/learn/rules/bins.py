"""The training rows as the rule kernels read them: a bin per cell."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from plainfit.arrays import Codes, Mask, Rows
from plainfit.table.columns import BLANK, CategoryColumn, Column
from plainfit.table.dataset import Dataset

_MOST_BINS = 256


class Test(NamedTuple):
    """A condition in terms of bins."""

    column: int
    allowed: bytes
    """1 for each of the column's bins that passes."""
    size: int
    """How many conditions it counts as: 2 for a range with both ends."""
    price: float

    @property
    def passes(self) -> Mask:
        return np.frombuffer(self.allowed, dtype=np.bool_)


Tests: TypeAlias = tuple[Test, ...]


class Bins:
    """Bin 0 of each column is its blanks. The others are levels, or runs of values in order.

    Only the rows that count are held. In the arrays, a column's bins are numbered from its start.
    """

    def __init__(self, data: Dataset, tops: Sequence[Rows] = ()) -> None:
        self.data = data
        self.columns = list(data.features)
        self.is_category = np.array([c.kind == "category" for c in self.columns], dtype=np.bool_)
        self.tops = tops or [_coarse_tops(column, data) for column in self.columns]
        """Per column, the highest code or rank in each bin."""
        self.starts = np.cumsum([0, *map(len, self.tops)], dtype=np.intp)
        self.by_column = np.empty((len(self.columns), len(data.rows)), dtype=np.int32)
        for index, (column, own) in enumerate(zip(self.columns, self.tops, strict=True)):
            bin_of_code = np.repeat(np.arange(len(own)), np.diff(own, prepend=BLANK - 1))
            self.by_column[index] = bin_of_code[_codes(column, data) - BLANK] + self.starts[index]
        self.by_row = np.ascontiguousarray(self.by_column.T)

    def of_column(self, column: int) -> Codes:
        """Each row's bin, from 0."""
        bins: Codes = self.by_column[column] - int(self.starts[column])
        return bins

    def sharpened(self, rules: Sequence[Tests]) -> tuple["Bins", tuple[Tests, ...]]:
        """Bins with one for every value near the rules' cuts, and the same rules in those bins."""
        near = [np.zeros(len(own), dtype=np.bool_) for own in self.tops]
        for test in (test for tests in rules for test in tests):
            before_cut = np.flatnonzero(np.diff(test.passes[1:])) + 1
            near[test.column][before_cut] = near[test.column][before_cut + 1] = True
        tops = [
            np.union1d(own, _codes(column, self.data)[near[index][self.of_column(index)]])
            for index, (column, own) in enumerate(zip(self.columns, self.tops, strict=True))
        ]
        parents = [np.searchsorted(old, new) for old, new in zip(self.tops, tops, strict=True)]
        return Bins(self.data, tops), tuple(
            tuple(t._replace(allowed=t.passes[parents[t.column]].tobytes()) for t in tests)
            for tests in rules
        )


def _codes(column: Column, data: Dataset) -> Codes:
    return (column.codes if isinstance(column, CategoryColumn) else column.ranked[1])[data.rows]


def _coarse_tops(column: Column, data: Dataset) -> Rows:
    weights = np.bincount(_codes(column, data) - BLANK, data.weights[data.rows])[1:]
    tops = np.flatnonzero(weights)
    if column.kind != "category" and len(tops) > _MOST_BINS:
        # By weight and by distinct values alike, so that a long thin tail gets its bins too.
        share = np.cumsum(weights[tops] / weights.sum() + 1 / len(tops)) / 2
        run = np.ceil(share * _MOST_BINS - 1e-6)
        tops = tops[np.diff(run, append=np.inf) > 0]
    return np.append(BLANK, tops)
