"""A sum of terms and a link: what logistic, additive and scorecard models have in common."""

from collections.abc import Iterator, Sequence
from math import isfinite
from typing import Self

import numpy as np
from msgspec import Struct, field, structs

from plainfit.arrays import Floats
from plainfit.models.conditions import Condition, Interval
from plainfit.models.equation import INTERCEPT, Equation, Factor, Power, Term
from plainfit.models.families import POISSON, LinkName
from plainfit.models.plan import Formula, Plan, Segment
from plainfit.models.predictors import Predictor
from plainfit.models.validity import check_counts, check_shares, require
from plainfit.table.columns import Table
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema


class Additive(Predictor, frozen=True, eq=False, kw_only=True):
    equations: tuple[Equation, ...]
    """One; or under softmax, one for each class."""
    link: LinkName
    """The sum is the number itself, the log-odds of the positive class, or a class's score."""
    positive: int = 1
    """Under logit, the index of the class whose log-odds the sum is."""

    @property
    def size(self) -> int:
        """The number of terms apart from the intercept. Classes that share one count it once."""
        return len({term for each in self.equations for term in each.terms if term.factors})

    @property
    def parts(self) -> int:
        return sum(equation.parts for equation in self.equations)

    @property
    def used_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for each in self.equations for name in each.used_columns))

    def sums(self, table: Table) -> Floats:
        """Return a row for each row of the table, and a column for each equation."""
        return np.column_stack([equation.values(table) for equation in self.equations])

    def estimate(self, table: Table) -> Floats:
        return self.answers_to(self.sums(table))

    def answers_to(self, sums: Floats) -> Floats:
        """Return the numbers or probabilities that follow from these sums."""
        return inverse_link(sums, self.link, self.positive)

    def plan(self, schema: Schema) -> Plan:
        scores: tuple[Formula, ...] = tuple(equation.formula() for equation in self.equations)
        if self.link == "identity":
            return Plan(schema, (Segment((), 1, formula=scores[0]),))
        if self.link == "logit":
            scores = (0.0, scores[0]) if self.positive else (scores[0], 0.0)
        return Plan(schema, (Segment((), 1, scores=scores),))

    def splits(self, schema: Schema) -> Iterator[tuple[Condition, tuple[Condition, ...]]]:
        factors = dict.fromkeys(factor for each in self.equations for factor in each.factors)
        return ((factor, ()) for factor in factors if isinstance(factor, Condition))

    def check(self, schema: Schema) -> None:
        classes = len(schema.target.classes)
        suits = {"identity": classes == 0, "logit": classes == 2, "softmax": classes > 0}
        require(suits.get(self.link, False), "the link does not suit the target")
        needed = classes if self.link == "softmax" else 1
        require(len(self.equations) == needed, "an equation is missing or left over")
        require(self.positive in (0, 1), "the positive class is unknown")
        for equation in self.equations:
            equation.check(schema)


def inverse_link(sums: Floats, link: LinkName, positive: int) -> Floats:
    """Return each row of sums as its number, or as its probabilities by the softmax."""
    if link == "identity":
        return sums
    if link == "log":
        return POISSON.mean(sums)
    scores = sums * (np.arange(2) == positive) if link == "logit" else sums
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    probabilities: Floats = odds / odds.sum(axis=1, keepdims=True)
    return probabilities


BARS = 24


class Support(Struct, frozen=True, forbid_unknown_fields=True):
    """What training showed of one term."""

    weight: float
    """Of the rows that meet its conditions."""
    mean: float
    sign: int = 0
    """1 or -1 if a monotone column fixes its coefficient's sign."""


class RowHistogram(Struct, frozen=True, forbid_unknown_fields=True):
    """A column's training rows: by level, or in equal ranges from `low` to `high`."""

    weights: tuple[float, ...]
    blank: float
    low: float = 0.0
    high: float = 0.0


class Context(Struct, frozen=True, forbid_unknown_fields=True):
    """Training rows that agree on every condition with which some column is paired."""

    share: float
    partners: tuple[float, ...]
    """For each of the column's pairs, the mean in those rows of its other factor."""


class SparseAdditive(Additive, frozen=True, eq=False, kw_only=True, tag="additive"):
    """Its equations have the same terms: the intercept, and then the rest column by column.

    A term is a factor of its column, after at most one condition on another column.
    """

    supports: tuple[Support, ...]
    """One for each term."""
    histograms: dict[str, RowHistogram]
    shares: dict[str, float]
    """Each column's share of the variance that shuffling one column brings to the sum."""
    contexts: dict[str, tuple[Context, ...]] = field(default_factory=dict)
    """The commonest, for each column that is in a pair."""

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.equations[0].terms

    @property
    def coefficients(self) -> Floats:
        """By equation and term."""
        return np.array([equation.coefficients for equation in self.equations])

    def exponentiated(self, smearing: float, data: Dataset) -> Self:
        return structs.replace(self, equations=(self.equations[0].exponentiated(smearing),))

    def importance(self) -> dict[str, float]:
        return self.shares

    def check(self, schema: Schema) -> None:
        super().check(schema)
        terms, used = self.terms, set(self.used_columns)
        require(all(each.terms == terms for each in self.equations), "the classes' terms differ")
        require(terms[:1] == (INTERCEPT,), "the intercept is missing")
        for term in terms[1:]:
            require(1 <= len(term.factors) <= 2, "a term is not a factor or a pair")
            *gates, last = term.factors
            is_slope = isinstance(last, Power) and last.power == 1
            is_held = isinstance(last, Power) and None not in (last.low, last.high)
            require(isinstance(last, Condition) or (is_slope and is_held), "a factor is not known")
            require(all(isinstance(gate, Condition) for gate in gates), "a pair has no condition")
        require(len(self.supports) == len(terms), "a term has no counts")
        require(all(isfinite(support.mean) for support in self.supports), "a mean is not finite")
        check_counts(*(support.weight for support in self.supports))
        require(self.histograms.keys() == used == self.shares.keys(), "a column has no counts")
        check_shares(*self.shares.values())
        for name, histogram in self.histograms.items():
            bars = len(schema[name].levels) if schema[name].kind == "category" else BARS
            require(len(histogram.weights) == bars, "a column's counts are incomplete")
            require(histogram.low <= histogram.high, "a range is not valid")
            check_counts(histogram.blank, *histogram.weights)
        for name, contexts in self.contexts.items():
            for each in contexts:
                is_whole = len(each.partners) == len(partners(terms, name))
                require(is_whole and all(map(isfinite, each.partners)), "a pair has no counts")
                check_shares(each.share)


def partners(terms: Sequence[Term], column: str) -> dict[int, Factor]:
    """Return the other factor of each pair that has this column, by the term's index."""
    return {
        index: factor
        for index, term in enumerate(terms)
        for factor in term.factors
        if column in term.columns and factor.column != column
    }


def conditions_of(term: Term) -> list[Condition]:
    """Return the conditions outside which a term is 0: its own, and a hinge's side of its cut."""
    conditions: list[Condition] = []
    for factor in term.factors:
        if isinstance(factor, Condition):
            conditions.append(factor)
        elif isinstance(factor, Power) and (cut := factor.centre) == factor.low:
            conditions.append(Interval(factor.column, low=cut, blank=factor.fill > cut))
        elif isinstance(factor, Power) and cut == factor.high:
            conditions.append(Interval(factor.column, high=cut, blank=factor.fill <= cut))
    return conditions
