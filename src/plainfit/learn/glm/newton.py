"""Penalised maximum likelihood by Newton's method, with the detection of separation.

θ has a row for each class but the base, whose score is zero, and a column for each term.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular

from plainfit.arrays import Floats, Mask, Rows
from plainfit.learn.glm import equations
from plainfit.learn.glm.equations import signed_solution
from plainfit.learn.glm.least_squares import Triangle, factored, plain_axes, ridge_scales
from plainfit.learn.glm.source import SMALL, Block, BlockSource, DesignMatrix, LocalSource
from plainfit.learn.glm.terms import Survey
from plainfit.models.equation import INTERCEPT, Equation, Term
from plainfit.models.score import positive_class
from plainfit.table.dataset import Dataset, concatenate
from plainfit.work import Work


class Expanded(NamedTuple):
    """The deviance at θ + δ is about deviance − 2 gradient·δ + δ·information·δ, for θ flattened."""

    deviance: float
    gradient: Floats
    information: Floats

    def merged(self, other: "Expanded") -> "Expanded":
        return Expanded(*map(add, self, other))


@dataclass(frozen=True)
class Likelihood:
    source: BlockSource
    design: DesignMatrix
    places: Rows
    """Each class's place among those that have rows, the base first."""
    basis: Floats | None = None
    """For nearly dependent terms: sums are taken of X·basis, whose columns are orthonormal."""
    stride: int = 1
    """`at` reads one row in so many, in place, which for a few passes costs less than a copy."""

    def at(self, theta: Floats) -> Expanded:
        measure = partial(_expanded, theta, self.places, self.basis, self.stride)
        return self.source.gather(self.design, measure, Expanded.merged)

    def scatter(self, theta: Floats) -> Floats:
        """Return the sum of each row's gradient times itself, for the sandwich estimator."""
        measure = partial(_scatter, theta, self.places, self.basis)
        return self.source.gather(self.design, measure, add)

    def thinned(self, stride: int) -> "Likelihood":
        """Return the likelihood of a copy of one row in `stride`, each weighing that many."""
        data = concatenate(self.source.gather(DesignMatrix(()), partial(_every, stride), add))
        data = data.reweighted(data.weights * stride)
        return replace(self, source=LocalSource(data, Work(1), data.rows))


def class_sums(source: BlockSource, design: DesignMatrix) -> Floats:
    """Return the weighted sum of each term, with a row for each class."""
    return source.gather(design, _class_sums, add)


def class_ranges(source: BlockSource, design: DesignMatrix) -> Floats:
    """Return each term's least values, then its greatest, each with a row for each class."""
    extremes: Floats = source.gather(design, _class_extremes, np.maximum)
    negated_lows, highs = extremes
    return np.array([-negated_lows, highs])


def _class_extremes(block: Block) -> Floats:
    values, y = block.values()[:-1], block.data.y[block.rows]
    by_class = [values[:, y == place] for place in range(block.data.n_classes)]
    return np.array([[(s * own).max(axis=1, initial=-np.inf) for own in by_class] for s in (-1, 1)])


def _class_sums(block: Block) -> Floats:
    members = block.data.y[block.rows] == np.arange(block.data.n_classes)[:, None]
    return np.asarray((members * block.weights) @ block.values()[:-1].T)


def _every(stride: int, block: Block) -> list[Dataset]:
    return [block.data.take(block.rows[::stride])]


def _fitted(
    theta: Floats, places: Rows, basis: Floats | None, block: Block
) -> tuple[Floats, Floats, Floats, float]:
    """Return Xᵀ, the probabilities and weighted residuals but for the base's, and the deviance."""
    x, scores = block.values()[:-1], np.zeros((len(theta) + 1, len(block.rows)))
    np.matmul(theta, x, out=scores[1:])
    scores -= scores.max(axis=0)
    members = places[block.data.y[block.rows].astype(np.intp)] == np.arange(len(scores))[:, None]
    chances = np.exp(scores)
    total = chances.sum(axis=0)
    chances /= total
    deviance = 2 * float(block.weights @ (np.log(total) - (scores * members).sum(axis=0)))
    residuals = (members[1:] - chances[1:]) * block.weights
    return x if basis is None else basis.T @ x, chances[1:], residuals, deviance


def _expanded(
    theta: Floats, places: Rows, basis: Floats | None, stride: int, block: Block
) -> Expanded:
    block = block.thinned(stride) if stride > 1 else block
    x, chances, residuals, deviance = _fitted(theta, places, basis, block)
    # Unlike `@`, `dot` lets other threads run while it makes so small a result.
    gradient, terms = np.dot(residuals, x.T).ravel(), len(x)
    spreads = np.sqrt(block.weights * chances * (1 - chances))
    if len(theta) == 1:
        x *= spreads
        return Expanded(deviance, gradient, x @ x.T)
    stacked = _stacked(x, chances * np.sqrt(block.weights))
    information = -(stacked @ stacked.T)
    for start, spread in zip(range(0, theta.size, terms), spreads, strict=True):
        own, weighted = slice(start, start + terms), x * spread
        information[own, own] = weighted @ weighted.T
    return Expanded(deviance, gradient, information)


def _scatter(theta: Floats, places: Rows, basis: Floats | None, block: Block) -> Floats:
    x, _, residuals, _ = _fitted(theta, places, basis, block)
    gradients = _stacked(x, residuals)
    return gradients @ gradients.T


def _stacked(x: Floats, multipliers: Floats) -> Floats:
    """Return Xᵀ times each class's multipliers, one under another."""
    return (multipliers[:, None, :] * x).reshape(-1, x.shape[1])


_MOST_PASSES = 100
_FLAT = 1e-7
"""A step this gentle, per unit of score that it moves, runs among rows that are already certain."""


@dataclass(frozen=True)
class Optimum:
    theta: Floats
    deviance: float
    root: Floats
    """Upper triangular, with rootᵀ root the penalised information."""
    path: list[tuple[Floats, float]]
    """θ and the deviance at the start of each iteration."""
    diverging: Mask
    """The terms whose coefficients were running off to infinity when it stopped, if any."""


@dataclass(frozen=True)
class Newton:
    likelihood: Likelihood
    r: Floats
    """The triangle of the terms: |r δ|² is how far a step δ moves the rows' scores."""
    penalty: Floats
    """For each term, what the square of its coefficient adds to the deviance."""
    signs: Floats
    """For each term, the sign that its coefficient must have, or 0."""
    rows: int
    weight: float
    may_diverge: bool = True
    """Whether to stop where the way is flat, or to go on as if a minimum must exist."""

    def minimum(self, theta: Floats, precision: float) -> Optimum:
        """Return the optimum, from a last step that gains under `precision` per unit of weight.

        The information is that before this step, and so is right to the root of `precision`.
        """
        row_weight, penalty = self.weight / self.rows, self._penalty_matrix(len(theta))
        enough = precision * self.weight
        path: list[tuple[Floats, float]] = []
        step, least, last_gain = np.zeros_like(theta), np.inf, np.inf
        diverging = np.zeros(theta.shape[1], dtype=np.bool_)
        for _ in range(_MOST_PASSES):
            found, flat = self.likelihood.at(theta + step), (theta + step).ravel()
            objective = found.deviance + float(flat @ penalty @ flat)
            if not objective <= least + 1e-12 * self.weight:
                step = step / 2
                continue
            theta, least = theta + step, objective
            path.append((theta, found.deviance))
            root, step = self._step(found, theta, penalty)
            gain = float(np.square(root @ step.ravel()).sum())
            if self.may_diverge and gain < _FLAT * min(
                row_weight, np.square(step @ self.r.T).sum()
            ):
                moves = np.abs(step).max(axis=0) * np.linalg.norm(self.r, axis=0)
                diverging = moves > 1e-3 * moves.max()
                break
            # Nearly dependent terms leave a floor of rounding, at which the gain stops falling.
            if gain <= enough or last_gain / 2 < gain < _FLAT * row_weight:
                theta = theta + step
                break
            last_gain = gain
        return Optimum(theta, path[-1][1], root, path, diverging)

    def _penalty_matrix(self, others: int) -> Floats:
        """With several classes, coefficients shrink towards their mean, so no base is favoured."""
        coupling = np.eye(others) - (others > 1) / (others + 1)
        return np.asarray(np.kron(coupling, np.diag(self.penalty)), dtype=np.float64)

    def _step(self, found: Expanded, theta: Floats, penalty: Floats) -> tuple[Floats, Floats]:
        """Return the root of the information, and the step to the lowest point of the quadratic."""
        flat, basis = theta.ravel(), self.likelihood.basis
        if basis is None:
            root = _root(found.information + penalty)
            z = solve_triangular(root, found.gradient - penalty @ flat, trans="T")
        else:
            to_terms = np.kron(np.eye(len(theta)), basis)
            root = _root(found.information + to_terms.T @ penalty @ to_terms)
            z = solve_triangular(root, found.gradient - flat @ penalty @ to_terms, trans="T")
            root = root @ np.kron(np.eye(len(theta)), self.r)
        if self.signs.any():
            return root, signed_solution(root, z + root @ flat, self.signs)[None] - theta
        return root, solve_triangular(root, z).reshape(theta.shape)


def _root(information: Floats) -> Floats:
    """Return Cholesky's factor, with as little added to the diagonal as rounding makes needful."""
    diagonal = np.diag(np.diag(information) + 1e-300)
    for jitter in (0, 1e-13, 1e-10, 1e-7):
        try:
            return np.asarray(cholesky(information + jitter * diagonal, check_finite=False))
        except LinAlgError:
            continue
    return np.asarray(cholesky(information + diagonal, check_finite=False))


_FEWEST_EVENTS = 5
"""With fewer for each coefficient, separation is a sign of too many terms, and all are shrunk."""
_ROWS_TO_START_FROM = 400
"""For each coefficient. A table with many times more gets a first estimate from that many."""
_LAST_STRIDE = 8
_FAR = 100
"""A value is far off if it makes a term's range this many times that of the other classes."""
_LEAP = 8
"""Times a score that is nearly certain, it leaves a row no weight in the information."""


@dataclass(frozen=True)
class Solution:
    triangle: Triangle
    likelihood: Likelihood
    optimum: Optimum
    separating: tuple[Term, ...] = ()
    shrunk: tuple[Term, ...] = ()

    def covariance_root(self, robust: bool) -> Floats:
        """Return a square root of the covariance: a block of rows, one per term, for each class."""
        theta, root = self.optimum.theta, self.optimum.root
        inverse = solve_triangular(root, np.eye(len(root))) if len(root) else root
        if robust and len(root):
            to_sums = inverse
            if self.likelihood.basis is not None:
                to_sums = np.kron(np.eye(len(theta)), self.triangle.r) @ inverse
            scatter = to_sums.T @ self.likelihood.scatter(theta) @ to_sums
            variances, directions = np.linalg.eigh(scatter)
            inverse = inverse @ (directions * np.sqrt(np.maximum(variances, 0)))
        blocks: Floats = inverse.reshape(*theta.shape, len(root))
        blocks[:, [term in self.shrunk for term in self.triangle.design.terms]] = np.nan
        return blocks


@dataclass(frozen=True)
class Solver:
    """Fits designs to one set of rows."""

    source: BlockSource
    survey: Survey
    directions: dict[str, int]
    is_trial: bool = False
    """Whether its fits are only to be compared, which takes fewer digits."""
    from_null: bool = False
    """Whether to start from the intercept alone, as worked steps do, however large the table."""

    @cached_property
    def class_weights(self) -> Floats:
        return class_sums(self.source, DesignMatrix((INTERCEPT,)))[:, 0]

    @cached_property
    def classes(self) -> Rows:
        """The classes that have rows. The first is the base: of two, the one not positive."""
        positive = positive_class(self.source.schema.target, self.class_weights.tolist())
        present = np.flatnonzero(self.class_weights)
        return present[::-1] if len(self.class_weights) == 2 and positive == 0 else present

    @property
    def row_weight(self) -> float:
        """What counts as one row. Weights above 1 count rows, and smaller ones compare them."""
        return min(self.survey.weight / self.survey.rows, 1.0)

    def events_per_term(self, terms: int) -> float:
        """Return the rows outside the largest class, for each coefficient but the intercepts."""
        events = (self.survey.weight - self.class_weights.max()) / self.row_weight
        return float(events / max((terms - 1) * (len(self.classes) - 1), 1))

    def null_deviance(self, has_intercept: bool) -> float:
        weights = self.class_weights[self.classes]
        shares = (
            weights / weights.sum() if has_intercept else np.full(len(weights), 1 / len(weights))
        )
        return float(-2 * weights @ np.log(shares)) + 0.0

    def triangle(self, design: DesignMatrix, ridge: float) -> Triangle:
        return factored(self.source, design, self.survey, for_ridge=bool(ridge))

    def solved(self, triangle: Triangle, ridge: float, start: Floats | None = None) -> Solution:
        """Return the fit. Terms that separate the classes are shrunk; in a crowded fit, all are."""
        terms = triangle.design.terms
        if ridge:
            penalty = ridge * ridge_scales(triangle, self.survey.weight) ** 2
            return self._minimised(triangle, penalty, start)
        separating = self._pure(terms)
        for _ in range(3):
            is_crowded = self.events_per_term(len(terms)) < _FEWEST_EVENTS
            if separating.any() and (is_crowded or 2 * separating.sum() >= len(terms)):
                break
            solution = self._minimised(triangle, separating * self._prior(triangle), None)
            found = _among(
                terms, _chosen(solution.triangle.design.terms, solution.optimum.diverging)
            )
            if not (found := found & ~_among(terms, (INTERCEPT,))).any():
                named = _chosen(terms, separating)
                return replace(solution, separating=named, shrunk=named)
            # Where one term is enough, the others only drift along with it.
            alone = self._parting(terms, found)
            separating |= alone if alone.any() else found
            if solution.optimum.deviance < 1e-3 * self.row_weight:
                break
        # With every term shrunk, dependent ones can share an effect, as they do under ridge.
        if triangle.left_out:
            triangle = self.triangle(replace(triangle.design, terms=terms + triangle.left_out), 1.0)
        solution = self._minimised(triangle, self._prior(triangle), None)
        return replace(
            solution, separating=_chosen(terms, separating), shrunk=triangle.design.terms
        )

    def equations(self, others: list[Equation]) -> tuple[Equation, ...]:
        """Return an equation for every class, given those of the classes after the base."""
        # A class with no rows, as in some folds, gets the odds of half a row.
        absent = Equation((INTERCEPT,), (-float(np.log(2 * self.survey.weight / self.row_weight)),))
        own = dict(zip(self.classes.tolist(), [Equation((), ()), *others], strict=True))
        return tuple(own.get(place, absent) for place in range(len(self.class_weights)))

    def indicator_weights(self, terms: tuple[Term, ...]) -> dict[Term, Floats]:
        """Return, for each term that is 1 or 0, the weight of each class where it is 1."""
        indicators = tuple(term for term in terms if term.is_indicator)
        sums = (
            class_sums(self.source, DesignMatrix(indicators))[self.classes].T if indicators else ()
        )
        return dict(zip(indicators, sums, strict=True))

    def _pure(self, terms: tuple[Term, ...]) -> Mask:
        """Return the indicators that some class never meets, which separate it for sure."""
        weights = self.indicator_weights(terms)
        return _among(terms, tuple(term for term, own in weights.items() if not own.all()))

    def _parting(self, terms: tuple[Term, ...], among: Mask) -> Mask:
        """Return those terms at which one cut has some classes below it, and the rest above."""
        suspects = _chosen(terms, among)
        lows, highs = class_ranges(self.source, DesignMatrix(suspects))[:, self.classes]
        # In order of their ranges' middles, no class up to the cut may reach past one after it.
        order = np.argsort(lows + highs, axis=0)
        reached = np.maximum.accumulate(np.take_along_axis(highs, order, 0))[:-1]
        begun = np.minimum.accumulate(np.take_along_axis(lows, order[::-1], 0))[::-1][1:]
        return _among(terms, _chosen(suspects, np.asarray((reached <= begun).any(axis=0))))

    def _prior(self, triangle: Triangle) -> Floats:
        """Return the penalty of a standard normal prior on a level's or a deviation's log-odds."""
        indicators = [term.is_indicator for term in triangle.design.terms]
        scales = np.where(indicators, 1, ridge_scales(triangle, self.survey.weight))
        return np.asarray(self.row_weight * scales**2)

    def _minimised(self, triangle: Triangle, penalty: Floats, start: Floats | None) -> Solution:
        """Return the optimum over the triangle's terms, less any that `monotone` holds flat."""
        design, survey = triangle.design, self.survey
        places = np.zeros(len(self.class_weights), dtype=np.intp)
        places[self.classes] = range(len(self.classes))
        is_awkward = not triangle.is_from_gram and (penalty == 0).sum() > triangle.has_intercept
        basis = plain_axes(triangle).basis if is_awkward else None
        likelihood = Likelihood(self.source, design, places, basis)
        signs = equations.signs_of(design.terms, self.directions, self.source.schema)
        newton = Newton(likelihood, triangle.r, penalty, signs, survey.rows, survey.weight)
        if start is None or start.shape[1] != len(design.terms):
            start = self._start(newton, triangle.has_intercept)
        if not start.size:
            deviance, none = self.null_deviance(triangle.has_intercept), np.zeros((0, 0))
            optimum = Optimum(start, deviance, none, [], np.zeros(len(signs), dtype=np.bool_))
            return Solution(triangle, likelihood, optimum)
        precision = 1e-17 if survey.rows * start.size <= SMALL else 1e-12
        optimum = newton.minimum(start, 1e-4 if self.is_trial and penalty.any() else precision)
        optimum = self._past_outliers(newton, optimum, precision)
        # This is also the proof that the coefficients which come back have their signs.
        if (flat := equations.against(optimum.theta[0], signs)) and not optimum.diverging.any():
            start = np.delete(optimum.theta, flat, axis=1)
            return self._minimised(triangle.without(flat), np.delete(penalty, flat), start)
        return Solution(triangle, likelihood, optimum)

    def _past_outliers(self, newton: Newton, stalled: Optimum, precision: float) -> Optimum:
        """Return the true optimum, if what looks like separation is a few far-off values.

        Until those rows are certain they hold each step short, and the likelihood seems flat.
        """
        terms, little = newton.likelihood.design.terms, 1e-3 * self.row_weight
        suspects = stalled.diverging & ~_among(terms, (INTERCEPT,))
        if not suspects.any() or stalled.deviance < little or self._parting(terms, suspects).any():
            return stalled
        ranges = class_ranges(self.source, DesignMatrix(_chosen(terms, suspects)))[:, self.classes]
        lows, highs = np.sort(ranges, axis=1)
        shared = (
            highs[-2] - lows[1]
        )  # the range that is left without the farthest class at each end
        if not ((shared > 0) & (highs[-1] - lows[0] > _FAR * shared)).all():
            return stalled
        newton = replace(newton, may_diverge=False)
        leapt = newton.minimum(stalled.theta * np.where(suspects, _LEAP, 1), precision)
        if leapt.deviance < stalled.deviance - little:
            return leapt
        # The other rows pull the other way. One term that parts no classes cannot diverge alone.
        return newton.minimum(stalled.theta, precision) if suspects.sum() == 1 else stalled

    def _start(self, newton: Newton, has_intercept: bool) -> Floats:
        weights = self.class_weights[self.classes]
        theta = np.zeros((len(weights) - 1, len(newton.signs)))
        if has_intercept:
            theta[:, 0] = np.log(weights[1:] / weights[0])
        if self.from_null or not theta.size:
            return theta
        # The prior keeps finite a term that separates the classes in a few rows alone.
        lengths = np.square(newton.r).sum(axis=0) / self.survey.rows
        most = self.survey.rows // max(_ROWS_TO_START_FROM * theta.size, 10_000)
        for stride in (most, _LAST_STRIDE) if most > 3 * _LAST_STRIDE else (most,) * (most > 3):
            whole = newton.likelihood
            thin = whole.thinned(stride) if stride == most else replace(whole, stride=stride)
            rough = replace(newton, likelihood=thin, penalty=newton.penalty + stride * lengths)
            theta = rough.minimum(theta, 1e-2 if stride < most else 1e-4).theta
        return theta


def _chosen(terms: tuple[Term, ...], which: Mask) -> tuple[Term, ...]:
    return tuple(term for term, is_chosen in zip(terms, which, strict=True) if is_chosen)


def _among(terms: tuple[Term, ...], others: tuple[Term, ...]) -> Mask:
    wanted = set(others)
    return np.array([term in wanted for term in terms], dtype=np.bool_)
