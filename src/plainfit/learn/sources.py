"""What may be asked of training rows, whether they lie in memory or in partitions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import Protocol, Self, TypeGuard, TypeVar, cast

from plainfit.arrays import Floats, Rows
from plainfit.table.dataset import Dataset, Problem
from plainfit.table.schema import Schema
from plainfit.work import Work, thread_limit

Measure = TypeVar("Measure")
Result = TypeVar("Result")


class RowSource(Problem, Protocol):
    @property
    def name(self) -> str:
        """The file or folder that the rows came from, if any."""

    @property
    def n_rows(self) -> int:
        """How many there are, those of weight zero included."""

    @property
    def expanded_rows(self) -> int:
        """How many they stand for: more, where counts were too large to expand."""

    @property
    def at_hand(self) -> Dataset | None:
        """The rows, if this process holds them."""

    @property
    def fits_in_memory(self) -> bool:
        """Whether `collect` can bring all the rows together."""

    def gather(
        self,
        measure: Callable[[Dataset], Measure | None],
        merge: Callable[[Measure, Measure], Measure],
    ) -> Measure:
        """Return the merged measures of every part in which some row counts, from one pass."""

    def collect(self, job: Callable[[Dataset, Work], Result]) -> Result:
        """Return the job's result for all the rows, brought together in one process."""

    def changed(self, change: Callable[[Dataset], Dataset], schema: Schema) -> Self:
        """Return the rows after a change to every part, which leaves them under `schema`."""


class Partitioned(RowSource, Protocol):
    """Rows that may be too many for one process, and what a learner does about that."""

    @property
    def work(self) -> Work: ...

    @property
    def n_partitions(self) -> int: ...

    @property
    def n_counted(self) -> int:
        """How many rows have a positive weight."""

    @property
    def most_collected(self) -> int:
        """The most rows that may be brought together."""

    @property
    def is_weighted(self) -> bool:
        """Whether rows have unequal sampling weights."""

    @property
    def tied_by(self) -> tuple[str, ...]:
        """Those of "time" and "group" by which rows are held out."""

    def folds(self, count: int) -> list[tuple[Self, Self]]:
        """Return the training and test rows of up to `count` folds: none if they cannot part."""

    def holdout(self, one_in: int) -> tuple[Self, Self]:
        """Return the first of so many folds, or rows dealt at random if there are no folds."""

    def sample(self) -> Self:
        """Return a seeded sample that fits in memory."""

    def kept_sample(self, columns: Sequence[str], share: float) -> Self:
        """Return `Dataset.sample` of these columns, which further passes need not read again."""

    def unweighted(self) -> Self:
        """Return every row of the whole table, at weight one."""

    def collect_batches(
        self, batch_of: Callable[[Dataset], Rows], count: int, job: Callable[[Dataset, int], Result]
    ) -> list[Result]:
        """Return the job's result for each batch. `batch_of` numbers each row's, or gives -1."""


def tied_text(table: Partitioned) -> str:
    """Return such as " by time and group", to follow the name of a way to hold rows out."""
    return f" by {' and '.join(table.tied_by)}" if table.tied_by else ""


def is_large(source: RowSource) -> TypeGuard[Partitioned]:
    """Return whether the rows must be learnt from in partitions."""
    return not source.fits_in_memory


@dataclass(frozen=True)
class InMemory:
    """A dataset as a source of rows with one part."""

    at_hand: Dataset
    work: Work
    fits_in_memory = True

    @property
    def schema(self) -> Schema:
        return self.at_hand.schema

    @property
    def costs(self) -> Floats | None:
        return self.at_hand.costs

    @property
    def n_classes(self) -> int:
        return self.at_hand.n_classes

    @property
    def name(self) -> str:
        return self.at_hand.features.source

    @property
    def n_rows(self) -> int:
        return len(self.at_hand)

    @property
    def expanded_rows(self) -> int:
        return self.at_hand.expanded_rows

    def gather(
        self,
        measure: Callable[[Dataset], Measure | None],
        merge: Callable[[Measure, Measure], Measure],
    ) -> Measure:
        with thread_limit(self.work.threads):
            return cast(Measure, measure(self.at_hand))

    def collect(self, job: Callable[[Dataset, Work], Result]) -> Result:
        with thread_limit(self.work.threads):
            return job(self.at_hand, self.work)

    def changed(self, change: Callable[[Dataset], Dataset], schema: Schema) -> Self:
        return replace(self, at_hand=change(self.at_hand))


def each_added(first: list[Measure], second: list[Measure]) -> list[Measure]:
    """Merge two lists of measures, element by element."""
    return [*map(add, first, second)]
