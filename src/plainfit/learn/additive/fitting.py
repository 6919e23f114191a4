"""Additive models: from a dataset to a short sum of steps, slopes, hinges and pairs."""

from collections.abc import Sequence
from math import ceil, floor, log10

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, totals
from plainfit.errors import listing
from plainfit.learn.additive.bins import short_limits
from plainfit.learn.additive.search import Form
from plainfit.learn.additive.sizing import find_terms, positive_of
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
    Context,
    RowHistogram,
    SparseAdditive,
    Support,
    conditions_of,
    partners,
)
from plainfit.models.conditions import Among, Blank, Condition, Interval, covered
from plainfit.models.equation import (
    INTERCEPT,
    Equation,
    Factor,
    Power,
    Term,
    design_matrix,
    term_of,
)
from plainfit.models.families import NORMAL
from plainfit.models.predictors import shares_of
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.codes import code_indices
from plainfit.table.columns import CategoryColumn, Column, NumberColumn, Table, selected
from plainfit.table.dataset import Dataset
from plainfit.work import Work

_FORM = Form("terms", "sums", most=50, size_penalty=0.001, rows_penalty=0.2)
_FOR_RATES = _FORM._replace(size_penalty=0.0003, rows_penalty=0, patience=7)
_PRECISION = 0.01
"""Coefficients are rounded to this much log-odds, or this share of a number's typical error."""
_ROWS_FOR_SHARES = 20_000
_MOST_CONTEXTS = 4


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    form = _FOR_RATES if data.schema.target.power else _FORM
    found = find_terms(data, options, work, form, positive_of(data))
    problem, (candidates, coefficients, _) = found.problem, found.sums[-1]
    order = sorted(range(len(candidates)), key=lambda index: candidates[index].rank)
    pieces = [candidates[index].piece for index in order]
    terms = [_held(model_term(problem.bins, candidates[index]), data) for index in order]
    signs = [int(problem.signs[piece.column]) * piece.direction for piece in pieces]
    units = [1, *(unit(problem.bins, piece) for piece in pieces)]
    start = coefficients[:, [0, *(index + 1 for index in order)]] / units
    likelihood = SumLikelihood.of(data, problem.positive)
    while True:  # a term that is held or rounded to nothing is left out
        work.check()
        model = _fitted_sum(terms, signs, data, likelihood, problem.positive, start)
        kept = np.flatnonzero(model.coefficients[:, 1:].any(axis=0))
        if len(kept) == len(terms):
            return found.learned(model, options)
        terms, signs = [terms[index] for index in kept], [signs[index] for index in kept]
        start = start[:, [0, *(kept + 1)]]


def recount(model: SparseAdditive, data: Dataset, options: Options, work: Work) -> Learned:
    """Return the same terms with their coefficients from these rows."""
    signs = [support.sign for support in model.supports[1:]]

    def refit(data: Dataset, options: Options, work: Work) -> Learned:
        likelihood = SumLikelihood.of(data, model.positive)
        new = _fitted_sum(model.terms[1:], signs, data, likelihood, model.positive, earlier=model)
        pairs = zip(model.terms, new.supports, strict=True)
        fixed = [term.name for term, own in pairs if _is_constant(term, own.mean)]
        text = f"{listing(fixed)}: the same in all these rows, so each keeps its earlier amount"
        return Learned(new, (Note("Kept", text, warning=True),) * bool(fixed))

    if data.schema.target.power:
        return refit(data, options, work)
    return on_scale_of(model.equations[0], refit, data, options, work)


def _is_constant(term: Term, mean: float) -> bool:
    return bool(term.factors) and (mean == 0 or (term.is_indicator and mean > 1 - 1e-12))


def _held(term: Term, data: Dataset) -> Term:
    """Return a pair with its slope held within the values that met its condition."""
    gate, slope = term.factors[0], term.factors[-1]
    if not (isinstance(gate, Condition) and isinstance(slope, Power)):
        return term
    values = slope.inputs(data.features)[gate.covers(data.features) & (data.weights > 0)]
    low, high = float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))
    low, high = short_limits(low, high, data.schema[slope.column])
    low = slope.centre if slope.centre == slope.low else low
    high = slope.centre if slope.centre == slope.high else high
    return term_of(gate, structs.replace(slope, low=low, high=high)) if low < high else term


def _fitted_sum(
    terms: Sequence[Term],
    signs: Sequence[int],
    data: Dataset,
    likelihood: SumLikelihood,
    positive: int,
    start: Floats | None = None,
    earlier: SparseAdditive | None = None,
) -> SparseAdditive:
    """Return the model of an intercept and these terms, from a guess at their coefficients."""
    terms, signs = (INTERCEPT, *terms), (0, *signs)
    names = dict.fromkeys(name for term in terms for name in term.columns)
    table, rows = selected(data.features, names), data.rows
    if len(rows) > _ROWS_FOR_SHARES:  # at random, as a stride could follow a period in the table
        rows = np.sort(np.random.default_rng(0).choice(rows, _ROWS_FOR_SHARES, replace=False))
    some, weights = table.take(rows), data.weights[rows] / data.weights[rows].sum()
    with single_threaded_blas():
        fit = _Fit(terms, table, data, likelihood)
        coefficients = fit.coefficients(start, FORBIDDEN * np.array(signs, dtype=np.float64))
        for index, (term, mean) in enumerate(zip(terms, fit.means.tolist(), strict=True)):
            if earlier and _is_constant(term, mean):
                coefficients[:, index] = kept = earlier.coefficients[:, index]
                coefficients[:, 0] = (coefficients[:, 0] - kept * round(mean)).round(12)
        shares = _shares(terms, coefficients / likelihood.spread, some, weights)
        unseen = {name: _unseen(name, data, earlier) for name in names}
        fallbacks = [
            (term_of(condition), _to_average(name, terms, coefficients, some, weights, fit.step))
            for name, condition in unseen.items()
            if condition
        ]
    equations = (
        Equation(
            terms,
            tuple(own),
            *(fit.limits(own) if likelihood.family == NORMAL else (None, None)),
            1.0 if likelihood.family.link == "log" else None,
            tuple((term, each[output]) for term, each in fallbacks if any(each)),
        )
        for output, own in enumerate(coefficients.tolist())
    )
    return SparseAdditive(
        equations=tuple(equations),
        link=likelihood.family.link if data.n_classes else "identity",
        positive=positive,
        supports=tuple(map(Support, fit.weights.tolist(), fit.means.tolist(), signs)),
        histograms={column.name: _histogram(column, terms, data) for column in table},
        shares=shares,
        contexts={
            name: _contexts([*paired.values()], some, weights)
            for name in names
            if (paired := partners(terms, name))
        },
    )


def _unseen(name: str, data: Dataset, earlier: SparseAdditive | None) -> Condition | None:
    """Return the condition for a blank or level that these rows lack, as any earlier ones did."""
    column, spec = data.features[name].take(data.rows), data.schema[name]
    condition: Condition
    if isinstance(column, CategoryColumn):
        seen = (column.levels[code] for code in np.unique(column.codes) if code >= 0)
        levels = spec.levels if spec.ordered or earlier else tuple(seen)
        condition = Among(name, levels, not column.blank.any(), negated=True)
    elif (column.blank & (code_indices(column.values) < 0)).any():
        return None
    else:
        codes = tuple(range(len(spec.special)))
        condition = Interval(name, 0.0, 0.0, True, apart=codes) if codes else Blank(name)
    if earlier and earlier.histograms[name].blank and not spec.special:
        return structs.replace(condition, blank=False) if isinstance(condition, Among) else None
    return condition


def _to_average(
    name: str,
    terms: Sequence[Term],
    coefficients: Floats,
    table: Table,
    weights: Floats,
    step: float,
) -> list[float]:
    """Return what to add to each sum, so that a column's being unknown leaves its mean as it is."""
    column = table[name]
    unknown: Column = NumberColumn(name, np.full(len(table), np.nan))
    if isinstance(column, CategoryColumn):  # a level that no condition lists
        unknown = CategoryColumn(name, np.zeros(len(table), dtype=np.int32), ("",))
    without = Table([unknown if each.name == name else each for each in table], len(table))
    changes = [
        weights @ (term.values(table) - term.values(without)) if name in term.columns else 0.0
        for term in terms
    ]
    return [
        round(each, _decimals(step)) + 0.0 for each in (coefficients @ np.array(changes)).tolist()
    ]


class _Fit:
    """The terms on the rows that count, centred and in typical steps."""

    def __init__(
        self, terms: Sequence[Term], table: Table, data: Dataset, likelihood: SumLikelihood
    ) -> None:
        self.terms, self.likelihood, self.step = terms, likelihood, _PRECISION
        self.target = float(data.y[data.rows].min()), float(data.y[data.rows].max())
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
        self.step = step = _PRECISION * spread * shrinkage.noise**0.5
        if is_log := likelihood.family.link == "log":
            variation = np.average((likelihood.y - 1) ** 2, weights=likelihood.weights)
            self.step = step = min(_PRECISION, step * float(variation) ** 0.5)
        coefficients = _rounded(scaled * spread / self.units, step / self.reaches)
        coefficients[:, 0] = 0
        base = likelihood.centre + spread * scaled[:, 0] - coefficients @ self.centres
        if is_log:  # so that the answers add up to the training total
            sums = np.hstack([coefficients * self.units @ block for _, block in self.design])
            mean = np.average(likelihood.family.mean(sums[0]), weights=likelihood.weights)
            base, step = likelihood.centre - np.log(mean) - coefficients @ self.centres, step / 100
        coefficients[:, :1] = _rounded(base[:, None], np.array([step]))
        return coefficients

    def limits(self, coefficients: Sequence[float]) -> tuple[float | None, float | None]:
        """Return the ends of the target's range, each only if some row could pass it."""
        ends = np.sort([_extent(term) for term in self.terms] * np.c_[coefficients], axis=1)
        (least, most), (low, high) = ends.sum(axis=0), self.target
        scale = 10.0 ** _decimals(self.step)  # outward, so that the limits print short
        low, high = (
            round(way(end * scale) / scale, _decimals(self.step))
            if abs(end * scale) < 1e15 and round(end, max(_decimals(self.step), 0) + 2) != end
            else end
            for way, end in ((floor, low), (ceil, high))
        )
        return low if least < low else None, high if most > high else None


def _extent(term: Term) -> tuple[float, float]:
    """Return the least and the greatest value that a term can take."""
    if not term.factors:
        return 1, 1
    if isinstance(slope := term.factors[-1], Power):
        return min((slope.low or 0) - slope.centre, 0), max((slope.high or 0) - slope.centre, 0)
    return 0, 1


def _shares(
    terms: Sequence[Term], coefficients: Floats, table: Table, weights: Floats
) -> dict[str, float]:
    """Return each column's share of the variance that shuffling it alone would bring to the sum.

    A term is a factor a of the column times a factor b of another, or times 1. If c are the
    coefficients, that variance is Σ cᵢ cⱼ Cov(aᵢ, aⱼ) E[bᵢ bⱼ].
    """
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


def _contexts(factors: Sequence[Factor], table: Table, weights: Floats) -> tuple[Context, ...]:
    """Return the commonest combinations of those factors that are conditions."""
    values = design_matrix([Term("", (each,)) for each in factors], table)
    cells = np.zeros(len(table), dtype=np.intp)
    for factor, own in zip(factors, values.T, strict=True):
        if isinstance(factor, Condition):
            cells = np.unique(2 * cells + own, return_inverse=True)[1]
    shares, contexts = totals(cells, weights, 0), []
    for cell in np.argsort(-shares.round(12), kind="stable")[:_MOST_CONTEXTS]:
        means = np.average(values[cells == cell], axis=0, weights=weights[cells == cell])
        short = (float(f"{each:.6g}") for each in means)
        contexts.append(Context(round(float(shares[cell]), 6), tuple(short)))
    return tuple(contexts)


def _part(term: Term, column: str, is_own: bool) -> Term:
    return Term("", tuple(each for each in term.factors if (each.column == column) == is_own))


def _rounded(values: Floats, steps: Floats) -> Floats:
    """Return each column of values to the decimal place of its step."""
    decimals = list(map(_decimals, steps.tolist()))
    return np.array([[each + 0.0 for each in map(round, row, decimals)] for row in values.tolist()])


def _decimals(step: float) -> int:
    return -floor(log10(max(step, 1e-300)) + 1e-9)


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
