"""Pruning a grown tree: its nodes' losses, reduced-error pruning and the weakest links."""

from heapq import heappop, heappush
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from plainfit.arrays import Floats, Mask, Rows
from plainfit.learn.tree.encoding import Criterion, impurities, usual_criterion
from plainfit.models.families import family_of
from plainfit.models.tree import Tree, class_counts, routed, sum_over_children, summed_upward
from plainfit.models.tree_building import collapsed
from plainfit.selection.losses import Metric, cell_losses, losses
from plainfit.table.dataset import Dataset, Problem


def error_costs(data: Problem) -> Floats:
    """costs[true class, answer], whether or not any were given."""
    return 1 - np.eye(data.n_classes) if data.costs is None else data.costs


def training_losses(tree: Tree, data: Problem) -> Floats:
    """Each node's errors, cost, squared error or deviance if it were a leaf."""
    if not data.n_classes:
        return impurities(tree, usual_criterion(data), power=data.schema.target.power)
    return np.asarray((tree.stats @ error_costs(data)).min(axis=1))


class HeldOutLosses(NamedTuple):
    """Each has a row per node, with the weighted sums of the loss and of its square."""

    as_leaf: Floats
    """Of all the rows that reach the node, if it answered them."""
    stopped: Floats
    """Of the rows whose way ends at the node."""

    @classmethod
    def of(cls, tree: Tree, tallies: Floats, metric: Metric, costs: Floats | None) -> Self:
        """Return the losses of the rows that were `tallied`."""
        return cls(*(cell_losses(metric, tree.value, own, costs) for own in tallies))

    def saved_by_splits(self, tree: Tree) -> Floats:
        saved: Floats = self.as_leaf - self.stopped - sum_over_children(tree, self.as_leaf)
        return saved


def held_out_losses(tree: Tree, data: Dataset, rows: Rows) -> HeldOutLosses:
    """Return the cost of these rows' classes, which without costs is their errors."""
    return HeldOutLosses.of(tree, tallied(tree, data, rows, "cost"), "cost", data.costs)


def tallied(tree: Tree, data: Dataset, rows: Rows, metric: Metric) -> Floats:
    """Return `CellModels.tallies` of the rows that reach each node, and of those that end there.

    They add up over the parts of a table.
    """
    if data.n_classes:
        stopped = class_counts(tree, data.only(rows))
        return np.array([summed_upward(tree, stopped), stopped])
    nodes, y, weights = routed(tree, data, rows), data.y[rows], data.weights[rows]
    sums = np.zeros((2, len(tree), 2))
    into = sums
    while len(nodes):
        loss = losses(metric, y, tree.value[nodes], family=family_of(data.schema.target))
        for own in into:
            np.add.at(own[:, 0], nodes, weights * loss)
            np.add.at(own[:, 1], nodes, weights * loss**2)
        into, below_root = sums[:1], nodes > 0
        nodes, y, weights = tree.parent[nodes[below_root]], y[below_root], weights[below_root]
    return sums


_ROUNDING = 1e-10  # of the root's loss or impurity: less than this is no difference


def best_first(
    tree: Tree,
    max_leaves: int | None,
    measure: Criterion = "entropy",
    costs: Floats | None = None,
    power: float = 0,
) -> Tree:
    """The tree grown again by always taking the split that gains most, while it has room."""
    if max_leaves is None or tree.size <= max_leaves:
        return tree
    impurity = impurities(tree, measure, costs, power)
    gains = np.rint((impurity - sum_over_children(tree, impurity)) / (impurity[0] * _ROUNDING or 1))
    splits = np.zeros(len(tree), dtype=np.bool_)
    candidates, leaves = [(0.0, 0)], 1
    while candidates and leaves < max_leaves:
        _, node = heappop(candidates)
        if tree.n_branches[node] and leaves + tree.n_branches[node] - 1 <= max_leaves:
            splits[node] = True
            leaves += int(tree.n_branches[node]) - 1
            for child in tree.children(node):
                heappush(candidates, (-gains[child], child))
    return collapsed(tree, splits)


def collapse_penalties(tree: Tree, as_leaf: Floats) -> Floats:
    """For each split, the penalty per leaf at which cost-complexity prunes it.

    A split is kept for the sake of those below it that save more than it does, so it joins
    them in a block that stands or falls together, at the block's mean saving.
    """
    saved = as_leaf - sum_over_children(tree, as_leaf)
    saved[saved < _ROUNDING * as_leaf] = 0
    alphas = np.zeros(len(tree))
    blocks_below: dict[int, list[tuple[float, int]]] = {}  # heaps of (-alpha, leaves added)
    for node in np.flatnonzero(tree.n_branches)[::-1].tolist():
        *fewer, blocks = sorted((blocks_below.pop(c, []) for c in tree.children(node)), key=len)
        for block in chain(*fewer):
            heappush(blocks, block)
        total, added = float(saved[node]), len(fewer)
        while blocks and -blocks[0][0] * added >= total * (1 - _ROUNDING):
            minus_alpha, more = heappop(blocks)
            total, added = total - minus_alpha * more, added + more
        alphas[node] = total / added
        heappush(blocks, (-total / added, added))
        blocks_below[node] = blocks
    for layer in tree.layers[1:]:
        alphas[layer] = np.minimum(alphas[layer], alphas[tree.parent[layer]])
    return alphas


def reduced_error(tree: Tree, held_out: HeldOutLosses) -> tuple[Mask, Floats]:
    """The splits that do better than a leaf on the held-out rows, and each subtree's loss."""
    as_leaf, as_subtree = held_out.as_leaf[:, 0], held_out.stopped[:, 0].copy()
    splits = np.zeros(len(tree), dtype=np.bool_)
    for layer in reversed(tree.layers):
        splits[layer] = as_subtree[layer] < as_leaf[layer] * (1 - _ROUNDING)
        if layer.start:
            best = np.minimum(as_subtree[layer], as_leaf[layer])
            np.add.at(as_subtree, tree.parent[layer], best)
    return splits, as_subtree
