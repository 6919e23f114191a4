"""The columns as the tree kernels read them: a small whole number per cell.

Bins only speed the search up. The kernels look inside them, so no choice of edges changes a tree.
"""

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Codes, Floats, Mask
from plainfit.learn.tree.kernels.binning import fill_bins
from plainfit.table.columns import CategoryColumn, Column, Table
from plainfit.table.dataset import Dataset
from plainfit.work import Work

_MOST_EDGES = 254  # a byte also has to hold the blanks' bin and the one past the last edge
_SAMPLE_ROWS = 16_384

# A gain changes fastest near the ends of a column, so the bins are narrowest there.
_QUANTILES = (1 - np.cos(np.linspace(0, np.pi, _MOST_EDGES))) / 2


class Encoding:
    """Bin 0 of every column is its blanks. A category's other bins are its levels."""

    def __init__(self, table: Table, work: Work) -> None:
        self.columns = list(table)
        self.names = table.names
        self.is_category = np.array([c.kind == "category" for c in self.columns], dtype=np.uint8)
        self.is_date = np.array([c.kind == "date" for c in self.columns], dtype=np.bool_)
        self.n_bins = np.zeros(len(self.columns), dtype=np.intp)
        self.coarse = np.zeros((len(self.columns), 256), dtype=np.uint8)
        """Whether each bin of each numeric column can hold more than one value."""
        busy = work if len(table) > _SAMPLE_ROWS else work.alone()
        self._bins = busy.map(self._encode, range(len(self.columns)))
        cells = [c.codes if isinstance(c, CategoryColumn) else c.values for c in self.columns]
        self.bins_at = np.array([bins.ctypes.data for bins in self._bins], dtype=np.uintp)
        self.values_at = np.array([values.ctypes.data for values in cells], dtype=np.uintp)
        self.value_strides = np.array([values.strides[0] for values in cells], dtype=np.intp)
        self.most_bins = int(self.n_bins.max(initial=256)) + 1

    def _encode(self, index: int) -> NDArray[np.uint8] | Codes:
        column: Column = self.columns[index]
        if isinstance(column, CategoryColumn):
            self.n_bins[index] = len(column.levels) + 1
            return np.ascontiguousarray(column.codes, dtype=np.int32)
        every = -(-len(column) // _SAMPLE_ROWS)
        edges, coarse = bin_edges(column.values[::every], complete=every == 1)
        self.n_bins[index], self.coarse[index, : len(edges)] = len(edges), coarse
        bins = np.empty(len(column), dtype=np.uint8)
        fill_bins(column.values, edges, bins)
        return bins


def encoded(data: Dataset, work: Work) -> Encoding:
    return data.derived("tree bins", lambda: Encoding(data.features, work))


def bin_edges(sample: Floats, complete: bool) -> tuple[Floats, Mask]:
    """The upper edge of each bin, and whether the bin can hold more than one value."""
    ordered = np.sort(sample[~np.isnan(sample)])
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]
    if complete and len(distinct) <= _MOST_EDGES:
        return np.concatenate([[-np.inf], distinct, [np.inf]]), np.zeros(
            len(distinct) + 2, np.bool_
        )
    if 2 * len(distinct) <= _MOST_EDGES:
        marks = common = distinct
    else:
        marks = ordered[np.rint(_QUANTILES * (len(ordered) - 1)).astype(np.intp)]
        common = marks[1:][marks[1:] == marks[:-1]]
    with np.errstate(over="ignore"):  # a common value gets a bin to itself, from the float below
        edges = np.unique(np.concatenate([[-np.inf, np.inf], marks, np.nextafter(common, -np.inf)]))
        return edges, np.append(False, np.nextafter(edges[1:], -np.inf) != edges[:-1])
