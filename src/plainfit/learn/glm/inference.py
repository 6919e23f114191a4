"""Residuals and leverages, and from them a fit's summary, covariance and influential rows.

Row i, left out of the fit, would have the residual r / (1 − h), where h is its leverage.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from math import sqrt
from operator import add

import numpy as np

from plainfit.arrays import Floats
from plainfit.learn.glm.least_squares import EPSILON, Axes, RFactor
from plainfit.learn.glm.source import Block, BlockSource
from plainfit.learn.glm.terms import TableSummary
from plainfit.models.linear import Influence, Summary
from plainfit.models.records import Trial

MOST_NAMED = 10
"""Influential rows that a model names."""

_HIGH_LEVERAGE = 0.45
"""A row that sets half of its own fitted value; or nearly so, as each of a lonely pair does."""
_HIGH_COOKS_DISTANCE = 1.0
_UNIT_LEVERAGE = 1e-9
"""A row with leverage this near to 1 has a term to itself, so the others cannot predict it."""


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
    free = 1 - (shares @ np.square(along)) * block.weights
    scored = np.broadcast_to(free[0] > _UNIT_LEVERAGE, free.shape)
    held_out = scored * squares / np.square(np.maximum(free, _UNIT_LEVERAGE))
    for fit in range(1, len(shares)):
        np.maximum(
            held_out[fit], held_out[fit - 1], out=held_out[fit], where=free[fit] <= _UNIT_LEVERAGE
        )
    weighted = np.array([squares, scored, held_out, np.square(held_out)]) @ block.weights
    return np.vstack(
        [weighted, scored.sum(axis=1), (scored & (free <= _UNIT_LEVERAGE)).sum(axis=1)]
    )


@dataclass(frozen=True)
class ResidualSums:
    """Sums over the rows of one fit. Residuals are times the root of their weight."""

    squares: float
    held_out_squares: float
    held_out_weight: float
    notable: Floats
    """Row number, leverage and h·r²/(1 − h)², for the rows that are highest in either."""
    scatter: Floats
    """For robust errors: Σ uuᵀ·r²/(1 − h)² along the axes; then Σ uuᵀ of rows that are alone."""

    def merged(self, other: "ResidualSums") -> "ResidualSums":
        return ResidualSums(
            self.squares + other.squares,
            self.held_out_squares + other.held_out_squares,
            self.held_out_weight + other.held_out_weight,
            _most_notable(np.hstack([self.notable, other.notable])),
            self.scatter + other.scatter,
        )


def residuals(
    source: BlockSource, axes: Axes, ridge: float, coefficients: Floats, *, robust: bool
) -> ResidualSums:
    """Return the sums over a fit's residuals, to 32 digits if the coefficients are pairs."""
    to_axes = (axes.basis * np.sqrt(axes.shares(ridge))).T
    measure = partial(_residuals, to_axes, coefficients, robust)
    return source.gather(axes.design, measure, ResidualSums.merged)


def _residuals(to_axes: Floats, coefficients: Floats, robust: bool, block: Block) -> ResidualSums:
    weighted = block.weighted()
    x, y = weighted[:-1], weighted[-1]
    if coefficients.ndim == 2:
        squares = np.square(block.exact_residuals(coefficients)[0]) * block.weights
    else:
        squares = np.square(y - coefficients @ x)
    along = to_axes @ x
    leverage = np.minimum(np.einsum("ij,ij->j", along, along), 1)
    scored = 1 - leverage > _UNIT_LEVERAGE
    held_out = scored * squares / np.square(np.maximum(1 - leverage, _UNIT_LEVERAGE))
    scatter = np.zeros(0)
    if robust:
        parts = (along * np.sqrt(held_out), along[:, ~scored])
        scatter = np.array([part @ part.T for part in parts])
    notable = np.array([block.data.row_numbers[block.rows], leverage, leverage * held_out])
    return ResidualSums(
        float(squares.sum()),
        float(held_out.sum()),
        float(block.weights @ scored),
        _most_notable(notable),
        scatter,
    )


def _most_notable(rows: Floats) -> Floats:
    if rows.shape[1] <= 2 * MOST_NAMED:
        return rows
    highest = np.argpartition(rows[1:], -MOST_NAMED, axis=1)[:, -MOST_NAMED:]
    return rows[:, sorted(set(highest.ravel().tolist()))]


@dataclass(frozen=True)
class Diagnostics:
    r_factor: RFactor
    axes: Axes
    ridge: float
    residuals: ResidualSums
    summary: TableSummary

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
    def _robust_covariance(self) -> Floats | None:
        """HC3, along the axes. A row that is alone has no residual, so it gets the pooled one."""
        if not len(self.residuals.scatter) or not self._variance:
            return None
        covariance: Floats = self.residuals.scatter[0] + self._variance * self.residuals.scatter[1]
        return covariance

    def covariance_root(self) -> Floats | None:
        if self.ridge or not self._df:
            return None
        if self._robust_covariance is None:
            return self.axes.basis * sqrt(self._variance) + 0.0
        variances, directions = np.linalg.eigh(self._robust_covariance)
        root: Floats = self.axes.basis @ (directions * np.sqrt(np.maximum(variances, 0)))
        return root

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
        """Wald's test that every term but the intercept is zero."""
        tested = slice(self.r_factor.has_intercept, None)
        z = self.axes.z[tested]
        if self.ridge or not self._variance or not len(z):
            return None
        if self._robust_covariance is None:
            return float(z @ z) / len(z) / self._variance
        solution, _, rank, _ = np.linalg.lstsq(self._robust_covariance[tested, tested], z)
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
        return tuple(rows[:MOST_NAMED])
