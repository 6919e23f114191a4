"""The score of a regression, from sums that can be added across folds and partitions.

R² is D², the share of deviance explained, under the normal family, so one method serves both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import exp, sqrt
from operator import add
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats, totals
from plainfit.errors import PlainfitError
from plainfit.models.families import NORMAL, Family
from plainfit.models.score import Score
from plainfit.selection.intervals import (
    MOST_COVARIANCE,
    NO_REFITS,
    Estimate,
    Figures,
    Interval,
    Refits,
)
from plainfit.selection.losses import losses
from plainfit.table.design import SamplingDesign

_WILDEST = 1e60
"""An error of more standard deviations than this would overflow its fourth power."""
_MOST_KEPT = 400_000
_FREEDOM_OF_SQUARES = 1 / 3
"""Squared errors have long tails, so their variance is as unsure as that of fewer normal rows."""
_ONE, _D, _D_ABSOLUTE, _D_SQUARED, _D_DEVIANCE, _E, _E_ABSOLUTE, _E_SQUARED, _E_DEVIANCE = np.eye(9)
"""Each picks one term of a tally. Every figure and influence is a combination of them."""


@dataclass(frozen=True)
class NumberTally:
    """Sums of 1, and of the value, absolute value, square and deviance of each of d and e.

    d is a row's distance from the training mean, and e its error. Both are in units of the
    training spread, so that no offset or scale loses digits.
    """

    rows: int
    family: Family
    origin: float
    unit: float
    sums: Floats
    """The weighted sum of each term; with groups, a column of them for each."""
    products: Floats
    """The sums of the terms' products, by squared weight: what the intervals need of rows."""
    groups: NDArray[np.int64] | None
    kept: Floats
    """The answer, target, weight, count, exposure and group of each row, or of every so many."""

    @classmethod
    def of(
        cls,
        y: Floats,
        answers: Floats,
        design: SamplingDesign,
        mean: float,
        spread: float,
        family: Family = NORMAL,
    ) -> Self:
        unit, values = spread or 1.0, np.ones((9, len(y)))
        for given, own in ((np.array([mean]), values[1:5]), (answers, values[5:])):
            if not (np.abs(errors := (y - given) / unit) < _WILDEST).all():
                raise PlainfitError(
                    "A target or a prediction lies too far from the training values to be scored. "
                    "Look for a mistyped or infinite value."
                )
            own[0], own[1], own[2:] = errors, np.abs(errors), errors * errors
            if family != NORMAL:
                del errors  # as a deviance takes several such arrays
                own[3] = losses("mse", y / unit, given[:, None] / unit, family=family)
        sums, groups = np.einsum("in,n->i", values, design.weights)[:, None], None
        if design.groups is not None:
            sums, groups = _by_group(values * design.weights, design.groups)
        values *= np.sqrt(design.squared_weights)
        products = np.einsum("in,jn->ij", values, values)
        del values, own  # before `kept`, which is nearly as large
        ones = np.ones(len(y))
        extras = (ones if each is None else each for each in (design.exposure, design.groups))
        kept = np.array([answers, y, design.weights, design.entry_rows, *extras], np.float64)
        return cls(design.n_rows, family, mean, unit, sums, products, groups, kept)

    def __add__(self, other: Self) -> Self:
        keys = None
        if self.groups is not None and other.groups is not None:
            keys = np.concatenate([self.groups, other.groups])
        sums, groups = _by_group(np.hstack([self.sums, other.sums]), keys)
        return replace(
            self,
            rows=self.rows + other.rows,
            sums=sums,
            products=self.products + other.products,
            groups=groups,
            kept=_thinned(np.hstack([self.kept, other.kept]), _MOST_KEPT),
        )

    def constant(self) -> Self:
        """Return the outcomes if every answer were the training mean."""
        terms, kept = [0, 1, 2, 3, 4, 1, 2, 3, 4], self.kept.copy()
        kept[0], products = self.origin, self.products[np.ix_(terms, terms)]
        return replace(self, sums=self.sums[terms], products=products, kept=kept)

    def outcomes(self, most: int = 0) -> tuple[Floats, Floats, SamplingDesign]:
        """Return the answers, targets and design of the rows, or of at most so many."""
        answers, y, weights, counts, exposure, keys = (
            _thinned(self.kept, most) if most else self.kept
        )
        groups = None if self.groups is None else np.unique(keys, return_inverse=True)[1]
        return answers, y, SamplingDesign(weights, counts, groups, exposure=exposure)

    @cached_property
    def weight(self) -> float:
        return float(self.sums[0].sum())

    @property
    def row_weight(self) -> float:
        """The weight that carries as much evidence as one row."""
        return float(self.products[0, 0] / self.weight) or 1.0

    def mean(self, terms: Floats) -> float:
        return float(terms @ self.sums.sum(axis=1)) / self.weight

    def estimate(self, terms: Floats) -> Estimate:
        """Return the mean of a combination of terms, with its sampling error."""
        if self.groups is not None:
            return Estimate.of_mean(terms @ self.sums / self.sums[0], SamplingDesign(self.sums[0]))
        centred, rows = terms - self.mean(terms) * _ONE, self.weight / self.row_weight
        variance = max(float(centred @ self.products @ centred), 0) / self.weight**2
        return Estimate(self.mean(terms), variance * rows / max(rows - 1, 1), rows - 1)

    @property
    def observed(self) -> Floats:
        """The terms of a row's target."""
        return np.asarray(self.origin * _ONE + self.unit * _D)

    @property
    def expected(self) -> Floats:
        """The terms of a row's answer."""
        return np.asarray(self.observed - self.unit * _E)

    @cached_property
    def null_deviance(self) -> Floats:
        """The terms of a row's deviance from the mean of these rows.

        It differs from that from the training mean by a straight line in y.
        """
        if not (gap := self.mean(_D)):
            return np.asarray(_D_DEVIANCE)
        there = back = gap**2
        if self.family != NORMAL:
            means = np.maximum(self.origin / self.unit + np.array([gap, 0]), 0)
            if not means[0]:
                return np.zeros_like(_ONE)
            there, back = self.family.deviance(means, means[None, ::-1]).tolist()
        return np.asarray(_D_DEVIANCE + back * _ONE - (there + back) / gap * _D)

    @property
    def varies(self) -> bool:
        """Whether the target differs between rows, without which no share of it is explained."""
        return self.mean(self.null_deviance) > 1e-12 * self.mean(_D_DEVIANCE)

    def explained(self, deviance: Floats = _E_DEVIANCE) -> float:
        """Return R² or D². For a constant target, all or nothing is the usual convention."""
        left = self.mean(deviance)
        return 1 - left / self.mean(self.null_deviance) if self.varies else float(left < 1e-24)

    def figures(self) -> Figures:
        """Return the measures that have an interval, without one."""
        return {"explained": self.explained(), "mae": self.mean(_E_ABSOLUTE) * self.unit}


def number_score(
    folds: Sequence[NumberTally], metric: str | None, method: str, refits: Refits = NO_REFITS
) -> Score:
    """Return the score of a model for each fold."""
    tally = reduce(add, folds)
    unit, name = tally.unit, "r2" if tally.family == NORMAL else "d2"
    mae, baseline_mae = tally.mean(_E_ABSOLUTE) * unit, tally.mean(_D_ABSOLUTE) * unit
    explained, baseline = tally.explained(), round(tally.explained(_D_DEVIANCE), 12) + 0.0
    found: dict[str, Any] = {"metric": name, "value": explained, "baseline": baseline}
    if metric == "mae":
        found = {"metric": metric, "value": mae, "baseline": baseline_mae, name: explained}
        trained = refits.of(metric)
        interval = tally.estimate(_E_ABSOLUTE * unit).refitted(trained).positive_interval
        leads = tally.estimate((_D_ABSOLUTE - _E_ABSOLUTE) * unit)
        lead = leads.refitted(trained, mae, -1).interval
    elif tally.varies:
        interval = _explained_interval(tally, tally.null_deviance, refits)
        # The lead is what is explained of the baseline's deviance, in units of the null deviance.
        low, high = _explained_interval(tally, _D_DEVIANCE, refits)
        lead = (low * (1 - baseline), high * (1 - baseline))
        # Neither a bias of the answers nor one of the training mean shows in the variance.
        interval = min(interval[0], explained - _worst_bias(tally, _E)), interval[1]
        if refits.folds:
            lead = lead[0], min(lead[1] + _worst_bias(tally, _D) / 2, 1 - baseline)
    else:
        interval, lead = (explained, explained), (explained - baseline, explained - baseline)
    return Score(
        **found,
        interval=interval,
        lead_interval=lead,
        method=method,
        rows=tally.rows,
        bias=0.0 - tally.mean(_E) * unit,
        rmse=sqrt(tally.mean(_E_SQUARED)) * unit,
        mae=mae,
        baseline_rmse=sqrt(tally.mean(_D_SQUARED)) * unit,
        baseline_mae=baseline_mae,
    )


def _explained_interval(tally: NumberTally, whole: Floats, refits: Refits) -> Interval:
    """Return the delta method's interval on the log of the share unexplained, so it stays below 1.

    A long-tailed sample that lacks its extreme rows is both too good and too sure of it, as its
    two deviances then move together. The low end allows for their moving apart.
    """
    left, total = tally.mean(_E_DEVIANCE), tally.mean(whole)
    if not (unexplained := left / total):
        return 1.0, 1.0
    parts = _E_DEVIANCE / total, whole * (unexplained / total)
    value = 1 - unexplained
    together = tally.estimate(parts[0] - parts[1])
    together = replace(together, value=value, freedom=together.freedom * _FREEDOM_OF_SQUARES + 2)
    apart = max(value, 0) ** 2 * sum(tally.estimate(part).variance for part in parts)
    # Near 0 the variance over rows vanishes, and the covariance of the folds is all there is.
    lower, upper = (
        each.refitted(refits.of("explained"), tally.explained(), most=2 * MOST_COVARIANCE)
        for each in (together.at_least(apart), together)
    )
    down, up = (exp(min(e.t * sqrt(e.variance) / unexplained, 50)) for e in (lower, upper))
    low, high = lower.shifted(1 - unexplained * down, 1 - unexplained / up)
    return low, min(high, 1.0)


def _worst_bias(tally: NumberTally, errors: Floats) -> float:
    """Return the share of the null deviance that a mean error at the end of its interval adds."""
    mean = tally.estimate(errors)
    variance = float(tally.family.variance(np.array(tally.origin / tally.unit))) or 1.0
    return mean.t**2 * mean.variance / variance / tally.mean(tally.null_deviance)


def _by_group(
    terms: Floats, groups: NDArray[np.int64] | None
) -> tuple[Floats, NDArray[np.int64] | None]:
    if groups is None:
        return terms.sum(axis=1, keepdims=True), None
    distinct, index = np.unique(groups, return_inverse=True)
    return np.array([totals(index, term, len(distinct)) for term in terms]), distinct


def _thinned(kept: Floats, most: int) -> Floats:
    """Return every so many rows, each with the weight of those that it stands for."""
    step = -(-kept.shape[1] // most) or 1
    thinned = kept[:, ::step].copy()
    thinned[2] *= step
    return thinned
