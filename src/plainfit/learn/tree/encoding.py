"""The columns, target, weights and criterion as the tree kernels read them.

Bins only speed the search up. The kernels look inside them, so no choice of edges changes a tree.
"""

from math import frexp
from typing import Literal, TypeAlias

import numpy as np

from plainfit.arrays import Codes, Floats, Mask
from plainfit.learn.tree.kernels.binning import fill_bins, find_edges
from plainfit.models.families import Tweedie
from plainfit.models.tree import Tree, sum_over_children, summed_upward
from plainfit.table.columns import CategoryColumn, Column, Table
from plainfit.table.dataset import Dataset, Problem
from plainfit.work import Work

BLOCK = 8  # as in kernels/histogram.pxd
_MOST_EDGES = 254  # a byte also has to hold the blanks' bin and the one past the last edge
_MANY_LEVELS = 50
_WHOLE_CHANCE = 1.5
"""Times the usual penalty: all that the levels explain by chance, which pruning cannot undo."""
_SAMPLE_ROWS = 16_384
_CELLS_WORTH_THREADS = 1_000_000

# A gain changes fastest near the ends of a column, so the bins are narrowest there.
_QUANTILES = (1 - np.cos(np.linspace(0, np.pi, _MOST_EDGES))) / 2


class Encoding:
    """Bin 0 of every column is its blanks. A category's other bins are its levels.

    Eight columns lie side by side in each block, so that one load from memory serves them all.
    A category with too many levels for a byte is read from its own codes instead.
    """

    def __init__(self, table: Table, work: Work) -> None:
        self.columns = list(table)
        self.names = table.names
        self.is_category = np.array([c.kind == "category" for c in self.columns], dtype=np.uint8)
        self.is_date = np.array([c.kind == "date" for c in self.columns], dtype=np.bool_)
        self.cells = [_cells(column) for column in self.columns]
        self.cells_at = np.array([cells.ctypes.data for cells in self.cells], dtype=np.uintp)
        self.cell_strides = np.array([cells.strides[0] for cells in self.cells], dtype=np.intp)
        n_blocks = -(-len(self.columns) // BLOCK)
        self.blocks = np.zeros((n_blocks, len(table), BLOCK), dtype=np.uint8)
        self.n_bins = np.ones(n_blocks * BLOCK, dtype=np.intp)
        self.edges = np.full((len(self.columns), 256), np.inf)
        self.coarse = np.zeros((n_blocks * BLOCK, 256), dtype=np.uint8)
        """Whether each bin of each numeric column can hold more than one value."""
        is_big = len(table) > _SAMPLE_ROWS and self.blocks.size > _CELLS_WORTH_THREADS
        (work if is_big else work.alone()).map(self._fill, range(n_blocks))
        self.most_bins = int(self.n_bins.max(initial=256)) + 1
        in_blocks = np.where(self.n_bins <= 256, self.n_bins, 1)
        self.block_bins = in_blocks.reshape(-1, BLOCK).max(axis=1)
        self.coarse_bits = np.packbits(
            self.coarse.reshape(-1, BLOCK, 256), axis=1, bitorder="little"
        )[:, 0]
        """`coarse` by block and bin, with a bit for each column."""

    def _fill(self, block: int) -> None:
        values, edges, bins = [], [], []
        for index in range(block * BLOCK, min((block + 1) * BLOCK, len(self.columns))):
            column, own_bins = self.columns[index], self.blocks[block, :, index % BLOCK]
            if isinstance(column, CategoryColumn):
                self.n_bins[index] = len(column.levels) + 1
                if self.n_bins[index] <= 256:
                    own_bins[:] = column.codes + 1
                continue
            every = -(-len(column) // _SAMPLE_ROWS)
            ordered, own_edges = np.sort(column.values[::every]), self.edges[index]
            count = find_edges(ordered, every == 1, _QUANTILES, own_edges, self.coarse[index])
            self.n_bins[index] = count
            values.append(column.values)
            edges.append(own_edges[:count])
            bins.append(own_bins)
        if values:
            fill_bins(values, edges, bins)


def _cells(column: Column) -> Floats | Codes:
    if isinstance(column, CategoryColumn):
        return np.asarray(column.codes, dtype=np.int32)
    return column.values


def encoded(data: Dataset, work: Work) -> Encoding:
    return data.derived("tree bins", lambda: Encoding(data.features, work))


def bin_edges(sample: Floats, complete: bool) -> tuple[Floats, Mask]:
    """The upper edge of each bin, and whether the bin can hold more than one value."""
    edges, coarse = np.empty(256), np.empty(256, dtype=np.uint8)
    count = find_edges(np.sort(sample), complete, _QUANTILES, edges, coarse)
    return edges[:count], coarse[:count].view(np.bool_)


Criterion: TypeAlias = Literal["gini", "entropy", "squared_error", "deviance"]
_KERNEL_CRITERIA = {"gini": 0, "entropy": 1, "squared_error": 2, "deviance": 2}


def usual_criterion(problem: Problem) -> Criterion:
    if problem.n_classes:
        return "gini"
    return "deviance" if problem.schema.target.power else "squared_error"


def effective_rows(data: Dataset) -> float:
    """Return the rows that a noise variance is divided by. Unequal exposures waste none."""
    return data.design.without_exposure().effective_rows


class Scoring:
    """A row's amount is its weight times the cost of getting its class wrong, scaled to about 1.

    `multiway` gives every level a branch, and the blanks another. `penalize_levels` takes from a
    category's gain what the best of its subsets would gain by chance. Given a `row_weight`, that is
    done for a category of many levels in any case. If `data` is only a part of a table, `whole`
    has the table's heaviest weight and the number of its rows that count.
    """

    def __init__(
        self,
        data: Dataset,
        criterion: Criterion | None = None,
        min_leaf: float = 0,
        multiway: bool = False,
        penalize_levels: bool = False,
        whole: tuple[float, int] | None = None,
        midpoint: bool = False,
        row_weight: float = 0,
    ) -> None:
        self.midpoint, self.n_classes = midpoint, data.n_classes
        self.signs = np.array([data.signs.get(n, 0) for n in data.features.names], dtype=np.int32)
        self.measure = criterion or usual_criterion(data)
        self.criterion = _KERNEL_CRITERIA[self.measure]
        self.power = data.schema.target.power * (self.measure == "deviance")
        self.min_leaf, self.multiway = float(min_leaf), multiway
        self.y = np.ascontiguousarray(data.y, dtype=np.int32 if data.n_classes else np.float64)
        self.rows = data.rows.astype(np.int32)
        counted = data.weights if len(data.rows) == len(data) else data.weights[data.rows]
        heaviest, n_rows = whole or (float(counted.max()), len(counted))
        unit = self.unit = 2.0 ** (frexp(heaviest)[1] - 1)
        class_costs = cost_weights(data.costs) if data.costs is not None else None
        self.all_alike = class_costs is None and counted.min() == heaviest == unit
        if self.all_alike:
            self.weights = np.ascontiguousarray(data.weights)
            self.amounts = self.weights if unit == 1 else self.weights / unit
        else:
            self.amounts = _summable(data.weights / unit, n_rows)
            self.weights = self.amounts * unit
        self.weight_per_amount = np.full(data.n_classes, unit)
        if class_costs is not None:
            self.amounts = _summable(self.amounts * class_costs[self.y.astype(np.intp)], n_rows)
            self.weight_per_amount /= class_costs
        elif not data.n_classes:
            self.weight_per_amount = np.array([unit, 0, 0])
        self.lightest = float(self.amounts.min(initial=2.0, where=self.amounts > 0))
        self.selection_weight, self.free_levels = _WHOLE_CHANCE * row_weight / unit, _MANY_LEVELS
        if penalize_levels:
            self.free_levels = 0
            self.selection_weight = float(self.amounts.sum()) / effective_rows(data)


def cost_weights(costs: Floats) -> Floats:
    """How much a row of each class matters, at most 1: the sum of the costs of its errors."""
    class_costs = costs.sum(axis=1) - len(costs) * costs.min(axis=1)
    return np.asarray(np.maximum(class_costs / (class_costs.max() or 1), 1e-6))


def impurities(
    tree: Tree, measure: Criterion, costs: Floats | None = None, power: float = 0
) -> Floats:
    """Each node's impurity times its amount: entropy in bits, Gini, or the squared error.

    Of a deviance, the counts give only the part that the splits beneath the node remove.
    """
    if measure == "deviance":
        means = tree.stats[:, 0]
        apart = Tweedie(power).deviance(means, means[None, np.maximum(tree.parent, 0)])
        return summed_upward(tree, sum_over_children(tree, tree.weight * apart))
    if measure == "squared_error":
        return tree.stats[:, 1]
    amounts = tree.stats if costs is None else tree.stats * cost_weights(costs)
    totals = amounts.sum(axis=1, keepdims=True)
    shares = np.divide(amounts, totals, out=np.ones_like(amounts), where=amounts > 0)
    per_row = 1 - shares if measure == "gini" else -np.log2(shares)
    impurity: Floats = (amounts * per_row).sum(axis=1) + 0.0
    return impurity


def _summable(amounts: Floats, rows: int) -> Floats:
    """Amounts under 2, rounded just enough that any sum of `rows` of them is exact."""
    step = 2.0 ** (rows.bit_length() - 52)
    return np.maximum(np.rint(amounts / step), amounts > 0) * step
