"""The search for the best tree of every size on one set of rows, and what it minimizes."""

from itertools import zip_longest
from math import inf
from typing import NamedTuple

import numpy as np

from plainfit.arrays import Codes, Floats, Rows
from plainfit.learn.tree.answers import Counts, shrunk_values
from plainfit.learn.tree.cost_complexity import needs_own_tallies
from plainfit.learn.tree.encoding import Scoring, cost_weights, effective_rows, encoded
from plainfit.learn.tree.greedy import Greedy, Log, assemble
from plainfit.learn.tree.kernels.grower import Grower
from plainfit.learn.tree.kernels.search import Searcher
from plainfit.models.families import Tweedie
from plainfit.models.tree import Tree
from plainfit.selection.losses import CellModels, Metric, loss_sums
from plainfit.table.columns import CategoryColumn, Column
from plainfit.table.dataset import Dataset
from plainfit.work import Work

_RARE = 0.15  # if all but the commonest class hold less, errors say little about risk
_MOST_CUTS = 100  # neighbouring cuts are so alike that more of them add no chance gain


class Effort(NamedTuple):
    most_cells: int
    widths: tuple[int, ...]
    """How many columns are tried at each depth."""
    even: tuple[int, ...] = ()
    """How many are also tried at their best split into two large parts."""
    thorough: bool = False


_THOROUGH = Effort(256, (6, 6, 6, 6), thorough=True)
_EFFORTS = (
    Effort(200_000, (8, 4, 3, 3, 2, 2), (2, 1)),
    Effort(1_000_000, (6, 3, 2, 2), (1,)),
    Effort(5_000_000, (3, 2)),
)
_EFFORTS_WHEN_SMALL = (
    Effort(500_000, (12, 8, 6, 4, 3, 2), (6, 4, 2, 1)),
    Effort(5_000_000, (6, 3, 2, 2), (2, 1)),
)
"""For a tree that is held to so few leaves that each split counts, and searching is cheap."""
_EFFORTS_FOR_NUMBERS = (Effort(2_000_000, (4, 3, 2), (1,)),)
_SMALL = 16
_MANY_CLASSES = 30  # past this each node costs more for every class, and trees get deeper too
_PENALTY_RATIO = 2.5
_MOST_PENALTIES = 20
_GAIN_PER_PENALTY = 0.5  # a weaker split can be worth keeping for those below it
_LOWEST_PENALTY = 0.25  # of the least gain, from which the selection penalty is taken too
_TYPICAL_SIZE = 16  # trees that share nodes are all shrunk as one of this size is


class Objective:
    """A leaf's loss is half its errors and half its Gini impurity, or else its impurity alone.

    For a tree that `ranks` it is the leaf's entropy, which also rewards telling low risks apart.

    If `penalized`, a split costs u·ln M. M is the number of splits that its column could offer,
    and u·ln M is about what the best of so many would gain on a column of noise.
    """

    def __init__(self, data: Dataset, penalized: bool, ranks: bool = False) -> None:
        weights = data.weights[data.rows]
        self.costs = np.empty((0, 0)) if data.costs is None else np.ascontiguousarray(data.costs)
        self.class_costs = (
            np.ones(data.n_classes) if data.costs is None else cost_weights(data.costs)
        )
        self.counts_errors, self.by_entropy = False, ranks
        self.row_amount = float(weights.sum()) / effective_rows(data)
        if power := data.schema.target.power:
            self.mean = float(np.average(data.y[data.rows], weights=weights)) or 1.0
            self.deviances = data.weights * Tweedie(power).deviance(data.y, np.array([[self.mean]]))
        if data.n_classes:
            classes = data.y[data.rows].astype(np.intp)
            amounts = np.bincount(classes, weights, data.n_classes) * self.class_costs
            self.counts_errors = not ranks and bool(amounts.max() <= (1 - _RARE) * amounts.sum())
            self.row_amount = float(amounts.sum()) / effective_rows(data)
        self.error_share = 0.5 / _unit_of_cost(data.costs) if self.counts_errors else 0.0
        self.impurity_share = 0.5 if self.counts_errors else 1.0
        self.selection_weight = self.row_amount if penalized else 0.0
        self.n_cuts = np.array([_n_cuts(c, data.rows) if penalized else 1.0 for c in data.features])


def _unit_of_cost(costs: Floats | None) -> float:
    """The mean cost of an error on the class that matters most, whose cost weight is 1."""
    if costs is None:
        return 1.0
    return float(costs.sum(axis=1).max()) / (len(costs) - 1) or 1.0


def _n_cuts(column: Column, rows: Rows) -> float:
    if isinstance(column, CategoryColumn):
        return 1.0
    for some in (rows[: 10 * _MOST_CUTS], rows):  # the first rows nearly always settle it
        values = np.unique(column.values[some])
        cuts = int(np.count_nonzero(~np.isnan(values))) - 1
        if cuts >= _MOST_CUTS or len(some) == len(rows):
            break
    return float(min(max(cuts, 1), _MOST_CUTS))


def effort_for(data: Dataset, limits: Greedy, is_rewarded: bool = True) -> Effort | None:
    """Return None if only the greedy tree is to be grown.

    That is so for a very large table, and for a large tree unless searching `is_rewarded`.
    """
    cells = len(data.rows) * len(data.features.names) * max(data.n_classes / _MANY_CLASSES, 1) ** 2
    efforts: tuple[Effort, ...] = _EFFORTS if data.n_classes else _EFFORTS_FOR_NUMBERS
    if min(limits.max_leaves or inf, 2 ** min(limits.max_depth or _SMALL, _SMALL)) <= _SMALL:
        efforts = _EFFORTS_WHEN_SMALL
    elif not is_rewarded:
        efforts = ()
    return next((effort for effort in (_THOROUGH, *efforts) if cells <= effort.most_cells), None)


class TreeSearch:
    """`deepen` gives the prunings of the greedy tree, which `widen` can only improve on.

    A split's gain is counted as a share of the impurity of all the rows.
    """

    def __init__(self, data: Dataset, objective: Objective, limits: Greedy, work: Work) -> None:
        self._data, self._objective, self._encoding = data, objective, encoded(data, work)
        scoring = Scoring(data, limits.measure, limits.min_leaf, penalize_levels=True)
        self._midpoint, rows = limits.midpoint, len(data.rows)
        depth = rows if limits.deepest is None else min(limits.deepest, rows)
        self._grower = Grower(self._encoding, scoring, scoring.rows, depth, lambda _: work.check())
        self._searcher = Searcher(self._grower, objective, _slots(limits.max_leaves, rows))
        self._impurity, self._rows = self._grower.impurity or 1.0, effective_rows(data)
        self.least_gain = inf
        """How far the greedy tree has been grown."""

    def deepen(self, least_gain: float = 0) -> None:
        """Grow the greedy tree on, until small nodes gain less than `least_gain`."""
        if least_gain < self.least_gain:
            self._searcher.deepen(least_gain * self._impurity)
            self.least_gain = least_gain

    def gain_of_split(self, rank: int) -> float:
        """Return what the greedy tree's split of that rank gains, or 0 if it has fewer."""
        gains = np.sort(Log(*self._grower.log(copy=False)).nodes["gain"])[::-1]
        return float(gains[rank]) / self._impurity if rank < len(gains) else 0.0

    @property
    def sizes(self) -> Rows:
        """Rising from 1. A size is left out if a smaller tree is as good."""
        points, whole = self._searcher.points()
        return points["leaves"][whole].astype(np.intp)

    @property
    def objectives(self) -> Floats:
        points, whole = self._searcher.points()
        return points["loss"][whole].astype(np.float64)

    @property
    def left(self) -> float:
        """The share of the loss that a tree of typical size leaves."""
        return float(self.objectives[self.within(_TYPICAL_SIZE)] / (self.objectives[0] or 1))

    def within(self, leaves: Rows | int) -> Rows:
        """The index in `sizes` of the best tree with at most so many leaves."""
        return np.asarray(np.searchsorted(self.sizes, leaves, side="right") - 1)

    def widen(self, effort: Effort, least_gain: float = 0) -> None:
        """Look past the greedy choices, for trees whose splits gain `least_gain` or more."""
        whole = self.objectives[0]
        row = self._objective.row_amount if self._data.n_classes else whole / self._rows
        lowest = 0 if effort.thorough else max(row / 2, whole * least_gain * _LOWEST_PENALTY)
        penalties = whole / 4 / _PENALTY_RATIO ** np.arange(_MOST_PENALTIES)
        penalties = np.append(penalties[penalties > max(2 * lowest, row)], lowest)
        shares = np.maximum(penalties / (whole or 1) * _GAIN_PER_PENALTY, least_gain)
        gains = shares * (0 if effort.thorough else self._impurity)
        widths = np.array([*zip_longest(effort.widths, effort.even, fillvalue=0)], dtype=np.intp)
        self._searcher.search(widths, penalties, gains, effort.thorough)

    def loss_sums(self, metric: Metric, weights: Floats, rows: Rows | None = None) -> Floats:
        """Return the `loss_sums` of each size on these rows, or else on its own."""
        data, log = self._data, Log(*self._grower.log(copy=False))
        nodes, parents, trees, cells = self._searcher.layout()
        stats, weight = log.stats[nodes], log.nodes["weight"][nodes]
        estimates = stats / weight[:, None] if data.n_classes else stats[:, :1]
        if metric not in ("accuracy", "cost"):
            depths = log.nodes["depth"][nodes]
            layers = np.split(np.argsort(depths), np.bincount(depths).cumsum()[:-1])
            counts = Counts(estimates, weight, stats[0], parents, layers)
            estimates = shrunk_values(counts, data, self._rows, self.left)
        if rows is None and not needs_own_tallies(data, metric):  # they are counted already
            tallies = np.zeros((2 * len(nodes), stats.shape[1]))
            tallies[::2] = stats if data.n_classes else stats[:, 1:]
        else:
            rows, weights = data.rows if rows is None else rows, np.ascontiguousarray(weights)
            tallies = self._searcher.tallies(nodes, estimates[:, 0], rows, weights, metric == "mae")
        estimates = estimates.repeat(2, axis=0)  # a node is two cells: as a leaf, and as a split
        return loss_sums(metric, CellModels(estimates, tallies, trees, cells), data.costs)

    def tree(self, leaves: int) -> Tree:
        points, whole = self._searcher.points()
        layers = [points[[whole.start + self.within(leaves)]]]
        while len(inner := layers[-1][layers[-1]["left"] >= 0]):
            layers.append(points[np.column_stack([inner["left"], inner["right"]]).ravel()])
        chosen = np.concatenate(layers)
        log, classifies = Log(*self._grower.log(copy=False)), bool(self._data.n_classes)
        nodes = chosen["node"].astype(np.intp)
        return assemble(log, nodes, chosen["left"] >= 0, self._encoding, classifies, self._midpoint)


def _slots(max_leaves: int | None, rows: int) -> Codes:
    """Small sizes each keep their best tree. Large ones within 4% of each other share one."""
    exact = 32 if max_leaves is None else min(max_leaves, 512)
    sizes = np.arange(min(max_leaves or rows, rows) + 1).clip(1)
    shared = exact + np.ceil(np.log(sizes / exact) / np.log(1.04))
    return (np.where(sizes <= exact, sizes, shared) - 1).astype(np.int32)
