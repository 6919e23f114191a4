"""The candidate terms, and the stepwise choice of one node's short equation."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import floor, log10, sqrt

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, Mask, Rows
from plainfit.learn.glm.source import DesignMatrix, LocalSource, compiled
from plainfit.learn.glm.summary import NumberSummary, TableSummary, summarised
from plainfit.learn.glm.terms import flag_terms, is_in_range, level_term, out_of_range
from plainfit.learn.model_tree._stepwise import Stepwise
from plainfit.models.conditions import Among, Blank
from plainfit.models.equation import INTERCEPT, Equation, Power, Term, term_of
from plainfit.table.dataset import Dataset
from plainfit.table.design import SamplingDesign
from plainfit.table.schema import Schema
from plainfit.work import Work

STRICTNESS = 0.7
"""The penalty of a term, as a share of BIC's."""
SEARCH_STRICTNESS = 1.0
"""The same while splits are compared."""
LEAST_SHARE = 0.003
"""Of the error, that a term must remove however many rows support it."""
PRIOR_ROWS = 15.0


def values_of(terms: Sequence[Term], data: Dataset, rows: Rows) -> Floats:
    """Return a row for each of the rows: its terms, and last the target."""
    return np.ascontiguousarray(compiled(DesignMatrix(tuple(terms)), data).values(rows).T)


class NodeRows:
    """A node's rows, centred. `values` has a column per term, and last the target."""

    def __init__(self, values: Floats, sampling: SamplingDesign) -> None:
        self.sampling, weights = sampling, sampling.weights
        self.weights, self.weight = weights, float(weights.sum())
        self.rows = sampling.effective_rows
        self.low, self.high = values.min(axis=0), values.max(axis=0)
        self.means = np.clip(weights @ values / self.weight, self.low, self.high)
        self.design = np.ones((len(weights), values.shape[1] + 1))
        """As the kernel reads it."""
        np.subtract(values, self.means, out=self.design[:, 1:])
        self.design *= np.sqrt(weights * (self.rows / self.weight))[:, None]
        self.gram: Floats = self.design.T @ self.design
        self.stepwise = Stepwise(self.gram, SEARCH_STRICTNESS, LEAST_SHARE)
        self.cost, self.columns = self.stepwise.choose()
        self.residuals: Floats = self.design @ _contrast(self.gram, self.columns)
        self.variance = float(self.residuals @ self.residuals) / max(
            self.rows - len(self.columns) - 1, 1
        )

    def slopes(self, start: Floats) -> Floats:
        """Return all terms' least-squares slopes: those nearest `start`, if there is a choice."""
        return _nearest(self.gram, (self.high > self.low)[:-1], start)

    def residuals_of(self, slopes: Floats) -> Floats:
        return np.asarray(self.design[:, -1] - self.design[:, 1:-1] @ slopes)


@dataclass(frozen=True)
class Leaf:
    """A node's equation. Arrays have an entry per term, and last one for the target."""

    slopes: Floats
    means: Floats
    low: Floats
    high: Floats
    covariance: Floats
    variance: float
    """Of the errors."""

    def predict(self, values: Floats) -> Floats:
        held = np.clip(values, self.low, self.high) - self.means
        answers: Floats = np.clip(self.means[-1] + held @ self.slopes, self.low[-1], self.high[-1])
        return answers

    def equation(self, terms: Sequence[Term]) -> Equation:
        """With coefficients so short that what is printed can be what predicts."""
        used = np.flatnonzero(self.slopes).tolist()
        span = float(self.high[-1] - self.low[-1])
        slack = max(sqrt(self.variance) / 100, span * 1e-10) / (len(used) + 1)
        spans = self.high - self.low
        slopes = [_short(self.slopes[i], spans[i] and slack / spans[i]) for i in used]
        intercept = _short(self.means[-1] - self.means[used] @ slopes, slack)
        return Equation(
            (INTERCEPT, *(self._held(terms[i], i) for i in used)),
            (intercept, *slopes),
            float(self.low[-1]) if used else None,
            float(self.high[-1]) if used else None,
        )

    def completed(self, terms: Sequence[Term], schema: Schema) -> Equation:
        """Return the `equation`, in which a new level or blank counts as the leaf's average row."""
        equation, effects = self.equation(terms), defaultdict[str, float](float)
        means = self.means[np.flatnonzero(self.slopes)].tolist()
        for term, slope, mean in zip(
            equation.terms[1:], equation.coefficients[1:], means, strict=True
        ):
            if schema[name := term.columns[0]].kind == "category":
                effects[name] += slope * mean
        fallbacks = []
        for name, effect in effects.items():
            spec = schema[name]
            is_new = not (spec.missing or Blank(name) in equation.factors)
            unseen: Among | Blank = Among(name, spec.levels, is_new, negated=True)
            if len(spec.levels) > MOST_TERMS:  # a new level is then like any other without a term
                unseen = Blank(name)
            if unseen.blank <= is_new:
                fallbacks.append((Term(f"{name} (unseen)", (unseen,)), float(f"{effect:.6g}")))
        return structs.replace(equation, fallbacks=tuple(fallbacks))

    def _held(self, term: Term, index: int) -> Term:
        (factor,) = term.factors
        if not isinstance(factor, Power):
            return term
        low, high = (float(ends[index]) + factor.centre for ends in (self.low, self.high))
        return term_of(structs.replace(factor, low=low, high=high))


def fitted_leaf(sample: NodeRows, parent: Leaf | None) -> Leaf:
    """Return the least-squares equation of the few terms that stepwise selection keeps."""
    gram = _with_prior(sample, parent)
    _, columns = Stepwise(gram, STRICTNESS, LEAST_SHARE).choose()
    return _leaf(sample, gram, -_contrast(gram, columns)[1:-1])


def refitted_leaf(sample: NodeRows, parent: Leaf | None, old: Floats) -> Leaf:
    """Return the equation of the terms with an `old` slope, which settles what rows leave open."""
    gram, is_free = _with_prior(sample, parent), (sample.high > sample.low)[:-1] & (old != 0)
    return _leaf(sample, gram, _nearest(gram, is_free, old))


def _with_prior(sample: NodeRows, parent: Leaf | None) -> Floats:
    """Return the Gram matrix of the rows, plus a prior centred on the parent's slopes.

    The prior steadies a small noisy leaf. It counts for less as the leaf's rows fit better than the
    parent's did, and for nothing where the fit is exact.
    """
    gram = sample.gram.copy()
    if parent and parent.variance:
        varies = (sample.high > sample.low)[:-1]
        to_rows = np.column_stack([np.eye(len(varies)), parent.slopes[:-1]]) * varies[:, None]
        prior_rows = PRIOR_ROWS * min(sample.variance / parent.variance, 1)
        gram[1:, 1:] += prior_rows * (to_rows.T @ parent.covariance @ to_rows)
    return gram


def _leaf(sample: NodeRows, gram: Floats, slopes: Floats) -> Leaf:
    covariance, slopes = gram[1:-1, 1:-1] / sample.rows, np.append(slopes, 0)
    return Leaf(slopes, sample.means, sample.low, sample.high, covariance, sample.variance)


def _nearest(gram: Floats, is_free: Mask, start: Floats) -> Floats:
    """Return the least-squares slopes nearest `start`, of which only the free ones may move."""
    inner = gram[1:-1, 1:-1]
    scales = is_free / np.sqrt(np.where(is_free, np.diag(inner), 1))
    gradient = (gram[1:-1, -1] - inner @ start) * scales
    step = np.linalg.lstsq(inner * np.outer(scales, scales), gradient, rcond=1e-9)[0]
    return np.asarray(start + step * scales)


def _contrast(gram: Floats, columns: Rows) -> Floats:
    """What to multiply the design by for the residuals of the target on those columns."""
    contrast = np.zeros(len(gram))
    scale = np.sqrt(gram[columns, columns])
    correlations = gram[columns][:, columns] / np.outer(scale, scale)
    contrast[columns] = -np.linalg.solve(correlations, gram[columns, -1] / scale) / scale
    contrast[-1] = 1
    return contrast


def _short(value: float, slack: float) -> float:
    """A short decimal within `slack` of the value."""
    return round(float(value), -floor(log10(2 * slack))) + 0.0 if slack else float(value)


MOST_TERMS = 60
_ROUNDS = 4
_CELLS_AT_ONCE = 2**17
_FEWEST_ROWS_OF_LEVEL = 5


def candidate_terms(data: Dataset, work: Work) -> list[Term]:
    """Return each number, common level, special code and column's blanks, in the table's order."""
    survey = summarised(LocalSource(data, work, data.rows), data.features.names)
    if not is_in_range(survey.target, 1):
        raise out_of_range(data.schema.target.name)
    terms = list(_terms(survey, data.schema))
    return terms if len(terms) <= MOST_TERMS else _screened(terms, data)


def _terms(survey: TableSummary, schema: Schema) -> Iterator[Term]:
    for name, column in survey.columns.items():
        spec = schema[name]
        if isinstance(column, NumberSummary):
            if column.span and is_in_range(column, 1):
                yield term_of(Power(name, column.fill, centre=column.centre * column.is_date))
            yield from flag_terms(spec, column)
            continue
        counts = np.array(column.counts)
        common = np.argsort(-counts, kind="stable")[:MOST_TERMS]
        common = np.sort(common[counts[common] >= min(_FEWEST_ROWS_OF_LEVEL, survey.rows / 4)])
        if spec.ordered:
            common = common[common > 0]
        elif len(counts) == 2:
            common = common[:1] if column.present[1] is None else common[-1:]
        yield from (level_term(spec, column.present[index]) for index in common)


def _screened(terms: list[Term], data: Dataset) -> list[Term]:
    """Round by round, take the terms that best follow what those taken so far leave unexplained."""
    kernel, rows, weights = (
        compiled(DesignMatrix(tuple(terms)), data),
        data.rows,
        data.weights[data.rows],
    )
    step = _CELLS_AT_ONCE // len(terms) + 1

    def sums(factors: Floats, change: Callable[[Floats], Floats] = np.asarray) -> Floats:
        blocks = (slice(start, start + step) for start in range(0, len(rows), step))
        return np.asarray(sum(change(kernel.values(rows[b])[:-1]) @ factors[b] for b in blocks))

    means = sums(weights / weights.sum())
    lengths = np.sqrt(sums(weights, lambda values: np.square(values - means[:, None])))
    taken: list[int] = []
    for _ in range(_ROUNDS):
        sample = NodeRows(values_of([terms[i] for i in taken], data, rows), data.design.take(rows))
        left = sample.residuals_of(sample.slopes(np.zeros(len(taken)))) * np.sqrt(weights)
        likeness = np.abs(sums(left) - means * left.sum()) / np.where(lengths, lengths, 1)
        likeness /= likeness.max() or 1
        likeness[taken] = -1
        taken += np.argsort(-likeness.round(9), kind="stable")[: MOST_TERMS // _ROUNDS].tolist()
    return [terms[i] for i in sorted(taken)]
