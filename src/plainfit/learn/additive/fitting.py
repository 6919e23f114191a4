"""Additive models: from a dataset to a short sum of steps, slopes, hinges and pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import floor, log10

import numpy as np

from plainfit.arrays import Floats
from plainfit.learn.additive.search import FittedSum, TermProblem
from plainfit.learn.additive.sizing import Path, sized_path
from plainfit.learn.additive.solver import (
    FORBIDDEN,
    CachedBlocks,
    SumLikelihood,
    shrunken_fit,
    typical_step,
)
from plainfit.learn.additive.terms import (
    Bins,
    LevelBins,
    Piece,
    Pieces,
    RangeBins,
    Shape,
    TermCandidate,
)
from plainfit.learn.glm.source import single_threaded_blas
from plainfit.learn.learner import Learned, on_scale_of
from plainfit.models.additive import (
    BARS,
    Additive,
    RowHistogram,
    SparseAdditive,
    Support,
    conditions_of,
)
from plainfit.models.conditions import Among, Blank, Condition, Interval, covered
from plainfit.models.equation import INTERCEPT, Equation, Power, Term, design_matrix, term_of
from plainfit.models.predictors import shares_of
from plainfit.models.score import positive_class
from plainfit.models.scorecard import Characteristic
from plainfit.models.steps import AdditiveSteps, Stage
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.sizing import FEWEST_ROWS
from plainfit.table.columns import CategoryColumn, Column, Table, selected
from plainfit.table.dataset import Dataset
from plainfit.table.roles import directions
from plainfit.work import Work


def term(bins: Bins, candidate: TermCandidate) -> Term:
    piece, gate = candidate
    return term_of(*(factor(bins, each) for each in (gate, piece) if each))


def factor(bins: Bins, piece: Piece) -> Condition | Power:
    binned = bins.columns[piece.column]
    if isinstance(binned, LevelBins):
        return level_set(binned, piece.members, piece.negated)
    if piece.shape == Shape.OWN:
        return own_range(binned, piece.place, piece.negated)
    name, fill, low, high = binned.name, binned.fill, binned.low, binned.high
    if piece.shape == Shape.SLOPE:
        return Power(name, fill, centre=fill, low=low, high=high)
    cut = float(binned.cuts[piece.place - binned.first])
    if piece.shape == Shape.ABOVE:
        return Power(name, fill, centre=cut, low=cut, high=high)
    if piece.shape == Shape.BELOW:
        return Power(name, fill, centre=cut, low=low, high=cut)
    above, up_to = (None, cut) if piece.negated else (cut, None)
    return between(binned, above, up_to, blank=bool(piece.lookup[0]))


def unit(bins: Bins, piece: Piece) -> float:
    """Return the factor's value where the piece's is 1."""
    binned = bins.columns[piece.column]
    if piece.is_condition or isinstance(binned, LevelBins):
        return 1.0
    if piece.shape == Shape.SLOPE:
        return binned.unit
    return binned.unit * float(
        bins.units[piece.column, int(piece.shape == Shape.BELOW), piece.place]
    )


def level_set(binned: LevelBins, members: Sequence[int], negated: bool = False) -> Condition:
    """Return the condition for being in these bins; or, if negated, for being in none of them."""
    if not (levels := tuple(binned.levels[place - 1] for place in members if place)):
        return Blank(binned.name, negated)
    return Among(binned.name, levels, (0 in members) != negated, negated)


def own_range(binned: RangeBins, place: int, negated: bool = False) -> Condition:
    """Return the condition for being a true blank (bin 0) or one code, or for not being it."""
    if not binned.codes:
        return Blank(binned.name, negated)
    end, apart = None if negated else 0.0, (binned.codes[place - 1],) if place else binned.codes
    return Interval(binned.name, end, end, blank=(place == 0) != negated, apart=apart)


def between(
    binned: RangeBins,
    low: float | None,
    high: float | None,
    blank: bool,
    apart: tuple[int, ...] = (),
) -> Condition:
    """Return the condition low < x <= high. An unseen level goes with the median one."""
    if not binned.order:
        return Interval(binned.name, low, high, blank, apart=apart)

    def holds(rank: float) -> bool:
        return (low is None or rank > low) and (high is None or rank <= high)

    negated = holds(binned.fill)
    levels = tuple(level for rank, level in enumerate(binned.order) if holds(rank) != negated)
    return Among(binned.name, levels, blank, negated) if levels else Blank(binned.name, True)


def stages(
    bins: Bins, sums: Sequence[FittedSum], sizes: Sequence[int], scale: float
) -> Iterator[Stage]:
    """Yield each change along the sums. `scale` turns their losses into those that are shown."""
    yield Stage(sizes[0], (), (), scale * sums[0].loss)
    for (before, after), size in zip(pairwise(sums), sizes[1:], strict=True):
        added = tuple(term(bins, each) for each in after.terms if each not in before.terms)
        dropped = tuple(term(bins, each) for each in before.terms if each not in after.terms)
        if added or dropped:
            yield Stage(size, added, dropped, scale * after.loss)


_MOST_ROWS = 100_000
"""The search sees a sample of about this many. The coefficients come from all rows."""


@dataclass(frozen=True)
class SelectedTerms:
    problem: TermProblem
    path: Path
    notes: tuple[Note, ...]

    def learned(self, model: Additive, options: Options) -> Learned:
        steps = self._steps() if options.get("steps") else None
        return Learned(model, self.notes, self.path.sizing_at(model.size), steps)

    def _steps(self) -> AdditiveSteps:
        problem, sums = self.problem, self.path.sums
        scale = 2 * problem.likelihood.spread**2 if problem.likelihood.link == "identity" else 1
        sizes = [problem.size_of(each.terms) for each in sums]
        return AdditiveSteps(tuple(stages(problem.bins, sums, sizes, scale)), self.path.rows)


def find_terms(
    data: Dataset,
    options: Options,
    work: Work,
    card: Sequence[Characteristic] | None = None,
) -> SelectedTerms:
    """Search for a sum; or for a scorecard, given the ranges that it must keep."""
    sample, notes = _sample(data, options.get("seed", 0)), []
    if len(sample.rows) < len(data.rows):
        text = f"terms were chosen on {len(sample.rows):,} rows, and fitted on {len(data.rows):,}"
        notes.append(Note("Sample", text))
    if len(sample.rows) < FEWEST_ROWS:
        text = f"under {FEWEST_ROWS} rows cannot show which size is best (--max-terms)"
        notes.append(Note("Size", text))
    signs = directions(data.schema, options)
    with single_threaded_blas():
        positive = positive_of(data)
        likelihood = SumLikelihood.of(sample, positive)
        problem = TermProblem(
            Pieces(Bins(sample, likelihood.weights, card or ())),
            likelihood,
            positive,
            np.array([signs.get(name, 0) for name in data.features.names], dtype=np.intp),
            is_card=card is not None,
        )
        return SelectedTerms(problem, sized_path(problem, sample, options, work), tuple(notes))


def positive_of(data: Dataset) -> int:
    """Return the place of the positive class of two. Other targets have no use for it."""
    if data.n_classes != 2:
        return 1
    return positive_class(data.schema.target, data.class_weights().tolist()) or 0


def _sample(data: Dataset, seed: int) -> Dataset:
    """Return a sample in which rare classes keep all their rows, and the others weigh more."""
    if len(data.rows) <= 1.2 * _MOST_ROWS:
        return data
    classes = data.y[data.rows].astype(np.intp) if data.n_classes else np.zeros_like(data.rows)
    counts = np.bincount(classes)
    kept = np.minimum(counts, _MOST_ROWS / np.count_nonzero(counts))
    strides = np.round(counts / np.maximum(kept, 1))[classes]  # whole, so that weights stay whole
    is_drawn = np.random.default_rng(seed).random(len(classes)) * strides < 1
    weights = np.zeros(len(data))
    weights[data.rows] = data.weights[data.rows] * strides * is_drawn
    return data.reweighted(weights)


_PRECISION = 0.01
"""Coefficients are rounded to this much log-odds, or this share of a number's typical error."""
_ROWS_FOR_SHARES = 50_000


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
        link=fit.likelihood.link,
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
        for place, term in enumerate(terms):
            values = term.values(table)[rows]
            self.weights[place] = data.weights @ covered(conditions_of(term), table)
            self.means[place] = values @ shares
            self.reaches[place] = np.abs(values).max() or 1
            if any(isinstance(factor, Power) for factor in term.factors) and np.ptp(values):
                self.units[place] = typical_step(values, shares)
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
        places = [place for place, term in enumerate(terms) if name in term.columns]
        own, other = (
            design_matrix([_part(terms[place], name, is_own) for place in places], table).T
            for is_own in (True, False)
        )
        own -= (own @ weights)[:, None]
        moments = ((own * weights) @ own.T) * ((other * weights) @ other.T)
        amounts = coefficients[:, places]
        variances[name] = max(float((amounts @ moments * amounts).sum()), 0.0)
    return shares_of(variances)


def _part(term: Term, column: str, is_own: bool) -> Term:
    return Term("", tuple(each for each in term.factors if (each.column == column) == is_own))


def _rounded(values: Floats, steps: Floats) -> Floats:
    """Return each column of values to the decimal place of its step."""
    places = [-floor(log10(max(step, 1e-300)) + 1e-9) for step in steps.tolist()]
    return np.array([[each + 0.0 for each in map(round, row, places)] for row in values.tolist()])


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
    places = np.minimum((values / 2 - low / 2) / ((high / 2 - low / 2) or 1) * BARS, BARS - 1)
    by_range = np.bincount(places.astype(np.intp), weights, BARS)
    return RowHistogram(tuple(by_range.tolist()), blank, low, high)


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    found = find_terms(data, options, work)
    problem, (candidates, coefficients, _) = found.problem, found.path.sums[-1]
    order = sorted(range(len(candidates)), key=lambda place: candidates[place].rank)
    pieces = [candidates[place].piece for place in order]
    terms = [term(problem.bins, candidates[place]) for place in order]
    signs = [int(problem.signs[piece.column]) * piece.slant for piece in pieces]
    units = [1, *(unit(problem.bins, piece) for piece in pieces)]
    start = coefficients[:, [0, *(place + 1 for place in order)]] / units
    while True:  # a term that is held or rounded to nothing is left out
        work.check()
        model = fitted_sum(terms, signs, data, problem.positive, start)
        kept = np.flatnonzero(model.coefficients[:, 1:].any(axis=0))
        if len(kept) == len(terms):
            return found.learned(model, options)
        terms, signs = [terms[place] for place in kept], [signs[place] for place in kept]
        start = start[:, [0, *(kept + 1)]]


def recount(model: SparseAdditive, data: Dataset, options: Options, work: Work) -> Learned:
    """Return the same terms with their coefficients from these rows."""
    signs = [support.sign for support in model.supports[1:]]

    def refit(data: Dataset, options: Options, work: Work) -> Learned:
        return Learned(fitted_sum(model.terms[1:], signs, data, model.positive))

    return on_scale_of(model.equations[0], refit, data, options, work)
