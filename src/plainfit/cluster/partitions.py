"""Dask partitions as a source of rows: `learn.sources.Partitioned` says what each method does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import inf
from operator import add
from typing import Any, NamedTuple, Self

import dask
import numpy as np
from dask.sizeof import sizeof

from plainfit.arrays import Floats, Mask, Rows
from plainfit.cluster.passes import Parts, computed, gathered
from plainfit.learn.sources import Measure, Result
from plainfit.selection.splitters import span_starts
from plainfit.table.dataset import Dataset, concatenate
from plainfit.table.hashing import uniform
from plainfit.table.schema import Schema
from plainfit.work import Work, thread_limit

ONE_WORKER_ROWS = 100_000
"""The most rows of a whole table or a sample that a learner is handed on one worker."""
ONE_WORKER_CELLS = 4_000_000
"""The most cells that are ever brought together."""


class Share(NamedTuple):
    """The rows whose position falls in a range; or else all the others.

    A position is a row's time, or a number in [0, 1). That is a hash of its group or its number
    in the whole table, so the partitioning cannot matter.
    """

    low: float
    high: float
    by: str = "row"
    others: bool = False

    def holds(self, data: Dataset, key: Sequence[int]) -> Mask:
        positions = _positions(data, self.by, key)
        holds: Mask = ((self.low <= positions) & (positions < self.high)) != self.others
        return holds


def _positions(data: Dataset, by: str, key: Sequence[int]) -> Floats:
    if by == "row":
        return data.draws(*key)
    return data.per_row["times"] if by == "time" else uniform(data.per_row["groups"], key)


@dataclass(frozen=True, eq=False)
class Partitions:
    parts: Parts
    """A Dataset in each partition."""
    schema: Schema
    costs: Floats | None
    name: str
    n_rows: int
    expanded_rows: int
    is_weighted: bool
    work: Work
    seed: int = 0
    tied_by: tuple[str, ...] = ()
    shares: tuple[Share, ...] = ()
    """Rows outside any of these have weight zero."""

    at_hand = None

    @property
    def n_classes(self) -> int:
        return len(self.schema.target.classes)

    @property
    def n_partitions(self) -> int:
        return len(self.parts)

    @cached_property
    def n_counted(self) -> int:
        return self.gather(lambda data: len(data.rows), add) or 0

    @property
    def most_collected(self) -> int:
        return ONE_WORKER_CELLS // (1 + sum(not spec.set_aside for spec in self.schema.columns))

    @property
    def fits_in_memory(self) -> bool:
        return self.n_rows <= min(ONE_WORKER_ROWS, self.most_collected)

    def gather(
        self,
        measure: Callable[[Dataset], Measure | None],
        merge: Callable[[Measure, Measure], Measure],
    ) -> Measure:
        self.work.check()
        with thread_limit(self.work.threads):
            return gathered(self._each(measure), merge)

    def collect(self, job: Callable[[Dataset, Work], Result]) -> Result:
        pieces = self._each(lambda data: data.take(data.rows)) if self.shares else self.parts
        run = dask.delayed(lambda found: job(_joined(found), Work(1)))
        result: Result = self._computed(run(pieces.bag()))[0]
        return result

    def collect_batches(
        self, batch_of: Callable[[Dataset], Rows], count: int, job: Callable[[Dataset, int], Result]
    ) -> list[Result]:
        def deal(data: Dataset) -> list[Dataset]:
            own = batch_of(data)[data.rows]
            return [data.take(data.rows[own == batch]) for batch in range(count)]

        dealt, sent = self._each(deal).bag().to_delayed(), dask.delayed([job], traverse=False)
        piece = dask.delayed(lambda part, batch: part[0] and part[0][batch])
        run = dask.delayed(lambda jobs, found, batch: jobs[0](_joined(found), batch))
        return self._computed(*(run(sent, [piece(p, i) for p in dealt], i) for i in range(count)))

    def changed(self, change: Callable[[Dataset], Dataset], schema: Schema) -> Self:
        return replace(self, parts=self.parts.map(change), schema=schema)

    def kept_sample(self, columns: Sequence[str], share: float) -> Self:
        sample = self.parts.map(lambda data: data.sampled(columns, share))
        with thread_limit(self.work.threads):
            return replace(self, parts=sample.kept())

    def unweighted(self) -> Self:
        parts = self.parts.map(lambda data: data.reweighted(np.ones(len(data))))
        return replace(self, parts=parts, shares=())

    def folds(self, count: int) -> list[tuple[Self, Self]]:
        if not self.tied_by:
            return [self._by_row(index, count) for index in range(count)]
        if self.tied_by == ("time",):
            spans = pairwise([*self._edges("time", count), inf])
            return [
                (self._only(Share(-inf, start, "time")), self._only(Share(start, end, "time")))
                for start, end in spans
            ][::-1]
        edges = self._edges("group", count - 1)
        spans = pairwise([0, *edges, 1] if edges else [])
        folds = [self._parted(Share(start, end, "group")) for start, end in spans]
        if "time" not in self.tied_by:
            return folds
        # The later rows of some groups are scored by a model of the other groups' earlier rows.
        middle = min(self._edges("time", 1), default=inf)
        earlier, later = Share(-inf, middle, "time"), Share(middle, inf, "time")
        crossed = [(training._only(earlier), test._only(later)) for training, test in folds]
        return [fold for fold in crossed if all(side.n_counted for side in fold)]

    def holdout(self, one_in: int) -> tuple[Self, Self]:
        return next(iter(self.folds(one_in)), None) or self._by_row(0, one_in)

    def sample(self) -> Self:
        share = min(ONE_WORKER_ROWS, self.most_collected) / self.n_counted
        return self._only(Share(0, share)) if share < 1 else self

    def _computed(self, *jobs: Any) -> list[Any]:
        with thread_limit(self.work.threads):
            return [*computed(*jobs)]

    def _by_row(self, index: int, count: int) -> tuple[Self, Self]:
        return self._parted(Share(index / count, (index + 1) / count))

    def _parted(self, held: Share) -> tuple[Self, Self]:
        return self._only(held._replace(others=True)), self._only(held)

    def _edges(self, by: str, count: int) -> list[float]:
        """Return up to `count` positions that part the rows most evenly, judging by a sample."""
        key = (self.seed, len(self.shares))

        def starts(data: Dataset, _: Work) -> list[float]:
            counts = data.design.entry_rows[data.rows]
            return span_starts(_positions(data, by, key)[data.rows], count, counts)

        return self.sample().collect(starts)

    def _only(self, share: Share) -> Self:
        return replace(self, shares=(*self.shares, share))

    def _each(self, job: Callable[[Dataset], Any]) -> Parts:
        """Return each partition's result, left on the workers, or None where no row counts."""
        shares, seed = self.shares, self.seed

        def counting(data: Dataset) -> Any:
            weights = data.weights
            for depth, share in enumerate(shares):
                weights = weights * share.holds(data, (seed, depth))
            return job(data.reweighted(weights)) if weights.any() else None

        return self.parts.map(counting)


def _joined(pieces: Sequence[Dataset | None]) -> Dataset:
    return concatenate([piece for piece in pieces if piece is not None])


def _bytes(data: Dataset) -> int:
    """Return a partition's size, from which Dask decides when to move it to disk."""
    cells = sum(4 if column.kind == "category" else 8 for column in data.features)
    return cells * len(data) + sum(array.nbytes for array in data.per_row.values())


sizeof.register(Dataset, _bytes)
