"""The loss by which a learner compares sizes or candidates, as `--metric` asks."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from plainfit.arrays import Floats, Mask, Rows, totals
from plainfit.models.decisions import decide
from plainfit.models.score import is_rare
from plainfit.options import Options
from plainfit.table.dataset import Dataset, Problem

Metric: TypeAlias = Literal["accuracy", "cost", "log_loss", "brier", "mse", "auc", "mae"]

LEAST_CHANCE = 1e-3
"""A certainty that proves wrong counts as this, or one such row would decide every choice."""


RANKING: tuple[Metric, ...] = ("auc", "log_loss")
"""These reward a split that separates risk, even if both sides give the same answer."""


def sizing_metric(data: Dataset, options: Options) -> Metric:
    """Return what to choose by. Unasked, a rare class or a cut-off calls for ranking."""
    by_class = data.class_weights() if data.n_classes else np.zeros(0)
    return metric_for(data, by_class, options)


def metric_for(problem: Problem, class_weights: Floats, options: Options) -> Metric:
    """Return the `sizing_metric` of rows that need not be at hand."""
    asked = options.get("metric")
    if not problem.n_classes:
        return "mae" if asked == "mae" else "mse"
    if asked in ("auc", "log_loss"):
        return "auc" if asked == "auc" else "log_loss"
    if problem.costs is not None and "cutoff" not in options:
        return "cost"
    rare = problem.n_classes == 2 and is_rare(class_weights.tolist())
    return "auc" if not asked and (rare or "cutoff" in options) else "accuracy"


def row_losses(metric: Metric, data: Dataset, rows: Rows, estimates: Floats) -> Floats:
    """Return a loss for each of the rows, given a predictor's `estimate` of them.

    The weighted mean is the metric, or 1 less it for accuracy and AUC. The differences between
    two models' losses give a paired standard error. For AUC, pass one fold's rows at a time.
    """
    if not data.n_classes:
        errors = estimates[:, 0] - data.y[rows]
        return np.asarray(np.abs(errors) if metric == "mae" else errors**2)
    y = data.y[rows].astype(np.intp)
    if metric == "auc":
        classes = [1] if data.n_classes == 2 else np.unique(y).tolist()
        each = (_ranking_losses(estimates[:, k], y == k, data.weights[rows]) for k in classes)
        return np.asarray(sum(each) / len(classes))
    return np.asarray(_class_losses(metric, estimates, data.costs)[np.arange(len(y)), y])


class CellModels(NamedTuple):
    """Candidate models, each of which divides the same rows into cells, such as a tree's leaves.

    Candidates may share a cell, so `candidate` and `cell` have an entry for each use of one.
    """

    estimates: Floats
    """Each cell's probabilities, or its number."""
    tallies: Floats
    """Its rows' weight in each class; for a number, their weighted losses and squared losses."""
    candidate: Rows
    cell: Rows


def loss_sums(metric: Metric, cells: CellModels, costs: Floats | None) -> Floats:
    """Return for each candidate the weighted sums of the `row_losses` and of their squares."""
    if metric != "auc":
        sums = cell_losses(metric, cells.estimates, cells.tallies, costs)
        return np.column_stack([np.bincount(cells.candidate, own[cells.cell]) for own in sums.T])
    present = np.flatnonzero(cells.tallies.any(axis=0)).tolist()
    classes = [1] if cells.tallies.shape[1] == 2 else present
    # Of several classes, the mean of the squares overstates the standard error.
    return np.asarray(sum(_ranking_sums(cells, k) for k in classes) / len(classes))


def cell_losses(metric: Metric, estimates: Floats, tallies: Floats, costs: Floats | None) -> Floats:
    """Return each cell's weighted sums of losses and of their squares, for any metric but AUC."""
    if metric in ("mse", "mae"):
        return tallies
    losses = _class_losses(metric, estimates, costs)
    weighted = tallies * losses
    return np.column_stack([weighted.sum(axis=1), (weighted * losses).sum(axis=1)])


def _class_losses(metric: Metric, estimates: Floats, costs: Floats | None) -> Floats:
    """Return the loss of each of the estimates, for a row of each class."""
    if metric == "log_loss":
        return np.asarray(-np.log(np.maximum(estimates, LEAST_CHANCE)))
    if metric == "brier":
        squares = (estimates**2).sum(axis=1, keepdims=True) - 2 * estimates + 1
        return np.asarray(squares / 2 if estimates.shape[1] == 2 else squares)
    answers = decide(estimates, costs)
    if metric == "cost" and costs is not None:
        return costs.T[answers]
    return np.asarray(answers[:, None] != np.arange(estimates.shape[1]), dtype=np.float64)


def _ranking_losses(chances: Floats, positive: Mask, weights: Floats) -> Floats:
    rank = np.unique(chances, return_inverse=True)[1]
    ones, zeros = totals(rank, weights * positive, 0), totals(rank, weights * ~positive, 0)
    of_one, of_zero = _influences(ones, zeros, np.zeros(len(ones), dtype=np.intp))
    return np.where(positive, of_one[rank], of_zero[rank])


def _ranking_sums(cells: CellModels, positive: int) -> Floats:
    chances, rank = np.unique(cells.estimates[:, positive], return_inverse=True)
    keys, tie = np.unique(cells.candidate * len(chances) + rank[cells.cell], return_inverse=True)
    ones = totals(tie, cells.tallies[cells.cell, positive], 0)
    zeros = totals(tie, np.delete(cells.tallies, positive, axis=1).sum(axis=1)[cells.cell], 0)
    candidate = keys // len(chances)
    of_one, of_zero = _influences(ones, zeros, candidate)
    sums = (np.bincount(candidate, ones * of_one**n + zeros * of_zero**n) for n in (1, 2))
    return np.column_stack(list(sums))


def _influences(ones: Floats, zeros: Floats, candidate: Rows) -> tuple[Floats, Floats]:
    """Return 1 − AUC plus a positive row's influence on it, and plus a negative row's.

    Each entry has the weights of tied rows, by candidate and then by rising chance. The method is
    that of DeLong and others (1988).
    """
    if not (ones.any() and zeros.any()):
        return np.full(len(ones), 0.5), np.full(len(ones), 0.5)
    share, n_candidates = ones.sum() / (ones.sum() + zeros.sum()), candidate[-1] + 1
    ones, zeros = ones / ones.sum() * n_candidates, zeros / zeros.sum() * n_candidates
    above, below = candidate + 1 - zeros.cumsum() + zeros / 2, ones.cumsum() - ones / 2 - candidate
    loss = np.bincount(candidate, ones * above)[candidate]
    return loss + (above - loss) / share, loss + (below - loss) / (1 - share)
