"""Seeded ways to hold rows out."""

from dataclasses import dataclass

import numpy as np

from plainfit.arrays import Rows
from plainfit.table.dataset import Dataset


@dataclass(frozen=True)
class Fold:
    training: Dataset
    held_out: Rows


def folds(data: Dataset, count: int, seed: int) -> list[Fold]:
    """Deal the rows that count into folds, each class evenly. A holdout is the first of them."""
    rows = np.random.default_rng(seed).permutation(data.rows)
    if data.n_classes:
        rows = rows[np.argsort(data.y[rows].astype(np.int16), kind="stable")]
    count = min(count, len(rows))
    return [_without(data, np.sort(rows[fold::count])) for fold in range(count)]


def _without(data: Dataset, held_out: Rows) -> Fold:
    weights = data.weights.copy()
    weights[held_out] = 0
    return Fold(data.reweighted(weights), held_out)
