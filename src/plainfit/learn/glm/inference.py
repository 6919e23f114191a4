"""Residuals and leverages, and from them a fit's summary, covariance and influential rows.

Row i, left out of the fit, would have the residual r / (1 − h), where h is its leverage.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from math import sqrt
from operator import add

import numpy as np

from plainfit.arrays import Floats
from plainfit.learn.glm.equations import SamplingError
from plainfit.learn.glm.least_squares import EPSILON, Axes, RFactor
from plainfit.learn.glm.sandwich import UNIT_LEVERAGE, Meat, over_groups, over_rows
from plainfit.learn.glm.source import Block, BlockSource
from plainfit.learn.glm.summary import TableSummary
from plainfit.models.linear import Influence, Summary
from plainfit.models.records import Trial

MOST_NAMED = 10
"""Influential rows that a model names."""

_HIGH_LEVERAGE = 0.45
"""A row that sets half of its own fitted value; or nearly so, as each of a lonely pair does."""
_HIGH_COOKS_DISTANCE = 1.0
_FEWEST_TO_TEST = 40
"""Fewer held-out errors could give no 95% interval, so the normal one is all that there is."""


def trials(
    source: BlockSource,
    axes: Axes,
    shares: dict[float, Floats],
    summary: TableSummary,
    *,
    every: bool = False,
) -> dict[float, Trial]:
    """Return the training and leave-one-out error of several fits, the most constrained first.

    Rows that not even the first can predict are not scored. A fit that needs some other row to
    fix its terms would, without that row, be the fit before it. It is returned only with `every`.
    """
    unit = summary.target.span or 1.0  # keeps fourth powers in range
    measure = partial(_error_sums, axes, np.array(list(shares.values())), unit)
    sums = source.gather(axes.design, measure, add)
    noise = (1e-12 * summary.target.span + 8 * EPSILON * summary.target.magnitude) ** 2
    found = {}
    for size, (training, weight, squares, fourths, rows, lost) in zip(shares, sums.T, strict=True):
        if rows and (every or not lost):
            mean = squares / weight
            error = np.sqrt(max(fourths / weight - mean**2, 0) / max(rows - 1, 1))
            figures = np.array([training / summary.weight, mean, error]) * unit**2
            found[size] = Trial(size, *np.where(figures > noise, figures, 0.0).tolist())
    return found


def _error_sums(axes: Axes, shares: Floats, unit: float, block: Block) -> Floats:
    values = block.values()
    along = axes.basis.T @ values[:-1]
    squares = np.square((values[-1] - (shares * axes.z) @ along) / unit)
    free = 1 - (shares @ np.square(along)) * (block.weights / block.counts)
    scored = np.broadcast_to(free[0] > UNIT_LEVERAGE, free.shape)
    held_out = scored * squares / np.square(np.maximum(free, UNIT_LEVERAGE))
    for fit in range(1, len(shares)):
        np.maximum(
            held_out[fit], held_out[fit - 1], out=held_out[fit], where=free[fit] <= UNIT_LEVERAGE
        )
    weighted = np.array([squares, scored, held_out, np.square(held_out)]) @ block.weights
    return np.vstack(
        [weighted, scored @ block.counts, (scored & (free <= UNIT_LEVERAGE)).sum(axis=1)]
    )


@dataclass(frozen=True)
class ResidualSums:
    """Sums over the rows of one fit. Residuals are times the root of their weight."""

    squares: float
    held_out_squares: float
    held_out_weight: float
    notable: Floats
    """Row number, leverage and h·r²/(1 − h)², for the rows that are highest in either."""
    moments: Floats
    """The weighted Gram matrix of 1, the fitted value, its square, the residual and its square."""

    def merged(self, other: "ResidualSums") -> "ResidualSums":
        return ResidualSums(
            self.squares + other.squares,
            self.held_out_squares + other.held_out_squares,
            self.held_out_weight + other.held_out_weight,
            _most_notable(np.hstack([self.notable, other.notable])),
            self.moments + other.moments,
        )


def residuals(
    source: BlockSource, axes: Axes, ridge: float, coefficients: Floats, summary: TableSummary
) -> ResidualSums:
    """Return the sums over a fit's residuals, to 32 digits if the coefficients are pairs."""
    to_axes = (axes.basis * np.sqrt(axes.shares(ridge))).T
    centre, unit = summary.target.mean - axes.design.y_centre, summary.target.span or 1.0
    measure = partial(_residuals, to_axes, coefficients, centre, unit)
    return source.gather(axes.design, measure, ResidualSums.merged)


def _residuals(
    to_axes: Floats, coefficients: Floats, centre: float, unit: float, block: Block
) -> ResidualSums:
    values, weights, counts = block.values(), block.weights, block.counts
    x, y = values[:-1], values[-1]
    errors = (
        block.exact_residuals(coefficients)[0] if coefficients.ndim == 2 else y - coefficients @ x
    )
    squares, along = np.square(errors) * weights, to_axes @ x
    leverage = np.minimum(np.einsum("ij,ij->j", along, along) * weights / counts, 1)
    scored = 1 - leverage > UNIT_LEVERAGE
    held_out = scored * squares / np.square(np.maximum(1 - leverage, UNIT_LEVERAGE))
    notable = np.array([block.data.row_numbers[block.rows], leverage, leverage * held_out / counts])
    fitted, errors = (y - errors - centre) / unit, errors / unit
    with np.errstate(over="ignore", invalid="ignore"):  # with no intercept, y may be far off
        powers = np.array([np.ones(len(y)), fitted, fitted * fitted, errors, errors * errors])
        moments = (powers * weights) @ powers.T
    sums = float(squares.sum()), float(held_out.sum()), float(weights @ scored)
    return ResidualSums(*sums, _most_notable(notable), moments)


def _linearised(basis: Floats, coefficients: Floats, block: Block) -> tuple[Floats, Floats]:
    weighted = block.weighted()
    x, y = weighted[:-1], weighted[-1:]
    return basis.T @ x, y - coefficients @ x


def _most_notable(rows: Floats) -> Floats:
    if rows.shape[1] <= 2 * MOST_NAMED:
        return rows
    highest = np.argpartition(rows[1:], -MOST_NAMED, axis=1)[:, -MOST_NAMED:]
    return rows[:, sorted(set(highest.ravel().tolist()))]


@dataclass(frozen=True)
class Diagnostics:
    """What the residuals of a least-squares fit say about it."""

    source: BlockSource
    r_factor: RFactor
    axes: Axes
    ridge: float
    residuals: ResidualSums
    summary: TableSummary
    robust: bool
    """Whether the sandwich was asked for. Weights and groups get it unasked."""

    @cached_property
    def _terms(self) -> float:
        """After ridge, the effective number."""
        return float(self.axes.shares(self.ridge).sum())

    @property
    def _df(self) -> float:
        return max(self.summary.rows - self._terms, 0.0)

    @cached_property
    def _squares(self) -> float:
        """Zero where the residuals are no more than the rounding of the target's own cells."""
        target = self.summary.target
        rounding = self.summary.weight * (EPSILON * min(target.magnitude, self._typical_y)) ** 2
        return self.residuals.squares if self._df and self.residuals.squares > rounding else 0.0

    @property
    def _typical_y(self) -> float:
        return abs(self.summary.target.mean) + sqrt(self.r_factor.total / self.summary.weight)

    @property
    def _variance(self) -> float:
        return self._squares / self._df if self._df else 0.0

    @cached_property
    def _meat(self) -> Meat | None:
        design, basis = self.axes.design, self.axes.basis
        if self.ridge or not self._variance or not design.terms:
            return None
        linearise = partial(_linearised, basis, basis @ self.axes.z)
        if self.summary.has_groups:
            return over_groups(self.source, design, linearise, self._variance)
        if self.robust or self.summary.is_weighted:
            return over_rows(self.source, design, linearise, self._variance)
        return None

    def error(self) -> SamplingError | None:
        basis = self.axes.basis
        if self.ridge or not self._df:
            return None
        if self._meat is None:
            return SamplingError(basis * sqrt(self._variance) + 0.0, basis)
        return SamplingError(basis @ self._meat.root, basis, self._meat.groups)

    def look_normal(self) -> bool:
        """Return whether the residuals could be normal with one variance, or are near enough.

        The tests are of skewness and kurtosis, of a spread that follows the fitted value (Breusch
        and Pagan), and of a curve that was missed (Ramsey).
        """
        if self.summary.rows < _FEWEST_TO_TEST or not self._variance:
            return True
        with np.errstate(all="ignore"):
            raw = self.residuals.moments / self.summary.weight
            covariance = raw - np.outer(raw[0], raw[0])
            correlation = covariance / np.sqrt(np.outer(*[np.diag(covariance)] * 2))
            skewness, excess = raw[3, 4] / raw[3, 3] ** 1.5, raw[4, 4] / raw[3, 3] ** 2 - 3
        # Each of these has a variance of 1 / rows if the residuals are normal.
        departures = [skewness / sqrt(6), excess / sqrt(24), *correlation[[1, 2, 2], [4, 4, 3]]]
        return not (np.abs(departures) > max(3 / sqrt(self.summary.rows), 0.04)).any()

    def fit_summary(self) -> Summary:
        total, rows, found = self.r_factor.total, self.summary.rows, self.residuals
        unexplained = min(self._squares / total, 1.0) if total else None
        per_df = (rows - self.r_factor.has_intercept) / self._df if self._df else None
        held_out = found.held_out_squares if self._squares else 0.0
        return Summary(
            rows=rows,
            residual_df=self._df,
            residual_error=sqrt(self._variance) if self._df else None,
            r2=None if unexplained is None else 1 - unexplained,
            adjusted_r2=None if unexplained is None or not per_df else 1 - unexplained * per_df,
            f=self._f(),
            model_df=len(self.axes.design.terms) - self.r_factor.has_intercept,
            training_mse=self._squares / self.summary.weight,
            leave_one_out_mse=held_out / found.held_out_weight if found.held_out_weight else None,
            highest_leverage=float(found.notable[1].max()),
        )

    def _f(self) -> float | None:
        """Wald's test that every term but the intercept is zero.

        There is none under weights or groups, where it would reject far too often.
        """
        tested = slice(self.r_factor.has_intercept, None)
        z = self.axes.z[tested]
        if self.ridge or not self._variance or not len(z):
            return None
        if self.summary.is_weighted or self.summary.has_groups:
            return None
        if self._meat is None:
            return float(z @ z) / len(z) / self._variance
        solution, _, rank, _ = np.linalg.lstsq(self._meat.matrix[tested, tested], z)
        return float(z @ solution) / len(z) if rank == len(z) else None

    def influential(self) -> tuple[Influence, ...]:
        """Leverage must also be twice the average, or every row of a tiny table would be named."""
        high = max(_HIGH_LEVERAGE, 2 * self._terms / self.summary.rows)
        high = min(high, 0.999) if self._df else high
        scale = self._terms * self._variance
        rows = [
            Influence(int(row), leverage, cook / scale if scale and cook else None)
            for row, leverage, cook in self.residuals.notable.T.tolist()
            if leverage > high or (scale and cook > _HIGH_COOKS_DISTANCE * scale)
        ]
        rows.sort(key=lambda row: (-(row.cooks_distance or 0), -round(row.leverage, 9), row.row))
        return tuple({each.row: each for each in rows}.values())[:MOST_NAMED]
