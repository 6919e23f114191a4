"""The binned training rows, and the candidate terms as functions of those bins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from plainfit.arrays import Floats, Rows
from plainfit.learn.additive import _screening
from plainfit.learn.additive.solver import CELLS_AT_ONCE, typical_step
from plainfit.learn.tree.cuts import short_cuts
from plainfit.models.scorecard import Characteristic
from plainfit.table.codes import code_places
from plainfit.table.columns import CategoryColumn, Column, NumberColumn, as_numbers
from plainfit.table.dataset import Dataset
from plainfit.table.schema import ColumnSpec

BINS = 256
_MOST_CODES = 40
"""Of one column. Any more go with its blanks."""
_TIERS = (6, 24, 180)
"""Cuts are looked for among this many quantiles. The fewer, the rounder the cuts can be."""


@dataclass(frozen=True, eq=False)
class LevelBins:
    """The bins of a category: blanks, then a bin for each level. Any levels left share the last."""

    name: str
    levels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class RangeBins:
    """The bins of a number: blanks, then a bin for each special code, then ranges in order."""

    name: str
    codes: tuple[int, ...]
    """The places, in the column's list, of the special codes that have rows."""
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
    """The levels of an ordered category, whose places are its values."""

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

    def __init__(
        self, data: Dataset, weights: Floats, given: Sequence[Characteristic] = ()
    ) -> None:
        """`weights` are those of `data.rows`. A column that is given has its ranges as levels."""
        rows, by_name = data.rows, {each.column: each for each in given}
        self.by_column = np.empty((len(data.features.names), len(rows)), dtype=np.uint8)
        self.columns: list[LevelBins | RangeBins] = []
        for index, column in enumerate(data.features):
            if each := by_name.get(column.name):
                places = each.apply(data.features).astype(np.int32)
                column = CategoryColumn(column.name, places, tuple(map(repr, each.ranges)))
            spec = data.schema[column.name]
            spec = structs.replace(spec, ordered=False) if each else spec
            binned, self.by_column[index] = _binned(column.take(rows), weights, spec)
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

    @cached_property
    def own_bins(self) -> list[list[int]]:
        """For each column, the bins of its blanks and codes that hold rows."""
        counts = np.maximum(self.layout[:, 0], 1).tolist()
        return [
            [place for place in range(count) if (bins == place).any()]
            for count, bins in zip(counts, self.by_column, strict=True)
        ]

    @cached_property
    def uncut_ranges(self) -> Rows:
        """How many ranges each column has on a scorecard before it is cut."""
        return np.array([1 + len(own) for own in self.own_bins], dtype=np.intp)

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
    column: Column, weights: Floats, spec: ColumnSpec
) -> tuple[LevelBins | RangeBins, NDArray[np.integer]]:
    if not isinstance(column, CategoryColumn):
        return _by_range(column, weights, spec)
    if not spec.ordered:
        return _by_level(column, weights)
    ranks = NumberColumn(column.name, as_numbers(column))
    ranges, bins = _by_range(ranks, weights, spec)
    return replace(ranges, order=column.levels), bins


def _by_level(column: CategoryColumn, weights: Floats) -> tuple[LevelBins, NDArray[np.integer]]:
    amounts = np.bincount(column.codes + 1, weights, len(column.levels) + 1)[1:]
    heaviest = np.argsort(-amounts, kind="stable")[: BINS - 2]
    kept = np.sort(heaviest[amounts[heaviest] > 0])
    bin_of_code = np.full(len(amounts) + 1, BINS - 1)
    bin_of_code[kept], bin_of_code[-1] = np.arange(1, len(kept) + 1), 0
    levels = tuple(column.levels[code] for code in kept)
    return LevelBins(column.name, levels), bin_of_code[column.codes]


def _by_range(
    column: NumberColumn, weights: Floats, spec: ColumnSpec
) -> tuple[RangeBins, NDArray[np.integer]]:
    values, is_amount = column.values, ~column.blank
    places = code_places(values)
    codes = np.unique(places[places >= 0])[:_MOST_CODES].tolist()
    bins = np.zeros(len(values), dtype=np.uint8)
    for own, place in enumerate(codes, 1):
        bins[places == place] = own
    distinct, ranks = np.unique(values[is_amount], return_inverse=True)
    amounts = np.bincount(ranks, weights[is_amount]).astype(np.float64)
    if not len(distinct):
        distinct, amounts = np.zeros(1), np.ones(1)

    cuts, tiers = _round_cuts(distinct, amounts, spec)
    low, high = _limits(distinct, cuts)
    ranges = np.searchsorted(cuts, distinct)
    totals = np.bincount(ranges, amounts).astype(np.float64)
    centres = np.bincount(ranges, amounts / totals[ranges] * distinct.clip(low, high))
    bins[is_amount] = (ranges + 1 + len(codes))[ranks]
    fill = _round_median(distinct, amounts, spec)
    return RangeBins(
        column.name, tuple(codes), cuts, tiers, centres.astype(np.float64), totals, fill, low, high
    ), bins


def _round_cuts(distinct: Floats, weights: Floats, spec: ColumnSpec) -> tuple[Floats, Floats]:
    """Return the shortest decimal near each quantile, and the size of its tier."""
    last = len(distinct) - 1
    # By weight and by distinct values alike, so that a long thin tail gets its cuts too.
    shares = np.cumsum(weights / weights.sum() + 1 / len(weights)) / 2
    lows, highs, tiers = [], [], []
    for count in _TIERS:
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


class Shape(IntEnum):
    STEP = 0
    """1 above a cut, or in a set of levels."""
    SLOPE = 1
    ABOVE = 2
    BELOW = 3
    """Hinges: the distance from a cut on one side of it, and 0 on the other."""
    OWN = 4
    """1 for a blank, or for one special code."""


@dataclass(frozen=True, eq=False)
class Piece:
    """A function of one column. Each is made only once, so they compare by identity."""

    column: int
    shape: Shape
    place: int
    """The bin just below its cut, or its own bin."""
    members: tuple[int, ...]
    """The bins of a set of levels."""
    negated: bool
    lookup: Floats = field(repr=False)
    """Its value in each bin, in typical steps."""

    @property
    def is_condition(self) -> bool:
        return self.shape in (Shape.STEP, Shape.OWN)

    @cached_property
    def is_own(self) -> bool:
        """Whether it singles out blanks or a code, which a scorecard sets apart in any case."""
        return self.shape == Shape.OWN or self.members == (0,)

    @cached_property
    def slant(self) -> int:
        """1 if it rises with its column, -1 if it falls, and 0 if it is outside any order."""
        return 0 if self.members or self.shape == Shape.OWN else -1 if self.negated else 1


class TermCandidate(NamedTuple):
    """A piece; or a pair, which is a piece on only the rows that meet a condition."""

    piece: Piece
    gate: Piece | None = None

    @property
    def rank(self) -> tuple[object, ...]:
        """Its place in print: by column, pairs after the rest, and cuts from low to high."""
        piece, gate = self
        within = (piece.is_own, piece.shape != Shape.SLOPE, piece.place, piece.members)
        return (
            piece.column,
            TermCandidate(gate).rank if gate else (),
            within,
            piece.shape,
            piece.negated,
        )


class Pieces:
    """Makes the pieces of binned columns. Threads can share it."""

    def __init__(self, bins: Bins) -> None:
        self.bins = bins
        self._made: dict[tuple[object, ...], Piece] = {}

    def of(
        self,
        column: int,
        shape: int,
        place: int = 0,
        members: tuple[int, ...] = (),
        negated: bool = False,
    ) -> Piece:
        key = (column, shape, place, members, negated)
        if key not in self._made:
            lookup = self._lookup(column, shape, place, members)
            lookup = 1 - lookup if negated else lookup
            self._made.setdefault(key, Piece(column, Shape(shape), place, members, negated, lookup))
        return self._made[key]

    def opposite(self, piece: Piece) -> Piece:
        return self.of(piece.column, piece.shape, piece.place, piece.members, not piece.negated)

    def condition(self, piece: Piece) -> Piece:
        """Return the step at a hinge's cut, or a condition the right way round."""
        shape = piece.shape if piece.is_condition else Shape.STEP
        return self.of(piece.column, shape, piece.place, piece.members)

    def middle_split(self, column: int) -> Piece:
        """Return a step at a number's median, or the condition for a category's commonest level."""
        if isinstance(binned := self.bins.columns[column], RangeBins):
            return self.of(column, Shape.STEP, min(binned.typical, binned.end - 2))
        commonest = int(np.bincount(self.bins.by_column[column]).argmax())
        return self.of(column, Shape.STEP, members=(commonest,))

    def _lookup(self, column: int, shape: int, place: int, members: tuple[int, ...]) -> Floats:
        bins, lookup = self.bins, np.zeros(BINS)
        if not isinstance(binned := bins.columns[column], RangeBins):
            lookup[list(members)] = 1
        elif shape == Shape.OWN:
            lookup[place] = 1
        elif shape == Shape.STEP:
            lookup[place + 1 :] = 1
            lookup[: binned.first] = lookup[binned.typical]
        elif shape == Shape.SLOPE:
            lookup = bins.centres[column]
        else:
            beyond = bins.centres[column] - bins.knots[column, place]
            lookup = np.maximum(beyond, 0) if shape == Shape.ABOVE else np.minimum(beyond, 0)
            lookup /= bins.units[column, int(shape == Shape.BELOW), place]
        return lookup


class TermMatrix:
    """The values of an intercept and some terms on some rows, a block of rows at a time."""

    def __init__(self, by_column: NDArray[np.uint8], terms: Sequence[TermCandidate]) -> None:
        self.by_column = by_column
        pieces = [each for piece, gate in terms for each in (piece, gate or piece)]
        columns = [(piece.column, gate.column if gate else -1) for piece, gate in terms]
        self.columns = np.array(columns, dtype=np.intp).reshape(-1, 2)
        self.lookups = np.array([piece.lookup for piece in pieces]).reshape(-1, 2, BINS)
        self._whole: list[tuple[slice, Floats]] = []

    def __iter__(self) -> Iterator[tuple[slice, Floats]]:
        return iter(self._whole) if self._whole else self._blocks()

    def _blocks(self) -> Iterator[tuple[slice, Floats]]:
        rows, width = self.by_column.shape[1], len(self.columns) + 1
        step = max(CELLS_AT_ONCE // width, 256)
        for start in range(0, rows, step):
            block = np.empty((width, min(step, rows - start)))
            block[0] = 1
            _screening.fill(self.by_column, start, self.columns, self.lookups, block[1:])
            if step >= rows:
                self._whole = [(slice(None), block)]
            yield slice(start, start + step), block
