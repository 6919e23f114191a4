"""The score of a classifier, from its outcomes on the rows of each fold."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Codes, Floats, Rows, totals
from plainfit.models.decisions import decide
from plainfit.models.score import CalibrationBin, Score, wilson
from plainfit.selection.losses import losses
from plainfit.selection.ranking import RankedRuns, auc_of, averaged, ranked
from plainfit.selection.sampling_error import WeightedSample

_BINS = 10
_FEWEST_FOR_DELONG = 5
"""Fewer rows of a class cannot show how their ranks spread: one row shows no spread at all."""
_LEAST_PROBABILITY = np.finfo(np.float64).eps
"""Keeps the log loss finite where a model was certain and wrong."""


@dataclass(frozen=True)
class ClassTally:
    """One model's outcomes. An entry is a row; after adding, all the rows that are alike."""

    y: Codes
    probabilities: Floats
    answers: Rows
    groups: NDArray[np.int64] | None
    weights: Floats
    squared_weights: Floats
    counts: Floats

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    @property
    def row_weight(self) -> float:
        """The weight that says as much as one row."""
        return float(self.squared_weights.sum() / self.weights.sum()) or 1.0

    @property
    def sample(self) -> WeightedSample:
        return WeightedSample(self.weights, self.squared_weights, self.groups)

    def losses(self, metric: str, costs: Floats | None = None) -> Floats:
        """Return each entry's loss under any metric but AUC."""
        least = _LEAST_PROBABILITY
        return losses(metric, self.y, self.probabilities, costs, answers=self.answers, least=least)

    def __add__(self, other: Self) -> "ClassTally":
        """Return the outcomes on both parts of a table."""
        return pooled([self, other]).merged()

    def merged(self) -> "ClassTally":
        """Return the tally with alike rows as one entry, which leaves a tree with few."""
        groups = [] if self.groups is None else [self.groups]
        # Alike rows have the same blend, and one key sorts faster than one for each class.
        factors = np.log(np.arange(self.probabilities.shape[1]) + np.pi)
        blend = np.einsum("ij,j->i", self.probabilities, factors) + self.y * factors[-1]
        order = np.lexsort([blend, *groups]) if groups else np.argsort(blend)
        keys: list[NDArray[Any]] = [self.y, self.answers, *self.probabilities.T, *groups]
        starts = np.flatnonzero(np.append(True, np.any([np.diff(k[order]) for k in keys], axis=0)))
        firsts: dict[str, Any] = {name: each[order[starts]] for name, each in self._arrays()}
        for name in ("weights", "squared_weights", "counts"):
            firsts[name] = np.add.reduceat(getattr(self, name)[order], starts)
        return replace(self, **firsts)

    def _arrays(self) -> list[tuple[str, NDArray[Any]]]:
        named = ((field.name, getattr(self, field.name)) for field in fields(self))
        return [(name, array) for name, array in named if array is not None]


def pooled(tallies: Sequence[ClassTally]) -> ClassTally:
    """Return the entries of several tallies, one after another."""
    if len(tallies) == 1:
        return tallies[0]
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(each, name) for each in tallies])
        for name, _ in tallies[0]._arrays()
    }
    return replace(tallies[0], **joined)


def class_score(
    folds: Sequence[ClassTally],
    class_weights: Sequence[float],
    costs: Floats | None,
    positive: int | None,
    metric: str | None,
    method: str,
) -> Score:
    """Return the score of a model for each fold. The baseline gives training's `class_weights`."""
    every = pooled(folds)
    y, sample, shares = every.y, every.sample, every.sample.shares
    prior = np.array([class_weights]) / sum(class_weights)
    n_classes, constant = prior.size, replace(every, probabilities=prior)
    confusion = totals(y.astype(np.intp) * n_classes + every.answers, every.weights, n_classes**2)
    confusion = confusion.reshape(n_classes, n_classes)
    right, constant_right = 1.0 * (y == every.answers), 1.0 * (y == decide(prior)[0])
    surprise, constant_surprise = every.losses("log_loss"), constant.losses("log_loss")
    ranking = _ranking_measures(folds, every, positive)
    accuracy = min(float(np.trace(confusion) / confusion.sum()), 1.0)
    headline: dict[str, Any] = {
        "metric": "accuracy",
        "value": accuracy,
        "baseline": float(confusion[decide(prior)[0]].sum() / confusion.sum()),
        "interval": sample.share_interval(right),
        "lead_interval": sample.mean_interval(right - constant_right),
    }
    log_loss, constant_log_loss = float(shares @ surprise), float(shares @ constant_surprise)
    if metric == "log_loss":
        low, high = sample.mean_interval(surprise)
        lead = sample.mean_interval(constant_surprise - surprise)
        values = (metric, log_loss, constant_log_loss, (max(low, 0.0), high), lead)
        headline = dict(zip(headline, values, strict=True))
    elif metric == "auc" and ranking:
        low, high = ranking["auc_interval"]
        values = (metric, ranking["auc"], 0.5, (low, high), (low - 0.5, high - 0.5))
        headline = dict(zip(headline, values, strict=True))
    return Score(
        **headline,
        **ranking,
        **({} if costs is None else _cost_measures(every, costs, prior)),
        method=method,
        rows=every.rows,
        confusion=tuple(map(tuple, confusion.tolist())),
        precision=_ratios(np.diag(confusion), confusion.sum(axis=0)),
        recall=_ratios(np.diag(confusion), confusion.sum(axis=1)),
        log_loss=log_loss,
        baseline_log_loss=constant_log_loss,
        brier=float(shares @ every.losses("brier")),
        baseline_brier=float(shares @ constant.losses("brier")),
        calibration=_calibration(every, positive),
    )


def auc_with_influence(folds: Sequence[ClassTally]) -> tuple[float, Floats] | None:
    """Return the AUC within folds, and what each pooled entry adds to its error (DeLong's method).

    With more than two classes it is the mean of each against the rest. None if rows have only one.
    """
    every = pooled(folds)
    present = np.unique(every.y)
    if len(present) < 2:
        return None
    aucs, influence = [], np.zeros(len(every.y))
    for member in present[-1:] if every.probabilities.shape[1] == 2 else present:
        auc, start, found = 0.0, 0, every.weights @ (every.y == member)
        for fold in _comparable(folds, every, member):
            if (is_member := fold.y == member).any():
                own, influences = auc_of(fold.probabilities[:, member], is_member, fold.weights)
                share = fold.weights @ is_member / found
                scale = share * every.weights.sum() / fold.weights.sum()
                influence[start : start + len(fold.y)] += influences * scale
                auc += own * share
            start += len(fold.y)
        aucs.append(auc)
    return round(float(np.mean(aucs)), 14), influence / len(aucs)


def _comparable(
    folds: Sequence[ClassTally], every: ClassTally, member: int
) -> Sequence[ClassTally]:
    """Return the folds; or all as one, if one has no row to rank its members against."""
    return folds if all((fold.y != member).any() for fold in folds) else [every]


def _ranking_measures(
    folds: Sequence[ClassTally], every: ClassTally, positive: int | None
) -> dict[str, Any]:
    if (found := auc_with_influence(folds)) is None:
        return {}
    auc, influence = found
    half = every.sample.reach(influence)
    interval = (max(auc - half, 0.0), min(auc + half, 1.0))
    counts = np.bincount(every.y, every.counts)
    fewest = min(float(counts[counts > 0].min()), every.sample.effective_rows)
    if auc in (0, 1):  # DeLong's method would be certain, however few the rows
        interval = wilson(auc, fewest)
    elif fewest < _FEWEST_FOR_DELONG and every.probabilities.shape[1] == 2 and half:
        low, high = wilson(auc, fewest)
        interval = (min(low, interval[0]), max(high, interval[1]))
    measures: dict[str, Any] = {"auc": auc, "auc_interval": interval}
    if positive is None or every.probabilities.shape[1] != 2:
        return measures
    curve = averaged([_ranking(each, positive) for each in _comparable(folds, every, positive)])
    return measures | {
        "gini": 2 * auc - 1,
        "ks": curve.ks,
        "average_precision": curve.average_precision,
        "gains": curve.gains,
    }


def _ranking(tally: ClassTally, member: int) -> RankedRuns:
    return ranked(tally.probabilities[:, member], tally.y == member, tally.weights)[0]


def _cost_measures(tally: ClassTally, costs: Floats, prior: Floats) -> dict[str, Any]:
    paid, constant = costs[tally.y, tally.answers], costs[tally.y, decide(prior, costs)[0]]
    return {
        "cost": float(tally.sample.shares @ paid),
        "baseline_cost": float(tally.sample.shares @ constant),
        "cost_interval": tally.sample.mean_interval(paid),
        "saving_interval": tally.sample.mean_interval(constant - paid),
    }


def _calibration(tally: ClassTally, positive: int | None) -> tuple[CalibrationBin, ...]:
    watched = tally.probabilities.argmax(axis=1) if positive is None else positive
    chances, weights = tally.probabilities[np.arange(len(tally.y)), watched], tally.weights
    bins = np.minimum((chances * _BINS).astype(np.intp), _BINS - 1)
    amounts = (weights, weights * chances, weights * (tally.y == watched))
    return tuple(
        CalibrationBin(weight, predicted / weight, observed / weight)
        for weight, predicted, observed in np.transpose(
            [totals(bins, amount, _BINS) for amount in amounts]
        ).tolist()
        if weight
    )


def _ratios(parts: Floats, wholes: Floats) -> tuple[float | None, ...]:
    pairs = zip(parts.tolist(), wholes.tolist(), strict=True)
    return tuple(part / whole if whole else None for part, whole in pairs)
