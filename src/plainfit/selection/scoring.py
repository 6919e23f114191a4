"""Scoring a predictor on rows: a tally for each part of them, then one score from their sum."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import frexp, ldexp
from operator import add
from statistics import median_low
from typing import Any, Self, TypeAlias, cast

import numpy as np
from msgspec import structs

from plainfit.arrays import Codes, Floats, Rows, totals
from plainfit.models.decisions import TIE, Cutoff, FlagCurve, cutoff_costs, decide, implied_cutoff
from plainfit.models.fitted import Fitted
from plainfit.models.predictors import Predictor
from plainfit.models.score import Flagging, Score, judged_by, positive_class
from plainfit.selection.classes import ClassTally, class_score, pooled
from plainfit.selection.numbers import NumberTally
from plainfit.table.columns import Table, selected
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema

_TRADED = np.array([1, 2, *range(5, 100, 5)]) / 100
_KEPT = np.array([0, *range(1, 50), *range(50, 1001, 5)]) / 1000
"""The shares whose cut-offs a model keeps, if it has more distinct chances than these."""


def flag_curve(tally: ClassTally, positive: int, shares: Floats = _KEPT) -> FlagCurve:
    """Return the round cut-offs that flag nearest these shares of the rows, highest first."""
    return FlagCurve.of(tally.probabilities[:, positive], tally.weights, shares)


def cut_at(tally: ClassTally, positive: int, cutoff: float) -> ClassTally:
    """Return the outcomes when the positive class is answered above the cut-off."""
    n_classes = tally.probabilities.shape[1]
    costs = np.pad(cutoff_costs(cutoff, positive), (0, n_classes - 2), constant_values=1)
    return replace(tally, answers=decide(tally.probabilities, costs))


def flagging(
    folds: Sequence[ClassTally], positive: int, cutoff: float, share: float | None
) -> Flagging:
    """Return what the folds' answers flag and catch, and the rows that tie at the cut-off."""
    every, tied = pooled(folds), 0
    for fold in folds:
        chances, edge = fold.probabilities[:, positive], cutoff
        if share is not None:
            edge = float(
                np.quantile(chances, 1 - share, weights=fold.weights, method="inverted_cdf")
            )
        alike = int(fold.counts @ (np.abs(chances - edge) <= TIE))
        tied += alike * (share is None or alike > 1)
    flagged, members = every.answers == positive, every.y == positive
    shares = np.array([flagged, members, flagged & members]) @ every.sample.shares
    return structs.replace(_flagging(cutoff, *shares.tolist()), tied=tied, asked=share)


def trade_off(tally: ClassTally, positive: int) -> tuple[Flagging, ...]:
    """Return what each of a range of cut-offs would flag and catch."""
    chances, found = tally.probabilities[:, positive], tally.sample.shares * (tally.y == positive)
    curve = flag_curve(tally, positive, _TRADED)
    return tuple(
        _flagging(cutoff, share, float(found.sum()), float(found @ (chances > cutoff)))
        for cutoff, share in zip(curve.cutoffs, curve.shares, strict=True)
        if 0 < share < 1
    )


def _flagging(cutoff: float, flagged: float, members: float, both: float) -> Flagging:
    captured, rate = (min(both / whole, 1.0) if whole else None for whole in (members, flagged))
    return Flagging(cutoff, min(flagged, 1.0), captured, rate)


Tally: TypeAlias = ClassTally | NumberTally
Gather: TypeAlias = Callable[
    [Callable[[Dataset], Floats], Callable[[Floats, Floats], Floats]], Floats
]
"""Measures each part of the rows, and merges the measures."""


@dataclass(frozen=True)
class Scorer:
    """What training fixes about a score. It is small, and the same for every part of the rows."""

    schema: Schema
    target_stats: tuple[float, ...]
    costs: Floats | None
    metric: str | None = None
    cutoff: Cutoff | None = None

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        cutoff = None if fitted.cutoff is None else Cutoff(fitted.cutoff)
        return cls(fitted.schema, fitted.target_stats, fitted.costs, fitted.metric, cutoff)

    @property
    def measure(self) -> str:
        return judged_by(self.metric, self.schema.target, self.target_stats, self.costs is not None)

    @property
    def positive(self) -> int | None:
        """The place of the class whose rate is shown, if there is one."""
        target = self.schema.target
        return positive_class(target, self.target_stats) if target.classes else None

    def tally(self, predictor: Predictor, data: Dataset, rows: Rows) -> Tally:
        """Return the outcomes on some rows. Classes that training never saw come last in `data`."""
        table, y, weights = _used(predictor, data, rows), data.y[rows], data.weights[rows]
        groups = None if data.groups is None else data.groups[rows]
        estimates = predictor.estimate(table)
        if not data.n_classes:
            mean, spread = self.target_stats
            return NumberTally.of(cast(Floats, y), weights, estimates[:, 0], mean, spread, groups)
        answers = predictor.classify(table, self.costs, np.arange(estimates.shape[1]), estimates)
        if unseen := data.n_classes - estimates.shape[1]:
            estimates = np.pad(estimates, ((0, 0), (0, unseen)))
        sizes = (weights, np.square(weights), np.ones(len(y)))
        return ClassTally(cast(Codes, y), estimates, answers, groups, *sizes)

    def score(self, tallies: Iterable[Tally], method: str) -> Score:
        """Return the score from one tally for each fold's model."""
        folds: list[Any] = list(tallies)
        if not self.schema.target.classes:
            return cast(NumberTally, reduce(add, folds)).score(method, self.metric)
        unseen = folds[0].probabilities.shape[1] - len(self.target_stats)
        weights, positive = (*self.target_stats, *[0.0] * unseen), self.positive
        costs = None if self.costs is None else np.pad(self.costs, (0, unseen), constant_values=1)
        if len(self.target_stats) != 2 or positive is None:
            return class_score(folds, weights, costs, positive, self.metric, method)
        cutoff, share = None if costs is None else implied_cutoff(costs, positive), None
        if self.cutoff:
            cutoffs = [self.cutoff_on(fold) for fold in folds]
            folds = [cut_at(fold, positive, at) for fold, at in zip(folds, cutoffs, strict=True)]
            cutoff, share = median_low(cutoffs), self.cutoff.value if self.cutoff.is_share else None
        return structs.replace(
            class_score(folds, weights, costs, positive, self.metric, method),
            flagging=None if cutoff is None else flagging(folds, positive, cutoff, share),
            trade_off=trade_off(pooled(folds), positive),
        )

    def cutoff_on(self, tally: ClassTally) -> float:
        """Return the cut-off as a probability. A share is one of the tally's rows."""
        assert self.cutoff and self.positive is not None
        value, is_share = self.cutoff
        return flag_curve(tally, self.positive, np.array([value])).cutoffs[0] if is_share else value


def target_stats(data: Dataset) -> tuple[float, ...]:
    """The weight of each class; or the target's mean and standard deviation."""
    return gathered_target_stats(lambda measure, _: measure(data), data.n_classes)


def gathered_target_stats(gather: Gather, n_classes: int) -> tuple[float, ...]:
    """They are saved with the model, so neither order nor parts may change their last digits."""
    rows, *extremes = gather(_extremes, lambda a, b: np.append(a[0] + b[0], np.fmax(a, b)[1:]))
    lightest, heaviest, low, high = (np.array(extremes) * [-1, 1, -1, 1]).tolist()
    even = lightest == heaviest
    middle, reach = low / 2 + high / 2, (high / 2 - low / 2) or 1.0

    def counts(data: Dataset) -> Floats:
        y, weights = _counted(data)
        return totals(y, None if even else _summable(weights, heaviest * rows), n_classes)

    def mean(power: int, about: float) -> float:
        def sums(data: Dataset) -> Floats:
            y, weights = _counted(data)
            values, shares = ((y - middle) / reach - about) ** power, weights / heaviest
            parts = _summable(values * shares, power**2 * rows), _summable(shares, rows)
            return np.array([part.sum() for part in parts])

        total, weight = gather(sums, np.add).tolist()
        return float(total / weight)

    if n_classes:
        return tuple((gather(counts, np.add) * (heaviest if even else 1.0)).tolist())
    centre = mean(1, 0.0)
    return middle + centre * reach, mean(2, centre) ** 0.5 * reach


def _counted(data: Dataset) -> tuple[Any, Floats]:
    every = len(data.rows) == len(data)
    return (data.y, data.weights) if every else (data.y[data.rows], data.weights[data.rows])


def _extremes(data: Dataset) -> Floats:
    """The rows that count; then the range of their weights and targets, low ends negated."""
    y, weights = _counted(data)
    return np.array([len(y), -weights.min(), weights.max(), -float(y.min()), y.max()])


def _summable(values: Floats, most: float) -> Floats:
    """The values, rounded to a grid on which every sum of them up to `most` is exact."""
    shift = ldexp(1.5, frexp(most)[1] + 1)
    return (values + shift) - shift


def _used(predictor: Predictor, data: Dataset, rows: Rows) -> Table:
    every = len(rows) == len(data)
    return data.features if every else selected(data.features, predictor.used_columns, rows)
