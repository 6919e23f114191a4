"""Families, against scikit-learn's deviances and against finite differences."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, mean_tweedie_deviance

from plainfit.models.families import BINOMIAL, GAMMA, MULTINOMIAL, NORMAL, POISSON, Tweedie

FAMILIES = [NORMAL, BINOMIAL, MULTINOMIAL, POISSON, Tweedie(1.6), GAMMA]
each_family = pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)


def sample(family, rows=50):
    rng = np.random.default_rng(0)
    eta = rng.normal(size=(3 if family is MULTINOMIAL else 1, rows))
    y = rng.integers(0, 2 if family is BINOMIAL else 3, rows)
    return (y + 0.5 if family is GAMMA else y), eta


@each_family
def test_the_deviance_is_scikit_learns_and_twice_the_loss(family):
    y, eta = sample(family)
    mean = family.mean(eta)
    if family in (BINOMIAL, MULTINOMIAL):
        expected = 2 * log_loss(y, mean.T)
    else:
        expected = mean_tweedie_deviance(y, mean[0], power=getattr(family, "power", 0))
    assert family.deviance(y, mean).mean() == pytest.approx(expected)
    assert 2 * family.derivatives(y, eta).loss == pytest.approx(family.deviance(y, mean))
    assert family.mean(family.eta(mean)) == pytest.approx(mean)


@each_family
def test_derivatives_are_those_of_the_loss(family):
    y, eta = sample(family)
    step = np.zeros_like(eta)
    step[0] = 1e-6
    below, at, above = (family.derivatives(y, eta + k * step) for k in (-1, 0, 1))
    assert at.gradient[0] == pytest.approx((above.loss - below.loss) / 2e-6, abs=1e-6)
    assert at.hessian[0] == pytest.approx((above.gradient - below.gradient)[0] / 2e-6, abs=1e-6)


@pytest.mark.parametrize("family", [POISSON, Tweedie(1.6), GAMMA])
def test_the_information_is_the_hessian_at_the_mean(family):
    eta = sample(family)[1]
    mean = family.mean(eta)
    assert family.information(mean) == pytest.approx(family.derivatives(mean[0], eta).hessian)


@each_family
def test_a_far_predictor_does_not_overflow(family):
    y, eta = sample(family)
    assert all(np.isfinite(part).all() for part in family.derivatives(y, eta * 1e4))
