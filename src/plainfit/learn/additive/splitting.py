"""A card's candidate terms: for each column, the best way to split one of its ranges in two.

A column's bins are put in order, so that a split is a cut in that order: a number's bins by value,
and levels by their rate. The gain of a cut is Rao's score statistic within the range that it cuts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats, Mask, Rows
from plainfit.learn.additive import _screening
from plainfit.learn.additive.effects import trend
from plainfit.learn.additive.solver import Iterate, Shrinkage, SumLikelihood
from plainfit.learn.additive.terms import (
    CUT_PENALTY,
    REVERSAL_PENALTY,
    Piece,
    Pieces,
    ScreenedTerm,
    Shape,
    TermCandidate,
)

_MOST_CANDIDATES = 24
_CLEAR_GAIN = 6.0
"""The net gain at which a column that was kept off the card is worth a note."""


class _Cuts(NamedTuple):
    """Every cut of every column. Arrays are [column, position], the cut following the position."""

    order: Rows
    """The bin at each position."""
    start: Rows
    stop: Rows
    """The positions of the range that holds the cut."""
    penalties: Floats
    gains: Floats
    """Net of penalties, and −inf where a side would have too few rows."""
    joint: Floats
    """The sign of the step, given all the present terms."""
    marginal: Floats
    """Its sign in the column's own rates, or 0 where those allow no step."""


class RangeShortlister:
    """With `follows_rates`, a step must have the sign of the difference in its sides' own rates.

    With `moves_cuts`, present steps get rivals too. That pays where only a few are allowed.
    """

    def __init__(
        self,
        pieces: Pieces,
        by_column: NDArray[np.uint8],
        likelihood: SumLikelihood,
        min_rows: float,
        signs: Rows,
        follows_rates: bool,
        moves_cuts: bool,
    ) -> None:
        self.pieces, self.likelihood, self.min_rows = pieces, likelihood, min_rows
        self.signs, self.follows_rates, self.moves_cuts = signs, follows_rates, moves_cuts
        self.by_row, layout = np.ascontiguousarray(by_column.T), pieces.bins.layout
        self.width = int(layout[:, 1].max(initial=1))
        self.is_levels = layout[:, :1] == 0
        self.is_own = np.arange(self.width) < layout[:, :1]
        self.round = 0
        self.columns = np.arange(len(layout))[:, None]
        weights = likelihood.weights
        self.tallies = self._histogram(weights, weights * likelihood.y)
        _, weight, total = self.tallies
        self.excess = likelihood.shrunken(total, weight) - likelihood.mean
        self.trends = trend(weight * ~self.is_own, total * ~self.is_own)[:, None]

    def best(
        self,
        terms: Sequence[TermCandidate],
        point: Iterate,
        shrinkage: Shrinkage,
        conditions: Sequence[Piece],
        directions: Floats,
    ) -> dict[TermCandidate, ScreenedTerm]:
        """Return the best splits, the blanks and codes that most need a term, and moved cuts."""
        sums = self._histogram(point.g[0] / shrinkage.noise, point.h[0] / shrinkage.noise)
        shortlist = self._shortlist(terms, sums, shrinkage, directions, np.ones(len(sums[0]), bool))
        steps: dict[int, list[int]] = {}
        for index, (piece, _) in enumerate(terms):
            if not piece.is_own and piece.column not in self.pieces.bins.given:
                steps.setdefault(piece.column, []).append(index)
        if not (steps and self.moves_cuts):
            return shortlist
        # One step of each column is taken out of its histogram, to find the best in its place.
        self.round += 1
        taken = [own[self.round % len(own)] for own in steps.values()]
        for index in taken:
            piece = terms[index].piece
            _, g, h = sums[:, piece.column]
            values = piece.lookup[: self.width]
            g += point.coefficients[0, index + 1] * h * (values - values @ h / h.sum())
        others = [term for index, term in enumerate(terms) if index not in taken]
        is_used = np.isin(self.columns[:, 0], [*steps])
        return self._shortlist(others, sums, shrinkage, directions, is_used) | shortlist

    def _shortlist(
        self,
        terms: Sequence[TermCandidate],
        sums: Floats,
        shrinkage: Shrinkage,
        directions: Floats,
        is_wanted: Mask,
    ) -> dict[TermCandidate, ScreenedTerm]:
        cuts = self._cuts(terms, sums, shrinkage.precision)
        wanted = np.where(self.is_levels, 0, directions[:, None])
        gains = cuts.gains - np.abs(wanted) * (cuts.joint * wanted < 0)
        if self.follows_rates:
            gains = np.where(cuts.joint == cuts.marginal, gains, -np.inf)
        rows, g, h = sums
        own_gains, own_signs = g**2 / (2 * (h + shrinkage.precision)), np.sign(self.excess)
        is_open = self.is_own & (rows >= self.min_rows) & (rows < rows.sum(axis=1, keepdims=True))
        is_open &= (np.sign(g) == own_signs) | (not self.follows_rates)
        for piece, _ in terms:
            is_open[piece.column, piece.index] &= not piece.is_own
        both = np.array([gains, np.where(is_open, own_gains, -np.inf)])
        both[:, self.pieces.bins.given] = both[:, ~is_wanted] = -np.inf

        positions, best = both.round(6).argmax(axis=2), both.max(axis=2)
        shortlist = {}
        for flat in np.argsort(-best.round(6), axis=None, kind="stable")[:_MOST_CANDIDATES]:
            is_own, column = divmod(int(flat), best.shape[1])
            at, gain = (column, int(positions[is_own, column])), float(best[is_own, column])
            if gain == -np.inf:
                break
            if is_own:
                piece, penalty, sign = self.pieces.of(column, Shape.OWN, at[1]), 0, own_signs[at]
            else:
                piece, penalty, sign = self._step(cuts, *at), cuts.penalties[at], cuts.marginal[at]
            screened = ScreenedTerm(float(penalty), gain, int(sign) * self.follows_rates)
            shortlist[TermCandidate(piece)] = screened
        return shortlist

    def reversed_columns(
        self, terms: Sequence[TermCandidate], point: Iterate, shrinkage: Shrinkage
    ) -> dict[int, int]:
        """Return the unused columns that clearly help against their own rates, and which way."""
        sums = self._histogram(point.g[0] / shrinkage.noise, point.h[0] / shrinkage.noise)
        cuts, used = self._cuts(terms, sums, shrinkage.precision), {p.column for p, _ in terms}
        best = enumerate(cuts.gains.argmax(axis=1).tolist())
        return {
            at[0]: int(cuts.joint[at])
            for at in best
            if at[0] not in used and not self.signs[at[0]]
            if cuts.gains[at] > _CLEAR_GAIN and cuts.joint[at] == -cuts.marginal[at]
        }

    def _histogram(self, first: Floats, second: Floats) -> Floats:
        """Return the rows, and the sums of these two amounts, by column and bin."""
        amounts = np.column_stack([self.likelihood.counts, first, second])
        sums = _screening.histogram(self.by_row, amounts, np.arange(len(amounts)), self.width)
        return np.moveaxis(sums, 2, 0)

    def _cuts(self, terms: Sequence[TermCandidate], sums: Floats, ridge: float) -> _Cuts:
        ranges = np.zeros(self.is_own.shape)  # alike for the bins of one range
        for piece, _ in terms:
            if not piece.is_own:
                ranges[piece.column] = 2 * ranges[piece.column] + piece.lookup[: self.width]
        ranges[self.is_own] = 0
        keys = self.excess if self.follows_rates else sums[1] / (sums[2] + ridge)
        order = np.lexsort((np.where(self.is_levels, keys.round(12), 0), ranges))
        start, stop = _runs(ranges[self.columns, order])

        amounts = np.concatenate([sums, self.tallies[1:], sums[:1] > 0]) * ~self.is_own
        after = np.cumsum(amounts[:, self.columns, order], axis=2)
        before = np.concatenate([np.zeros_like(after[..., :1]), after], axis=2)
        low, high = after - before[:, self.columns, start], before[:, self.columns, stop] - after
        (rows, g, h, _, _, bins), whole = high, low + high
        share = h / np.maximum(whole[2], 1e-300)
        score = g - share * whole[1]
        penalties = np.where(
            self.is_levels,
            _screening.set_penalties(whole[5], bins),
            CUT_PENALTY * self.pieces.bins.fineness[:, : self.width],
        )
        gains = score**2 / (2 * (np.maximum(h * (1 - share), 0) + ridge)) - penalties
        gains[np.minimum(low[0], rows) < max(self.min_rows, 0.5)] = -np.inf
        marginal = self._marginal(low[3:5], high[3:5], start, stop) if self.follows_rates else score
        return _Cuts(order, start, stop, penalties, gains, np.sign(score), np.sign(marginal))

    def _marginal(self, low: Floats, high: Floats, start: Rows, stop: Rows) -> Floats:
        """Return each cut's direction in the rates, given the weight and total on each side.

        It is 0 if the cut runs against the trend unclearly, or would turn a present step round.
        """
        below, above, whole = (
            total / np.maximum(weight, 1e-300) for weight, total in (low, high, low + high)
        )
        step = np.sign(above - below)
        is_clear = self.likelihood.contrast(*low, *high) > REVERSAL_PENALTY
        is_allowed = is_clear | (step == self.trends) | self.is_levels
        for side, index in ((below, start - 1), (above, stop)):
            neighbour = whole[self.columns, index.clip(0, self.width - 1)]
            is_kept = np.sign(side - neighbour) == np.sign(whole - neighbour)
            is_allowed &= is_kept | (index < 0) | (index == self.width)
        signs = self.signs[:, None]  # an analyst's direction overrules the trend
        return np.where(signs * self.trends < 0, signs, step * is_allowed)

    def _step(self, cuts: _Cuts, column: int, position: int) -> Piece:
        if not self.is_levels[column, 0]:
            return self.pieces.of(column, Shape.STEP, position)
        stop = self.width if self.follows_rates else cuts.stop[column, position]
        members = np.sort(cuts.order[column, position + 1 : stop])
        return self.pieces.of(column, Shape.STEP, members=tuple(members.tolist()))


def _runs(values: Floats) -> tuple[Rows, Rows]:
    """Return, for each position in each row, where its run of equal values starts and stops."""
    width = values.shape[1]
    is_first: Mask = np.diff(values, axis=1, prepend=np.nan) != 0
    start = np.maximum.accumulate(np.arange(width) * is_first, axis=1)
    ends = np.where(np.roll(is_first, -1, axis=1), np.arange(1, width + 1), width)
    return start, np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
