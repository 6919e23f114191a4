"""Additive models: from a dataset to a short sum of steps, slopes, hinges and pairs."""

from collections.abc import Sequence
from math import floor, log10

import numpy as np

from plainfit.arrays import Floats
from plainfit.learn.additive.sizing import find_terms
from plainfit.learn.additive.solver import (
    FORBIDDEN,
    CachedBlocks,
    SumLikelihood,
    shrunken_fit,
    typical_step,
)
from plainfit.learn.additive.terms import model_term, unit
from plainfit.learn.glm.source import single_threaded_blas
from plainfit.learn.learner import Learned, on_scale_of
from plainfit.models.additive import (
    BARS,
    RowHistogram,
    SparseAdditive,
    Support,
    conditions_of,
)
from plainfit.models.conditions import covered
from plainfit.models.equation import INTERCEPT, Equation, Power, Term, design_matrix
from plainfit.models.predictors import shares_of
from plainfit.options import Options
from plainfit.table.columns import CategoryColumn, Column, Table, selected
from plainfit.table.dataset import Dataset
from plainfit.work import Work

_PRECISION = 0.01
"""Coefficients are rounded to this much log-odds, or this share of a number's typical error."""
_ROWS_FOR_SHARES = 50_000


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    found = find_terms(data, options, work)
    problem, (candidates, coefficients, _) = found.problem, found.path.sums[-1]
    order = sorted(range(len(candidates)), key=lambda index: candidates[index].rank)
    pieces = [candidates[index].piece for index in order]
    terms = [model_term(problem.bins, candidates[index]) for index in order]
    signs = [int(problem.signs[piece.column]) * piece.direction for piece in pieces]
    units = [1, *(unit(problem.bins, piece) for piece in pieces)]
    start = coefficients[:, [0, *(index + 1 for index in order)]] / units
    while True:  # a term that is held or rounded to nothing is left out
        work.check()
        model = fitted_sum(terms, signs, data, problem.positive, start)
        kept = np.flatnonzero(model.coefficients[:, 1:].any(axis=0))
        if len(kept) == len(terms):
            return found.learned(model, options)
        terms, signs = [terms[index] for index in kept], [signs[index] for index in kept]
        start = start[:, [0, *(kept + 1)]]


def recount(model: SparseAdditive, data: Dataset, options: Options, work: Work) -> Learned:
    """Return the same terms with their coefficients from these rows."""
    signs = [support.sign for support in model.supports[1:]]

    def refit(data: Dataset, options: Options, work: Work) -> Learned:
        return Learned(fitted_sum(model.terms[1:], signs, data, model.positive))

    return on_scale_of(model.equations[0], refit, data, options, work)


def fitted_sum(
    terms: Sequence[Term],
    signs: Sequence[int],
    data: Dataset,
    positive: int,
    start: Floats | None = None,
) -> SparseAdditive:
    """Return the model of an intercept and these terms, from a guess at their coefficients."""
    terms, signs = (INTERCEPT, *terms), (0, *signs)
    names = dict.fromkeys(name for term in terms for name in term.columns)
    table = selected(data.features, names)
    with single_threaded_blas():
        fit = _Fit(terms, table, data, SumLikelihood.of(data, positive))
        coefficients = fit.coefficients(start, FORBIDDEN * np.array(signs, dtype=np.float64))
        shares = _shares(terms, coefficients / fit.likelihood.spread, table, data)
    return SparseAdditive(
        equations=tuple(Equation(terms, tuple(each)) for each in coefficients.tolist()),
        link=fit.likelihood.family.link,
        positive=positive,
        supports=tuple(map(Support, fit.weights.tolist(), fit.means.tolist(), signs)),
        histograms={column.name: _histogram(column, terms, data) for column in table},
        shares=shares,
    )


class _Fit:
    """The terms on the rows that count, centred and in typical steps."""

    def __init__(
        self, terms: Sequence[Term], table: Table, data: Dataset, likelihood: SumLikelihood
    ) -> None:
        self.terms, self.likelihood = terms, likelihood
        rows, shares = data.rows, likelihood.weights / likelihood.weights.sum()
        self.weights, self.means, self.units, self.reaches = np.ones((4, len(terms)))
        for index, term in enumerate(terms):
            values = term.values(table)[rows]
            self.weights[index] = data.weights @ covered(conditions_of(term), table)
            self.means[index] = values @ shares
            self.reaches[index] = np.abs(values).max() or 1
            if any(isinstance(factor, Power) for factor in term.factors) and np.ptp(values):
                self.units[index] = typical_step(values, shares)
        self.centres = self.means * (np.arange(len(terms)) > 0)

        def block(run: slice) -> Floats:
            values = design_matrix(terms, table.take(rows[run])).T
            values -= self.centres[:, None]
            values /= self.units[:, None]
            return values

        budget = len(data) * len(data.features.names) // 2
        self.design = CachedBlocks(block, len(rows), len(terms), budget)

    def coefficients(self, start: Floats | None, directions: Floats) -> Floats:
        """Return them in the table's own units, rounded as they are printed."""
        likelihood, spread = self.likelihood, self.likelihood.spread
        scaled = np.zeros((likelihood.outputs, len(self.terms)))
        if start is not None:
            scaled = start * self.units
            scaled[:, 0] += start @ self.centres
        scaled, shrinkage = shrunken_fit(self.design, likelihood, scaled, lambda _: directions)
        step = _PRECISION * spread * shrinkage.noise**0.5
        coefficients = _rounded(scaled * spread / self.units, step / self.reaches)
        base = likelihood.centre + spread * scaled[:, 0] - coefficients @ self.centres
        coefficients[:, :1] = _rounded(base[:, None], np.array([step]))
        return coefficients


def _shares(
    terms: Sequence[Term], coefficients: Floats, table: Table, data: Dataset
) -> dict[str, float]:
    """Return each column's share of the variance that shuffling it alone would bring to the sum.

    A term is a factor a of the column times a factor b of another, or times 1. If c are the
    coefficients, that variance is Σ cᵢ cⱼ Cov(aᵢ, aⱼ) E[bᵢ bⱼ].
    """
    rows = data.rows[:: 1 + len(data.rows) // _ROWS_FOR_SHARES]
    table, weights = table.take(rows), data.weights[rows] / data.weights[rows].sum()
    variances = {}
    for name in table.names:
        indices = [index for index, term in enumerate(terms) if name in term.columns]
        own, other = (
            design_matrix([_part(terms[index], name, is_own) for index in indices], table).T
            for is_own in (True, False)
        )
        own -= (own @ weights)[:, None]
        moments = ((own * weights) @ own.T) * ((other * weights) @ other.T)
        amounts = coefficients[:, indices]
        variances[name] = max(float((amounts @ moments * amounts).sum()), 0.0)
    return shares_of(variances)


def _part(term: Term, column: str, is_own: bool) -> Term:
    return Term("", tuple(each for each in term.factors if (each.column == column) == is_own))


def _rounded(values: Floats, steps: Floats) -> Floats:
    """Return each column of values to the decimal place of its step."""
    decimals = [-floor(log10(max(step, 1e-300)) + 1e-9) for step in steps.tolist()]
    return np.array([[each + 0.0 for each in map(round, row, decimals)] for row in values.tolist()])


def _histogram(column: Column, terms: Sequence[Term], data: Dataset) -> RowHistogram:
    column, weights = column.take(data.rows), data.weights[data.rows]
    known = ~column.blank
    blank, weights = float(weights[~known].sum()), weights[known]
    if isinstance(column, CategoryColumn):
        bars = len(data.schema[column.name].levels)
        by_level = np.bincount(column.codes[known], weights, bars)[:bars]
        return RowHistogram(tuple(map(float, by_level)), blank)
    values = column.values[known]
    if not len(values):
        return RowHistogram((0.0,) * BARS, blank)
    # Far outliers are left out, unless a term speaks of them.
    factors = [f for term in terms for f in term.factors if f.column == column.name]
    cuts = [getattr(f, end, None) for f in factors for end in ("low", "high")]
    ends = [*np.quantile(values, [0.002, 0.998], method="nearest"), *filter(None, cuts)]
    low, high = float(min(ends)), float(max(ends))
    if high - low < (float(values.max()) - float(values.min())) / 2:
        margin = (high - low) / 10
        values, weights = (
            each[abs(values - values.clip(low, high)) <= margin] for each in (values, weights)
        )
    low, high = min(low, float(values.min())), max(high, float(values.max()))
    indices = np.minimum((values / 2 - low / 2) / ((high / 2 - low / 2) or 1) * BARS, BARS - 1)
    by_range = np.bincount(indices.astype(np.intp), weights, BARS)
    return RowHistogram(tuple(by_range.tolist()), blank, low, high)
