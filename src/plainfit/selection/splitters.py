"""Ways to divide a dataset into training rows and test rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Protocol

import numpy as np

from plainfit.arrays import Floats, Rows
from plainfit.table.dataset import Dataset

_GROUPS_PLACED_SINGLY = 300


@dataclass(frozen=True)
class Fold:
    whole: Dataset
    test: Rows
    skipped: Rows | None = None
    """Rows that are neither fitted nor scored, such as those later than the test rows."""

    @property
    def n_rows(self) -> int:
        """How many are held out, as in the expanded table."""
        return self.whole.design.take(self.test).n_rows

    @property
    def training(self) -> Dataset:
        """The dataset with only the other rows. It is not kept: that would cost rows × folds."""
        weights = self.whole.weights.copy()
        weights[self.test] = 0
        if self.skipped is not None:
            weights[self.skipped] = 0
        return self.whole.reweighted(weights)


class FoldSplitter(Protocol):
    """A seeded way to hold out the rows of one dataset. Rows of no weight are in no fold."""

    def folds(self, count: int, repeat: int = 0) -> list[Fold]:
        """Return at most `count` folds, with no test row in two. A holdout is the first.

        There are none if the rows cannot be parted, as when all are of one group or one time.
        Each `repeat` deals the rows anew. A splitter that cannot do that returns none past 0.
        """

    def method(self, count: int) -> str:
        """Return the name of scoring on `count` folds, such as "5-fold cross-validation"."""

    def holdout(self, fold: Fold) -> str:
        """Return the name of scoring on one fold alone, such as "holdout of 500 rows"."""

    def resample(self, number: int) -> Dataset:
        """Return the bootstrap resample of that number, as weights over the dataset."""


@dataclass(frozen=True)
class Stratified:
    """Rows are dealt at random, each class evenly."""

    data: Dataset
    seed: int

    def folds(self, count: int, repeat: int = 0) -> list[Fold]:
        rows = _random(self.seed, repeat).permutation(self.data.rows)
        if self.data.n_classes:
            rows = rows[np.argsort(self.data.y[rows].astype(np.int16), kind="stable")]
        count = min(count, len(rows))
        return [Fold(self.data, np.sort(rows[fold::count])) for fold in range(count)]

    def method(self, count: int) -> str:
        return "leave-one-out" if count == len(self.data.rows) else f"{count}-fold cross-validation"

    def holdout(self, fold: Fold) -> str:
        return f"holdout of {fold.n_rows:,} rows"

    def resample(self, number: int) -> Dataset:
        data = self.data
        drawn = np.random.default_rng([self.seed, number]).choice(data.rows, len(data.rows))
        return data.reweighted(data.weights * np.bincount(drawn, minlength=len(data)))


@dataclass(frozen=True)
class Counted:
    """Counts too large to expand. Lots are dealt whole, so a fold has a share of each count."""

    data: Dataset
    seed: int

    def folds(self, count: int, repeat: int = 0) -> list[Fold]:
        data = self.data
        assert data.pieces is not None
        lots, lot_of_row = np.unique(data.pieces[data.rows], return_inverse=True)
        count = min(count, len(lots))
        fold_of_row = _random(self.seed, repeat).permutation(len(lots))[lot_of_row] % count
        return [Fold(data, data.rows[fold_of_row == fold]) for fold in range(count)]

    def method(self, count: int) -> str:
        return f"{count}-fold cross-validation"

    def holdout(self, fold: Fold) -> str:
        return f"holdout of {fold.n_rows:,} rows"

    def resample(self, number: int) -> Dataset:
        data, rows = self.data, self.data.design.entry_rows
        assert data.counts is not None
        random = np.random.default_rng([self.seed, number])
        drawn = random.multinomial(data.design.n_rows, rows / rows.sum())
        return data.reweighted(data.weights * drawn / data.counts)


@dataclass(frozen=True)
class Grouped:
    """Groups are dealt whole, so that the folds are as alike in size and classes as can be."""

    data: Dataset
    seed: int

    @cached_property
    def group(self) -> Rows:
        """The group of each of `data.rows`, numbered from 0."""
        assert self.data.groups is not None
        return np.unique(self.data.groups[self.data.rows], return_inverse=True)[1]

    def folds(self, count: int, repeat: int = 0) -> list[Fold]:
        count = min(count, int(self.group.max()) + 1)
        if count < 2:
            return []
        fold_of_row = self._dealt(count, _random(self.seed, repeat))[self.group]
        return [Fold(self.data, self.data.rows[fold_of_row == fold]) for fold in range(count)]

    def method(self, count: int) -> str:
        return f"{count}-fold cross-validation by group"

    def holdout(self, fold: Fold) -> str:
        return f"holdout of {fold.n_rows:,} rows in whole groups"

    def resample(self, number: int) -> Dataset:
        n_groups, weights = int(self.group.max()) + 1, self.data.weights.copy()
        drawn = np.random.default_rng([self.seed, number]).integers(n_groups, size=n_groups)
        weights[self.data.rows] *= np.bincount(drawn, minlength=n_groups)[self.group]
        return self.data.reweighted(weights)

    def _dealt(self, count: int, random: np.random.Generator) -> Rows:
        """Return each group's fold. The largest groups go where their classes are scarcest."""
        data, group = self.data, self.group
        classes = data.y[data.rows].astype(np.intp) if data.n_classes else np.zeros_like(group)
        shares = 1 / np.bincount(classes)[classes]  # each row's share of its class
        sizes = np.bincount(group, shares)
        # Sizes are blurred, or groups that all differ in size would fall alike for every seed.
        order = np.argsort(-sizes * random.uniform(0.7, 1, len(sizes)), kind="stable")
        large, small = np.split(order, [max(_GROUPS_PLACED_SINGLY, count)])
        fold_of = np.zeros(len(sizes), dtype=np.intp)

        rarest = np.zeros(len(sizes))
        np.maximum.at(rarest, group, shares)
        fold_of[small[np.argsort(rarest[small], kind="stable")]] = np.arange(len(small)) % count

        rank = np.argsort(order)[group]
        is_large = rank < len(large)
        holds = np.zeros((len(large), classes.max() + 1))
        np.add.at(holds, (rank[is_large], classes[is_large]), shares[is_large])
        loads = np.zeros((count, holds.shape[1]))
        for each, held in zip(large, holds, strict=True):
            fold_of[each] = np.argmin((loads * (held + 1e-3 * held.sum())).sum(axis=1))
            loads[fold_of[each]] += held
        return fold_of


@dataclass(frozen=True)
class Forward:
    """Time is cut into spans, and each is scored by a model of the rows before it.

    The latest span comes first, and the earliest is never scored. With groups, a group is scored
    in the span where it starts. If most groups start together, each fold of groups has its later
    rows scored by a model of the other groups' earlier rows.
    """

    data: Dataset
    seed: int

    def folds(self, count: int, repeat: int = 0) -> list[Fold]:
        if repeat:
            return []
        data = self.data
        assert data.times is not None
        times = data.times[data.rows]
        if data.groups is None:
            return self._spans(times, times, count)
        grouped = Grouped(data, self.seed)
        starts = np.full(grouped.group.max() + 1, np.inf)
        np.minimum.at(starts, grouped.group, times)
        spans = self._spans(starts[grouped.group], times, count)
        # Groups that start within moments of each other leave next to no earlier rows.
        if spans and 3 * min(len(spans[0].training.rows), sum(len(f.test) for f in spans)) > len(
            times
        ):
            return spans
        later = data.rows[times >= min(span_starts(times, 1, self._counts), default=np.inf)]
        crossed = (
            Fold(data, np.intersect1d(fold.test, later), np.union1d(fold.test, later))
            for fold in grouped.folds(count)
        )
        return [fold for fold in crossed if len(fold.test) and len(fold.training.rows)] or spans

    def method(self, count: int) -> str:
        by = "time" if self.data.groups is None else "time and group"
        return f"{count}-fold validation by {by}"

    def holdout(self, fold: Fold) -> str:
        return f"holdout of {fold.n_rows:,} later rows"

    def resample(self, number: int) -> Dataset:
        return _at_random(self.data, self.seed).resample(number)

    @property
    def _counts(self) -> Floats:
        return self.data.design.entry_rows[self.data.rows]

    def _spans(self, placed_at: Floats, times: Floats, count: int) -> list[Fold]:
        rows, edges = self.data.rows, [*span_starts(placed_at, count, self._counts), np.inf]
        return [
            Fold(self.data, rows[(placed_at >= start) & (placed_at < end)], rows[times >= start])
            for start, end in pairwise(edges)
        ][::-1]


def splitter_for(data: Dataset, seed: int) -> FoldSplitter:
    """Return the splitter that suits the dataset. Every fold and resample comes through here."""
    return _at_random(data, seed) if data.times is None else Forward(data, seed)


def inner_splitter(data: Dataset, seed: int) -> FoldSplitter:
    """Return a splitter for a learner's own choices, which has folds even for a single group."""
    splitter = splitter_for(data, seed)
    if data.design.is_independent or splitter.folds(2):
        return splitter
    return _at_random(replace(data, groups=None), seed)


def _at_random(data: Dataset, seed: int) -> FoldSplitter:
    if data.groups is not None:
        return Grouped(data, seed)
    return Stratified(data, seed) if data.counts is None else Counted(data, seed)


def _random(seed: int, repeat: int) -> np.random.Generator:
    return np.random.default_rng([seed, 0, repeat] if repeat else seed)


def span_starts(times: Floats, count: int, counts: Floats | None = None) -> list[float]:
    """Return up to `count` times that part the rows most evenly. None is the earliest time."""
    distinct, index = np.unique(times, return_inverse=True)
    rows = np.bincount(index, counts)
    if len(distinct) <= count + 1:
        return [*distinct[1:].tolist()]
    before = np.cumsum(rows)[:-1]
    wanted = rows.sum() * np.arange(1, count + 1) / (count + 1)
    nearest = np.searchsorted((before[:-1] + before[1:]) / 2, wanted)
    return [*distinct[1:][np.unique(nearest)].tolist()]
