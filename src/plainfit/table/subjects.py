"""Finding rows that are about one subject, which must be held out together.

A subject shows by an ID that repeats, or by fine-grained columns that recur together.
"""

from collections.abc import Iterator
from itertools import chain, islice
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats, Rows, totals
from plainfit.table.columns import stored
from plainfit.table.dataset import Dataset
from plainfit.table.features import Feature
from plainfit.table.hashing import row_hashes
from plainfit.table.identifiers import holds_serials, is_subject_name
from plainfit.table.roles import BESIDE, Roles
from plainfit.table.schema import ColumnSpec

_FEWEST_SUBJECTS = 20
_MOST_COLUMNS = 100
_FINE = 0.05
"""Two rows at random agree on a fine-grained column at most so often."""
_REPEATS = (0.2, 100)
"""The least and most other rows of its subject that the average row may have."""
_MOST_PAIRS = 300
_MOST_KEYS = 3
_MOST_NEIGHBOURS = 2_000
_LEAK = 0.7
"""A row's repeats give its target away if they leave at most this share of a neighbour's error."""


def by_repeating_id(features: list[Feature], roles: Roles) -> tuple[list[Feature], tuple[str, ...]]:
    """Return the features with the ID of repeated subjects set aside, and its name, if any.

    Of several, a person comes before a thing, and then the one with the fewest values.
    """
    used = [each for each in features if each.column is not None]
    # With no other predictor, the question can only be about the subjects themselves.
    ids = [each for each in features if each.subjects and any(u is not each for u in used)]
    if not (ids := [each for each in ids if each.spec.name not in roles.beside.values()]):
        return features, ()
    chosen = min(ids, key=lambda each: (not is_subject_name(each.spec.name), each.subjects))
    spec = chosen.spec
    if spec.name not in roles.wanted and spec.name not in roles.left_out:
        aside = Feature(ColumnSpec(spec.name, spec.kind, spec.missing, BESIDE["group"]), None)
        features = [aside if each is chosen else each for each in features]
    return features, (spec.name,)


def search_share(n_rows: int) -> float:
    """Return the share of rows to search. 10√n rows hold 50 pairs for each repeat of a row."""
    return min(1.0, max(2_000, 10 * sqrt(n_rows)) / n_rows)


def recurring_columns(data: Dataset, n_rows: int) -> tuple[str, ...]:
    """Return the columns that together tell subjects apart, if their repeats leak the target.

    `data` is a table of `n_rows`, or a sample that holds `search_share` of them.
    """
    read = tuple(name for name in data.features.names if not data.schema[name].operands)
    share, names = search_share(n_rows), read[:_MOST_COLUMNS]
    if len(names) < 2 or n_rows < 2 * _FEWEST_SUBJECTS:
        return ()
    data = data.sampled(names, share)
    order = np.argsort(data.draws(0))  # so that neighbours in the table are no likelier a pair
    ranks = np.array([_ranks(stored(column)[order]) for column in data.features])
    y = data.y[order] if data.n_classes else _ranks(data.y[order])
    serials = (index for index, column in enumerate(data.features) if holds_serials(column))
    ids = ([index] for index in serials if _fixes_another(ranks, index))
    for key in islice(chain(ids, _keys(ranks)), _MOST_KEYS):
        subjects = _joint(ranks[key])
        repeats = 2 * _pairs(subjects) / len(order) / share
        if _REPEATS[0] <= repeats <= _REPEATS[1] and _leaks(
            ranks, key, subjects, y, data.n_classes
        ):
            return tuple(names[column] for column in key)
    return ()


def _ranks(values: NDArray[Any]) -> Rows:
    """Return how many values are lower than each. Blanks are equal, and come last."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts)[index]


def _joint(ranks: Rows) -> Rows:
    return np.unique(row_hashes(ranks, ranks.shape[1]), return_inverse=True)[1]


def _pairs(codes: Rows) -> float:
    """Return the number of pairs of rows with the same code."""
    counts = np.bincount(codes).astype(np.float64)
    return float(counts @ (counts - 1)) / 2


def _equal_pairs(codes: Rows) -> tuple[Rows, Rows]:
    """Return each row that has an earlier one of the same code, and the last such one."""
    order = np.argsort(codes, kind="stable")
    same = np.flatnonzero(np.diff(codes[order]) == 0)
    same = same[np.argsort(order[same + 1])]
    return order[same + 1], order[same]


def _fixes_another(ranks: Rows, column: int) -> bool:
    """Return whether rows that agree on this column are nearly alike in a fine-grained other."""
    one, other = _equal_pairs(ranks[column])
    apart = np.abs(ranks[:, one] - ranks[:, other]).sum(axis=1)
    usual = np.abs(ranks[:, one] - ranks[:, one - 1]).sum(axis=1)
    return int(np.count_nonzero((apart < 0.2 * usual) & (_chances(ranks) <= _FINE))) > 1


def _chances(ranks: Rows) -> Floats:
    """Return how often two rows at random agree on each column."""
    all_pairs = max(ranks.shape[1] * (ranks.shape[1] - 1) / 2, 1)
    return np.array([_pairs(column) / all_pairs for column in ranks])


def _keys(ranks: Rows) -> Iterator[list[int]]:
    """Yield sets of columns on which far more pairs of rows agree than chance would give."""
    all_pairs = ranks.shape[1] * (ranks.shape[1] - 1) / 2
    chance = _chances(ranks)
    fine = np.flatnonzero((chance <= _FINE) & (chance * all_pairs >= _FEWEST_SUBJECTS))
    starts = []
    for first in fine if len(fine) > 1 else ():
        one, other = (rows[-_MOST_PAIRS:] for rows in _equal_pairs(ranks[first]))
        agree = np.count_nonzero(ranks[:, one] == ranks[:, other], axis=1)
        ratios = agree / np.maximum(chance * len(one), 1e-9)
        for second in fine[(fine != first) & (agree[fine] >= 10) & (ratios[fine] > 2)]:
            starts.append((agree[second] * np.log(ratios[second]), int(first), int(second)))
    tried: list[list[int]] = []
    for _, *key in sorted(starts, reverse=True):
        if any({*key} <= {*each} for each in tried):
            continue
        if len(tried) > _MOST_KEYS:
            return
        joint = _joint(ranks[key])
        one, other = (rows[-_MOST_PAIRS:] for rows in _equal_pairs(joint))
        agree = np.mean(ranks[:, one] == ranks[:, other], axis=1)
        pairs = _pairs(joint)
        shared = np.flatnonzero((agree > 0.4) & (chance < 0.9)).tolist()
        for column in sorted({*shared} - {*key}, key=lambda column: (-agree[column], column)):
            # A column of the subject's own parts only the pairs that agreed by chance.
            excess = _pairs(joint) - all_pairs * chance[key].prod()
            if agree[column] * pairs < 0.75 * excess:
                break
            if _pairs(finer := _joint(np.array([joint, ranks[column]]))) >= 0.9 * excess:
                key, joint = [*key, column], finer
        tried.append(key)
        if _pairs(joint) > 5 * all_pairs * chance[key].prod():
            yield sorted(key)


def _leaks(ranks: Rows, key: list[int], subjects: Rows, y: NDArray[Any], n_classes: int) -> bool:
    """Return whether a row's repeat predicts it clearly better than the most similar other row.

    Columns that merely depend on each other, as a length and a weight do, fail this test.
    """
    rows, repeats = (each[:_MOST_PAIRS] for each in _equal_pairs(subjects))
    index = np.unique(subjects[rows], return_inverse=True)[1]
    if index.max(initial=0) + 1 < _FEWEST_SUBJECTS:
        return False

    def errors(others: Rows) -> Floats:
        """Each subject's mean."""
        gaps = (y[rows] - y[others]).astype(np.float64)
        return totals(index, (gaps != 0) * 1.0 if n_classes else gaps**2, 0) / np.bincount(index)

    own, at_random = errors(repeats), errors(rows - 1).mean()
    if own.mean() > _LEAK * at_random:
        return False
    for columns in (ranks[key], ranks):
        points = (columns.T * 256 // len(y)).astype(np.float32)  # so that every sum is exact
        others = points[:_MOST_NEIGHBOURS]
        distances = points[rows] @ (-2 * others.T)
        distances += np.square(others).sum(axis=1)
        distances[subjects[rows, None] == subjects[:_MOST_NEIGHBOURS]] = np.inf
        gain = errors(distances.argmin(axis=1)) - own
        least = max(own.mean() * (1 / _LEAK - 1), 0.1 * at_random, 3 * gain.std() / sqrt(len(gain)))
        if gain.mean() <= least:
            return False
    return True
