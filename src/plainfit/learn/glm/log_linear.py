"""Poisson, gamma and Tweedie regression with a log link, on the terms that least squares has.

The errors are those of quasi-likelihood: Fisher's information, and Pearson's dispersion.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from math import inf, log
from operator import add
from typing import NamedTuple

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, Mask
from plainfit.errors import listing
from plainfit.learn.glm.equations import SamplingError, left_out_notes, uncentred
from plainfit.learn.glm.likelihood import LikelihoodFit, MaximumLikelihood
from plainfit.learn.glm.newton import Response
from plainfit.learn.glm.solver import GlmSolver, Solution
from plainfit.learn.glm.source import Block, DesignMatrix
from plainfit.models.additive import Additive
from plainfit.models.equation import Equation, Term
from plainfit.models.families import POISSON, Family, family_of
from plainfit.models.linear import Covariance, Linear, QuasiFit, Summary
from plainfit.models.predictors import Predictor
from plainfit.notes import Note
from plainfit.options import Options


class _Sums(NamedTuple):
    """Over the rows, under some estimates of their rates."""

    deviance: float
    pearson: float
    expected: float
    events: float
    """The rows whose target is not zero."""


class RateSolver(GlmSolver):
    """A family with a log link."""

    @property
    def response(self) -> Response:
        return Response(family_of(self.source.schema.target))

    @property
    def intercepts(self) -> Floats:
        return np.array([log(self._mean)])

    @property
    def events(self) -> float:
        return self._null.events

    @property
    def may_separate(self) -> bool:
        return self.events < self.summary.rows

    @property
    def curvature(self) -> float:
        return float(self.response.family.information(np.array(self._mean)))

    @property
    def deviance_scale(self) -> float:
        return max(self._null.pearson, 1e-6 * self.curvature * self.summary.weight)

    @cached_property
    def prior_dispersion(self) -> float:
        """That about one constant rate; for counts, no more than the size of one event."""
        dispersion = self.deviance_scale / self.summary.rows
        if self.response.family != POISSON:
            return dispersion
        least = self.source.gather(DesignMatrix(()), _least_amount, min)
        return min(dispersion, max(least, 1.0))

    def null_deviance(self, has_intercept: bool) -> float:
        return (self._null if has_intercept else self._constant(0.0)).deviance

    def predictor(self, equations: list[Equation]) -> Predictor:
        return Additive(equations=(equations[0].exponentiated(1),), link="identity")

    def sums(self, design: DesignMatrix, theta: Floats, offset: float = 0.0) -> _Sums:
        measure = partial(_sums, self.response.family, theta, offset)
        return _Sums(*self.source.gather(design, measure, add).tolist())

    @property
    def _mean(self) -> float:
        """A fold may have no events, and then gets the rate of half of one."""
        return self.summary.target.mean or 0.5 / self.summary.weight

    @cached_property
    def _null(self) -> _Sums:
        return self._constant(log(self._mean))

    def _constant(self, eta: float) -> _Sums:
        return self.sums(DesignMatrix(()), np.zeros((1, 0)), eta)

    def _empty_cells(self, terms: tuple[Term, ...]) -> Mask:
        empty = np.array([term.is_indicator and self.may_separate for term in terms])
        if indicators := tuple(term for term, each in zip(terms, empty, strict=True) if each):
            empty[empty] = self.source.gather(DesignMatrix(indicators), _totals, add) == 0
        return empty


def _sums(family: Family, theta: Floats, offset: float, block: Block) -> Floats:
    y, weights = block.data.y[block.rows], block.weights
    eta = theta @ block.values()[:-1] if theta.size else np.zeros((1, 1))
    mean = family.mean(eta + offset)
    pearson = np.square(y - mean[0]) / np.maximum(family.variance(mean[0]), 1e-300)
    by_row = (family.deviance(y, mean), pearson, np.broadcast_to(mean[0], y.shape))
    return np.array([*(weights @ each for each in by_row), block.counts @ (y > 0)])


def _totals(block: Block) -> Floats:
    values = block.values()
    return np.asarray(values[:-1] @ (values[-1] * block.weights))


def _least_amount(block: Block) -> float:
    amounts = block.data.y[block.rows] * block.weights / block.counts
    return float(amounts[amounts > 0].min(initial=inf))


def _written(found: LikelihoodFit[RateSolver], options: Options) -> tuple[Linear, tuple[Note, ...]]:
    solver, solution, writer, (exact,) = found.solver, found.solution, found.writer, found.exact
    summary, r_factor, theta = solver.summary, solution.r_factor, solution.optimum.theta
    terms, robust = r_factor.design.terms, options.get("robust", False)
    sums, df = solver.sums(r_factor.design, theta), max(summary.rows - len(terms), 0)
    dispersion, error = sums.pearson / df if df else None, None
    if dispersion is not None and not found.ridge and len(solution.shrunk) < len(terms):
        error = _error(solver, solution, dispersion, robust)
    # Only the Poisson's maximum makes the expected total equal the actual one.
    actual = summary.target.mean * summary.weight
    balance = actual / sums.expected if r_factor.has_intercept and actual else 1.0
    equation = structs.replace(writer.equation(exact), smearing=float(f"{balance:.8g}"))
    null = solver.null_deviance(r_factor.has_intercept)
    is_known = error is not None and np.isfinite(error.root).all()
    model = Linear(
        equation=equation,
        coefficients=writer.plain(exact, error),
        centred=writer.centred(exact, error),
        summary=Summary(
            rows=summary.rows,
            residual_df=float(df),
            residual_error=None,
            r2=None,
            adjusted_r2=None,
            f=None,
            model_df=len(terms) - r_factor.has_intercept,
            training_mse=sums.deviance / summary.weight,
            leave_one_out_mse=None,
            highest_leverage=0.0,
        ),
        quasi=QuasiFit(sums.deviance, null, dispersion),
        covariance=Covariance(terms, error.root) if error and is_known and terms else None,
        ranges=summary.ranges(set(equation.used_columns)),
        bases={},
        variances=r_factor.variances(theta, summary.weight),
        left_out=tuple(uncentred(term).name for term in r_factor.left_out),
        shrunk=tuple(uncentred(term).name for term in solution.shrunk),
        degree=max(r_factor.degrees),
        ridge=float(found.ridge),
        robust=robust or summary.is_weighted or summary.has_groups,
        weighted=summary.is_weighted,
        groups=error.groups.n_groups if error and error.groups else 0,
    )
    name = solver.source.schema.target.name
    return model, (*left_out_notes(model.left_out, model.ridge), *_separation(solution, name))


def _error(
    solver: RateSolver, solution: Solution, dispersion: float, robust: bool
) -> SamplingError:
    if solver.response.family != POISSON:  # whose Hessian is the expected one already
        response = replace(solver.response, is_expected=True)
        likelihood = replace(solution.newton.likelihood, response=response)
        newton = replace(solution.newton, likelihood=likelihood)
        optimum = replace(solution.optimum, root=newton.root_at(solution.optimum.theta))
        solution = replace(solution, newton=newton, optimum=optimum)
    return solution.errors(solver.summary, robust, dispersion)[0]


def _separation(solution: Solution, target: str) -> Iterator[Note]:
    if names := [uncentred(term).name for term in solution.separating]:
        is_all = len(solution.shrunk) >= len(solution.r_factor.design.terms)
        shrunk = "every term is" if is_all else "they are" if len(names) > 1 else "it is"
        text = (
            f"{listing(names)} set{'s' * (len(names) == 1)} apart rows whose {target} is always 0, "
            f"so the likelihood has no maximum. Instead {shrunk} shrunk, with no errors or p-values"
        )
        yield Note("Separation", text, warning=True)


LOG_LINEAR = MaximumLikelihood(RateSolver, _written)
