"""How often a model's splits and columns recur when it is refitted on bootstrap resamples."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from statistics import median_low
from typing import NamedTuple

import numpy as np

from plainfit.arrays import Floats, Rows
from plainfit.models.conditions import Condition, covered
from plainfit.models.predictors import Predictor
from plainfit.models.records import RecurringSplit, Stability
from plainfit.selection.splitters import splitter_for
from plainfit.selection.validation import Procedure, side_by_side
from plainfit.table.columns import Table, selected, table_of
from plainfit.table.dataset import Dataset
from plainfit.work import Work

_AGREEMENT = 0.8
"""Two conditions divide rows alike if they agree on this share of the rows on each side."""
_MOST_SPLITS = 100
_MOST_ROWS = 20_000
"""Conditions are compared on a seeded sample of this many rows."""


class _Split(NamedTuple):
    condition: Condition
    cells: Table
    """Its column, for the rows that reach it."""
    weights: Floats


def stability(
    procedure: Procedure, predictor: Predictor, data: Dataset, resamples: int, seed: int, work: Work
) -> Stability:
    sample = np.random.default_rng(seed).permutation(data.rows)[:_MOST_ROWS]
    splits = list(islice(_splits(predictor, data, sample), _MOST_SPLITS))
    splitter = splitter_for(data, seed)

    def refit(number: int, work: Work) -> tuple[int, tuple[str, ...], list[bool]]:
        refitted = procedure(splitter.resample(number), work)
        by_column: dict[str, list[Condition]] = {}
        for condition in set(refitted.conditions(data.schema)):
            by_column.setdefault(condition.column, []).append(condition)
        recurs = [_recurs(split, by_column.get(split.condition.column, [])) for split in splits]
        return refitted.size, refitted.unwrapped.used_columns, recurs

    results = side_by_side(refit, range(resamples), work, "Refitting on resamples")
    sizes, columns, recurs = zip(*results, strict=True)
    uses = Counter(dict.fromkeys(predictor.used_columns, 0))
    uses.update(name for used in columns for name in used)
    shares = np.mean(recurs, axis=0).tolist()
    return Stability(
        resamples,
        {name: times / resamples for name, times in uses.most_common()},
        tuple(RecurringSplit(s.condition, share) for s, share in zip(splits, shares, strict=True)),
        (min(sizes), median_low(sizes), max(sizes)),
    )


def _recurs(split: _Split, rivals: list[Condition]) -> bool:
    inside = split.condition.covers(split.cells)
    sides = [split.weights * inside, split.weights * ~inside]
    for rival in rivals:
        agrees = rival.covers(split.cells) == inside
        for same in (agrees, ~agrees):  # a condition and its opposite are one split
            if all(side[same].sum() >= _AGREEMENT * side.sum() for side in sides):
                return True
    return False


def _splits(predictor: Predictor, data: Dataset, rows: Rows) -> Iterator[_Split]:
    """The model's own conditions from the top down, each with the rows that it divides."""
    table = selected(data.features, predictor.used_columns, rows)
    for condition, path in predictor.splits(data.schema):
        reach = np.flatnonzero(covered(path, table))
        cells = table_of(table[condition.column].take(reach))
        yield _Split(condition, cells, data.weights[rows[reach]])
