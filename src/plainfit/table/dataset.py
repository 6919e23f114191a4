"""What a learner is handed: usable columns, a target and row weights."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import RLock
from typing import Any, Self, TypeVar

import numpy as np

from plainfit.arrays import Codes, Floats, Rows
from plainfit.table.columns import Table
from plainfit.table.schema import Schema

Derived = TypeVar("Derived")


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table made ready for learning.

    A fold or a resample is the same dataset under other weights, so nothing is encoded twice.
    A row of weight zero must have no effect on what is learnt.
    """

    schema: Schema
    features: Table
    """The columns that are not set aside."""
    y: Floats | Codes
    """Each row's number, or its place in the schema's classes. Never blank."""
    weights: Floats
    row_numbers: Rows
    """Each row's number in the source, from 1, for messages."""
    costs: Floats | None = None
    """costs[true class, answer], or None where every error costs 1."""
    _derived: dict[str, Any] = field(default_factory=dict, repr=False)
    _lock: Any = field(default_factory=RLock, repr=False)

    def __len__(self) -> int:
        return len(self.y)

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels to another process without what was derived from it."""
        own = (self.schema, self.features, self.y, self.weights, self.row_numbers, self.costs)
        return type(self), own

    @property
    def n_classes(self) -> int:
        """Zero for regression."""
        return len(self.schema.target.classes)

    @cached_property
    def rows(self) -> Rows:
        """The rows that count."""
        return np.flatnonzero(self.weights)

    def reweighted(self, weights: Floats) -> Self:
        return replace(self, weights=weights)

    def only(self, rows: Rows) -> Self:
        """The same dataset with every other row at weight zero."""
        weights = np.zeros_like(self.weights)
        weights[rows] = self.weights[rows]
        return self.reweighted(weights)

    def derived(self, key: str, make: Callable[[], Derived]) -> Derived:
        """An encoding of the features, made once and shared by every fold and resample."""
        with self._lock:
            if key not in self._derived:
                self._derived[key] = make()
            made: Derived = self._derived[key]
        return made
