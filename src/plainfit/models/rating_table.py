"""A rating table: a base rate, times a factor for each range of each column."""

from math import exp

import numpy as np
from msgspec import Struct

from plainfit.arrays import Floats, Rows, totals
from plainfit.models.families import MAX_LOG, family_of
from plainfit.models.plan import Formula, Plan, Product, Segment, Sum, When, evaluate
from plainfit.models.score import Z
from plainfit.models.scorecard import Card
from plainfit.models.validity import check_counts, require
from plainfit.table.columns import Table
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema


class RatingLine(Struct, frozen=True):
    """One range of a rating table, and its training rows."""

    column: str
    range: str
    factor: float
    exposure: float
    actual: float
    expected: float
    interval: tuple[float, float] | None
    """The 95% range of its actual rate, which is `actual` over `exposure`."""


class RatingTable(Card, frozen=True, eq=False, kw_only=True, tag="rating_table"):
    """Its coefficients are logarithms of the factors, and its `counts` exposures and actuals."""

    expected: tuple[float, ...]
    """For each term, the total that the table gives its training rows."""
    errors: tuple[float, ...]
    """For each term, the standard error of its actual rate."""

    @property
    def base_rate(self) -> float:
        return factor_of(self.equations[0].coefficients[0])

    def weights(self, counts: Floats) -> Floats:
        return counts[..., 0]

    def estimate(self, table: Table) -> Floats:
        return evaluate(self._product(), table)[:, None]

    def plan(self, schema: Schema) -> Plan:
        return Plan(schema, (Segment((), 1, formula=self._product()),))

    def check(self, schema: Schema) -> None:
        super().check(schema)
        equation = self.equations[0]
        require(self.link == "identity" and equation.smearing == 1, "the factors do not multiply")
        largest = abs(equation.coefficients[0]) + sum(np.abs(own).max() for _, own, _ in self.card)
        require(largest < MAX_LOG, "a factor is out of range")
        require(len(self.expected) == len(self.errors) == len(self.counts), "a range has no counts")
        check_counts(*self.expected, *self.errors)

    def _product(self) -> Formula:
        columns = [
            Sum(tuple(map(When, each.ranges, map(factor_of, logs.tolist()))))
            for each, logs, _ in self.card
        ]
        return Product((self.base_rate, *columns)) if columns else self.base_rate


def factor_of(logarithm: float) -> float:
    """Return the short decimal that has this logarithm."""
    return float(f"{exp(logarithm):.12g}")


def rate_errors(data: Dataset, cells: Rows, count: int) -> Floats:
    """Return the standard error of the actual rate in each cell of the rows that count.

    It is the sandwich's, unless the cells' pooled dispersion gives more, as it does for a thin
    cell that happens to hold no large claim.
    """
    design = data.design.take(data.rows)
    rates, weights = (
        design.means(data.y[data.rows], cells, count),
        totals(cells, design.weights, count),
    )
    unit = family_of(data.schema.target).variance(rates.value) / np.where(weights > 0, weights, 1)
    dispersion = weights**2 @ rates.variance / (weights**2 @ unit or 1)
    return np.asarray(np.sqrt(np.maximum(rates.variance, dispersion * unit))[:count])


def rate_interval(exposure: float, actual: float, error: float) -> tuple[float, float] | None:
    """Return the 95% range of an actual rate above 0, which is taken as normal on the log scale."""
    if not (actual and error):
        return None
    rate = actual / exposure
    spread = exp(min(Z * error / rate, 50))
    return rate / spread, rate * spread
