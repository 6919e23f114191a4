"""Scoring a predictor on rows: a tally for each part of them, then one score from their sum."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from math import frexp, ldexp
from operator import add
from typing import TypeAlias, cast

import numpy as np

from plainfit.arrays import Codes, Floats, Rows
from plainfit.evaluate.classes import ClassTally
from plainfit.evaluate.numbers import NumberTally
from plainfit.models.fitted import answers_of
from plainfit.models.predictors import Predictor
from plainfit.models.score import Score, positive_class
from plainfit.table.columns import Table
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema

Tally: TypeAlias = ClassTally | NumberTally


@dataclass(frozen=True)
class Scorer:
    """What training fixes about a score. It is small, and the same for every part of the rows."""

    schema: Schema
    target_stats: tuple[float, ...]
    costs: Floats | None

    def tally(self, predictor: Predictor, data: Dataset, rows: Rows) -> Tally:
        """`data` may have more classes than training had: they come last."""
        table, y, weights = _used(predictor, data, rows), data.y[rows], data.weights[rows]
        answers = answers_of(predictor, table, self.schema, self.costs)
        if not data.n_classes:
            return NumberTally.of(
                cast(Floats, y), weights, cast(Floats, answers), *self.target_stats
            )
        probabilities = predictor.estimate(table)
        if unseen := data.n_classes - probabilities.shape[1]:
            probabilities = np.pad(probabilities, ((0, 0), (0, unseen)))
        positive = positive_class(self.schema.target, self.target_stats)
        return ClassTally.of(cast(Codes, y), weights, probabilities, cast(Rows, answers), positive)

    def score(self, tallies: Iterable[Tally], method: str) -> Score:
        total = reduce(add, tallies)
        if isinstance(total, NumberTally):
            return total.score(method)
        unseen = len(total.confusion) - len(self.target_stats)
        costs = None if self.costs is None else np.pad(self.costs, (0, unseen), constant_values=1)
        return total.score((*self.target_stats, *[0.0] * unseen), costs, method)


def target_stats(data: Dataset) -> tuple[float, ...]:
    """The weight of each class; or the target's mean and standard deviation.

    They are saved with the model, so the order of the rows must not change their last digits.
    """
    y, weights = data.y, data.weights
    lightest, heaviest = float(weights.min()), float(weights.max())
    if not lightest:
        y, weights = y[data.rows], weights[data.rows]
    even = lightest == heaviest
    if data.n_classes:
        counts = np.bincount(
            y, None if even else _summable(weights.copy(), heaviest), data.n_classes
        )
        return tuple((counts * (heaviest if even else 1.0)).tolist())
    low, high = float(y.min()), float(y.max())
    middle, reach = low / 2 + high / 2, (high / 2 - low / 2) or 1.0
    offsets = np.subtract(y, middle, dtype=np.float64)
    offsets /= reach
    shares = None if even else weights / heaviest
    total = len(y) if shares is None else float(_summable(shares.copy(), 1).sum())

    def mean(values: Floats, largest: float) -> float:
        return float(_summable(values * (1 if shares is None else shares), largest).sum()) / total

    centre = mean(offsets, 1)
    offsets -= centre
    return middle + centre * reach, mean(np.square(offsets, out=offsets), 4) ** 0.5 * reach


def _summable(values: Floats, largest: float) -> Floats:
    """The values, rounded in place to a grid on which every sum of them is exact."""
    shift = ldexp(1.5, frexp(largest * len(values))[1] + 1)
    values += shift
    values -= shift
    return values


def _used(predictor: Predictor, data: Dataset, rows: Rows) -> Table:
    if len(rows) == len(data):
        return data.features
    return Table((data.features[name].take(rows) for name in predictor.used_columns), len(rows))
