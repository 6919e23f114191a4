"""Penalised maximum likelihood for any family, by Newton's method with step halving.

θ has a column for each term. It has one row, or under the multinomial a row for each class but
the base, whose linear predictor is zero.
"""

from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular

from plainfit.arrays import Floats, Mask, Rows
from plainfit.learn.glm.equations import signed_solution
from plainfit.learn.glm.sandwich import stacked
from plainfit.learn.glm.source import Block, BlockSource, DesignMatrix, LocalSource
from plainfit.models.families import MULTINOMIAL, Derivatives, Family
from plainfit.table.dataset import Dataset, concatenate
from plainfit.work import Work

_MOST_PASSES = 100
_FLAT_GAIN = 1e-7
"""A step that gains so little, per squared change in eta, only moves rows that are separated."""


class Quadratic(NamedTuple):
    """The deviance at θ + δ is about deviance − 2 score·δ + δ·information·δ, for θ flattened."""

    deviance: float
    score: Floats
    information: Floats

    def merged(self, other: "Quadratic") -> "Quadratic":
        return Quadratic(*map(add, self, other))


@dataclass(frozen=True)
class Response:
    """A family, and how the target is coded for it."""

    family: Family
    codes: Rows | None = None
    """For classes: each one's index among those that have rows, with the base as 0."""
    is_expected: bool = False
    """Whether the Hessian is Fisher's. It differs from the observed under a non-canonical link."""

    def y(self, block: Block) -> Floats:
        y = block.data.y[block.rows]
        return np.asarray(y if self.codes is None else self.codes[y.astype(np.intp)], np.float64)

    def eta(self, theta: Floats, x: Floats) -> Floats:
        if self.family != MULTINOMIAL:
            return theta @ x
        eta = np.zeros((len(theta) + 1, x.shape[1]))
        np.matmul(theta, x, out=eta[1:])
        return eta

    def derivatives(self, eta: Floats, block: Block) -> Derivatives:
        """Return the weighted derivatives, for each row of θ."""
        loss, gradient, hessian = self.family.derivatives(self.y(block), eta)
        if self.is_expected:
            hessian = self.family.information(self.family.mean(eta))
        own, weights = slice(self.family == MULTINOMIAL, None), block.weights
        return Derivatives(loss * weights, gradient[own] * weights, hessian[own] * weights)


@dataclass(frozen=True)
class Likelihood:
    source: BlockSource
    design: DesignMatrix
    response: Response
    basis: Floats | None = None
    """For nearly dependent terms: sums are taken of X·basis, whose columns are orthonormal."""
    stride: int = 1
    """`at` reads one row in so many, in place, which for a few passes costs less than a copy."""

    def at(self, theta: Floats) -> Quadratic:
        measure = partial(_quadratic, theta, self.response, self.basis, self.stride)
        return self.source.gather(self.design, measure, Quadratic.merged)

    def gradient(self, theta: Floats) -> Floats:
        """Return the deviance and then its gradient, which cost far less than the Hessian."""
        return self.source.gather(self.design, partial(_gradient, theta, self.response), add)

    def worst_loss(self, theta: Floats) -> float:
        """Return the largest loss of a row, whatever its weight."""
        return self.source.gather(self.design, partial(_worst_loss, theta, self.response), max)

    def thinned(self, stride: int) -> "Likelihood":
        """Return the likelihood of a copy of one row in `stride`, each weighing that many."""
        data = concatenate(self.source.gather(DesignMatrix(()), partial(_every, stride), add))
        data = data.reweighted(data.weights * stride)
        return replace(self, source=LocalSource(data, Work(1), data.rows))


@dataclass(frozen=True)
class Optimum:
    theta: Floats
    deviance: float
    root: Floats
    """Upper triangular, with rootᵀ root the penalised information."""
    path: list[tuple[Floats, float]]
    """θ and the deviance at the start of each iteration."""
    diverging: Mask
    """The terms whose coefficients were diverging when it stopped, if any."""


@dataclass(frozen=True)
class Newton:
    likelihood: Likelihood
    r: Floats
    """The R factor of the terms: |r δ|² is how far a step δ moves the rows' eta."""
    penalty: Floats
    """For each term, what the square of its coefficient adds to the deviance."""
    signs: Floats
    """For each term, the sign that its coefficient must have, or 0."""
    rows: int
    weight: float
    """The deviance that is one unit for each row: the rows' weight, times any dispersion."""
    may_diverge: bool = True
    """Whether to stop where the likelihood is flat, or to go on as if a maximum must exist."""
    curvature: float = 1.0
    """Roughly the Hessian of a row of unit weight."""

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
            moved = min(row_weight, self.curvature * np.square(step @ self.r.T).sum())
            if self.may_diverge and gain < _FLAT_GAIN * moved:
                moves = np.abs(step).max(axis=0) * np.linalg.norm(self.r, axis=0)
                diverging = moves > 1e-3 * moves.max()
                break
            # Nearly dependent terms leave a floor of rounding, at which the gain stops falling.
            if gain <= enough or last_gain / 2 < gain < _FLAT_GAIN * row_weight:
                theta = theta + step
                break
            last_gain = gain
        return Optimum(theta, path[-1][1], root, path, diverging)

    def quasi_newton(self, theta: Floats) -> Floats:
        """Return a point near the optimum by L-BFGS, for many terms that all have a penalty."""
        from scipy.optimize import minimize

        lengths = np.sqrt(self.curvature * np.square(self.r).sum(axis=0) + self.penalty)

        def objective(scaled: Floats) -> tuple[float, Floats]:
            at = scaled.reshape(theta.shape) / lengths
            found, pull = self.likelihood.gradient(at), _coupling(len(at)) @ at * self.penalty
            gradient = (found[1:].reshape(at.shape) + 2 * pull) / lengths
            return found[0] + np.vdot(at, pull), gradient.ravel()

        limits: Any = {"maxiter": _MOST_PASSES, "ftol": 1e-13, "gtol": 0}
        start = (theta * lengths).ravel()
        found = minimize(objective, start, method="L-BFGS-B", jac=True, options=limits)
        return np.asarray(found.x.reshape(theta.shape) / lengths)

    def root_at(self, theta: Floats) -> Floats:
        """Return the upper Cholesky factor of the penalised information."""
        return self._step(self.likelihood.at(theta), theta, self._penalty_matrix(len(theta)))[0]

    def _penalty_matrix(self, others: int) -> Floats:
        return np.asarray(np.kron(_coupling(others), np.diag(self.penalty)), dtype=np.float64)

    def _step(self, found: Quadratic, theta: Floats, penalty: Floats) -> tuple[Floats, Floats]:
        """Return the root of the information, and the step to the lowest point of the quadratic."""
        flat, basis = theta.ravel(), self.likelihood.basis
        if basis is None:
            root = _cholesky(found.information + penalty)
            z = solve_triangular(root, found.score - penalty @ flat, trans="T")
        else:
            to_terms = np.kron(np.eye(len(theta)), basis)
            root = _cholesky(found.information + to_terms.T @ penalty @ to_terms)
            z = solve_triangular(root, found.score - flat @ penalty @ to_terms, trans="T")
            root = root @ np.kron(np.eye(len(theta)), self.r)
        if self.signs.any():
            return root, signed_solution(root, z + root @ flat, self.signs)[None] - theta
        return root, solve_triangular(root, z).reshape(theta.shape)


def _coupling(others: int) -> Floats:
    """With several classes, coefficients shrink towards their mean, so no base is favoured."""
    return np.eye(others) - (others > 1) / (others + 1)


@np.errstate(over="ignore", invalid="ignore")
def _gradient(theta: Floats, response: Response, block: Block) -> Floats:
    x = block.values()[:-1]
    loss, gradient, _ = response.derivatives(response.eta(theta, x), block)
    return np.asarray(2 * np.append(loss.sum(), np.dot(gradient, x.T)))


def _worst_loss(theta: Floats, response: Response, block: Block) -> float:
    loss = response.derivatives(response.eta(theta, block.values()[:-1]), block).loss
    return float((loss / block.weights).max())


def _every(stride: int, block: Block) -> list[Dataset]:
    return [block.data.take(block.rows[::stride])]


@np.errstate(over="ignore", invalid="ignore")  # a step that overshoots is halved
def _quadratic(
    theta: Floats, response: Response, basis: Floats | None, stride: int, block: Block
) -> Quadratic:
    block = block.thinned(stride) if stride > 1 else block
    x = block.values()[:-1]
    eta = response.eta(theta, x)
    loss, gradient, hessian = response.derivatives(eta, block)
    x = x if basis is None else basis.T @ x
    # Unlike `@`, `dot` lets other threads run while it makes so small a result.
    deviance, score, terms = 2 * float(loss.sum()), -np.dot(gradient, x.T).ravel(), len(x)
    if len(theta) == 1:
        x *= np.sqrt(hessian)
        return Quadratic(deviance, score, x @ x.T)
    weighted = stacked(x, response.family.mean(eta)[1:] * np.sqrt(block.weights))
    information = -(weighted @ weighted.T)
    for start, root in zip(range(0, theta.size, terms), np.sqrt(hessian), strict=True):
        own, weighted = slice(start, start + terms), x * root
        information[own, own] = weighted @ weighted.T
    return Quadratic(deviance, score, information)


def _cholesky(information: Floats) -> Floats:
    """Return the upper factor, with the least jitter on the diagonal that rounding calls for."""
    diagonal = np.diag(np.diag(information) + 1e-300)
    for jitter in (0, 1e-13, 1e-10, 1e-7):
        try:
            return np.asarray(cholesky(information + jitter * diagonal, check_finite=False))
        except LinAlgError:
            continue
    return np.asarray(cholesky(information + diagonal, check_finite=False))
