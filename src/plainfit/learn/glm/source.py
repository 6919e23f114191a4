"""The rows as blocks of a design matrix, in memory or in partitions, whose statistics add up.

No solver holds the whole matrix, so its memory does not grow with the rows.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, reduce
from threading import Lock
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from plainfit.arrays import Codes, Floats, Rows
from plainfit.learn.glm._design import Kind, Terms
from plainfit.learn.sources import Partitioned, tied_text
from plainfit.models.conditions import Among, Blank, Condition
from plainfit.models.equation import Factor, Function, Power, Term
from plainfit.selection.sizing import hold_out
from plainfit.selection.validation import FOLDS
from plainfit.table.columns import BLANK, CategoryColumn, NumberColumn, stored, table_of
from plainfit.table.dataset import Dataset
from plainfit.table.hashing import row_hashes
from plainfit.table.schema import Schema
from plainfit.work import Work

Measure = TypeVar("Measure")

SMALL = 2_000_000
"""Up to so many cells, the last bit of every result is worth the little time that it takes."""


_BLOCK_CELLS = 160_000
_MOST_TASKS = 16


@dataclass(frozen=True)
class DesignMatrix:
    """The columns of X, and y less a centre."""

    terms: tuple[Term, ...]
    y_centre: float = 0.0
    standardize: bool = True
    """Whether ridge weighs each term by its spread, and spares the intercept."""


class Block:
    """Some rows of positive weight, under a design."""

    def __init__(self, data: Dataset, rows: Rows, kernel: Terms) -> None:
        self.data, self.rows, self._kernel = data, rows, kernel
        self.weights = data.weights[rows]

    @property
    def counts(self) -> Floats:
        """How many identical rows each stands for. Its weight is that of them all."""
        return np.ones(len(self.rows)) if self.data.counts is None else self.data.counts[self.rows]

    @property
    def groups(self) -> NDArray[np.int64]:
        assert self.data.groups is not None
        return self.data.groups[self.rows]

    def thinned(self, stride: int) -> "Block":
        """One row in `stride`, each weighing as much as that many."""
        block = Block(self.data, self.rows[::stride].copy(), self._kernel)
        block.weights = block.weights * stride
        return block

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


class Folds(NamedTuple):
    method: str
    pairs: Iterable[tuple["BlockSource", "BlockSource"]]
    """The training rows and the test rows of each fold."""


class BlockSource(Protocol):
    @property
    def schema(self) -> Schema: ...

    @property
    def rows_are_independent(self) -> bool:
        """Whether a row may be left out by itself: there are no groups and no times."""

    def folds(self, seed: int) -> Folds:
        """Return the folds on which a degree or a ridge is tried."""

    def gather(
        self,
        design: DesignMatrix,
        measure: Callable[[Block], Measure],
        merge: Callable[[Measure, Measure], Measure],
        *,
        by_group: bool = False,
    ) -> Measure:
        """One pass over the rows that count: measure each block, and merge the measures.

        With `by_group`, the rows of a block are in order of their groups' keys.
        """


class LocalSource:
    """A dataset in memory. Its blocks, and their order, do not depend on the threads."""

    def __init__(self, data: Dataset, work: Work, rows: Rows | None = None) -> None:
        self._data, self._work = data, work
        # Reading out of order costs a fit with a log link half its time, for its last bits.
        most = SMALL // 10 if data.schema.target.power else SMALL
        is_small = len(data.rows) * len(data.features.names) <= most
        self._rows = rows if rows is not None else by_content(data) if is_small else data.rows
        self._last: tuple[DesignMatrix, Terms] | None = None
        """The kernel of the last design, which an iteration asks for again and again."""

    @property
    def schema(self) -> Schema:
        return self._data.schema

    @property
    def rows_are_independent(self) -> bool:
        return self._data.design.is_independent

    def folds(self, seed: int) -> Folds:
        held_out, work = hold_out(self._data, seed, most_folds=FOLDS), self._work
        pairs = [
            (LocalSource(fold.training, work), LocalSource(self._data.only(fold.test), work))
            for fold in held_out.folds
            if len(fold.training.rows)
        ]
        return Folds(held_out.method, pairs)

    def gather(
        self,
        design: DesignMatrix,
        measure: Callable[[Block], Measure],
        merge: Callable[[Measure, Measure], Measure],
        *,
        by_group: bool = False,
    ) -> Measure:
        if not (last := self._last) or last[0] is not design:
            last = self._last = design, compiled(design, self._data)
        kernel, width = last[1], len(design.terms) + 1
        step = max(_BLOCK_CELLS // width, min(4 * width, 2**23 // width))
        rows, groups = self._rows, self._data.groups
        if by_group and groups is not None:
            rows = rows[np.argsort(groups[rows], kind="stable")]

        def block_from(start: int) -> Block:
            self._work.check()
            return Block(self._data, rows[start : start + step], kernel)

        def run(starts: range) -> Measure:
            return reduce(merge, (measure(block_from(start)) for start in starts))

        starts = range(0, len(rows), step)
        per_task = max(8, -(-len(starts) // _MOST_TASKS))
        tasks = [starts[first : first + per_task] for first in range(0, len(starts), per_task)]
        return reduce(merge, self._work.map(run, tasks))


def by_content(data: Dataset) -> Rows:
    """Return the rows that count, in an order that depends only on their cells."""
    columns = (each[data.rows] for each in (*map(stored, data.features), data.y, data.weights))
    return data.rows[np.argsort(row_hashes(columns, len(data.rows)))]


def compiled(design: DesignMatrix, data: Dataset) -> Terms:
    factors = [
        (index, *_reading(factor, data))
        for index, term in enumerate(design.terms)
        for factor in term.factors
    ]
    target = (
        len(design.terms),
        Kind.POWER,
        np.asarray(data.y, np.float64),
        1,
        0.0,
        design.y_centre,
    )
    return Terms([*factors, target], len(design.terms) + 1)


def _reading(factor: Factor, data: Dataset) -> tuple[Kind, Floats | Codes, int, float, float]:
    """Return how the kernel reads a factor: from the column as it lies, if that is possible."""
    column = data.features[factor.column]
    match factor, column:
        case Power(), NumberColumn():
            return Kind.POWER, column.values, factor.power, factor.fill, factor.centre
        case Function(), _:
            values = np.zeros(len(data))
            values[data.rows] = factor.values(table_of(column.take(data.rows)))
            return Kind.POWER, values, 1, 0.0, 0.0
        case Among(_, (level,), False, False), CategoryColumn():
            return Kind.LEVEL, column.codes, column.levels.index(level), 0.0, 0.0
        case Blank(_, False), CategoryColumn():
            return Kind.LEVEL, column.codes, BLANK, 0.0, 0.0
        case Blank(_, False), NumberColumn():
            return Kind.BLANK_NUMBER, column.values, 0, 0.0, 0.0
    assert isinstance(factor, Condition)
    return Kind.LEVEL, factor.covers(data.features).astype(np.int32), 1, 0.0, 0.0


_lock = Lock()
_limit = ExitStack()
_limited: set[bool] = set()
_users = 0


@cache
def _controller(has_scipy: bool) -> ThreadpoolController:
    """It knows only the libraries loaded so far, and SciPy brings a BLAS of its own."""
    return ThreadpoolController()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is the whole process's, so of fits that overlap only the last one lifts it."""
    global _users
    with _lock:
        if (has_scipy := "scipy.linalg.lapack" in sys.modules) not in _limited:
            _limit.enter_context(_controller(has_scipy).limit(limits=1, user_api="blas"))
            _limited.add(has_scipy)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
                _limited.clear()


@dataclass(frozen=True)
class PartitionedSource:
    table: Partitioned

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @property
    def rows_are_independent(self) -> bool:
        return not self.table.tied_by

    def folds(self, seed: int) -> Folds:
        """Return one holdout, which so many rows make enough. The table has its own seed."""
        training, test = self.table.holdout(FOLDS)
        pair = PartitionedSource(training), PartitionedSource(test)
        return Folds(f"a holdout of {test.n_counted:,} rows{tied_text(self.table)}", [pair])

    def gather(
        self,
        design: DesignMatrix,
        measure: Callable[[Block], Measure],
        merge: Callable[[Measure, Measure], Measure],
        *,
        by_group: bool = False,
    ) -> Measure:
        def of_partition(data: Dataset) -> Measure:
            with single_threaded_blas():
                local = LocalSource(data, Work(1), data.rows)
                return local.gather(design, measure, merge, by_group=by_group)

        return self.table.gather(of_partition, merge)
