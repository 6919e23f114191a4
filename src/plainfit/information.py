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

_ROUNDING = 0.011
"""How far from 1 probabilities may add up to, as 0.33, 0.33, 0.33 do."""
_MOST_CLASSES = 10
_LEAST_SAMPLE, _LEAST_WHOLE_SAMPLE = 5, 30
_AS_LABELS = "If they are labels, give them as text."


def entropy(
    labels: Any = None, *, counts: Any = None, probabilities: Any = None, base: float = 2
) -> float:
    """Return H(Y), from each row's label, each class's count, or each class's probability."""
    if sum(given is not None for given in (labels, counts, probabilities)) != 1:
        raise PlainfitError(
            "Give either the labels, counts= such as [9, 5], or probabilities= such as [0.9, 0.1]."
        )
    if labels is None:
        return _nats(_table(counts, probabilities, 1)) / _unit(base)
    tally = np.bincount(_codes(labels, "labels"))
    _check_labels(labels, tally)
    return _nats(tally) / _unit(base)


def conditional_entropy(
    labels: Any = None,
    given: Any = None,
    *,
    counts: Any = None,
    probabilities: Any = None,
    base: float = 2,
) -> float:
    """Return H(Y|X), from each row's label and its value of X, or from a table.

    The table is counts[value of X][class], or the joint probabilities laid out alike.
    """
    joint, values, _ = _entropies(labels, given, counts, probabilities)
    return max(joint - values, 0.0) / _unit(base)


def information_gain(
    labels: Any = None,
    given: Any = None,
    *,
    counts: Any = None,
    probabilities: Any = None,
    base: float = 2,
) -> float:
    """Return H(Y) − H(Y|X), with the arguments of `conditional_entropy`."""
    joint, values, classes = _entropies(labels, given, counts, probabilities)
    return max(classes - (joint - values), 0.0) / _unit(base)


def gain_ratio(
    labels: Any = None, given: Any = None, *, counts: Any = None, probabilities: Any = None
) -> float:
    """Return the gain over H(X), which is the same in every base. Zero if X has one value."""
    joint, values, classes = _entropies(labels, given, counts, probabilities)
    return min(max(classes - (joint - values), 0.0) / values, 1.0) if values else 0.0


def differential_entropy(values: Any, *, base: float = 2) -> float:
    """Return an estimate of −∫ f log f from a sample of numbers, by the spacings of their order.

    Blanks are left out. Unlike entropy it can be negative, and it changes with the unit.
    """
    from scipy import stats

    column = _column(values, "values")
    if not isinstance(column, Numbers) or np.isinf(column.values).any():
        raise PlainfitError("Differential entropy needs finite numbers. For labels, use entropy.")
    sample = column.values[~np.isnan(column.values)].astype(np.float64)
    if len(sample) < _LEAST_SAMPLE:
        raise PlainfitError(
            f"Differential entropy needs at least {_LEAST_SAMPLE} numbers, not {len(sample)}."
        )
    with np.errstate(divide="ignore"):
        estimate = float(stats.differential_entropy(sample))
    if not math.isfinite(estimate):
        raise PlainfitError(
            "These numbers repeat too often to be a sample from a density. "
            "Use entropy, which treats each as a label."
        )
    return estimate / _unit(base)


def _entropies(
    labels: Any, given: Any, counts: Any, probabilities: Any
) -> tuple[float, float, float]:
    """Return H(X, Y), H(X) and H(Y) in nats."""
    forms = sum(form is not None for form in (labels, counts, probabilities))
    if (labels is None) != (given is None) or forms != 1:
        raise PlainfitError(
            "Give either the labels and a column's values, or counts= or probabilities= with a "
            "row for each value and a column for each class."
        )
    if labels is None:
        table = _table(counts, probabilities, 2)
        return _nats(table.ravel()), _nats(table.sum(axis=1)), _nats(table.sum(axis=0))
    y, x = _codes(labels, "labels"), _codes(given, "given")
    if len(x) != len(y):
        raise PlainfitError(
            f"There are {len(y):,} labels but {len(x):,} values. Give one of each for every row."
        )
    if _is_continuous(labels, y) or _is_continuous(given, x):
        raise PlainfitError(
            "These look like samples of a continuous variable, and with each distinct number as a "
            "label even unrelated ones would seem to tell much. Put them in bins, or use "
            f"plainfit.gains, which scores a number at its best threshold. {_AS_LABELS}"
        )
    # Only the pairs that occur are counted: a full table could be quadratic in the rows.
    pairs = np.unique(x * (y.max() + 1) + y, return_counts=True)[1]
    return _nats(pairs), _nats(np.bincount(x)), _nats(np.bincount(y))


def _check_labels(labels: Any, tally: Any) -> None:
    """Refuse numbers that may be meant as probabilities or counts, or are a sample."""
    numbers = _numbers(labels)
    if len(numbers) < 2:
        return
    are_shares = numbers.min() >= 0 and abs(numbers.sum() - 1) <= _ROUNDING and numbers.max() < 1
    if are_shares or (len(numbers) <= _MOST_CLASSES and _look_like_counts(numbers)):
        raise PlainfitError(
            f"These numbers look like {'probabilities' if are_shares else 'counts'}, but stand "
            f"where each row's label goes. Give them as probabilities= or counts=. {_AS_LABELS}"
        )
    if _is_continuous(labels, tally.nonzero()[0]):
        raise PlainfitError(
            "These look like samples of a continuous variable. Use differential_entropy, or put "
            f"them in bins; or give them as probabilities= or counts=. {_AS_LABELS}"
        )


def _look_like_counts(numbers: Floats) -> bool:
    """Return whether whole numbers are too large for class codes, and too varied for classes."""
    is_whole = numbers.min() >= 0 and (numbers == numbers.round()).all()
    is_varied = len(numbers) == 2 or len(set(numbers.tolist())) == len(numbers)
    return bool(is_whole and is_varied and numbers.max() > len(numbers))


def _is_continuous(values: Any, codes: Any) -> bool:
    """Return whether these are numbers of which most are distinct."""
    numbers = _numbers(values)
    if len(numbers) < _LEAST_SAMPLE or len(np.unique(codes)) <= len(numbers) / 2:
        return False
    return len(numbers) >= _LEAST_WHOLE_SAMPLE or bool((numbers != numbers.round()).any())


def _numbers(values: Any) -> Floats:
    """Return the finite values, if all that are not blank are numbers."""
    column = column_of(values, "values")
    numbers = np.asarray(column.values if isinstance(column, Numbers) else [], np.float64)
    return numbers[np.isfinite(numbers)]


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


def _table(counts: Any, probabilities: Any, dimensions: int) -> Floats:
    if counts is not None:
        return _checked(counts, "counts", dimensions)
    table = _checked(probabilities, "probabilities", dimensions)
    if abs(table.sum() - 1) > _ROUNDING:
        raise PlainfitError(
            f"The probabilities add up to {table.sum():g}, not 1. Correct them, or give them as "
            "counts=, which are divided by their sum."
        )
    return table


def _checked(counts: Any, name: str, dimensions: int) -> Floats:
    problem = PlainfitError(
        f"{name} must be a {'list' if dimensions == 1 else 'table'} of finite numbers, "
        "none negative and not all zero."
    )
    try:
        table = np.array([*counts.values()] if isinstance(counts, Mapping) else counts, np.float64)
    except (TypeError, ValueError):
        raise problem from None
    if table.ndim != dimensions or (table < 0).any() or not 0 < table.sum() < math.inf:
        raise problem
    return table
