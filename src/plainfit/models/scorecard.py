"""A scorecard: an additive model whose terms are ranges, and whose coefficients are points."""

from itertools import groupby
from math import log
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from plainfit.arrays import Floats, Rows
from plainfit.models.additive import Additive
from plainfit.models.conditions import Condition
from plainfit.models.equation import INTERCEPT, Equation
from plainfit.models.plan import Formula, Plan, Product, Segment, Sum
from plainfit.models.predictors import shares_of
from plainfit.models.validity import check_counts, require
from plainfit.table.columns import Table
from plainfit.table.schema import Schema


class PointScale(Struct, frozen=True, forbid_unknown_fields=True):
    """At `score` points the odds of good to bad are `odds`. Each `double` more doubles them."""

    score: float = 600.0
    odds: float = 50.0
    double: float = 20.0

    @property
    def factor(self) -> float:
        """The points for one unit of log-odds."""
        return self.double / log(2)

    @property
    def offset(self) -> float:
        """The points at even odds."""
        return self.score - self.factor * log(self.odds)

    @property
    def is_valid(self) -> bool:
        return abs(self.score) <= 1e9 and 1e-9 <= self.odds <= 1e9 and 1 <= self.double <= 1e6


class CardLine(Struct, frozen=True):
    """One range of a scorecard, and its training rows."""

    column: str
    range: str
    points: int
    rows: float
    bad_rate: float | None
    woe: float
    """The weight of evidence: ln(share of goods / share of bads)."""


class Characteristic(NamedTuple):
    """The ranges of one column. Any cell at all is in exactly one of them."""

    ranges: tuple[Condition, ...]
    ordered: int = 0
    """How many of the first ranges run from low to high. Blanks and codes follow them."""
    sign: int = 0
    """1 if the bad class's chance may only rise along those, and -1 if it may only fall."""

    @property
    def column(self) -> str:
        return self.ranges[0].column

    def apply(self, table: Table) -> Rows:
        """Return the index of each row's range."""
        indices = np.zeros(len(table), dtype=np.intp)
        for index, condition in enumerate(self.ranges[1:], 1):
            indices[condition.covers(table)] = index
        return indices


class Scorecard(Additive, frozen=True, eq=False, kw_only=True, tag="scorecard"):
    """Its one equation is the base points and then a term for each range, column by column."""

    scale: PointScale
    counts: tuple[tuple[float, float], ...]
    """For each term, the weight of its good and of its bad (positive) training rows."""
    orders: dict[str, tuple[int, int]]
    """For each column, its characteristic's `ordered` and `sign`."""

    @property
    def size(self) -> int:
        """The number of ranges."""
        return len(self.counts) - 1

    @property
    def base(self) -> int:
        return int(self.equations[0].coefficients[0])

    @property
    def card(self) -> list[tuple[Characteristic, Floats, Floats]]:
        """Each column's ranges, with their points and their counts[range, good or bad]."""
        terms, points = self.equations[0].terms, np.array(self.equations[0].coefficients)
        card = []
        for (name,), run in groupby(range(1, len(terms)), lambda index: terms[index].columns):
            indices = list(run)
            ranges = [f for p in indices for f in terms[p].factors if isinstance(f, Condition)]
            characteristic = Characteristic(tuple(ranges), *self.orders[name])
            card.append((characteristic, points[indices], np.array(self.counts)[indices]))
        return card

    def points(self, table: Table) -> Floats:
        """Return each row's total."""
        return self.equations[0].values(table)

    def answers_to(self, sums: Floats) -> Floats:
        return super().answers_to((sums - self.scale.offset) * (-1 / self.scale.factor))

    def plan(self, schema: Schema) -> Plan:
        points = self.equations[0].formula()
        bad = Product((Sum((points, -self.scale.offset)), -1 / self.scale.factor))
        scores: tuple[Formula, ...] = (0.0, bad) if self.positive else (bad, 0.0)
        return Plan(schema, (Segment((), 1, scores=scores),), points=points)

    def importance(self) -> dict[str, float]:
        """Return each column's share of the variance of the columns' points."""
        variances = {}
        for each, points, counts in self.card:
            shares = counts.sum(axis=1) / (counts.sum() or 1)
            variances[each.column] = float(shares @ (points - shares @ points) ** 2)
        return shares_of(variances)

    def check(self, schema: Schema) -> None:
        super().check(schema)
        terms, points = self.equations[0].terms, self.equations[0].coefficients
        require(self.link == "logit", "a scorecard needs two classes")
        require(self.scale.is_valid, "the scale of points is not valid")
        require(self.equations[0] == Equation(terms, points), "the points are not a plain sum")
        require(all(p.is_integer() and abs(p) < 1e12 for p in points), "points are not whole")
        require(terms[:1] == (INTERCEPT,), "the base points are missing")
        for term in terms[1:]:
            is_range = len(term.factors) == 1 and isinstance(term.factors[0], Condition)
            require(is_range, "a term is not a range")
        require(len(self.counts) == len(terms), "a range has no counts")
        check_counts(*(count for pair in self.counts for count in pair))
        columns = [name for (name,), _ in groupby(term.columns for term in terms[1:])]
        require(sorted(columns) == sorted(self.orders), "the ranges are not listed by column")
        for each, _, _ in self.card:
            is_known = 0 <= each.ordered <= len(each.ranges) and each.sign in (-1, 0, 1)
            require(is_known, "a column's order is not valid")


def evidence(goods: Floats, bads: Floats) -> tuple[Floats, float]:
    """Return each range's ln(share of goods / share of bads), and the column's information value.

    A range that lacks one class would be infinite, so half a row is added to both of its counts.
    """
    if not (goods.any() and bads.any()):
        return np.zeros(len(goods)), 0.0
    half = min(float(np.concatenate([goods[goods > 0], bads[bads > 0]]).min()), 1.0) / 2
    added = half * ((goods == 0) != (bads == 0))
    good, bad = (goods + added) / goods.sum(), (bads + added) / bads.sum()
    weights = np.log(np.divide(good, bad, out=np.ones(len(good)), where=bad > 0))
    return weights, float((good - bad) @ weights)
