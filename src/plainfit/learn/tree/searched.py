"""The default learner: search for the best tree of every size, and let held-out rows pick one.

Each step from a parent's shares or mean to its child's is taken only by n / (n + borrowed).
So a node of n rows trusts itself that far, and takes the rest from the nodes above it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec import structs

from plainfit.arrays import Codes, Floats, Rows
from plainfit.learn.learner import Learned
from plainfit.learn.tree.encoding import Scoring, class_stakes, encoded, impurities
from plainfit.learn.tree.gains import tree_steps
from plainfit.learn.tree.greedy import Greedy, Log, assemble
from plainfit.learn.tree.kernels.grower import Grower
from plainfit.learn.tree.kernels.search import Searcher
from plainfit.models.decisions import TIE, decide, worth_of_answers
from plainfit.models.records import Sizing
from plainfit.models.steps import NodeStep, TreeSteps
from plainfit.models.tree import Tree
from plainfit.options import Options
from plainfit.selection.losses import RANKING, CellModels, Metric, loss_sums, sizing_metric
from plainfit.selection.sizing import (
    FEWEST_ROWS,
    TOO_FEW_ROWS,
    LossCurve,
    PathLosses,
    Paths,
    enough_of,
    hold_out,
    penalized_tree_sizing,
    repeated,
    tree_sizing,
)
from plainfit.table.columns import CategoryColumn, Column
from plainfit.table.dataset import Dataset, Problem
from plainfit.work import Work

_RARE = 0.15  # if all but the commonest class hold less, errors say little about risk
_MOST_CUTS = 100  # neighbouring cuts are so alike that more of them add no luck


class Objective:
    """A leaf's loss is half its errors and half its Gini impurity, or else its impurity alone.

    For a tree that `ranks` it is the leaf's entropy, which also rewards telling low risks apart.

    If `priced`, a split costs u·ln M. M is the number of splits that its column could offer,
    and u·ln M is about what the best of so many would gain on a column of noise.
    """

    def __init__(self, data: Dataset, priced: bool, ranks: bool = False) -> None:
        weights = data.weights[data.rows]
        self.costs = np.empty((0, 0)) if data.costs is None else np.ascontiguousarray(data.costs)
        self.stakes = np.ones(data.n_classes) if data.costs is None else class_stakes(data.costs)
        self.counts_errors, self.by_entropy = False, ranks
        self.row_amount = float(weights.mean())
        if data.n_classes:
            classes = data.y[data.rows].astype(np.intp)
            amounts = np.bincount(classes, weights, data.n_classes) * self.stakes
            self.counts_errors = not ranks and bool(amounts.max() <= (1 - _RARE) * amounts.sum())
            self.row_amount = float(amounts.sum()) / len(weights)
        self.error_share = 0.5 / _unit_of_cost(data.costs) if self.counts_errors else 0.0
        self.impurity_share = 0.5 if self.counts_errors else 1.0
        self.luck_share = self.row_amount if priced else 0.0
        self.n_cuts = np.array([_n_cuts(c, data.rows) if priced else 1.0 for c in data.features])


def _unit_of_cost(costs: Floats | None) -> float:
    """The mean cost of an error on the class that matters most, whose stake is 1."""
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


Layers: TypeAlias = Sequence[slice] | Sequence[Rows]
"""The nodes at each depth."""

_FEWEST_FOR_SHARES = 4
_BORROWED_FOR_NOISE = 20
"""A node borrows so many rows times the share of impurity left, so an exact mean stays exact."""


def shrunk(tree: Tree, data: Problem, rows: int) -> Tree:
    """`rows` is how many rows the tree has counted, whatever their weights."""
    counted = tree.weight * (rows / tree.weight[0])
    impurity = impurities(tree, "gini" if data.n_classes else "squared_error")
    left = impurity[tree.n_branches == 0].sum() / (impurity[0] or 1)
    if data.n_classes:
        shares = leaning_shares(tree.value, counted, left, tree.parent, tree.layers)
        return structs.replace(
            tree, value=_with_own_answers(shares, tree.value, data.costs).clip(0, 1)
        )
    if not left:
        return tree
    trust = counted / (counted + _BORROWED_FOR_NOISE * left)
    return structs.replace(tree, value=_leaning(tree.value, trust, tree.parent, tree.layers))


def leaning_shares(
    shares: Floats, rows: Floats, left: float, parent: Rows | Codes, layers: Layers
) -> Floats:
    """Return the probabilities of nodes that counted these class `shares` in so many `rows`.

    `left` is the share of the root's impurity that the tree leaves.
    """
    borrowed = max(_BORROWED_FOR_NOISE * left, _FEWEST_FOR_SHARES)
    return _leaning(shares, rows / (rows + borrowed), parent, layers)


def _leaning(own: Floats, trust: Floats, parent: Rows | Codes, layers: Layers) -> Floats:
    steps = (own - own[parent]) * trust[:, None]
    value = own.copy()
    for layer in layers[1:]:
        value[layer] = value[parent[layer]] + steps[layer]
    return value


def _with_own_answers(value: Floats, shares: Floats, costs: Floats | None) -> Floats:
    """The pull is halved until each node's answer is one that its own counts give."""
    worth = shares if costs is None else shares @ worth_of_answers(costs)
    is_best = worth >= worth.max(axis=1, keepdims=True) - 2 * TIE
    while (flipped := ~is_best[np.arange(len(value)), decide(value, costs)]).any():
        value[flipped] = (value[flipped] + shares[flipped]) / 2
    return value


class Effort(NamedTuple):
    most_cells: int
    widths: tuple[int, ...]
    """How many columns are tried at each depth."""
    thorough: bool = False


_EFFORTS = (
    Effort(256, (6, 6, 6, 6), thorough=True),
    Effort(200_000, (8, 4, 3, 3, 2, 2)),
    Effort(1_000_000, (6, 3, 2, 2)),
    Effort(5_000_000, (3, 2)),
)
_MANY_CLASSES = 30  # past this each node costs more for every class, and trees get deeper too
_PRICE_RATIO = 2.5
_MOST_PRICES = 20
_GAIN_PER_PRICE = 0.5  # a weaker split can pay its way through those below it
_LOWEST_PRICE = 0.25  # of the least gain, since luck is charged against that too
_TYPICAL_SIZE = 16  # trees that share nodes all lean as one of this size does


def effort_for(data: Dataset) -> Effort | None:
    """None for a table so large that only the greedy tree is grown."""
    cells = len(data.rows) * len(data.features.names) * max(data.n_classes / _MANY_CLASSES, 1) ** 2
    return next((effort for effort in _EFFORTS if cells <= effort.most_cells), None)


class TreeSearch:
    """`deepen` gives the prunings of the greedy tree, which `widen` can only improve on.

    A split's gain is counted as a share of the impurity of all the rows.
    """

    def __init__(self, data: Dataset, objective: Objective, limits: Greedy, work: Work) -> None:
        self._data, self._objective, self._encoding = data, objective, encoded(data, work)
        scoring = Scoring(data, limits.measure, limits.min_leaf, fair=True)
        self._midpoint, rows = limits.midpoint, len(data.rows)
        depth = rows if limits.deepest is None else min(limits.deepest, rows)
        self._grower = Grower(self._encoding, scoring, scoring.rows, depth, lambda _: work.check())
        self._searcher = Searcher(self._grower, objective, _slots(limits.max_leaves, rows))
        self._impurity = self._grower.impurity or 1.0

    def deepen(self, least_gain: float = 0) -> None:
        """Grow the greedy tree on, until small nodes offer less than `least_gain`."""
        self._searcher.deepen(least_gain * self._impurity)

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

    def within(self, leaves: Rows | int) -> Rows:
        """The place in `sizes` of the best tree with at most so many leaves."""
        return np.asarray(np.searchsorted(self.sizes, leaves, side="right") - 1)

    def widen(self, effort: Effort, least_gain: float = 0) -> None:
        """Look past the greedy choices, for trees whose splits gain `least_gain` or more."""
        whole = self.objectives[0]
        row = self._objective.row_amount if self._data.n_classes else whole / len(self._data.rows)
        lowest = 0 if effort.thorough else max(row / 2, whole * least_gain * _LOWEST_PRICE)
        prices = whole / 4 / _PRICE_RATIO ** np.arange(_MOST_PRICES)
        prices = np.append(prices[prices > max(2 * lowest, row)], lowest)
        shares = np.maximum(prices / (whole or 1) * _GAIN_PER_PRICE, least_gain)
        gains = shares * (0 if effort.thorough else self._impurity)
        self._searcher.search(np.array(effort.widths), prices, gains, effort.thorough)

    def loss_sums(self, metric: Metric, weights: Floats, rows: Rows | None = None) -> Floats:
        """Return the `loss_sums` of each size on these rows, or else on its own."""
        data, log = self._data, Log(*self._grower.log(copy=False))
        nodes, parents, trees, cells = self._searcher.layout()
        stats, weight = log.stats[nodes], log.nodes["weight"][nodes]
        if rows is None and metric != "mae":  # they all end in leaves, and are counted already
            tallies = np.zeros((2 * len(nodes), stats.shape[1]))
            tallies[::2] = stats if data.n_classes else stats[:, 1:]
        else:
            rows, power = data.rows if rows is None else rows, 1 if metric == "mae" else 2
            tallies = self._searcher.tallies(nodes, rows, np.ascontiguousarray(weights), power)
        estimates = stats / weight[:, None] if data.n_classes else stats[:, :1]
        if metric in ("auc", "log_loss", "brier"):
            depths = log.nodes["depth"][nodes]
            layers = np.split(np.argsort(depths), np.bincount(depths).cumsum()[:-1])
            counted = weight * len(data.rows) / weight[0]
            left = self.objectives[self.within(_TYPICAL_SIZE)] / (self.objectives[0] or 1)
            estimates = leaning_shares(estimates, counted, float(left), parents, layers)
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


def searched_steps(tree: Tree, data: Dataset, limits: Greedy, work: Work) -> TreeSteps:
    steps = tree_steps(tree, data, replace(limits, max_leaves=tree.size), work)
    return structs.replace(steps, nodes=tuple(_with_reason(n, tree.size) for n in steps.nodes))


def _with_reason(node: NodeStep, leaves: int) -> NodeStep:
    if node.winner is None:
        return node
    greedy = max(node.candidates, key=lambda candidate: candidate.gain).column
    if node.winner == greedy:
        return node
    remark = (
        f"{greedy} gains at least as much at once, but {node.winner} leads to the better tree of "
        f"{leaves:,} leaves, counting what each split could gain by luck."
    )
    return structs.replace(node, ties=(), remark=remark)


_FOLDS = 5
_FEWEST_RANKED = 5  # rows in a leaf: a smaller one would take the top of the ranking by luck
_SMALLEST_AIM = 8  # leaves; the greedy tree may see nothing where the search will
_SPLITS_PER_LEAF = 2  # rivals are grown to so many times the size aimed at, and then cut back
_LEAST_GAINS = (1 / 4_000, 1 / 32_000, 0)
"""The greedy trees are grown in these stages, for as long as held-out rows call for more."""


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    metric = sizing_metric(data, options)
    limits = Greedy.from_options(options, "gini" if data.n_classes else "squared_error")
    wants_pruning, too_few = options.get("prune", True), len(data.rows) < FEWEST_ROWS
    priced = not too_few and (wants_pruning or limits.max_leaves is not None)
    objective = Objective(data, priced, ranks=metric in RANKING)
    if wants_pruning and not too_few:
        if metric in RANKING and "min_leaf" not in options:
            rows = min(_FEWEST_RANKED, len(data.rows) // FEWEST_ROWS)
            limits = replace(limits, min_leaf=rows * float(data.weights[data.rows].min()))
        tree, sizing = _sized(data, objective, limits, metric, options, work)
    else:
        tree, sizing = _largest(data, objective, limits, work), None
    steps = searched_steps(tree, data, limits, work) if options.get("steps") else None
    notes = (TOO_FEW_ROWS,) if wants_pruning and too_few and tree.size > 1 else ()
    return Learned(shrunk(tree, data, len(data.rows)), notes, sizing, steps)


def _largest(data: Dataset, objective: Objective, limits: Greedy, work: Work) -> Tree:
    search, leaves = TreeSearch(data, objective, limits, work), limits.max_leaves or len(data.rows)
    search.deepen()
    if effort := effort_for(data):
        search.widen(effort, search.gain_of_split(_SPLITS_PER_LEAF * max(leaves, _SMALLEST_AIM)))
    return search.tree(leaves)


def _sized(
    data: Dataset,
    objective: Objective,
    limits: Greedy,
    metric: Metric,
    options: Options,
    work: Work,
) -> tuple[Tree, Sizing]:
    seed = options.get("seed", 0)
    held_out = repeated(enough_of(hold_out(data, seed, _FOLDS), data), data, seed)
    whole = TreeSearch(data, objective, limits, work)
    of_folds = [(TreeSearch(f.training, objective, limits, work), f.test) for f in held_out.folds]
    stages = [gain for gain in _LEAST_GAINS if not 0 < gain * len(data.rows) < 1]

    def paths(metric: Metric) -> Paths:
        folds = [_TreePath(search, data, metric, test) for search, test in of_folds]
        return Paths(folds, held_out, metric, work, whole=_TreePath(whole, data, metric))

    def least_gain(curve: LossCurve) -> float:
        aim = max(int(curve.sizes[curve.best]), _SMALLEST_AIM)
        return whole.gain_of_split(_SPLITS_PER_LEAF * aim)

    def next_stage(curve: LossCurve, stage: float) -> float | None:
        # With no split worth keeping it goes on: a pattern such as parity shows only at full depth.
        is_deep_enough = least_gain(curve) >= stage and curve.best
        return None if is_deep_enough else next((gain for gain in stages if gain < stage), None)

    curve = paths(metric).grown(stages[0], next_stage, "Growing trees")
    if effort := effort_for(data):
        searches, gain = [whole, *(search for search, _ in of_folds)], least_gain(curve)
        work.map(lambda each: each.widen(effort, gain), searches, "Searching for better trees")
        curve = paths(metric).curve()
    sizing = penalized_tree_sizing(curve)
    if sizing.chosen == 1 and metric in ("accuracy", "cost"):  # the rows' risks may differ even so
        by_risk = penalized_tree_sizing(paths("auc" if data.n_classes == 2 else "brier").curve())
        if by_risk.chosen > 1:
            sizing = tree_sizing(curve, curve.best) if "metric" in options else by_risk
    return whole.tree(int(sizing.chosen)), sizing


@dataclass(frozen=True)
class _TreePath:
    """A search as a `Path`, whose steps are least gains. That on all the rows has no `test`."""

    search: TreeSearch
    data: Dataset
    metric: Metric
    test: Rows | None = None

    def grow(self, step: float) -> bool:
        self.search.deepen(step)
        return True

    def losses(self) -> PathLosses:
        sums = self.search.loss_sums(self.metric, self.data.weights, self.test)
        return PathLosses(self.search.sizes, sums[:, 0] / self.data.weights.sum(), sums)
