"""Risk scores: a few yes-or-no items with small whole points, and the risk at each total.

The card's search finds the items. Their effects are fitted with shrinkage, whole points are found
that lose least against that fit, and the map from total to risk is fitted to those points.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import exp, log

import numpy as np

from plainfit.arrays import Floats, Mask, totals
from plainfit.learn.additive.bins import RangeBins
from plainfit.learn.additive.cards import CardLearner
from plainfit.learn.additive.effects import Tally, card_fields, range_effects
from plainfit.learn.additive.ranges import joined
from plainfit.learn.additive.scorecard import bad_class, calibrating_shift, goods_and_bads
from plainfit.learn.additive.search import Form, TermProblem
from plainfit.learn.additive.solver import SumLikelihood
from plainfit.learn.additive.terms import Piece
from plainfit.learn.learner import Learned
from plainfit.models.conditions import Among, Interval
from plainfit.models.families import BINOMIAL
from plainfit.models.scorecard import MOST_POINTS, Card, Characteristic, PointScale, RiskScore
from plainfit.options import Options
from plainfit.table.dataset import Dataset
from plainfit.work import Work

_SHORT_LIST = 3
"""An item that names more levels is turned round, if the other side names fewer."""
_PER_POINT = 0.03
"""The log-likelihood that one more point has to gain, so that near ties go to small numbers."""


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    return _RiskLearner(data, options, bad_class(data, "A risk score")).learn(work)


def recount(model: RiskScore, data: Dataset, options: Options, work: Work) -> Learned:
    """Return the same items with their points and risks from these rows."""
    return _RiskLearner(data, options, model.positive).recount(model)


class _RiskLearner(CardLearner):
    form = Form("items", "scores", most=5, size_penalty=0.0, follows_rates=True)

    def as_written(self, each: Characteristic) -> Characteristic:
        return each

    def as_found(
        self, each: Characteristic, pieces: Sequence[Piece], found: TermProblem
    ) -> Characteristic:
        """Return it with the blanks and codes that earned no item in the range of the median."""
        column = pieces[0].column
        if not isinstance(binned := found.bins.columns[column], RangeBins):
            return each
        steps = [piece.index for piece in pieces if not piece.is_own]
        typical = sum(index < binned.typical for index in steps)
        into = list(range(each.size))
        for index, condition in enumerate(each.ranges[each.ordered : each.size], each.ordered):
            apart = condition.apart if isinstance(condition, Interval) else ()
            own = 0 if condition.blank else 1 + bisect_left(binned.codes, apart[0])
            if not any(piece.is_own and piece.index == own for piece in pieces):
                into[index] = typical
        return joined(each, into, self.ordered.schema)

    def fit(self, tallies: Sequence[Tally], earlier: Card | None = None) -> RiskScore:
        data, likelihood, known = self.data, self.likelihood, []
        if isinstance(earlier, RiskScore):
            known = [-points / earlier.scale.factor for _, points, _ in earlier.card]
        effects = range_effects(tallies, likelihood, follows_rates=True, known=known)
        items = list(self._items(tallies, effects, earlier))
        rounding = _Rounding(tallies, effects, items, likelihood)
        points, scale = rounding.best()
        counts, total = goods_and_bads(data, likelihood), np.zeros(len(likelihood.y))
        for own, tally in zip(points, tallies, strict=True):
            own[tally.characteristic.size :] = round(tally.average(own))
            total += own[tally.indices]
        seen, cells = np.unique(total, return_inverse=True)
        effective = data.design.take(data.rows).means(likelihood.y, cells, len(seen)).effective_rows
        columns = (*(totals(cells, each, 0) for each in counts), effective)
        is_item = [
            own[: each.characteristic.size] for own, each in zip(items, tallies, strict=True)
        ]
        return RiskScore(
            **card_fields(0, points, tallies, counts, data, likelihood),
            link="logit",
            positive=self.positive,
            scale=scale,
            items=tuple(np.flatnonzero(np.concatenate([[False], *is_item])).tolist()),
            totals=dict(
                zip(map(int, seen), zip(*(c.tolist() for c in columns), strict=True), strict=True)
            ),
        )

    def _items(
        self, tallies: Sequence[Tally], effects: Sequence[Floats], earlier: Card | None
    ) -> Iterator[Mask]:
        """Yield which ranges of each column are items. The others have no points."""
        first = 1
        for tally, own in zip(tallies, effects, strict=True):
            each, indices = tally.characteristic, np.arange(len(own))
            is_item = indices < each.size
            if isinstance(earlier, RiskScore):
                is_item &= np.isin(first + indices, earlier.items)
            else:
                if each.column in self.outline:
                    is_item &= self.is_written(tally)
                if not tally.rows[~is_item].any():
                    is_item &= indices != _baseline(tally, own)
            first += each.size
            yield is_item


def _baseline(tally: Tally, effects: Floats) -> int:
    """Return the range to go without points: the safest, unless another is too long to list."""

    def key(index: int) -> tuple[int, float]:
        condition = each.ranges[index]
        levels = condition.levels if isinstance(condition, Among) and not each.ordered else ()
        return -max(len(levels), _SHORT_LIST), effects[index]

    each = tally.characteristic
    return min(np.flatnonzero(tally.rows[: each.size]).tolist(), key=key)


class _Rounding:
    """Finds the items' whole points, on the distinct combinations of ranges in the rows."""

    def __init__(
        self,
        tallies: Sequence[Tally],
        effects: Sequence[Floats],
        items: Sequence[Mask],
        likelihood: SumLikelihood,
    ) -> None:
        cells = np.zeros(len(likelihood.y), dtype=np.intp)
        first = np.zeros(1, dtype=np.intp)
        for tally in tallies:
            keys = cells * len(tally.rows) + tally.indices
            _, first, cells = np.unique(keys, return_index=True, return_inverse=True)
        self.weights = totals(cells, likelihood.weights, 0)
        self.edges = np.cumsum([0, *map(len, effects)])
        """Arrays over ranges hold every column's, one after another."""
        self.design = np.zeros((self.edges[-1], len(first)))
        exact = [np.zeros(0)]
        for start, tally, own, is_item in zip(self.edges, tallies, effects, items, strict=False):
            self.design[start + tally.indices[first], np.arange(len(first))] = 1
            others = tally.weights * ~is_item
            exact.append((own - others @ own / (others.sum() or 1)) * is_item)
        self.exact, self.is_item = (
            np.concatenate(exact),
            np.concatenate([np.zeros(0, bool), *items]),
        )
        self.is_free = self.is_item & self.design.any(axis=1)
        # An item without rows gets a cell of its own, so that it keeps the effect known before.
        absent = np.eye(len(self.exact))[:, ~self.is_free & (self.exact != 0)]
        self.design = np.hstack([self.design, absent])
        self.seen = np.append(self.weights, np.zeros(absent.shape[1]))
        self.weights = np.append(self.weights, np.full(absent.shape[1], self.weights.mean()))
        sums = self.exact @ self.design
        rate = np.full(len(sums), likelihood.mean)
        self.chances = BINOMIAL.mean(sums + calibrating_shift(sums, self.seen, rate))

    def best(self) -> tuple[list[Floats], PointScale]:
        """Try multipliers, and then move single points while that gains."""
        largest = np.abs(self.exact).max(initial=0) or 1
        tops = np.arange(1, MOST_POINTS + 0.5, 0.125)
        trials, points = np.round(np.outer(tops, self.exact / largest)), None
        moves = np.eye(len(self.exact))[self.is_free]
        while True:
            losses, slopes = self._fitted(trials)
            best = int(losses.round(9).argmin())
            if points is not None and not best:
                break
            points = trials[best]
            trials = np.vstack(
                [points, *filter(self._is_allowed, [*points + moves, *points - moves])]
            )
        slope = float(slopes[0])
        double = float(f"{log(2) / slope:.4g}") if points.any() and slope > 1e-6 else 1e6
        shift = calibrating_shift(points @ self.design * log(2) / double, self.seen, self.chances)
        scale = PointScale(0.0, float(f"{exp(-shift):.4g}"), -double)
        return np.split(points + 0.0, self.edges[1:])[:-1], scale

    def _is_allowed(self, points: Floats) -> bool:
        """Return whether the points are small, and in the order of each column's effects."""
        for start, stop in pairwise(self.edges):
            own, exact = points[start:stop], self.exact[start:stop]
            if ((own[:, None] > own) & (exact[:, None] <= exact)).any():
                return False
        return bool(np.abs(points).max() <= MOST_POINTS)

    def _fitted(self, trials: Floats) -> tuple[Floats, Floats]:
        """Return each trial's penalized loss and slope, under its best line to the log-odds."""
        x = trials @ self.design
        x -= (x @ self.weights / self.weights.sum())[:, None]
        basis = np.stack([np.ones_like(x), x], axis=1)
        # The start is weighted least squares on the log-odds, which Newton's method then refines.
        eta = np.broadcast_to(BINOMIAL.eta(self.chances).clip(-30, 30), x.shape)
        for _ in range(8):
            mean = BINOMIAL.mean(eta)
            variance = BINOMIAL.variance(mean) + 1e-12
            weighted = basis * (self.weights * variance)[:, None]
            working = eta + (self.chances - mean) / variance
            hessian = weighted @ basis.transpose(0, 2, 1) + 1e-9 * np.eye(2)
            lines = np.linalg.solve(hessian, weighted @ working[..., None])[..., 0]
            eta = lines[:, :1] + lines[:, 1:] * x
        losses = (np.logaddexp(0, eta) - self.chances * eta) @ self.weights
        return losses + _PER_POINT * np.abs(trials).sum(axis=1), lines[:, 1]
