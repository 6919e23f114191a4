"""The score of a classifier, from its outcomes on the rows of each fold."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from math import exp, sqrt
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Codes, Floats, Rows, totals
from plainfit.models.decisions import decide
from plainfit.models.score import CalibrationBin, Score
from plainfit.selection.intervals import (
    NO_REFITS,
    Estimate,
    Figures,
    Interval,
    Refits,
    accuracy_interval,
    auc_interval,
)
from plainfit.selection.losses import losses
from plainfit.selection.ranking import RankedRuns, Ranking, averaged, ranked
from plainfit.table.design import SamplingDesign

_BINS = 10
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)
"""Keeps the log loss finite where a model was certain and wrong."""
_UNSEEN_ERRORS = 3
"""So many errors of the costliest kind may be missing from a sample by luck (the rule of three)."""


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

    @classmethod
    def of(cls, y: Codes, probabilities: Floats, answers: Rows, design: SamplingDesign) -> Self:
        sizes = (design.weights, design.squared_weights, design.entry_rows)
        return cls(y, probabilities, answers, design.groups, *sizes)

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    @property
    def row_weight(self) -> float:
        return self.design.row_weight

    @cached_property
    def design(self) -> SamplingDesign:
        """An entry of unequally weighted rows counts as their effective number."""
        counts = self.weights**2 / np.maximum(self.squared_weights, np.finfo(np.float64).tiny)
        merged = np.maximum(counts, 1) if (self.counts > 1).any() else None
        return SamplingDesign(self.weights, merged, self.groups)

    @property
    def shares(self) -> Floats:
        return self.weights / float(self.weights.sum())

    @property
    def is_constant(self) -> bool:
        """Whether every row has the same probabilities."""
        return bool((self.probabilities == self.probabilities[0]).all())

    @cached_property
    def _rankings(self) -> dict[int, Ranking]:
        return {}

    def ranking(self, member: int) -> Ranking:
        """Return the entries in order of one class's chance. They are sorted only once."""
        if member not in self._rankings:
            chances = self.probabilities[:, member]
            self._rankings[member] = ranked(chances, self.y == member, self.weights)
        return self._rankings[member]

    def losses(self, metric: str, costs: Floats | None = None) -> Floats:
        """Return each entry's loss under any metric but AUC."""
        least = _LEAST_PROBABILITY
        return losses(metric, self.y, self.probabilities, costs, answers=self.answers, least=least)

    def figures(self, costs: Floats | None) -> Figures:
        """Return the measures that have an interval, without one."""
        shares = self.shares
        found = {name: float(shares @ self.losses(name, costs)) for name in ("cost", "log_loss")}
        found["accuracy"] = float(shares @ (self.y == self.answers))
        return found | ({"auc": auc[0]} if (auc := auc_with_influence([self])) else {})

    def answering(self, answer: int, probabilities: Floats | None = None) -> Self:
        """Return the outcomes if every row got this answer, and perhaps these probabilities."""
        given = self.probabilities if probabilities is None else probabilities
        return replace(
            self,
            answers=np.full_like(self.answers, answer),
            probabilities=np.broadcast_to(given, self.probabilities.shape),
        )

    def __add__(self, other: Self) -> "ClassTally":
        """Return the outcomes on both parts of a table."""
        return pooled([self, other]).merged()

    def merged(self) -> "ClassTally":
        """Return the tally with alike rows as one entry, which leaves a tree with few."""
        groups = [] if self.groups is None else [self.groups]
        # Alike rows have the same hash, and one key sorts faster than one for each class.
        factors = np.log(np.arange(self.probabilities.shape[1]) + np.pi)
        hashes = np.einsum("ij,j->i", self.probabilities, factors) + self.y * factors[-1]
        order = np.lexsort([hashes, *groups]) if groups else np.argsort(hashes)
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
    refits: Refits = NO_REFITS,
) -> Score:
    """Return the score of a model for each fold. The baseline gives training's `class_weights`."""
    every, prior = pooled(folds), np.array([class_weights]) / sum(class_weights)
    n_classes, commonest = prior.size, int(decide(prior)[0])
    baseline, shares = every.answering(commonest, prior), every.shares
    cells = every.y.astype(np.intp) * n_classes + every.answers
    confusion = totals(cells, every.weights, n_classes**2).reshape(n_classes, n_classes)
    varies = bool(refits.folds) or not all(fold.is_constant for fold in folds)
    scored = _Scored(every, refits, varies)
    ranking = _ranking_measures(folds, scored, positive)
    row_losses, baseline_losses = every.losses("log_loss"), baseline.losses("log_loss")
    log_loss, baseline_log_loss = float(shares @ row_losses), float(shares @ baseline_losses)
    if metric == "log_loss":
        name, value, constant = "log_loss", log_loss, baseline_log_loss
        interval = scored.loss_interval(name, row_losses)
        lead = scored.lead_interval(name, value, baseline_losses - row_losses)
    elif metric == "auc" and ranking:
        name, value, constant, interval = "auc", ranking["auc"], 0.5, ranking["auc_interval"]
        lead = (interval[0] - 0.5, interval[1] - 0.5)
    else:
        name, value = "accuracy", min(float(np.trace(confusion) / confusion.sum()), 1.0)
        constant, wrong = float(confusion[commonest].sum() / confusion.sum()), every.losses(name)
        interval = accuracy_interval(1 - wrong, every.design, refits)
        low, high = scored.lead_interval(name, value, baseline.losses(name) - wrong, 1.0)
        lead = low, high + (_winners_bias(every) if refits.folds else 0.0)
    headline: dict[str, Any] = {"metric": name, "value": value, "baseline": constant}
    return Score(
        **headline,
        **ranking,
        **({} if costs is None else _cost_measures(scored, costs, prior)),
        interval=interval,
        lead_interval=lead,
        method=method,
        rows=every.rows,
        confusion=tuple(map(tuple, confusion.tolist())),
        precision=_ratios(np.diag(confusion), confusion.sum(axis=0)),
        recall=_ratios(np.diag(confusion), confusion.sum(axis=1)),
        log_loss=log_loss,
        baseline_log_loss=baseline_log_loss,
        brier=float(shares @ every.losses("brier")),
        baseline_brier=float(shares @ baseline.losses("brier")),
        calibration=_calibration(every, positive),
    )


def auc_with_influence(folds: Sequence[ClassTally]) -> tuple[float, Floats] | None:
    """Return the mean AUC within folds, and each pooled entry's influence on it.

    With more than two classes it is the mean of each against the rest. None if rows have only one.
    """
    every = pooled(folds)
    present = np.flatnonzero(np.bincount(every.y))
    if len(present) < 2:
        return None
    aucs, influence = [], np.zeros(len(every.y))
    for member in present[-1:] if every.probabilities.shape[1] == 2 else present:
        is_member = every.y == member
        share = float(every.shares @ is_member)
        auc, start, by_fold = 0.0, 0, np.full(len(every.y), np.nan)
        for fold in _comparable(folds, every, member):
            entries, start = slice(start, start + len(fold.y)), start + len(fold.y)
            if (members := is_member[entries]).any():
                own, influences = fold.ranking(member).auc_with_influence(members)
                weight = float(every.shares[entries] @ members) / share
                influence[entries] += influences * weight / every.shares[entries].sum()
                auc, by_fold[entries] = auc + own * weight, own
        # A fold's own AUC is the centre of its rows' influences, so add what lies between folds.
        influence += np.nan_to_num(by_fold - auc) / np.where(is_member, share, 1 - share)
        aucs.append(auc)
    return min(round(float(np.mean(aucs)), 14), 1.0), influence / len(aucs)


def _mean_curve(folds: Sequence[ClassTally], positive: int) -> RankedRuns:
    """Return the mean of the folds' ROC curves. The rows must be of both classes."""
    comparable = _comparable(folds, pooled(folds), positive)
    return averaged([each.ranking(positive).runs for each in comparable])


@dataclass(frozen=True)
class _Scored:
    """The pooled outcomes, and what their intervals must allow for."""

    every: ClassTally
    refits: Refits
    varies: bool
    """False for a constant model, whose AUC and lead are known exactly."""

    def loss_interval(self, measure: str, values: Floats, largest: float = 0.0) -> Interval:
        """Return the interval of a mean loss, of which a row can have at most `largest`."""
        mean = Estimate.of_mean(values, self.every.design)
        low, high = mean.refitted(self.refits.of(measure)).positive_interval
        unseen = _UNSEEN_ERRORS * largest / self.every.design.effective_rows
        return low, min(max(high, mean.value + unseen), largest or np.inf)

    def lead_interval(
        self, measure: str, value: float, leads: Floats, largest: float = 0.0
    ) -> Interval:
        """Return the paired interval of a lead, which may rest on the few rows that differ."""
        design = self.every.design
        least = (_UNSEEN_ERRORS + 1) * (largest / design.effective_rows) ** 2 * self.varies
        lead = Estimate.of_mean(leads, design).at_least(least)
        sign = 1 if measure == "accuracy" else -1
        return lead.refitted(self.refits.of(measure), value, sign).interval


def _winners_bias(tally: ClassTally) -> float:
    """Return about how far the commonest class's share is flattered by a near tie with the next."""
    *_, second, first = np.sort(totals(tally.y, tally.shares, 2)).tolist()
    error = sqrt((first + second) / tally.design.effective_clusters) / 2
    return error * exp(-(((first - second) / 2 / error) ** 2) / 2)


def _comparable(
    folds: Sequence[ClassTally], every: ClassTally, member: int
) -> Sequence[ClassTally]:
    """Return the folds; or all as one, if one has no row to rank its members against."""
    return folds if all((fold.y != member).any() for fold in folds) else [every]


def _ranking_measures(
    folds: Sequence[ClassTally], scored: _Scored, positive: int | None
) -> dict[str, Any]:
    if (found := auc_with_influence(folds)) is None:
        return {}
    (auc, influence), every, interval = found, scored.every, (0.5, 0.5)
    n_classes, design = every.probabilities.shape[1], every.design
    if scored.varies:
        sizes = design.means(influence, every.y, n_classes).effective_rows
        sizes = sizes[sizes > 0]
        if n_classes > 2:  # each class's AUC has the error of its own rows, and they are averaged
            sizes = np.full(2, len(sizes) ** 2 / (1 / sizes).sum())
        delong = replace(Estimate.of_mean(influence, design), value=auc)
        interval = auc_interval(delong, float(sizes[0]), float(sizes[1]), scored.refits)
    measures: dict[str, Any] = {"auc": auc, "auc_interval": interval}
    if positive is None or n_classes != 2:
        return measures
    curve = _mean_curve(folds, positive)
    return measures | {
        "gini": 2 * auc - 1,
        "ks": curve.ks,
        "average_precision": curve.average_precision,
        "gains": curve.gains,
    }


def _cost_measures(scored: _Scored, costs: Floats, prior: Floats) -> dict[str, Any]:
    every, largest = scored.every, float(costs.max())
    row_costs, constant = every.losses("cost", costs), costs[every.y, decide(prior, costs)[0]]
    cost = float(every.shares @ row_costs)
    return {
        "cost": cost,
        "baseline_cost": float(every.shares @ constant),
        "cost_interval": scored.loss_interval("cost", row_costs, largest),
        "saving_interval": scored.lead_interval("cost", cost, constant - row_costs, largest),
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
