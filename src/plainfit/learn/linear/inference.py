"""From a fit's residuals to its summary, its covariance and its influential rows."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from plainfit.arrays import Floats
from plainfit.learn.linear.factoring import Triangle
from plainfit.learn.linear.residuals import MOST_NAMED, Residuals
from plainfit.learn.linear.solving import EPSILON, Axes
from plainfit.learn.linear.survey import Survey
from plainfit.models.linear import Influence, Summary

HIGH_LEVERAGE = 0.45
"""A row that sets half of its own fitted value; or nearly so, as each of a lonely pair does."""
HIGH_COOKS_DISTANCE = 1.0


@dataclass(frozen=True)
class Errors:
    triangle: Triangle
    axes: Axes
    ridge: float
    residuals: Residuals
    survey: Survey

    @cached_property
    def _terms(self) -> float:
        """After ridge, the effective number."""
        return float(self.axes.shares(self.ridge).sum())

    @property
    def _df(self) -> float:
        return max(self.survey.rows - self._terms, 0.0)

    @cached_property
    def _squares(self) -> float:
        """Zero where the residuals are no more than the rounding of the target's own cells."""
        target = self.survey.target
        rounding = self.survey.weight * (EPSILON * min(target.magnitude, self._typical_y)) ** 2
        return self.residuals.squares if self._df and self.residuals.squares > rounding else 0.0

    @property
    def _typical_y(self) -> float:
        return abs(self.survey.target.mean) + sqrt(self.triangle.total / self.survey.weight)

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

    def summary(self) -> Summary:
        total, rows, found = self.triangle.total, self.survey.rows, self.residuals
        unexplained = min(self._squares / total, 1.0) if total else None
        per_df = (rows - self.triangle.has_intercept) / self._df if self._df else None
        held_out = found.held_out_squares if self._squares else 0.0
        return Summary(
            rows=rows,
            residual_df=self._df,
            residual_error=sqrt(self._variance) if self._df else None,
            r2=None if unexplained is None else 1 - unexplained,
            adjusted_r2=None if unexplained is None or not per_df else 1 - unexplained * per_df,
            f=self._f(),
            model_df=len(self.axes.design.terms) - self.triangle.has_intercept,
            training_mse=self._squares / self.survey.weight,
            leave_one_out_mse=held_out / found.held_out_weight if found.held_out_weight else None,
            highest_leverage=float(found.notable[1].max()),
        )

    def _f(self) -> float | None:
        """Wald's test that every term but the intercept is idle."""
        tested = slice(self.triangle.has_intercept, None)
        z = self.axes.z[tested]
        if self.ridge or not self._variance or not len(z):
            return None
        if self._robust_covariance is None:
            return float(z @ z) / len(z) / self._variance
        solution, _, rank, _ = np.linalg.lstsq(self._robust_covariance[tested, tested], z)
        return float(z @ solution) / len(z) if rank == len(z) else None

    def influential(self) -> tuple[Influence, ...]:
        """Leverage must also be twice the average, or every row of a tiny table would be named."""
        high = max(HIGH_LEVERAGE, 2 * self._terms / self.survey.rows)
        high = min(high, 0.999) if self._df else high
        scale = self._terms * self._variance
        rows = [
            Influence(int(row), leverage, pull / scale if scale and pull else None)
            for row, leverage, pull in self.residuals.notable.T.tolist()
            if leverage > high or (scale and pull > HIGH_COOKS_DISTANCE * scale)
        ]
        rows.sort(key=lambda row: (-(row.cooks_distance or 0), -round(row.leverage, 9), row.row))
        return tuple(rows[:MOST_NAMED])
