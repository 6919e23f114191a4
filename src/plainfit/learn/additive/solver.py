"""The coefficients of given terms: penalised maximum likelihood, a block of rows at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count
from math import exp, log
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from plainfit.arrays import Codes, Floats, Rows
from plainfit.models.families import BINOMIAL, MULTINOMIAL, NORMAL, Family, Tweedie, family_of
from plainfit.table.dataset import Dataset

Blocks: TypeAlias = Iterable[tuple[slice, Floats]]
"""Runs of rows, each with its values[term, row]. It can be read many times."""

FORBIDDEN = 1e30
"""The penalty of a term that runs against a monotone column, and the ridge that holds it at 0."""
CELLS_AT_ONCE = 2**17

_MOST_STEPS = 60
_STEPS_PER_HESSIAN = 6
_LEAST_CURVATURE = 1e-9
_LOG_STRENGTH, _LOG_SQUARES = 2.0, 0.25
_LEAST_RATE = 1e-9


class Iterate(NamedTuple):
    """Coefficients[output, term], and the state of the loss there."""

    coefficients: Floats
    loss: float
    """Without the ridge."""
    gradient: Floats
    """The negative gradient, without the ridge."""
    g: Floats
    h: Floats
    """By output and row: the loss's negative gradient and its Hessian in the row's sum."""


@dataclass(frozen=True)
class SumLikelihood:
    """Minus the log-likelihood of some rows. For a number, that is half the squared error."""

    family: Family
    y: Floats | Codes
    """A number; under logit 1 or 0; under softmax the index of the class."""
    weights: Floats
    """Scaled so that the weighted loss is a log-likelihood, whatever their unit."""
    counts: Floats
    """How many rows each entry is."""
    outputs: int = 1
    centre: float = 0.0
    spread: float = 1.0
    """The model's sum is centre + spread × the sum that is fitted."""

    @classmethod
    def of(cls, data: Dataset, positive: int) -> Self:
        """Return that of the rows that count.

        Weights are divided by the dispersion of the weighted mean, as in a quasi-likelihood.
        """
        y, design = data.y[data.rows], data.design.take(data.rows)
        shares = design.weights / design.weights.sum()
        family, outputs, centre, spread = family_of(data.schema.target), 1, 0.0, 1.0
        if family == BINOMIAL:
            y = (y == positive).astype(np.float64)
        elif family == MULTINOMIAL:
            outputs = data.n_classes
        elif family == NORMAL:
            largest = float(np.abs(y).max()) or 1.0
            y = y / largest
            centre = float(y[0] + shares @ (y - y[0]))
            spread = float(np.sqrt(shares @ (y - centre) ** 2)) or 1.0
            y, centre, spread = (y - centre) / spread, centre * largest, spread * largest
        else:
            mean = float(shares @ y) or _LEAST_RATE
            y, centre = y / mean, log(mean)
        if family == MULTINOMIAL:
            chances = np.bincount(y.astype(np.intp), shares)
            squares = 1 - 2 * chances[y.astype(np.intp)] + chances @ chances
        else:
            squares = (y - shares @ y) ** 2
        dispersion = design.row_weight
        if shares @ squares > 1e-20 and family.link == "log":
            dispersion = float(design.squared_weights @ squares / design.weights.sum())
        elif shares @ squares > 1e-20 and design.is_weighted:
            dispersion = float(design.squared_weights @ squares / (design.weights @ squares))
        weights = design.weights / dispersion
        return cls(family, y, weights, design.entry_rows, outputs, centre, spread)

    def take(self, rows: Rows) -> Self:
        return replace(self, y=self.y[rows], weights=self.weights[rows], counts=self.counts[rows])

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.y, weights=self.weights))

    @property
    def loss_scale(self) -> float:
        """What turns a mean loss into the log loss, squared error or deviance of the target."""
        if isinstance(self.family, Tweedie):
            return 2 * exp(self.centre * (2 - self.family.power))
        return 2 * self.spread**2 if self.family == NORMAL else 1

    def shrunken(self, totals: Floats, weights: Floats) -> Floats:
        """Return the mean of `y` in some cells, drawn toward that of all rows (credibility)."""
        prior = 1 / max(float(self.family.information(np.array(self.mean))), 1e-9)
        return (totals + prior * self.mean) / (weights + prior)

    def contrast(
        self, weight: Floats, total: Floats, other_weight: Floats, other_total: Floats
    ) -> Floats:
        """Return half the score statistic for two cells' having different means."""
        both = np.maximum(weight + other_weight, 1e-100)
        mean = (total + other_total) / both
        variance = self.family.variance(np.abs(mean)) * weight * other_weight / both
        return np.asarray((total - mean * weight) ** 2 / (2 * np.maximum(variance, 1e-12)))

    def at(self, design: Blocks, coefficients: Floats) -> Iterate:
        g, h = np.empty((2, len(coefficients), len(self.y)))
        loss, gradient = 0.0, np.zeros_like(coefficients)
        for rows, block in design:
            weights = self.weights[rows]
            losses, slopes, curvatures = self.family.derivatives(self.y[rows], coefficients @ block)
            g[:, rows], h[:, rows] = -weights * slopes, weights * (curvatures + _LEAST_CURVATURE)
            loss += float(losses @ weights)
            gradient += g[:, rows] @ block.T
        return Iterate(coefficients, loss, gradient, g, h)


def gram(design: Blocks, point: Iterate) -> tuple[Floats, Floats]:
    """Return each output's Hessian and gradient over these terms, at the point's sums."""
    hessian = gradient = np.zeros(())
    is_even = len(point.h) == 1 and not np.ptp(point.h)  # as under unweighted least squares
    for rows, block in design:
        scaled = [block] if is_even else (block * np.sqrt(h) for h in point.h[:, rows])
        hessian = hessian + np.array([each @ each.T for each in scaled])
        gradient = gradient + point.g[:, rows] @ block.T
    return hessian * point.h[0, 0] if is_even else hessian, gradient


def solve(
    design: Blocks,
    likelihood: SumLikelihood,
    ridge: Floats,
    start: Floats,
    hessian: Floats | None = None,
    tolerance: float = 1e-9,
) -> Iterate:
    """Return the point of least loss + ridge · coefficients² / 2, to within a tolerance.

    This is L-BFGS from each output's own Hessian, so that many classes need no joint one.
    A Hessian that is given need only be near the true one. Many classes widen the tolerance.
    """

    def objective(point: Iterate) -> float:
        return point.loss + float((ridge * point.coefficients**2).sum()) / 2

    start, tolerance = _centred(start), tolerance * len(start)
    point = likelihood.at(design, start)
    descent = point.gradient - ridge * start
    history: list[tuple[Floats, Floats]] = []
    for number in range(_MOST_STEPS):
        if number % _STEPS_PER_HESSIAN == 0:
            if number or hessian is None:
                hessian = gram(design, point)[0]
            inverse = np.asarray(np.linalg.inv(hessian + np.diag(ridge)))
        step = _direction(descent, inverse, history)
        if np.vdot(step, descent) < 2 * tolerance:
            break
        for _halving in range(30):
            trial = likelihood.at(design, point.coefficients + step)
            if objective(trial) < objective(point):
                break
            step = step / 2
        else:
            break
        point, before = trial, descent
        descent = point.gradient - ridge * point.coefficients
        if np.vdot(step, before - descent) > 0:
            history = [*history[-_STEPS_PER_HESSIAN:], (step, before - descent)]
    return point


def _centred(coefficients: Floats) -> Floats:
    """Take out what several classes have in common, which moves no chance and costs ridge."""
    return coefficients - coefficients.mean(axis=0) if len(coefficients) > 1 else coefficients


def _direction(descent: Floats, inverse: Floats, history: list[tuple[Floats, Floats]]) -> Floats:
    """Return the quasi-Newton step: Nocedal's two-loop recursion, written as one recursion."""
    if not history:
        return _centred(np.asarray(inverse @ descent[..., None])[..., 0])
    *earlier, (step, change) = history
    curvature = np.vdot(step, change)
    share = np.vdot(step, descent) / curvature
    inner = _direction(descent - share * change, inverse, earlier)
    return np.asarray(inner + step * (share - np.vdot(change, inner) / curvature))


class Shrinkage(NamedTuple):
    """Coefficients are drawn toward 0 as by a normal prior, whose width is estimated."""

    precision: float = 1.0
    """1 over the prior's variance, for a coefficient of one typical step."""
    noise: float = 1.0
    """The dispersion of a number about its sum. The loss over this is in log-likelihood."""

    def ridge(self, terms: int) -> Floats:
        """Return the ridge of the intercept, which only keeps it finite, and of each term."""
        return np.array([1e-6 * self.noise, *[self.precision * self.noise] * terms])

    @classmethod
    def estimated(cls, likelihood: SumLikelihood, point: Iterate, freedom: float) -> Self:
        """Return MacKay's evidence update, strengthened against selection bias."""
        squares = float((point.coefficients[:, 1:] ** 2).sum())
        if likelihood.family.link == "log":
            rows = float(likelihood.counts.sum())
            noise = float((point.g**2 / likelihood.counts).sum() / point.h.sum())
            noise *= rows / max(rows - freedom - 1, rows / 4)
            return cls((_LOG_STRENGTH * freedom + 1) / (squares + _LOG_SQUARES), max(noise, 1e-9))
        if likelihood.family != NORMAL:
            return cls((4 * freedom + 1) / (squares + 1))
        total = float(likelihood.weights.sum())
        noise = 2 * point.loss / max(total - freedom - 1, total / 4)
        return cls(2 * (freedom + 1) / (squares + 1), max(noise, 1e-9))


def wald_gains(point: Iterate, hessian: Floats, ridge: Floats) -> tuple[Floats, float]:
    """Return the loss that each term saves (Wald's), and the effective number of coefficients."""
    variances = np.diagonal(np.linalg.inv(hessian + np.diag(ridge)), axis1=1, axis2=2)
    worth = (point.coefficients**2 / variances).sum(axis=0) / 2
    return worth, max(float((1 - ridge * variances)[:, 1:].sum()), 0.0)


def shrunken_fit(
    design: Blocks, likelihood: SumLikelihood, start: Floats, directions: Callable[[Floats], Floats]
) -> tuple[Floats, Shrinkage]:
    """Return the coefficients, and the shrinkage estimated from them (empirical Bayes).

    `directions` gives a number for each term, from the first output's coefficients. A term of the
    other sign is held at 0, unless it saves more log-likelihood than that number's size.
    """
    shrinkage, hessian, coefficients = Shrinkage(), None, start
    is_held = np.zeros(start.shape[1], dtype=np.bool_)
    for number in count():
        ridge = np.where(is_held, FORBIDDEN, shrinkage.ridge(len(is_held) - 1))
        tolerance = 1e-5 * shrinkage.noise
        point = solve(design, likelihood, ridge, coefficients * ~is_held, hessian, tolerance)
        coefficients, hessian = point.coefficients * ~is_held, gram(design, point)[0]
        worth, freedom = wald_gains(point, hessian, ridge)
        before, shrinkage = shrinkage, Shrinkage.estimated(likelihood, point, freedom)
        change = np.abs(shrinkage.ridge(len(is_held) - 1) - ridge)[~is_held]
        moves = change / (np.diagonal(hessian, axis1=1, axis2=2)[:, ~is_held] + ridge[~is_held])
        if moves.max() > 1e-3 * min(before.noise, 1) ** 0.5 and number < _MOST_STEPS:
            continue
        wanted = directions(coefficients[0])
        worth /= shrinkage.noise
        is_contrary = (coefficients[0] * wanted < 0) & (worth < np.abs(wanted))
        if not is_contrary.any():
            break
        is_held[np.argmax(np.where(is_contrary, worth, -1))] = True
    return coefficients, shrinkage


class CachedBlocks:
    """Blocks that are made by a function of their rows, and kept while they fit in `cells`."""

    def __init__(self, make: Callable[[slice], Floats], rows: int, width: int, cells: int) -> None:
        self._make, step = make, max(2 * CELLS_AT_ONCE // width, 2048)
        self._runs = [slice(start, start + step) for start in range(0, rows, step)]
        self._kept = [make(run) for run in self._runs[: max(cells, 2**22) // (step * width)]]

    def __iter__(self) -> Iterator[tuple[slice, Floats]]:
        made = map(self._make, self._runs[len(self._kept) :])
        return zip(self._runs, chain(self._kept, made), strict=True)


def typical_step(values: Floats, weights: Floats) -> Floats:
    """Return twice the variance over the mean deviation of each row of values.

    That is 1 for any condition, however rare, so it puts slopes and hinges on the same scale.
    """
    shares = weights / weights.sum()
    deviations = np.abs(values - (values @ shares)[..., None])
    return np.asarray(2 * (deviations**2 @ shares) / np.maximum(deviations @ shares, 1e-300))
