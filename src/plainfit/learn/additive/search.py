"""Stepwise search for the best few terms, with shrinkage.

Penalties are in log-likelihood, and grow with the log of the number of candidates of a kind.

A round scores every candidate from histograms, takes the best of each column into a pool with the
present terms, chooses from the pool by a quadratic model of the loss, and refits the coefficients.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import inf, log
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats, Rows
from plainfit.learn.additive import _screening
from plainfit.learn.additive._stepwise import Pool
from plainfit.learn.additive.bins import BINS, Bins
from plainfit.learn.additive.solver import (
    FORBIDDEN,
    Iterate,
    Shrinkage,
    SumLikelihood,
    gram,
    solve,
    wald_gains,
)
from plainfit.learn.additive.splitting import RangeShortlister
from plainfit.learn.additive.terms import (
    CUT_PENALTY,
    REVERSAL_PENALTY,
    Piece,
    Pieces,
    ScreenedTerm,
    Shape,
    TermCandidate,
    TermMatrix,
)

_SHAPE_PENALTIES = np.array([0.5, 0, 0, 0, 0])
_MOST_SINGLE = 24
_MOST_PAIRS = 12


class Shortlister:
    """Finds a sum's best candidates of each shape."""

    def __init__(
        self, pieces: Pieces, by_column: NDArray[np.uint8], counts: Floats, min_rows: float
    ) -> None:
        self.pieces, self.by_column, self.counts = pieces, by_column, counts
        self.by_row = np.ascontiguousarray(by_column.T)
        self.screen = _screening.Screen(pieces.bins, _SHAPE_PENALTIES, CUT_PENALTY, min_rows)

    def best(
        self,
        terms: Sequence[TermCandidate],
        point: Iterate,
        shrinkage: Shrinkage,
        conditions: Sequence[Piece],
        directions: Floats,
    ) -> dict[TermCandidate, ScreenedTerm]:
        """Return the best candidates, alone or paired with the conditions."""
        by_gate: dict[Piece | None, list[Piece]] = {}
        for piece, gate in terms:
            by_gate.setdefault(gate, []).append(piece)
        gates, found = [], []
        for gate, sums in self._histograms(point, shrinkage.noise, conditions):
            own = by_gate.get(gate, [])
            columns = np.array([piece.column for piece in own], dtype=np.intp)
            lookups = np.array([piece.lookup for piece in own]).reshape(-1, BINS)
            gates.append(gate)
            found.append(self.screen.best(sums, columns, lookups, shrinkage.precision, directions))
            if gate:
                found[-1][0][gate.column] = -inf

        gains, shortlist = np.array([each[0] for each in found]), {}
        is_levels = (self.pieces.bins.layout[:, 0] == 0).tolist()
        pair_penalty = log(len(gates) * max(gains.shape[1], 1))
        for first, part, most in ((0, gains[:1], _MOST_SINGLE), (1, gains[1:], _MOST_PAIRS)):
            best = np.argsort(-part.round(6), axis=None, kind="stable")[:most]
            best = best[part.ravel()[best] > -inf]
            for number, column, shape in np.transpose(np.unravel_index(best, part.shape)).tolist():
                gate, (_, penalties, indices, members) = (
                    gates[first + number],
                    found[first + number],
                )
                levels = tuple(members[column].nonzero()[0].tolist()) if is_levels[column] else ()
                piece = self.pieces.of(column, shape, indices.item(column, shape), levels)
                extra = pair_penalty * first
                screened = ScreenedTerm(
                    penalties.item(column, shape) + extra, part.item(number, column, shape) - extra
                )
                shortlist[TermCandidate(piece, gate)] = screened
                if gate and piece.is_condition:  # either side may let the gate's own term go
                    shortlist[TermCandidate(self.pieces.opposite(piece), gate)] = screened
        return shortlist

    def _histograms(
        self, point: Iterate, noise: float, conditions: Sequence[Piece]
    ) -> Iterator[tuple[Piece | None, Floats]]:
        """Yield the histograms of all rows, and of those on each side of each condition.

        Each is overwritten by the next.
        """
        amounts = np.empty((len(self.counts), 1 + 2 * len(point.g)))
        amounts[:, 0] = self.counts
        amounts[:, 1::2], amounts[:, 2::2] = point.g.T / noise, point.h.T / noise
        ends = self.pieces.bins.layout[:, 1]
        histogram = partial(_screening.histogram, self.by_row, amounts, n_bins=ends.max(initial=1))
        whole = histogram(np.arange(len(amounts)))
        yield None, whole
        for gate in conditions:
            is_inside = (gate.lookup > 0).take(self.by_column[gate.column])
            if 2 * np.count_nonzero(is_inside) > len(is_inside):
                gate, is_inside = self.pieces.opposite(gate), ~is_inside
            yield gate, (sums := histogram(np.flatnonzero(is_inside)))
            _screening.subtract(whole, sums, ends)
            yield self.pieces.opposite(gate), sums


_LEAST_GAIN, _LEAST_SWAP = 0.25, 0.3
"""In log-likelihood. A term that adds less only makes the model longer."""
_SEPARATED = 10.0
"""With less loss than this the classes are nearly separated, so a term must gain more."""
_MOST_GATES = 8
_MOST_SPLITS = 24
_MOST_LEADS = 2
_LEAD = -2.0
"""The least net gain of a pair that starts a search for pairs. Noise gives about -4."""
_MANY_SETS = 2.0
"""A set of levels with a larger penalty has to pay it, though other additions need not."""
_MOST_ROUNDS = 8
"""For one size. A round adds at most one cut to a column, so a narrow table needs several."""


class Form(NamedTuple):
    """What a kind of model asks of its terms."""

    unit: Literal["terms", "ranges", "items"]
    """What size counts. Ranges and items come from steps, which run one way unless clearly not."""
    plural: str
    """Its name, for the reason that is given for a size."""
    most: int
    """The default limit on size."""
    size_penalty: float
    """What each unit of size has to save, as a share of √(the null loss × the loss saved)."""
    rows_penalty: float = 0.0
    """It also has to save the null loss of so many average rows."""
    patience: int = 4
    """The sizes that are tried past the best. Rates need more, as their losses are noisy."""
    follows_rates: bool = False
    """Whether a column's effects must be in the order of its ranges' own rates."""
    is_steadied: bool = False
    """Whether size is chosen on a smoothed curve, and held near 2√(rows of the rarer class)."""


@dataclass(frozen=True)
class TermProblem:
    """What is searched: the rows in bins, their target, and the rules for the terms."""

    pieces: Pieces
    likelihood: SumLikelihood
    positive: int
    signs: Rows
    """For each column, 1 or -1 if it is monotone."""
    min_rows: float
    """On each side of a cut."""
    form: Form
    leads: tuple[Piece, ...] = ()
    """Conditions that are likely to be of use in pairs. With none, there are no pairs."""
    given_size: int = 0
    """Of the columns that an outline fixes."""

    @property
    def bins(self) -> Bins:
        return self.pieces.bins

    @cached_property
    def given(self) -> tuple[TermCandidate, ...]:
        """The terms of the ranges that an outline fixes. Every sum starts with them."""
        return tuple(
            TermCandidate(self.pieces.of(column, Shape.STEP, members=(index,)))
            for column in self.bins.given
            for index in range(2, self.bins.layout[column, 1])
        )

    @property
    def is_card(self) -> bool:
        return self.form.unit != "terms"

    @property
    def counts_ranges(self) -> bool:
        return self.form.unit == "ranges"

    @cached_property
    def uncut_ranges(self) -> Rows:
        """How many ranges each column has on a card before it is cut: amounts, blanks and codes."""
        ranges = []
        for bins, first in zip(self.bins.by_column, self.bins.layout[:, 0].tolist(), strict=True):
            rows = np.bincount(np.minimum(bins, first), self.likelihood.counts)
            ranges.append(max(np.count_nonzero(rows >= max(self.min_rows, 1)), 1))
        return np.array(ranges, dtype=np.intp)

    def sizes(self, terms: Sequence[TermCandidate]) -> Rows:
        """Return each term's own size, its column, and the size that using that column adds."""
        sizes = np.zeros((len(terms), 3), dtype=np.intp)
        sizes[:, 0] = 1
        if self.counts_ranges:
            sizes[:, 0] = [not piece.is_own for piece, _ in terms]
            sizes[:, 1] = [piece.column + 1 for piece, _ in terms]
            sizes[:, 2] = self.uncut_ranges[sizes[:, 1] - 1]
        if self.given:  # they come first
            sizes[: len(self.given)] = 0
            sizes[0, 0] = self.given_size
        return sizes

    def size_of(self, terms: Sequence[TermCandidate]) -> int:
        own, columns, added = self.sizes(terms).T.tolist()
        return int(sum(own) + sum(dict(zip(columns, added, strict=True)).values()))


class FittedSum(NamedTuple):
    terms: tuple[TermCandidate, ...]
    coefficients: Floats
    """By output: the intercept's, and then each term's."""
    loss: float
    """The mean over the rows that were searched."""


class TermSearch:
    """The best sum found so far for some of the rows. `grow` takes it to a larger size."""

    def __init__(self, problem: TermProblem, rows: Rows) -> None:
        whole, bins = problem.likelihood, problem.bins
        self.problem, self.by_column = problem, bins.by_column.take(rows, axis=1)
        self.likelihood = own = whole.take(rows)
        pieces, min_rows = problem.pieces, problem.min_rows * own.counts.sum() / whole.counts.sum()
        self.shortlister = (
            RangeShortlister(
                pieces,
                self.by_column,
                own,
                min_rows,
                problem.signs,
                problem.form.follows_rates,
                not problem.counts_ranges,
            )
            if problem.is_card
            else Shortlister(pieces, self.by_column, own.counts, min_rows)
        )
        self.shrinkage = Shrinkage(precision=0.1)  # wide, or a ramp would beat a sharp first step
        self.terms = problem.given
        self.pool = dict.fromkeys(self.terms, ScreenedTerm(0.0, 0.0))
        self.spreads = np.zeros(len(self.terms))
        """Each term's standard deviation."""
        ridge = self.shrinkage.ridge(len(self.terms))
        start = np.zeros((whole.outputs, len(ridge)))
        self.point = solve(self._design(self.terms), self.likelihood, ridge, start, None, 1e-4)

    def grow(self, size: int, rounds: int = 1) -> FittedSum:
        """Add and exchange terms up to this size, in at least this many rounds while they gain."""
        for number in range(1, _MOST_ROUNDS + 1):
            before = self.terms
            self._round(size)
            is_full = self.problem.size_of(self.terms) >= size - self.problem.counts_ranges
            if set(self.terms) == set(before) or (is_full and number >= rounds):
                break
        return self.sum

    @property
    def sum(self) -> FittedSum:
        loss = self.point.loss / self.likelihood.weights.sum()
        return FittedSum(self.terms, self.point.coefficients, float(loss))

    def leads(self) -> tuple[Piece, ...]:
        """Return the conditions of the best pairs whose gain comes near to their penalty.

        A pair's columns may do nothing alone, so columns are also tried split in the middle.
        """
        pieces, free = self.problem.pieces, np.flatnonzero(self.problem.signs == 0).tolist()
        gates = self._gates([pieces.middle_split(column) for column in free[:_MOST_SPLITS]])
        shortlist = self.shortlister.best(
            self.terms, self.point, self.shrinkage, gates, self._directions()
        )
        found = (
            gate for (_, gate), screened in shortlist.items() if gate and screened.gain > _LEAD
        )
        return tuple(dict.fromkeys(map(pieces.condition, found)))[:_MOST_LEADS]

    def reversed_columns(self) -> dict[int, int]:
        """Return the columns that only `follows_rates` keeps out, with their effects' signs."""
        if not (isinstance(self.shortlister, RangeShortlister) and self.problem.form.follows_rates):
            return {}
        return self.shortlister.reversed_columns(self.terms, self.point, self.shrinkage)

    def _round(self, size: int) -> None:
        present, directions = len(self.terms) + 1, self._directions()
        gates = self._gates(self.problem.leads) if self.problem.leads else []
        shortlist = self.shortlister.best(self.terms, self.point, self.shrinkage, gates, directions)
        shortlist = {
            term: own
            for term, own in shortlist.items()
            if own.gain >= 0 or not self._must_pay(term, own)
        }
        kept = {term: self.pool[term] for term in self.terms}
        self.pool = kept | {term: own for term, own in shortlist.items() if term not in kept}
        terms, penalties, ways = tuple(self.pool), *np.zeros((2, len(self.pool) + 1))
        for index, ((piece, _), own) in enumerate(self.pool.items(), 1):
            penalties[index] = own.penalty
            ways[index] = own.sign * FORBIDDEN or directions[piece.column] * piece.direction
        sizes = np.concatenate([np.zeros((1, 3), dtype=np.intp), self.problem.sizes(terms)])

        hessian, gradient = gram(self._design(terms), self.point)
        target = gradient + (hessian[:, :, :present] @ self.point.coefficients[..., None])[..., 0]
        ridge, noise = self.shrinkage.ridge(len(terms)), self.shrinkage.noise
        before = self._objective()
        least = _LEAST_GAIN * (3 if self.point.loss / noise < _SEPARATED else 1)
        # Far from here the quadratic model can mislead an exchange, so then only add.
        for fixed in (len(self.problem.given) + 1, len(penalties)):
            pool = Pool(
                hessian / noise, ridge / noise, target / noise, penalties, ways, sizes, present
            )
            pool.improve(size, fixed, least, _LEAST_SWAP)
            chosen, freedom = self._refit(terms, *pool.chosen(), ways, hessian)
            saved = penalties[:present].sum() - penalties[chosen].sum()
            has_all = np.count_nonzero(chosen < present) == present
            if has_all or self._objective() < before + max(saved, 0):
                break
        self.shrinkage = Shrinkage.estimated(self.likelihood, self.point, freedom)
        moments = hessian[0] / hessian[0, 0, 0]
        self.spreads = np.sqrt(np.maximum(moments.diagonal() - moments[0] ** 2, 0))[chosen[1:]]

    def _must_pay(self, term: TermCandidate, screened: ScreenedTerm) -> bool:
        """Return whether it is a scorecard's new column, or a set from many levels."""
        (piece, gate), problem = term, self.problem
        is_scorecard = problem.counts_ranges and problem.form.follows_rates
        is_new = is_scorecard and all(own.column != piece.column for own, _ in self.terms)
        is_of_many = bool(piece.members) and not gate and screened.penalty > _MANY_SETS
        return is_new or is_of_many

    def _objective(self) -> float:
        squares = self.shrinkage.ridge(len(self.terms)) * self.point.coefficients**2
        return (self.point.loss + float(squares.sum()) / 2) / self.shrinkage.noise

    def _refit(
        self,
        terms: Sequence[TermCandidate],
        chosen: Rows,
        start: Floats,
        ways: Floats,
        hessian: Floats,
    ) -> tuple[Rows, float]:
        """Fit the chosen terms, less any that prove useless or run the wrong way."""
        noise = self.shrinkage.noise
        while True:
            self.terms = tuple(terms[i - 1] for i in chosen[1:].tolist())
            own, ridge = hessian[:, chosen][:, :, chosen], self.shrinkage.ridge(len(self.terms))
            design = self._design(self.terms)
            self.point = solve(design, self.likelihood, ridge, start, own, 0.05 * noise)
            worth, freedom = wald_gains(self.point, own, ridge)
            is_contrary = self.point.coefficients[0] * ways[chosen] < 0
            spare = worth / noise - np.where(is_contrary, np.abs(ways[chosen]), _LEAST_GAIN / 2)
            spare[: len(self.problem.given) + 1] = 0
            if not spare.min() < 0:
                return chosen, freedom
            is_kept = np.arange(len(chosen)) != np.argmin(spare)
            chosen, start = chosen[is_kept], self.point.coefficients[:, is_kept]

    def _gates(self, others: Sequence[Piece]) -> list[Piece]:
        """Return the conditions that pairs may have: those of the strongest terms, and others."""
        strengths: dict[Piece, float] = {}
        effects = np.linalg.norm(self.point.coefficients[:, 1:], axis=0) * self.spreads
        for term, effect in zip(self.terms, effects.tolist(), strict=True):
            for piece in filter(None, term):
                if piece.shape != Shape.SLOPE and not self.problem.signs[piece.column]:
                    gate = self.problem.pieces.condition(piece)
                    strengths[gate] = strengths.get(gate, 0) + effect**2
        strongest = sorted(strengths, key=lambda gate: -round(strengths[gate], 9))[:_MOST_GATES]
        return list(dict.fromkeys([*strongest, *others]))

    def _directions(self) -> Floats:
        """Return each column's direction, times the penalty on a term that runs against it."""
        signs = self.problem.signs
        trends = np.zeros(len(signs))
        if self.problem.is_card:
            effects = self.point.coefficients[0, 1:] * self.spreads
            for (piece, _), effect in zip(self.terms, effects, strict=True):
                trends[piece.column] += effect * piece.direction
        return np.where(signs, signs * FORBIDDEN, np.sign(trends) * REVERSAL_PENALTY)

    def _design(self, terms: Sequence[TermCandidate]) -> TermMatrix:
        return TermMatrix(self.by_column, terms)
