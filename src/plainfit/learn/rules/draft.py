"""The state of a rule search: binned rows, the losses and penalties, and the list so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import exp, log
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Codes, Floats, Mask, Rows
from plainfit.learn.rules._loss import ListLoss, ends_without
from plainfit.learn.tree.c45.nodes import scaled_costs
from plainfit.table.columns import BLANK, CategoryColumn, Column
from plainfit.table.dataset import Dataset

_MOST_BINS = 256


class Test(NamedTuple):
    """A condition in terms of bins."""

    column: int
    allowed: bytes
    """1 for each of the column's bins that passes."""
    size: int
    """How many conditions it counts as: 2 for a range with both ends."""
    penalty: float

    @property
    def passes(self) -> Mask:
        return np.frombuffer(self.allowed, dtype=np.bool_)


Tests: TypeAlias = tuple[Test, ...]


class RuleBins:
    """Bin 0 of each column is its blanks. The others are levels, or runs of values in order.

    Only the rows that count are held. In the arrays, a column's bins are numbered from its start.
    """

    def __init__(self, data: Dataset, tops: Sequence[Rows] = ()) -> None:
        self.data = data
        self.columns = list(data.features)
        self.is_category = np.array([c.kind == "category" for c in self.columns], dtype=np.bool_)
        self.tops = tops or [_coarse_tops(column, data) for column in self.columns]
        """Per column, the highest code or rank in each bin."""
        self.starts = np.cumsum([0, *map(len, self.tops)], dtype=np.intp)
        self.by_column = np.empty((len(self.columns), len(data.rows)), dtype=np.int32)
        for index, (column, own) in enumerate(zip(self.columns, self.tops, strict=True)):
            bin_of_code = np.repeat(np.arange(len(own)), np.diff(own, prepend=BLANK - 1))
            self.by_column[index] = bin_of_code[_codes(column, data) - BLANK] + self.starts[index]
        self.by_row = np.ascontiguousarray(self.by_column.T)

    def of_column(self, column: int) -> Codes:
        """Each row's bin, from 0."""
        bins: Codes = self.by_column[column] - int(self.starts[column])
        return bins

    def sharpened(self, rules: Sequence[Tests]) -> tuple["RuleBins", tuple[Tests, ...]]:
        """Bins with one for every value near the rules' cuts, and the same rules in those bins."""
        near = [np.zeros(len(own), dtype=np.bool_) for own in self.tops]
        for test in (test for tests in rules for test in tests):
            before_cut = np.flatnonzero(np.diff(test.passes[1:])) + 1
            near[test.column][before_cut] = near[test.column][before_cut + 1] = True
        tops = [
            np.union1d(own, _codes(column, self.data)[near[index][self.of_column(index)]])
            for index, (column, own) in enumerate(zip(self.columns, self.tops, strict=True))
        ]
        parents = [np.searchsorted(old, new) for old, new in zip(self.tops, tops, strict=True)]
        return RuleBins(self.data, tops), tuple(
            tuple(t._replace(allowed=t.passes[parents[t.column]].tobytes()) for t in tests)
            for tests in rules
        )


def _codes(column: Column, data: Dataset) -> Codes:
    return (column.codes if isinstance(column, CategoryColumn) else column.ranked[1])[data.rows]


def _coarse_tops(column: Column, data: Dataset) -> Rows:
    weights = np.bincount(_codes(column, data) - BLANK, data.weights[data.rows])[1:]
    tops = np.flatnonzero(weights)
    if column.kind != "category" and len(tops) > _MOST_BINS:
        # By weight and by distinct values alike, so that a long thin tail gets its bins too.
        share = np.cumsum(weights[tops] / weights.sum() + 1 / len(tops)) / 2
        run = np.ceil(share * _MOST_BINS - 1e-6)
        tops = tops[np.diff(run, append=np.inf) > 0]
    return np.append(BLANK, tops)


STRICT, UNPRUNED = 1.3, 0.02
"""Strictness multiplies the penalties. With two classes, 1.2 to 1.5 do about as well."""
FOR_RANKING, FOR_SIGNAL = 0.9, 1.05
"""These are lower: where wrong answers cost nothing, a rule saves less by chance."""
_LENIENT, _PER_UNEXPLAINED = 0.5, 2.5
_PRIOR_ROWS = 2.0
_MOST_LOSS_PER_CLASS = 20_000
"""A table with more to explain is scaled down to this, so that tiny gains add no rule."""
_RULE, _BLANK, _CUT, _LEVEL = 1.5, 1.0, 0.6, 1.0


@dataclass(frozen=True)
class Penalties:
    """The best of n useless choices saves about log n by chance, so a choice among n costs that."""

    rule: float
    column: float
    detail: Floats
    """Per column, of one cut or of one level that is named."""
    blank: float


def penalties_of(bins: RuleBins, strictness: float) -> Penalties:
    values = np.maximum(np.diff(bins.starts) - 1, 2)
    # Neighbouring cuts take nearly the same rows, so they are not so many separate chances.
    of_cut = np.maximum(_CUT * np.log(2 * values - 2), log(2))
    detail = np.where(bins.is_category, _LEVEL * np.log(values), of_cut)
    column = log(max(len(values), 1))
    return Penalties(
        strictness * _RULE, strictness * column, strictness * detail, strictness * _BLANK
    )


def perplexity(data: Dataset) -> float:
    """Return the effective number of classes, to which a rare one adds little."""
    return round(exp(_total_entropy(data) / data.weights.sum()), 6)


def least_strictness(data: Dataset) -> float:
    """Return the strictness that suits these classes if there is no noise.

    Among many classes the default is mostly wrong, so even a doubtful rule does better.
    """
    return min(max(STRICT * 2 / perplexity(data), _LENIENT), STRICT)


def strictness_for(unexplained: float, lowest: float) -> float:
    """Return the strictness for a table of whose loss a strict list leaves this share."""
    return min(max(_PER_UNEXPLAINED * unexplained, lowest), STRICT)


def unit_of_evidence(data: Dataset) -> float:
    """Return the weight that the search counts as one row."""
    others = max(int(np.count_nonzero(data.class_weights())) - 1, 1)
    return max(data.design.row_weight, _total_entropy(data) / _MOST_LOSS_PER_CLASS / others)


def _total_entropy(data: Dataset) -> float:
    """Return the entropy of the classes in nats, times the rows' weight."""
    counts = data.class_weights()
    counts = counts[counts > 0]
    return float(counts @ np.log(counts.sum() / counts))


def list_loss_of(data: Dataset, rows: Rows, unit: float, min_leaf: float, ranks: bool) -> ListLoss:
    """Return the loss on these rows, in units of one row. If it `ranks`, answers are free."""
    counts = data.class_weights() / unit
    costs = scaled_costs(data.costs, counts)
    prior = np.where(counts > 0, counts + 1, 1e-9)
    return ListLoss(
        data.y[rows].astype(np.int32),
        data.weights[rows] / unit,
        _PRIOR_ROWS * prior / prior.sum(),
        (not ranks) * (1 - np.eye(data.n_classes) if costs is None else costs),
        min_leaf / unit,
    )


NOISE = 1e-6
"""Costs that differ by less than this are tied, so rounding never decides."""


@dataclass(frozen=True, eq=False)
class RuleCandidate:
    """A rule, and what it would do at its best position in a draft."""

    tests: Tests
    rows: Codes
    """All that pass its tests, whether or not they reach it."""
    position: int
    counts: Floats
    saving: float
    penalty: float

    @property
    def net_gain(self) -> float:
        return self.saving - self.penalty

    def rank(self) -> int:
        """Sorts the highest net gain first."""
        return -round(self.net_gain / NOISE)


@dataclass(frozen=True, eq=False)
class DraftList:
    list_loss: ListLoss
    rules: tuple[Tests, ...]
    penalties: tuple[float, ...]
    covers: NDArray[np.uint8]
    """For each rule, a bit per row."""
    ends: Codes
    """The position of the rule that takes each row. The default's is the last."""

    @classmethod
    def empty(cls, list_loss: ListLoss, n_rows: int) -> "DraftList":
        covers = np.empty((0, -(-n_rows // 8)), dtype=np.uint8)
        return cls(list_loss, (), (), covers, np.zeros(n_rows, dtype=np.int32))

    def __len__(self) -> int:
        return len(self.rules)

    @cached_property
    def counts(self) -> Floats:
        return self.list_loss.counts(self.ends, len(self) + 1)

    @cached_property
    def row_losses(self) -> Floats:
        return self.list_loss.row_losses(self.counts)

    @cached_property
    def loss(self) -> float:
        return self.list_loss.loss(self.counts)

    @cached_property
    def cost(self) -> float:
        """What the search makes least."""
        return self.loss + sum(self.penalties)

    def beats(self, other: "DraftList") -> bool:
        return self.cost < other.cost - NOISE

    def without(self, position: int) -> "DraftList":
        rules = self.rules[:position] + self.rules[position + 1 :]
        penalties = self.penalties[:position] + self.penalties[position + 1 :]
        covers = np.concatenate([self.covers[:position], self.covers[position + 1 :]])
        return DraftList(
            self.list_loss, rules, penalties, covers, ends_without(self.ends, covers, position)
        )

    def accepting(self, candidate: RuleCandidate) -> "DraftList":
        """With the rule in its position, and without any rule whose rows it takes over."""
        position = candidate.position
        rules = (*self.rules[:position], candidate.tests, *self.rules[position:])
        penalties = (*self.penalties[:position], candidate.penalty, *self.penalties[position:])
        passes = np.zeros(len(self.ends), dtype=np.bool_)
        passes[candidate.rows] = True
        covers = np.vstack([self.covers[:position], np.packbits(passes), self.covers[position:]])
        ends = self.ends + (self.ends >= position)
        ends[candidate.rows] = np.minimum(ends[candidate.rows], position)
        draft = DraftList(self.list_loss, rules, penalties, covers, ends)
        for idle in np.flatnonzero(~draft.counts[:-1].any(axis=1))[::-1].tolist():
            draft = draft.without(idle)
        return draft
