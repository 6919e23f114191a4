"""The effects of a card's ranges on its sum, fitted together."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from plainfit import arrays
from plainfit.arrays import Floats, Rows
from plainfit.learn.additive.solver import FORBIDDEN, CachedBlocks, SumLikelihood, shrunken_fit
from plainfit.learn.additive.terms import REVERSAL_PENALTY
from plainfit.learn.glm.source import single_threaded_blas
from plainfit.models.equation import INTERCEPT, Equation, term_of
from plainfit.models.scorecard import Characteristic
from plainfit.table.dataset import Dataset


class Tally(NamedTuple):
    """A column's ranges on the rows that count. Weights and totals are the likelihood's."""

    characteristic: Characteristic
    indices: Rows
    """Each row's range."""
    rows: Floats
    weights: Floats
    totals: Floats

    @classmethod
    def of(cls, each: Characteristic, data: Dataset, likelihood: SumLikelihood) -> Self:
        indices, count = each.apply(data.features)[data.rows], len(each.ranges)
        amounts = likelihood.counts, likelihood.weights, likelihood.weights * likelihood.y
        sums = (arrays.totals(indices, own, count) for own in amounts)
        return cls(each, indices.astype(np.min_scalar_type(count)), *sums)

    def average(self, values: Floats) -> float:
        """Return the mean over rows of a value for each range, leaving out the fallback."""
        weights = self.weights[: self.characteristic.size]
        return float(weights @ values[: len(weights)] / (weights.sum() or 1))

    def summed(self, amounts: Floats) -> Floats:
        """Return the total in each range of an amount for each row."""
        return arrays.totals(self.indices, amounts, len(self.rows))


def range_effects(
    tallies: Sequence[Tally],
    likelihood: SumLikelihood,
    follows_rates: bool,
    known: Sequence[Floats] = (),
) -> list[Floats]:
    """Return what each range of each column adds to the sum, measured from the column's average.

    With `follows_rates`, no range has a larger effect than one with a higher rate. A range without
    rows keeps its difference from the nearest range in the effects that were `known` before.
    """
    codings = [(_by_rate if follows_rates else _by_order)(each, likelihood) for each in tallies]
    edges = np.cumsum([1, *(len(coding.values) for coding in codings)]).tolist()
    spans = [slice(*ends) for ends in pairwise(edges)]

    def block(run: slice) -> Floats:
        values = np.ones((edges[-1], len(likelihood.y[run])))
        for coding, tally, span in zip(codings, tallies, spans, strict=True):
            coding.values.take(tally.indices[run], axis=1, out=values[span], mode="clip")
        return values

    def directions(coefficients: Floats) -> Floats:
        wanted = np.zeros(len(coefficients))
        for coding, tally, span in zip(codings, tallies, spans, strict=True):
            steps = slice(span.start, span.start + coding.steps)
            spreads = np.sqrt(coding.values[: coding.steps] ** 2 @ tally.weights)
            trend = np.sign(coefficients[steps] @ spreads)
            wanted[steps] = coding.sign * FORBIDDEN or trend * REVERSAL_PENALTY
        return wanted

    with single_threaded_blas():
        design = CachedBlocks(block, len(likelihood.y), edges[-1], 0)
        fitted = shrunken_fit(design, likelihood, np.zeros((1, edges[-1])), directions)[0][0]
    # Term by term, so that ranges which no step parts come out exactly equal.
    effects = [
        (fitted[span, None] * coding.values).sum(axis=0)
        for span, coding in zip(spans, codings, strict=True)
    ]
    return list(map(_with_known, effects, tallies, known)) if known else effects


def card_fields(
    base: float,
    amounts: Sequence[Floats],
    tallies: Sequence[Tally],
    counted: tuple[Floats, Floats],
    data: Dataset,
    likelihood: SumLikelihood,
) -> dict[str, Any]:
    """Return the fields of any `Card`. `counted` are the two amounts of each row to be totalled."""
    terms, coefficients, fallbacks = [INTERCEPT], [float(base)], []
    counts = [(float(counted[0].sum()), float(counted[1].sum()))]
    design = data.design.take(data.rows)
    is_simple = design.groups is None and not design.is_weighted
    effective = [] if is_simple else [design.mean(likelihood.y).effective_rows]
    for tally, own in zip(tallies, amounts, strict=True):
        ranges, size = tally.characteristic.ranges, tally.characteristic.size
        addends = list(zip(map(term_of, ranges), (own + 0.0).tolist(), strict=True))
        terms += [term for term, _ in addends[:size]]
        coefficients += [amount for _, amount in addends[:size]]
        fallbacks += addends[size:]
        counts += zip(*(tally.summed(each)[:size].tolist() for each in counted), strict=True)
        if not is_simple:
            means = design.means(likelihood.y, tally.indices.astype(np.intp), len(ranges))
            effective += means.effective_rows[:size].tolist()
    return {
        "equations": (Equation(tuple(terms), tuple(coefficients), fallbacks=tuple(fallbacks)),),
        "counts": tuple(counts),
        "effective_rows": tuple(effective),
        "orders": {each.column: (each.ordered, each.sign) for each, *_ in tallies},
        "names_blanks": True,
    }


def monotone_blocks(
    weights: Floats, totals: Floats, likelihood: SumLikelihood, sign: int, least: float = np.inf
) -> Rows:
    """Return a block's number for each cell, by pooling adjacent violators of a direction.

    A step the other way stays if its `contrast` is at least `least`. An empty cell is pooled.
    """
    blocks = np.arange(len(weights))
    while blocks[-1]:
        weight, total = arrays.totals(blocks, weights, 0), arrays.totals(blocks, totals, 0)
        contrasts = likelihood.contrast(weight[:-1], total[:-1], weight[1:], total[1:])
        contrasts[sign * (total[1:] * weight[:-1] - total[:-1] * weight[1:]) > 0] = np.inf
        if contrasts.min() >= least:
            break
        blocks -= blocks > contrasts.argmin()
    return blocks


def trend(weights: Floats, totals: Floats) -> Floats:
    """Return 1 where the rate rises along the last axis on the whole, and -1 where it falls."""
    ranks = np.cumsum(weights, axis=-1) - weights / 2
    rate = totals.sum(axis=-1, keepdims=True) / (weights.sum(axis=-1, keepdims=True) + 1e-300)
    return np.where((ranks * (totals - rate * weights)).sum(axis=-1) < 0, -1.0, 1.0)


class _Coding(NamedTuple):
    values: Floats
    """By term and range. Shrinking a term draws a range toward a neighbour or the average."""
    steps: int
    """How many of the first terms are steps along an order."""
    sign: int
    """The sign that they must have, if any."""


def _by_order(tally: Tally, _: SumLikelihood) -> _Coding:
    """Return a step between ordered ranges, and a term for each other range."""
    each = tally.characteristic
    steps = np.triu(np.ones((max(each.ordered - 1, 0), len(each.ranges))), 1)
    weights = tally.weights[: each.ordered]
    above = steps[:, : each.ordered] @ weights / (weights.sum() or 1)
    steps = (steps - above[:, None]) * (np.arange(len(each.ranges)) < each.ordered)
    alone = np.eye(len(each.ranges))[each.ordered : each.size]
    alone *= 1 if each.ordered else np.sqrt(0.5)  # so that two levels differ as a step does
    return _Coding(_centred(np.vstack([steps, alone]), tally), len(steps), each.sign)


def _by_rate(tally: Tally, likelihood: SumLikelihood) -> _Coding:
    """Return steps that may only rise, between the ranges in the order of their rates.

    Ordered ranges that run against their trend share an effect, unless they clearly do so.
    """
    each = tally.characteristic
    blocks = np.arange(len(each.ranges))
    if each.ordered > 1:
        weights, totals = tally.weights[: each.ordered], tally.totals[: each.ordered]
        sign = int(trend(weights, totals))
        if each.sign == -sign:  # the analyst asked for effects against the rates
            return _by_order(tally, likelihood)
        least = np.inf if each.sign else REVERSAL_PENALTY
        blocks[: each.ordered] = monotone_blocks(weights, totals, likelihood, sign, least)
    weights, totals = (
        arrays.totals(blocks, own, 0)[blocks] for own in (tally.weights, tally.totals)
    )
    is_known = (weights > 0) & (np.arange(len(blocks)) < each.size)
    rates = (totals / np.where(is_known, weights, 1)).round(12)
    steps = 1.0 * (rates > np.unique(rates[is_known])[:-1, None])
    return _Coding(_centred(steps * is_known, tally) * is_known, len(steps), 1)


def _centred(values: Floats, tally: Tally) -> Floats:
    """Return each term less its mean, and 0 in the fallback range."""
    means = np.array([tally.average(term) for term in values])
    return np.asarray(
        (values - means[:, None]) * (np.arange(values.shape[1]) < tally.characteristic.size)
    )


def _with_known(effects: Floats, tally: Tally, known: Floats) -> Floats:
    each, effects = tally.characteristic, effects.copy()
    present = np.flatnonzero(tally.rows[: each.size])
    in_order = present[present < each.ordered]
    for index in np.flatnonzero(tally.rows[: each.size] == 0).tolist():
        if index < each.ordered and len(in_order):
            if in_order[0] < index < in_order[-1]:
                continue  # it already lies between its neighbours
            nearest = in_order[0 if index < in_order[0] else -1]
        elif len(present):
            nearest = present[np.abs(known[present] - known[index]).argmin()]
        else:
            return known
        effects[index] = effects[nearest] + known[index] - known[nearest]
    return effects
