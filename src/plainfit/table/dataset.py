"""What a learner is handed: usable columns, a target and row weights."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from threading import RLock
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Codes, Floats, Rows, totals
from plainfit.table.columns import CategoryColumn, Column, Table, selected
from plainfit.table.design import SamplingDesign
from plainfit.table.hashing import uniform
from plainfit.table.schema import Schema

Derived = TypeVar("Derived")

_PER_ROW = ("y", "weights", "row_numbers", "groups", "times", "counts", "pieces", "exposure")
_SAMPLING = (0, 0, 1)
"""A seed that no fold uses."""
LOTS = 100
"""Counts too large to expand are dealt among so many lots, and a fold takes whole lots."""


class Problem(Protocol):
    """What is to be predicted, from which columns, and at what costs: a dataset but its rows."""

    @property
    def schema(self) -> Schema: ...

    @property
    def costs(self) -> Floats | None: ...

    @property
    def n_classes(self) -> int: ...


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
    """Each row's number, or its index in the schema's classes. Never blank."""
    weights: Floats
    """Sampling weight × count × exposure. The sampling weights of a table have a mean of 1."""
    row_numbers: Rows
    """Each row's number in the source, from 1, for messages."""
    costs: Floats | None = None
    """costs[true class, answer], or None where every error costs 1."""
    groups: NDArray[np.int64] | None = None
    """Rows with one key are held out together. A key is a hash, alike in every partition."""
    times: Floats | None = None
    """Each row's number or date, by which only earlier rows may predict it. Always finite."""
    signs: Mapping[str, int] = field(default_factory=dict)
    """1 or -1 for a column with which a tree's cuts may only raise, or only lower, `y`."""
    counts: Floats | None = None
    """How many identical rows each stands for, in a table too large to expand."""
    pieces: Rows | None = None
    """Which copy of its source row each is or, with `counts`, which lot it is in."""
    exposure: Floats | None = None
    is_weighted: bool = False
    _derived: dict[str, Any] = field(default_factory=dict, repr=False)
    _lock: Any = field(default_factory=RLock, repr=False)

    def __len__(self) -> int:
        return len(self.y)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the dataset without what was derived from it."""
        own = (getattr(self, each.name) for each in fields(self) if each.repr)
        return type(self), (*own,)

    @cached_property
    def design(self) -> SamplingDesign:
        """How the rows were sampled."""
        arrays = (self.weights, self.counts, self.groups, self.times, self.exposure)
        return SamplingDesign(*arrays, self.is_weighted)

    @property
    def n_classes(self) -> int:
        """Zero for regression."""
        return len(self.schema.target.classes)

    @cached_property
    def rows(self) -> Rows:
        """The rows that count."""
        return np.flatnonzero(self.weights)

    def draws(self, *seed: int) -> Floats:
        """Return a uniform number in [0, 1) for each row, the same however the table is parted."""
        if self.pieces is None:
            return uniform(self.row_numbers, seed)
        if self.counts is None:
            return uniform(self.row_numbers + (self.pieces << 40), seed)
        lots = np.random.default_rng(seed).permutation(LOTS)[self.pieces]
        return (lots + uniform(self.row_numbers, seed)) / LOTS

    def sample(self, share: float) -> Rows:
        """Return about that share of the rows that count, whatever the seed or partitioning."""
        if share >= 1:
            return self.rows
        return np.flatnonzero((self.draws(*_SAMPLING) < share) & (self.weights > 0))

    def sampled(self, columns: Sequence[str], share: float) -> "Dataset":
        """Return a copy of `sample`, with only these columns."""
        return replace(self, features=selected(self.features, columns)).take(self.sample(share))

    @property
    def expanded_rows(self) -> int:
        """The length of the table that the rows stand for."""
        return len(self) if self.counts is None else int(self.counts.sum())

    def class_weights(self) -> Floats:
        return totals(self.y.astype(np.intp), self.weights, self.n_classes)

    def reweighted(self, weights: Floats) -> Self:
        return replace(self, weights=weights)

    def only(self, rows: Rows) -> Self:
        """Return the same dataset with every other row at weight zero."""
        weights = np.zeros_like(self.weights)
        weights[rows] = self.weights[rows]
        return self.reweighted(weights)

    def take(self, rows: Rows) -> "Dataset":
        """Return a dataset that holds a copy of these rows and no others."""
        per_row: dict[str, Any] = {name: array[rows] for name, array in self.per_row.items()}
        own = self.features
        features = Table(own.take(rows), len(per_row["y"]), own.notes, own.source, own.origin)
        return replace(self.with_features(features, self.schema), **per_row)

    def with_features(self, features: Table, schema: Schema) -> Self:
        """Return the dataset with other columns, and nothing that was derived from the old ones."""
        return replace(self, features=features, schema=schema, _derived={}, _lock=RLock())

    @property
    def per_row(self) -> dict[str, NDArray[Any]]:
        """The arrays that have an entry for each row, by their fields' names."""
        return {name: array for name in _PER_ROW if (array := getattr(self, name)) is not None}

    def derived(self, key: str, make: Callable[[], Derived]) -> Derived:
        """Return an encoding of the features, made once and shared by every fold and resample."""
        with self._lock:
            if key not in self._derived:
                self._derived[key] = make()
            made: Derived = self._derived[key]
        return made


def concatenate(pieces: Sequence[Dataset]) -> Dataset:
    """Return the rows of datasets that share a schema, one after another."""
    first = pieces[0]

    def whole(column: Column) -> Column:
        tables, name = [piece.features for piece in pieces], column.name
        if isinstance(column, CategoryColumn):
            return replace(column, codes=np.concatenate([t.category(name).codes for t in tables]))
        return replace(column, values=np.concatenate([t.numbers(name) for t in tables]))

    per_row: dict[str, Any] = {
        name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in first.per_row
    }
    features = Table(map(whole, first.features), sum(map(len, pieces)))
    return replace(first.with_features(features, first.schema), **per_row)
