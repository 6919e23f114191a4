"""The loss of a row under each metric, for scores and for choosing among sizes or learners."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from plainfit.arrays import Codes, Floats, Rows, totals
from plainfit.models.decisions import decide
from plainfit.models.families import MULTINOMIAL, NORMAL, Family, family_of
from plainfit.models.score import is_rare
from plainfit.options import Options
from plainfit.selection.ranking import auc_of, delong
from plainfit.table.dataset import Dataset, Problem

Metric: TypeAlias = Literal["accuracy", "cost", "log_loss", "brier", "mse", "auc", "mae"]

LEAST_CHANCE = 1e-3
"""The floor on a probability in a log loss, or one row that was ruled out would decide a choice."""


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
    y = data.y[rows]
    if metric != "auc":
        return losses(metric, y, estimates, data.costs, family=family_of(data.schema.target))
    classes = [1] if data.n_classes == 2 else np.unique(y).tolist()
    each = (auc_of(estimates[:, k], y == k, data.weights[rows]) for k in classes)
    return np.asarray(sum(1 - auc - influence for auc, influence in each) / len(classes))


def losses(
    metric: str,
    y: Floats | Codes,
    estimates: Floats,
    costs: Floats | None = None,
    *,
    answers: Rows | None = None,
    least: float = LEAST_CHANCE,
    family: Family = NORMAL,
) -> Floats:
    """Return each row's loss under any metric but AUC. One row of estimates stands for all.

    Accuracy and cost are of the `answers`, or else of those that the estimates and costs imply.
    """
    if metric == "mae":
        return np.asarray(np.abs(y - estimates[:, 0]))
    if metric == "mse":
        return family.deviance(y, estimates.T)
    truth = y.astype(np.intp, copy=False)
    if metric in ("accuracy", "cost"):
        answers = decide(estimates, costs) if answers is None else answers
        return _answer_losses(metric, costs, estimates.shape[1])[truth, answers]
    return _class_losses(metric, estimates, costs, least)[np.arange(len(y)) % len(estimates), truth]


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
    return np.asarray(sum(_auc_sums(cells, k) for k in classes) / len(classes))


def cell_losses(metric: Metric, estimates: Floats, tallies: Floats, costs: Floats | None) -> Floats:
    """Return each cell's weighted sums of losses and of their squares, for any metric but AUC."""
    if metric in ("mse", "mae"):
        return tallies
    by_class = _class_losses(metric, estimates, costs)
    weighted = tallies * by_class
    return np.column_stack([weighted.sum(axis=1), (weighted * by_class).sum(axis=1)])


def _class_losses(
    metric: str, estimates: Floats, costs: Floats | None, least: float = LEAST_CHANCE
) -> Floats:
    """Return losses[estimate, true class]."""
    if metric == "log_loss":
        return 0.0 - MULTINOMIAL.eta(np.maximum(estimates, least))
    if metric == "brier":  # of one class if there are two, else summed over them
        squares = np.einsum("ij,ij->i", estimates, estimates)[:, None] - 2 * estimates + 1
        return np.asarray(np.maximum(squares, 0) / (2 if estimates.shape[1] == 2 else 1))
    return _answer_losses(metric, costs, estimates.shape[1]).T[decide(estimates, costs)]


def _answer_losses(metric: str, costs: Floats | None, n_classes: int) -> Floats:
    """Return losses[true class, answer]."""
    return costs if metric == "cost" and costs is not None else 1 - np.eye(n_classes)


def _auc_sums(cells: CellModels, positive: int) -> Floats:
    chances, rank = np.unique(-cells.estimates[:, positive], return_inverse=True)
    keys, run = np.unique(cells.candidate * len(chances) + rank[cells.cell], return_inverse=True)
    members = totals(run, cells.tallies[cells.cell, positive], 0)
    others = totals(run, np.delete(cells.tallies, positive, axis=1).sum(axis=1)[cells.cell], 0)
    candidate = keys // len(chances)
    auc, of_member, of_other = delong(members, others, candidate)
    sums = (
        members * (1 - auc - of_member) ** n + others * (1 - auc - of_other) ** n for n in (1, 2)
    )
    return np.column_stack([np.bincount(candidate, each) for each in sums])
