"""Exponential families: the loss that a solver minimises, and the deviance that a score reports.

A family knows nothing of any learner. `eta` is the linear predictor and `mean` its inverse link.
Both are arrays[output, row], with one output except under `Multinomial`, and `y` is an array[row].
"""

from dataclasses import dataclass
from math import inf
from typing import ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np

from plainfit.arrays import Codes, Floats
from plainfit.table.schema import Target

LinkName: TypeAlias = Literal["identity", "log", "logit", "softmax"]

MAX_LOG = 600.0
"""A logarithm is clipped to ± this before `exp`, whose overflow is an error in some SQL engines."""
_TINY = 1e-300


class Derivatives(NamedTuple):
    """Each row's loss, which is half its deviance, and the loss's derivatives in `eta`."""

    loss: Floats
    gradient: Floats
    hessian: Floats
    """Never negative. Under `Multinomial` it is the diagonal only."""


@dataclass(frozen=True)
class Family:
    """A distribution with its link. Nothing here is weighted."""

    link: ClassVar[LinkName]
    bounds: ClassVar[tuple[float, float]]
    """The range of the mean."""

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def eta(self, mean: Floats) -> Floats:
        """Return the link function of the mean."""
        raise NotImplementedError

    def mean(self, eta: Floats) -> Floats:
        """Return the inverse link."""
        raise NotImplementedError

    def variance(self, mean: Floats) -> Floats:
        """Return the variance function: the variance of `y` at a dispersion of 1."""
        raise NotImplementedError

    def deviance(self, y: Floats | Codes, mean: Floats) -> Floats:
        """Return each row's unit deviance."""
        raise NotImplementedError

    def derivatives(self, y: Floats | Codes, eta: Floats) -> Derivatives:
        raise NotImplementedError

    def information(self, mean: Floats) -> Floats:
        """Return the expected Hessian (Fisher's). Under a canonical link it is the variance."""
        return self.variance(mean)


class Normal(Family):
    """Its deviance is the squared error."""

    link = "identity"
    bounds = (-inf, inf)

    def eta(self, mean: Floats) -> Floats:
        return mean

    def mean(self, eta: Floats) -> Floats:
        return eta

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def deviance(self, y: Floats | Codes, mean: Floats) -> Floats:
        return np.asarray(np.square(y - mean[0]))

    def derivatives(self, y: Floats | Codes, eta: Floats) -> Derivatives:
        gradient = eta - y
        return Derivatives(np.square(gradient[0]) / 2, gradient, np.broadcast_to(1.0, eta.shape))


class Binomial(Family):
    """`y` is 1 or 0, and the mean is the probability of 1."""

    link = "logit"
    bounds = (0.0, 1.0)

    def eta(self, mean: Floats) -> Floats:
        return np.asarray(_log(mean) - _log(1 - mean))

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(np.exp(-np.logaddexp(0, -eta)))

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def deviance(self, y: Floats | Codes, mean: Floats) -> Floats:
        return -2 * _log(np.where(y, mean[0], 1 - mean[0]))

    def derivatives(self, y: Floats | Codes, eta: Floats) -> Derivatives:
        odds = np.exp(-np.abs(eta))  # of the less likely class, so it cannot overflow
        lesser = odds / (1 + odds)
        loss = np.log1p(odds[0]) + np.maximum(eta[0], 0) - y * eta[0]
        gradient = np.where(eta > 0, (1 - y) - lesser, lesser - y)
        return Derivatives(loss, gradient, lesser * (1 - lesser))


class Multinomial(Family):
    """`y` is the index of the class, and each class has an output."""

    link = "softmax"
    bounds = (0.0, 1.0)

    def eta(self, mean: Floats) -> Floats:
        return _log(mean)

    def mean(self, eta: Floats) -> Floats:
        odds = np.exp(eta - eta.max(axis=0))
        return np.asarray(odds / odds.sum(axis=0))

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def deviance(self, y: Floats | Codes, mean: Floats) -> Floats:
        return -2 * _log(mean[y.astype(np.intp), np.arange(len(y))])

    def derivatives(self, y: Floats | Codes, eta: Floats) -> Derivatives:
        eta = eta - eta.max(axis=0)
        gradient = np.exp(eta)
        total, truth = gradient.sum(axis=0), (y.astype(np.intp), np.arange(len(y)))
        gradient /= total
        hessian = gradient * (1 - gradient)
        gradient[truth] -= 1
        return Derivatives(np.log(total) - eta[truth], gradient, hessian)


@dataclass(frozen=True)
class Tweedie(Family):
    """The variance is mean ** power, for a power from 1 (Poisson) to 2 (gamma), with a log link.

    `y` is never negative, and under gamma never zero.
    """

    power: float
    link = "log"
    bounds = (0.0, inf)

    @property
    def name(self) -> str:
        return {1.0: "poisson", 2.0: "gamma"}.get(self.power, "tweedie")

    def eta(self, mean: Floats) -> Floats:
        return _log(mean)

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(np.exp(np.clip(eta, -MAX_LOG, MAX_LOG)))

    def variance(self, mean: Floats) -> Floats:
        return np.asarray(mean**self.power)

    def information(self, mean: Floats) -> Floats:
        return np.asarray(mean ** (2 - self.power))

    def deviance(self, y: Floats | Codes, mean: Floats) -> Floats:
        return 2 * self.derivatives(y, _log(mean)).loss

    def derivatives(self, y: Floats | Codes, eta: Floats) -> Derivatives:
        p, eta = self.power, np.clip(eta, -MAX_LOG, MAX_LOG)
        if p == 1:
            fitted = np.exp(eta)
            loss = y * (np.log(y + (y == 0)) - eta - 1) + fitted
            return Derivatives(np.maximum(loss[0], 0), np.subtract(fitted, y), fitted)
        fitted = np.exp((2 - p) * eta)
        observed = np.asarray(y * np.exp((1 - p) * eta), dtype=np.float64)
        if p == 2:
            loss = eta - _log(y) + observed - 1
        else:
            loss = fitted / (2 - p) + (observed - y ** (2 - p) / (2 - p)) / (p - 1)
        hessian = (2 - p) * fitted + (p - 1) * observed
        return Derivatives(np.maximum(loss[0], 0), fitted - observed, hessian)


NORMAL, BINOMIAL, MULTINOMIAL = Normal(), Binomial(), Multinomial()
POISSON, GAMMA = Tweedie(1.0), Tweedie(2.0)


def family_of(target: Target) -> Family:
    if target.classes:
        return BINOMIAL if len(target.classes) == 2 else MULTINOMIAL
    return Tweedie(target.power) if target.power else NORMAL


def _log(values: Floats | Codes) -> Floats:
    return np.asarray(np.log(np.maximum(values, _TINY)))
