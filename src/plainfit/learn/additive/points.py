"""The whole points of given ranges."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from plainfit.arrays import Floats, Rows
from plainfit.learn.additive.solver import FORBIDDEN, CachedBlocks, SumLikelihood, shrunken_fit
from plainfit.learn.glm.source import single_threaded_blas
from plainfit.models.equation import INTERCEPT, Equation, term_of
from plainfit.models.scorecard import Characteristic, PointScale, Scorecard
from plainfit.table.dataset import Dataset

REVERSAL_PENALTY = 4.0
"""The log-likelihood that a step against its column's trend must save: about p < 0.005."""


def fitted_card(
    characteristics: Sequence[Characteristic], data: Dataset, positive: int, scale: PointScale
) -> Scorecard:
    """Return the scorecard of these ranges. Each column's worst range gets no points."""
    likelihood, weights = SumLikelihood.of(data, positive), data.weights[data.rows]
    is_bad = likelihood.y.astype(np.intp)
    indices, counts = [], []
    for each in characteristics:
        own = each.apply(data.features)[data.rows]
        indices.append(own.astype(np.min_scalar_type(len(each.ranges))))
        counts.append(np.bincount(2 * own + is_bad, weights, 2 * len(each.ranges)).reshape(-1, 2))
    with single_threaded_blas():
        totals = [each.sum(axis=1) for each in counts]
        effects = _log_odds(characteristics, indices, totals, likelihood)
        points = [np.round(scale.factor * (each.max() - each)) for each in effects]
        total = sum(map(np.take, points, indices), np.zeros(len(weights)))
        base = round(scale.offset - scale.factor * _level(-total / scale.factor, likelihood))
    terms = [term_of(condition) for each in characteristics for condition in each.ranges]
    all_points = np.concatenate([[base], *points]).astype(np.float64) + 0.0
    all_counts = np.vstack([np.bincount(is_bad, weights, 2), *counts])
    return Scorecard(
        equations=(Equation((INTERCEPT, *terms), tuple(all_points.tolist())),),
        link="logit",
        positive=positive,
        scale=scale,
        counts=tuple(map(tuple, all_counts.tolist())),
        orders={each.column: (each.ordered, each.sign) for each in characteristics},
    )


def _log_odds(
    characteristics: Sequence[Characteristic],
    indices: Sequence[Rows],
    weights: Sequence[Floats],
    likelihood: SumLikelihood,
) -> list[Floats]:
    """Return what each range of each column adds to the log-odds of the bad class."""
    codings = list(map(_coding, characteristics, weights))
    edges = np.cumsum([1, *map(len, codings)]).tolist()
    spans = [slice(*ends) for ends in pairwise(edges)]

    def block(run: slice) -> Floats:
        values = np.ones((edges[-1], len(likelihood.y[run])))
        for coding, own, span in zip(codings, indices, spans, strict=True):
            coding.take(own[run], axis=1, out=values[span], mode="clip")
        return values

    def directions(coefficients: Floats) -> Floats:
        wanted = np.zeros(len(coefficients))
        for each, coding, own, span in zip(characteristics, codings, weights, spans, strict=True):
            steps = slice(span.start, span.start + max(each.ordered - 1, 0))
            spreads = np.sqrt(coding[: steps.stop - steps.start] ** 2 @ own)
            trend = np.sign(coefficients[steps] @ spreads)
            wanted[steps] = each.sign * FORBIDDEN or trend * REVERSAL_PENALTY
        return wanted

    design = CachedBlocks(block, len(likelihood.y), edges[-1], 0)
    coefficients = shrunken_fit(design, likelihood, np.zeros((1, edges[-1])), directions)[0][0]
    # Term by term, so that ranges which no step parts come out exactly equal.
    return [
        (coefficients[span, None] * coding).sum(axis=0)
        for span, coding in zip(spans, codings, strict=True)
    ]


def _coding(characteristic: Characteristic, weights: Floats) -> Floats:
    """Return values[term, range]: a step between ordered ranges, and a term for each other range.

    Shrinkage then draws a range toward its neighbours, or toward the column's average.
    """
    count, ordered = len(weights), characteristic.ordered
    if not ordered:
        alone = np.eye(count) - (weights / weights.sum())[:, None]
        return np.asarray(alone * np.sqrt(0.5))  # so that two ranges differ as a step does
    steps = np.triu(np.ones((ordered - 1, count)), 1)
    above = steps[:, :ordered] @ weights[:ordered] / (weights[:ordered].sum() or 1)
    steps = (steps - above[:, None]) * (np.arange(count) < ordered)
    return np.vstack([steps, np.eye(count)[ordered:]])


def _level(sums: Floats, likelihood: SumLikelihood) -> float:
    """Return what to add to these log-odds, so that the mean chance is the bad class's share."""
    distinct, indices = np.unique(sums, return_inverse=True)
    weights, bad = np.bincount(indices, likelihood.weights), likelihood.weights @ likelihood.y
    low, high = -distinct[-1] - 20, -distinct[0] + 20
    for _ in range(60):
        middle = (low + high) / 2
        expected = weights @ np.exp(-np.logaddexp(0, -distinct - middle))
        low, high = (middle, high) if expected < bad else (low, middle)
    return float(low)
