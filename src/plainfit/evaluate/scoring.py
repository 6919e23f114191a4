"""Scoring a predictor on rows: a tally for each part of them, then one score from their sum."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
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
        """`data` may have more classes than training had. They come last, and are never answered."""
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
    """The weight of each class; or the target's mean and standard deviation."""
    if data.n_classes:
        return tuple(np.bincount(data.y, data.weights, data.n_classes).tolist())
    first = float(data.y[np.argmax(data.weights > 0)])
    shares = data.weights / data.weights.sum()
    offsets = data.y - first  # so that a constant target has exactly its value and no spread
    scale = float(max(offsets.max(), -offsets.min())) or 1.0
    offsets /= scale
    centre = float(np.einsum("n,n", shares, offsets))
    offsets -= centre
    return first + centre * scale, float(
        np.einsum("n,n,n", shares, offsets, offsets)
    ) ** 0.5 * scale


def _used(predictor: Predictor, data: Dataset, rows: Rows) -> Table:
    if len(rows) == len(data):
        return data.features
    return Table((data.features[name].take(rows) for name in predictor.used_columns), len(rows))
