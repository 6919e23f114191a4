"""Target leakage: columns that give the target all by themselves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Codes, Floats
from plainfit.notes import Note
from plainfit.table.columns import CategoryColumn, Column
from plainfit.table.dataset import Dataset
from plainfit.table.facts import (
    SAMPLE,
)
from plainfit.table.names import Remark, flag, gather

_ROWS_FOR_A_LEAK = 30
_FEW = 8


class LeakFinder:
    """Finds a column that gives the target all by itself, as one filled in afterwards does."""

    def __init__(self, y: NDArray[Any], n_classes: int) -> None:
        self._y = y
        self._n_classes = n_classes
        self._sample = slice(None, None, max(len(y) // SAMPLE, 1))
        if n_classes:
            counts = np.bincount(y, minlength=2)
            self._minority = len(y) - int(counts.max())
            self._few = [np.flatnonzero(y == k)[:_FEW].copy() for k in np.argsort(counts)[-2:]]
            self._possible = self._minority >= 5
        else:
            self._possible = bool(y.min() < y.max())
        self._possible &= len(y) >= _ROWS_FOR_A_LEAK

    def leaks(self, column: Column, missing: int) -> bool:
        if not self._possible:
            return False
        if isinstance(column, CategoryColumn):
            return self._n_classes > 0 and self._decides(column.codes + 1, len(column.levels) + 1)
        values, y = column.values, self._y
        if not self._n_classes:
            return _on_a_line(values[self._sample], y[self._sample]) and _on_a_line(values, y)
        if missing and self._decides(column.blank.astype(np.int32), 2):
            return True
        one, other = (values[rows].tolist() for rows in self._few)
        if min(one) <= max(other) and min(other) <= max(one):  # a few rows clear most columns
            return False
        return self._apart(values[self._sample], y[self._sample]) and self._apart(values, y)

    def _decides(self, groups: Codes, n_groups: int) -> bool:
        """Return whether knowing the group avoids 99% of the errors of always giving one answer."""
        if n_groups * self._n_classes > len(groups) // 2:
            return False

        def errors(rows: slice) -> int:
            pairs = groups[rows].astype(np.intp) * self._n_classes + self._y[rows]
            counts = np.bincount(pairs, minlength=n_groups * self._n_classes)
            return len(pairs) - int(counts.reshape(n_groups, -1).max(axis=1).sum())

        return all(errors(rows) <= 0.01 * self._minority for rows in (self._sample, slice(None)))

    def _apart(self, values: Floats, y: NDArray[Any]) -> bool:
        """Return whether each class has a range of values to itself."""
        if np.isnan(values).any():
            return False
        low, high = np.full(self._n_classes, np.inf), np.full(self._n_classes, -np.inf)
        np.minimum.at(low, y, values)
        np.maximum.at(high, y, values)
        seen = low <= high
        return bool((np.sort(high[seen])[:-1] < np.sort(low[seen])[1:]).all())


def _on_a_line(values: Floats, y: NDArray[Any]) -> bool:
    with np.errstate(all="ignore"):
        x, centred = values - values.mean(), y - y.mean()
        return bool((x @ centred) ** 2 > 0.9999 * (x @ x) * (centred @ centred))


def leak_notes(data: Dataset) -> list[Note]:
    """Return a note on each column that gives the target away."""
    if len(data.features.names) < 2:
        return []
    finder = LeakFinder(data.y, data.n_classes)
    text = f"gives {data.schema.target.name} all by itself. Is it known beforehand?"
    return gather(
        (column.name, Remark("Possible leak", f"{text} ({flag('ignore', column.name)})"))
        for column in data.features
        if finder.leaks(column, data.schema[column.name].missing)
    )
