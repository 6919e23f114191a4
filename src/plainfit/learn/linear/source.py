"""Where the rows come from. Least squares sees them only as blocks, whose measures it merges.

So its memory does not grow with the rows, and a source may keep them anywhere.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Protocol, TypeVar

import numpy as np

from plainfit.arrays import Codes, Floats, Rows
from plainfit.learn.linear._design import Kind, Terms
from plainfit.models.conditions import Among
from plainfit.models.equation import Factor, Function, Power, Term
from plainfit.table.columns import BLANK, CategoryColumn, Table
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema
from plainfit.work import Work

Measure = TypeVar("Measure")

SMALL = 2_000_000
"""Up to so many cells, the last bit of every result is worth the little time that it takes."""

_BLOCK_CELLS = 160_000
_MOST_TASKS = 16


@dataclass(frozen=True)
class Design:
    """The columns of X, and y less a centre."""

    terms: tuple[Term, ...]
    y_centre: float = 0.0


class Block:
    """Some rows of positive weight, under a design."""

    def __init__(self, data: Dataset, rows: Rows, kernel: Terms) -> None:
        self.data, self.rows, self._kernel = data, rows, kernel
        self.weights = data.weights[rows]

    def values(self) -> Floats:
        """[X y]ᵀ: a row per term, and y last."""
        return self._kernel.values(self.rows)

    def weighted(self) -> Floats:
        """The values times the root of the weights, which turns weighted sums into plain ones."""
        values = self.values()
        if (self.weights != 1).any():
            values *= np.sqrt(self.weights)
        return values

    def exact_residuals(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """r = y − Xθ, and XᵀWr. It and θ have a row (high, low) per term."""
        return self._kernel.exact_residuals(self.rows, self.weights, coefficients)


class Source(Protocol):
    @property
    def schema(self) -> Schema: ...

    def gather(
        self,
        design: Design,
        measure: Callable[[Block], Measure],
        merge: Callable[[Measure, Measure], Measure],
    ) -> Measure:
        """One pass over the rows that count: measure each block, and merge the measures."""


class LocalSource:
    """A dataset in memory. Its blocks, and their order, do not depend on the threads."""

    def __init__(self, data: Dataset, work: Work, rows: Rows | None = None) -> None:
        self._data, self._work = data, work
        is_small = len(data.rows) * len(data.features.names) <= SMALL
        self._rows = rows if rows is not None else by_content(data) if is_small else data.rows

    @property
    def schema(self) -> Schema:
        return self._data.schema

    def gather(
        self,
        design: Design,
        measure: Callable[[Block], Measure],
        merge: Callable[[Measure, Measure], Measure],
    ) -> Measure:
        kernel, width = compiled(design, self._data), len(design.terms) + 1
        step = max(_BLOCK_CELLS // width, min(4 * width, 2**23 // width))

        def block_from(start: int) -> Block:
            self._work.check()
            return Block(self._data, self._rows[start : start + step], kernel)

        def run(starts: range) -> Measure:
            return reduce(merge, (measure(block_from(start)) for start in starts))

        starts = range(0, len(self._rows), step)
        per_task = max(8, -(-len(starts) // _MOST_TASKS))
        tasks = [starts[first : first + per_task] for first in range(0, len(starts), per_task)]
        return reduce(merge, self._work.map(run, tasks))


def by_content(data: Dataset) -> Rows:
    """The rows that count, shuffled by a hash of their cells: alike however they were ordered."""
    cells = [c.codes if isinstance(c, CategoryColumn) else c.values for c in data.features]
    hashes = np.zeros(len(data.rows), dtype=np.uint64)
    for column in (*cells, data.y, data.weights):
        hashes ^= column[data.rows].astype(np.float64).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    return data.rows[np.argsort(hashes)]


def compiled(design: Design, data: Dataset) -> Terms:
    factors = [
        (place, *_reading(factor, data))
        for place, term in enumerate(design.terms)
        for factor in term.factors
    ]
    target = (len(design.terms), Kind.POWER, data.y, 1, 0.0, design.y_centre)
    return Terms([*factors, target], len(design.terms) + 1)


def _reading(factor: Factor, data: Dataset) -> tuple[Kind, Floats | Codes, int, float, float]:
    """How the kernel reads a factor. A condition here is of one level, or of blanks."""
    column = data.features[factor.column]
    if isinstance(column, CategoryColumn):
        code = column.levels.index(factor.levels[0]) if isinstance(factor, Among) else BLANK
        return Kind.LEVEL, column.codes, code, 0.0, 0.0
    if isinstance(factor, Power):
        return Kind.POWER, column.values, factor.power, factor.fill, factor.centre
    if isinstance(factor, Function):
        values = np.zeros(len(data))
        values[data.rows] = factor.values(Table([column.take(data.rows)], len(data.rows)))
        return Kind.POWER, values, 1, 0.0, 0.0
    return Kind.BLANK_NUMBER, column.values, 0, 0.0, 0.0
