"""Whether a model's chances or rates come true: overall, in slope, and by tenths of its ranking."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, totals
from plainfit.models.families import BINOMIAL, Family
from plainfit.models.score import Tenth
from plainfit.selection.classes import ClassTally, pooled
from plainfit.selection.intervals import Estimate
from plainfit.selection.losses import LEAST_CHANCE
from plainfit.selection.numbers import NumberTally
from plainfit.table.design import SamplingDesign

_MOST_STEPS = 30


def class_calibration(
    folds: Sequence[ClassTally], positive: int, gains: Sequence[Tenth]
) -> dict[str, Any]:
    """Return the fields of a score of two classes, with what each of its tenths expects."""
    every = pooled(folds)
    y, chances = 1.0 * (every.y == positive), every.probabilities[:, positive]
    observed, expected = float(every.shares @ y), float(every.shares @ chances)
    found: dict[str, Any] = {"observed": min(observed, 1.0), "expected": min(expected, 1.0)}
    if expected:
        gap = Estimate.of_mean((y - observed / expected * chances) / expected, every.design)
        low, high = replace(gap, value=observed / expected).positive_interval
        unseen = (observed + 3 / every.design.effective_rows) / expected  # the rule of three
        found["ratio_interval"] = low, min(max(high, unseen), 1 / expected)
    if gains:
        rankings = (fold.ranking(positive) for fold in folds)
        sums = sum(_by_tenths(own, np.add(*runs), own)[0] for runs, own, _ in rankings)
        rates = np.minimum(sums * 10 / every.weights.sum(), 1).tolist()
        pairs = zip(gains, rates, strict=True)
        found["gains"] = tuple(structs.replace(tenth, expected=rate) for tenth, rate in pairs)
    if 0 < observed < 1 and not all(fold.is_constant for fold in folds):
        certain = (chances <= 0) | (chances >= 1)
        inner = np.where(certain, chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE), chances)
        found |= _slope(BINOMIAL, y, inner, every.design)
    return found


def rate_calibration(folds: Sequence[NumberTally]) -> dict[str, Any]:
    """Return the fields of a score under a log link. Tenths and the Gini are of the exposure."""
    every = reduce(add, folds)
    observed, expected = max(every.mean(every.observed), 0.0), every.mean(every.expected)
    found: dict[str, Any] = {
        "observed": observed * every.weight,
        "expected": expected * every.weight,
    }
    if observed < 1e-12 * every.origin or expected <= 0:
        return found | {"observed": 0.0}
    gap = every.estimate((every.observed - observed / expected * every.expected) / expected)
    found["ratio_interval"] = replace(gap, value=observed / expected).positive_interval
    parts, (answers, y, design) = [fold.outcomes() for fold in folds], every.outcomes()
    if answers.min() > 0 and design.exposure is not None:
        pearson = design.weights @ (np.square(y - answers) / every.family.variance(answers))
        found["dispersion"] = float(pearson / (design.weights / design.exposure).sum())
    tenths = [_by_tenths(own, part.weights, true, own) for own, true, part in parts]
    actual, fitted = np.sum(tenths, axis=0)
    if not (total := float(actual.sum())):
        return found
    weight = sum(float(part.weights.sum()) for *_, part in parts) / 10
    columns = actual / weight, actual.cumsum() / total, actual * 10 / total, fitted / weight
    found["gains"] = tuple(
        Tenth(weight, rate, min(captured, 1.0), lift, wanted)
        for rate, captured, lift, wanted in np.transpose(columns).tolist()
    )
    found["gini"] = sum(_gini_total(own, true, part.weights) for own, true, part in parts) / total
    if any(np.ptp(own) for own, *_ in parts):
        found |= _slope(every.family, y / observed, answers / observed, design)
    return found


def _runs(answers: Floats, weights: Floats, *values: Floats) -> Floats:
    """Return the cumulative weight and weighted values, from 0, by falling runs of tied answers."""
    runs = np.unique(-answers, return_inverse=True)[1] + 1
    return np.array([totals(runs, weights * each, 0).cumsum() for each in (np.ones(1), *values)])


def _by_tenths(answers: Floats, weights: Floats, *values: Floats) -> Floats:
    """Return the weighted sum of each value in each tenth. A tie across an edge is shared."""
    passed, *sums = _runs(answers, weights, *values)
    return np.diff([np.interp(np.linspace(0, passed[-1], 11), passed, each) for each in sums])


def _gini_total(answers: Floats, y: Floats, weights: Floats) -> float:
    """Return twice the area between the Lorenz curve and its diagonal, times the total of `y`."""
    passed, found = _runs(answers, weights, y)
    return float(np.diff(passed) @ (found[1:] + found[:-1]) / passed[-1] - found[-1])


def _slope(family: Family, y: Floats, means: Floats, design: SamplingDesign) -> dict[str, Any]:
    """Return the slope of the outcome on the model's linear predictor (Cox, 1958), by Newton.

    There is none if the predictor separates the outcomes.
    """
    shares, x = design.weights / design.weights.sum(), family.eta(means)
    terms, at = np.array([np.ones(len(x)), x - shares @ x]), family.derivatives(y, x[None])
    theta, flat = np.array([shares @ x, 1.0]), np.full((1, len(x)), family.eta(shares @ y))
    # Start from the model as it is, unless one constant does better.
    if shares @ at.loss > shares @ (constant := family.derivatives(y, flat)).loss:
        theta, at = np.array([flat[0, 0], 0.0]), constant
    for _ in range(_MOST_STEPS):
        hessian = np.einsum("in,jn->ij", terms * (shares * at.hessian[0]), terms)
        if not np.linalg.det(hessian) > 1e-12 * hessian[0, 0] ** 2:
            break
        step = np.linalg.solve(hessian, terms @ (shares * at.gradient[0]))
        if np.abs(step).max() < 1e-7:
            influence = np.linalg.inv(hessian)[1] @ terms * at.gradient[0]
            slope = replace(Estimate.of_mean(influence, design), value=float(theta[1]))
            return {"calibration_slope": slope.value, "slope_interval": slope.interval}
        loss = shares @ at.loss * (1 + 1e-12)
        for scale in 0.5 ** np.arange(_MOST_STEPS):
            at = family.derivatives(y, ((theta - scale * step) @ terms)[None])
            if shares @ at.loss <= loss:
                break
        theta = theta - scale * step
    return {}
