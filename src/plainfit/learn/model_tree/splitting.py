"""The split of a node whose two sides are best fitted by an equation each."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats, Mask, Rows
from plainfit.learn.model_tree._instability import instabilities
from plainfit.learn.model_tree.leaves import NodeRows
from plainfit.learn.tree.cuts import placed_cuts
from plainfit.models.conditions import Among, Blank, Condition, Interval
from plainfit.models.tree import runs
from plainfit.table.columns import CategoryColumn, Column, NumberColumn
from plainfit.table.dataset import Dataset

CUTS_AT_ONCE = 24
FEWEST_ROWS = 10
SELECTION_PENALTY = 2.0
REFINED = 2
"""How many of the leading columns have their best cut found exactly."""


@dataclass(frozen=True)
class EquationSplit:
    """A column's best split: the rows order[:end] go left."""

    column: Column
    order: Rows
    ends: Rows
    """Every position at which the order may be cut."""
    index: int
    """That of the best in `ends`."""
    stride: int
    """How far apart the indices were that it beat."""
    saving: float
    """The penalized squared error that it removes, less `selection_penalty`."""
    selection_penalty: float

    @property
    def goes_left(self) -> Mask:
        left = np.zeros(len(self.order), dtype=np.bool_)
        left[self.order[: self.ends[self.index]]] = True
        return left


@dataclass(frozen=True)
class EquationSplitFinder:
    sample: NodeRows
    min_leaf: float | None

    def ranked(self, columns: list[Column]) -> list[EquationSplit]:
        """Return each column's best split, best first."""
        candidates = []
        for column in columns:
            if isinstance(column, CategoryColumn):
                own = list(self._of_category(column))
            else:
                own = list(self._of_number(column))
            candidates += self._best_first(own)[:1]
        leaders = [candidate.column for candidate in self._best_first(candidates)[:REFINED]]
        return self._best_first(
            [self._refined(o) if o.column in leaders else o for o in candidates]
        )

    def _best_first(self, candidates: list[EquationSplit]) -> list[EquationSplit]:
        return sorted(
            candidates, key=lambda candidate: -round(candidate.saving / self.sample.cost, 9)
        )

    def _of_number(self, column: NumberColumn) -> Iterator[EquationSplit]:
        order = np.argsort(column.values)
        keys = column.values[order]
        known = int(np.searchsorted(keys, np.nan))
        ends = np.flatnonzero(keys[1:] > keys[:-1]) + 1
        choices = log(len(ends) + 1)
        yield from self._scanned(column, order, np.append(ends, known), choices)
        if blanks := len(order) - known:
            yield from self._scanned(column, np.roll(order, blanks), ends + blanks, choices)

    def _of_category(self, column: CategoryColumn) -> Iterator[EquationSplit]:
        # NumPy's stable sort is a radix sort only for short integers.
        codes = column.codes.astype(np.min_scalar_type(-len(column.levels) - 1))
        by_level = np.argsort(codes, kind="stable")
        starts = np.flatnonzero(np.diff(column.codes[by_level], prepend=-2))
        if len(starts) < 2:
            return
        counts = np.diff(starts, append=len(by_level))
        for ranking in self._rankings(by_level, starts):
            order = by_level[runs(starts[ranking], counts[ranking])]
            ends = np.cumsum(counts[ranking])
            yield from self._scanned(column, order, ends, (len(counts) - 1) * log(2))

    def _rankings(self, by_level: Rows, starts: Rows) -> list[Rows]:
        """Return two orders of the levels: by their mean, and by the gradient of their error."""
        if len(starts) == 2:
            return [np.arange(2)]
        sums = np.add.reduceat(self._moments.take(by_level, axis=0), starts)
        roots = np.sqrt(sums[:, 0])
        gradients = np.linalg.svd(sums[:, 2:] / roots[:, None], full_matrices=False)[0][:, 0]
        one, other = (
            np.argsort(s, kind="stable") for s in (sums[:, 1] / sums[:, 0], gradients / roots)
        )
        is_same = (one == other).all() or (one == other[::-1]).all()
        return [one] if is_same else [one, other]

    @cached_property
    def _moments(self) -> Floats:
        """For each row its weight, its weighted target, and its residual times each used term."""
        sample, used = self.sample, np.append(0, self.sample.columns)
        gradients = sample.design[:, used] / np.sqrt(sample.gram[used, used])
        gradients *= sample.residuals[:, None]
        return np.hstack([sample.design[:, [0, -1]] * sample.design[:, :1], gradients])

    @cached_property
    def _sizes(self) -> Floats | None:
        """What each row counts toward the least size of a leaf. None if that is 1 for all."""
        sizes = self.sample.sampling.entry_rows if self.min_leaf is None else self.sample.weights
        return None if (sizes == 1).all() else sizes

    def _scanned(
        self, column: Column, order: Rows, ends: Rows, choices: float
    ) -> Iterator[EquationSplit]:
        sample = self.sample
        ends, least = ends[(ends > 0) & (ends < len(order))], self.min_leaf
        left: Floats | Rows
        if self._sizes is None:
            left, whole = ends, len(order)
        else:
            running = np.cumsum(self._sizes[order])
            left, whole = running[ends - 1], running[-1]
        least = FEWEST_ROWS if least is None else least
        ends = ends[np.minimum(left, whole - left) >= least * (1 - 1e-9)]
        if len(ends):
            selection_penalty = SELECTION_PENALTY * sample.variance * choices
            yield self._best_within(column, order, ends, range(len(ends)), selection_penalty)

    def _refined(self, candidate: EquationSplit) -> EquationSplit:
        """Look ever closer round the best cut, until its neighbours have been tried."""
        while candidate.stride > 1:
            low, high = candidate.index - candidate.stride + 1, candidate.index + candidate.stride
            near = range(max(low, 0), min(high, len(candidate.ends)))
            candidate = self._best_within(
                candidate.column, candidate.order, candidate.ends, near, candidate.selection_penalty
            )
        return candidate

    def _best_within(
        self, column: Column, order: Rows, ends: Rows, indices: range, selection_penalty: float
    ) -> EquationSplit:
        sample, stride = self.sample, -(-len(indices) // CUTS_AT_ONCE)
        tried = np.array(sorted({*indices[stride // 2 :: stride], indices[-1]}))
        costs = sample.stepwise.cut_costs(sample.design, order, ends[tried])
        best = int(np.argmax(costs <= costs.min() + 1e-12 * sample.cost))
        saving = max(sample.cost - float(costs[best]) - selection_penalty, -sample.cost)
        return EquationSplit(
            column, order, ends, int(tried[best]), stride, saving, selection_penalty
        )


def conditions_of(
    candidate: EquationSplit, weights: Floats, midpoint: bool
) -> tuple[Condition, Condition]:
    """The two sides. Where the node has no blanks, they take the heavier."""
    column, left = candidate.column, candidate.goes_left
    name, blank = column.name, column.blank
    blank_left = bool(
        left[blank][0] if blank.any() else weights[left].sum() >= weights[~left].sum()
    )
    if (blank == left).all() or (blank != left).all():
        return Blank(name, negated=True), Blank(name)
    if isinstance(column, CategoryColumn):
        first, second = (np.unique(column.codes[side & ~blank]) for side in (left, ~left))
        sides = [
            Among(name, tuple(column.levels[code] for code in codes), takes_blank)
            for codes, takes_blank in ((first, blank_left), (second, not blank_left))
        ]
        return (sides[0], sides[1]) if first[0] < second[0] else (sides[1], sides[0])
    end = candidate.ends[candidate.index]
    low, high = column.values[candidate.order[end - 1 : end + 1], None]
    cut = float(placed_cuts(low, high, column.kind == "date", midpoint)[0])
    return Interval(name, None, cut, blank_left), Interval(name, cut, None, not blank_left)


SHORTLIST = 6
COEFFICIENT_PENALTY = 3.0
"""Of a coefficient in the test, in variances of the residuals."""
_LAST_BIN = 255


class InstabilityScreen:
    def __init__(self, data: Dataset) -> None:
        self._columns = list(data.features)
        self._bins = np.array([_bins(column, data.rows) for column in self._columns])
        self._is_ordered = np.array([isinstance(c, NumberColumn) for c in self._columns], np.uint8)

    def shortlist(self, sample: NodeRows, rows: Rows, also: Container[str]) -> list[Column]:
        """Return the columns along which the node's equation holds least, and those in `also`."""
        if len(self._columns) <= SHORTLIST:
            return self._columns
        penalty = COEFFICIENT_PENALTY * sample.variance
        found = instabilities(_scores(sample), rows, self._bins, self._is_ordered, penalty)
        best = np.argsort(-(found / sample.cost).round(9), kind="stable")[:SHORTLIST].tolist()
        return [c for index, c in enumerate(self._columns) if index in best or c.name in also]


def _scores(sample: NodeRows) -> Floats:
    """Return each row's share of the weight, then its residual times each term at unit length.

    The terms are made uncorrelated with those of the equation, so that little counts twice.
    """
    used, gram = np.append(0, sample.columns), sample.gram[:-1, :-1]
    lengths = np.sqrt(np.diag(gram))
    lower = np.linalg.cholesky(gram[np.ix_(used, used)] / np.outer(lengths[used], lengths[used]))
    whitening = np.linalg.inv(lower).T / lengths[used, None]
    overlaps = whitening.T @ gram[used]
    left = lengths**2 - np.square(overlaps).sum(axis=0)
    others = np.flatnonzero(left > 1e-6 * lengths**2)
    basis = np.zeros((len(gram) + 1, 1 + len(used) + len(others)))
    basis[others, np.arange(1 + len(used), basis.shape[1])] = 1
    basis[used, 1:] = np.hstack([whitening, -whitening @ overlaps[:, others]])
    basis[:, 1 + len(used) :] /= np.sqrt(left[others])
    scores: Floats = sample.design @ basis
    scores *= sample.residuals[:, None]
    scores[:, 0] = sample.weights / sample.weight
    return scores


def _bins(column: Column, rows: Rows) -> NDArray[np.uint8]:
    """Return a number's quantile, with blanks last; or a level's index among the commonest."""
    is_number = isinstance(column, NumberColumn)
    codes = (column.ranked[1] if isinstance(column, NumberColumn) else column.codes) + 1
    counts = np.bincount(codes[rows], minlength=codes.max() + 1)
    if is_number:
        indices = (np.cumsum(counts) - counts - counts[0]) * (_LAST_BIN - 1) // len(rows)
        indices[0] = _LAST_BIN
    else:
        indices = np.argsort(np.argsort(-counts, kind="stable")).clip(max=_LAST_BIN)
    return np.asarray(indices.astype(np.uint8)[codes])
