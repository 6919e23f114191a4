"""The training rows in at most 256 bins a column, cut at round values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import cached_property
from math import floor, log10

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from plainfit.arrays import Floats
from plainfit.learn.additive.solver import typical_step
from plainfit.learn.tree.cuts import short_cuts
from plainfit.models.scorecard import Characteristic
from plainfit.table.codes import code_indices
from plainfit.table.columns import CategoryColumn, Column, NumberColumn, as_numbers
from plainfit.table.dataset import Dataset
from plainfit.table.schema import ColumnSpec

BINS = 256
_MOST_CODES = 40
"""Of one column. Any more go with its blanks."""
_MANY_LEVELS, _RARE = 32, 10
"""In a column of more levels than the first, those with fewer rows than the second share a bin."""
_TIERS = (6, 24, 180)
"""Cuts are looked for among this many quantiles. The fewer, the rounder the cuts can be."""
_MANY_CLASSES, _COARSE_TIERS = 8, (6, 24, 48)
"""Each class has its own sum to screen, so with so many the cuts are fewer."""


@dataclass(frozen=True, eq=False)
class LevelBins:
    """The bins of a category: blanks, a bin for each level, and one for any rare levels."""

    name: str
    levels: tuple[tuple[str, ...], ...]
    """Those of each bin from 1."""

    def levels_in(self, bins: Iterable[int]) -> tuple[str, ...]:
        return tuple(
            level
            for index in bins
            if 0 < index <= len(self.levels)
            for level in self.levels[index - 1]
        )


@dataclass(frozen=True, eq=False)
class RangeBins:
    """The bins of a number: blanks, then a bin for each special code, then ranges in order."""

    name: str
    codes: tuple[int, ...]
    """The indices, in the column's list, of the special codes that have rows."""
    cuts: Floats
    tiers: Floats
    """For each cut, how many cuts are at least as round."""
    centres: Floats
    """The mean value in each range."""
    weights: Floats
    fill: float
    """What a blank counts as: the median."""
    low: float
    high: float
    """A slope is held within these, so that no far outlier steers it."""
    order: tuple[str, ...] = ()
    """The levels of an ordered category, whose indices are its values."""

    @property
    def first(self) -> int:
        """The bin of the lowest range."""
        return 1 + len(self.codes)

    @property
    def end(self) -> int:
        return self.first + len(self.centres)

    @cached_property
    def typical(self) -> int:
        """The bin of `fill`."""
        return self.first + int(np.searchsorted(self.cuts, self.fill))

    @cached_property
    def unit(self) -> float:
        """A typical distance between values."""
        span = self.high - self.low
        return span * float(typical_step((self.centres - self.fill) / span, self.weights)) or 1.0

    @property
    def bends(self) -> bool:
        """Whether it can have slopes and hinges, apart from steps."""
        return not self.order and len(self.cuts) > 1 and 1e-100 < self.high - self.low < 1e100


class Bins:
    """The rows that count in bins, and the bins' description as arrays for the kernels."""

    def __init__(self, data: Dataset, given: Sequence[Characteristic] = ()) -> None:
        """A column that is given has its ranges as levels."""
        rows, by_name = data.rows, {each.column: each for each in given}
        weights, counts = data.weights[rows], data.design.entry_rows[rows]
        tiers = _TIERS if data.n_classes < _MANY_CLASSES else _COARSE_TIERS
        self.by_column = np.empty((len(data.features.names), len(rows)), dtype=np.uint8)
        self.columns: list[LevelBins | RangeBins] = []
        for number, column in enumerate(data.features):
            if each := by_name.get(column.name):
                indices = each.apply(data.features).astype(np.int32)
                column = CategoryColumn(column.name, indices, tuple(map(repr, each.ranges)))
            spec = data.schema[column.name]
            spec = structs.replace(spec, ordered=False) if each else spec
            binned, self.by_column[number] = _binned(
                column.take(rows), weights, counts, spec, tiers
            )
            self.columns.append(binned)
        self.given = [index for index, each in enumerate(self.columns) if each.name in by_name]

        self.layout = np.zeros((len(self.columns), 4), dtype=np.intp)
        """Per column: the first range's bin (0 for a category), the end, `typical`, `bends`."""
        self.centres, self.knots, self.fineness = np.zeros((3, len(self.columns), BINS))
        """By bin, in units from the fill: its mean, and the cut above it. The log of its tier."""
        self.units = np.ones((len(self.columns), 2, BINS))
        """The typical step of a hinge above, and of one below, the cut above each bin."""
        for index, binned in enumerate(self.columns):
            if isinstance(binned, LevelBins):
                self.layout[index, 1] = 1 + len(binned.levels)
            else:
                self._describe(index, binned)

    def _describe(self, index: int, ranges: RangeBins) -> None:
        self.layout[index] = ranges.first, ranges.end, ranges.typical, ranges.bends
        cuts = slice(ranges.first, ranges.end - 1)
        self.fineness[index, cuts] = np.log(ranges.tiers)
        if ranges.bends:
            x = (ranges.centres - ranges.fill) / ranges.unit
            knots = (ranges.cuts - ranges.fill) / ranges.unit
            self.centres[index, ranges.first : ranges.end], self.knots[index, cuts] = x, knots
            beyond = x - knots[:, None]
            hinges = np.array([np.maximum(beyond, 0), np.minimum(beyond, 0)])
            self.units[index, :, cuts] = typical_step(hinges, ranges.weights)


def _binned(
    column: Column, weights: Floats, counts: Floats, spec: ColumnSpec, tiers: Sequence[int]
) -> tuple[LevelBins | RangeBins, NDArray[np.integer]]:
    if not isinstance(column, CategoryColumn):
        return _by_range(column, weights, spec, tiers)
    if not spec.ordered:
        return _by_level(column, counts)
    ranks = NumberColumn(column.name, as_numbers(column))
    ranges, bins = _by_range(ranks, weights, spec, tiers)
    return replace(ranges, order=column.levels), bins


def _by_level(column: CategoryColumn, counts: Floats) -> tuple[LevelBins, NDArray[np.integer]]:
    rows = np.bincount(column.codes + 1, counts, len(column.levels) + 1)[1:]
    commonest = np.argsort(-rows, kind="stable")[: BINS - 2]
    least = _RARE if np.count_nonzero(rows) > _MANY_LEVELS else 1
    kept = np.sort(commonest[rows[commonest] >= least])
    bin_of_code = np.full(len(rows) + 1, len(kept) + 1)
    bin_of_code[kept], bin_of_code[-1] = np.arange(1, len(kept) + 1), 0
    rare = np.setdiff1d(np.flatnonzero(rows), kept)
    groups = [*kept[:, None], *[rare] * bool(len(rare))]
    levels = tuple(tuple(column.levels[code] for code in codes) for codes in groups)
    return LevelBins(column.name, levels), bin_of_code[column.codes]


def _by_range(
    column: NumberColumn, weights: Floats, spec: ColumnSpec, counts: Sequence[int]
) -> tuple[RangeBins, NDArray[np.integer]]:
    values, is_amount = column.values, ~column.blank
    indices = code_indices(values)
    codes = np.unique(indices[indices >= 0])[:_MOST_CODES].tolist()
    bins = np.zeros(len(values), dtype=np.uint8)
    for own, index in enumerate(codes, 1):
        bins[indices == index] = own
    distinct, ranks = np.unique(values[is_amount], return_inverse=True)
    amounts = np.bincount(ranks, weights[is_amount]).astype(np.float64)
    if not len(distinct):
        distinct, amounts = np.zeros(1), np.ones(1)

    cuts, tiers = _round_cuts(distinct, amounts, spec, counts)
    low, high = short_limits(*_limits(distinct, cuts), spec)
    ranges = np.searchsorted(cuts, distinct)
    totals = np.bincount(ranges, amounts).astype(np.float64)
    centres = np.bincount(ranges, amounts / totals[ranges] * distinct.clip(low, high))
    bins[is_amount] = (ranges + 1 + len(codes))[ranks]
    fill = _round_median(distinct, amounts, spec)
    return RangeBins(
        column.name, tuple(codes), cuts, tiers, centres.astype(np.float64), totals, fill, low, high
    ), bins


def _round_cuts(
    distinct: Floats, weights: Floats, spec: ColumnSpec, counts: Sequence[int]
) -> tuple[Floats, Floats]:
    """Return the shortest decimal near each quantile, and the size of its tier."""
    last = len(distinct) - 1
    # By weight and by distinct values alike, so that a long thin tail gets its cuts too.
    shares = np.cumsum(weights / weights.sum() + 1 / len(weights)) / 2
    lows, highs, tiers = [], [], []
    for count in counts:
        edges = np.searchsorted(shares, (np.arange(count + 1) + 0.5) / (count + 1) - 1e-9)
        edges = np.arange(last + 1) if last <= count else np.unique(np.minimum(edges, last))
        if edges[-1] < last and weights[edges[-1]] * count > weights.sum():
            edges = np.append(edges, edges[-1] + 1)  # a common value is worth a cut above it
        lows.append(edges[:-1])
        highs.append(edges[1:])
        tiers.append(np.full(len(edges) - 1, min(count, last), dtype=np.float64))
    cuts = _roundest(distinct[np.concatenate(lows)], distinct[np.concatenate(highs)], spec)
    _, firsts = np.unique(np.searchsorted(distinct, cuts, side="right"), return_index=True)
    return cuts[firsts], np.concatenate(tiers)[firsts]


def _limits(distinct: Floats, cuts: Floats) -> tuple[float, float]:
    """Return the range seen, less any end that lies far beyond the outermost cut."""
    low, high = float(distinct[0]), float(distinct[-1])
    if len(cuts) > _TIERS[1]:
        lowest, highest = float(cuts[0]), float(cuts[-1])
        reach = highest / 2 - lowest / 2
        low = lowest if lowest - low > reach else low
        high = highest if high - highest > reach else high
    return low, high


def short_limits(low: float, high: float, spec: ColumnSpec) -> tuple[float, float]:
    """Return a number's limits rounded outward, to about six digits of the distance between."""
    if spec.kind == "date" or not 1e-100 < high - low < 1e100:
        return low, high
    step = Decimal(1).scaleb(floor(log10(high - low)) - 5)
    wide = Context(prec=400)
    return (
        float(Decimal(repr(low)).quantize(step, ROUND_FLOOR, wide)),
        float(Decimal(repr(high)).quantize(step, ROUND_CEILING, wide)),
    )


def _round_median(distinct: Floats, weights: Floats, spec: ColumnSpec) -> float:
    """Return the median, or a rounder number within a fiftieth of the rows of it."""
    shares = np.cumsum(weights) / weights.sum()
    low, high = distinct[np.searchsorted(shares, [0.48, 0.52])][:, None]
    return float(_roundest(low, high, spec)[0] if low < high else low[0])


def _roundest(low: Floats, high: Floats, spec: ColumnSpec) -> Floats:
    """Return a round value from each low up to its high. A date ends a year or month if it can."""
    cuts = short_cuts(low, high, spec.kind == "date")
    if spec.kind == "date" and not spec.clock:
        for unit in ("datetime64[M]", "datetime64[Y]"):
            days = np.floor(high).astype(np.int64).astype("datetime64[D]")
            ends = days.astype(unit).astype("datetime64[D]").astype(np.int64) - 1
            cuts = np.where(ends >= low, ends, cuts)
    return cuts
