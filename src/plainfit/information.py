"""Entropy and information gain, from labels or from counts. A blank is a value of its own."""

import math
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError
from plainfit.table.categories import category
from plainfit.table.raw import Numbers, as_cells
from plainfit.table.sources.memory import column_of


def entropy(labels: Any = None, *, counts: Any = None, base: float = 2) -> float:
    """H(Y), from each row's label, or from the count or probability of each class."""
    if (labels is None) == (counts is None):
        raise PlainfitError("Give either the labels or counts=, such as counts=[9, 5].")
    tally = np.bincount(_codes(labels, "labels")) if counts is None else _checked(counts, 1)
    return _nats(tally) / _unit(base)


def conditional_entropy(
    labels: Any = None, given: Any = None, *, counts: Any = None, base: float = 2
) -> float:
    """H(Y|X), from each row's label and its value of X, or from counts[value of X][class]."""
    joint, values, _ = _entropies(labels, given, counts)
    return max(joint - values, 0.0) / _unit(base)


def information_gain(
    labels: Any = None, given: Any = None, *, counts: Any = None, base: float = 2
) -> float:
    """H(Y) − H(Y|X), with the arguments of `conditional_entropy`."""
    joint, values, classes = _entropies(labels, given, counts)
    return max(classes - (joint - values), 0.0) / _unit(base)


def gain_ratio(labels: Any = None, given: Any = None, *, counts: Any = None) -> float:
    """The gain over H(X), which is the same in every base. Zero if X has a single value."""
    joint, values, classes = _entropies(labels, given, counts)
    return min(max(classes - (joint - values), 0.0) / values, 1.0) if values else 0.0


def differential_entropy(values: Any, *, base: float = 2) -> float:
    """An estimate of −∫ f log f from a sample of numbers, by the spacings of their order.

    Blanks are left out. Unlike entropy it can be negative, and it changes with the unit.
    """
    from scipy import stats

    column = _column(values, "values")
    if not isinstance(column, Numbers) or np.isinf(column.values).any():
        raise PlainfitError("Differential entropy needs finite numbers. For labels, use entropy.")
    sample = column.values[~np.isnan(column.values)].astype(np.float64)
    if len(sample) < 5:
        raise PlainfitError(f"Differential entropy needs at least 5 numbers, not {len(sample)}.")
    with np.errstate(divide="ignore"):
        estimate = float(stats.differential_entropy(sample))
    if not math.isfinite(estimate):
        raise PlainfitError(
            "These numbers repeat too often to be a sample from a density. "
            "Use entropy, which treats each as a label."
        )
    return estimate / _unit(base)


def _entropies(labels: Any, given: Any, counts: Any) -> tuple[float, float, float]:
    """H(X, Y), H(X) and H(Y) in nats."""
    if (labels is None) != (given is None) or (labels is None) == (counts is None):
        raise PlainfitError(
            "Give either the labels and a column's values, or counts= with a row for each value "
            "and a column for each class."
        )
    if counts is not None:
        table = _checked(counts, 2)
        return _nats(table.ravel()), _nats(table.sum(axis=1)), _nats(table.sum(axis=0))
    y, x = _codes(labels, "labels"), _codes(given, "given")
    if len(x) != len(y):
        raise PlainfitError(
            f"There are {len(y):,} labels but {len(x):,} values. Give one of each for every row."
        )
    # Only the pairs that occur are counted: a full table could be quadratic in the rows.
    pairs = np.unique(x * (y.max() + 1) + y, return_counts=True)[1]
    return _nats(pairs), _nats(np.bincount(x)), _nats(np.bincount(y))


def _nats(counts: Any) -> float:
    shares = counts[counts > 0] / counts.sum()
    return math.fsum(-shares * np.log(shares)) + 0.0


def _unit(base: float) -> float:
    if not isinstance(base, int | float | np.number) or not 1 < base < math.inf:
        raise PlainfitError(f"The base must be a number above 1, such as 2 for bits, not {base!r}.")
    return math.log(base)


def _column(values: Any, name: str) -> Any:
    if isinstance(values, str | Mapping) or not isinstance(values, Sized) or not len(values):
        raise PlainfitError(
            f"`{name}` must be a list with a value for each row, and at least one row. "
            "Counts are given as counts=."
        )
    return column_of(values, name)


def _codes(values: Any, name: str) -> Any:
    return category(name, as_cells(_column(values, name)), ()).codes.astype(np.int64) + 1


def _checked(counts: Any, dimensions: int) -> Floats:
    problem = PlainfitError(
        f"counts must be a {'list' if dimensions == 1 else 'table'} of finite numbers, "
        "none negative and not all zero."
    )
    try:
        table = np.array([*counts.values()] if isinstance(counts, Mapping) else counts, np.float64)
    except (TypeError, ValueError):
        raise problem from None
    if table.ndim != dimensions or (table < 0).any() or not 0 < table.sum() < math.inf:
        raise problem
    return table
