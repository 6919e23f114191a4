"""What a row's mistakes lose, and what each part of a rule must save to be believed."""

from dataclasses import dataclass
from math import log

import numpy as np

from plainfit.arrays import Floats, totals
from plainfit.learn.rules._ledger import Ledger
from plainfit.learn.rules.bins import Bins
from plainfit.learn.tree.c45.pruning import scaled_costs
from plainfit.table.dataset import Dataset

PRUNED, UNPRUNED = 1.3, 0.02
"""The levels of prices. Any from 1.2 to 1.5 does about as well on the reference tables."""
_PRIOR_ROWS = 2.0
_MOST_LOSS_PER_CLASS = 20_000
"""A table with more to explain is scaled down to this, so that trifles never earn a rule."""
_RULE, _BLANK, _CUT, _LEVEL = 1.5, 1.0, 0.6, 1.0


@dataclass(frozen=True)
class Prices:
    """The best of n useless choices saves about log n by luck, so a choice among n costs that."""

    rule: float
    column: float
    detail: Floats
    """Per column, of one cut or of one level that is named."""
    blank: float


def prices_of(bins: Bins, level: float) -> Prices:
    values = np.maximum(np.diff(bins.starts) - 1, 2)
    # Neighbouring cuts take nearly the same rows, so they are not so many separate chances.
    of_cut = np.maximum(_CUT * np.log(2 * values - 2), log(2))
    detail = np.where(bins.is_category, _LEVEL * np.log(values), of_cut)
    column = log(max(len(values), 1))
    return Prices(level * _RULE, level * column, level * detail, level * _BLANK)


def weight_of_one_row(data: Dataset) -> float:
    """Whole weights stand for repeated rows. Others say only how rows compare with each other."""
    weights = data.weights[data.rows]
    counts = class_weights(data)
    counts = counts[counts > 0]
    surprise = float(counts @ np.log(counts.sum() / counts))
    unit = 1.0 if (weights % 1 == 0).all() else float(weights.mean())
    return max(unit, surprise / _MOST_LOSS_PER_CLASS / max(len(counts) - 1, 1))


def class_weights(data: Dataset) -> Floats:
    return totals(data.y.astype(np.intp), data.weights, data.n_classes)


def ledger_of(data: Dataset, unit: float, min_leaf: float) -> Ledger:
    """Its weights are in units of one row."""
    counts = class_weights(data) / unit
    costs = scaled_costs(data.costs, counts)
    prior = np.where(counts > 0, counts + 1, 1e-9)
    return Ledger(
        data.y[data.rows].astype(np.int32),
        data.weights[data.rows] / unit,
        _PRIOR_ROWS * prior / prior.sum(),
        1 - np.eye(data.n_classes) if costs is None else costs,
        min_leaf / unit,
    )
