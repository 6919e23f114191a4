"""Candidate terms as functions of the bins, and their translation to a model's terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats
from plainfit.learn.additive import _screening
from plainfit.learn.additive.bins import BINS, Bins, LevelBins, RangeBins
from plainfit.learn.additive.solver import CELLS_AT_ONCE
from plainfit.models.conditions import Among, Blank, Condition, Interval
from plainfit.models.equation import Power, Term, term_of

CUT_PENALTY = 0.8
"""Times the log of the number of a column's cuts that are at least as round."""
REVERSAL_PENALTY = 4.0
"""The log-likelihood that a step against its column's trend must gain: about p < 0.005."""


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
    index: int
    """The bin just below its cut, or its own bin."""
    members: tuple[int, ...]
    """The bins of a set of levels."""
    negated: bool
    lookup: Floats = field(repr=False)
    """Its value in each bin, in typical steps."""

    @property
    def is_condition(self) -> bool:
        return self.shape in (Shape.STEP, Shape.OWN)

    @property
    def is_own(self) -> bool:
        """Whether it singles out a number's blanks or code, which a card sets apart in any case."""
        return self.shape == Shape.OWN

    @cached_property
    def direction(self) -> int:
        """1 if it rises with its column, -1 if it falls, and 0 if it is outside any order."""
        return 0 if self.members or self.shape == Shape.OWN else -1 if self.negated else 1


class TermCandidate(NamedTuple):
    """A piece; or a pair, which is a piece on only the rows that meet a condition."""

    piece: Piece
    gate: Piece | None = None

    @property
    def rank(self) -> tuple[object, ...]:
        """Its index in print: by column, pairs after the rest, and cuts from low to high."""
        piece, gate = self
        within = (
            piece.is_own or piece.members == (0,),
            piece.shape != Shape.SLOPE,
            piece.index,
            piece.members,
        )
        return (
            piece.column,
            TermCandidate(gate).rank if gate else (),
            within,
            piece.shape,
            piece.negated,
        )


class ScreenedTerm(NamedTuple):
    penalty: float
    gain: float
    """Less the penalty, and judged from the candidate's own column alone."""
    sign: int = 0
    """1 or -1 if its coefficient must have that sign."""


class Pieces:
    """Makes the pieces of binned columns. Threads can share it."""

    def __init__(self, bins: Bins) -> None:
        self.bins = bins
        self._made: dict[tuple[object, ...], Piece] = {}

    def of(
        self,
        column: int,
        shape: int,
        index: int = 0,
        members: tuple[int, ...] = (),
        negated: bool = False,
    ) -> Piece:
        key = (column, shape, index, members, negated)
        if key not in self._made:
            lookup = self._lookup(column, shape, index, members)
            lookup = 1 - lookup if negated else lookup
            self._made.setdefault(key, Piece(column, Shape(shape), index, members, negated, lookup))
        return self._made[key]

    def opposite(self, piece: Piece) -> Piece:
        return self.of(piece.column, piece.shape, piece.index, piece.members, not piece.negated)

    def condition(self, piece: Piece) -> Piece:
        """Return the step at a hinge's cut, or a condition the right way round."""
        shape = piece.shape if piece.is_condition else Shape.STEP
        return self.of(piece.column, shape, piece.index, piece.members)

    def middle_split(self, column: int) -> Piece:
        """Return a step at a number's median, or the condition for a category's commonest level."""
        if isinstance(binned := self.bins.columns[column], RangeBins):
            return self.of(column, Shape.STEP, min(binned.typical, binned.end - 2))
        commonest = int(np.bincount(self.bins.by_column[column]).argmax())
        return self.of(column, Shape.STEP, members=(commonest,))

    def _lookup(self, column: int, shape: int, index: int, members: tuple[int, ...]) -> Floats:
        bins, lookup = self.bins, np.zeros(BINS)
        if not isinstance(binned := bins.columns[column], RangeBins):
            lookup[list(members)] = 1
        elif shape == Shape.OWN:
            lookup[index] = 1
        elif shape == Shape.STEP:
            lookup[index + 1 :] = 1
            lookup[: binned.first] = lookup[binned.typical]
        elif shape == Shape.SLOPE:
            lookup = bins.centres[column]
        else:
            beyond = bins.centres[column] - bins.knots[column, index]
            lookup = np.maximum(beyond, 0) if shape == Shape.ABOVE else np.minimum(beyond, 0)
            lookup /= bins.units[column, int(shape == Shape.BELOW), index]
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


def model_term(bins: Bins, candidate: TermCandidate) -> Term:
    piece, gate = candidate
    return term_of(*(_factor(bins, each) for each in (gate, piece) if each))


def _factor(bins: Bins, piece: Piece) -> Condition | Power:
    binned = bins.columns[piece.column]
    if isinstance(binned, LevelBins):
        return _level_set(binned, piece.members, piece.negated)
    if piece.shape == Shape.OWN:
        return _own_range(binned, piece.index, piece.negated)
    name, fill, low, high = binned.name, binned.fill, binned.low, binned.high
    if piece.shape == Shape.SLOPE:
        return Power(name, fill, centre=fill, low=low, high=high)
    cut = float(binned.cuts[piece.index - binned.first])
    if piece.shape == Shape.ABOVE:
        return Power(name, fill, centre=cut, low=cut, high=high)
    if piece.shape == Shape.BELOW:
        return Power(name, fill, centre=cut, low=low, high=cut)
    above, up_to = (None, cut) if piece.negated else (cut, None)
    return _between(binned, above, up_to, blank=bool(piece.lookup[0]))


def unit(bins: Bins, piece: Piece) -> float:
    """Return the factor's value where the piece's is 1."""
    binned = bins.columns[piece.column]
    if piece.is_condition or isinstance(binned, LevelBins):
        return 1.0
    if piece.shape == Shape.SLOPE:
        return binned.unit
    return binned.unit * float(
        bins.units[piece.column, int(piece.shape == Shape.BELOW), piece.index]
    )


def _level_set(binned: LevelBins, members: Sequence[int], negated: bool = False) -> Condition:
    """Return the condition for being in these bins; or, if negated, for being in none of them."""
    if not (levels := binned.levels_in(members)):
        return Blank(binned.name, negated)
    return Among(binned.name, levels, (0 in members) != negated, negated)


def _own_range(binned: RangeBins, index: int, negated: bool = False) -> Condition:
    """Return the condition for being a true blank (bin 0) or one code, or for not being it."""
    if not binned.codes:
        return Blank(binned.name, negated)
    end, apart = None if negated else 0.0, (binned.codes[index - 1],) if index else binned.codes
    return Interval(binned.name, end, end, blank=(index == 0) != negated, apart=apart)


def _between(binned: RangeBins, low: float | None, high: float | None, blank: bool) -> Condition:
    """Return the condition low < x <= high. An unseen level goes with the median one."""
    if not binned.order:
        return Interval(binned.name, low, high, blank)

    def holds(rank: float) -> bool:
        return (low is None or rank > low) and (high is None or rank <= high)

    negated = holds(binned.fill)
    levels = tuple(level for rank, level in enumerate(binned.order) if holds(rank) != negated)
    return Among(binned.name, levels, blank, negated) if levels else Blank(binned.name, True)
