"""Cards: sums whose terms are the ranges of some columns. A scorecard's amounts are points."""

from itertools import groupby
from math import log
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from plainfit.arrays import Floats, Rows
from plainfit.models.additive import Additive
from plainfit.models.conditions import Condition
from plainfit.models.equation import INTERCEPT
from plainfit.models.plan import Formula, Plan, Product, Segment, Sum
from plainfit.models.predictors import shares_of
from plainfit.models.validity import check_counts, require
from plainfit.table.columns import Table
from plainfit.table.schema import Schema

MOST_POINTS = 5
"""Of a risk score's item, above or below 0."""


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
    interval: tuple[float, float] | None = None
    """The 95% range of `bad_rate`."""


class Characteristic(NamedTuple):
    """The ranges of one column. Any cell at all is in exactly one of them."""

    ranges: tuple[Condition, ...]
    ordered: int = 0
    """How many of the first ranges run from low to high. Blanks and codes follow them."""
    sign: int = 0
    """1 if the risk or rate may only rise along those, and -1 if it may only fall."""
    has_fallback: bool = False
    """Whether the last range is for cells that training lacked, and has the column's average."""

    @property
    def size(self) -> int:
        """The number of ranges, apart from the fallback."""
        return len(self.ranges) - self.has_fallback

    @property
    def column(self) -> str:
        return self.ranges[0].column

    def apply(self, table: Table) -> Rows:
        """Return the index of each row's range."""
        indices = np.zeros(len(table), dtype=np.intp)
        for index, condition in enumerate(self.ranges[1:], 1):
            indices[condition.covers(table)] = index
        return indices


class Card(Additive, frozen=True, eq=False, kw_only=True):
    """Its one equation is a base, and then a term for each range, column by column."""

    counts: tuple[tuple[float, float], ...]
    """For each term, two totals of its training rows, which each kind of card names."""
    orders: dict[str, tuple[int, int]]
    """For each column, its characteristic's `ordered` and `sign`."""
    effective_rows: tuple[float, ...] = ()
    """Under weights or groups, how many independent rows each term's rows are worth."""
    names_blanks: bool = False
    """Whether a range takes blanks only where training had them or an outline asked."""

    @property
    def size(self) -> int:
        """The number of ranges."""
        return len(self.counts) - 1

    @property
    def card(self) -> list[tuple[Characteristic, Floats, Floats]]:
        """Each column's ranges, with their coefficients and their counts[range, 0 or 1]."""
        equation, card = self.equations[0].with_fallbacks, []
        counts = np.array([*self.counts, *[(0, 0)] * len(self.equations[0].fallbacks)], dtype=float)
        by_column: dict[str, list[int]] = {}
        for index, term in enumerate(equation.terms[1:], 1):
            by_column.setdefault(term.columns[0], []).append(index)
        for name, indices in by_column.items():
            factors = (equation.terms[index].factors[0] for index in indices)
            ranges = tuple(each for each in factors if isinstance(each, Condition))
            each = Characteristic(ranges, *self.orders[name], indices[-1] >= len(self.counts))
            card.append((each, np.take(equation.coefficients, indices), counts[indices]))
        return card

    def weights(self, counts: Floats) -> Floats:
        """Return the weight of the training rows behind each pair of counts."""
        return np.asarray(counts.sum(axis=-1))

    def importance(self) -> dict[str, float]:
        """Return each column's share of the variance of the columns' amounts."""
        variances = {}
        for each, amounts, counts in self.card:
            shares = self.weights(counts) / (self.weights(counts).sum() or 1)
            variances[each.column] = float(shares @ (amounts - shares @ amounts) ** 2)
        return shares_of(variances)

    def check(self, schema: Schema) -> None:
        super().check(schema)
        equation = self.equations[0]
        terms, fallbacks = equation.terms, [term for term, _ in equation.fallbacks]
        require(equation.low is equation.high is None, "the ranges' amounts are not a plain sum")
        require(terms[:1] == (INTERCEPT,), "the base is missing")
        for term in (*terms[1:], *fallbacks):
            is_range = len(term.factors) == 1 and isinstance(term.factors[0], Condition)
            require(is_range, "a term is not a range")
        require(len({term.columns for term in fallbacks}) == len(fallbacks), "a range is repeated")
        require(len(self.counts) == len(terms), "a range has no counts")
        require(len(self.effective_rows) in (0, len(terms)), "a range has no counts")
        check_counts(*(count for pair in self.counts for count in pair), *self.effective_rows)
        columns = [name for (name,), _ in groupby(term.columns for term in terms[1:])]
        require(sorted(columns) == sorted(self.orders), "the ranges are not listed by column")
        for each, _, _ in self.card:
            is_known = 0 <= each.ordered <= each.size and each.sign in (-1, 0, 1)
            require(is_known, "a column's order is not valid")


class Scorecard(Card, frozen=True, eq=False, kw_only=True, tag="scorecard"):
    """Its coefficients are whole points, and its `counts` the weights of good and of bad rows."""

    scale: PointScale

    @property
    def base(self) -> int:
        return int(self.equations[0].coefficients[0])

    @property
    def extremes(self) -> tuple[int, int]:
        """The lowest and the highest total."""
        low, high = sum((np.array([p.min(), p.max()]) for _, p, _ in self.card), np.zeros(2))
        return self.base + int(low), self.base + int(high)

    def points(self, table: Table) -> Floats:
        """Return each row's total."""
        return self.equations[0].values(table)

    def answers_to(self, sums: Floats) -> Floats:
        return super().answers_to((sums - self.scale.offset) * (-1 / self.scale.factor))

    def plan(self, schema: Schema) -> Plan:
        points = self.equations[0].formula()
        bad = Product((Sum((points, -self.scale.offset)), -1 / self.scale.factor))
        scores: tuple[Formula, ...] = (0.0, bad) if self.positive else (bad, 0.0)
        return Plan(
            schema,
            (Segment((), 1, scores=scores),),
            points=points,
            points_rise=self.scale.factor < 0,
        )

    def check(self, schema: Schema) -> None:
        super().check(schema)
        points = self.equations[0].with_fallbacks.coefficients
        require(self.link == "logit", "a scorecard needs two classes")
        require(self._has_valid_scale, "the scale of points is not valid")
        require(self.equations[0].smearing is None, "the points are not a plain sum")
        require(all(p.is_integer() and abs(p) < 1e12 for p in points), "points are not whole")

    @property
    def _has_valid_scale(self) -> bool:
        return self.scale.is_valid


class RiskScore(Scorecard, frozen=True, eq=False, kw_only=True, tag="risk_score"):
    """A scorecard whose points rise with risk, so that its scale's `double` is negative.

    Its items are the ranges that have points. It has no base.
    """

    items: tuple[int, ...]
    """The indices of their terms."""
    totals: dict[int, tuple[float, float, float]]
    """For each total in training: the weights of good and of bad rows, and its effective rows."""

    @property
    def size(self) -> int:
        return len(self.items)

    @property
    def parts(self) -> int:
        return self.size

    @property
    def risks(self) -> dict[int, float]:
        """The chance of the bad class at each total that can occur."""
        totals = self.possible_totals(with_fallbacks=True)
        chances = self.answers_to(np.array(totals, dtype=np.float64)[:, None])
        return dict(zip(totals, chances[:, self.positive].tolist(), strict=True))

    def possible_totals(self, with_fallbacks: bool) -> list[int]:
        totals = {0}
        for each, points, _ in self.card:
            own = points if with_fallbacks else points[: each.size]
            totals = {total + int(added) for total in totals for added in own}
        return sorted(totals)

    def check(self, schema: Schema) -> None:
        super().check(schema)
        points = self.equations[0].coefficients
        require(all(0 < term < len(points) for term in self.items), "an item is not a range")
        scoring = {term for term, each in enumerate(points) if each}
        require(scoring <= set(self.items), "a range with points is not an item")
        every = self.equations[0].with_fallbacks.coefficients
        require(max(map(abs, every)) <= MOST_POINTS, "an item has too many points")
        check_counts(*(count for counts in self.totals.values() for count in counts))

    @property
    def _has_valid_scale(self) -> bool:
        return 1e-300 < self.scale.odds < 1e300 and -1e9 < self.scale.double < self.scale.score == 0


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
