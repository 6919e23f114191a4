"""The maximum-likelihood fit of a design: its start, its monotone signs, and separation.

Terms separate the rows when the likelihood rises for ever along them, as it does for a level with
no bad loan. They then get a normal prior, so that every estimate is finite.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import log
from operator import add

import numpy as np
from scipy.linalg import solve_triangular

from plainfit.arrays import Floats, Mask, Rows, totals
from plainfit.learn.glm.equations import SamplingError, signs_of, violating
from plainfit.learn.glm.least_squares import RFactor, factored, plain_axes, ridge_scales
from plainfit.learn.glm.newton import Likelihood, Newton, Optimum, Response
from plainfit.learn.glm.sandwich import over_groups, over_rows
from plainfit.learn.glm.source import SMALL, Block, BlockSource, DesignMatrix
from plainfit.learn.glm.summary import TableSummary
from plainfit.models.additive import Additive
from plainfit.models.equation import INTERCEPT, Equation, Term
from plainfit.models.families import BINOMIAL, MULTINOMIAL
from plainfit.models.predictors import Predictor
from plainfit.models.score import positive_class

_FEWEST_EVENTS = 5
"""With fewer for each coefficient, separation is a sign of too many terms, and all are shrunk."""
_ROWS_TO_START_FROM = 400
"""For each coefficient. A table with many times more gets a first estimate from that many."""
_LAST_STRIDE = 8
_MANY_COEFFICIENTS = 300
"""With so many, one Hessian costs more than dozens of gradients."""
_OUTLIER_RANGE = 100
"""A value is an outlier if it makes a term's range this many times that of the other classes."""
_RESTART_FACTOR = 8
"""Log-odds that are nearly certain, times this, leave their row no weight in the information."""


@dataclass(frozen=True)
class Solution:
    r_factor: RFactor
    newton: Newton
    optimum: Optimum
    separating: tuple[Term, ...] = ()
    shrunk: tuple[Term, ...] = ()

    def errors(
        self, summary: TableSummary, robust: bool, dispersion: float = 1.0
    ) -> list[SamplingError]:
        """Return the error of each row of θ: by the sandwich, where the design calls for it."""
        theta, root, fit = self.optimum.theta, self.optimum.root, self.newton.likelihood
        if not theta.size:
            return [SamplingError(root, root)] * len(theta)
        basis = inverse = solve_triangular(root, np.eye(len(root)))
        if len(theta) > 1:  # leverage is taken as if all rows had the same probabilities
            basis = plain_axes(self.r_factor).basis
        meat, linearise = None, partial(_linearised, theta, fit.response, basis)
        if summary.has_groups:
            meat = over_groups(fit.source, fit.design, linearise, dispersion)
        elif robust or summary.is_weighted:
            meat = over_rows(fit.source, fit.design, linearise, dispersion, hc3=summary.is_weighted)
        if meat and len(theta) > 1:
            inverse = inverse @ (np.kron(np.eye(len(theta)), self.r_factor.r) @ inverse).T
        roots = (inverse @ meat.root if meat else inverse * dispersion**0.5).reshape(
            *theta.shape, -1
        )
        roots[:, _among(fit.design.terms, self.shrunk)] = np.nan
        return [SamplingError(each, basis, meat.groups if meat else None) for each in roots]


@dataclass(frozen=True)
class GlmSolver:
    """Fits designs to one set of rows. A subclass supplies what depends on the kind of target."""

    source: BlockSource
    summary: TableSummary
    directions: dict[str, int]
    is_trial: bool = False
    """Whether its fits are only to be compared, which takes fewer digits."""
    from_null: bool = False
    """Whether to start from the intercept alone, as worked steps do, however large the table."""

    @property
    def response(self) -> Response:
        raise NotImplementedError

    @property
    def intercepts(self) -> Floats:
        """The estimates with no other term, one for each row of θ."""
        raise NotImplementedError

    @property
    def events(self) -> float:
        """How many rows have the rarer outcomes, which is what limits the number of terms."""
        raise NotImplementedError

    @property
    def may_separate(self) -> bool:
        return True

    @property
    def curvature(self) -> float:
        """Roughly the Hessian of a row of unit weight."""
        return 1.0

    @property
    def deviance_scale(self) -> float:
        """The deviance that is one unit for each row, against which convergence is judged."""
        return self.summary.weight

    @property
    def prior_dispersion(self) -> float:
        """The deviance that is one unit of log-likelihood, against which a prior is set."""
        return 1.0

    def null_deviance(self, has_intercept: bool) -> float:
        raise NotImplementedError

    def predictor(self, equations: list[Equation]) -> Predictor:
        """Return what predicts by these equations, one for each row of θ."""
        raise NotImplementedError

    def _empty_cells(self, terms: tuple[Term, ...]) -> Mask:
        """Return the indicators whose rows lack an outcome, which separate for sure."""
        raise NotImplementedError

    def _is_likely_separated(self, design: DesignMatrix) -> bool:
        """Return whether the terms are so many that all of them will probably be shrunk."""
        return False

    def _separating_alone(self, terms: tuple[Term, ...], among: Mask) -> Mask:
        """Return those of the diverging terms that separate without help from any other."""
        return np.zeros_like(among)

    def _past_outliers(self, newton: Newton, stalled: Optimum, precision: float) -> Optimum:
        """Return the true optimum, if what looks like separation is a few outlying values."""
        return stalled

    def events_per_term(self, terms: int) -> float:
        """Return the events for each coefficient but the intercepts."""
        return self.events / max((terms - 1) * len(self.intercepts), 1)

    def r_factor(self, design: DesignMatrix, ridge: float) -> RFactor:
        is_shrunk = bool(ridge) or self._is_likely_separated(design)
        return factored(self.source, design, self.summary, for_ridge=is_shrunk)

    def solved(self, r_factor: RFactor, ridge: float, start: Floats | None = None) -> Solution:
        """Return the fit. Separating terms are shrunk; with few events for each, all terms are."""
        terms = r_factor.design.terms
        if ridge:
            penalty = ridge * ridge_scales(r_factor, self.summary.weight) ** 2
            return self._minimised(r_factor, penalty, start)
        if self._is_likely_separated(r_factor.design):
            # If the shrunk fit gets every row right, the search for a maximum can be spared.
            solution = self._minimised(r_factor, self._prior(r_factor), None)
            if solution.newton.likelihood.worst_loss(solution.optimum.theta) < log(2):
                return replace(solution, separating=terms[r_factor.has_intercept :], shrunk=terms)
            design = replace(r_factor.design, terms=terms + r_factor.left_out)
            r_factor = factored(self.source, design, self.summary, for_ridge=False)
            terms = r_factor.design.terms
        separating = self._empty_cells(terms)
        for _ in range(3):
            is_crowded = self.events_per_term(len(terms)) < _FEWEST_EVENTS
            if separating.any() and (is_crowded or 2 * separating.sum() >= len(terms)):
                break
            penalty = (
                separating * self._prior(r_factor) if separating.any() else np.zeros(len(terms))
            )
            solution = self._minimised(r_factor, penalty, None)
            diverging = _chosen(solution.r_factor.design.terms, solution.optimum.diverging)
            if not (found := _among(terms, diverging) & ~_among(terms, (INTERCEPT,))).any():
                named = _chosen(terms, separating)
                return replace(solution, separating=named, shrunk=named)
            # Where one term is enough, the others only drift along with it.
            alone = self._separating_alone(terms, found)
            separating |= alone if alone.any() else found
            if solution.optimum.deviance < 1e-3 * self.prior_dispersion:
                break
        # With every term shrunk, dependent ones can share an effect, as they do under ridge.
        if r_factor.left_out:
            r_factor = self.r_factor(replace(r_factor.design, terms=terms + r_factor.left_out), 1.0)
        solution = self._minimised(r_factor, self._prior(r_factor), None)
        return replace(
            solution, separating=_chosen(terms, separating), shrunk=r_factor.design.terms
        )

    def _prior(self, r_factor: RFactor) -> Floats:
        """Return the penalty of a standard normal prior on a level's or a deviation's effect."""
        indicators = [term.is_indicator for term in r_factor.design.terms]
        scales = np.where(indicators, 1, ridge_scales(r_factor, self.summary.weight))
        return np.asarray(scales**2 * self.prior_dispersion)

    def _minimised(self, r_factor: RFactor, penalty: Floats, start: Floats | None) -> Solution:
        """Return the optimum over the R factor's terms, less any that `monotone` holds flat."""
        design, summary = r_factor.design, self.summary
        has_free_terms = (penalty == 0).sum() > r_factor.has_intercept
        basis = plain_axes(r_factor).basis if has_free_terms and not r_factor.is_from_gram else None
        likelihood = Likelihood(self.source, design, self.response, basis)
        signs = signs_of(design.terms, self.directions, self.source.schema)
        newton = Newton(
            likelihood,
            r_factor.r,
            penalty,
            signs,
            summary.rows,
            self.deviance_scale,
            self.may_separate,
            self.curvature,
        )
        if start is None or start.shape[1] != len(design.terms):
            start = self._start(newton, r_factor.has_intercept)
        if not start.size:
            deviance, none = self.null_deviance(r_factor.has_intercept), np.zeros((0, 0))
            optimum = Optimum(start, deviance, none, [], np.zeros(len(signs), dtype=np.bool_))
            return Solution(r_factor, newton, optimum)
        precision = 1e-17 if summary.entries * start.size <= SMALL else 1e-12
        optimum = newton.minimum(start, 1e-4 if self.is_trial and penalty.any() else precision)
        optimum = self._past_outliers(newton, optimum, precision)
        # This is also the proof that the coefficients which come back have their signs.
        if (flat := violating(optimum.theta[0], signs)) and not optimum.diverging.any():
            start = np.delete(optimum.theta, flat, axis=1)
            return self._minimised(r_factor.without(flat), np.delete(penalty, flat), start)
        return Solution(r_factor, newton, optimum)

    def _start(self, newton: Newton, has_intercept: bool) -> Floats:
        """Return the intercepts alone; or for a long table, a rough fit to a few of its rows."""
        theta = np.zeros((len(self.intercepts), len(newton.signs)))
        if has_intercept:
            theta[:, 0] = self.intercepts
        if self.from_null or not theta.size:
            return theta
        is_penalised = newton.penalty[has_intercept:].all() and not newton.signs.any()
        if theta.size >= _MANY_COEFFICIENTS and is_penalised:
            return newton.quasi_newton(theta)
        # The prior keeps finite a term that separates in a few rows alone.
        lengths = np.square(newton.r).sum(axis=0) * self.curvature / self.summary.entries
        most = self.summary.entries // max(_ROWS_TO_START_FROM * theta.size, 10_000)
        for stride in (most, _LAST_STRIDE) if most > 3 * _LAST_STRIDE else (most,) * (most > 3):
            whole = newton.likelihood
            thin = whole.thinned(stride) if stride == most else replace(whole, stride=stride)
            rough = replace(newton, likelihood=thin, penalty=newton.penalty + stride * lengths)
            theta = rough.minimum(theta, 1e-2 if stride < most else 1e-4).theta
        return theta


class ClassSolver(GlmSolver):
    """The binomial or the multinomial, over the classes that have rows."""

    @cached_property
    def class_weights(self) -> Floats:
        return self._class_sums((INTERCEPT,))[:, 0]

    @cached_property
    def classes(self) -> Rows:
        """The classes that have rows. The first is the base: of two, the one not positive."""
        positive = positive_class(self.source.schema.target, self.class_weights.tolist())
        present = np.flatnonzero(self.class_weights)
        return present[::-1] if len(self.class_weights) == 2 and positive == 0 else present

    @property
    def response(self) -> Response:
        codes = np.zeros(len(self.class_weights), dtype=np.intp)
        codes[self.classes] = range(len(self.classes))
        return Response(BINOMIAL if len(self.classes) == 2 else MULTINOMIAL, codes)

    @property
    def intercepts(self) -> Floats:
        weights = self.class_weights[self.classes]
        return np.asarray(np.log(weights[1:] / weights[0]))

    @cached_property
    def events(self) -> float:
        rows: Floats = self.source.gather(DesignMatrix(()), _class_rows, add)
        return float(rows.sum() - rows.max())

    def null_deviance(self, has_intercept: bool) -> float:
        weights = self.class_weights[self.classes]
        odds = weights if has_intercept else np.ones(len(weights))
        return float(-2 * weights @ np.log(odds / odds.sum())) + 0.0

    def equations(self, others: list[Equation]) -> tuple[Equation, ...]:
        """Return an equation for every class, given those of the classes after the base."""
        # A class with no rows, as in some folds, gets the odds of half a row.
        log_odds = -float(np.log(2 * self.summary.weight))
        absent = Equation((INTERCEPT,), (log_odds,))
        own = dict(zip(self.classes.tolist(), [Equation((), ()), *others], strict=True))
        return tuple(own.get(index, absent) for index in range(len(self.class_weights)))

    def predictor(self, equations: list[Equation]) -> Predictor:
        return Additive(equations=self.equations(equations), link="softmax")

    def indicator_weights(self, terms: tuple[Term, ...]) -> dict[Term, Floats]:
        """Return, for each term that is 1 or 0, the weight of each class where it is 1."""
        indicators = tuple(term for term in terms if term.is_indicator)
        sums = self._class_sums(indicators)[self.classes].T if indicators else ()
        return dict(zip(indicators, sums, strict=True))

    def _empty_cells(self, terms: tuple[Term, ...]) -> Mask:
        weights = self.indicator_weights(terms)
        return _among(terms, tuple(term for term, own in weights.items() if not own.all()))

    def _is_likely_separated(self, design: DesignMatrix) -> bool:
        """Past a term for every two rows, even labels at random are separable (Cover, 1965)."""
        terms = len(design.terms)
        return terms >= _MANY_COEFFICIENTS and 2 * terms >= self.summary.rows

    def _separating_alone(self, terms: tuple[Term, ...], among: Mask) -> Mask:
        """Return those terms at which one cut has some classes below it, and the rest above."""
        suspects = _chosen(terms, among)
        lows, highs = self._class_ranges(suspects)
        # In order of their ranges' middles, no class up to the cut may reach past one after it.
        order = np.argsort(lows + highs, axis=0)
        reached = np.maximum.accumulate(np.take_along_axis(highs, order, 0))[:-1]
        begun = np.minimum.accumulate(np.take_along_axis(lows, order[::-1], 0))[::-1][1:]
        return _among(terms, _chosen(suspects, np.asarray((reached <= begun).any(axis=0))))

    def _past_outliers(self, newton: Newton, stalled: Optimum, precision: float) -> Optimum:
        """Until outlying rows are certain they hold each step short, and the way seems flat."""
        terms, little = newton.likelihood.design.terms, 1e-3
        suspects = stalled.diverging & ~_among(terms, (INTERCEPT,))
        if not suspects.any() or stalled.deviance < little:
            return stalled
        if self._separating_alone(terms, suspects).any():
            return stalled
        lows, highs = np.sort(self._class_ranges(_chosen(terms, suspects)), axis=1)
        shared = highs[-2] - lows[1]  # the range without the farthest class at each end
        if not ((shared > 0) & (highs[-1] - lows[0] > _OUTLIER_RANGE * shared)).all():
            return stalled
        newton = replace(newton, may_diverge=False)
        start = stalled.theta * np.where(suspects, _RESTART_FACTOR, 1)
        if (restarted := newton.minimum(start, precision)).deviance < stalled.deviance - little:
            return restarted
        # The other rows pull the other way. One term that parts no classes cannot diverge alone.
        return newton.minimum(stalled.theta, precision) if suspects.sum() == 1 else stalled

    def _class_sums(self, terms: tuple[Term, ...]) -> Floats:
        """Return the weighted sum of each term, with a row for each class."""
        return self.source.gather(DesignMatrix(terms), _class_sums, add)

    def _class_ranges(self, terms: tuple[Term, ...]) -> Floats:
        """Return each term's least values, then its greatest, each by class."""
        extremes: Floats = self.source.gather(DesignMatrix(terms), _class_extremes, np.maximum)
        negated_lows, highs = extremes[:, self.classes]
        return np.array([-negated_lows, highs])


def _linearised(
    theta: Floats, response: Response, basis: Floats, block: Block
) -> tuple[Floats, Floats]:
    x = block.values()[:-1]
    _, gradient, hessian = response.derivatives(response.eta(theta, x), block)
    root = np.sqrt(np.maximum(hessian[0], 1e-300) if len(theta) == 1 else block.weights)
    return basis.T @ x * root, -gradient / root


def _class_rows(block: Block) -> Floats:
    return totals(block.data.y[block.rows].astype(np.intp), block.counts, block.data.n_classes)


def _class_sums(block: Block) -> Floats:
    members = block.data.y[block.rows] == np.arange(block.data.n_classes)[:, None]
    return np.asarray((members * block.weights) @ block.values()[:-1].T)


def _class_extremes(block: Block) -> Floats:
    values, y = block.values()[:-1], block.data.y[block.rows]
    by_class = [values[:, y == index] for index in range(block.data.n_classes)]
    return np.array([[(s * own).max(axis=1, initial=-np.inf) for own in by_class] for s in (-1, 1)])


def _chosen(terms: tuple[Term, ...], which: Mask) -> tuple[Term, ...]:
    return tuple(term for term, is_chosen in zip(terms, which, strict=True) if is_chosen)


def _among(terms: tuple[Term, ...], others: tuple[Term, ...]) -> Mask:
    wanted = set(others)
    return np.array([term in wanted for term in terms], dtype=np.bool_)
