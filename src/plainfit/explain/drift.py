"""How far new rows lie from the training rows: the population stability index (PSI)."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from math import ceil, sqrt
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from plainfit.arrays import Floats, Rows, totals
from plainfit.models.conditions import Among
from plainfit.models.fitted import Fitted
from plainfit.models.predictors import Region
from plainfit.models.records import Histogram, Profile, score_column
from plainfit.table.columns import CategoryColumn, Column, NumberColumn, Table
from plainfit.table.design import SamplingDesign

SHIFT, LARGE_SHIFT = 0.1, 0.25
"""The customary limits of the index."""
ANSWER_RATIO = 1.15
"""An answer has moved if its share has grown or shrunk by this factor, beyond chance."""
_ANSWER_ALPHA = 0.005
_DRAWS = 2_000
_MOST_LEVELS = 20
_MOST_SPLITS = 6
"""How many of the model's conditions on a category divide its rarer levels."""


def psi(expected: NDArray[Any], actual: NDArray[Any]) -> Floats:
    """Return Σ (a − e) ln(a / e) over the shares of two sets of counts, along their last axis."""
    return np.asarray(psi_terms(expected, actual).sum(axis=-1))


def psi_terms(expected: NDArray[Any], actual: NDArray[Any]) -> Floats:
    """Return each bin's part of the index.

    A bin counts as at least half a row, or as the other side's share if that is less.
    """
    m, n = expected.sum(axis=-1, keepdims=True), actual.sum(axis=-1, keepdims=True)
    e = np.maximum(expected / m, np.minimum(0.5 / m, actual / n))
    a = np.maximum(actual / n, np.minimum(0.5 / n, expected / m))
    terms: Floats = (a - e) * np.log(np.divide(a, e, out=np.ones_like(a), where=e > 0))
    return terms


@dataclass(frozen=True, eq=False)
class Shift:
    """One column, or the model's score, in training and now."""

    histogram: Histogram
    bins: tuple[tuple[int, ...], ...]
    """The histogram's bins that each joins: one, but for a category's rarer levels.

    A number's column has two more at the end, for values below and above training's range.
    """
    then: Floats
    now: Floats
    """In effective rows, which are fewer than the rows under weights or groups."""

    @property
    def name(self) -> str:
        return self.histogram.name

    @property
    def shares(self) -> Floats:
        """Of each bin: a row for then, and a row for now."""
        return np.array([self.then / self.then.sum(), self.now / self.now.sum()])

    @cached_property
    def psi(self) -> float:
        return float(psi(self.then, self.now))

    @cached_property
    def p_value(self) -> float:
        """How often pairs of samples of these sizes, from one population, lie as far apart."""
        pooled = self.then + self.now
        draw = np.random.default_rng(0).multinomial
        sizes = (ceil(each.sum() - 1e-6) for each in (self.then, self.now))
        pair = (draw(size, pooled[pooled > 0] / pooled.sum(), _DRAWS) for size in sizes)
        return float(np.mean(psi(*pair) >= self.psi * (1 - 1e-9)))

    def exceeds(self, limit: float) -> bool:
        """Return whether the index is above the limit, and above all that chance gave."""
        return self.psi > limit and not self.p_value

    @property
    def is_unclear(self) -> bool:
        """Whether the rows are too few to show a shift, or to rule out a large one."""
        if self.psi > SHIFT:
            return not self.exceeds(SHIFT)
        # The root of the index is nearly a distance, whose standard error is this.
        error = sqrt(1 / self.then.sum() + 1 / self.now.sum())
        return sqrt(self.psi) + 1.645 * error > sqrt(LARGE_SHIFT)


class AnswerShare(NamedTuple):
    label: int
    then: float
    now: float
    moved: bool = False

    @property
    def differs(self) -> bool:
        """Whether the change is large enough to matter, be it chance or not."""
        return max(self.then, self.now) > ANSWER_RATIO * min(self.then, self.now)


@dataclass(frozen=True, eq=False)
class Shifts:
    rows: int
    score: Shift
    columns: tuple[Shift, ...]
    """The largest index first."""
    answers: tuple[AnswerShare, ...]

    def exceeding(self, limit: float) -> list[Shift]:
        return [each for each in (self.score, *self.columns) if each.exceeds(limit)]


class LeafShare(NamedTuple):
    leaf: int
    region: Region
    then: float
    now: float


def shifts(fitted: Fitted, profile: Profile, table: Table, design: SamplingDesign) -> Shifts:
    """Return how the score, the answers and each used column differ from the profile's."""
    estimates, target = fitted.predictor.estimate(table), fitted.schema.target

    def compared(histogram: Histogram, column: Column, is_input: bool = False) -> Shift:
        then, indices = np.array(histogram.all_counts, float), histogram.bins_of(column)
        if is_input and isinstance(column, NumberColumn):
            then, indices = (
                np.append(then, [0, 0]),
                _with_outside(fitted, column, indices, len(then)),
            )
        now = totals(indices, design.weights, len(then))
        bins: list[tuple[int, ...]] = [(index,) for index in range(len(then))]
        if is_input and isinstance(column, CategoryColumn) and len(then) > _MOST_LEVELS + 3:
            bins = _pooled(fitted, column.name, then + now * (design.n_rows / now.sum()))
            joined = np.repeat(np.arange(len(bins)), [*map(len, bins)])[np.argsort(np.hstack(bins))]
            then, now, indices = totals(joined, then, 0), totals(joined, now, 0), joined[indices]
        then *= (histogram.effective_rows or profile.rows) / then.sum()
        now *= design.effective_rows_of_shares(indices) / now.sum()
        return Shift(histogram, tuple(bins), then, now)

    columns = [compared(each, table[each.name], True) for each in profile.columns]
    columns.sort(key=lambda each: -each.psi)
    answers: tuple[AnswerShare, ...] = ()
    if profile.answers:
        costs = structs.replace(fitted, cutoff=profile.cutoff).deciding_costs
        indices = np.arange(len(target.classes), dtype=np.int32)
        codes = fitted.predictor.classify(table, costs, indices, estimates)
        given = CategoryColumn(target.name, codes, target.class_names)
        answers = tuple(_answer_shares(compared(profile.answers, given), fitted.predictor.size))
    score = compared(profile.score, score_column(estimates, fitted.schema, profile.scored))
    return Shifts(design.n_rows, score, tuple(columns), answers)


def _with_outside(fitted: Fitted, column: NumberColumn, indices: Rows, first: int) -> Rows:
    """Return each row's bin, which is `first` below training's range and the next above it."""
    spec = fitted.schema[column.name]
    if spec.low is None or spec.high is None:
        return indices
    return np.select(
        [column.values < spec.low, column.values > spec.high], [first, first + 1], indices
    )


def _pooled(fitted: Fitted, name: str, counts: Floats) -> list[tuple[int, ...]]:
    """Return a bin for each common level, and for each set of rarer ones that the model joins."""
    levels = fitted.schema[name].levels
    own = (c for c in fitted.predictor.conditions(fitted.schema) if c.column == name)
    sides = [set(c.levels) for c in islice(own, _MOST_SPLITS) if isinstance(c, Among)]
    by_count = np.argsort(-counts[: len(levels)], kind="stable").tolist()
    rarer = defaultdict[tuple[bool, ...], list[int]](list)
    for level in by_count[_MOST_LEVELS:]:
        rarer[tuple(levels[level] in side for side in sides)].append(level)
    common = ((level,) for level in sorted(by_count[:_MOST_LEVELS]))
    return [*common, *map(tuple, rarer.values()), (len(levels),), (len(levels) + 1,)]


def _answer_shares(shift: Shift, size: int) -> Iterator[AnswerShare]:
    answers = [AnswerShare(k, *pair) for k, pair in enumerate(shift.shares.T[:-2].tolist())]
    m, n = shift.then.sum(), shift.now.sum()
    # Under weights a fit favours parts that happen to lack heavy rows, by about a row each.
    optimism = size / m if shift.histogram.effective_rows else 0
    for answer in answers:
        fair = answer.then + np.clip(answer.now - answer.then, -optimism, optimism)
        then, now = m * np.array([fair, 1 - fair]), n * np.array([answer.now, 1 - answer.now])
        against_rest = replace(shift, then=then, now=now)
        moved = answer.differs and against_rest.p_value * (len(answers) - 1) < _ANSWER_ALPHA
        yield answer._replace(moved=moved)


def leaf_shares(fitted: Fitted, table: Table, weights: Floats) -> list[LeafShare]:
    """Return each leaf's or rule's share of the training rows and of these. Empty without any."""
    regions = {region.node: region for region in fitted.predictor.regions(fitted.schema)}
    total = sum(region.weight for region in regions.values())
    if len(regions) < 2 or not total:
        return []
    shares = []
    for segment, rows in fitted.plan().members(table):
        if (region := regions.pop(segment.node, None)) is None:
            continue
        now = float(segment.shares(table, rows) @ weights[rows] / weights.sum())
        shares.append(LeafShare(segment.leaf, region, region.weight / total, now))
    return shares
