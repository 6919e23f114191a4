"""Cost-complexity pruning of any grown tree. Held-out rows set alpha, the penalty per leaf."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from plainfit.arrays import Floats, Mask, Rows
from plainfit.learn.tree.encoding import impurities
from plainfit.learn.tree.gains import removed_subtrees
from plainfit.learn.tree.pruning import HeldOutLosses, collapse_penalties, tallied, training_losses
from plainfit.models.records import Sizing
from plainfit.models.steps import PruneStep
from plainfit.models.tree import Tree, runs
from plainfit.selection.losses import RANKING, CellModels, Metric, loss_sums
from plainfit.selection.sizing import (
    HeldOut,
    LossCurve,
    hold_out,
    penalized_tree_sizing,
    tree_sizing,
)
from plainfit.selection.splitters import Fold
from plainfit.table.dataset import Dataset, Problem
from plainfit.work import Work

_EVERY_SIZE_TO = 32
_STEP = 1.1
"""AUC does not add up over nodes, so of the large trees only some are tried, this far apart."""
_SAVED = {
    "accuracy": "errors",
    "cost": "of cost",
    "mse": "of squared error",
    "mae": "of squared error",
}


class Pruning(NamedTuple):
    alphas: Floats
    """The alpha at which each split is pruned."""
    alpha: float
    sizing: Sizing

    @property
    def splits(self) -> Mask:
        """Which nodes stay split."""
        return self.alphas > self.alpha

    def steps(self, grown: Tree, data: Dataset) -> tuple[PruneStep, ...]:
        saved = _SAVED.get(self.sizing.metric, "bits of entropy")
        saved = "of deviance" if data.schema.target.power else saved
        return removed_subtrees(
            grown,
            self.splits,
            data,
            lambda node: (
                f"Each extra leaf saves at most {self.alphas[node]:.4g} {saved} in training, "
                f"and {self.sizing.method} set the price of a leaf at {self.alpha:.4g}."
            ),
        )


def cross_validated(
    grown: Tree,
    grow: Callable[[Dataset, Work], Tree],
    data: Dataset,
    metric: Metric,
    seed: int,
    work: Work,
) -> Pruning:
    """Return how to prune the tree that `grow` made of `data`."""
    held_out = hold_out(data, seed)

    def trial(fold: Fold) -> tuple[Tree, Floats]:
        tree = grow(fold.training, work if len(held_out.folds) == 1 else work.alone())
        return tree, tallied(tree, data, fold.test, metric)

    trials = work.map(trial, held_out.folds, "Choosing the size")
    own = tallied(grown, data, data.rows, metric) if needs_own_tallies(data, metric) else None
    return chosen_pruning(grown, data, metric, held_out, trials, own)


def needs_own_tallies(problem: Problem, metric: Metric) -> bool:
    """Return whether a tree's counts are too few to give its training loss."""
    return metric == "mae" or bool(problem.schema.target.power)


def chosen_pruning(
    grown: Tree,
    data: Problem,
    metric: Metric,
    held_out: HeldOut,
    trials: Iterable[tuple[Tree, Floats]],
    own: Floats | None = None,
) -> Pruning:
    """Return the pruning that the trees of folds, with their held-out rows `tallied`, support.

    Breiman's rule takes the smallest tree within one standard error of the best. For ranking and
    for a deviance that gives away too much, and the size is penalized. `own` tallies the grown
    tree's rows, if it `needs_own_tallies`.
    """
    alphas = _alphas(grown, data, metric)
    bounds = np.unique(np.append(alphas, 0))[::-1]
    bounds = bounds[np.append(True, bounds[1:] < bounds[:-1] * (1 - 1e-9))]
    # Each tree of the sequence is best over a range of alpha: try the middle of each range.
    tried = np.append(np.inf, np.sqrt(bounds[:-1]) * np.sqrt(bounds[1:]))
    added = grown.n_branches[:, None].astype(np.float64) - 1
    sizes = 1 + _kept_at(tried, alphas, added)[:, 0].astype(np.intp)
    if metric == "auc":
        spaced = _spaced(sizes)
        tried, sizes = tried[spaced], sizes[spaced]

    def sums(tree: Tree, alphas: Floats, tallies: Floats) -> Floats:
        if metric == "auc":
            return loss_sums(metric, _cells(tree, tried, alphas, tallies), data.costs)
        losses = HeldOutLosses.of(tree, tallies, metric, data.costs)
        saved = _kept_at(tried, alphas, losses.saved_by_splits(tree))
        return np.asarray(np.maximum(losses.as_leaf[0] - saved, 0))

    training = sums(grown, alphas, _counted(grown, data) if own is None else own)
    held = sum(
        sums(tree, _alphas(tree, data, metric) * (grown.weight[0] / tree.weight[0]), tallies)
        for tree, tallies in trials
    )
    curve = LossCurve(sizes, training[:, 0] / grown.weight[0], np.asarray(held), held_out, metric)
    if metric in RANKING or curve.is_deviance:
        sizing = penalized_tree_sizing(curve)
    else:
        sizing = tree_sizing(curve, curve.within_one_error)
    alpha = min(tried[np.searchsorted(sizes, sizing.chosen)], 2 * bounds[0])
    return Pruning(alphas, float(alpha), sizing)


def _alphas(tree: Tree, data: Problem, metric: Metric) -> Floats:
    losses = impurities(tree, "entropy") if metric in RANKING else training_losses(tree, data)
    return collapse_penalties(tree, losses)


def _counted(tree: Tree, data: Problem) -> Floats:
    """Return the tallies of the tree's own rows, all of which end in leaves."""
    reached = tree.stats if data.n_classes else tree.stats[:, [1, 1]]
    return np.array([reached, reached * (tree.n_branches == 0)[:, None]])


def _spaced(sizes: Rows) -> Rows:
    ranks = np.log(np.maximum(sizes / _EVERY_SIZE_TO, 1)) // np.log(_STEP)
    return np.unique(np.minimum(sizes, _EVERY_SIZE_TO) + ranks, return_index=True)[1]


def _kept_at(tried: Floats, alphas: Floats, amounts: Floats) -> Floats:
    """Return for each alpha tried the sum of the amounts of the splits that are worth more."""
    order = np.argsort(-alphas, kind="stable")
    running = np.vstack([np.zeros(amounts.shape[1]), np.cumsum(amounts[order], axis=0)])
    return running[np.searchsorted(-alphas[order], -tried)]


def _cells(tree: Tree, tried: Floats, alphas: Floats, tallies: Floats) -> CellModels:
    """Return the tree at each alpha tried: its leaves, and the splits at which rows stop."""
    split_from = np.searchsorted(-tried, -alphas, side="right")
    leaf_from = np.append(0, split_from[tree.parent[1:]])
    stops = tallies[1].any(axis=1)
    first = np.concatenate([leaf_from, split_from])
    uses = np.concatenate([split_from - leaf_from, (len(tried) - split_from) * stops])
    cell = np.repeat(np.arange(2 * len(tree)), uses)
    return CellModels(np.tile(tree.value, (2, 1)), np.concatenate(tallies), runs(first, uses), cell)
